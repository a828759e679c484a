// Package capacity answers a buyer's question: which setups serve this many people, with prompts
// this long, this well? It does no I/O.
//
// A verdict rests on one measured cell that is at least as demanding as the question, and on that
// cell's worst sample. Nothing is interpolated, and a figure that a finding doubts decides nothing.
package capacity

import (
	"cmp"
	"iter"
	"slices"

	"github.com/assaybench/assay/records"
)

// A Question is a load, and what each person under it must get. A target of zero is none.
type Question struct {
	Users   int     `json:"users"`
	Context int     `json:"context"`
	Cache   string  `json:"cache"`
	MinTPS  float64 `json:"min_tps,omitzero"`
	MaxTTFT float64 `json:"max_ttft,omitzero"` // seconds
}

// A Verdict is what a setup's records say to a question.
type Verdict string

// The verdicts.
const (
	Meets      Verdict = "meets"
	Misses     Verdict = "misses"
	Unmeasured Verdict = "unmeasured"
)

// maxWeighed is how many of a setup's cells that miss are held against each one that meets.
// A verdict that would need more is a miss.
const maxWeighed = 256

// Sort gives each setup its verdict, and returns for each the one cell that shows why, in the
// order of [Question.Compare]. A setup is the cells with one Series.
func (q Question) Sort(cells iter.Seq[*Cell]) map[Verdict][]*Cell {
	setups, whole := map[int64][]*Brief{}, map[*Brief]*Cell{}
	for c := range cells {
		b := new(c.Brief())
		setups[c.Series], whole[b] = append(setups[c.Series], b), c
	}
	witnesses, sorted := map[Verdict][]*Brief{}, map[Verdict][]*Cell{}
	for _, setup := range setups {
		verdict, witness := q.Weigh(setup)
		witnesses[verdict] = append(witnesses[verdict], witness)
	}
	for verdict, all := range witnesses {
		slices.SortFunc(all, q.Compare)
		for _, witness := range all {
			sorted[verdict] = append(sorted[verdict], whole[witness])
		}
	}
	return sorted
}

// Compare orders the witnesses of one verdict. The recomputed come first, then the loads nearest to
// the question's; speed orders only those of one load and one Ranking.
func (q Question) Compare(a, b *Brief) int {
	return cmp.Or(first(a.recomputed, b.recomputed), q.load().nearer(a.load, b.load), cmp.Compare(a.ranking, b.ranking),
		cmp.Compare(b.speed, a.speed), cmp.Compare(b.Place, a.Place))
}

// Weigh gives the verdict on a setup of one or more cells, and its witness: the nearest cell that meets, unless
// the same load or a lighter one missed. Neither a second run nor a lucky heavier cell hides a miss.
// Failing that it is the nearest that misses, or else the nearest of all.
func (q Question) Weigh(setup []*Brief) (Verdict, *Brief) {
	asked, deciding := q.load(), make([]judged, 0, 32)
	for _, b := range setup {
		if verdict := q.judge(b); verdict != unmeasured {
			deciding = append(deciding, judged{b, verdict == misses})
		}
	}
	if len(deciding) == 0 {
		return Unmeasured, slices.MinFunc(setup, func(a, b *Brief) int { return cmp.Or(asked.nearer(a.load, b.load), cmp.Compare(b.Place, a.Place)) })
	}
	order := func(a, b judged) int {
		if nearer := asked.nearer(a.load, b.load); nearer != 0 {
			return nearer
		}
		return cmp.Or(first(a.misses, b.misses), cmp.Compare(a.speed, b.speed), cmp.Compare(b.Place, a.Place))
	}
	nearest := slices.MinFunc(deciding, order)
	if !nearest.misses {
		return Meets, nearest.Brief
	}
	// Usually that miss rules out every other cell, and nothing needs sorting.
	if slices.ContainsFunc(deciding, func(c judged) bool { return !c.misses && !c.covers(nearest.load) }) {
		slices.SortFunc(deciding, order)
		missed := make([]load, 0, 32)
		for _, c := range deciding {
			if c.misses {
				missed = append(missed, c.load)
			} else if len(missed) <= maxWeighed && !slices.ContainsFunc(missed, c.covers) {
				return Meets, c.Brief
			}
		}
	}
	return Misses, nearest.Brief
}

type judged struct {
	*Brief
	misses bool
}

// A grade is a [Verdict] as a number. That of several tests together is the highest.
type grade uint8

const (
	meets grade = iota
	unmeasured
	misses
)

var verdicts = [...]Verdict{meets: Meets, unmeasured: Unmeasured, misses: Misses}

// judge is what one cell says by itself. One sound figure is enough to miss; to meet takes them all.
func (q Question) judge(b *Brief) grade {
	switch {
	case b.limited && b.load == q.load():
		return misses
	case !b.measured || !b.covers(q.load()):
		return unmeasured
	}
	return max(gradeOf(true, b.answered), q.atOnce(b), q.speed(b), q.wait(b))
}

// atOnce holds the standard's rule that no cell serves more people at once than its overlap.
func (q Question) atOnce(b *Brief) grade {
	if q.Users == 1 {
		return gradeOf(b.timed, true)
	}
	return gradeOf(b.hasOverlap, b.overlap >= q.Users)
}

func (q Question) speed(b *Brief) grade {
	if q.MinTPS == 0 {
		return meets
	}
	return gradeOf(b.hasSpeed, b.speed >= q.MinTPS)
}

func (q Question) wait(b *Brief) grade {
	if q.MaxTTFT == 0 {
		return meets
	}
	return gradeOf(b.hasWait, b.wait <= q.MaxTTFT)
}

func gradeOf(known, met bool) grade {
	switch {
	case !known:
		return unmeasured
	case met:
		return meets
	}
	return misses
}

type load struct {
	users, context int
	cold           bool
}

func (q Question) load() load { return load{q.Users, q.Context, q.Cache != records.Warm} }

func (c *Cell) load() load { return load{c.Users, c.Context, c.Cache != records.Warm} }

// covers reports whether l is at least as demanding as other. A cold cache is the more demanding.
func (l load) covers(other load) bool {
	return l.users >= other.users && l.context >= other.context && (l.cold || !other.cold)
}

// nearer orders loads by how closely they bear on l: those that cover it, lightest first, and then
// the others, by how much of it they do cover. A load comes before any other that covers it and l.
func (l load) nearer(x, y load) int {
	if by := first(x.covers(l), y.covers(l)); by != 0 {
		return by
	}
	if a, b := l.shared(x), l.shared(y); a != b {
		return cmp.Compare(b, a)
	}
	if x.cold != y.cold {
		return first(x.cold == l.cold, y.cold == l.cold)
	}
	if a, b := x.users*x.context, y.users*y.context; a != b {
		return cmp.Compare(a, b)
	}
	return cmp.Compare(x.users, y.users)
}

func (l load) shared(other load) int {
	return min(l.users, other.users) * min(l.context, other.context)
}

// first orders true before false.
func first(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
