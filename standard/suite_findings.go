package standard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assaybench/assay/records"
)

// A queue grows if, in every window, the last third of the requests wait this many times as long as the first, and this much longer.
const (
	growingRatio   = 3
	growingSeconds = 1
	growingAmong   = 12 // requests in the smallest window that can show it
)

// suite reviews a cell of compare, batch, tune or rate that has figures.
func (f *findings) suite(e *Evidence, r *review) {
	if !e.inSuite() {
		return
	}
	f.failures(r)
	f.cacheHits(e, r)
	switch {
	case InRounds(e.Plan.Suite):
		f.answersDiffer(e)
	case e.Selected().Trace.Turn.Rate > 0:
		f.queueGrowing(e.timedWaves())
	default:
		f.queued(e)
	}
}

func (f *findings) cacheHits(e *Evidence, r *review) {
	timed, hits := e.timedWaves(), []stream(nil)
	for _, w := range timed {
		hits = append(hits, w.cacheHits()...)
	}
	switch {
	case len(hits) > 0:
		f.add("cache-suspected", Warning, "The engine says that %d of %d prompts came partly from its cache, up to %.0f tokens of one. Start it with prefix caching off.",
			len(hits), len(streamsOf(timed)), *round(highest(each(hits, stream.cachedTokens))))
	case InRounds(e.Plan.Suite) && slices.ContainsFunc(timed, timedWave.cacheUnverified):
		f.cacheSuspected(r, nil) // only rounds repeat a prompt
	}
}

func (f *findings) answersDiffer(e *Evidence) {
	own := e.outputs()
	if n := distinct(own); n > 1 {
		from := own[0].Tokens
		for _, other := range own[1:] {
			from = min(from, MatchOutputs(own[0], other).CommonPrefix)
		}
		f.add("output-differs", Warning, "The same prompt gave %d different outputs over %d rounds, from token %d.", n, len(own), from+1)
	}
	baseline := e.Baseline()
	if baseline == nil || baseline.Selected() == nil {
		return
	}
	m := matchRounds([]*Evidence{e}, []*Evidence{baseline})
	if m.Identical {
		return
	}
	severity, why := Warning, "so they did not time the same work"
	if !slices.Equal(e.Setup.Model.SHA256, baseline.Setup.Model.SHA256) {
		severity, why = Info, "as it may with other weights"
	}
	f.add("output-differs", severity, "The output differs from that of %s from token %d (%d of %d tokens agree), %s.",
		baseline.Outcome.Cell.Arm, m.CommonPrefix+1, m.Agreeing, m.Tokens, why)
}

func (f *findings) queued(e *Evidence) {
	trace := e.Selected().Trace
	least, low := e.lowOverlap(trace)
	if !low || e.covered(trace.Limits) || len(allStreams(trace)) < requestsIn(e.timedWaves()) {
		return
	}
	why := "The engine may lack slots or KV space for all."
	if below(trace.Limits.Slots, trace.Turn.Users) {
		why = fmt.Sprintf("The engine had %d slots.", trace.Limits.Slots)
	}
	f.add("requests-queued", Info, "Only %d of %d requests were decoding at once, so the others' waits include a queue. %s", least, trace.Turn.Users, why)
}

func (f *findings) queueGrowing(timed []timedWave) {
	var early, late []float64
	for _, w := range timed {
		waits := each(streams(w.Sample), stream.ttft)
		if len(waits) < growingAmong {
			return
		}
		first, last := *round(median(waits[:len(waits)/3])), *round(median(waits[len(waits)-len(waits)/3:]))
		if last < max(growingRatio*first, first+growingSeconds) {
			return
		}
		early, late = append(early, first), append(late, last)
	}
	f.add("queue-growing", Warning, "Waits grew from %s s early in a window to %s s late in it, so a longer run at this rate would do worse.",
		about(middle(early)), about(middle(late)))
}

// checks reviews any record's quality. A small model fails a question; only an engine fails to read or to recover.
func (f *findings) checks(all []records.Check) {
	all = slices.DeleteFunc(all, func(c records.Check) bool { return c.Case == records.CaseCandidate })
	severity, cases, failed := Info, []string(nil), 0
	for _, c := range all {
		if c.Passed {
			continue
		}
		if failed++; !slices.Contains(cases, c.Case) && len(cases) < len(checkRequests) {
			cases = append(cases, c.Case)
		}
		if c.Case == caseRecovery || c.FullInput != nil && !*c.FullInput {
			severity = Warning
		}
	}
	if failed > 0 {
		f.add("check-failed", severity, "%d of %d checks failed: %.200s.", failed, len(all), strings.Join(cases, ", "))
	}
}
