package engine

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine/internal/sse"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

// The most that a trace can hold of any count or time.
const (
	maxCount  = 1 << 24
	maxMicros = 1 << 38
)

// An answer gathers a stream's events into a request's trace.
type answer struct {
	records.Request
	endpoint          *Endpoint
	chunk             chunk // the latest
	maxTokens         int
	keepTokens        bool
	output, reasoning strings.Builder
	ids               int  // token ids so far
	counted           int  // tokens up to and including the latest token event
	uncounted         bool // some token event came without a count
}

// add takes in one event. A fault ends the stream.
func (a *answer) add(event sse.Event, arrived int64) *records.Fault {
	if event.Type == "error" {
		return a.endpoint.errorFault(records.FaultErrorEvent, event.Data)
	}
	if event.Type != "" && event.Type != "message" || len(bytes.TrimSpace(event.Data)) == 0 {
		return nil // a keep-alive, or an event of the engine's own
	}
	c := &a.chunk
	if c.parse(event.Data) != nil {
		return a.broken("an event is not a chat chunk: " + string(event.Data))
	}
	if c.Error != nil || c.Object == "error" {
		return a.endpoint.errorFault(records.FaultErrorEvent, event.Data)
	}
	if !c.plausible() {
		return a.broken("an event has an impossible count: " + string(event.Data))
	}
	a.addCounts(c)
	if c.Progress != nil {
		a.ProgressMicros = arrived
	}
	if len(c.Choices) == 0 {
		return nil
	}
	choice := &c.Choices[0]
	switch choice.FinishReason {
	case "":
	case "length", "stop": // redacting takes time, and the clock is running
		a.FinishReason = choice.FinishReason
	default:
		a.FinishReason = redact.Message(choice.FinishReason, a.endpoint.Secrets...)
	}
	if a.ids += len(choice.TokenIDs); a.keepTokens && a.ids <= a.maxTokens {
		a.TokenIDs = append(a.TokenIDs, choice.TokenIDs...)
	}
	thought := cmp.Or(choice.Delta.Reasoning, choice.Delta.ReasoningContent)
	answers := choice.Delta.Content != "" || len(choice.Delta.ToolCalls) > 0
	if !answers && thought == "" {
		return nil
	}
	// An engine that ignores max_tokens would otherwise fill memory until the time limit.
	if len(a.TokenMicros) > 4*a.maxTokens+1024 || a.output.Len()+a.reasoning.Len()+len(choice.Delta.Content)+len(thought) > 256*a.maxTokens+1<<16 {
		return a.broken("the answer ran far past the tokens asked for")
	}
	if answers && a.AnswerEvent == nil {
		a.AnswerEvent = new(len(a.TokenMicros))
	}
	a.TokenMicros = append(a.TokenMicros, arrived)
	a.output.WriteString(choice.Delta.Content)
	a.reasoning.WriteString(thought)
	if a.keepTokens {
		a.EventBytes = append(a.EventBytes, len(thought)+len(choice.Delta.Content))
	}

	running := cmp.Or(a.ids, c.Usage.Completion, c.Timings.Predicted)
	a.uncounted = a.uncounted || running == 0 || running < a.counted
	a.EventTokens, a.counted = append(a.EventTokens, running-a.counted), running
	return nil
}

// addCounts keeps the latest of each count, since some engines send them with every event.
func (a *answer) addCounts(c *chunk) {
	u, t := c.Usage, c.Timings
	a.PromptTokens = cmp.Or(u.Prompt, a.PromptTokens)
	a.OutputTokens = cmp.Or(u.Completion, t.Predicted, a.OutputTokens)
	a.CachedTokens = cmp.Or(u.PromptDetails.Cached, t.Cached, a.CachedTokens)
	a.ReasoningTokens = cmp.Or(u.CompletionDetails.Reasoning, a.ReasoningTokens)
	if t.Predicted > 0 {
		a.EngineTimings = records.EngineTimings{
			PromptTokens: t.Prompt, PromptMicros: micros(t.PromptMS),
			OutputTokens: t.Predicted, OutputMicros: micros(t.PredictedMS),
			Drafted: t.Drafted, DraftsAccepted: t.Accepted,
		}
	}
}

// micros is 0, for unknown, when the engine's milliseconds make no sense.
func micros(milliseconds float64) int64 {
	if us := math.Round(milliseconds * 1000); us > 0 && us <= maxMicros {
		return int64(us)
	}
	return 0
}

func (a *answer) broken(message string) *records.Fault {
	return &records.Fault{Kind: records.FaultBrokenEvent, Message: redact.Message(message, a.endpoint.Secrets...)}
}

// ended judges a stream that came to a proper end, which alone proves nothing.
func (a *answer) ended() *records.Fault {
	switch {
	case a.FinishReason == "error" || a.FinishReason == "abort":
		return &records.Fault{Kind: records.FaultErrorEvent, Message: "the engine ended the answer with " + a.FinishReason}
	case len(a.TokenMicros) == 0:
		return &records.Fault{Kind: records.FaultNoTokens, Message: "the stream ended without a token"}
	}
	return nil
}

func (a *answer) request() records.Request {
	r := a.Request
	r.Output, r.Reasoning = a.output.String(), a.reasoning.String()
	r.OutputTokens = cmp.Or(r.OutputTokens, min(a.ids, maxCount))
	if r.CachedTokens != nil {
		a.endpoint.countsCache.Store(true)
	} else if r.PromptTokens > 0 && (a.endpoint.OmitsZeroCached || a.endpoint.countsCache.Load()) {
		r.CachedTokens = new(0)
	}
	if a.uncounted || a.counted > r.OutputTokens {
		r.EventTokens = nil
	}
	if len(r.TokenIDs) != r.OutputTokens || slices.ContainsFunc(r.TokenIDs, func(id int) bool { return id < 0 || id > maxCount }) {
		r.TokenIDs = nil
	}
	return r
}
