package server

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/migrations"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

// The fixture has a key that joined and one that the operator enrolled, a measured record, and these of another harness:
// "a", copied and then submitted by its publisher; "b" and "fork", which both name "a"; a stranger's "grab", which names "fork";
// and "corrected", a correction of "b". Beside it is the list that its server gave.
func beforeTheLog(t *testing.T) (Config, *pgx.Conn) { return released(t, 1, "before-the-log") }

// released is a database that has had only so many migrations, with the rows of a fixture.
func released(t *testing.T, version int, fixture string) (Config, *pgx.Conn) {
	c := Config{DatabaseURL: newDatabase(t, ""), Listen: "127.0.0.1:0"}
	db := connect(t, c.DatabaseURL)
	must.Get(db.Exec(t.Context(), fmt.Sprintf(`
		CREATE TABLE schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL); INSERT INTO schema_migrations VALUES (%d, true)`, version)))
	for _, name := range must.Get(fs.Glob(migrations.FS, "*.up.sql"))[:version] {
		must.Get(db.Exec(t.Context(), string(must.Get(fs.ReadFile(migrations.FS, name)))))
	}
	must.Get(db.Exec(t.Context(), `ALTER TABLE server DISABLE TRIGGER USER; DELETE FROM server; ALTER TABLE server ENABLE TRIGGER USER`))
	must.Get(db.Exec(t.Context(), string(must.Get(os.ReadFile("testdata/"+fixture+".sql")))))
	return c, db
}

func (s *site) mirror(t *testing.T) {
	t.Helper()
	if m, err := must.Get(client.New(s.url)).Mirror(t.Context(), t.TempDir(), client.MirrorOptions{}); err != nil || len(m.Faults) > 0 {
		t.Errorf("the mirror says %v, %q", err, m.Faults)
	}
}

func TestDatabaseFromBeforeTheLogIsEnteredInIt(t *testing.T) {
	c, _ := beforeTheLog(t)
	var wg sync.WaitGroup
	for range 3 { // as a cluster would start
		wg.Go(func() {
			if server, err := Start(t.Context(), c); err != nil {
				t.Error(err)
			} else {
				server.Close()
			}
		})
	}
	wg.Wait()
	s := start(t, c)
	must.OK(t, s.fsck(t))
	s.mirror(t)
	if size := s.audit(t).Size(); size != 9 {
		t.Errorf("the log has %d entries", size)
	}

	var before, after struct {
		Records []map[string]any `json:"records"`
	}
	must.OK(t, json.Unmarshal(must.Get(os.ReadFile("testdata/before-the-log.json")), &before))
	must.OK(t, json.Unmarshal(s.get(t, "/api/v1/records?state=all").body, &after))
	for i, row := range before.Records {
		if row["id"] == "a" || row["id"] == "b" {
			row["state"] = "superseded"
		}
		wantKept(t, row["id"].(string), row, after.Records[i])
		s.archive(t, row["id"].(string))
	}
	if h := s.history(t, "a"); len(h) != 3 || h[1].ID != "b" || h[1].Correction || !h[2].Correction {
		t.Errorf("history %+v", h)
	}
	measured := s.detail(t, before.Records[5]["id"].(string))
	events := as[api.Events](s.get(t, "/api/v1/events")).Events
	if !events[1].Operator || events[2].Outcome == "" || !slices.Equal(events[2].Artifacts, measured.Artifacts) || len(s.digests(t, "measured_since=2000-01-01")) != 4 {
		t.Errorf("events %+v", events[:3])
	}
	enrolment := must.Get(signing.ParseBundle(s.get(t, "/api/v1/statements/"+events[0].Statement).want(t, http.StatusOK).body))
	if enrolment.StatementDigest() != events[0].Statement || enrolment.KeyDigest() != events[0].Subject {
		t.Errorf("entry %+v", events[0])
	}

	s.publish(t, s.publisher(t, "Newcomer"), foreign("peer", "Newcomer"))
	if peers := s.detail(t, "peer").Agreement; len(peers) != 3 {
		t.Errorf("%d earlier records are linked to a new one like them", len(peers))
	}

	s.publish(t, s.publisher(t, "Lab"), foreign("new", "Lab", "fork"))
	s.takeDown(t, "grab", events[0].Statement)
	s.audit(t)
}

func TestDamageDoesNotStopAnUpgrade(t *testing.T) {
	c, db := beforeTheLog(t)
	(&site{db: db}).tamper(t, "files", `UPDATE files SET zstd = 'rot' WHERE sha256 = (SELECT sha256 FROM records WHERE id = 'b')`)
	(&site{db: db}).tamper(t, "keys", `UPDATE keys SET enrolment = 'rot' WHERE enrolment IS NOT NULL`)
	var progress strings.Builder
	c.Progress = &progress
	s := start(t, c)
	damaged := []string{s.history(t, "b")[0].SHA256, records.Digest([]byte("rot"))}
	wantText(t, progress.String(), damaged...)
	if size := s.audit(t).Size(); size != 9 {
		t.Errorf("the log has %d entries", size)
	}
	s.get(t, "/api/v1/records/b").want(t, http.StatusInternalServerError)
	if d := s.detail(t, "corrected"); d.Correction || !slices.Equal(d.Supersedes, damaged[:1]) {
		t.Errorf("the damaged file's successor has %+v", d.Fate)
	}

	s.takeDown(t, damaged...)
	s.mirror(t)
}

// wantKept checks that a JSON value has all that it had. It may have gained members.
func wantKept(t *testing.T, path string, was, now any) {
	t.Helper()
	switch was := was.(type) {
	case map[string]any:
		members, _ := now.(map[string]any)
		for name := range was {
			wantKept(t, path+" "+name, was[name], members[name])
		}
		return
	case []any:
		if items, _ := now.([]any); len(items) == len(was) {
			for i := range was {
				wantKept(t, fmt.Sprint(path, " ", i), was[i], items[i])
			}
			return
		}
	}
	if !reflect.DeepEqual(was, now) {
		t.Errorf("%s was %v, and is %v", path, was, now)
	}
}

// The fixture has an announced run, whose cells are corrected, limited, missing and without their trace; and records of another
// harness that are withdrawn, taken down, and taken over by a key since compromised. Beside it are its log's key and its server's replies.
func TestDatabaseFromBeforeTheCatalogueKeepsEverything(t *testing.T) {
	c, db := released(t, 2, "before-the-catalogue")
	c.LogKeyFile = "testdata/before-the-catalogue.key"
	before := (&site{db: db}).snapshot(t)
	s := start(t, c)
	s.db = db
	for table, now := range s.snapshot(t) {
		if was, had := before[table]; had && was != now && table != "schema_migrations" {
			t.Errorf("the table %s has changed", table)
		}
	}
	for path, was := range as[map[string]any](reply{body: must.Get(os.ReadFile("testdata/before-the-catalogue.json"))}) {
		wantKept(t, path, was, as[any](s.get(t, path).want(t, http.StatusOK)))
	}

	listed := s.listed(t, "state=all")
	for _, r := range listed {
		if r.Pending || r.ID != "leak" && !reflect.DeepEqual(r.Review, s.detail(t, r.SHA256).Review) {
			t.Errorf("%s is listed with %+v", r.ID, r.Review)
		}
	}
	if best := s.listed(t, "sort=-decode")[0]; best.Ranking == "" || best.Version != "2" {
		t.Errorf("the ranking begins with %+v", best)
	}
	s.publish(t, s.publisher(t, "Lab"), foreign("new", "Lab"))
	s.audit(t)
	s.mirror(t)
}
