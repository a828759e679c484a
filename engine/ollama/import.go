package ollama

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/gguf"
	"github.com/assaybench/assay/engine/model"
)

// importGGUF makes a store that links to the weights. Ollama's own import is never shown the file:
// it sets the file's time, and from 0.30 writes a second, different copy.
func importGGUF(ctx context.Context, idle *server, v version, weights model.Weights) (*store, []engine.Doubt, error) {
	file := layer{mediaPrefix + "model", "sha256:" + weights.SHA256[0], weights.Bytes}
	st := &store{links: map[layer]string{file: weights.Path}, texts: map[layer][]byte{}}
	header, err := copyHeader(weights, file.path(idle.models))
	if err != nil {
		return nil, nil, err
	}
	if v.wrapsLlamaServer() {
		family := header.Text("general.architecture")
		config, err := json.Marshal(map[string]any{"model_format": "gguf", "model_family": family, "model_families": []string{family}}, json.Deterministic(true))
		st.manifest = manifest{
			SchemaVersion: 2, MediaType: "application/vnd.docker.distribution.manifest.v2+json",
			Config: st.hold("application/vnd.docker.container.image.v1+json", config), Layers: []layer{file},
		}
		return st, nil, err
	}

	// An older one cannot run a file's chat template, and picks one of its own by the header.
	request := map[string]any{"model": servedName, "files": map[string]string{"model.gguf": file.Digest}, "stream": false}
	if err := idle.Query(ctx, "/api/create", request, nil); err != nil {
		return nil, nil, fmt.Errorf("the model does not suit Ollama %s (%s); give a newer one with --engine-path", v, err.Error())
	}
	if st.manifest, err = readManifest(filepath.Join(idle.models, manifestPath)); err != nil {
		return nil, nil, err
	}
	for _, l := range append(st.manifest.Layers, st.manifest.Config) {
		if l.Digest != file.Digest {
			if st.texts[l], err = os.ReadFile(l.path(idle.models)); err != nil {
				return nil, nil, err
			}
		}
	}
	var config struct {
		Renderer string `json:"renderer"`
	}
	_ = json.Unmarshal(st.texts[st.manifest.Config], &config) // Ollama has just written it
	if _, found := st.manifest.find("template"); found || config.Renderer != "" {
		return st, nil, nil
	}
	return st, []engine.Doubt{{
		Code:    "no-chat-template",
		Message: fmt.Sprintf("Ollama %s has no chat template for this file, so the model gets bare text and may answer briefly or not at all.", v),
		Remedy:  "Name a model from `ollama list` with --model, or use Ollama 0.30 or later.",
	}}, nil
}

// copyHeader writes a file of the same size and header, with a hole where the tensors were.
func copyHeader(weights model.Weights, path string) (*gguf.Header, error) {
	from, err := os.Open(weights.Path)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	to, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	header, err := gguf.Read(io.TeeReader(from, to), weights.Bytes)
	return header, errors.Join(err, to.Truncate(weights.Bytes), to.Close())
}
