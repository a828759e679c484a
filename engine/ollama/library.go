package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/model"
)

// pulledName is [[host/]namespace/]model[:tag].
var pulledName = regexp.MustCompile(`^(?:(?:(\w[\w.:-]*)/)?(\w[\w.-]*)/)?(\w[\w.-]*)(?::(\w[\w.-]*))?$`)

// Pulled reports whether ref names a model in the operator's own Ollama, and no file.
func Pulled(ref string) bool {
	_, manifestFile, _ := lookUp(ref)
	return manifestFile != ""
}

// lookUp finds a pulled model. Its public name leaves out the registry, which may be private.
func lookUp(ref string) (models, manifestFile, public string) {
	parts := pulledName.FindStringSubmatch(ref)
	if _, err := os.Stat(ref); err == nil || parts == nil {
		return "", "", ""
	}
	host, namespace, short, tag := cmp.Or(parts[1], "registry.ollama.ai"), parts[2], parts[3], cmp.Or(parts[4], "latest")
	for _, models := range libraries() {
		path := filepath.Join(models, "manifests", host, cmp.Or(namespace, "library"), short, tag)
		if _, err := os.Stat(path); err == nil {
			return models, path, filepath.Join(namespace, short+":"+tag)
		}
	}
	return "", "", ""
}

// resolve prefers a path, then a pulled model, then Hugging Face. Only a pulled model comes with its store.
func resolve(ctx context.Context, spec engine.Spec) (model.Weights, *store, error) {
	if models, manifestFile, public := lookUp(spec.Model); manifestFile != "" {
		weights, st, err := borrow(ctx, models, manifestFile, spec.Progress)
		if weights.Name = public; err != nil {
			err = fmt.Errorf("model %s: %w", spec.Model, err)
		}
		return weights, st, err
	}
	if pulledName.MatchString(spec.Model) && model.Missing(spec.Model) && filepath.Ext(spec.Model) != ".gguf" {
		return model.Weights{}, nil, fmt.Errorf("model %s is neither a file nor one of Ollama's here; run `ollama pull %[1]s`, or set OLLAMA_MODELS to where it is", spec.Model)
	}
	weights, err := model.Resolve(ctx, spec.Model, spec.Progress)
	if err == nil && len(weights.SHA256) > 1 {
		err = fmt.Errorf("model %s is in shards, and Ollama loads one file; join them with `llama-gguf-split --merge`", spec.Model)
	}
	return weights, nil, err
}

// libraries lists where Ollama keeps what it pulls: as told, for this user, and for its Linux service.
func libraries() []string {
	if told := os.Getenv("OLLAMA_MODELS"); told != "" {
		told, _ = filepath.Abs(told)
		return []string{told}
	}
	home, _ := os.UserHomeDir()
	return []string{filepath.Join(home, ".ollama", "models"), "/usr/share/ollama/.ollama/models"}
}

// borrow takes a pulled model with its template and parameters, and leaves its files as they are.
func borrow(ctx context.Context, models, manifestFile string, progress io.Writer) (model.Weights, *store, error) {
	m, err := readManifest(manifestFile)
	if err != nil {
		return model.Weights{}, nil, fmt.Errorf("%w; pull it again, or let this user read it", err)
	}
	file, isGGUF := m.find("model")
	if _, adapted := m.find("adapter"); adapted || !isGGUF {
		return model.Weights{}, nil, errors.New("its weights are not one GGUF file; attach to your own Ollama with --url")
	}
	weights, err := model.Resolve(ctx, file.path(models), progress)
	if err != nil {
		return weights, nil, err
	}
	if weights.SHA256[0] != file.sha256() {
		return weights, nil, fmt.Errorf("%s is damaged; delete it and pull the model again", weights.Path)
	}
	st := &store{manifest: m, links: map[layer]string{}}
	for _, l := range append(m.Layers, m.Config) {
		st.links[layer{Digest: l.Digest}] = l.path(models) // two layers may share a blob
	}
	return weights, st, nil
}
