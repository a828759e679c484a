// Package ollama drives Ollama: a private server that holds one model, or a running one.
package ollama

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/mod/semver"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/records"
)

const name = "Ollama"

// A launcher starts a server afresh for each variant.
type launcher struct {
	program  *program
	build    records.EngineBuild
	weights  model.Weights
	store    *store
	settings records.Settings // the plan's, as typed
	doubts   []engine.Doubt
}

// Validate checks a spec without starting or fetching anything.
func Validate(spec engine.Spec) error {
	if spec.URL != "" {
		return engine.ValidateAttach(spec)
	}
	return checkSettings(spec.Settings)
}

// Open finds or installs Ollama and the model, or attaches to spec.URL.
func Open(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	if err := Validate(spec); err != nil {
		return nil, err
	}
	if spec.Progress == nil {
		spec.Progress = io.Discard
	}
	if spec.URL != "" {
		return attach(ctx, spec)
	}
	if spec.Model == "" {
		return nil, errors.New("there is no model to measure; give a GGUF file, a Hugging Face name or a name from `ollama list` with --model")
	}
	kind.NoteIgnored(spec)
	// Ollama keeps to one GPU where it can, and the record must say how many worked.
	gpus, err := ggml.ChooseGPUs(spec.Settings, 1)
	if err != nil {
		return nil, err
	}
	l := &launcher{settings: spec.Settings}
	if l.weights, l.store, err = resolve(ctx, spec); err != nil {
		return nil, err
	}
	var idle *server
	if l.program, idle, err = findProgram(ctx, spec, gpus, true); err != nil {
		return nil, err
	}
	defer idle.process.Stop()
	if err := ggml.CheckBackend(l.settings, l.program.backend()); err != nil {
		return nil, err
	}
	if l.store == nil {
		if l.store, l.doubts, err = importGGUF(ctx, idle, l.program.version, l.weights); err != nil {
			return nil, err
		}
	}
	if l.build, err = l.program.Identify(ctx); err != nil {
		return nil, err
	}
	if l.build.LibrariesSHA256, err = ggml.Hash(ctx, l.program.libraries); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *launcher) Describe() engine.Description {
	p := l.program
	d := engine.Description{
		Build: l.build, Model: engine.DescribeWeights(l.weights),
		Devices: ggml.Names(p.devices), GPUs: len(p.GPUs.Cards), Doubts: append(p.doubts(), l.doubts...),
	}
	b := &d.Build
	b.Name, b.Version, b.Package, b.Backend = name, string(p.version), p.pkg, p.backend()
	b.Adjustable, b.RequestFields, b.Settings = []string{"slots", "context"}, requestFields, settings.Public(l.settings, nil)
	return d
}

// A version is as /api/version gives it. A build from source says 0.0.0, and is taken to be recent.
type version string

func (v version) before(release string) bool {
	own := "v" + string(v)
	return semver.IsValid(own) && semver.MajorMinor(own) != "v0.0" && semver.Compare(own, "v"+release+"-0") < 0
}

// wrapsLlamaServer reports whether it runs GGUF models in a llama-server of its own, with their own chat templates.
func (v version) wrapsLlamaServer() bool { return !v.before("0.30.0") }

func (v version) check(what string) error {
	if oldest := "0.12.6"; v.before(oldest) {
		return fmt.Errorf("%s is Ollama %s, which cuts long prompts and cannot be told not to; update it to %s or later", what, v, oldest)
	}
	return nil
}
