package pyserver

import (
	"context"
	"errors"
	"slices"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/records"
)

// The names of what [Extend] and [ExtendGreedy] add.
var (
	RequestFields = []string{"continuous_usage_stats", "enable_thinking", "ignore_eos"}
	GreedyFields  = append(slices.Clone(RequestFields), "repetition_penalty")
)

// Extend adds the request fields that all of these engines take.
func Extend(chat engine.Chat, body map[string]any) {
	body["chat_template_kwargs"] = templateArguments(chat)
	body["ignore_eos"] = true
	body["stream_options"] = map[string]any{"include_usage": true, "continuous_usage_stats": true}
}

// ExtendGreedy is [Extend] for an engine that would otherwise apply the model's own penalty.
func ExtendGreedy(chat engine.Chat, body map[string]any) {
	Extend(chat, body)
	body["repetition_penalty"] = 1
}

func templateArguments(chat engine.Chat) map[string]any {
	return map[string]any{"enable_thinking": chat.Thinking}
}

// bareRequest has only what shapes a chat's prompt.
func bareRequest(endpoint *engine.Endpoint, chat engine.Chat) map[string]any {
	return map[string]any{"model": endpoint.Model, "messages": engine.Messages(chat), "chat_template_kwargs": templateArguments(chat)}
}

// Counter is a server's CountTokens, or nil if the route is missing or counts only plain text.
func Counter(ctx context.Context, endpoint *engine.Endpoint, route string) func(context.Context, engine.Chat) (int, error) {
	count := func(ctx context.Context, chat engine.Chat) (int, error) {
		var reply struct {
			Count int `json:"count"`
		}
		err := endpoint.Query(ctx, route, bareRequest(endpoint, chat), &reply)
		return reply.Count, err
	}
	if n, _ := count(ctx, engine.Chat{Prompt: "A"}); n <= 0 {
		return nil
	}
	return count
}

// Diagnoser is an endpoint's Diagnose, for an engine that checks a prompt's length after its stream has begun.
// It then drops or aborts the stream, and says why only to a request that is not streamed.
//
// poolBound is whether the engine cut its window down to its KV pool. A prompt that is too long
// then needs more memory, which no larger window would give it.
func Diagnoser(endpoint *engine.Endpoint, poolBound bool) func(context.Context, engine.Chat, *records.Request) {
	return func(ctx context.Context, chat engine.Chat, failed *records.Request) {
		if failed.Fault.Kind == records.FaultCutShort && len(failed.TokenMicros) == 0 || failed.FinishReason == "abort" {
			body := bareRequest(endpoint, chat)
			body["max_tokens"] = 1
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
