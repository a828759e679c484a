package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/assaybench/assay/standard"
)

func (c *Cell) conclude(t Thresholds) {
	switch {
	case c.A == nil:
		c.Outcome, c.Verdict = Missing, "missing from A"
	case c.B == nil:
		c.Outcome, c.Verdict = Missing, "missing from B"
	case c.Unlike != nil:
		c.Outcome, c.Verdict = Unlike, "not comparable ("+strings.Join(c.Unlike, "; ")+")"
	default:
		c.weigh(t)
	}
	switch c.Status = Undecided; c.Outcome {
	case Slower, Changed, Broken:
		c.Status = Regression
	case Same, Faster:
		c.Status = Pass
	case Missing:
		if t.AllowMissing {
			c.Status = Pass
		}
	}
}

// weigh gives the verdict on two results that are alike.
func (c *Cell) weigh(t Thresholds) {
	outcome, words := c.speed(t)
	fewer, fewerWords := fewerGood(c.A, c.B, t)
	if fewer == Slower || fewer == Inconclusive && outcome != Slower {
		outcome = fewer
	}
	parts := append(slices.Clone(c.Faults), fewerWords, words)
	if c.B.Status != standard.Failed && len(c.B.Measures) > 0 || c.Output.Outcome == Changed {
		parts = append(parts, c.Output.String())
	}
	if b := c.B; len(Tallies(c.A.Checks)) > 0 && len(Tallies(b.Checks)) == 0 && b.Status == standard.Measured {
		if parts = append(parts, "checks not run"); outcome != Slower {
			outcome = Inconclusive
		}
	}
	c.Verdict = strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ", ")
	output := c.Output.Outcome
	switch c.Outcome = outcome; {
	case len(c.Faults) > 0:
		c.Outcome = Broken
	case outcome == Slower || t.Output == OutputIgnored:
	case output == Changed:
		c.Outcome = Changed
	case output == Inconclusive, output == Unlike && (t.Output == OutputRequired || len(t.Tolerance) == 0):
		c.Outcome = Inconclusive
	}
}

// speed is the outcome of the figures that decide, and the words for it.
func (c *Cell) speed(t Thresholds) (Outcome, string) {
	a, b := c.A, c.B
	switch {
	case b.trouble() > a.trouble() && len(b.Measures) == 0:
		return Broken, ""
	case b.Status == standard.Failed && a.Status == standard.Failed:
		return Inconclusive, "failed on both sides"
	case b.Status == standard.Limited && a.Status == standard.Limited && len(a.Measures) == 0:
		return Same, "limited on both sides"
	case b.trouble() < a.trouble() && len(a.Measures) == 0 && b.Status == standard.Measured:
		return Same, "now measured (was " + a.Status + ")"
	case a.is(b) && len(c.RecordsA) == 1 && len(c.RecordsB) == 1 && len(a.Measures) > 0:
		return Same, "the same record"
	case len(t.Tolerance) == 0:
		return Same, "speed not judged"
	case a.Search != "":
		return searched(a, b, t)
	}
	if a.Status != standard.Measured && b.trouble() <= a.trouble() {
		c.note("A was %s, and B is %s", a.Status, b.Status)
	}
	slower, faster := c.foremost(Slower), c.foremost(Faster)
	open := cmp.Or(c.foremost(Inconclusive), c.foremost(Unlike), c.foremost(Missing))
	switch unproven := c.foremost(Unproven); {
	case slower != nil && faster != nil:
		return Slower, slower.words(true) + " but " + faster.words(true)
	case slower != nil:
		return Slower, slower.words(false)
	case open != nil && faster != nil:
		return Inconclusive, faster.words(true) + " but " + open.doubt()
	case open != nil:
		return Inconclusive, c.question(open)
	case faster != nil:
		return Faster, faster.words(false)
	case c.foremost(Same) != nil:
		return Same, c.sameSpeed()
	case unproven != nil:
		return Inconclusive, c.question(unproven)
	}
	return Inconclusive, "no figure to compare"
}

// question words a figure that is left open, after any gain that shows but is not proved.
func (c *Cell) question(open *Change) string {
	at := slices.IndexFunc(c.Figures, func(f *Change) bool {
		return f.Decides && f.Ratio != nil && -f.slowdown(*f.Ratio) > max(defaultTolerance, f.least)
	})
	switch {
	case at < 0:
		return open.doubt()
	case c.Figures[at] == open:
		return fmt.Sprintf("perhaps %s (%s)", open.words(true), open.Reason)
	}
	return "perhaps " + c.Figures[at].words(true) + ", but " + open.doubt()
}

// sameSpeed owns up to a change that was let through, a slowdown first.
func (c *Cell) sameSpeed() string {
	var worst *Change
	for _, f := range c.Figures {
		if f.Decides && f.Outcome == Same && f.Reason != "" && (worst == nil || f.slowdown(*f.Ratio) > worst.slowdown(*worst.Ratio)) {
			worst = f
		}
	}
	if worst == nil {
		return "same speed"
	}
	return fmt.Sprintf("%s (%s)", worst.words(false), worst.Reason)
}

// foremost is the deciding figure that speaks for an outcome: the first, unless a later one moved over twice as far.
func (c *Cell) foremost(outcome Outcome) (best *Change) {
	size := func(f *Change) float64 {
		if outcome == Inconclusive { // the question is whether it is slower
			return max(f.slowdown(*f.Ratio), 0)
		}
		return math.Abs(math.Log(*cmp.Or(f.Ratio, new(1.0))))
	}
	for _, f := range c.Figures {
		// A figure of zero on both sides, such as a time too short to print, asks no question.
		if f.Decides && f.Outcome == outcome && (f.Ratio != nil || !f.weak || *f.A != *f.B) && (best == nil || size(f) > 2*size(best)) {
			best = f
		}
	}
	return best
}

// FigureName is what a sentence calls a figure.
func FigureName(f standard.Figure) string {
	return cmp.Or(map[standard.Figure]string{standard.TTFT: "first token", standard.Latency: "request time", standard.Energy: "tokens per kWh"}[f], string(f))
}

// words tell a change. One person's speed is what "faster" means, so it is named only beside another figure.
func (c *Change) words(named bool) string {
	size, slower := Percent(math.Abs(*c.Ratio-1)), c.slowdown(*c.Ratio) > 0
	way := map[bool]string{true: " slower", false: " faster"}[slower]
	switch {
	case c.Figure == standard.Decode && !named:
		return size + way
	case c.Figure == standard.TTFT && slower:
		return size + " slower to the first token"
	case c.Figure == standard.TTFT:
		return size + " less time to the first token"
	case c.Figure == standard.Latency && slower:
		return size + " slower over the whole request"
	case c.Figure == standard.Latency:
		return size + " less time for the whole request"
	case c.Figure == standard.Energy:
		return size + map[bool]string{true: " fewer", false: " more"}[slower] + " tokens per kWh"
	}
	return size + way + " in " + FigureName(c.Figure)
}

func (c *Change) doubt() string {
	if c.Ratio == nil || math.Abs(*c.Ratio-1) < 0.01 || c.Outcome == Inconclusive && c.slowdown(*c.Ratio) < 0 {
		return fmt.Sprintf("%s unclear (%s)", FigureName(c.Figure), c.Reason)
	}
	return fmt.Sprintf("perhaps %s (%s)", c.words(true), c.Reason)
}

// Percent writes a share in whole percent, or with one decimal below 10%.
func Percent(share float64) string {
	if math.Abs(share) >= 0.0995 {
		return fmt.Sprintf("%.0f%%", share*100)
	}
	return strconv.FormatFloat(math.Round(share*1000)/10+0, 'f', -1, 64) + "%"
}

// Signed is [Percent] with its sign.
func Signed(share float64) string {
	text := Percent(math.Abs(share))
	if text == "0%" {
		return "±0%"
	}
	return map[bool]string{true: "−", false: "+"}[share < 0] + text
}

func (r *Report) conclude() {
	counts, statuses, cells := map[Outcome]int{}, map[string]bool{}, 0
	for _, p := range r.Pairs {
		for _, c := range p.Cells {
			counts[c.Outcome]++
			statuses[c.Status], cells = true, cells+1
		}
	}
	var parts []string
	for _, kind := range []struct {
		outcome Outcome
		words   string
	}{
		{Broken, "broken"}, {Slower, "slower"}, {Changed, "with different output"}, {Inconclusive, "inconclusive"},
		{Unlike, "not comparable"}, {Missing, "missing"}, {Faster, "faster"}, {Same, "no worse"},
	} {
		if n := counts[kind.outcome]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, kind.words))
		}
	}
	r.Summary = fmt.Sprintf("%d %s: %s", cells, english.PluralWord(cells, "cell", ""), strings.Join(parts, ", "))
	switch {
	case statuses[Regression]:
		r.Status = Regression
	case counts[Missing] == cells:
		r.Status, r.Summary = Undecided, "No cell is on both sides, so there is nothing to compare"
	case statuses[Undecided]:
		r.Status = Undecided
	default:
		r.Status = Pass
	}
}
