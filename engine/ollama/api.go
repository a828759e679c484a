package ollama

import (
	"context"
	"slices"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

// readVersion is "" for a fork that lacks the route.
func readVersion(ctx context.Context, endpoint *engine.Endpoint) version {
	var reply struct {
		Version string `json:"version"`
	}
	_ = endpoint.Query(ctx, "/api/version", nil, &reply)
	return version(redact.Version(reply.Version))
}

// A card is what Ollama knows of a model that it holds.
type card struct {
	Modelfile string `json:"modelfile"`
	Details   struct {
		Format       string `json:"format"`
		Quantisation string `json:"quantization_level"`
	} `json:"details"`
	Header       map[string]any `json:"model_info"`
	Capabilities []string       `json:"capabilities"`
	RemoteHost   string         `json:"remote_host"`
}

func show(ctx context.Context, endpoint *engine.Endpoint) (c card, err error) {
	err = endpoint.Query(ctx, "/api/show", map[string]string{"model": endpoint.Model}, &c)
	return c, err
}

// canThink matters because Ollama refuses to ask it of any other model.
func (c card) canThink() bool { return slices.Contains(c.Capabilities, "thinking") }

// A residence is how a model was loaded. It is zero if Ollama does not say.
type residence struct {
	Name     string `json:"name"`
	Bytes    uint64 `json:"size"`
	GPUBytes uint64 `json:"size_vram"`
	Context  int    `json:"context_length"` // of one slot
}

// load asks for one token, since Ollama loads a model for its first request.
func load(ctx context.Context, endpoint *engine.Endpoint, timeout time.Duration) (residence, *records.Fault) {
	r := endpoint.Ask(ctx, engine.Chat{Prompt: "Hello.", MaxTokens: 1}, timeout)
	if r.Fault != nil && r.PromptTokens == 0 {
		return residence{}, r.Fault
	}
	var loaded struct {
		Models []residence `json:"models"`
	}
	_ = endpoint.Query(ctx, "/api/ps", nil, &loaded)
	for _, m := range loaded.Models {
		if m.Name == endpoint.Model || m.Name == endpoint.Model+":latest" {
			return m, nil
		}
	}
	return residence{}, nil
}
