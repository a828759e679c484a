package web

import (
	"cmp"
	"io"
	"regexp"
	"slices"

	"github.com/assaybench/assay/standard/compare"
)

// MaxSides is how many records or setups one page compares.
const MaxSides = 6

// A ComparePage sets records or setups side by side. With fewer than two, it helps to choose them.
type ComparePage struct {
	Sides    []Side   // the first is the baseline
	Problems []string // with what was asked for and is not among them

	ServerURL string // for the command that gives the same verdict

	Search      string
	Offers      []Offer
	Experiments []Offer
}

// A Side is one record, or the records of a setup.
type Side struct {
	ID      string // as the page's address names it
	IsSetup bool
	Partial bool // the setup has more records than these
	Entries []Entry
}

// An Offer is a record, a setup or an experiment that a reader might choose.
type Offer struct {
	ID, Title string // the title is an experiment's, or else the name of an arm
	Row       Row    // the record, or one of its records
	IsSetup   bool
}

// Compare writes the comparison page.
func Compare(w io.Writer, p ComparePage) error { return render(w, "compare", newCompareView(p)) }

type compareView struct {
	ComparePage
	Cards   []sideCard
	Full    bool
	Sheet   *sheet
	Remarks sheetRemarks
	Command string
}

type sideCard struct {
	Side
	Letter, Arm, Workload   string
	Style                   int
	Row                     Row
	Link, Experiment        string
	WithoutLink, AsBaseline string
}

func newCompareView(p ComparePage) compareView {
	p.Sides = slices.DeleteFunc(slices.Clone(p.Sides), func(s Side) bool { return len(s.Entries) == 0 })
	p.Sides = p.Sides[:min(len(p.Sides), MaxSides)]
	v := compareView{ComparePage: p, Full: len(p.Sides) == MaxSides}
	var ids []string
	for _, side := range p.Sides {
		ids = append(ids, side.ID)
	}
	var baseline compare.Arm
	var contenders []*contender
	var entries []Entry
	for i, side := range p.Sides {
		card, arm := newSideCard(side, i, ids), compare.Arm{}
		arm.Name = card.Letter + ": " + cmp.Or(card.Arm, side.Entries[0].result.Engine, side.Entries[0].result.Model, "unnamed")
		for _, e := range side.Entries {
			arm.Results = append(arm.Results, e.result)
		}
		slices.SortStableFunc(arm.Results, compare.Order)
		if contenders = append(contenders, newContender(arm.Name, i, judged(baseline, arm), side.Entries)); i == 0 {
			baseline = arm
		}
		v.Cards, entries = append(v.Cards, card), append(entries, side.Entries...)
	}
	if len(contenders) > 1 {
		v.Sheet, v.Remarks = newSheet("", contenders), remarksOn(entries)
		v.Command = compareCommand(ids[:2], p.ServerURL)
	}
	return v
}

// typeable is an id that the command would not take for a path or a flag. A foreign record's ids are any text.
var typeable = regexp.MustCompile(`^\w[\w -]*(@[\pL\pN_ .,&-]+)?$`)

func compareCommand(ids []string, server string) string {
	if server == "" || !typeable.MatchString(ids[0]) || !typeable.MatchString(ids[1]) {
		return ""
	}
	return join(" ", "assay compare", shellWord(ids[0]), shellWord(ids[1]), "--server", shellWord(server))
}

func newSideCard(side Side, i int, ids []string) sideCard {
	first, others := side.Entries[0], slices.Delete(slices.Clone(ids), i, i+1)
	card := sideCard{
		Side: side, Letter: string(rune('A' + i)), Arm: first.result.Experiment.Arm, Style: i, Row: first.Row,
		Link: recordLink(first.Row), Experiment: experimentLink(first.result.Experiment.ID), WithoutLink: compareLink(others),
	}
	if i > 0 {
		card.AsBaseline = compareLink(append([]string{side.ID}, others...))
	}
	if !side.IsSetup {
		card.Workload = workloadOf(first.result)
	} else {
		card.Link = publishersSetup(first.Row.Setup, first.Row.SubmittedBy)
	}
	return card
}
