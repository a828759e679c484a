package server

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// copyGrid makes $1 copies of a published grid, each as a setup of its own: one of 150 models, 61 machines and 5 engines,
// in three versions. One record in ten is superseded.
// Lists read no files, signatures or hashes, so the copies have none.
const copyGrid = `
	WITH copies AS (
		SELECT r.*, s.key_sha256, s.publisher_id, c.version, c.samples, convert_from(c.notes, 'UTF8')::jsonb AS notes, n,
		       (SELECT max(seq) FROM log) + row_number() OVER (ORDER BY n, r.event) AS place,
		       encode(sha256((r.sha256 || n)::bytea), 'hex') AS digest
		FROM records r JOIN submissions s ON s.event = r.event JOIN catalogue c ON c.place = r.event, generate_series(1, $1::int) n
	), log AS (INSERT INTO log SELECT place, '', '' FROM copies
	), events AS (INSERT INTO events SELECT place, 'record', now() FROM copies
	), files AS (INSERT INTO files SELECT digest, 0, '' FROM copies
	), submissions AS (INSERT INTO submissions SELECT place, digest, key_sha256, true, '', place, publisher_id FROM copies
	), successions AS (INSERT INTO successions SELECT place - 1, place, false FROM copies WHERE (place + n) % 10 = 0
	), records AS (
		INSERT INTO records (sha256, event, evidence, root_sha256, named, named_folded, search, summary)
		SELECT digest, place, evidence, digest, named, named_folded, search, summary || jsonb_build_object(
			'id', left(digest, 24), 'setup', 'setup-' || n, 'engine_version', '1.' || n % 3,
			'model', 'Model m' || n / 3 % 150, 'hardware', 'Machine h' || n / 3 % 61, 'engine', 'Engine e' || n / 3 % 5) FROM copies
	)
	INSERT INTO catalogue
	SELECT place, version, place + 1000, convert_to(jsonb_set(notes, '{review,figures,decode,value}', to_jsonb(place * 7919 % 10007 / 50.0))::text, 'UTF8'), samples
	FROM copies`

// crowded is a server that has just started on a database of so many records.
func crowded(b *testing.B, size int) (url string) {
	s := newSite(b)
	key, run, cells := s.publisher(b, "Lab"), evidencetest.NewRun(b, 1), 0
	run.Plan.Users, run.Plan.Context, run.Plan.Cache = []int{1, 2, 4, 8, 16}, []int{1000, 4000, 8000, 16000}, []string{records.Cold}
	for _, users := range run.Plan.Users {
		for _, context := range run.Plan.Context {
			s.publish(b, key, resultOf(run.Record(run.Cell(evidencetest.Cold(users, context), evidencetest.Metered("gpu", 300_000)), "Lab")))
			cells++
		}
	}
	must.OK(b, s.server.Close())
	must.Get(s.db.Exec(b.Context(), copyGrid, size/cells-1))
	must.Get(s.db.Exec(b.Context(), `VACUUM ANALYZE`))

	heap := func() float64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return float64(m.HeapAlloc) / 1e6
	}
	s.config.Logger = slog.Default()
	before, began := heap(), time.Now()
	s = start(b, s.config)
	fmt.Printf("%d records: started in %.1f s, and holds %.0f MB\n", size, time.Since(began).Seconds(), heap()-before)
	return s.url
}

// cpuTime is that of the server and its client, without Postgres. It means more than the clock on a busy machine.
func cpuTime() time.Duration {
	var used syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used) // fails only on a bad argument
	return time.Duration(used.Utime.Nano() + used.Stime.Nano())
}

// BenchmarkFirstPages asks two servers in turn, over HTTP. Run it with -benchtime=100x, for so many rounds.
func BenchmarkFirstPages(b *testing.B) {
	servers := [...]string{crowded(b, 10_000), crowded(b, 100_000)}
	paths := []string{
		"/api/v1/records", "/api/v1/records?hardware=Machine+h7&users=8", "/api/v1/records?q=engine+h47", "/api/v1/records?q=nowhere",
		"/api/v1/records?sort=-decode", "/api/v1/records?sort=published", "/api/v1/records?min_decode=15&max_ttft=1&sort=-energy",
		"/api/v1/facets", "/api/v1/facets?engine=Engine+e2&users=8", "/api/v1/setups/setup-7",
		"/api/v1/capacity?users=4&context=4000&min_tps=15", "/",
	}
	times := make([][len(servers)][]time.Duration, len(paths))
	work := make([][len(servers)]time.Duration, len(paths))
	for b.Loop() {
		for i, path := range paths {
			for j, server := range servers {
				worked, began := cpuTime(), time.Now()
				response, err := http.Get(server + path)
				must.OK(b, err)
				must.Get(io.Copy(io.Discard, response.Body))
				if response.Body.Close(); response.StatusCode != http.StatusOK {
					b.Fatalf("%s gives %s", path, response.Status)
				}
				times[i][j] = append(times[i][j], time.Since(began))
				work[i][j] += cpuTime() - worked
			}
		}
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ms\tmedian at 10,000\tat 100,000\tratio\tp95 at 10,000\tat 100,000\tratio\tCPU at 10,000\tat 100,000\tratio")
	for i, path := range paths {
		fmt.Fprint(table, path)
		for _, percent := range []int{50, 95} {
			at := func(j int) float64 {
				return slices.Sorted(slices.Values(times[i][j]))[len(times[i][j])*percent/100].Seconds() * 1000
			}
			fmt.Fprintf(table, "\t%.1f\t%.1f\t%.1f", at(0), at(1), at(1)/at(0))
		}
		fmt.Fprintf(table, "\t%.1f\t%.1f\t%.1f\n", work[i][0].Seconds()*1000/float64(b.N), work[i][1].Seconds()*1000/float64(b.N), float64(work[i][1])/float64(work[i][0]))
	}
	must.OK(b, table.Flush())
}
