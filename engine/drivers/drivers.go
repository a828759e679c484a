// Package drivers lists the engines that Assay can drive.
package drivers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/engine/llamacpp"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/engine/ollama"
	"github.com/assaybench/assay/engine/openai"
	"github.com/assaybench/assay/engine/sglang"
	"github.com/assaybench/assay/engine/trtllm"
	"github.com/assaybench/assay/engine/vllm"
)

type driver struct {
	open     func(context.Context, engine.Spec) (engine.Driver, error)
	validate func(engine.Spec) error
	find     func(context.Context) (engine.Installed, error) // nil for an engine that is only attached to
	needs    needs
	// cacheSwitch is the request field that has a prompt read afresh. Ollama has none, and openai finds out by asking.
	cacheSwitch string
}

var all = map[string]driver{
	"llama.cpp": {llamacpp.Open, llamacpp.Validate, llamacpp.Find, needs{model.Fetch, llamacpp.Packages}, engine.CachePrompt},
	"ollama":    {ollama.Open, ollama.Validate, ollama.Find, needs{model.Fetch, ollama.Packages}, ""},
	"openai":    {openai.Open, openai.Validate, nil, needs{}, ""},
	"sglang":    {sglang.Open, sglang.Validate, sglang.Find, published, engine.CacheSalt},
	"trtllm":    {trtllm.Open, trtllm.Validate, trtllm.Find, published, engine.CacheSalt},
	"vllm":      {vllm.Open, vllm.Validate, vllm.Find, published, engine.CacheSalt},
}

// Names lists the engines, sorted.
func Names() []string { return slices.Sorted(maps.Keys(all)) }

// Known returns an error that lists the engines unless name is one of them.
func Known(name string) error {
	if _, ok := all[name]; !ok {
		return fmt.Errorf("there is no engine %q; choose one of %s; openai attaches to any compatible URL", name, strings.Join(Names(), ", "))
	}
	return nil
}

// Validate checks that an engine takes what the spec asks of it, without starting or fetching anything.
func Validate(name string, spec engine.Spec) error {
	if err := Known(name); err != nil {
		return err
	}
	return cmp.Or(all[name].validate(spec), settings.CheckTogether(spec.Settings))
}

// Open finds and identifies an engine and its model, downloading what is missing.
func Open(ctx context.Context, name string, spec engine.Spec) (engine.Driver, error) {
	if err := Validate(name, spec); err != nil {
		return nil, err
	}
	opened, err := all[name].open(ctx, spec)
	if err != nil || !spec.Uncached {
		return opened, err
	}
	return withoutCache(name, opened), nil
}

// Find looks for an engine on this machine, and installs and downloads nothing. The error says why
// one that is there cannot be used, and is [errors.ErrUnsupported] for an engine that is only attached to.
func Find(ctx context.Context, name string) (engine.Installed, error) {
	if err := Known(name); err != nil {
		return engine.Installed{}, err
	}
	if all[name].find == nil {
		return engine.Installed{}, errors.ErrUnsupported
	}
	return all[name].find(ctx)
}

// Installs reports whether a run installs the engine where it is missing.
func Installs(name string) bool { return all[name].needs.packages != nil }

// FindContainerRuntime returns the path of the Docker or Podman client that would start an image,
// or "" if there is none. The error says why one that is there does not work.
func FindContainerRuntime(ctx context.Context) (string, error) {
	runtime, err := runner.FindRuntime(ctx)
	if errors.Is(err, runner.ErrNotFound) {
		return "", nil
	}
	return runtime.Path, err
}

// MissesModel is [model.Missing] for an engine, which may have models of its own.
func MissesModel(name, ref string) bool {
	return model.Missing(ref) && (name != "ollama" || !ollama.Pulled(ref))
}
