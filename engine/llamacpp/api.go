package llamacpp

import (
	"context"
	"fmt"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/gauges"
	"github.com/assaybench/assay/records"
)

// requestFields names what newServer adds to every request.
var requestFields = []string{"enable_thinking", "ignore_eos", "return_progress", "timings_per_token"}

// newServer speaks llama-server's dialect. pinned is how many slots have KV space of their own.
func newServer(ctx context.Context, endpoint *engine.Endpoint, limits records.Limits, pinned int) *engine.Server {
	endpoint.Extend = func(chat engine.Chat, body map[string]any) {
		body["chat_template_kwargs"] = templateArguments(chat)
		body["ignore_eos"] = true
		body["return_progress"] = true   // tells a long prefill from a hung engine
		body["timings_per_token"] = true // a running count, for the tokens in each event
		// A slot caches only its own last prompt, so a returning user must get the same slot.
		if r := chat.Return; r != nil && r.Users <= pinned {
			body["id_slot"] = r.User
		}
	}
	return &engine.Server{
		Endpoint:    endpoint,
		Limits:      limits,
		CountTokens: func(ctx context.Context, chat engine.Chat) (int, error) { return countTokens(ctx, endpoint, chat) },
		Counters:    counters.IfServed(ctx, endpoint),
	}
}

func templateArguments(chat engine.Chat) map[string]any {
	return map[string]any{"enable_thinking": chat.Thinking}
}

func countTokens(ctx context.Context, endpoint *engine.Endpoint, chat engine.Chat) (int, error) {
	var rendered struct {
		Prompt string `json:"prompt"`
	}
	request := map[string]any{"messages": engine.Messages(chat), "chat_template_kwargs": templateArguments(chat)}
	if err := endpoint.Query(ctx, "/apply-template", request, &rendered); err != nil {
		return 0, err
	}
	var counted struct {
		Tokens []int `json:"tokens"`
	}
	err := endpoint.Query(ctx, "/tokenize", map[string]any{"content": rendered.Prompt, "add_special": true}, &counted)
	return len(counted.Tokens), err
}

// counters has the names of the newest builds. Older ones count drafts only in each request's timings.
var counters = gauges.Names{
	Path: "/metrics", Running: "llamacpp:requests_processing", Waiting: "llamacpp:requests_deferred",
	Drafted: "llamacpp:spec_decode_num_draft_tokens_total", DraftsAccepted: "llamacpp:spec_decode_num_accepted_tokens_total",
}

// eraser returns a function that empties every slot, or nil if the server will not, as with a multimodal model.
func eraser(ctx context.Context, endpoint *engine.Endpoint, slots int) func(context.Context) error {
	erase := func(ctx context.Context) (err error) {
		for slot := 0; slot < slots && err == nil; slot++ {
			err = endpoint.Query(ctx, fmt.Sprintf("/slots/%d?action=erase", slot), struct{}{}, nil)
		}
		return err
	}
	if slots == 0 || erase(ctx) != nil {
		return nil
	}
	return erase
}

// deniesSpeculating reports whether the server says that its slots draft nothing.
func deniesSpeculating(ctx context.Context, endpoint *engine.Endpoint) bool {
	var slots []struct {
		Speculative *bool `json:"speculative"`
	}
	return endpoint.Query(ctx, "/slots", nil, &slots) == nil && len(slots) > 0 && slots[0].Speculative != nil && !*slots[0].Speculative
}

// ownsItsModels reports whether the list of models is signed as llama.cpp and its forks sign it.
func ownsItsModels(ctx context.Context, endpoint *engine.Endpoint) bool {
	var list struct {
		Data []struct {
			Owner string `json:"owned_by"`
		} `json:"data"`
	}
	return endpoint.Query(ctx, "/v1/models", nil, &list) == nil && len(list.Data) > 0 && list.Data[0].Owner == "llamacpp"
}

type props struct {
	Build    string `json:"build_info"`
	Slots    int    `json:"total_slots"`
	Defaults struct {
		Context int `json:"n_ctx"` // of one slot
	} `json:"default_generation_settings"`
}

// readProps leaves everything unknown for a fork that lacks the route.
func readProps(ctx context.Context, endpoint *engine.Endpoint) props {
	var p props
	if endpoint.Query(ctx, "/props", nil, &p) != nil {
		return props{}
	}
	return p
}

func (p props) limits() records.Limits {
	return records.Limits{Slots: p.Slots, Context: p.Defaults.Context}
}
