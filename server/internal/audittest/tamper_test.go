package audittest

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/server/internal/pgtest"
	"github.com/assaybench/assay/standard"
)

// complaints are all that a mirror says against a site.
func (s *site) complaints(dir string) string {
	m, err := s.reader("").Mirror(s.t.Context(), dir, client.MirrorOptions{})
	if err != nil {
		m.Faults = append(m.Faults, err.Error())
	}
	return strings.Join(m.Faults, "\n")
}

func TestAMirrorCatchesEditsInPostgres(t *testing.T) {
	t.Parallel()
	s, copied := newStory(t), t.TempDir()
	s.audit(copied)
	undo := s.snapshot()
	packed := func(data []byte) []byte { return must.Get(zstd.NewWriter(nil)).EncodeAll(data, nil) }
	const submission = `(SELECT event FROM submissions WHERE record_sha256 = $1)`
	current, stolen := s.current.digest(), s.stolen.Public().Digest()

	for _, c := range []struct {
		want, sql string
		args      []any
	}{
		// Records.
		{"HTTP 500", `UPDATE files SET zstd = $2 WHERE sha256 = $1`, []any{current, packed(s.current.faster().data)}},
		{"HTTP 500", `UPDATE files SET zstd = $2 WHERE sha256 = $1`, []any{s.current.trace(), packed([]byte("{}"))}},
		{"median_decode_tps as 999.5", `UPDATE records SET summary = summary || '{"median_decode_tps": 999.5}' WHERE sha256 = $1`, []any{current}},
		{`model as "Secret"`, `UPDATE records SET summary = summary || '{"model": "Secret"}' WHERE sha256 = $1`, []any{s.gone.digest()}},
		{`publisher as "Famous"`, `UPDATE records SET named = 'Famous' WHERE sha256 = $1`, []any{current}},
		{"it is hidden", `DELETE FROM records WHERE sha256 = $1`, []any{current}},
		{"changed after it was signed", `UPDATE submissions SET bundle = $2 WHERE record_sha256 = $1`, []any{current, must.Get(s.lab.SignRecord(nil))}},
		{"did not sign", `UPDATE submissions SET bundle = $2 WHERE record_sha256 = $1 AND NOT own`, []any{s.claimed.digest(), must.Get(s.lab.SignRecord(s.claimed.data))}},
		{"published_at", `UPDATE events SET happened_at = happened_at - interval '1 year' WHERE seq = ` + submission, []any{current}},
		{"the log does not put it there", `
			WITH e AS (INSERT INTO events VALUES (1000, 'record', now())),
			r AS (INSERT INTO records (sha256, event, evidence, named, named_folded, search, summary) VALUES ($1, 1000, 'reported', '', '', '', '{"id": "added"}'))
			INSERT INTO submissions VALUES (1000, $1, $2, false, '', 1000, 1)`, []any{records.Digest(nil), stolen}},
		// States.
		{`state as "current" where the log and the signed files give "withdrawn"`, `DELETE FROM withdrawals`, nil},
		{`state as "withdrawn"`, `UPDATE withdrawals SET submission = ` + submission, []any{current}},
		{`state as "current" where the log and the signed files give "superseded"`, `DELETE FROM successions`, nil},
		{"correction as nothing", `UPDATE successions SET correction = false`, nil},
		{`withdrawal.reason as "a typing slip"`, `UPDATE statements SET reason = 'a typing slip' WHERE reason = 'throttled'`, nil},
		{`takedowns[0].reason as "at its own request"`, `UPDATE takedowns SET reason = 'at its own request'`, nil},
		{`evidence as "recomputed"`, `DELETE FROM losses WHERE record_sha256 = $1`, []any{s.gone.digest()}},
		// Keys and statements.
		{"key_compromised as nothing", `UPDATE revocations SET compromised_at = NULL WHERE key_sha256 = $1`, []any{stolen}},
		{"revoked_at as nothing", `DELETE FROM revocations WHERE key_sha256 <> $1`, []any{stolen}},
		{"another key in its place", `UPDATE keys SET pem = $2 WHERE sha256 = $1`, []any{stolen, string(newKey().Public().PEM())}},
		{`publisher as "Famous"`, `UPDATE publishers SET name = 'Famous' WHERE name = 'Other'`, nil},
		{"not the statement that the log names", `UPDATE statements SET possession = $1 WHERE possession IS NOT NULL`, []any{must.Get(s.lab.SignRecord(nil))}},
		// Announcements.
		{"the log announces it, and it is not listed", `DELETE FROM announcements WHERE event = (SELECT min(event) FROM announcements)`, nil},
		{`status as "limited"`, `UPDATE accounts SET cell_status = 'limited'`, nil},
		{`announced by the statement ""`, `DELETE FROM accounts`, nil},
		{`for the cell 1x1000-cold`, `INSERT INTO accounts SELECT $1, run, '1x1000-cold', 'measured', 1000 FROM announcements ORDER BY event LIMIT 1`, []any{current}},
		// The log.
		{"entry 1 of its log is not the one that it signed for", `UPDATE log SET entry = replace(encode(entry, 'escape'), 'Other', 'Famed')::bytea WHERE seq = 1`, nil},
		{"hashes are not those of its checkpoint", `UPDATE log SET hashes = sha256(hashes) WHERE seq = 2`, nil},
		{"/log/tile/", `DELETE FROM log WHERE seq = 2`, nil},
	} {
		// A server holds in memory which records its lists have, and reads that again when it starts.
		relist := func() {
			if strings.Contains(c.sql, "DELETE FROM records") || strings.Contains(c.sql, "INSERT INTO records") {
				s.stop()
				s.start(s.database)
			}
		}
		s.tamper(c.sql, c.args...)
		relist()
		runs := map[string]string{"a second run": copied}
		if strings.Contains(c.sql, "files") || strings.Contains(c.sql, "pem") { // all else is fetched by every run
			runs["a first run"] = t.TempDir()
		}
		for run, dir := range runs {
			if got := s.complaints(dir); !strings.Contains(got, c.want) {
				t.Errorf("after %s, %s does not say %q:\n%s", c.sql, run, c.want, got)
			}
		}
		undo()
		relist()
	}

	for _, c := range []struct{ asked, given, want string }{
		{"publisher=other", "publisher=lab", "publisher=other&state=all: it is listed, and the log does not put it there"},
		{"submitted_by=lab", "submitted_by=nobody", "submitted_by=lab: it is hidden"},
	} {
		s.intercept(func(_ http.ResponseWriter, r *http.Request) bool {
			r.URL.RawQuery = strings.Replace(r.URL.RawQuery, c.asked, c.given, 1)
			return false
		})
		if got := s.complaints(copied); !strings.Contains(got, c.want) {
			t.Errorf("with the list of %s, the mirror does not say %q:\n%s", c.given, c.want, got)
		}
	}
	s.hook.Store(nil)

	if m := s.audit(copied); m.Copied != 0 {
		t.Errorf("the edits reached the copy, which needed %d files again", m.Copied)
	}
}

// A tree is a log's hashes, in tlog's order.
type tree []tlog.Hash

func (t tree) ReadHashes(indexes []int64) (found []tlog.Hash, _ error) {
	for _, i := range indexes {
		found = append(found, t[i])
	}
	return found, nil
}

// add returns the hashes that a leaf brings.
func (t *tree) add(index int64, leaf []byte) (added []byte) {
	for _, hash := range must.Get(tlog.StoredHashes(index, leaf, *t)) {
		*t, added = append(*t, hash), append(added, hash[:]...)
	}
	return added
}

// forge rewrites the log as its operator can: with every hash right, for the server to sign.
func (s *site) forge(edit func([]ledger.Entry) []ledger.Entry) {
	conn := must.Get(pgx.Connect(s.t.Context(), s.config.DatabaseURL))
	rows, _ := conn.Query(s.t.Context(), `SELECT entry FROM log ORDER BY seq`)
	var entries []ledger.Entry
	for _, leaf := range must.Get(pgx.CollectRows(rows, pgx.RowTo[[]byte])) {
		entries = append(entries, must.Get(ledger.ParseEntry(leaf)))
	}
	conn.Close(s.t.Context())

	var (
		stored         tree
		leaves, hashes [][]byte
	)
	for i, e := range edit(entries) {
		leaves = append(leaves, must.Get(e.Encode()))
		hashes = append(hashes, stored.add(int64(i), leaves[i]))
	}
	s.stop()
	s.tamper(`DELETE FROM checkpoints`)
	s.tamper(`INSERT INTO log SELECT n - 1, entry, hashes FROM unnest($1::bytea[], $2::bytea[]) WITH ORDINALITY AS t (entry, hashes, n)
		ON CONFLICT (seq) DO UPDATE SET entry = excluded.entry, hashes = excluded.hashes`, leaves, hashes)
	pgtest.Exec(s.t, s.database, `INSERT INTO events SELECT seq, 'takedown', now() FROM log ON CONFLICT DO NOTHING`)
	s.start(s.database)
}

func TestAMirrorCatchesWhatNoPublisherSigned(t *testing.T) {
	t.Parallel()
	s, dir := newStory(t), t.TempDir()
	undo := s.snapshot()
	type log = []ledger.Entry
	entry := func(l log, kind string, f file) *ledger.Entry {
		return &l[slices.IndexFunc(l, func(e ledger.Entry) bool { return e.Kind == kind && e.Subject == f.digest() })]
	}
	after := func(l log, e ledger.Entry) log {
		e.Time = l[len(l)-1].Time
		return append(l, e)
	}
	for want, edit := range map[string]func(log) log{
		"does not ask for the entry": func(l log) log { entry(l, ledger.KindWithdraw, s.withdrawn).Subject = s.current.digest(); return l },
		"other entries for it": func(l log) log {
			e := *entry(l, ledger.KindWithdraw, s.withdrawn)
			at := slices.IndexFunc(l, func(e ledger.Entry) bool { return e.Kind == ledger.KindWithdraw })
			e.Subject = s.current.digest()
			return slices.Insert(l, at+1, e)
		},
		"has been used before": func(l log) log {
			e := *entry(l, ledger.KindWithdraw, s.withdrawn)
			e.Subject = s.current.digest()
			return after(l, e)
		},
		"of entry 21: the server does not give": func(l log) log {
			e := *entry(l, ledger.KindWithdraw, s.withdrawn)
			e.Subject, e.Statement = s.current.digest(), records.Digest(nil)
			return after(l, e)
		},
		"had expired": func(l log) log {
			for i := range l {
				l[i].Time = l[i].Time.AddDate(0, 0, 2)
			}
			return l
		},
		"the signed file names []": func(l log) log {
			entry(l, ledger.KindRecord, s.doubted).Supersedes = []string{s.current.digest()}
			return l
		},
		"misstates its id":            func(l log) log { entry(l, ledger.KindRecord, s.current).ID = "another"; return l },
		"did not sign this statement": func(l log) log { entry(l, ledger.KindRecord, s.doubted).Key = s.lab.Public().Digest(); return l },
		"was revoked at":              func(l log) log { entry(l, ledger.KindRecord, s.current).Key = l[0].Subject; return l },
		"says that it was taken down": func(l log) log {
			return after(l, ledger.Entry{Kind: ledger.KindTakedown, Operator: true, Subject: s.current.trace(), Reason: "held a secret"})
		},
	} {
		s.forge(edit)
		must.OK(t, os.RemoveAll(filepath.Join(dir, "log"))) // it has never seen the true history
		if got := s.complaints(dir); !strings.Contains(got, want) {
			t.Errorf("the mirror does not say %q:\n%s", want, got)
		}
		undo()
	}

	s.forge(func(l log) log { return l })
	must.OK(t, os.RemoveAll(filepath.Join(dir, "log")))
	s.audit(dir)
}

func TestAMirrorCatchesWhatTheServerShouldHaveRefused(t *testing.T) {
	s := newSite(t)
	key, run := s.join("Lab"), evidencetest.NewRun(t, 0)
	publish := func(e *standard.Evidence) {
		data, artifacts := run.Record(e, "Lab")
		s.publish(key, file{data, artifacts})
	}
	cell := run.Cell(evidencetest.Cold(1, 1000))
	publish(cell)
	s.tamper(`DELETE FROM traces`)
	cell.Outcome.Agent.Version = "another"
	publish(run.Seal(cell))

	honest, old := s.publish(key, measured(t, "Lab")), s.publish(key, foreign("Lab"))
	correction := s.publish(key, old.corrected("Another machine"))
	swapped := map[string]file{honest.digest(): honest.faster(), correction.digest(): correction.faster()}
	s.forge(func(l []ledger.Entry) []ledger.Entry {
		for i, e := range l {
			if f, ok := swapped[e.Subject]; ok {
				l[i].Subject = f.digest()
			}
		}
		return l
	})
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		for _, f := range swapped {
			if r.URL.Path == "/api/v1/records/"+f.digest()+"/record.json" {
				_, _ = w.Write(f.data)
				return true
			}
		}
		return false
	})
	got := s.complaints(t.TempDir())
	for _, want := range []string{`was already published by "Lab"`, "is 999.5 in the record, but its evidence gives", "no true correction"} {
		if !strings.Contains(got, want) {
			t.Errorf("the mirror does not say %q:\n%s", want, got)
		}
	}
}

func TestAMirrorCatchesEditsToLists(t *testing.T) {
	t.Parallel()
	s, dir := newSite(t), t.TempDir()
	key := s.join("Lab")
	s.publish(s.join("Other"), foreign("Other"))
	s.act(key, announcement(measured(t, "Lab")))
	repeat := func(items []any) []any { return append(items, items...) }
	dropFirst := func(items []any) []any { return items[min(1, len(items)):] }
	set := func(member string, value any) func([]any) []any {
		return func(items []any) []any {
			items[0].(map[string]any)[member] = value
			return items
		}
	}
	for _, c := range []struct {
		list, want string
		edit       func([]any) []any
	}{
		{"records", "it is listed twice", repeat},
		{"records", "it is hidden", dropFirst},
		{"keys", "is listed twice", repeat},
		{"keys", "the log enrols it, and it is not listed", dropFirst},
		{"keys", "the log does not enrol it", set("sha256", records.Digest(nil))},
		{"keys", "log_index as 1", set("log_index", 1)},
		{"announcements", "is listed twice", repeat},
		{"announcements", "entry -1 does not announce it", set("log_index", -1)},
		{"announcements", "entry 0 does not announce it", set("log_index", 0)},
		{"announcements", "entry 99 does not announce it", set("log_index", 99)},
		{"events", "it has entry 1 where entry 0 belongs", dropFirst},
		{"events", "it ends before entry 0", func([]any) []any { return nil }},
	} {
		s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path != "/api/v1/"+c.list {
				return false
			}
			reply, err := http.Get(s.server.URL() + r.URL.RequestURI())
			if err != nil {
				t.Error(err)
				return true
			}
			defer reply.Body.Close()
			var page map[string]any
			if err := json.UnmarshalRead(reply.Body, &page); err != nil {
				t.Error(err)
			}
			page[c.list] = c.edit(page[c.list].([]any))
			_ = json.MarshalWrite(w, page)
			return true
		})
		if got := s.complaints(dir); !strings.Contains(got, c.want) {
			t.Errorf("of the %s, the mirror does not say %q:\n%s", c.list, c.want, got)
		}
	}
}
