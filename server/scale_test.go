package server

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/assaybench/assay/internal/must"
)

var sizes = [...]int{10_000, 100_000}

// visits are every kind of list. Each request draws anew for {n}, from 0 to n-1, and for {a|b}.
// Those marked narrow have too few matches at 10,000 records to fill their page, so their answers grow too.
var visits = []struct{ name, path string }{
	{"newest, oldest", "/api/v1/records?sort={-|}published&state={current|all}"},
	{"filtered", "/api/v1/records?{model=Model+m{150}|hardware=Machine+h{61}|engine=Engine+e{5}&users={1|2|4|8|16}}"},
	{"filtered, narrow", "/api/v1/records?hardware=Machine+h{61}&users={1|2|4|8|16}"},
	{"sorted", "/api/v1/records?sort={-|}{decode|ttft|throughput|energy|users|measured}"},
	{"bounded and sorted", "/api/v1/records?min_decode={150}&max_ttft={1|2|5}&sort=-{energy|decode}"},
	{"search", "/api/v1/records?q={engine+h{61}|m{150}|lab+x{1|4|8}000}"},
	{"search for part of an id", "/api/v1/records?q={a|b|c|d|f}{10}{a|b|c|d|f}{10}{10}{10}{10}"},
	{"search that finds nothing", "/api/v1/records?q={llama|mistral|engine+gemma}{100}"},
	{"facets", "/api/v1/facets?state={current|all}"},
	{"facets, filtered", "/api/v1/facets?engine=Engine+e{5}&users={1|2|4|8|16}"},
	{"facets, searched and bounded", "/api/v1/facets?q=e{5}&min_decode={100}"},
	{"setup", "/api/v1/setups/setup-1{100}"},
	{"capacity", "/api/v1/capacity?" + question},
	{"capacity, narrow", "/api/v1/capacity?model=Model+m{150}&" + question},
	{"events", "/api/v1/events?after={9000}"},
	{"keys, announcements", "/api/v1/{keys|announcements}"},

	{"front page", "/"},
	{"front page, filtered", "/?{engine=Engine+e{5}|users={1|2|4|8|16}|publisher=Lab+{20}}"},
	{"front page, sorted", "/?sort={-decode|ttft|-throughput|-energy|-users}"},
	{"front page, searched, narrow", "/?q={m{150}|h{61}}"},
	{"setup page", "/setups/setup-1{100}"},
	{"capacity form", "/capacity"},
	{"capacity page", "/capacity?" + question},
	{"compare form", "/compare?q={|e{5}}"},
	{"publishers", "/publishers"},
	{"publisher", "/publishers/Lab%20{20}"},
	{"plans", "/plans?publisher={|Lab+{20}}"},
	{"log", "/log"},
	{"feed", "/feed.atom?publisher={|Lab+{20}}"},
}

const question = "users={1|3|4|8|20}&context={1000|3000|8000|16k}&min_tps={60}&max_ttft={0|1|5}"

var innermostDraw = regexp.MustCompile(`\{[^{}]*\}`)

func draw(random *rand.Rand, path string) string {
	for strings.Contains(path, "{") {
		path = innermostDraw.ReplaceAllStringFunc(path, func(among string) string {
			among = strings.Trim(among, "{}")
			if n, err := strconv.Atoi(among); err == nil {
				return strconv.Itoa(random.IntN(n))
			}
			choices := strings.Split(among, "|")
			return choices[random.IntN(len(choices))]
		})
	}
	return path
}

func replyLength(b *testing.B, url string) int64 {
	response, err := http.Get(url)
	must.OK(b, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		b.Fatalf("%s gives %s: %.300s", url, response.Status, must.Get(io.ReadAll(response.Body)))
	}
	return must.Get(io.Copy(io.Discard, response.Body))
}

// BenchmarkFirstPages puts each request to two servers in turn, over HTTP. Run it with -benchtime=200x, for so many rounds.
func BenchmarkFirstPages(b *testing.B) {
	program := buildAssay(b)
	var servers [len(sizes)]string
	for i, size := range sizes {
		config := crowded(b, size)
		measureMemory(b, config, size)
		servers[i] = serveApart(b, program, config)
	}

	type tally struct {
		times []time.Duration
		bytes int64
	}
	tallies, random := make([][len(sizes)]tally, len(visits)), rand.New(rand.NewPCG(1, 0))
	for b.Loop() {
		for _, i := range random.Perm(len(visits)) { // so that no visit always follows one that leaves much garbage
			path := draw(random, visits[i].path)
			for _, j := range random.Perm(len(servers)) {
				t, began := &tallies[i][j], time.Now()
				t.bytes += replyLength(b, servers[j]+path)
				t.times = append(t.times, time.Since(began))
			}
		}
	}

	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\tmedian ms at 10,000\tat 100,000\tratio\tp95 at 10,000\tat 100,000\tratio\tKB at 10,000\tat 100,000")
	for i, t := range tallies {
		fmt.Fprint(table, visits[i].name)
		for _, percent := range []int{50, 95} {
			at := func(j int) float64 { return slices.Sorted(slices.Values(t[j].times))[b.N*percent/100].Seconds() * 1000 }
			fmt.Fprintf(table, "\t%.1f\t%.1f\t%.1f", at(0), at(1), at(1)/at(0))
		}
		fmt.Fprintf(table, "\t%d\t%d\n", t[0].bytes/int64(b.N)/1000, t[1].bytes/int64(b.N)/1000)
	}
	must.OK(b, table.Flush())
}

// liveHeap is in megabytes. The second collection empties the pools.
func liveHeap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / 1e6
}

// A heapWatch discards an export, and takes the live heap at each megabyte of it. The export waits meanwhile,
// since whatever is allocated during a collection counts as live.
type heapWatch struct {
	httptest.ResponseRecorder
	length, watched int
	peak            float64
}

func (w *heapWatch) Write(p []byte) (int, error) {
	if w.length += len(p); w.length > w.watched+1e6 {
		w.watched, w.peak = w.length, max(w.peak, liveHeap())
	}
	return len(p), nil
}

func (*heapWatch) SetWriteDeadline(time.Time) error { return nil }

// measureMemory has its server in this process, since only a collection tells what is held from what is garbage.
func measureMemory(b *testing.B, config Config, size int) {
	empty, began := liveHeap(), time.Now()
	s := start(b, config)
	defer s.server.Close()
	took, idle := time.Since(began), liveHeap()
	fmt.Printf("%d records: indexed and serving in %.1f s, with %.0f MB of heap\n", size, took.Seconds(), idle-empty)
	for _, query := range []string{"format=csv", "format=ndjson&sort=-decode"} {
		var watch heapWatch
		s.server.site.Handler.ServeHTTP(&watch, httptest.NewRequest(http.MethodGet, s.url+"/api/v1/records?state=all&"+query, nil))
		if watch.Code != http.StatusOK {
			b.Fatalf("%s gives %d", query, watch.Code)
		}
		fmt.Printf("  an export with %s is %d MB, and holds at most %.1f MB more\n", query, watch.length/1e6, watch.peak-idle)
	}
}
