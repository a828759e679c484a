package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// Write lays the report out on a page.
func (r *Report) Write(page display.Page) {
	for _, s := range r.Setups {
		if s.Experiment != "" {
			continue
		}
		page.Heading(s.name())
		provenance(page, s.Evidence, "another harness", s.Declared)
		s.grids(page)
		page.Table(s.figures())
		bandwidth(page, s.Cells)
		conditions(page, s.Cells)
		page.List(slices.Concat(notes(s.Cells, Cell.remarks), unfinished(len(s.Missing), len(s.planned))))
	}
	for _, e := range slices.SortedStableFunc(slices.Values(r.Experiments), func(a, b *Experiment) int {
		return cmp.Or(cmp.Compare(a.Method, b.Method), cmp.Compare(a.arms[0].name(), b.arms[0].name()))
	}) {
		e.write(page)
	}
}

func (s *Setup) name() string {
	return fmt.Sprintf("%s with %s on %s", cmp.Or(s.Model, "An unnamed model"), cmp.Or(s.Engine, "an unnamed engine"), cmp.Or(s.Hardware, "unknown hardware"))
}

func provenance(page display.Page, evidence, harness string, declared []string) {
	if evidence == standard.Reported {
		page.Paragraph("Reported by " + harness + ": these figures were not recomputed.")
	}
	if len(declared) > 0 {
		page.Paragraph("Declared by the operator, not detected: " + strings.Join(declared, ", ") + ".")
	}
}

// grids writes users x context once for each cache state and document mode.
func (s *Setup) grids(page display.Page) {
	have := s.byCell()
	type mode struct{ cache, document string }
	byMode := map[mode][]records.Cell{}
	for _, cell := range slices.AppendSeq(slices.Clone(s.planned), maps.Keys(have)) {
		if cell.Users > 0 && cell.Context > 0 {
			byMode[mode{cell.Cache, cell.Document}] = append(byMode[mode{cell.Cache, cell.Document}], cell)
		}
	}
	for _, m := range slices.SortedFunc(maps.Keys(byMode), func(a, b mode) int { return cmp.Compare(a.cache+a.document, b.cache+b.document) }) {
		var users, contexts []int
		for _, cell := range byMode[m] {
			users, contexts = append(users, cell.Users), append(contexts, cell.Context)
		}
		users, contexts = slices.Compact(slices.Sorted(slices.Values(users))), slices.Compact(slices.Sorted(slices.Values(contexts)))
		rows := [][]string{{"users"}}
		for _, context := range contexts {
			rows[0] = append(rows[0], humanize.Comma(int64(context))+" tokens")
		}
		for _, u := range users {
			row := []string{strconv.Itoa(u)}
			for _, context := range contexts {
				row = append(row, have[records.Cell{Users: u, Context: context, Cache: m.cache, Document: m.document}].brief())
			}
			rows = append(rows, row)
		}
		page.Paragraph(fmt.Sprintf("One person's speed and wait, with a %s cache and %s documents:", cmp.Or(m.cache, "unknown"), cmp.Or(m.document, "unknown")))
		page.Table(rows)
	}
}

// brief is a cell's square of the grid. Only a measured cell shows figures there.
func (c *Cell) brief() string {
	switch {
	case c == nil:
		return "missing"
	case c.CellStatus != standard.Measured:
		return c.status()
	}
	text := fmt.Sprintf("%s tok/s, %s s", display.Figure(c.DecodeTPS), display.Figure(c.TTFTMedian))
	if c.Status == "fail" {
		text += " (missed a gate)"
	}
	return text
}

func (c *Cell) status() string {
	limit := strings.TrimSuffix(c.Limit, "-limit")
	if c.Limit == standard.Serialization {
		limit = "queued"
	}
	switch {
	case c.Inferred:
		return strings.TrimSuffix("inferred: "+limit, ": ")
	case c.CellStatus == standard.Limited && limit != "":
		return "limited: " + limit
	case c.CellStatus == standard.Measured && c.Status == "fail":
		return "missed a gate"
	}
	return cmp.Or(c.CellStatus, c.Status)
}

func (s *Setup) figures() [][]string {
	metered := slices.ContainsFunc(s.Cells, func(c Cell) bool { return c.TokensPerKWh != nil })
	row := func(energy, id string, fields ...string) []string {
		if metered {
			fields = append(fields, energy)
		}
		return append(fields, id)
	}
	rows := [][]string{row("tokens/kWh", "record", "cell", "status", "person tok/s", "machine tok/s", "wait s", "worst wait s", "at once")}
	for _, c := range s.Cells {
		atOnce, energy := display.Unknown, display.Figure(c.TokensPerKWh)
		if c.Overlap != nil {
			atOnce = fmt.Sprint(*c.Overlap)
		}
		if c.TokensPerKWh != nil {
			energy += " (" + cmp.Or(c.PowerBasis, "boundary unknown") + ")"
		}
		rows = append(rows, row(energy, c.ID, cmp.Or(c.Cell, display.Unknown), c.status(),
			display.Figure(c.DecodeTPS), display.Figure(c.MachineDecodeTPS), display.Figure(c.TTFTMedian), display.Figure(c.TTFTMax), atOnce))
	}
	return rows
}

// remarks say why a cell fell short, and what should be doubted. Lesser findings are left to `assay check`.
func (c Cell) remarks() []string {
	remarks := slices.Clone(c.Reasons)
	if c.CellStatus == standard.Limited && len(remarks) > 0 {
		remarks = remarks[len(remarks)-1:] // the limit that stood
	}
	for _, f := range c.Findings {
		if f.Severity != standard.Info && (f.Code != "failed-requests" || len(c.Reasons) == 0) {
			remarks = append(remarks, f.Message)
		}
	}
	return remarks
}

func unfinished(missing, planned int) []string {
	if missing == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%d of %d cells have no outcome yet. The same `assay run` command goes on with them.", missing, planned)}
}

func notes(cells []Cell, of func(Cell) []string) []string {
	var n display.Notes
	for _, c := range cells {
		for _, text := range of(c) {
			n.Add(cmp.Or(c.Cell, c.ID), text)
		}
	}
	return n.Lines()
}
