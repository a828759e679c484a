package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard/compare"
)

// candidates gives a tuning's answer, and the reason for each verdict.
func (s sheet) candidates() {
	rows, reasons := [][]string{{"candidate", "verdict", "tokens that agree", "common prefix", "decode tok/s"}}, []string(nil)
	for _, v := range verdicts(s.arms) {
		verdict := map[bool]string{true: "accepted", false: "rejected"}[v.Passed]
		rows = append(rows, []string{v.Candidate, verdict, cmp.Or(percent(v.Agreement), display.Unknown), number(v.CommonPrefix), display.Figure(v.DecodeTPS)})
		if v.Reason != "" {
			reasons = append(reasons, v.Candidate+": "+v.Reason)
		}
	}
	switch s.Winner {
	case "":
	case s.arms[0].Arm:
		s.Paragraph("No candidate was accepted, so the winner is " + s.Winner + ".")
	default:
		s.Paragraph("The winner is " + s.Winner + ".")
	}
	if len(rows) > 1 {
		s.Table(rows)
		s.List(reasons)
	}
}

// outputs sets each cell's answers, and its speed, against its baseline's.
func (s sheet) outputs() {
	s.table("The outputs:",
		column{heading: "SHA-256", of: func(c Cell) string {
			hashes := distinct(c.Outputs, func(hash string) string { return fmt.Sprintf("%.8s", hash) })
			if len(hashes) > few {
				hashes = append(hashes[:few], "…")
			}
			return strings.Join(hashes, " ")
		}},
		column{heading: "over the rounds", of: func(c Cell) string {
			switch n := len(slices.Compact(slices.Sorted(slices.Values(c.Outputs)))); {
			case len(c.Outputs) < 2:
				return ""
			case n > 1:
				return fmt.Sprintf("%d different", n)
			}
			return "identical"
		}},
		column{heading: "tokens as the baseline's", of: func(c Cell) string { return percent(c.Figures.whole(records.MetricAgreement)) }},
		column{heading: "drafts accepted", of: func(c Cell) string {
			if c.drafted == 0 {
				return percent(c.result.DraftAcceptance)
			}
			return fmt.Sprintf("%s of %d", percent(c.result.DraftAcceptance), c.drafted)
		}},
	)

	against := s.againstBaselines()
	s.table("Against "+s.baselineName()+":",
		column{heading: "request time saved", of: func(c Cell) string {
			if saved := c.Figures.whole(records.MetricTimeSaved); saved != nil && c.Suite == records.SuiteCompare {
				return fmt.Sprintf("%.1f%%", *saved)
			}
			return ""
		}},
		column{heading: "verdict", of: func(c Cell) string { return against[c.ID] }},
	)
}

// againstBaselines has the verdicts of `assay compare`, by record. A tuning that Assay ran has verdicts of its own.
func (s sheet) againstBaselines() map[string]string {
	if s.plan != nil && s.plan.Suite == records.SuiteTune {
		return nil
	}
	results, byRecord := make([]*compare.Result, len(s.cells)), map[string]string{}
	for i, c := range s.cells {
		results[i] = c.result
	}
	for _, pair := range compare.Within(compare.Arms(results), compare.Defaults()).Pairs {
		for _, cell := range pair.Cells {
			if cell.A != nil && len(cell.RecordsB) > 0 {
				byRecord[cell.RecordsB[0]] = cell.Verdict
			}
		}
	}
	return byRecord
}

func (s sheet) baselineName() string {
	if names := distinct(s.arms, func(a *Setup) string { return a.Baseline }); len(names) == 1 {
		return names[0]
	}
	var pairs []string
	for _, arm := range s.arms {
		if arm.Baseline != arm.Arm && arm.Baseline != "" {
			pairs = append(pairs, arm.Arm+" against "+arm.Baseline)
		}
	}
	return "each arm's baseline (" + strings.Join(pairs, "; ") + ")"
}

// checks is one sentence unless some failed.
func (s sheet) checks() {
	var all []records.Check
	for _, c := range s.cells {
		all = append(all, c.Checks...)
	}
	all = slices.DeleteFunc(all, func(c records.Check) bool { return c.Case == records.CaseCandidate })
	cases := distinct(all, func(c records.Check) string { return c.Case })
	if len(all) > 0 && !slices.ContainsFunc(all, func(c records.Check) bool { return !c.Passed }) {
		s.Paragraph(fmt.Sprintf("All %d checks passed: %s.", len(all), strings.Join(cases, ", ")))
		return
	}
	var columns []column
	for _, name := range cases {
		columns = append(columns, column{heading: name, of: func(c Cell) string { return c.passed(name) }})
	}
	s.table("The checks, which a small model may fail on a sound engine:", columns...)
}

func (c Cell) passed(name string) string {
	var passed, ran int
	var read string
	for _, check := range c.Checks {
		if check.Case != name {
			continue
		}
		if ran++; check.Passed {
			passed++
		}
		if check.FullInput != nil {
			read = map[bool]string{true: ", read all", false: ", cut short"}[*check.FullInput]
		}
	}
	switch {
	case ran == 0:
		return ""
	case passed == ran:
		return "pass" + read
	case passed == 0:
		return "fail" + read
	}
	return outOf(passed, ran) + read
}

func (c Cell) failedChecks() (reasons []string) {
	for _, check := range c.Checks {
		if !check.Passed && check.Case != records.CaseCandidate && check.Reason != "" {
			reasons = append(reasons, check.Case+" failed. "+check.Reason)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(reasons)))
}
