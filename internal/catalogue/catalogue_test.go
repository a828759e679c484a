package catalogue_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/catalogue"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/standard/names"
)

// A shelf is a catalogue of made-up records, each of which has its place in its id.
type shelf struct {
	*catalogue.Catalogue
	*rand.Rand
	entries []catalogue.Entry
	broken  error
}

func newShelf(seed uint64, records int) *shelf {
	s := &shelf{Rand: rand.New(rand.NewPCG(seed, 0))}
	s.Catalogue = catalogue.New(names.Default(), func(_ context.Context, places []int64) (entries []catalogue.Entry, _ error) {
		for _, place := range places {
			entries = append(entries, s.entries[place])
		}
		return entries, s.broken
	})
	for range records {
		s.add()
	}
	for range records / 3 {
		e := &s.entries[s.IntN(records)]
		e.State = pick(s, "current", "withdrawn")
		s.Put(*e)
	}
	return s
}

func pick[T any](s *shelf, of ...T) T { return of[s.IntN(len(of))] }

// machines has the group of each spelling.
var machines = map[string]string{"NVIDIA GeForce RTX 4090": "one", "rtx4090": "one", "2x RTX 4090": "two", "": ""}

// add draws from few values, so that ties and unknowns are common.
func (s *shelf) add(edits ...func(*api.Row, *api.Review)) {
	var row api.Row
	row.ID, row.State, row.Evidence = "id"+strconv.Itoa(len(s.entries)), pick(s, "current", "current", "superseded"), pick(s, standard.Recomputed, standard.Reported)
	row.Hardware, row.Suite = pick(s, slices.Sorted(maps.Keys(machines))...), pick(s, "capacity", "batch")
	row.Users = pick(s, nil, new(1), new(8), new(32))
	review := api.Review{Method: pick(s, "a", "a", "b", ""), Figures: map[standard.Figure]api.Value{}}
	for _, figure := range standard.Figures() {
		value := api.Value{Value: pick(s, 0, 1e-9, 0.1, 15, 2e21), Metric: pick(s, "client's", "engine's")}
		if figure == standard.Energy {
			value.Basis = pick(s, "gpu", "wall", "")
		}
		if s.IntN(4) > 0 {
			review.Figures[figure] = value
		}
		if s.IntN(8) == 0 {
			review.Findings = append(review.Findings, standard.Finding{Code: "odd-" + string(figure), Doubts: standard.SetOf(figure)})
		}
	}
	for _, edit := range edits {
		edit(&row, &review)
	}
	s.entries = append(s.entries, catalogue.NewEntry(int64(len(s.entries)), row, &catalogue.Notes{Review: review}, nil))
	s.Put(s.entries[len(s.entries)-1])
}

// query makes a query, with a test for its matches that uses no index.
func (s *shelf) query() (catalogue.Query, func(api.Listed) bool) {
	hardware, state, users, finding := pick(s, "", "RTX 4090", "2x rtx4090"), pick(s, "", "current"), pick(s, "", "", "8"), pick(s, "", "", "", "odd-ttft")
	q := catalogue.Query{
		Filters: map[string]string{"hardware": hardware, "state": state, "users": users, "finding": finding},
		Words:   pick(s, "", "", "", "BATCH", "D1"), Sort: pick(s, "", "-") + pick(s, catalogue.Measures()...),
	}
	if s.IntN(3) == 0 {
		q.Min, q.Max = map[string]float64{"decode": 0}, map[string]float64{"decode": 15}
	}
	return q, func(r api.Listed) bool {
		decode, known := r.Figures[standard.Decode]
		return (hardware == "" || machines[r.Hardware] == map[string]string{"RTX 4090": "one", "2x rtx4090": "two"}[hardware]) &&
			(state == "" || r.State == state) && (users == "" || r.Users != nil && *r.Users == 8) &&
			(finding == "" || r.Doubts.Has(standard.TTFT)) && strings.Contains(r.ID+" "+r.Suite, strings.ToLower(q.Words)) &&
			(q.Min == nil || known && decode.Value <= 15)
	}
}

func (s *shelf) list(t *testing.T, q catalogue.Query) api.Listing {
	t.Helper()
	page, err := s.List(t.Context(), q)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func ids(listed []api.Listed) (ids []string) {
	for _, r := range listed {
		ids = append(ids, r.ID)
	}
	return ids
}

func TestPagesHaveEachMatchOnceWhileRecordsArrive(t *testing.T) {
	for seed := range uint64(200) {
		s := newShelf(seed, 60)
		q, matches := s.query()
		var want []string
		for _, e := range s.entries {
			if matches(e.Listed) {
				want = append(want, e.ID)
			}
		}
		whole := ids(s.list(t, q).Records)
		if got := slices.Sorted(slices.Values(whole)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("seed %d: %+v gives %v, want %v", seed, q, got, want)
		}

		var paged []string
		for q.Limit = 2 + s.IntN(5); ; s.add() {
			page := s.list(t, q)
			if paged = append(paged, ids(page.Records)...); page.Next == nil {
				break
			}
			var err error
			if q.After, err = catalogue.ParseCursor(*page.Next, q.Sort); err != nil || len(page.Records) != q.Limit {
				t.Fatalf("seed %d: a page of %d has the cursor %q: %v", seed, len(page.Records), *page.Next, err)
			}
		}
		repeats := len(paged) - len(slices.Compact(slices.Sorted(slices.Values(paged))))
		if earlier := slices.DeleteFunc(paged, func(id string) bool { return !slices.Contains(want, id) }); repeats > 0 || !slices.Equal(earlier, whole) {
			t.Fatalf("seed %d: %+v has %d repeats, and pages as %v, want %v", seed, q, repeats, earlier, whole)
		}
	}
}

func TestOnlyLikeAndUndoubtedValuesAreRanked(t *testing.T) {
	s := newShelf(1, 500)
	for _, figure := range standard.Figures() {
		var last api.Listed
		byKind, kinds := map[string]string{}, map[string]string{}
		bestFirst := "-" + string(figure)
		if figure.LowerIsBetter() {
			bestFirst = string(figure)
		}
		for i, r := range s.list(t, catalogue.Query{Sort: bestFirst}).Records {
			v, known := r.Figures[figure]
			doubted := slices.ContainsFunc(r.Findings, func(f standard.Finding) bool { return f.Code == "odd-"+string(figure) })
			if ranked := known && !doubted && r.Method != "" && (figure != standard.Energy || v.Basis != ""); ranked != (r.Ranking != "") {
				t.Fatalf("%s of %+v has the ranking %q", figure, r.Review, r.Ranking)
			}
			kind, before := fmt.Sprintln(r.Evidence, r.Suite, r.Method, v.Metric, v.Basis), last.Figures[figure].Value
			switch {
			case r.Ranking == "":
			case i > 0 && last.Ranking == "":
				t.Fatalf("%s: record %s comes after one that is not ranked", figure, r.ID)
			case r.Ranking != last.Ranking && (byKind[kind] != "" || kinds[r.Ranking] != ""):
				t.Fatalf("%s: the ranking of %s is split", figure, kind)
			case r.Ranking != last.Ranking:
				byKind[kind], kinds[r.Ranking] = r.Ranking, kind
			case kinds[r.Ranking] != kind:
				t.Fatalf("%s: %s is ranked with %s", figure, kind, kinds[r.Ranking])
			case v.Value != before && v.Value < before == figure.LowerIsBetter():
				t.Fatalf("%s: %v comes after %v", figure, v.Value, before)
			}
			last = r
		}
		if len(kinds) < 16 {
			t.Errorf("%s has only %d rankings", figure, len(kinds))
		}
	}
}

func TestAFacetsCountIsWhatChoosingItGives(t *testing.T) {
	s := newShelf(1, 1500)
	for range 100 {
		q, _ := s.query()
		facets := s.Facets(q)
		if want := s.Count(q); facets.Total != want {
			t.Errorf("%+v: the total is %d, want %d", q, facets.Total, want)
		}
		for name, facet := range facets.Facets {
			for _, value := range facet.Values {
				chosen := q
				chosen.Filters = maps.Clone(q.Filters)
				chosen.Filters[name] = value.Value
				if want := s.Count(chosen); value.Count != want {
					t.Errorf("%+v: %s has %+v, want %d", q, name, value, want)
				}
			}
		}
	}
	facets := s.Facets(catalogue.Query{}).Facets
	if users := facets["users"].Values; len(facets["hardware"].Values) != 2 || len(users) != 3 || users[1].Value != "8" {
		t.Errorf("hardware %+v, users %+v", facets["hardware"], users)
	}
}

func TestALongFacetKeepsTheChosenValue(t *testing.T) {
	s := newShelf(1, 0)
	for n := range 300 {
		s.add(func(row *api.Row, _ *api.Review) { row.Cache = fmt.Sprintf("%03d", n) })
	}
	facet := s.Facets(catalogue.Query{Filters: map[string]string{"cache": "299"}}).Facets["cache"]
	if !facet.Truncated || len(facet.Values) != 200 || !slices.Contains(facet.Values, api.Count{Value: "299", Label: "299", Count: 1}) {
		t.Errorf("%+v", facet)
	}
}

func TestACursorIsForOneSort(t *testing.T) {
	next := *newShelf(1, 10).list(t, catalogue.Query{Sort: "-decode", Limit: 1}).Next
	for _, sort := range []string{"", "decode", "-energy"} {
		if _, err := catalogue.ParseCursor(next, sort); err == nil {
			t.Errorf("%q is taken for the sort %q", next, sort)
		}
	}
}

func TestAllGoesOnPastItsFirstPart(t *testing.T) {
	s := newShelf(1, 10_050)
	q := catalogue.Query{Sort: "-throughput"}
	want := ids(s.list(t, q).Records)
	q.Limit = 1
	var got []string
	for r, err := range s.All(t.Context(), q) {
		if got = append(got, r.ID); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("%d records, want %d in the list's order", len(got), len(want))
	}
	s.broken = errors.New("no database")
	if err := catalogue.WriteCSV(new(bytes.Buffer), s.All(t.Context(), q)); !errors.Is(err, s.broken) {
		t.Errorf("got %v", err)
	}
}

func TestCSVHasNoFormulas(t *testing.T) {
	for text, want := range map[string]string{
		"=1+1": "'=1+1", "+1": "'+1", "-1": "'-1", "@SUM(A1)": "'@SUM(A1)", "＝1": "'＝1", "\t=1": "'\t=1",
		"a;=1": "a;'=1", `a; "@b`: `a;' "@b`, "Qwen3-8B": "Qwen3-8B", `a,"=b"`: `a,"=b"`,
	} {
		s := newShelf(1, 0)
		s.add(func(row *api.Row, review *api.Review) {
			row.Model, row.Hardware, row.Publisher, row.Cell, review.Experiment.Arm = text, text, text, text, text
			review.Figures = map[standard.Figure]api.Value{standard.TTFT: {Value: -0.5}}
		})
		var out strings.Builder
		if err := catalogue.WriteCSV(&out, s.All(t.Context(), catalogue.Query{})); err != nil {
			t.Fatal(err)
		}
		lines, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil {
			t.Fatal(err)
		}
		for column, want := range map[string]string{
			"model": want, "hardware": want, "publisher": want, "cell": want, "arm": want, "ttft_seconds": "-0.5", "decode_tps": "",
		} {
			if got := lines[1][slices.Index(lines[0], column)]; got != want {
				t.Errorf("%s is %q, want %q", column, got, want)
			}
		}
	}
}
