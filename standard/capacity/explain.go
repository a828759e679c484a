package capacity

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/assaybench/assay/standard"
)

// An Answer is what one cell says to a question, counted in people. Every figure is that of its
// worst sample. One that is unknown, doubted or from a cell that does not cover the load is nil.
type Answer struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"` // such as "11 of 32 reached 15 tok/s."
	// Heavier is true when the cell was more demanding than the question, so that the load itself may fare better.
	Heavier bool `json:"heavier"`

	People      int      `json:"people"`  // in the cell
	Reached     *int     `json:"reached"` // the speed asked for; nil if none was
	InTime      *int     `json:"in_time"` // had their first token within the wait asked for; nil if none was
	AtOnce      *int     `json:"at_once"`
	SlowestTPS  *float64 `json:"slowest_tps"`
	LongestWait *float64 `json:"longest_wait_seconds"`
}

// Explain puts a cell's verdict into numbers and words. No word of it is a publisher's.
func (q Question) Explain(p Profile) Answer {
	b := new(p.Brief())
	a := Answer{Verdict: verdicts[q.judge(b)], People: p.Users}
	covers := p.load().covers(q.load())
	a.Heavier = covers && p.load() != q.load()
	if !covers || p.Status != standard.Measured {
		a.Reason = q.withoutFigures(&p.Cell, a.Verdict)
		return a
	}
	if q.atOnce(b) != unmeasured {
		a.AtOnce = p.Overlap
	}
	if b.hasSpeed {
		if a.SlowestTPS = p.SlowestTPS; q.MinTPS > 0 {
			a.Reached = countUntil(p.Speeds, func(speed float64) bool { return speed < q.MinTPS })
		}
	}
	if b.hasWait {
		a.LongestWait = p.LongestWait
		late := countUntil(p.Waits, func(wait float64) bool { return wait > q.MaxTTFT })
		switch {
		case q.MaxTTFT == 0:
		case q.wait(b) == meets:
			a.InTime = &a.People
		case *late < len(p.Waits): // a foreign record may give only its longest wait
			a.InTime = late
		}
	}
	a.Reason = strings.Join(q.sentences(p, b, a), " ")
	return a
}

func countUntil(values []float64, stop func(float64) bool) *int {
	if i := slices.IndexFunc(values, stop); i >= 0 {
		return &i
	}
	return new(len(values))
}

func (q Question) sentences(p Profile, b *Brief, a Answer) (all []string) {
	say := func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) }
	of := func(n int) string { return whole(n) + " of " + whole(p.Users) }
	lacks := func(figure standard.Figure, what string) {
		if p.Doubts.Has(figure) {
			say("The finding %s doubts %s.", p.Doubters[figure], what)
		} else {
			say("The record does not give %s.", what)
		}
	}
	if p.Unanswered > 0 {
		say("%s got no answer.", of(p.Unanswered))
	}
	switch {
	case a.Reached != nil:
		say("%s reached %s tok/s.", of(*a.Reached), exactly(q.MinTPS))
	case q.MinTPS > 0:
		lacks(standard.Decode, "each person's speed")
	}
	switch {
	case a.InTime != nil:
		say("%s had their first token within %s s.", of(*a.InTime), exactly(q.MaxTTFT))
	case q.wait(b) == misses:
		say("Not all %s had their first token within %s s: the longest wait was %s s.", whole(p.Users), exactly(q.MaxTTFT), roundedUp(*p.LongestWait))
	case q.MaxTTFT > 0:
		lacks(standard.TTFT, "the longest wait")
	}
	switch atOnce := q.atOnce(b); {
	case atOnce == misses:
		say("Only %s were being answered at any one time.", of(*p.Overlap))
	case !b.timed:
		if len(all) == 0 {
			lacks(standard.Decode, "its timings")
		}
	case atOnce == unmeasured:
		say("The record does not say how many were answered at once.")
	case len(all) == 0:
		say("%s got an answer.", of(p.Users))
	}
	return all
}

var limits = map[string]string{
	standard.ContextLimit:  "the prompts did not fit the engine's window",
	standard.MemoryLimit:   "the engine ran out of memory",
	standard.Deadline:      "the answers were not finished at the time limit",
	standard.Serialization: "some had to wait for others to finish",
	standard.CacheLimit:    "the documents did not stay in the cache",
}

func (q Question) withoutFigures(c *Cell, verdict Verdict) string {
	limit := cmp.Or(limits[c.Limit], "the record does not say which")
	if verdict == Misses {
		return fmt.Sprintf("It met a limit with this very load: %s.", limit)
	}
	nearest := "The nearest cell is " + c.load().String()
	if c.load() == q.load() {
		nearest = "This load has a record"
	}
	switch c.Status {
	case standard.Limited:
		return fmt.Sprintf("%s, which met a limit: %s.", nearest, limit)
	case Inferred:
		return nearest + ", which was not run, since a lighter load had met a limit."
	case standard.Failed:
		return nearest + ", which failed."
	}
	return nearest + ", which is less demanding."
}

// String reads "32 people on 4,000-token prompts with a cold cache".
func (q Question) String() string { return q.load().String() }

// Wanted is [Question.String] with the targets.
func (q Question) Wanted() string {
	var targets []string
	if q.MinTPS > 0 {
		targets = append(targets, exactly(q.MinTPS)+" tok/s")
	}
	if q.MaxTTFT > 0 {
		targets = append(targets, "a first token within "+exactly(q.MaxTTFT)+" s")
	}
	switch {
	case len(targets) == 0:
		return q.String()
	case q.Users == 1:
		return q.String() + ", getting " + strings.Join(targets, " and ")
	}
	return q.String() + ", each getting " + strings.Join(targets, " and ")
}

func (l load) String() string {
	people, cache := "1 person", "warm"
	if l.users != 1 {
		people = whole(l.users) + " people"
	}
	if l.cold {
		cache = "cold"
	}
	return fmt.Sprintf("%s on %s-token prompts with a %s cache", people, whole(l.context), cache)
}

func whole(n int) string { return humanize.Comma(int64(n)) }

// exactly writes a target as it was asked.
func exactly(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

// roundedUp never makes a wait that missed its target look as if it met it.
func roundedUp(seconds float64) string {
	return strconv.FormatFloat(min(math.Ceil(seconds*100)/100, math.Ceil(seconds)), 'g', 12, 64)
}
