package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// few is how many hashes, or cells with one finding, are worth showing one by one.
const few = 3

// A sheet lays out some arms of an experiment. Tables show whatever figures the records have,
// so one layout serves every suite and every harness.
type sheet struct {
	display.Page
	*Experiment
	arms  []*Setup
	cells []Cell // by workload, and then by arm
}

// A column gives "" for a cell of which it has nothing to say.
type column struct {
	group, heading string // a group's name is written once, before the first of its headings
	of             func(Cell) string
	otherwise      string // in place of a dash
}

// write gives each model a sheet of its own where several ran under the same arms' names.
func (e *Experiment) write(page display.Page) {
	names := distinct(e.arms, func(a *Setup) string { return a.Arm })
	if len(names) == len(e.arms) {
		e.sheet(page, e.arms).write()
		return
	}
	models := distinct(e.arms, func(a *Setup) string { return a.Model })
	for _, model := range slices.Sorted(slices.Values(models)) {
		e.sheet(page, slices.DeleteFunc(slices.Clone(e.arms), func(a *Setup) bool { return a.Model != model })).write()
	}
}

func (e *Experiment) sheet(page display.Page, arms []*Setup) sheet {
	s := sheet{Page: page, Experiment: e, arms: arms}
	for _, arm := range arms {
		for _, c := range arm.Cells {
			if c.Cell = c.result.CellName(); s.severalArms() {
				c.Cell += "@" + cmp.Or(arm.Arm, arm.name())
			}
			s.cells = append(s.cells, c)
		}
	}
	slices.SortStableFunc(s.cells, byWorkload)
	return s
}

func (s sheet) severalArms() bool { return len(s.arms) > 1 || s.plan != nil && len(s.plan.Arms) > 1 }

func (s sheet) write() {
	s.introduce()
	s.candidates()
	s.searches()
	if slices.ContainsFunc(s.cells, Cell.underLoad) {
		s.load()
	} else {
		s.alone()
	}
	s.outputs()
	s.checks()
	bandwidth(s.Page, s.cells)
	conditions(s.Page, s.cells)
	planned := len(standard.Cells(records.OrZero(s.plan)))
	s.List(slices.Concat(notes(s.cells, Cell.failedChecks), s.remarks(), unfinished(len(s.Missing), planned)))
}

// remarks gives one example of a finding that many cells have, and none of what the table of outputs shows.
func (s sheet) remarks() []string {
	cells, having := slices.Clone(s.cells), map[string]int{}
	for _, c := range cells {
		for _, code := range distinct(c.Findings, func(f standard.Finding) string { return f.Code }) {
			having[code]++
		}
	}
	told := map[string]bool{}
	for i, c := range cells {
		cells[i].Findings = nil
		for _, f := range c.Findings {
			if told[f.Code] || f.Severity == standard.Info || f.Code == "output-differs" {
				continue
			}
			if n := having[f.Code]; n > few {
				told[f.Code] = true
				f.Message += fmt.Sprintf(" %d more cells have this finding, %s; `assay check` lists them.", n-1, f.Code)
			}
			cells[i].Findings = append(cells[i].Findings, f)
		}
	}
	return notes(cells, Cell.remarks)
}

func (c Cell) underLoad() bool { return c.Suite == records.SuiteBatch || c.Suite == records.SuiteRate }

// introduce says once what the arms share, and tabulates the rest.
func (s sheet) introduce() {
	rows, shared := [][]string{{"arm"}}, []string(nil)
	var declared []string
	for _, arm := range s.arms {
		rows, declared = append(rows, []string{cmp.Or(arm.Arm, display.Unknown)}), append(declared, arm.Declared...)
	}
	for _, fact := range []struct {
		name string
		of   func(*Setup) string
	}{
		{"model", func(a *Setup) string { return a.Model }}, {"engine", func(a *Setup) string { return a.Engine }},
		{"hardware", func(a *Setup) string { return a.Hardware }}, {"settings", func(a *Setup) string { return a.Settings }},
	} {
		switch values := distinct(s.arms, fact.of); {
		case len(values) > 1 && !slices.ContainsFunc(s.arms, func(a *Setup) bool { return fact.of(a) == "" || !strings.Contains(a.Arm, fact.of(a)) }):
			// The arms' names say it.
		case len(values) > 1:
			rows[0] = append(rows[0], fact.name)
			for i, arm := range s.arms {
				rows[i+1] = append(rows[i+1], cmp.Or(fact.of(arm), display.Unknown))
			}
		case fact.name == "model" && s.Title == "", fact.name == "settings" && values[0] == "":
			// The heading has the one, and only Assay's own arms have the other.
		default:
			shared = append(shared, fact.name+": "+cmp.Or(values[0], "unknown"))
		}
	}
	suites := strings.Join(distinct(s.cells, func(c Cell) string { return c.Suite }), " and ")
	models := distinct(s.arms, func(a *Setup) string { return cmp.Or(a.Model, "An unnamed model") })
	if len(models) > 1 {
		models[0] = fmt.Sprintf("%d models", len(models))
	}
	s.Heading(cmp.Or(s.Title, models[0]) + " (" + suites + ")")
	s.List(shared)
	if len(rows[0]) > 1 {
		s.Table(rows)
	}
	provenance(s.Page, s.arms[0].Evidence, "another harness ("+cmp.Or(s.Method, "unnamed")+")", slices.Compact(slices.Sorted(slices.Values(declared))))
}

// table leaves out the columns and the rows that would be empty, and itself if all are.
func (s sheet) table(caption string, columns ...column) {
	columns = s.filled(columns...)
	if len(columns) == 0 {
		return
	}
	rows := [][]string{{"cell"}}
	if s.severalArms() {
		rows[0] = append(rows[0], "arm")
	}
	for i, col := range columns {
		if col.group != "" && (i == 0 || columns[i-1].group != col.group) {
			col.heading = col.group + ": " + col.heading
		}
		rows[0] = append(rows[0], col.heading)
	}
	for _, c := range s.cells {
		workload := c.result.CellName()
		row, empty := []string{workload}, true
		if s.severalArms() {
			row = append(row, strings.TrimPrefix(c.Cell, workload+"@"))
		}
		for _, col := range columns {
			text := col.of(c)
			row, empty = append(row, cmp.Or(text, col.otherwise, display.Unknown)), empty && text == ""
		}
		if !empty {
			rows = append(rows, row)
		}
	}
	s.Paragraph(caption)
	s.Table(rows)
}

func (s sheet) filled(columns ...column) []column {
	return slices.DeleteFunc(columns, func(col column) bool {
		return !slices.ContainsFunc(s.cells, func(c Cell) bool { return col.of(c) != "" })
	})
}

// statistic is the first of some that any cell has of one of the metrics, or "". A column never mixes two.
func (s sheet) statistic(statistics []string, metrics ...string) string {
	for _, statistic := range statistics {
		for _, metric := range metrics {
			if slices.ContainsFunc(s.cells, func(c Cell) bool { return c.Figures.get(metric, statistic) != nil }) {
				return statistic
			}
		}
	}
	return ""
}

// trouble is the column of the cells that fell short.
var trouble = column{heading: "status", otherwise: standard.Measured, of: func(c Cell) string {
	if !c.lacksFigures() && !c.result.MissedGate {
		return ""
	}
	return c.status()
}}

// distinct keeps the order in which values first appear.
func distinct[T any](items []T, of func(T) string) (values []string) {
	seen := map[string]bool{}
	for _, item := range items {
		if value := of(item); !seen[value] {
			seen[value], values = true, append(values, value)
		}
	}
	return values
}

func outOf(part, whole int) string { return fmt.Sprintf("%d of %d", part, whole) }
