package standard

import (
	"fmt"
	"slices"

	"github.com/assaybench/assay/records"
)

// A Wave is the requests of one sample.
type Wave struct {
	Name string // for people, such as "batch 2 of 3"
	Asks []Ask  // in the order in which they are due
}

// An Ask is one greedy, streamed request. Its Nonce and Question go into the trace.
type Ask struct {
	Prompt      string
	Nonce       string
	Question    int
	AfterMicros int64 // from the wave's release until it is due
	MaxTokens   int
	CancelAfter int // hang up after this many token events; 0 reads to the end

	Thinking   bool
	NoCache    bool // the prompt comes again, so the engine must be told not to use its cache
	MayStop    bool // the answer ends where the model ends it
	KeepTokens bool // the trace is to hold each event's length, and token ids where they come free
}

// Wave is what to send after the samples that the trace has, once its prompt is sized.
// It reports false when the attempt is over.
func (t Task) Wave(trace *records.Trace) (Wave, bool) {
	e, i := t.evidence, len(trace.Samples)
	if !e.continues(trace, i) {
		return Wave{}, false
	}
	if InRounds(e.Plan.Suite) {
		trace.Prompt.Words = max(1, trace.Prompt.Words) // where the template alone fills the prompt; none would read as not yet sized
	}
	wave, prose := Wave{Name: t.Name, Asks: e.asks(trace, i)}, NewProse(trace.Prompt.Words)
	for j, ask := range wave.Asks {
		if ask.Prompt == "" {
			wave.Asks[j].Prompt = prose.Prompt(ask.Nonce, ask.Question)
		}
	}
	switch {
	case trace.Role == RoleChecks:
		wave.Name = checkRequests[i].Case + " check"
	case t.turn.Rate > 0:
		wave.Name = fmt.Sprintf("window %d of %d", i+1, e.Plan.Samples)
	case trace.Role != RoleRound:
		wave.Name = fmt.Sprintf("batch %d of %d", i+1, e.Plan.Samples)
	}
	return wave, true
}

func (e *Evidence) waveCount(role string) int {
	switch role {
	case RoleRound:
		return 1
	case RoleChecks:
		return len(checkRequests)
	}
	return e.Plan.Samples
}

// continues reports whether an attempt goes on after its first samples. A load stops at one that decides it.
func (e *Evidence) continues(trace *records.Trace, sent int) bool {
	if sent > 0 && trace.Role != RoleChecks {
		last := &records.Trace{Prompt: trace.Prompt, Samples: trace.Samples[sent-1 : sent]}
		if unanswered(last.Samples[0]) || e.contextExceeded(last) != "" {
			return false
		}
	}
	return sent < e.waveCount(trace.Role)
}

// asks are the requests of a trace's sample i. One with no Prompt reads the document of its nonce,
// which a reader of evidence need not write out.
func (e *Evidence) asks(trace *records.Trace, i int) []Ask {
	ask := Ask{MaxTokens: e.answerTokens(), Thinking: e.Plan.Thinking}
	switch trace.Role {
	case RoleRound:
		ask.Nonce, ask.NoCache, ask.KeepTokens = e.repeatedNonce("round"), true, true
		return []Ask{ask}
	case RoleChecks:
		c := checkRequests[i]
		return []Ask{{Prompt: c.Prompt, Nonce: e.repeatedNonce("checks"), MaxTokens: c.Tokens, CancelAfter: c.CancelAfter, NoCache: true, MayStop: c.Case != caseRecovery}}
	}
	var asks []Ask
	for j, after := range e.schedule(trace.Turn, i) {
		ask.Nonce, ask.AfterMicros = nonceOf(fmt.Sprintf("load %s %d %d", trace.ID, i, j)), after
		asks = append(asks, ask)
	}
	return asks
}

// schedule is when each request of a turn's sample i is due. Given their number, the arrivals of
// a Poisson process fall independently and evenly over their window, so drawing them takes no
// logarithm, and every window offers exactly the rate.
func (e *Evidence) schedule(turn records.Turn, i int) []int64 {
	if turn.Rate == 0 {
		return make([]int64, turn.Users)
	}
	rate := milli(turn.Rate)
	due := make([]int64, arrivalCount(e.Plan, rate))
	for j := range due {
		due[j] = windowMicros(j, rate)
		if e.Plan.Arrivals == records.ArrivalsPoisson {
			due[j] = int64(pick(fmt.Sprintf("arrival %d %d %d", e.Plan.Seed, i, j), int(windowMicros(len(due), rate))))
		}
	}
	slices.Sort(due)
	return due
}

// repeatedNonce is the same for every arm, round and run of a plan.
func (e *Evidence) repeatedNonce(purpose string) string {
	return nonceOf(fmt.Sprintf("%s %d %d", purpose, e.Plan.Seed, e.Outcome.Cell.Context))
}

// SizingNonce opens the document of a guess at a prompt's length. It is fixed, so that two runs on one
// tokenizer arrive at the same prompts, and it opens no document that is measured.
func SizingNonce(guess int) string { return nonceOf(fmt.Sprintf("sizing %d", guess)) }

func nonceOf(seed string) string { return fmt.Sprintf("%016d", pick(seed, 1e16)) }
