package standard

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/assaybench/assay/records"
)

// Verdicts of [Agree].
const (
	Agrees    = "agrees"
	Disagrees = "disagrees"
)

// A trait is something that two records must share before their figures say anything about each other.
type trait struct {
	name  string
	value any
	known bool
}

// traits reads the record alone, corrections included. Servers store their digest, so a change here needs a migration.
func (c *Checked) traits(s Summary) []trait {
	r, text := c.Record, records.OrZero[string]
	plain := func(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }
	weights := slices.Sorted(slices.Values(r.Model.ArtifactSHA256))
	if len(weights) == 0 && s.Model != "" {
		weights = []string{plain(s.Model), plain(s.Quantisation), plain(text(r.Model.WeightsFormat))}
	}
	protocol, document := cmp.Or(s.Protocol, s.Revision), cmp.Or(text(r.Workload.Document), text(r.Settings.Scenario))
	cell := trait{"cell", []any{s.Users, s.Context, s.Cache, document}, s.Users != nil && s.Context != nil}
	if isSuite(protocolSuite(s.Protocol)) {
		cell = trait{"cell", r.Experiment().Cell, true}
	}
	return []trait{
		{"evidence", c.Level, c.Level != Unavailable},
		{"protocol", protocol, protocol != ""},
		{"model", weights, len(weights) > 0},
		{"engine", plain(s.Engine), plain(s.Engine) != ""},
		{"hardware", plain(s.Hardware), plain(s.Hardware) != ""},
		cell,
		{"workload", []any{s.Suite, r.Workload.OutputTokens, r.Workload.Thinking}, true},
	}
}

// silence says why a record can neither confirm nor contradict another, or is "".
func (c *Checked) silence(s Summary) string {
	switch {
	case s.Inferred:
		return "was not run"
	case s.CellStatus == Failed:
		return "failed"
	case s.Limit == Deadline:
		return "ran into its own plan's time limit"
	case s.Suite == records.SuiteRate && c.Level != Reported && strings.HasPrefix(s.Cell, "max-"):
		return "is a search, whose figures are those of the load that it found"
	case c.Level == Reported && s.CellStatus != Limited && s.DecodeTPS == nil: // so that any two have a figure in common
		return "has no speed"
	}
	for _, t := range c.traits(s) {
		if !t.known {
			return "does not give its " + t.name
		}
	}
	return ""
}

// Likeness is a digest that records share exactly when [Unlike] finds nothing between them.
// It is "" for a record that is like no other.
func (c *Checked) Likeness() string {
	s := Summarize(c.Record)
	if c.silence(s) != "" {
		return ""
	}
	traits := map[string]any{}
	for _, t := range c.traits(s) {
		traits[t.name] = t.value
	}
	return digestOf(traits)
}

// Tuning is a digest of the recipe and the engine settings that the record's figures come from.
// Records that are alike may differ in it.
func (c *Checked) Tuning() string {
	return digestOf([]*string{c.Record.Engine.Recipe, c.Record.Settings.AdaptiveVariantSHA256})
}

// Unlike gives the reasons why two records cannot be held to [Agree]. Each is a clause.
func Unlike(a, b *Checked) (reasons []string) {
	for _, c := range []*Checked{a, b} {
		if why := c.silence(Summarize(c.Record)); why != "" {
			reasons = append(reasons, "record "+c.Record.ID+" "+why)
		}
	}
	theirs := b.traits(Summarize(b.Record))
	for i, t := range a.traits(Summarize(a.Record)) {
		if t.known && theirs[i].known && digestOf(t.value) != digestOf(theirs[i].value) {
			reasons = append(reasons, "the "+t.name+" differs")
		}
	}
	return reasons
}

func digestOf(v any) string {
	data, _ := records.Canonical(v) // it came from JSON
	return records.Digest(data)
}

// An Agreement is how two records that are alike bear on each other.
type Agreement struct {
	Verdict string `json:"verdict"`
	// SameOutcome is false if one met a limit that the other did not.
	SameOutcome bool  `json:"same_outcome"`
	Gaps        []Gap `json:"figures"`
}

// A Gap is the distance between two records' values of a figure.
type Gap struct {
	Figure  string  `json:"figure"` // as a [Summary] names it
	This    float64 `json:"this"`
	Other   float64 `json:"other"`
	Allowed float64 `json:"tolerance"` // in the figure's unit
	Within  bool    `json:"within"`
}

// tolerances are shares of the larger value, so that the order of two records does not matter.
// A wait is one event where a speed is a mean of many, and the machine's total includes waits.
var tolerances = []struct {
	figure       string
	of           func(Summary) *float64
	share, floor float64
}{
	{"median_decode_tps", func(s Summary) *float64 { return s.DecodeTPS }, 0.10, 0},
	{"machine_decode_tps", func(s Summary) *float64 { return s.MachineDecodeTPS }, 0.20, 0},
	{"ttft_median_seconds", func(s Summary) *float64 { return s.TTFTMedian }, 0.20, 0.050},
}

// Agree judges two records that are alike. They agree if they met the same limit or none,
// and every headline figure that both have is within its tolerance.
func Agree(this, other Summary) Agreement {
	a := Agreement{Verdict: Agrees, SameOutcome: (this.CellStatus == Limited) == (other.CellStatus == Limited) && this.Limit == other.Limit}
	for _, t := range tolerances {
		if x, y := t.of(this), t.of(other); x != nil && y != nil {
			allowed := max(t.share*max(math.Abs(*x), math.Abs(*y)), t.floor)
			a.Gaps = append(a.Gaps, Gap{t.figure, *x, *y, allowed, math.Abs(*x-*y) <= allowed})
		}
	}
	if !a.SameOutcome || slices.ContainsFunc(a.Gaps, func(g Gap) bool { return !g.Within }) {
		a.Verdict = Disagrees
	}
	return a
}
