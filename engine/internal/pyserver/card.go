package pyserver

import (
	"context"
	"slices"

	"github.com/assaybench/assay/engine"
)

// A Card is a model's entry in /v1/models. What an engine leaves out is zero.
type Card struct {
	ID      string `json:"id"`
	Owner   string `json:"owned_by"` // the engine's own name
	Context int    `json:"max_model_len"`
	Parent  string `json:"parent"` // of a LoRA adapter
}

// Cards lists the served models, adapters after their own. It is empty if the route does not answer.
func Cards(ctx context.Context, endpoint *engine.Endpoint) []Card {
	var list struct {
		Data []Card `json:"data"`
	}
	if endpoint.Query(ctx, "/v1/models", nil, &list) != nil {
		return nil
	}
	return list.Data
}

// VersionOf is a dialect's Version, for an engine that has /version. Several answer that in the same words,
// so it is asked only of a server whose model has that owner.
func VersionOf(owner string) func(context.Context, *engine.Endpoint) string {
	return func(ctx context.Context, endpoint *engine.Endpoint) string {
		var reply struct {
			Version string `json:"version"`
		}
		cards := Cards(ctx, endpoint)
		measured := max(0, slices.IndexFunc(cards, func(c Card) bool { return c.ID == endpoint.Model })) // a gateway lists several engines' models
		if len(cards) == 0 || cards[measured].Owner != owner || endpoint.Query(ctx, "/version", nil, &reply) != nil {
			return ""
		}
		return reply.Version
	}
}
