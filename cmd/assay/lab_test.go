package main

import (
	"bytes"
	"crypto/elliptic"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
)

// A site is a real server behind a proxy, in which a test can break requests.
type site struct {
	operator *machine
	url      string
	fault    atomic.Pointer[fault]
}

// A fault handles a request in place of the server, which pass asks.
type fault func(w http.ResponseWriter, r *http.Request, pass http.HandlerFunc)

func newSite(t *testing.T) *site {
	s := &site{operator: newMachine(t)}
	_, behind := s.operator.serve("127.0.0.1:0")
	pass := httputil.NewSingleHostReverseProxy(must.Get(url.Parse(behind))).ServeHTTP
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if f := s.fault.Load(); f != nil {
			(*f)(w, r, pass)
		} else {
			pass(w, r)
		}
	}))
	t.Cleanup(front.Close)
	s.url = front.URL
	return s
}

// onPost has a fault handle the nth POST from now, and only that.
func (s *site) onPost(n int32, f fault) {
	var posts atomic.Int32
	s.fault.Store(new(fault(func(w http.ResponseWriter, r *http.Request, pass http.HandlerFunc) {
		if r.Method != http.MethodPost || posts.Add(1) != n {
			pass(w, r)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(must.Get(io.ReadAll(r.Body))))
		f(w, r, pass)
	})))
}

func loseRequest(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
	w.WriteHeader(http.StatusBadGateway)
}

func loseReply(w http.ResponseWriter, r *http.Request, pass http.HandlerFunc) {
	pass(httptest.NewRecorder(), r)
	w.WriteHeader(http.StatusBadGateway)
}

// plainKey skips the encryption that makes every command a fifth of a second slower.
func plainKey() []byte {
	private, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	return must.Get(private, err)
}

func keyedMachine(t *testing.T) *machine {
	m := newMachine(t)
	must.OK(t, os.Mkdir(m.path("home"), 0o700))
	m.write("home/assay.key", plainKey())
	return m
}

func (s *site) invitation(publisher string) string {
	return strings.TrimSpace(s.operator.ok("admin", "invite", publisher, "--data", "data"))
}

func (s *site) lab(t *testing.T, publisher string) *machine {
	s.fault.Store(nil)
	m := keyedMachine(t)
	m.ok("join", s.url, "--invite", s.invitation(publisher))
	return m
}

// courier is a machine with no key, which has met the server.
func (s *site) courier(t *testing.T) *machine {
	m := newMachine(t)
	m.ok("pin", s.url)
	return m
}

func decoded[T any](data []byte) (v T) { return *must.Get(&v, json.Unmarshal(data, &v)) }

// rows are a publisher's records in a state, by id.
func (s *site) rows(t *testing.T, publisher, state string) map[string]api.Row {
	t.Helper()
	rows := map[string]api.Row{}
	for _, row := range decoded[api.Page](get(t, s.url+"/api/v1/records?limit=1000&state="+state+"&submitted_by="+url.QueryEscape(publisher))).Records {
		rows[row.ID] = row
	}
	return rows
}

// counts checks how many of a publisher's records are current, superseded and withdrawn.
func (s *site) counts(t *testing.T, publisher string, want ...int) {
	t.Helper()
	for i, state := range []string{"current", "superseded", "withdrawn"} {
		if got := len(s.rows(t, publisher, state)); got != want[i] {
			t.Fatalf("%d records are %s, want %d", got, state, want[i])
		}
	}
}

func (m *machine) keyDigest(args ...string) string {
	return decoded[map[string]string]([]byte(m.ok(append(words("key show --json"), args...)...)))["sha256"]
}

var runSeeds atomic.Uint64

// madeUp writes a run folder with a cell for each count of users, and returns their ids and the setup's.
func (m *machine) madeUp(dir, engineVersion string, users ...int) (ids []string, setup string) {
	run, folder := evidencetest.NewRun(m.T, runSeeds.Add(1)), must.Get(runfolder.Create(m.path(dir)))
	run.Setup.Engine.Version, run.Plan.Users = engineVersion, users
	for _, n := range users {
		data, artifacts := run.Record(run.Cell(evidencetest.Cold(n, 1000)), "")
		r := must.Get(records.Parse(data))
		must.OK(m, folder.Put(r.ID, data, artifacts))
		ids, setup = append(ids, r.ID), *r.SetupID
	}
	return ids, setup
}

// foreign adds a short form of the sample to a run folder.
func (m *machine) foreign(dir, id string, edits ...func(*records.Record)) {
	r := must.Get(records.Parse(must.Get(os.ReadFile(samplePath))))
	r.ID, r.Metrics = id, r.Metrics[:2]
	for _, edit := range edits {
		edit(r)
	}
	must.OK(m, must.Get(runfolder.Create(m.path(dir))).Put(id, must.Get(r.Encode()), nil))
}

// fails is refuses for a command that has other things to say too. It returns all of its output.
func (m *machine) fails(code int, args []string, patterns ...string) string {
	m.Helper()
	r := m.start(args...).wait()
	if r.code != code {
		m.Fatalf("%v: want exit %d, got %+v", args, code, r)
	}
	m.says(r.stdout+r.stderr, patterns...)
	return r.stdout + r.stderr
}
