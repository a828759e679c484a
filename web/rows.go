package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

// A Listed is a record as lists have it: its headline, figures and findings.
type Listed = api.Listed

// A listedRow is a record's line in a table, or its point in a chart.
type listedRow struct{ *Listed }

func (r listedRow) Link() string {
	return recordLink(Row{Summary: r.Summary, SHA256: r.SHA256, Evidence: r.Evidence})
}

// SetupLink names the publisher, since two can use one setup's id.
func (r listedRow) SetupLink() string { return publishersSetup(r.Setup, r.SubmittedBy) }

func (r listedRow) Badge() badge { return status(r.Summary) }

// Arm is the part that it plays in its experiment, less what its engine's name already says.
func (r listedRow) Arm() string {
	for _, engine := range []string{join(" ", r.Engine, r.Version), r.Engine} {
		if rest, ok := strings.CutPrefix(r.Experiment.Arm, engine); ok && (rest == "" || rest[0] == ',' || rest[0] == ' ') {
			return strings.TrimLeft(rest, ", ")
		}
	}
	return r.Experiment.Arm
}

func (r listedRow) arrivals() arrivals { return arrivalsOf(r.Suite, cmp.Or(r.Cell, r.Experiment.Cell)) }

// Load reads "4 users, cold" or "2 req/s, Poisson".
func (r listedRow) Load() string {
	if words := r.arrivals().String(); words != "" {
		return join(", ", words, amount(records.OrZero(r.Users), "user", "users"))
	}
	if r.Users == nil {
		return cmp.Or(format.Clip(r.Cell, maxWord), "Unstated load")
	}
	return join(", ", format.Count(*r.Users, "user", "users"), format.Clip(r.Cache, maxWord))
}

// Prompt reads "4,000 tokens".
func (r listedRow) Prompt() string {
	if r.Context == nil {
		return ""
	}
	if r.Document == records.Shared {
		return whole(*r.Context) + " tokens, shared"
	}
	return whole(*r.Context) + " tokens"
}

// Precision is its quantisation, unless its model's name ends in that.
func (r listedRow) Precision() string {
	if strings.HasSuffix(strings.ToLower(r.Model), strings.ToLower(r.Quantisation)) {
		return ""
	}
	return r.Quantisation
}

// Machine is its hardware as the filters spell it.
func (r listedRow) Machine() string { return phrase(cmp.Or(r.Names.Hardware.Label, r.Hardware)) }

// Build reads "llama.cpp b6400, MTP on".
func (r listedRow) Build() string {
	return join(", ", cmp.Or(phrase(join(" ", r.Engine, r.Version)), "Unknown engine"), phrase(r.Arm()))
}

// subject is what the builds in an experiment usually share.
func (r listedRow) subject() string {
	model := join(" ", phrase(cmp.Or(r.Names.Model.Label, r.Model, "An unnamed model")), format.Clip(r.Quantisation, maxWord))
	return join(" on ", model, r.Machine())
}

func (r listedRow) setupName() string { return r.subject() + " · " + r.Build() }

func (r listedRow) Warnings() []standard.Finding { return r.ofSeverity(standard.Warning) }

// Notes are the codes of its findings that are only worth knowing.
func (r listedRow) Notes() (codes []string) {
	for _, f := range r.ofSeverity(standard.Info) {
		codes = append(codes, f.Code)
	}
	return codes
}

// ofSeverity has one finding of each code.
func (r listedRow) ofSeverity(severity string) (found []standard.Finding) {
	for _, f := range r.Findings {
		if f.Severity == severity && !slices.ContainsFunc(found, func(o standard.Finding) bool { return o.Code == f.Code }) {
			found = append(found, f)
		}
	}
	return found
}

// A shownFigure is a figure as text, with what sets it apart from the usual one.
type shownFigure struct {
	Known, Doubted bool
	Text, Note     string
}

// Figure is one of its figures, by the name of a [standard.Figure].
func (r listedRow) Figure(f standard.Figure) shownFigure {
	v, ok := r.Figures[f]
	if !ok {
		return shownFigure{Text: format.Unknown}
	}
	shown := shownFigure{Known: true, Doubted: r.Doubts.Has(f), Text: format.Figure(v.Value), Note: formulaNotes[v.Metric]}
	if f == standard.Energy {
		shown.Note = cmp.Or(format.Clip(v.Basis, maxWord), "meter unstated")
		if v.Value >= 1e4 && v.Value < 1e15 {
			shown.Text = format.Brief(v.Value)
		}
	}
	return shown
}

// sound is whether its figures can be taken at face value: the load was served, and the record stands.
func (r listedRow) sound(figures ...standard.Figure) bool {
	return r.Doubts&standard.SetOf(figures...) == 0 && r.CellStatus != standard.Limited && r.Badge().Class != "failed" &&
		cmp.Or(r.State, ledger.Current) == ledger.Current && !r.KeyCompromised
}

// A rowTable is records under the columns that lists have.
type rowTable struct {
	Groups     []rowGroup
	Columns    []column
	Selectable bool // for comparison
	OneSetup   bool // so that no row need name it
}

// Any is whether it has a row.
func (t rowTable) Any() bool { return len(t.Groups) > 0 && len(t.Groups[0].Rows) > 0 }

// Width is its number of columns.
func (t rowTable) Width() int {
	if t.Selectable {
		return len(t.Columns) + 4
	}
	return len(t.Columns) + 3
}

// A rowGroup is one ranking, or all the rows of a table that is no ranking.
type rowGroup struct {
	Title, Evidence string
	Rows            []listedRow
}

// A column is a figure in a table.
type column struct {
	quantity
	SortLink string
	Sorted   string // as aria-sort has it
}

// newRowTable has a column for energy only if a row has some, and one for prefill only if a row has no other speed.
func newRowTable(groups ...rowGroup) rowTable {
	t, needed := rowTable{Groups: groups}, standard.SetOf(standard.Decode, standard.TTFT, standard.Throughput)
	for _, group := range groups {
		for _, r := range group.Rows {
			if r.Figure(standard.Energy).Known {
				needed |= standard.SetOf(standard.Energy)
			}
			if r.Figure(standard.Prefill).Known && !r.Figure(standard.Decode).Known && !r.Figure(standard.Throughput).Known {
				needed |= standard.SetOf(standard.Prefill)
			}
		}
	}
	for _, f := range []standard.Figure{standard.Decode, standard.TTFT, standard.Throughput, standard.Prefill, standard.Energy} {
		if needed.Has(f) {
			t.Columns = append(t.Columns, column{quantity: quantities[f]})
		}
	}
	return t
}

func rowsOf(all []Listed) []listedRow {
	rows := make([]listedRow, len(all))
	for i := range all {
		rows[i] = listedRow{&all[i]}
	}
	return rows
}
