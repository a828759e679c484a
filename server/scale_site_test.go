package server

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// planCopies plans $1 copies of a published grid, each as a setup of its own: one of 150 models, 61 machines and 5 engines,
// in three versions, by one of 20 publishers. Four setups are published at a time, so their records are mixed.
const planCopies = `
	CREATE TEMPORARY TABLE copies AS
	SELECT r.event AS original, n, (SELECT max(seq) FROM log) + row_number() OVER (ORDER BY n / 4, r.event, n) AS place,
	       encode(sha256((r.sha256 || n)::bytea), 'hex') AS digest, k.sha256 AS key, p.id AS publisher_id, p.name, p.folded
	FROM records r, generate_series(1, %d) n JOIN publishers p ON p.name = 'Lab ' || n / 3 %% 20 JOIN keys k ON k.publisher_id = p.id`

const plannedEntries = `
	SELECT seq, entry FROM log UNION ALL
	SELECT place, convert_to((convert_from(entry, 'UTF8')::jsonb || jsonb_build_object(
		'subject_sha256', digest, 'id', left(digest, 24), 'publisher', name, 'key_sha256', key))::text, 'UTF8')
	FROM copies JOIN log ON seq = original ORDER BY 1`

// insertCopies supersedes one record in ten. Lists read no files or signatures, so the copies have none.
const insertCopies = `
	INSERT INTO events SELECT place, 'record', now() + place * interval '1 microsecond' FROM copies;
	INSERT INTO files SELECT digest, 0, '' FROM copies;
	INSERT INTO records (sha256, event, evidence, root_sha256, named, named_folded, search, summary)
	SELECT digest, place, evidence, digest, name, folded, search, summary || jsonb_build_object(
		'id', left(digest, 24), 'setup', 'setup-' || n, 'engine_version', '1.' || n % 3,
		'measured_at', timestamptz '2026-01-01Z' + (place + place * 7919 % 1000) * interval '1 minute',
		'model', 'Model m' || n / 3 % 150, 'hardware', 'Machine h' || n / 3 % 61, 'engine', 'Engine e' || n / 3 % 5)
	FROM copies JOIN records ON event = original ORDER BY place;
	INSERT INTO submissions SELECT place, digest, key, true, '', place, publisher_id FROM copies ORDER BY place;
	INSERT INTO successions SELECT place - 1, place, false FROM copies WHERE place * 7919 % 10007 % 10 = 0;
	INSERT INTO catalogue
	SELECT copies.place, version, copies.place + 1000, convert_to(jsonb_set(jsonb_set(convert_from(notes, 'UTF8')::jsonb,
		'{review,figures,decode,value}', to_jsonb(speed)), '{capacity,slowest_tps}', to_jsonb(speed / 2))::text, 'UTF8'), samples
	FROM copies JOIN catalogue ON catalogue.place = original, LATERAL (SELECT (copies.place * 7919 % 10007 / 50.0)::float AS speed) drawn ORDER BY 1`

// crowded makes a database of so many records.
func crowded(b *testing.B, size int) Config {
	s := newSite(b)
	for n := range 20 {
		s.publisher(b, fmt.Sprint("Lab ", n))
	}
	key, run, cells := s.publisher(b, "Lab"), evidencetest.NewRun(b, 1), 0
	run.Plan.Users, run.Plan.Context, run.Plan.Cache = []int{1, 2, 4, 8, 16}, []int{1000, 4000, 8000, 16000}, []string{records.Cold}
	for _, users := range run.Plan.Users {
		for _, context := range run.Plan.Context {
			s.publish(b, key, resultOf(run.Record(run.Cell(evidencetest.Cold(users, context), evidencetest.Metered("gpu", 300_000)), "Lab")))
			cells++
		}
	}
	must.OK(b, s.server.Close())
	must.Get(s.db.Exec(b.Context(), fmt.Sprintf(planCopies, size/cells-1)))
	logCopies(b, s.db)
	must.Get(s.db.Exec(b.Context(), insertCopies))
	must.Get(s.db.Exec(b.Context(), `VACUUM ANALYZE`))
	return s.config
}

// logCopies extends the tree, so that a server signs a checkpoint over the copies.
func logCopies(b *testing.B, db *pgx.Conn) {
	var (
		tree  []tlog.Hash
		added [][]any
		size  int64
		seq   int64
		entry []byte
	)
	read := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, tree[i])
		}
		return hashes, nil
	})
	must.OK(b, db.QueryRow(b.Context(), `SELECT count(*) FROM log`).Scan(&size))
	rows, _ := db.Query(b.Context(), plannedEntries)
	must.Get(pgx.ForEachRow(rows, []any{&seq, &entry}, func() error {
		var stored []byte
		for _, hash := range must.Get(tlog.StoredHashes(seq, entry, read)) {
			tree, stored = append(tree, hash), append(stored, hash[:]...)
		}
		if seq >= size {
			added = append(added, []any{seq, entry, stored})
		}
		return nil
	}))
	must.Get(db.CopyFrom(b.Context(), pgx.Identifier{"log"}, []string{"seq", "entry", "hashes"}, pgx.CopyFromRows(added)))
}

func buildAssay(b *testing.B) (program string) {
	program = filepath.Join(b.TempDir(), "assay")
	if output, err := exec.Command("go", "build", "-o", program, "../cmd/assay").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, output)
	}
	return program
}

// serveApart runs a server in a process of its own, so that it collects its own garbage and no other's.
func serveApart(b *testing.B, program string, config Config) (url string) {
	cmd := exec.Command(program, "serve", "--listen", "127.0.0.1:0", "--database", config.DatabaseURL)
	said := must.Get(cmd.StdoutPipe())
	var logged strings.Builder
	cmd.Stderr = &logged
	must.OK(b, cmd.Start())
	b.Cleanup(func() {
		if err := errors.Join(cmd.Process.Signal(os.Interrupt), cmd.Wait()); err != nil {
			b.Errorf("%v: %s", err, &logged)
		}
	})
	_, err := fmt.Fscanf(said, "Serving on %s\n", &url)
	must.OK(b, err)
	return url
}
