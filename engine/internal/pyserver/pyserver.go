// Package pyserver drives the engines that are Python servers of a Hugging Face model: vLLM, SGLang and
// TensorRT-LLM. They are found, started and attached to alike, and differ in what a [Dialect] holds.
package pyserver

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

// A Dialect is one engine's own ways.
type Dialect struct {
	settings.Vocabulary // its Engine is the name in records
	runner.Kind
	Package       string // that Python imports
	AskVersion    string // the argument that makes the program print its version, if not --version
	Ready         string // a route that answers 200 once it is
	RequestFields []string

	// CheckArguments refuses raw arguments that the vocabulary cannot judge by their names.
	CheckArguments func(records.Settings) error
	// Command starts it on 127.0.0.1. The model and the draft model are readable without its saying so.
	Command func(Launch) (runner.Command, error)
	// Explain is that of an [engine.Job].
	Explain func(log string) (line, kind string)
	// Judge may correct the fault of a start, where the same words mean more or less by what was asked. It may be nil.
	Judge func(Launch, *records.Fault)
	// Version asks a running engine. It is "" if that does not answer as this engine does.
	Version func(context.Context, *engine.Endpoint) string
	// Serve reads a running engine's limits and sets the endpoint to speak its dialect.
	// For an attached engine, launch is nil and log is "". Whatever a fork lacks stays unknown.
	Serve func(ctx context.Context, endpoint *engine.Endpoint, launch *Launch, log string) *engine.Server
}

// A Launch is what one start of an engine is made from.
type Launch struct {
	Install
	Model, Draft model.Weights // Draft is zero without a draft model
	Settings     records.Settings
	// Adapted is true if adaptation chose the context, which may then be more than the model takes.
	Adapted bool
	Port    int
	Scratch string // a folder for files that it reads while starting
}

// ServedName is the name to serve a model under, so that its path is in no request or reply.
const ServedName = "model"

// Validate checks a spec without starting or fetching anything.
func (d *Dialect) Validate(spec engine.Spec) error {
	if spec.URL != "" {
		return engine.ValidateAttach(spec)
	}
	if err := d.Check(spec.Settings); err != nil {
		return err
	}
	if spec.Settings.Split != "" && spec.Settings.GPUs == 0 {
		return fmt.Errorf("%s gets one GPU unless told otherwise, so split would do nothing; add --set gpus=N", d.Engine)
	}
	return d.CheckArguments(spec.Settings)
}

// Open finds the engine and its model, or attaches to spec.URL.
func (d *Dialect) Open(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	if err := d.Validate(spec); err != nil {
		return nil, err
	}
	if spec.URL != "" {
		return d.attach(ctx, spec)
	}
	if spec.Model == "" {
		return nil, errors.New("there is no model to measure; give a model's folder or a Hugging Face name with --model")
	}
	d.NoteIgnored(spec)
	gpus, err := runner.ChooseGPUs(spec.Settings.GPUs, 1)
	if err != nil {
		return nil, err
	}
	// The engine comes first, so that its absence is not reported after a long download.
	l := &launcher{dialect: d, launch: Launch{Settings: spec.Settings}}
	if l.program, err = runner.Find(ctx, d.Kind, spec, gpus); errors.Is(err, runner.ErrNotFound) {
		err = fmt.Errorf("%w; install %s, or name it with --engine-path, --image or --url", err, d.Engine)
	}
	if err != nil {
		return nil, err
	}
	if l.build, err = l.program.Identify(ctx); err != nil {
		return nil, err
	}
	if l.launch.Install, err = d.inspect(ctx, l.program); err != nil {
		return nil, err
	}
	if l.launch.folder != "" && !l.program.Contained() {
		if l.launch.sha256, err = hashPackage(ctx, l.launch.folder); err != nil {
			return nil, err
		}
	}
	if l.launch.Model, err = model.ResolveFolder(ctx, spec.Model, spec.Progress); err != nil {
		return nil, err
	}
	if draft := spec.Settings.DraftModel; draft != "" {
		if l.launch.Draft, err = model.ResolveFolder(ctx, draft, spec.Progress); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// A launcher starts the engine afresh for each variant.
type launcher struct {
	dialect *Dialect
	program *runner.Program
	build   records.EngineBuild
	launch  Launch // with the plan's settings as typed
}

func (l *launcher) Describe() engine.Description {
	d := engine.Description{Build: l.build, Model: engine.DescribeWeights(l.launch.Model), GPUs: len(l.program.GPUs.Cards)}
	if l.launch.Draft.Path != "" {
		d.Draft = new(engine.DescribeWeights(l.launch.Draft))
	}
	b := &d.Build
	b.Name, b.Version, b.Backend, b.LibrariesSHA256 = l.dialect.Engine, l.launch.Version, l.launch.Backend, l.launch.sha256
	b.RequestFields, b.Settings = l.dialect.RequestFields, settings.Public(l.launch.Settings, d.Draft)
	b.Adjustable = []string{"slots", "context", "memory_percent"}
	return d
}

func (l *launcher) Start(ctx context.Context, variant records.Settings, logFile string) (*engine.Server, error) {
	launch := l.launch
	launch.Settings, launch.Adapted = settings.Adapted(variant, launch.Settings), variant.Context != launch.Settings.Context
	scratch, err := os.MkdirTemp("", "assay-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	launch.Scratch = scratch
	endpoint, process, err := l.program.Start(ctx, runner.Launch{
		Ready: l.dialect.Ready, LogFile: logFile, Explain: l.dialect.Explain, Scratch: scratch,
		Command: func(port int) (runner.Command, error) {
			launch.Port = port
			c, err := l.dialect.Command(launch)
			c.Read = append(c.Read, launch.Model.Path)
			if launch.Draft.Path != "" {
				c.Read = append(c.Read, launch.Draft.Path)
			}
			// The weights that were hashed are the only ones, and a log that is a pipe must not lag.
			c.Env = append(c.Env, "HF_HUB_OFFLINE=1", "PYTHONUNBUFFERED=1", "DO_NOT_TRACK=1")
			return c, err
		},
	})
	if fault, ok := errors.AsType[*records.Fault](err); ok && l.dialect.Judge != nil {
		l.dialect.Judge(launch, fault)
	}
	if err != nil {
		return nil, err
	}
	endpoint.Model = ServedName
	server := l.dialect.Serve(ctx, endpoint, &launch, process.Log())
	server.Process = process
	return server, nil
}

type attached struct {
	dialect     *Dialect
	endpoint    *engine.Endpoint
	description engine.Description
}

func (d *Dialect) attach(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	endpoint, description, err := engine.Attach(ctx, spec)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(spec.Model); err == nil && info.IsDir() {
		weights, err := model.ResolveFolder(ctx, spec.Model, spec.Progress)
		if err != nil {
			return nil, err
		}
		description.Model, description.Declared = engine.DescribeWeights(weights), []string{"model"}
	}
	b := &description.Build
	b.Name, b.Version, b.RequestFields = d.Engine, redact.Version(d.Version(ctx, endpoint)), d.RequestFields
	if b.Version == "" {
		description.Declared = append(description.Declared, "engine.name")
	}
	return attached{d, endpoint, description}, ctx.Err()
}

func (a attached) Describe() engine.Description { return a.description }

func (a attached) Start(ctx context.Context, _ records.Settings, _ string) (*engine.Server, error) {
	server := a.dialect.Serve(ctx, a.endpoint, nil, "")
	server.ResetCache = nil
	return server, nil
}
