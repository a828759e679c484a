package standard

import (
	"cmp"
	"math/big"
	"slices"

	"github.com/assaybench/assay/records"
)

// A stream is a request that succeeded, and so has at least one token event.
type stream struct {
	*records.Request
	user int
}

// streams leaves out a sample's failed requests, whose timings enter no figure.
func streams(sample *records.Sample) []stream {
	var ok []stream
	for user := range sample.Requests {
		if request := &sample.Requests[user]; request.Fault == nil {
			ok = append(ok, stream{request, user})
		}
	}
	return ok
}

// each is one figure of every stream.
func each(all []stream, figure func(stream) *big.Rat) []*big.Rat {
	values := make([]*big.Rat, len(all))
	for i, s := range all {
		values[i] = figure(s)
	}
	return values
}

func (s stream) first() int64 { return s.TokenMicros[0] }
func (s stream) last() int64  { return s.TokenMicros[len(s.TokenMicros)-1] }

// tokens is the engine's count, or the events where it gave none.
func (s stream) tokens() int { return cmp.Or(s.OutputTokens, len(s.TokenMicros)) }

// tokensIn spreads the tokens evenly unless the engine counted each event.
func (s stream) tokensIn(event int) fraction {
	if len(s.EventTokens) > 0 {
		return whole(s.EventTokens[event])
	}
	return fraction{int64(s.tokens()), int64(len(s.TokenMicros))}
}

// bundled reports whether even spreading is too coarse to speak of single tokens.
func (s stream) bundled() bool {
	return len(s.EventTokens) == 0 && s.tokens() > bundledTokensPerEvent*len(s.TokenMicros)
}

// streamed is the tokens up to the last token event. Where events are counted, that leaves out
// tokens with no text which came after it, and whose time is not in the trace.
func (s stream) streamed() int {
	if len(s.EventTokens) == 0 {
		return s.tokens()
	}
	total := 0
	for _, tokens := range s.EventTokens {
		total += tokens
	}
	return total
}

// decoded is the tokens that the time from first to last paid for: not those of any event that came at first.
func (s stream) decoded() *big.Rat {
	together, _ := slices.BinarySearch(s.TokenMicros, s.first()+1)
	if len(s.EventTokens) == 0 {
		return big.NewRat(int64(s.tokens())*int64(len(s.TokenMicros)-together), int64(len(s.TokenMicros)))
	}
	later := 0
	for _, tokens := range s.EventTokens[together:] {
		later += tokens
	}
	return count(later)
}

func (s stream) ttft() *big.Rat { return seconds(s.first() - s.DueMicros).rat() }

func (s stream) decodeRate() *big.Rat {
	if s.streamed() < 2 || s.decoded().Sign() <= 0 {
		return nil
	}
	return ratio(s.decoded(), seconds(s.last()-s.first()).rat())
}

func (s stream) longestStall() *big.Rat {
	if len(s.TokenMicros) < 2 {
		return nil
	}
	var longest int64
	for i, at := range s.TokenMicros[1:] {
		longest = max(longest, at-s.TokenMicros[i])
	}
	return seconds(longest).rat()
}

func (s stream) firstAnswer() *big.Rat {
	if s.AnswerEvent == nil {
		return nil
	}
	return seconds(s.TokenMicros[*s.AnswerEvent] - s.DueMicros).rat()
}

func (s stream) hiddenFacts() *big.Rat {
	if s.Output == "" {
		return nil
	}
	return count(factsFound(s.Nonce, s.Output))
}

func (s stream) promptTokens() *big.Rat {
	if s.PromptTokens == 0 {
		return nil
	}
	return count(s.PromptTokens)
}

func (s stream) cachedTokens() *big.Rat {
	if s.CachedTokens == nil {
		return nil
	}
	return count(*s.CachedTokens)
}

// prefillRate is what a person saw: the wait includes any time in the engine's queue.
func (s stream) prefillRate(cache string) *big.Rat {
	read := s.PromptTokens - records.OrZero(s.CachedTokens)
	if read <= 0 || s.CachedTokens == nil && cache == records.Warm {
		return nil
	}
	return ratio(count(read), s.ttft())
}

func (s stream) coldPrefillRate() *big.Rat { return s.prefillRate(records.Cold) }

func (s stream) requestTime() *big.Rat { return seconds(s.EndMicros - s.DueMicros).rat() }

// reasoningTokens is the engine's count or, where it gave none, the tokens of the events before the answer.
func (s stream) reasoningTokens() *big.Rat {
	if counted := records.OrZero(s.ReasoningTokens); counted > 0 || s.Reasoning == "" {
		return count(min(counted, s.tokens()))
	}
	if s.AnswerEvent == nil {
		return count(s.tokens())
	}
	return count(s.tokensBefore(*s.AnswerEvent))
}

// tokensBefore spreads the tokens evenly, rounding down, unless the engine counted each event's.
func (s stream) tokensBefore(event int) (tokens int) {
	if len(s.EventTokens) == 0 {
		return event * s.tokens() / len(s.TokenMicros)
	}
	for _, n := range s.EventTokens[:event] {
		tokens += n
	}
	return tokens
}

func (s stream) engineDecodeRate() *big.Rat {
	return engineRate(s.EngineTimings.OutputTokens, s.EngineTimings.OutputMicros)
}

func (s stream) enginePrefillRate() *big.Rat {
	return engineRate(s.EngineTimings.PromptTokens, s.EngineTimings.PromptMicros)
}

func engineRate(tokens int, micros int64) *big.Rat {
	if tokens == 0 {
		return nil
	}
	return ratio(count(tokens), seconds(micros).rat())
}

func machineDecodeRate(all []stream) *big.Rat {
	if median(each(all, stream.decodeRate)) == nil {
		return nil
	}
	tokens, first, last := new(big.Rat), all[0].first(), all[0].last()
	for _, s := range all {
		tokens.Add(tokens, s.decoded())
		first, last = min(first, s.first()), max(last, s.last())
	}
	return ratio(tokens, seconds(last-first).rat())
}

// overlap is the most streams inside their [first, last) at one instant.
func overlap(all []stream) int {
	type edge struct {
		at   int64
		step int
	}
	var edges []edge
	for _, s := range all {
		edges = append(edges, edge{s.first(), +1}, edge{s.last(), -1})
	}
	// Ends sort before starts, since a stream is over at its last event.
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.step, b.step)) })
	most, now := 0, 0
	for _, e := range edges {
		now += e.step
		most = max(most, now)
	}
	return most
}

// gaps pools the microseconds between events: for each token in the later one, or undivided.
func gaps(all []stream, perToken bool) []fraction {
	var pooled []fraction
	for _, s := range all {
		for i := 1; i < len(s.TokenMicros); i++ {
			tokens := whole(1)
			if perToken {
				tokens = s.tokensIn(i)
			}
			if tokens.num > 0 {
				pooled = append(pooled, fraction{(s.TokenMicros[i] - s.TokenMicros[i-1]) * tokens.den, tokens.num})
			}
		}
	}
	return pooled
}

func outputTokens(all []stream) int {
	total := 0
	for _, s := range all {
		total += s.tokens()
	}
	return total
}

// draftsOf sums the counts of the requests that have both.
func draftsOf(all []stream) (drafted, accepted int) {
	for _, s := range all {
		if t := s.EngineTimings; t.DraftsAccepted != nil {
			drafted, accepted = drafted+t.Drafted, accepted+*t.DraftsAccepted
		}
	}
	return drafted, accepted
}

// sendLag is unknown for a request that could not be sent.
func sendLag(sample *records.Sample) *big.Rat {
	var lags []fraction
	for _, r := range sample.Requests {
		if r.SentMicros != 0 {
			lags = append(lags, seconds(r.SentMicros-r.DueMicros))
		}
	}
	return quantile(lags, 100)
}

// agentLag is how far the agent fell behind in a sample, or nil if by too little to matter.
func agentLag(sample *records.Sample) *big.Rat {
	lag := highest([]*big.Rat{sendLag(sample), seconds(sample.AgentStallMicros).rat()})
	wait := median(each(streams(sample), stream.ttft))
	if wait == nil || lag.Cmp(seconds(agentLagMicros).rat()) <= 0 ||
		lag.Cmp(new(big.Rat).Mul(wait, big.NewRat(agentLagPercentOfFirst, 100))) <= 0 {
		return nil
	}
	return lag
}
