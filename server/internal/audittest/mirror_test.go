package audittest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// contents gives the digest of every file in a folder.
func contents(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must.OK(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, f fs.DirEntry, err error) error {
		if err == nil && !f.IsDir() {
			files[name] = records.Digest(must.Get(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
	return files
}

func TestAMirrorFetchesOnlyWhatItLacks(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), t.TempDir()
	if m := s.audit(dir); m.Log.Size != 0 {
		t.Errorf("an empty server gave %+v", m)
	}
	key := s.join("Lab")
	first := s.publish(key, measured(t, "Lab"))
	s.audit(dir)
	var downloads atomic.Int64
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, "/record.json") || strings.Contains(r.URL.Path, "/artifacts/") {
			downloads.Add(1)
		}
		return false
	})
	fetches := func(want int, options client.MirrorOptions) {
		t.Helper()
		if m := must.Get(s.reader("").Mirror(t.Context(), dir, options)); len(m.Faults) > 0 || downloads.Swap(0) != int64(want) {
			t.Errorf("it did not fetch %d files, or has the faults %q", want, m.Faults)
		}
	}
	fetches(0, client.MirrorOptions{})
	fetches(1+len(first.artifacts), client.MirrorOptions{Full: true})

	// The log passes a whole tile, and the lists of keys and events a page.
	for range 260 {
		must.OK(t, s.admin.Enrol(t.Context(), "Lab", newKey().Public()))
	}
	s.publish(key, first.corrected("Another machine"))
	fetches(1, client.MirrorOptions{})

	must.OK(t, os.WriteFile(filepath.Join(dir, "artifacts", first.trace()), []byte("rot"), 0o644))
	must.OK(t, os.WriteFile(filepath.Join(dir, "records", ".partial-1"), []byte("left by a kill"), 0o644))
	must.OK(t, os.Remove(filepath.Join(dir, "log/tile/entries/000")))
	fetches(1, client.MirrorOptions{})
	fresh := t.TempDir()
	if s.audit(fresh); !maps.Equal(contents(t, dir), contents(t, fresh)) {
		t.Error("a copy that was kept up differs from a new one")
	}
}

func TestAMirrorResumes(t *testing.T) {
	t.Parallel()
	s, whole, dir := newStory(t), t.TempDir(), t.TempDir()
	s.audit(whole)
	for limit := int64(1); ; limit += 7 {
		ctx, cancel := context.WithCancel(t.Context())
		var requests atomic.Int64
		s.intercept(func(http.ResponseWriter, *http.Request) bool {
			if requests.Add(1) >= limit {
				cancel()
			}
			return false
		})
		m, err := s.reader("").Mirror(ctx, dir, client.MirrorOptions{})
		cancel()
		if len(m.Faults) > 0 || err != nil && !errors.Is(err, context.Canceled) {
			t.Fatalf("stopped at request %d: %v, %q", limit, err, m.Faults)
		} else if err == nil {
			break
		}
	}
	if !maps.Equal(contents(t, dir), contents(t, whole)) {
		t.Error("a copy that was interrupted differs from one that was not")
	}
}

// TestWritesDuringAnAuditAreNoFault has history move on just before the server answers for it.
func TestWritesDuringAnAuditAreNoFault(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	key, stolen, other := s.join("Lab"), s.join("Lab"), s.join("Other")
	var files []file
	for range 6 {
		files = append(files, s.publish(key, measured(t, "Lab")))
	}
	doubted, claimed := must.Get(s.c.Submit(t.Context(), foreign("Lab").signed(stolen))), s.publish(other, foreign("Lab"))
	ended := s.act(key, withdrawal(files[5].digest()))
	late := measured(t, "Lab")
	announced := s.act(key, announcement(late))
	writes := map[string]func(){
		"/api/v1/announcements":                               func() { s.act(key, announcement(files[2])) },
		"/api/v1/announcements/" + announced.Statement:        func() { s.publish(key, late) },
		"/api/v1/statements/" + ended.Statement:               func() { s.takeDown(ended.Statement) },
		"/api/v1/artifacts/" + files[0].trace():               func() { s.takeDown(files[0].trace()) },
		"/api/v1/records/" + files[1].digest() + "/signature": func() { s.takeDown(files[1].digest()) },
		"/api/v1/records/" + files[2].digest():                func() { s.act(key, withdrawal(files[2].digest())) },
		"/api/v1/records/" + claimed.digest() + "/signature":  func() { s.publish(key, claimed) },
		"/api/v1/records":                                     func() { s.publish(key, files[3].corrected("Another machine")) },
		"/api/v1/keys":                                        func() { s.join("Late") },
		"/api/v1/events": func() {
			s.act(key, &records.Revocation{Revoked: stolen.Public().Digest(), CompromisedAt: doubted.PublishedAt})
		},
		"/api/v1/records/" + files[4].digest() + "/bundle.zip": func() { s.act(key, withdrawal(files[4].digest())) },
	}
	s.c = must.Get(client.New(s.server.URL())) // past the hook
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if write := writes[r.URL.Path]; write != nil {
			delete(writes, r.URL.Path)
			write()
		}
		return false
	})
	s.audit(dir)
	if again := s.audit(dir); again.Copied+again.Removed != 0 {
		t.Errorf("the first run left work for the second: %+v", again)
	}
	if v := must.Get(s.reader("").Verify(t.Context(), files[4].digest())); v.Log.State != "withdrawn" || len(writes) > 0 {
		t.Errorf("it is %s, and %d writes were never reached", v.Log.State, len(writes))
	}
}

// A server shows text on one line and numbers as Postgres keeps them. No publisher may turn that into a fault of the server's.
func TestWhatAPublisherMayWriteIsNoFault(t *testing.T) {
	s := newSite(t)
	key := s.join("Lab")
	const text = " two\nlines, \x1b[31m\x00 and a \u202e "
	r := must.Get(records.Parse(foreign("Lab").data))
	r.Publisher.Name, r.System.Hardware = new(text), new(strings.Repeat(text, 100))
	for i := range r.Metrics {
		r.Metrics[i].Value = new(math.Copysign(0, -1))
	}
	odd := s.publish(key, file{data: must.Get(r.Encode())})
	s.act(key, &records.Withdrawal{Records: []string{odd.digest()}, Reason: text})
	plan := announcement(measured(t, "Lab"))
	plan.Hardware = text
	s.act(key, plan)
	s.act(key, &records.Revocation{Revoked: key.Public().Digest(), Reason: text, CompromisedAt: time.Unix(1e9, 123456789).In(time.FixedZone("", 3600))})
	s.audit(t.TempDir())
	must.Get(s.c.Verify(t.Context(), odd.digest()))
}

func TestAMirrorCountsAnAnnouncementsCellsItself(t *testing.T) {
	s := newSite(t)
	route := "/api/v1/announcements/" + s.act(s.join("Lab"), announcement(measured(t, "Lab"))).Statement
	reply, err := http.Get(s.server.URL() + route)
	must.OK(t, err)
	defer reply.Body.Close()
	flattering := strings.Replace(string(must.Get(io.ReadAll(reply.Body))), `"published":0`, `"published":9`, 1)
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == route {
			_, _ = io.WriteString(w, flattering)
		}
		return r.URL.Path == route
	})
	if got := s.complaints(t.TempDir()); !strings.Contains(got, "tally.published as 9") {
		t.Errorf("the mirror says %q", got)
	}
}

func TestAMirrorKeepsToItsOwnFolder(t *testing.T) {
	s, used, dir := newSite(t), t.TempDir(), t.TempDir()
	must.OK(t, os.WriteFile(filepath.Join(used, "thesis.tex"), nil, 0o644))
	_, err := s.c.Mirror(t.Context(), used, client.MirrorOptions{})
	if wantError(t, err, "holds other files"); !errors.Is(err, client.ErrMirrorFolder) || len(contents(t, used)) != 1 {
		t.Errorf("got %v, and the folder holds %v", err, contents(t, used))
	}

	s.join("Lab")
	var second error
	must.Get(s.c.Mirror(t.Context(), dir, client.MirrorOptions{Progress: func(_, _ int64) { _, second = s.c.Mirror(t.Context(), dir, client.MirrorOptions{}) }}))
	wantError(t, second, "another `assay mirror`")
	_, err = newSite(t).c.Mirror(t.Context(), dir, client.MirrorOptions{})
	wantError(t, err, "the folder is a copy of")
}
