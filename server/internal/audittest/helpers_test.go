// Package audittest holds a real server on real Postgres to account, as its readers do: through the client.
package audittest

import (
	"crypto/elliptic"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server"
	"github.com/assaybench/assay/server/internal/pgtest"
	"github.com/assaybench/assay/standard"
)

var seeds atomic.Uint64

func TestMain(m *testing.M) { pgtest.Main(m) }

func wantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	if err == nil || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got %q, want an error of one line with %q", err, texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q is not in %q", text, err)
		}
	}
}

// tamper changes rows as the database's owner can, with its guards out of the way.
func (s *site) tamper(sql string, args ...any) {
	s.t.Helper()
	pgtest.Exec(s.t, s.database, `DO $$ DECLARE c record; BEGIN
		FOR c IN SELECT conrelid::regclass AS t, conname FROM pg_constraint WHERE contype = 'f' LOOP
			EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', c.t, c.conname);
		END LOOP;
		DROP FUNCTION IF EXISTS refuse_change CASCADE;
	END $$`)
	if pgtest.Exec(s.t, s.database, sql, args...) == 0 {
		s.t.Fatalf("%s changed nothing", sql)
	}
}

// snapshot returns a function that undoes all tampering, far sooner than a restore would.
func (s *site) snapshot() (undo func()) {
	each := func(sql string) {
		pgtest.Exec(s.t, s.database, `DO $$ DECLARE t record; BEGIN
			FOR t IN SELECT table_name AS name, string_agg(column_name, ', ') AS columns FROM information_schema.columns
			         WHERE table_schema = 'public' AND is_generated = 'NEVER' GROUP BY table_name LOOP
				EXECUTE format('`+sql+`', t.name, t.columns);
			END LOOP;
		END $$`)
	}
	each(`CREATE SCHEMA IF NOT EXISTS saved; CREATE TABLE saved.%1$s AS TABLE %1$s`)
	return func() {
		each(`DELETE FROM %1$s; INSERT INTO %1$s (%2$s) OVERRIDING SYSTEM VALUE SELECT %2$s FROM saved.%1$s`)
	}
}

// A site is a server at an address that outlasts restarts, where a test can come between it and its clients.
type site struct {
	t        testing.TB
	url      string
	database string
	config   server.Config
	admin    *server.Admin
	server   *server.Server
	c        *client.Client // the publishers', which remembers nothing across a restart

	target atomic.Pointer[url.URL]
	// hook sees each request first, and returns true if it has answered.
	hook atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

func newSite(t testing.TB) *site {
	s := &site{t: t, config: server.Config{Listen: "127.0.0.1:0", LogKeyFile: filepath.Join(t.TempDir(), "log.key")}}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(s.target.Load()) }, ErrorLog: log.New(io.Discard, "", 0)}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hook := s.hook.Load(); hook == nil || !(*hook)(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	s.url = front.URL
	s.start(pgtest.Migrated(t))
	t.Cleanup(func() { front.Close(); s.stop() })
	return s
}

func (s *site) start(database string) {
	s.database, s.config.DatabaseURL = database, pgtest.URL(database)
	s.server, s.admin = must.Get(server.Start(s.t.Context(), s.config)), must.Get(server.OpenAdmin(s.t.Context(), s.config))
	s.target.Store(must.Get(url.Parse(s.server.URL())))
	s.c = must.Get(client.New(s.url))
}

func (s *site) stop() { must.OK(s.t, errors.Join(s.admin.Close(), s.server.Close())) }

func (s *site) backup() string {
	s.stop()
	defer s.start(s.database)
	return pgtest.Create(s.t, "TEMPLATE "+s.database)
}

func (s *site) restore(backup string) {
	s.stop()
	s.start(pgtest.Create(s.t, "TEMPLATE "+backup))
}

func (s *site) intercept(hook func(http.ResponseWriter, *http.Request) bool) { s.hook.Store(&hook) }

// reader is a client in a process of its own, on the machine with a home.
func (s *site) reader(home string) *client.Client {
	c := must.Get(client.New(s.url))
	c.Remember(home, nil)
	return c
}

func (s *site) logKey() string {
	return must.Get(s.reader("").Pin(s.t.Context(), client.Accept{})).Trust.Key
}

// audit mirrors the site, which must be sound.
func (s *site) audit(dir string) *client.Mirrored {
	s.t.Helper()
	m, err := s.reader("").Mirror(s.t.Context(), dir, client.MirrorOptions{})
	if err != nil || len(m.Faults) > 0 {
		s.t.Fatalf("%v\n%s", err, strings.Join(m.Faults, "\n"))
	}
	return m
}

// newKey skips the encryption that makes a stored key slow to open.
func newKey() *signing.Key {
	private, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	return must.Get(signing.ParseKey(must.Get(private, err), ""))
}

func (s *site) join(publisher string) *signing.Key {
	key := newKey()
	must.Get(s.c.Enrol(s.t.Context(), key, must.Get(s.admin.Invite(s.t.Context(), publisher, time.Hour))))
	return key
}

// A file is a record with its evidence.
type file struct {
	data      []byte
	artifacts records.Artifacts
}

func (f file) digest() string { return records.Digest(f.data) }

func (f file) checked() *standard.Checked { return must.Get(standard.Check(f.data, f.artifacts.Get)) }

func (f file) trace() string { return f.checked().Evidence.Outcome.TraceSHA256[0] }

func (f file) signed(key *signing.Key) *client.Signed {
	return &client.Signed{ID: must.Get(records.Parse(f.data)).ID, Record: f.data, Bundle: must.Get(key.SignRecord(f.data)), Artifacts: f.artifacts}
}

func (f file) superseding(digests ...string) file {
	return file{must.Get(records.Supersede(f.data, digests...)), f.artifacts}
}

// faster is the record with a figure that its evidence does not give.
func (f file) faster() file {
	r := must.Get(records.Parse(f.data))
	r.Metrics[0].Value = new(999.5)
	return file{must.Get(r.Encode()), f.artifacts}
}

func (f file) corrected(hardware string) file {
	change := records.Change{Field: "system.hardware", Now: jsontext.Value(`"` + hardware + `"`)}
	return file{must.Get(standard.Correct(f.data, f.digest(), []records.Change{change}, "mislabelled", time.Now())), f.artifacts}
}

func measured(t testing.TB, publisher string) file {
	run := evidencetest.NewRun(t, seeds.Add(1))
	run.Plan.Samples = 1 // every audit derives it again, twice
	data, artifacts := run.Record(run.Cell(evidencetest.Cold(1, 1000)), publisher)
	return file{data, artifacts}
}

var sample = sync.OnceValue(func() *records.Record {
	return must.Get(records.Parse(must.Get(os.ReadFile("../../../examples/samples/olir-record.json"))))
})

// foreign is a small record of another harness, which names a publisher.
func foreign(publisher string) file {
	r := *sample()
	r.ID, r.Publisher.Name, r.Metrics = records.NewID(), &publisher, r.Metrics[:1]
	return file{data: must.Get(r.Encode())}
}

func (s *site) publish(key *signing.Key, f file) file {
	s.t.Helper()
	_, err := s.c.Submit(s.t.Context(), f.signed(key))
	must.OK(s.t, err)
	return f
}

func (s *site) act(key *signing.Key, act records.Act) client.ActReceipt {
	s.t.Helper()
	receipt, err := s.c.Act(s.t.Context(), act, key, nil)
	must.OK(s.t, err)
	return receipt
}

func (s *site) takeDown(digest string) {
	must.Get(s.admin.TakeDown(s.t.Context(), []string{digest}, "held a secret", false))
}

func withdrawal(digests ...string) *records.Withdrawal {
	return &records.Withdrawal{Records: digests, Reason: "throttled"}
}

func announcement(of file) *records.Announcement {
	e := of.checked().Evidence
	return &records.Announcement{RunID: e.Outcome.RunID, Plan: e.Plan, ProtocolSHA256: e.Outcome.ProtocolSHA256, SetupSHA256: e.Outcome.SetupSHA256}
}

func rotation(to *signing.Key) *records.Rotation {
	return &records.Rotation{New: to.Public().Digest(), PublicKey: string(to.Public().PEM())}
}

// A story is a site on which one of everything has happened.
type story struct {
	*site
	lab, stolen                                                                  *signing.Key
	current, old, correction, withdrawn, lost, gone, doubted, claimed, announced file
}

func newStory(t *testing.T) *story {
	s := &story{site: newSite(t)}
	first, other := s.join("Lab"), newKey()
	must.OK(t, s.admin.Enrol(t.Context(), "Other", other.Public()))
	s.lab, s.stolen = newKey(), s.join("Lab")
	s.old = s.publish(first, measured(t, "Lab"))
	must.Get(s.c.Act(t.Context(), rotation(s.lab), first, s.lab))
	s.correction = s.publish(s.lab, s.old.corrected("Another machine"))
	s.current, s.withdrawn = s.publish(s.lab, measured(t, "Lab")), s.publish(s.lab, measured(t, "Lab"))
	s.act(s.lab, withdrawal(s.withdrawn.digest()))
	s.lost, s.gone = s.publish(s.lab, measured(t, "Lab")), s.publish(s.lab, measured(t, "Lab"))
	s.takeDown(s.lost.trace())
	s.takeDown(s.gone.digest())
	s.claimed = s.publish(s.lab, s.publish(other, foreign("Lab")))
	s.doubted = measured(t, "Lab")
	published := must.Get(s.c.Submit(t.Context(), s.doubted.signed(s.stolen))).PublishedAt
	s.act(s.lab, &records.Revocation{Revoked: s.stolen.Public().Digest(), CompromisedAt: published})
	s.act(s.lab, announcement(s.current)) // too late to count
	s.announced = measured(t, "Lab")
	s.act(s.lab, announcement(s.announced))
	s.publish(s.lab, s.announced)
	return s
}
