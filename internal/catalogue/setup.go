package catalogue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

const (
	maxSetupRecords = 2000 // the newest are read
	maxPlannedCells = 5000 // over all of a setup's plans
	maxOthers       = 100
)

// ErrNoSetup says that no record has a setup's id, or none of that publisher's.
var ErrNoSetup = errors.New("no record has that setup")

// Setup arranges the records that one publisher has signed under a setup's id. Anyone can write any id
// in a record, so without a publisher it takes the first to have measured it, or else the first to have reported it.
func (c *Catalogue) Setup(ctx context.Context, id, submittedBy string) (api.Setup, error) {
	owners, places := c.owners(id)
	chosen := slices.IndexFunc(owners, func(name string) bool { return submittedBy == "" || api.Fold(name) == api.Fold(submittedBy) })
	if id == "" || chosen < 0 {
		return api.Setup{}, ErrNoSetup
	}
	own := places[owners[chosen]]
	entries, err := c.load(ctx, own[:min(len(own), maxSetupRecords)])
	if err != nil {
		return api.Setup{}, err
	}
	s := arrange(entries)
	s.ID, s.Publisher, s.Truncated = id, owners[chosen], s.Truncated || len(own) > maxSetupRecords
	s.Others = slices.Delete(owners, chosen, chosen+1)[:min(len(owners)-1, maxOthers)]
	s.History, err = c.history(ctx, s)
	return s, err
}

// owners lists the publishers that use a setup's id, the one with the best claim first, and the places of each one's records, newest first.
func (c *Catalogue) owners(id string) (owners []string, places map[string][]int64) {
	places = map[string][]int64{}
	measured := map[string]bool{}
	for r := range c.matches(Query{Filters: map[string]string{filters[setup]: id}}) {
		var name string
		if t := c.dictionaries[submitter].at(r); len(t) > 0 {
			name = t[0].Label
		}
		places[name], measured[name] = append(places[name], int64(r)), measured[name] || c.text(r, evidence) == standard.Recomputed
	}
	return slices.SortedFunc(maps.Keys(places), func(a, b string) int {
		return cmp.Or(lastIf(!measured[a], !measured[b]), cmp.Compare(slices.Min(places[a]), slices.Min(places[b])))
	}), places
}

// A workload tells one cell of a setup from another.
type workload struct{ suite, cell string }

func (e *Entry) workload() workload {
	if name := e.cellName(); name != "" {
		return workload{e.Suite, name}
	}
	return workload{e.Suite, fmt.Sprintf("%dx%d-%s", records.OrZero(e.Users), records.OrZero(e.Context), e.Cache)}
}

// arrange makes the grid of one or more entries, which are newest first.
func arrange(entries []Entry) (s api.Setup) {
	current := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return e.State != ledger.Current })
	latest := append(slices.Clip(current), entries[0])[0]
	s.Latest, s.DeclaredComplete = latest.Listed, latest.notes.Complete

	grid := map[workload]*api.GridCell{}
	for _, e := range current {
		if cell := grid[e.workload()]; cell != nil {
			cell.Earlier = append(cell.Earlier, e.SHA256)
		} else {
			grid[e.workload()] = e.gridCell()
		}
	}
	planned, whole := plannedCells(entries)
	s.Truncated = !whole
	complete := true
	for w, cell := range planned {
		if grid[w] == nil {
			grid[w] = &api.GridCell{Suite: w.suite, Cell: w.cell, Cache: cell.Cache, Document: cell.Document, Status: api.Missing}
			grid[w].Users, grid[w].Context = positive(cell.Users), positive(cell.Context)
		}
		complete = complete && (grid[w].Status == standard.Measured || grid[w].Status == standard.Limited)
	}
	if len(planned) > 0 && (whole || !complete) {
		s.Complete = &complete
	}

	for _, cell := range slices.SortedFunc(maps.Values(grid), compareCells) {
		if cited := grid[workload{cell.Suite, cell.LimitedBy}]; cited != nil {
			cell.Limit = cmp.Or(cell.Limit, cited.Limit)
		}
		s.Cells = append(s.Cells, *cell)
		s.Users, s.Contexts = insert(s.Users, cell.Users), insert(s.Contexts, cell.Context)
		if cell.Cache != "" {
			s.Caches = insert(s.Caches, &cell.Cache)
		}
		count(&s.Coverage, cell)
	}
	return s
}

// plannedCells are those of every plan that the entries were measured under, so that withdrawing a cell leaves a gap.
func plannedCells(entries []Entry) (planned map[workload]records.Cell, whole bool) {
	planned = map[workload]records.Cell{}
	read := map[string]bool{}
	for _, e := range entries {
		if e.notes.Plan == nil || read[e.notes.PlanSHA256+e.Experiment.Arm] {
			continue
		}
		read[e.notes.PlanSHA256+e.Experiment.Arm] = true
		for _, cell := range standard.Cells(*e.notes.Plan) {
			if cell.Arm != e.Experiment.Arm { // another setup's
				continue
			}
			if len(planned) == maxPlannedCells {
				return planned, false
			}
			planned[workload{e.Suite, cell.ID()}] = cell
		}
	}
	return planned, true
}

func positive(n int) *int {
	if n <= 0 {
		return nil
	}
	return &n
}

func (e *Entry) gridCell() *api.GridCell {
	cell := &api.GridCell{
		Suite: e.Suite, Cell: e.cellName(), Users: e.Users, Context: e.Context, Cache: e.Cache, Document: e.Document,
		Status: e.cellStatus(), Limit: cmp.Or(e.Limit, e.notes.Limit), Inferred: e.Inferred, LimitedBy: e.notes.LimitedBy, Record: &e.Listed,
	}
	if cell.Status != standard.Measured {
		cell.Reason = e.notes.Reason
	}
	return cell
}

func compareCells(a, b *api.GridCell) int {
	n := records.OrZero[int]
	return cmp.Or(cmp.Compare(a.Suite, b.Suite), cmp.Compare(n(a.Users), n(b.Users)), cmp.Compare(n(a.Context), n(b.Context)),
		cmp.Compare(a.Cache, b.Cache), cmp.Compare(a.Cell, b.Cell))
}

// insert keeps a list sorted, with each value once.
func insert[T cmp.Ordered](sorted []T, value *T) []T {
	if value == nil {
		return sorted
	}
	i, held := slices.BinarySearch(sorted, *value)
	if held {
		return sorted
	}
	return slices.Insert(sorted, i, *value)
}

func count(c *api.Coverage, cell *api.GridCell) {
	switch {
	case cell.Status == api.Missing:
		c.Missing++
	case cell.Status == standard.Measured:
		c.Measured++
	case cell.Status != standard.Limited:
		c.Failed++
	case cell.Inferred:
		c.Inferred++
	default:
		c.Limited++
	}
}
