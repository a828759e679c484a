package server

import (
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
	"github.com/assaybench/assay/migrations"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

// The fixture has a key that joined and one that the operator enrolled, a measured record, and these of another harness:
// "a", copied and then submitted by its publisher; "b" and "fork", which both name "a"; a stranger's "grab", which names "fork";
// and "corrected", a correction of "b". Beside it is the list that its server gave.
func beforeTheLog(t *testing.T) (Config, *pgx.Conn) {
	c := Config{DatabaseURL: newDatabase(t, ""), Listen: "127.0.0.1:0"}
	db := connect(t, c.DatabaseURL)
	for _, sql := range []string{
		`CREATE TABLE schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL); INSERT INTO schema_migrations VALUES (1, true)`,
		string(must(fs.ReadFile(migrations.FS, "0001_records.up.sql"))),
		`ALTER TABLE server DISABLE TRIGGER USER; DELETE FROM server; ALTER TABLE server ENABLE TRIGGER USER`,
		string(must(os.ReadFile("testdata/before-the-log.sql"))),
	} {
		must(db.Exec(t.Context(), sql))
	}
	return c, db
}

func (s *site) mirror(t *testing.T) {
	t.Helper()
	if m, err := must(client.New(s.url)).Mirror(t.Context(), t.TempDir(), client.MirrorOptions{}); err != nil || len(m.Faults) > 0 {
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
	check(t, s.fsck(t))
	s.mirror(t)
	if size := s.audit(t).Size(); size != 9 {
		t.Errorf("the log has %d entries", size)
	}

	var before, after struct {
		Records []map[string]any `json:"records"`
	}
	check(t, json.Unmarshal(must(os.ReadFile("testdata/before-the-log.json")), &before))
	check(t, json.Unmarshal(s.get(t, "/api/v1/records?state=all").body, &after))
	for i, row := range before.Records {
		if row["id"] == "a" || row["id"] == "b" {
			row["state"] = "superseded"
		}
		for name, was := range row {
			if now := after.Records[i][name]; !reflect.DeepEqual(now, was) {
				t.Errorf("%s of %s was %v, and is %v", name, row["id"], was, now)
			}
		}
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
	enrolment := must(signing.ParseBundle(s.get(t, "/api/v1/statements/"+events[0].Statement).want(t, http.StatusOK).body))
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
