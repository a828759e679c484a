// Package report lays out a run folder's records by setup and experiment, for the terminal, Markdown or JSON.
package report

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/assaybench/assay/internal/inputs"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/standard/compare"
)

// A Report is every setup that some records belong to, and the experiments in which some of those are arms.
type Report struct {
	Setups      []*Setup
	Experiments []*Experiment
}

// A Setup is one machine, engine and model, with its cells cheapest first.
type Setup struct {
	ID       string `json:"id,omitzero"`
	Model    string `json:"model,omitzero"`
	Engine   string `json:"engine,omitzero"`
	Hardware string `json:"hardware,omitzero"`
	Evidence string `json:"evidence"`
	// Experiment is the id of the one that it ran in, and Arm its name there.
	Experiment string `json:"experiment,omitzero"`
	Arm        string `json:"arm,omitzero"`
	Baseline   string `json:"baseline,omitzero"`
	Settings   string `json:"settings,omitzero"` // of an arm that Assay ran
	// Declared lists the record fields that were typed and not detected.
	Declared []string `json:"declared"`
	// Complete is whether every cell of the plan has an outcome; nil where the plan is unknown.
	Complete *bool    `json:"complete"`
	Missing  []string `json:"missing"` // cells of the plan with no outcome
	Cells    []Cell   `json:"cells"`

	planned []records.Cell
}

// A Cell is one record.
type Cell struct {
	standard.Summary
	Reasons  []string           `json:"reasons"`
	Findings []standard.Finding `json:"findings"`

	BandwidthShare *standard.BandwidthShare `json:"bandwidth_share"`
	Conditions     *standard.Conditions     `json:"conditions"`

	// Only the cells of experiments have these.
	Figures Figures         `json:"figures,omitempty"`
	Outputs []string        `json:"output_sha256,omitempty"` // of each round
	Checks  []records.Check `json:"checks,omitempty"`
	Probes  []Probe         `json:"probes,omitempty"`

	at      records.Cell
	result  *compare.Result
	drafted int // tokens, where its requests count them
}

// Read checks every record of a run folder, so that no report shows a figure that its evidence does not give.
func Read(ctx context.Context, dir string) (*Report, error) {
	var r Report
	if err := inputs.EachChecked(ctx, dir, func(_ []byte, checked *standard.Checked) { r.Add(checked) }); err != nil {
		return nil, err
	}
	return &r, nil
}

// Add puts a record under its setup, and that under its experiment if it has one.
func (r *Report) Add(checked *standard.Checked) {
	cell := cellOf(checked)
	s, e := cell.Summary, checked.Evidence
	setup := &Setup{ID: s.Setup, Model: join(s.Model, s.Quantisation), Engine: join(s.Engine, s.Version), Hardware: s.Hardware, Evidence: checked.Level}
	if of := cell.result.Experiment; cell.inExperiment() {
		setup.Experiment, setup.Arm, setup.Baseline = of.ID, of.Arm, of.Baseline
	}
	if i := slices.IndexFunc(r.Setups, setup.same); i >= 0 {
		setup = r.Setups[i]
	} else {
		r.Setups = append(r.Setups, setup)
	}
	setup.Declared = slices.Compact(slices.Sorted(slices.Values(append(setup.Declared, checked.Declared()...))))
	i, _ := slices.BinarySearchFunc(setup.Cells, cell, inOrder)
	setup.Cells = slices.Insert(setup.Cells, i, cell)
	if e != nil {
		setup.planned = slices.DeleteFunc(standard.Cells(e.Plan), func(c records.Cell) bool { return c.Arm != e.Outcome.Cell.Arm })
	}
	if setup.planned != nil {
		setup.Missing = missing(setup.planned, setup)
		setup.Complete = new(len(setup.Missing) == 0)
	}
	if cell.inExperiment() {
		r.enter(setup, cell, e)
	}
}

func cellOf(checked *standard.Checked) Cell {
	s, result := standard.Summarize(checked.Record), compare.Of(checked)
	cell := Cell{Summary: s, Findings: result.Findings, BandwidthShare: checked.BandwidthShare(), Conditions: checked.Conditions(), result: result}
	cell.at = records.Cell{Users: records.OrZero(s.Users), Context: records.OrZero(s.Context), Cache: s.Cache, Document: result.Document}
	for _, reason := range checked.Record.Outcome.Reasons {
		cell.Reasons = append(cell.Reasons, fmt.Sprint(reason))
	}
	if e := checked.Evidence; e != nil {
		if cell.at = e.Outcome.Cell; s.CellStatus != standard.Measured {
			cell.Limit = e.Verdict().Kind
		}
	}
	if cell.inExperiment() {
		cell.Figures, cell.Probes = figuresOf(checked.Record)
		cell.Checks = result.Checks
		for _, row := range checked.Record.Rows() {
			if row.Accepted != nil {
				cell.drafted += records.OrZero(row.Drafted)
			}
			if row.OutputSHA256 != "" && !row.Failed {
				cell.Outputs = append(cell.Outputs, row.OutputSHA256)
			}
		}
	}
	return cell
}

func (c Cell) inExperiment() bool { return c.result.Experiment.ID != "" && c.Suite != standard.Suite }

func inOrder(a, b Cell) int {
	order := standard.CompareCells(a.at, b.at)
	if a.inExperiment() {
		order = byWorkload(a, b)
	}
	return cmp.Or(order, cmp.Compare(a.MeasuredAt, b.MeasuredAt))
}

// byWorkload keeps together what a harness ran together, though one user and many are different suites.
func byWorkload(x, y Cell) int {
	a, b, number := x.result, y.result, records.OrZero[int]
	return cmp.Or(
		cmp.Compare(number(a.Context), number(b.Context)), cmp.Compare(records.OrZero(a.OfferedRate), records.OrZero(b.OfferedRate)),
		cmp.Compare(number(a.OutputTokens), number(b.OutputTokens)), cmp.Compare(number(a.Users), number(b.Users)), compare.Order(a, b),
	)
}

// missing names the planned cells that none of the setups has.
func missing(planned []records.Cell, setups ...*Setup) (ids []string) {
	have := map[records.Cell]*Cell{}
	for _, s := range setups {
		maps.Copy(have, s.byCell())
	}
	for _, cell := range planned {
		if have[cell] == nil {
			ids = append(ids, cell.ID())
		}
	}
	return ids
}

func (s *Setup) same(o *Setup) bool {
	return s.ID == o.ID && s.Model == o.Model && s.Engine == o.Engine && s.Hardware == o.Hardware && s.Evidence == o.Evidence &&
		s.Experiment == o.Experiment && s.Arm == o.Arm
}

// byCell has the latest record of each cell.
func (s *Setup) byCell() map[records.Cell]*Cell {
	cells := map[records.Cell]*Cell{}
	for i := range s.Cells {
		cells[s.Cells[i].at] = &s.Cells[i]
	}
	return cells
}

// Empty reports whether there are no records.
func (r *Report) Empty() bool { return len(r.Setups) == 0 }

// Complete reports whether there are records, and no cell is known to be missing.
func (r *Report) Complete() bool {
	return len(r.Setups) > 0 && !slices.ContainsFunc(r.Setups, func(s *Setup) bool { return len(s.Missing) > 0 }) &&
		!slices.ContainsFunc(r.Experiments, func(e *Experiment) bool { return len(e.Missing) > 0 })
}

// Failures counts the cells that Assay measured and that failed or missed a gate.
func (r *Report) Failures() (n int) {
	for _, setup := range r.Setups {
		for _, cell := range setup.Cells {
			if setup.Evidence == standard.Recomputed && cell.Status == "fail" {
				n++
			}
		}
	}
	return n
}

func join(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	return a + " " + b
}
