package audittest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records/signing"
)

// refuses checks that a machine will neither read from a site nor write to it.
func (s *site) refuses(home string, key *signing.Key, texts ...string) {
	s.t.Helper()
	s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method == http.MethodPost {
			s.t.Errorf("it sent %s", r.URL)
		}
		return false
	})
	defer s.hook.Store(nil)
	ctx, c, f := s.t.Context(), s.reader(home), measured(s.t, "Lab")
	_, submit := c.Submit(ctx, f.signed(key))
	_, act := c.Act(ctx, withdrawal(f.digest()), key, nil)
	_, verify := c.Verify(ctx, f.digest())
	_, _, get := c.Get(ctx, f.digest())
	_, mirror := c.Mirror(ctx, s.t.TempDir(), client.MirrorOptions{})
	for _, err := range []error{submit, act, verify, get, mirror} {
		if wantError(s.t, err, texts...); !errors.Is(err, client.ErrLogChanged) {
			s.t.Errorf("%v is no ErrLogChanged", err)
		}
	}
}

func TestARestoredDatabaseIsRefused(t *testing.T) {
	s, ctx, home, copied := newSite(t), t.Context(), t.TempDir(), t.TempDir()
	key := s.join("Lab")
	backup := s.backup()
	lost := measured(t, "Lab")
	must.Get(s.reader(home).Submit(ctx, lost.signed(key))) // only its receipt shows this machine the second entry
	zip, _, err := s.c.Get(ctx, lost.digest())
	must.OK(t, err)
	s.audit(copied)

	s.restore(backup)
	s.refuses(home, key, "rolled back", "had 2 entries and now has 1", "--accept-rewrite")
	_, err = s.reader(home).Enrol(ctx, newKey(), must.Get(s.admin.Invite(ctx, "Lab", time.Hour)))
	wantError(t, err, "rolled back")
	_, err = s.reader(home).Pin(ctx, client.Accept{Key: s.logKey()})
	wantError(t, err, "rolled back")

	// Nor does it help the server to grow past its old size, or to answer at another address.
	forked := t.TempDir()
	must.Get(s.reader(forked).Submit(ctx, measured(t, "Lab").signed(key)))
	s.refuses(home, key, "rewritten")
	_, err = client.VerifyZip(zip, "", forked)
	wantError(t, err, "is not the one of that size")
	s.publish(key, measured(t, "Lab"))
	s.refuses(home, key, "rewritten", "first 2 entries")
	direct := must.Get(client.New(s.server.URL()))
	direct.Remember(home, nil)
	_, err = direct.Pin(ctx, client.Accept{})
	wantError(t, err, "rewritten")

	must.Get(s.reader(home).Pin(ctx, client.Accept{Rewrite: true}))
	if receipt := must.Get(s.reader(home).Submit(ctx, lost.signed(key))); !receipt.Created || receipt.LogIndex != 3 {
		t.Errorf("receipt %+v", receipt)
	}
	_, err = s.reader(home).Mirror(ctx, copied, client.MirrorOptions{})
	wantError(t, err, "rewritten", "keep this copy")
}

func TestANewKeyIsRefusedUntilItIsGiven(t *testing.T) {
	s, ctx, home, copied := newSite(t), t.Context(), t.TempDir(), t.TempDir()
	key := s.join("Lab")
	old := must.Get(s.reader(home).Pin(ctx, client.Accept{})).Trust.Key
	s.audit(copied)
	fresh, _, err := s.admin.ReplaceLogKey(ctx)
	must.OK(t, err)

	s.refuses(home, key, "key has changed from "+old+" to "+fresh, "--log-key KEY")
	for _, accept := range []client.Accept{{Rewrite: true}, {Key: old}} {
		_, err = s.reader(home).Pin(ctx, accept)
		wantError(t, err, "is not to be trusted")
	}
	if got := s.complaints(copied); !strings.Contains(got, "changed from the copy's") {
		t.Errorf("a machine that never saw the old key says: %s", got)
	}
	if trust := must.Get(s.reader(home).Pin(ctx, client.Accept{Key: fresh})).Trust; trust.Key != fresh || trust.Source != client.KeyGiven {
		t.Errorf("trust %+v", trust)
	}
	must.Get(s.reader(home).Submit(ctx, measured(t, "Lab").signed(key)))
	must.Get(s.reader(home).Mirror(ctx, copied, client.MirrorOptions{}))
	s.audit(copied)
}

func TestAnotherLogAtAnAddressNeedsAnInvitation(t *testing.T) {
	s, ctx, home, key := newSite(t), t.Context(), t.TempDir(), newKey()
	must.Get(s.reader(home).Pin(ctx, client.Accept{}))
	s.target.Store(newSite(t).target.Load())
	s.refuses(home, key, "another log")

	s.config.LogKeyFile += "2"
	s.restore("template1")
	_, err := s.reader(home).Enrol(ctx, key, "not an invitation")
	wantError(t, err, "invitation")
	s.refuses(home, key, "another log")

	var news []string
	c := must.Get(client.New(s.url))
	c.Remember(home, func(message string) { news = append(news, message) })
	must.Get(c.Enrol(ctx, key, must.Get(s.admin.Invite(ctx, "Lab", time.Hour))))
	must.Get(c.Submit(ctx, measured(t, "Lab").signed(key)))
	if len(news) != 2 || !strings.Contains(news[0], "another log") || !strings.Contains(news[1], "at first use") {
		t.Errorf("it said %q", news)
	}
}

func TestAServerCannotDropItsLog(t *testing.T) {
	s, ctx, home := newSite(t), t.Context(), t.TempDir()
	key := s.join("Lab")
	must.Get(s.reader(home).Pin(ctx, client.Accept{}))
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		hidden := strings.HasPrefix(r.URL.Path, "/log/")
		if hidden {
			http.NotFound(w, r)
		}
		return hidden
	})
	f := measured(t, "Lab")
	_, err := s.reader(home).Submit(ctx, f.signed(key))
	wantError(t, err, "serves none")

	// To a machine that has never seen its log, it is a server from before there were logs.
	stranger := s.reader(t.TempDir())
	if receipt, v := must.Get(stranger.Submit(ctx, f.signed(key))), must.Get(stranger.Verify(ctx, f.digest())); receipt.Proof != "" || v.Log != nil {
		t.Errorf("it has the proofs %q and %+v", receipt.Proof, v.Log)
	}
}

func TestAReceiptMustProveWhatWasSent(t *testing.T) {
	s, ctx := newSite(t), t.Context()
	key, second := s.join("Lab"), s.join("Lab")
	f := measured(t, "Lab")
	other := must.Get(s.c.Submit(ctx, measured(t, "Lab").signed(key)))
	own := must.Get(s.c.Submit(ctx, f.signed(key)))
	elsewhere := newSite(t)
	foreignProof := must.Get(elsewhere.c.Submit(ctx, f.signed(elsewhere.join("Lab")))).Proof
	answer := func(reply any) {
		s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.Method != http.MethodPost {
				return false
			}
			must.Get(io.Copy(io.Discard, r.Body))
			w.WriteHeader(http.StatusCreated)
			_ = json.MarshalWrite(w, reply)
			return true
		})
	}
	submit := func(key *signing.Key, edit func(*api.Receipt)) error {
		r := api.Receipt{ID: own.ID, Proof: own.Proof, Publication: api.Publication{
			SHA256: own.SHA256, Evidence: own.Evidence, SubmittedBy: "Lab", PublishedAt: own.PublishedAt, LogIndex: own.LogIndex,
		}}
		edit(&r)
		answer(r)
		_, err := s.c.Submit(ctx, f.signed(key))
		return err
	}
	must.OK(t, submit(key, func(*api.Receipt) {}))
	wantError(t, submit(second, func(*api.Receipt) {}), "proves another entry")
	wantError(t, submit(key, func(r *api.Receipt) { r.Proof = "" }), "no proof")
	wantError(t, submit(key, func(r *api.Receipt) { r.Proof = foreignProof }), "not signed by the log key")
	wantError(t, submit(key, func(r *api.Receipt) { r.Proof = strings.Replace(r.Proof, "index 3", "index 2", 1) }), "does not put its entry")
	wantError(t, submit(key, func(r *api.Receipt) {
		r.Proof, r.LogIndex, r.PublishedAt = other.Proof, other.LogIndex, other.PublishedAt
	}), "proves another entry")
	wantError(t, submit(key, func(r *api.Receipt) { r.PublishedAt = r.PublishedAt.Add(-time.Hour) }), "proves another entry")

	answer(api.ActReceipt{Proof: own.Proof})
	_, err := s.c.Act(ctx, withdrawal(f.digest()), key, nil)
	wantError(t, err, "proves another entry")
}

func TestProcessesShareOneMemory(t *testing.T) {
	s, ctx, home := newSite(t), t.Context(), t.TempDir()
	key := s.join("Lab")
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 3 {
				if _, err := s.reader(home).Submit(ctx, foreign("Lab").signed(key)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	path := filepath.Join(home, "logs.json")
	if kept := string(must.Get(os.ReadFile(path))); !strings.Contains(kept, `\n25\n`) {
		t.Errorf("it does not remember the largest checkpoint: %s", kept)
	}

	// A damaged memory is not taken for none, but one that cannot be written stops no reader.
	must.OK(t, os.WriteFile(path, []byte("{"), 0o600))
	_, err := s.reader(home).Pin(ctx, client.Accept{})
	wantError(t, err, path, "damaged")
	var news []string
	c := must.Get(client.New(s.url))
	c.Remember(filepath.Join(path, "home"), func(message string) { news = append(news, message) })
	_, err = c.Pin(ctx, client.Accept{Key: s.logKey()})
	wantError(t, err, "cannot remember")
	if must.Get(c.Pin(ctx, client.Accept{})); !strings.Contains(fmt.Sprint(news), "cannot remember") {
		t.Errorf("it said %q", news)
	}
}
