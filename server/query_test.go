package server

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/catalogue"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func (s *site) listed(t *testing.T, query string) []api.Listed {
	t.Helper()
	return as[api.Listing](s.get(t, "/api/v1/records?"+query).want(t, http.StatusOK)).Records
}

// ask is a request with headers, given as names and values in turn.
func (s *site) ask(t *testing.T, method, path string, headers ...string) reply {
	t.Helper()
	request := must.Get(http.NewRequestWithContext(t.Context(), method, s.url+path, nil))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return exchange(t, request)
}

func TestAFindingKeepsOutOnlyWhatItDoubts(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	sound := s.publish(t, key, sample()).ID
	// No machine can read its weights this fast. The wait for a first token may still be true.
	wild := s.publish(t, key, sample().edited(func(r *records.Record) {
		r.ID = "wild"
		for _, m := range r.Metrics {
			if strings.Contains(m.SourceField, "decode_tps") {
				*m.Value *= 1000
			}
		}
	})).ID

	byDecode, byWait := s.listed(t, "sort=-decode"), s.listed(t, "sort=ttft")
	if byDecode[0].ID != sound || byDecode[0].Ranking == "" || byDecode[1].Ranking != "" || !byDecode[1].Doubts.Has(standard.Decode) {
		t.Errorf("by decode: %+v", byDecode)
	}
	if byWait[0].Ranking == "" || byWait[0].Ranking != byWait[1].Ranking {
		t.Errorf("by wait: %+v", byWait)
	}
	for query, want := range map[string][]string{
		"finding=beyond-hardware": {wild}, "min_decode=1000": {wild}, "max_decode=1000": {sound}, "min_latency=0": nil,
		"ranking=" + byDecode[0].Figures[standard.Throughput].Ranking: {sound}, "min_users=32&max_users=32&sort=published": {sound, wild},
	} {
		if got := ids(s.list(t, query)); !slices.Equal(got, want) {
			t.Errorf("?%s gives %v, want %v", query, got, want)
		}
	}
	if d := s.detail(t, wild); !reflect.DeepEqual(d.Review, byDecode[1].Review) {
		t.Errorf("its entry has %+v, and its row %+v", d.Review, byDecode[1].Review)
	}
	for _, query := range []string{"min_decode=fast", "max_ttft=NaN", "format=xml", "cursor=1&sort=decode"} {
		name, _, _ := strings.Cut(query, "=")
		s.get(t, "/api/v1/records?"+query).want(t, http.StatusBadRequest, strconv.Quote(name))
	}
}

func TestExportsHaveEveryMatch(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	s.publish(t, key, measured(t, 1, "Lab"))
	s.publish(t, key, foreign("formula", "=HYPERLINK(1)"))
	s.publish(t, key, sample())
	want := s.listed(t, "sort=-decode")

	var streamed []api.Listed
	for line := range bytes.Lines(s.get(t, "/api/v1/records?sort=-decode&limit=1&format=ndjson").want(t, http.StatusOK).body) {
		streamed = append(streamed, as[api.Listed](reply{body: line}))
	}
	if !reflect.DeepEqual(streamed, want) {
		t.Errorf("NDJSON has %+v, and the list %+v", streamed, want)
	}

	table := s.get(t, "/api/v1/records?sort=-decode&limit=1&format=csv").want(t, http.StatusOK, ",'=HYPERLINK(1),")
	wantText(t, table.header.Get("Content-Disposition"), "attachment", "records.csv")
	lines := must.Get(csv.NewReader(bytes.NewReader(table.body)).ReadAll())
	for i, r := range want[:2] {
		if got := lines[i+1][slices.Index(lines[0], "decode_tps")]; must.Get(strconv.ParseFloat(got, 64)) != r.Figures[standard.Decode].Value {
			t.Errorf("line %d has %s, and the list %+v", i+2, got, r.Figures)
		}
	}
	if empty := s.get(t, "/api/v1/records?model=none&format=csv").body; len(lines) != 4 || string(empty) != strings.Join(lines[0], ",")+"\n" {
		t.Errorf("%d lines, and for no match %q", len(lines), empty)
	}
}

func TestAnExportThatFailsDoesNotLookWhole(t *testing.T) {
	s := newSite(t)
	s.publish(t, s.publisher(t, "Lab"), foreign("a", "Lab"))
	fails := func(after int) exportFormat {
		return exportFormat{"text/csv", func(w io.Writer, _ iter.Seq2[api.Listed, error]) error {
			must.Get(w.Write(make([]byte, after)))
			return io.ErrNoProgress
		}}
	}
	defer func(was exportFormat) { exportFormats["csv"] = was }(exportFormats["csv"])

	exportFormats["csv"] = fails(1)
	if early := s.get(t, "/api/v1/records?format=csv").want(t, http.StatusInternalServerError); early.header.Get("ETag") != "" {
		t.Errorf("the refusal has the headers %v", early.header)
	}
	exportFormats["csv"] = fails(2 * exportBuffer)
	response, err := http.Get(s.url + "/api/v1/records?format=csv")
	must.OK(t, err)
	defer response.Body.Close()
	if body, err := io.ReadAll(response.Body); err == nil {
		t.Errorf("%d bytes ended as if they were all", len(body))
	}
}

func TestETagsChangeWithTheReply(t *testing.T) {
	s := newSite(t)
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	id := s.publish(t, key, r).ID
	changes := map[string]bool{
		"/api/v1/records": true, "/api/v1/records?format=csv": true, "/api/v1/facets": true, "/api/v1/records/" + id: true,
		"/api/v1/setups/" + *r.parsed().SetupID: true, "/records/" + id: true, "/api/v1/records/" + id + "/record.json": false, "/static/page.css": false,
	}
	tags := map[string]string{}
	for path := range changes {
		tags[path] = s.get(t, path).want(t, http.StatusOK).header.Get("ETag")
		again := s.ask(t, http.MethodGet, path, "If-None-Match", `"other", W/`+strings.TrimPrefix(tags[path], "W/")).want(t, http.StatusNotModified)
		if again.header.Get("ETag") != tags[path] || again.header.Get("Cache-Control") != cacheChecked {
			t.Errorf("%s has the headers %v", path, again.header)
		}
	}
	s.act(t, key, withdrawal(r.digest())).want(t, http.StatusCreated)
	for path, changed := range changes {
		if got := s.ask(t, http.MethodGet, path, "If-None-Match", tags[path]); (got.status == http.StatusOK) != changed {
			t.Errorf("after a withdrawal %s gives %d", path, got.status)
		}
	}
	s.takeDown(t, id)
	s.ask(t, http.MethodGet, "/api/v1/records/"+id+"/record.json", "If-None-Match", "*").want(t, http.StatusGone)
	s.ask(t, http.MethodGet, "/log/checkpoint", "If-None-Match", "*").want(t, http.StatusOK)
}

func TestOtherSitesMayOnlyRead(t *testing.T) {
	s := newSite(t)
	for request, shared := range map[string]bool{
		"GET /api/v1/records": true, "GET /api/v1/records/absent": true, "GET /log/checkpoint": true, "OPTIONS /api/v1/records GET": true,
		"POST /api/v1/records": false, "OPTIONS /api/v1/records POST": false, "GET /": false, "GET /metrics": false,
	} {
		words := append(strings.Fields(request), "")
		got := s.ask(t, words[0], words[1], "Origin", "https://example.org", "Access-Control-Request-Method", words[2])
		if (got.header.Get("Access-Control-Allow-Origin") == "*") != shared {
			t.Errorf("%s has the headers %v", request, got.header)
		}
	}
}

func TestMetrics(t *testing.T) {
	s := newSite(t)
	s.publish(t, s.publisher(t, "Lab"), foreign("a", "Lab"))
	s.get(t, "/api/v1/records/made-up")
	s.do(t, "MADEUP", "/made-up", "", nil)
	got := s.get(t, "/metrics").want(t, http.StatusOK,
		`assay_http_requests_total{method="POST",route="/api/v1/records",status="201"} 1`,
		`assay_http_requests_total{method="GET",route="/api/v1/records/:id",status="404"} 1`,
		`assay_records{evidence="reported",state="current"} 1`, "assay_log_entries 2\n", "assay_database_up 1\n", "assay_records_pending 0\n")
	if problems := must.Get(promlint.New(bytes.NewReader(got.body)).Lint()); len(problems) > 0 || bytes.Contains(got.body, []byte("made-up")) || bytes.Contains(got.body, []byte("MADEUP")) {
		t.Errorf("%v in %s", problems, got.body)
	}
	s.server.db.Close()
	if down := s.get(t, "/metrics").want(t, http.StatusOK, "assay_database_up 0\n"); bytes.Contains(down.body, []byte("assay_records")) {
		t.Errorf("with no database: %s", down.body)
	}
}

func TestSetupAccountsForEveryPlannedCell(t *testing.T) {
	s := newSite(t)
	key, run := s.publisher(t, "Lab"), evidencetest.NewRun(t, 1)
	run.Plan.Users, run.Plan.Context, run.Plan.Cache = []int{1, 2}, []int{1000, 4000, 8000}, []string{records.Cold}
	limited := run.Cell(evidencetest.Cold(1, 4000), slices.Repeat([]func(*records.Trace){evidencetest.Fail(records.FaultContextExceeded)}, 10)...)
	var last result
	for _, e := range []*standard.Evidence{
		run.Cell(evidencetest.Cold(1, 1000)), limited, run.RuledOut(evidencetest.Cold(1, 8000), limited), run.Cell(evidencetest.Cold(2, 1000)),
	} {
		last = resultOf(run.Record(e, "Lab"))
		s.publish(t, key, last)
	}
	id := *last.parsed().SetupID
	s.publish(t, s.publisher(t, "Stranger"), foreign("squatter", "Stranger").edited(func(r *records.Record) { r.SetupID = &id }))
	s.act(t, key, withdrawal(last.digest())).want(t, http.StatusCreated)

	setup := as[api.Setup](s.get(t, "/api/v1/setups/"+id).want(t, http.StatusOK))
	var grid []string
	for _, cell := range setup.Cells {
		grid = append(grid, fmt.Sprint(*cell.Users, "x", *cell.Context, " ", cell.Status, " ", cell.Limit != ""))
	}
	wantSame(t, "cells", grid, []string{
		"1x1000 measured false", "1x4000 limited true", "1x8000 limited true", "2x1000 missing false", "2x4000 missing false", "2x8000 missing false",
	})
	if setup.Coverage != (api.Coverage{Measured: 1, Limited: 1, Inferred: 1, Missing: 3}) || *setup.Complete || !slices.Equal(setup.Others, []string{"Stranger"}) {
		t.Errorf("%+v, complete %v, others %q", setup.Coverage, *setup.Complete, setup.Others)
	}
	if other := must.Get(must.Get(client.New(s.url)).Setup(t.Context(), id, "stranger")); len(other.Cells) != 1 || other.Complete != nil {
		t.Errorf("the stranger's grid is %+v", other)
	}
	s.get(t, "/api/v1/setups/"+id+"?submitted_by=Nobody").want(t, http.StatusNotFound, "submitted_by")
	s.get(t, "/api/v1/setups/absent").want(t, http.StatusNotFound, "absent")

	const odd = "a/b %2F?é"
	s.publish(t, key, foreign("odd", "Lab").edited(func(r *records.Record) { r.SetupID = new(odd) }))
	s.get(t, "/api/v1/setups/"+url.PathEscape(odd)).want(t, http.StatusOK, `"odd"`)
}

func TestClientQueries(t *testing.T) {
	s := newSite(t)
	key, c := s.publisher(t, "Lab"), must.Get(client.New(s.url))
	for _, id := range []string{"a", "b", "c"} {
		s.publish(t, key, foreign(id, "Lab"))
	}
	var got []string
	for r, err := range c.Records(t.Context(), url.Values{"limit": {"2"}, "sort": {"published"}}) {
		must.OK(t, err)
		got = append(got, r.ID)
	}
	if facets := must.Get(c.Facets(t.Context(), url.Values{"publisher": {"lab"}})); !slices.Equal(got, []string{"a", "b", "c"}) || facets.Total != 3 {
		t.Errorf("records %v, total %d", got, facets.Total)
	}
	_, err := c.Search(t.Context(), url.Values{"colour": {"red"}})
	wantError(t, err, `"colour"`)
}

func TestNamesFileRegroupsAtTheNextStart(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	for i, hardware := range []string{"NVIDIA GeForce RTX 4090", "rtx4090", "lab box 3"} {
		s.publish(t, key, foreign(strconv.Itoa(i), "Lab").edited(func(r *records.Record) { r.System.Hardware = &hardware }))
	}
	c := s.config
	c.NamesFile = filepath.Join(t.TempDir(), "names.yaml")
	_, err := Start(t.Context(), c)
	wantError(t, err, "names.yaml", "--names")
	must.OK(t, os.WriteFile(c.NamesFile, []byte("hardware:\n  - {nme: x}\n"), 0o600))
	_, err = Start(t.Context(), c)
	wantError(t, err, "names.yaml", "line 2", "nme")

	must.OK(t, os.WriteFile(c.NamesFile, []byte("\ufeffhardware:\r\n  - {name: NVIDIA RTX 4090, spellings: [Lab Box 3]}\r\n"), 0o600))
	named := start(t, c)
	for site, want := range map[*site]int{s: 2, named: 3} {
		facet := as[api.Facets](site.get(t, "/api/v1/facets")).Facets["hardware"]
		if got := len(site.listed(t, "hardware=RTX+4090")); got != want || facet.Values[0].Count != want {
			t.Errorf("%d records and %+v, want %d", got, facet, want)
		}
	}
	const export = "/api/v1/records?format=csv"
	named.ask(t, http.MethodGet, export, "If-None-Match", s.get(t, export).header.Get("ETag")).want(t, http.StatusOK)
}

func TestAServerListsWhatAnotherHasCommitted(t *testing.T) {
	writer := newSite(t)
	reader, key := start(t, writer.config), writer.publisher(t, "Lab")
	want := func(query string, want ...string) {
		t.Helper()
		if got := ids(reader.list(t, query)); !slices.Equal(got, want) {
			t.Errorf("?%s gives %v, want %v", query, got, want)
		}
	}
	writer.publish(t, key, foreign("a", "Lab"))
	want("", "a")
	b := writer.publish(t, key, foreign("b", "Lab", "a"))
	want("", "b")
	writer.act(t, key, withdrawal(b.SHA256)).want(t, http.StatusCreated)
	want("state=withdrawn", "b")
	writer.takeDown(t, "a")
	want("state=all&q=qwen", "b")
	want("state=all&finding=evidence-unavailable", "a")
}

func TestNotesOfAnotherVersionAreReadAgainUnlessItIsLater(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	s.publish(t, key, measured(t, 1, "Lab"))
	s.publish(t, key, sample())
	want := s.get(t, "/api/v1/records").body

	must.Get(s.db.Exec(t.Context(), `UPDATE catalogue SET version = version - 1, notes = '{}'`))
	if got := start(t, s.config).get(t, "/api/v1/records").body; !bytes.Equal(got, want) {
		t.Errorf("read again as %s, want %s", got, want)
	}
	later := must.Get(json.Marshal(catalogue.Notes{Review: api.Review{Method: "later"}}))
	must.Get(s.db.Exec(t.Context(), `UPDATE catalogue SET version = version + 1, notes = $1`, later))
	start(t, s.config).get(t, "/api/v1/records").want(t, http.StatusOK, `"method":"later"`)
}
