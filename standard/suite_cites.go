package standard

import (
	"errors"
	"fmt"
	"slices"

	"github.com/assaybench/assay/records"
)

// siblings are cells of one run.
type siblings map[records.Cell]*Evidence

func index(cells []*Evidence) siblings {
	all := siblings{}
	for _, e := range cells {
		all[e.Outcome.Cell] = e
	}
	return all
}

func roots(cells []*Evidence) (digests []string) {
	for _, e := range cells {
		digests = append(digests, e.Root)
	}
	return digests
}

// Baseline is the cited cell that this one is judged against, or nil.
func (e *Evidence) Baseline() *Evidence {
	cell := e.Outcome.Cell
	cell.Arm = baselineOf(e.Plan, cell.Arm)
	return index(e.Cited)[cell]
}

// cites picks the cells that this one must cite, and reports whether all are at hand. So that evidence
// grows no faster than the run, a cell cites only its baseline's. A tuning's verdict needs more:
// the other cells of its arm, of the baseline and of the best so far, and the last verdict all there are.
func (e *Evidence) cites(others siblings) (cited []*Evidence, complete bool) {
	own := e.Outcome.Cell
	arm := armIndex(e.Plan, own.Arm)
	if !InRounds(own.Suite) || arm == 0 {
		return nil, true
	}
	if !e.holdsVerdict() {
		own.Arm = baselineOf(e.Plan, own.Arm)
		return []*Evidence{others[own]}, others[own] != nil
	}
	cells := suiteCells(e.Plan)
	earlier := cells[:slices.Index(cells, own)]
	if slices.ContainsFunc(earlier, func(cell records.Cell) bool { return others[cell] == nil }) {
		return nil, false
	}
	return e.verdictCites(others, tuning{e.Plan, others}.bestBefore(arm))
}

func (e *Evidence) verdictCites(others siblings, best int) (cited []*Evidence, complete bool) {
	arm := armIndex(e.Plan, e.Outcome.Cell.Arm)
	for _, cell := range suiteCells(e.Plan) {
		if of := armIndex(e.Plan, cell.Arm); cell != e.Outcome.Cell && (of == 0 || of == best || of == arm || e.closesTuning()) {
			cited = append(cited, others[cell])
		}
	}
	return cited, !slices.Contains(cited, nil)
}

// holdsVerdict is true of a candidate's cell with the longest prompt.
func (e *Evidence) holdsVerdict() bool {
	cell := e.Outcome.Cell
	return cell.Suite == records.SuiteTune && cell.Arm != e.Plan.Arms[0].Name && cell.Context == slices.Max(e.Plan.Context)
}

func (e *Evidence) closesTuning() bool {
	return e.holdsVerdict() && e.Outcome.Cell.Arm == e.Plan.Arms[len(e.Plan.Arms)-1].Name
}

// tuning is as much of a tuning as a verdict's cell cites.
func (e *Evidence) tuning() tuning { return tuning{e.Plan, index(e.Reached())} }

// rival is the arm that a verdict is against. The last verdict works it out; the others name it by citing it.
func (e *Evidence) rival() (best int) {
	arm := armIndex(e.Plan, e.Outcome.Cell.Arm)
	if e.closesTuning() {
		return e.tuning().bestBefore(arm)
	}
	for _, cited := range e.Cited {
		if of := armIndex(e.Plan, cited.Outcome.Cell.Arm); of < arm {
			best = max(best, of)
		}
	}
	return best
}

var errCites = errors.New("it does not cite just the cells that the protocol judges it against")

// validateCites checks a loaded cell's citations. The last verdict of a tuning checks every other cell's too,
// and with that, that each candidate was held against the best so far.
func (e *Evidence) validateCites() error {
	others := index(e.Cited)
	due, complete := e.cites(others)
	if e.holdsVerdict() && !e.closesTuning() {
		best := e.rival()
		if due, complete = e.verdictCites(others, best); complete && best > 0 && e.tuning().unfit(best) != "" {
			return fmt.Errorf("it is held against %q, which cannot have been accepted", e.Plan.Arms[best].Name)
		}
	}
	if !complete || !slices.Equal(roots(due), e.Outcome.CitedSHA256) {
		return errCites
	}
	if !InRounds(e.Plan.Suite) {
		return nil
	}
	for _, cell := range e.Reached() {
		words := wordsOf(cell.Outcome.Cell.Context, e.Reached())
		for _, a := range cell.Attempts {
			if err := sameWords(a.Trace, words); err != nil {
				return fmt.Errorf("in %s, %w", cell.Outcome.Cell.ID(), err)
			}
		}
		if cell != e && e.closesTuning() {
			if due, _ := cell.cites(others); !slices.Equal(roots(due), cell.Outcome.CitedSHA256) {
				return fmt.Errorf("it cites %s, and %w", cell.Outcome.Cell.ID(), errCites)
			}
		}
	}
	return nil
}

func sameWords(trace *records.Trace, words int) error {
	if own := trace.Prompt.Words; words > 0 && own != words && (own > 0 || len(trace.Samples) > 0) {
		return fmt.Errorf("a document has %d words, where the other arms and rounds read %d", own, words)
	}
	return nil
}
