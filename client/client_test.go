package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func TestJoinSubmitListVerify(t *testing.T) {
	ctx, key, publisher := t.Context(), newKey(), "Loop "+records.NewID()
	token := must.Get(admin.Invite(ctx, publisher, time.Hour))
	enrolled := must.Get(live.Enrol(ctx, key, token+"\n"))
	if enrolled.Publisher != publisher || enrolled.Origin == "" || must.Get(live.Enrol(ctx, key, token)) != enrolled {
		t.Errorf("enrolled %+v", enrolled)
	}
	_, err := live.Enrol(ctx, newKey(), token)
	wantProblem(t, err, http.StatusForbidden, "used by another key")
	if info := must.Get(live.Key(ctx, key.Public().Digest())); info.Publisher != publisher {
		t.Errorf("key %+v", info)
	}

	folder, id := foreign(t, records.NewID())
	reported := must.Get(Sign(folder, id, key, publisher))
	if !bytes.Equal(reported.Record, must.Get(folder.Record(id))) {
		t.Error("signing changed a foreign record")
	}
	for level, signed := range map[string]*Signed{standard.Recomputed: signedBy(t, key, publisher), standard.Reported: reported} {
		receipt, again := must.Get(live.Submit(ctx, signed)), must.Get(live.Submit(ctx, signed))
		claimed := level == standard.Reported
		if !receipt.Created || again.Created || receipt.Evidence != level || receipt.Claimed != claimed || !again.PublishedAt.Equal(receipt.PublishedAt) {
			t.Errorf("receipts %+v and %+v", receipt, again)
		}
		must.Get(live.get(ctx, strings.TrimPrefix(receipt.URL, live.URL()), maxListBytes))
		for _, id := range []string{receipt.ID, receipt.SHA256} {
			v := must.Get(live.Verify(ctx, id))
			if want := (Verified{v.Checked, receipt.SHA256, signed.KeyDigest, publisher, claimed, v.Log}); *v != want || v.Checked.Level != level {
				t.Errorf("verified %+v, want %+v", v, want)
			}
		}
	}

	query := url.Values{"publisher": {publisher}, "limit": {"1"}}
	first := must.Get(live.List(ctx, query))
	query.Set("cursor", *first.Next)
	if last := must.Get(live.List(ctx, query)); last.Next != nil || last.Records[0].ID == first.Records[0].ID {
		t.Errorf("pages %+v and %+v", first, last)
	}
	if none := must.Get(live.List(ctx, url.Values{"model": {"absent"}})); len(none.Records) != 0 {
		t.Errorf("page %+v", none)
	}
	_, err = live.List(ctx, url.Values{"colour": {"x"}})
	wantProblem(t, err, http.StatusBadRequest, "colour")
	_, err = live.Verify(ctx, "absent")
	wantProblem(t, err, http.StatusNotFound, "absent")
	_, err = live.Verify(ctx, "../server")
	wantError(t, err, "not a record's id")
}

func TestRefusalIsAProblem(t *testing.T) {
	key := joined(t, "Lab")
	forged := signedBy(t, key, "Lab")
	forged.Record = withFigure(forged.Record)
	forged.Bundle = must.Get(key.SignRecord(forged.Record))
	_, err := live.Submit(t.Context(), forged)
	if fields := wantProblem(t, err, http.StatusUnprocessableEntity, "999.5"); fields[0].Pointer != "/metrics/0/value" {
		t.Errorf("errors %v", fields)
	}

	// The server answers this long before the upload can end.
	large := signedBy(t, newKey(), "Lab")
	large.Artifacts.Add(make([]byte, 32<<20))
	for range 3 {
		_, err = live.Submit(t.Context(), large)
		wantProblem(t, err, http.StatusUnauthorized, "assay join")
	}
}

func TestOnlyAReceiptIsSuccess(t *testing.T) {
	signed := signedBy(t, joined(t, "Lab"), "Lab")
	receipt := func(edit func(*api.Receipt)) string {
		r := api.Receipt{ID: signed.ID, Publication: api.Publication{
			SHA256: records.Digest(signed.Record), Evidence: standard.Recomputed, SubmittedBy: "Lab", PublishedAt: time.Now(),
		}}
		edit(&r)
		return string(must.Get(json.Marshal(r)))
	}
	good := receipt(func(*api.Receipt) {})
	submit := func(status int, body string, header ...string) error {
		_, err := serving(t, func(w http.ResponseWriter, r *http.Request) {
			must.Get(io.Copy(io.Discard, r.Body))
			if len(header) > 0 {
				w.Header().Set(header[0], header[1])
			}
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}).Submit(t.Context(), signed)
		return err
	}
	must.OK(t, submit(201, good))

	wantError(t, submit(200, "<html>Sign in to use this network</html>"), "not answer as an Assay server")
	wantError(t, submit(200, ""), "not answer as an Assay server")
	wantError(t, submit(200, "{}"), "no receipt")
	wantError(t, submit(201, receipt(func(r *api.Receipt) { r.SHA256 = records.Digest(nil) })), "no receipt")
	wantError(t, submit(201, receipt(func(r *api.Receipt) { r.ID = "other" })), "no receipt")
	wantError(t, submit(201, receipt(func(r *api.Receipt) { r.PublishedAt = time.Time{} })), "no receipt")
	wantError(t, submit(201, receipt(func(r *api.Receipt) { r.Publisher = "\x1b[2J" })), "no receipt")
	wantError(t, submit(202, good), "HTTP 202")
	wantError(t, submit(201, good[:len(good)-1]), "not the JSON")
	wantError(t, submit(201, good, "Content-Length", "5000"), "cut short")
	wantError(t, submit(201, good+strings.Repeat(" ", maxReplyBytes)), "larger than the limit")
	wantError(t, submit(307, good, "Location", live.URL()+"/api/v1/records"), "redirects to "+live.URL())
	wantError(t, submit(413, "<html>"), "proxy", "256 MiB")
	wantError(t, submit(502, "<html>"), "proxy", "try again")
	rant := `{"detail":"one\ntwo\u001b[2J` + strings.Repeat("x", 5000) + `"}`
	wantProblem(t, submit(400, rant, "Content-Type", api.ProblemType), 400, "one two")

	_, err := live.Verify(t.Context(), signed.ID)
	wantProblem(t, err, http.StatusNotFound) // the redirect was not followed
}

func TestWrongAddressIsOneLine(t *testing.T) {
	for _, address := range []string{"", "localhost:8417", "127.0.0.1:8417", "ftp://host", "http://", "http://host/?a=b", "http://u:hunter2%zz@host", "http://a\nb"} {
		_, err := New(address)
		if wantError(t, err, "http://127.0.0.1:8417"); strings.Contains(err.Error(), "hunter2") {
			t.Error(err)
		}
	}

	gone := httptest.NewServer(nil)
	gone.Close()
	silent := serving(t, func(_ http.ResponseWriter, r *http.Request) {
		must.Get(io.Copy(io.Discard, r.Body))
		<-r.Context().Done()
	})
	silent.stall = 20 * time.Millisecond
	key := newKey()
	signed := signedBy(t, key, "Lab")
	for c, text := range map[*Client]string{
		must.Get(New(strings.Replace(gone.URL, "//", "//u:hunter2@", 1))): "no answer from " + gone.URL,
		silent:                    "stopped responding",
		serving(t, http.NotFound): "not answer as an Assay server",
		serving(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{}") }): "not answer as an Assay server",
		must.Get(New(live.URL() + "/records")):                                           "not answer as an Assay server",
	} {
		_, enrol := c.Enrol(t.Context(), key, "TOKEN")
		_, submit := c.Submit(t.Context(), signed)
		_, verify := c.Verify(t.Context(), signed.ID)
		_, list := c.List(t.Context(), nil)
		_, lookup := c.Key(t.Context(), signed.KeyDigest)
		for _, err := range []error{enrol, submit, verify, list, lookup} {
			if wantError(t, err, text); strings.Contains(err.Error(), "hunter2") {
				t.Error(err)
			}
		}
	}

	ended, end := context.WithCancel(t.Context())
	end()
	if _, err := live.List(ended, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestClientDoesNotLinkTheServer(t *testing.T) {
	imports := string(must.Get(exec.Command("go", "list", "-deps", ".").Output()))
	if strings.Contains(imports, "assay/server") || strings.Contains(imports, "pgx") || !strings.Contains(imports, "assay/standard") {
		t.Errorf("the client imports:\n%s", imports)
	}
}
