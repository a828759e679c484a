package catalogue

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/standard/capacity"
	"github.com/assaybench/assay/standard/names"
)

// A scan answers as a catalogue must, by reading every record for every question.
type scan struct {
	*rand.Rand
	index   *Catalogue
	records map[int64]*scanned
}

type scanned struct {
	Entry
	terms    [columnCount]term
	measures [measureCount]float64
}

func one[T any](s *scan, of ...T) T { return of[s.IntN(len(of))] }

// newScan puts records in no order, with gaps between their places, and many over others.
func newScan(seed uint64) *scan {
	s := &scan{Rand: rand.New(rand.NewPCG(seed, 0)), records: map[int64]*scanned{}}
	s.index = New(names.Default(), func(_ context.Context, places []int64) (entries []Entry, _ error) {
		for _, place := range places {
			entries = append(entries, s.records[place].Entry)
		}
		return entries, nil
	})
	for range s.IntN(500) {
		e := s.entry(s.Int64N(700))
		s.index.Put(e)
		e.Names = s.index.Names(e.Summary)
		s.records[e.Place] = &scanned{e, e.terms(), e.measures()}
	}
	return s
}

func (s *scan) entry(place int64) Entry {
	var r api.Row
	r.ID, r.SHA256 = one(s, "", "a", "Straße 1", fmt.Sprintf("%x", s.Uint32()), fmt.Sprintf("%o", s.Uint64())), fmt.Sprint("digest", place)
	r.State, r.Evidence = one(s, "current", "current", "superseded", "withdrawn"), one(s, standard.Recomputed, standard.Reported, standard.Unavailable)
	r.Model, r.Hardware = one(s, "Qwen3-8B", "qwen3 8b", "ab 12", ""), one(s, "RTX 4090", "rtx4090", "H100")
	r.SubmittedBy, r.Publisher, r.Setup = one(s, "Lab", "Other Lab"), one(s, "", "lab", "Third"), one(s, "", "s1", "s2", fmt.Sprint(place/20))
	r.Users, r.Cell, r.KeyCompromised = one(s, nil, new(1), new(8)), one(s, "", "8x4000-cold"), s.IntN(20) == 0
	r.PublishedAt = time.UnixMicro(1 + s.Int64N(1000))
	notes := &Notes{Review: api.Review{Method: one(s, "a", "a", "b", ""), Figures: map[standard.Figure]api.Value{}}}
	for _, figure := range figures[:s.IntN(len(figures)+1)] {
		notes.Review.Figures[figure] = api.Value{Value: one(s, 0, 1, 15, s.Float64()*30), Basis: one(s, "gpu", "")}
		if s.IntN(8) == 0 {
			notes.Review.Findings = append(notes.Review.Findings, standard.Finding{Code: string(figure), Doubts: standard.SetOf(figure)})
		}
	}
	notes.Capacity = one(s, nil, &capacity.Cell{
		Series: s.Int64N(2), Ranking: s.Int64N(2), Users: one(s, 1, 8), Context: one(s, 1000, 4000), Cache: one(s, "cold", "warm"),
		Status: one(s, standard.Measured, standard.Measured, standard.Limited), SlowestTPS: one(s, nil, new(10.0), new(20.0)), Overlap: new(8),
	})
	e := NewEntry(place, r, one(s, notes, notes, notes, nil), nil)
	e.Measured = one(s, time.Time{}, time.UnixMicro(s.Int64N(20)))
	return e
}

// query takes its values from a record, so that most have matches.
func (s *scan) query() Query {
	e := s.entry(0)
	if held := s.records[s.Int64N(700)]; held != nil {
		e = held.Entry
	}
	e.Names = s.index.Names(e.Summary)
	q := Query{Filters: map[string]string{}, Min: map[string]float64{}, Max: map[string]float64{}, Limit: one(s, 1, 3, 50)}
	q.Sort = one(s, "", "-") + one(s, measureNames...)
	for range s.IntN(3) {
		of := s.IntN(len(filters))
		q.Filters[filters[of]] = e.terms()[of].first()
	}
	for range s.IntN(4) - 1 {
		one(s, q.Min, q.Max)[one(s, measureNames...)] = one(s, 0.0, 1, 15)
	}
	for range s.IntN(4) - 1 {
		text := []rune(one(s, e.ID, e.ID, e.Model+e.Hardware, e.Cell, "STRASSE lab"))
		text = text[s.IntN(len(text)+1):]
		q.Words += " " + string(text[:s.IntN(len(text)+1)])
	}
	if s.IntN(6) == 0 {
		q.Ranking = e.Figures[one(s, figures[:]...)].Ranking
	}
	return q
}

func (r *scanned) passes(q Query) bool {
	for of, name := range filters {
		if key := q.Filters[name]; key != "" && !slices.ContainsFunc(r.terms[of], func(n names.Name) bool { return n.Key == key }) {
			return false
		}
	}
	for of, name := range measureNames {
		least, hasLeast := q.Min[name]
		most, hasMost := q.Max[name]
		if v := r.measures[of]; hasLeast && !(v >= least) || hasMost && !(v <= most) {
			return false
		}
	}
	for word := range strings.FieldsSeq(api.Fold(q.Words)) {
		if !strings.Contains(r.terms[setupText].first()+" "+r.terms[cellText].first()+" "+api.Fold(r.ID), word) {
			return false
		}
	}
	return q.Ranking == "" || slices.ContainsFunc(figures[:], func(f standard.Figure) bool { return r.Figures[f].Ranking == q.Ranking })
}

func (s *scan) matches(q Query) []*scanned {
	return slices.DeleteFunc(slices.Collect(maps.Values(s.records)), func(r *scanned) bool { return !r.passes(q) })
}

func (s *scan) list(q Query) (all []position) {
	o := orderOf(q.Sort)
	for _, r := range s.matches(q) {
		p := position{value: r.measures[o.measure], place: r.Place}
		if o.measure == publishedMeasure {
			p.value = 0
		} else if o.measure < figureCount {
			if p.ranking = r.Figures[figures[o.measure]].Ranking; p.ranking == "" {
				p.value = math.NaN()
			}
		}
		all = append(all, p)
	}
	slices.SortFunc(all, o.compare)
	return all
}

func (s *scan) digests(list []position, limit int) (all []string) {
	for _, p := range list[:min(len(list), limit)] {
		all = append(all, s.records[p.place].SHA256+p.ranking)
	}
	return all
}

func digests(list []api.Listed) (all []string) {
	for _, r := range list {
		all = append(all, r.SHA256+r.Ranking)
	}
	return all
}

// counts leaves out the values that no record has.
func (s *scan) counts(q Query, of column) map[string]int {
	q.Filters = maps.Clone(q.Filters)
	delete(q.Filters, filters[of])
	counts := map[string]int{}
	for _, r := range s.matches(q) {
		for _, value := range r.terms[of] {
			counts[value.Key]++
		}
	}
	return counts
}

func (s *scan) weigh(e Enquiry) (places map[capacity.Verdict][]int64, counts map[capacity.Verdict]int) {
	var cells []*capacity.Cell
	setups := map[string]int64{}
	for _, r := range s.matches(e.Query) {
		if r.notes.Capacity != nil && !r.KeyCompromised && r.Evidence != standard.Unavailable {
			cell := *r.notes.Capacity
			setup := fmt.Sprintln(cell.Series, r.SubmittedBy, cmp.Or(r.Setup, r.SHA256))
			setups[setup] = cmp.Or(setups[setup], 1+r.Place)
			cell.Place, cell.Series = r.Place, setups[setup]
			cells = append(cells, &cell)
		}
	}
	places, counts = map[capacity.Verdict][]int64{}, map[capacity.Verdict]int{}
	for verdict, witnesses := range e.Question.Sort(slices.Values(cells)) {
		counts[verdict] = len(witnesses)
		for _, cell := range witnesses[:min(len(witnesses), e.Limit)] {
			places[verdict] = append(places[verdict], cell.Place)
		}
	}
	return places, counts
}

func (s *scan) newestOfEachSetup(q Query) (places []int64) {
	newest := map[[2]string]int64{}
	for _, r := range s.matches(q) {
		if key := [2]string{r.Setup, r.SubmittedBy}; r.Setup != "" {
			newest[key] = max(newest[key], r.Place)
		}
	}
	places = slices.Sorted(maps.Values(newest))
	slices.Reverse(places)
	return places[:min(len(places), q.Limit)]
}

func (s *scan) holdings() (all map[string]api.Holdings, pending int) {
	all = map[string]api.Holdings{}
	for _, r := range s.records {
		h := all[api.Fold(r.SubmittedBy)]
		*map[string]*int{"current": &h.Current, "superseded": &h.Superseded, "withdrawn": &h.Withdrawn}[r.State]++
		if r.State == "current" && r.Evidence == standard.Recomputed {
			h.Recomputed++
		}
		if r.PublishedAt.After(h.Latest) {
			h.Latest = r.PublishedAt
		}
		if all[api.Fold(r.SubmittedBy)] = h; r.Pending {
			pending++
		}
	}
	return all, pending
}

func TestTheIndexAnswersAsAScanDoes(t *testing.T) {
	for seed := range uint64(25) {
		s := newScan(seed)
		same := func(what string, got, want any) {
			t.Helper()
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d: %s is\n%v, want\n%v", seed, what, got, want)
			}
		}
		holdings, pending := s.holdings()
		same("holdings", s.index.Holdings(), holdings)
		same("pending", s.index.Pending(), pending)

		for range 80 {
			q := s.query()
			of, want := fmt.Sprintf(" of %+v", q), s.list(q)
			facets, counts, faceted := s.index.Facets(q), map[string]int{}, column(s.IntN(int(facetCount)))
			for _, value := range facets.Facets[filters[faceted]].Values {
				if value.Count > 0 {
					counts[value.Value] = value.Count
				}
			}
			same(filters[faceted]+of, counts, s.counts(q, faceted))
			same("the total"+of, [2]int{facets.Total, s.index.Count(q)}, [2]int{len(want), len(want)})
			same("the setups"+of, s.index.newestOfEach(setup, q), s.newestOfEachSetup(q))

			e := Enquiry{Query: q, Question: capacity.Question{Users: one(s, 1, 4, 8), Context: 1000, Cache: one(s, "cold", "warm"), MinTPS: one(s, 0.0, 15)}}
			same(fmt.Sprint(e.Question, of), fmt.Sprint(s.index.weigh(e)), fmt.Sprint(s.weigh(e)))

			if skipped := one(s, 0, s.IntN(len(want)+1)); skipped > 0 {
				q.After, want = Cursor{true, want[skipped-1]}, want[skipped:]
			}
			page, newest, err := s.index.ListWithNewest(t.Context(), q, 2)
			same(fmt.Sprint("the page after ", q.After, of), []any{digests(page.Records), page.Next != nil, err}, []any{s.digests(want, q.Limit), len(want) > q.Limit, nil})
			q.Sort = ""
			same("the newest"+of, digests(newest), s.digests(s.list(q), 2))
		}
	}
}
