package pyserver

import (
	"context"
	"errors"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/records"
)

// RequestFields names what [Extend] adds.
var RequestFields = []string{"continuous_usage_stats", "enable_thinking", "ignore_eos"}

// Extend adds the request fields that all of these engines take.
func Extend(chat engine.Chat, body map[string]any) {
	body["chat_template_kwargs"] = TemplateArguments(chat)
	body["ignore_eos"] = true
	body["stream_options"] = map[string]any{"include_usage": true, "continuous_usage_stats": true}
}

// TemplateArguments is a request's chat_template_kwargs.
func TemplateArguments(chat engine.Chat) map[string]any {
	return map[string]any{"enable_thinking": chat.Thinking}
}

// Diagnoser is an endpoint's Diagnose, for an engine that checks a prompt's length after its stream has begun.
// It then drops or aborts the stream, and says why only to a request that is not streamed.
//
// poolBound is whether the engine cut its window down to its KV pool. A prompt that is too long
// then needs more memory, which no larger window would give it.
func Diagnoser(endpoint *engine.Endpoint, poolBound bool) func(context.Context, engine.Chat, *records.Request) {
	return func(ctx context.Context, chat engine.Chat, failed *records.Request) {
		if failed.Fault.Kind == records.FaultCutShort && len(failed.TokenMicros) == 0 || failed.FinishReason == "abort" {
			body := map[string]any{"model": endpoint.Model, "messages": engine.Messages(chat), "max_tokens": 1, "chat_template_kwargs": TemplateArguments(chat)}
			refusal, refused := errors.AsType[*records.Fault](endpoint.Query(ctx, "/v1/chat/completions", body, nil))
			if refused && refusal.Kind == records.FaultContextExceeded {
				// SGLang counts the one token that it put in the prompt's place, which would read as a truncation.
				failed.Fault, failed.PromptTokens, failed.CachedTokens = refusal, 0, nil
			}
		}
		if poolBound && failed.Fault.Kind == records.FaultContextExceeded {
			failed.Fault.Kind = records.FaultKVPoolFull
		}
	}
}
