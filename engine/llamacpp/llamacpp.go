// Package llamacpp drives llama.cpp's llama-server: its CUDA build where there is an NVIDIA driver,
// and its CPU build elsewhere.
package llamacpp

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
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/dirs"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

const name = "llama.cpp"

// A launcher starts llama-server afresh for each variant.
type launcher struct {
	program        *program
	build          records.EngineBuild
	weights, draft model.Weights    // draft is zero without a draft model
	settings       records.Settings // the plan's, as typed
	slotFolder     string           // see [emptyFolder]
}

// Validate checks a spec without starting or fetching anything.
func Validate(spec engine.Spec) error {
	if spec.URL != "" {
		return engine.ValidateAttach(spec)
	}
	return checkSettings(spec.Settings)
}

// Open finds or installs llama-server and the model, or attaches to spec.URL.
func Open(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	if err := cmp.Or(Validate(spec), settings.CheckTogether(spec.Settings)); err != nil {
		return nil, err
	}
	if spec.Progress == nil {
		spec.Progress = io.Discard
	}
	if spec.URL != "" {
		return attach(ctx, spec)
	}
	if spec.Model == "" {
		return nil, errors.New("there is no model to measure; give a GGUF file or a Hugging Face name with --model")
	}
	kind.NoteIgnored(spec)
	gpus, err := ggml.ChooseGPUs(spec.Settings, 0)
	if err != nil {
		return nil, err
	}
	// The model comes first, so that a mistyped path is not reported after a long installation.
	l := &launcher{settings: spec.Settings}
	if l.weights, err = model.Resolve(ctx, spec.Model, spec.Progress); err != nil {
		return nil, err
	}
	if draft := spec.Settings.DraftModel; draft != "" {
		if l.draft, err = model.Resolve(ctx, draft, spec.Progress); err != nil {
			return nil, err
		}
	}
	if l.program, err = findProgram(ctx, spec, gpus, true); err != nil {
		return nil, err
	}
	if l.program.has("--slot-save-path") && argument(l.settings, "--slot-save-path") == "" {
		l.slotFolder = emptyFolder()
	}
	if _, err := l.arguments(l.settings, 0); err != nil {
		return nil, err
	}
	if err := ggml.CheckBackend(l.settings, l.program.backend()); err != nil {
		return nil, err
	}
	if l.build, err = l.program.Identify(ctx); err != nil {
		return nil, err
	}
	if l.build.LibrariesSHA256, err = ggml.Hash(ctx, l.program.libraries); err != nil {
		return nil, err
	}
	return l, nil
}

// emptyFolder is "" if it cannot be made. llama.cpp erases slots only if it has a folder to save them in.
func emptyFolder() string {
	cache, err := dirs.Cache()
	folder := filepath.Join(cache, "empty")
	if err != nil || os.MkdirAll(folder, 0o755) != nil {
		return ""
	}
	return folder
}

func (l *launcher) Describe() engine.Description {
	d := engine.Description{
		Build: l.build, Model: engine.DescribeWeights(l.weights),
		Devices: ggml.Names(l.program.devices), GPUs: l.settings.GPUs, Doubts: l.program.doubts,
	}
	if l.draft.Path != "" {
		d.Draft = new(engine.DescribeWeights(l.draft))
	}
	b := &d.Build
	b.Name, b.Version, b.Package, b.Backend = name, l.program.version, l.program.pkg, l.program.backend()
	b.Adjustable, b.RequestFields, b.Settings = []string{"slots", "context"}, requestFields, settings.Public(l.settings, d.Draft)
	return d
}

// buildInfo is how /props writes what --version writes as "9222 (3c585b3)".
var buildInfo = regexp.MustCompile(`^b(\d+)-(\w+)$`)

// An attached llama-server does not say whether its slots share their KV space,
// so its KV limit is unknown and users are not pinned to slots.
type attached struct {
	endpoint    *engine.Endpoint
	description engine.Description
}

func attach(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	endpoint, description, err := engine.Attach(ctx, spec)
	if err != nil {
		return nil, err
	}
	p := readProps(ctx, endpoint)
	if p.Slots == 0 && !ownsItsModels(ctx, endpoint) {
		return nil, fmt.Errorf("%s does not answer /props as llama.cpp does; use --engine openai", endpoint)
	}
	description.Build.Name, description.Build.Version, description.Build.RequestFields = name, buildInfo.ReplaceAllString(redact.Message(p.Build), "$1 ($2)"), requestFields
	return attached{endpoint, description}, nil
}

func (a attached) Describe() engine.Description { return a.description }

func (a attached) Start(ctx context.Context, _ records.Settings, _ string) (*engine.Server, error) {
	return newServer(ctx, a.endpoint, readProps(ctx, a.endpoint).limits(), 0), nil
}
