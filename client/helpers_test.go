package client

import (
	"context"
	"crypto/elliptic"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server"
)

// The tests share one real server, and each publishes records of its own.
var (
	live  *Client
	admin *server.Admin
	seeds atomic.Uint64
)

func TestMain(m *testing.M) {
	config := server.Config{DataDir: must.Get(os.MkdirTemp("", "assay-client-test-")), Listen: "127.0.0.1:0", Progress: os.Stderr}
	s := must.Get(server.Start(context.Background(), config))
	live, admin = must.Get(New(s.URL()+"/")), must.Get(server.OpenAdmin(context.Background(), config))
	code := m.Run()
	if err := errors.Join(admin.Close(), s.Close(), os.RemoveAll(config.DataDir)); err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

// wantError checks that err is one printable line that holds each of the texts.
func wantError(t *testing.T, err error, texts ...string) {
	t.Helper()
	if err == nil || strings.ContainsFunc(err.Error(), unicode.IsControl) || len(err.Error()) > 2000 {
		t.Fatalf("got %.3000q, want an error of one line", err)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q is not in %q", text, err)
		}
	}
}

func wantProblem(t *testing.T, err error, status int, texts ...string) []records.FieldError {
	t.Helper()
	wantError(t, err, texts...)
	p, ok := errors.AsType[*Problem](err)
	if !ok || p.Status != status {
		t.Fatalf("got %v, want a Problem with status %d", err, status)
	}
	return p.Errors
}

// newKey skips the encryption that makes a stored key slow to open.
func newKey() *signing.Key {
	private, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	return must.Get(signing.ParseKey(must.Get(private, err), ""))
}

func joined(t *testing.T, publisher string) *signing.Key {
	key := newKey()
	must.Get(live.Enrol(t.Context(), key, must.Get(admin.Invite(t.Context(), publisher, time.Hour))))
	return key
}

func folderWith(t *testing.T, record []byte, artifacts records.Artifacts) (folder *runfolder.Folder, id string) {
	folder, id = must.Get(runfolder.Create(t.TempDir())), must.Get(records.Parse(record)).ID
	must.OK(t, folder.Put(id, record, artifacts))
	return folder, id
}

func measured(t *testing.T) (folder *runfolder.Folder, id string) {
	run := evidencetest.NewRun(t, seeds.Add(1))
	record, artifacts := run.Record(run.Cell(evidencetest.Cold(2, 1000)), "")
	return folderWith(t, record, artifacts)
}

// foreign is the sample under an id of the caller's.
func foreign(t *testing.T, id string) (*runfolder.Folder, string) {
	sample := string(must.Get(os.ReadFile("../examples/samples/olir-record.json")))
	return folderWith(t, []byte(strings.Replace(sample, "93f3eb0f88f141a897062601", id, 1)), nil)
}

func signedBy(t *testing.T, key *signing.Key, publisher string) *Signed {
	folder, id := measured(t)
	return must.Get(Sign(folder, id, key, publisher))
}

// withFigure is a record file with its first figure changed to 999.5.
func withFigure(record []byte) []byte {
	r := must.Get(records.Parse(record))
	r.Metrics[0].Value = new(999.5)
	return must.Get(r.Encode())
}

func serving(t *testing.T, handler http.HandlerFunc) *Client {
	stranger := httptest.NewServer(handler)
	t.Cleanup(stranger.Close)
	return must.Get(New(stranger.URL))
}
