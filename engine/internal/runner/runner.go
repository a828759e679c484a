// Package runner runs an engine's program, on this machine or in a container, so that a driver need not
// know which. A container shares this machine's loopback and sees its files at the same paths.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/filehash"
	"github.com/assaybench/assay/records"
)

// outputLimit allows for opening many GPUs, or importing a large Python package from a slow disk.
const outputLimit = 5 * time.Minute

// ErrNotFound is wrapped by [Find] when nobody named a program and there is none on this machine.
var ErrNotFound = errors.New("it is not on PATH")

// usualFolders are searched after PATH, which a service or a bare SSH command may have cut short.
var usualFolders = []string{"/usr/local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/opt/llama.cpp/bin"}

// A Kind is what a driver knows of its program before finding it.
type Kind struct {
	Program  string // such as "llama-server"
	Variable string // may hold its path, such as ASSAY_LLAMA_SERVER
	// Own has the prefixes of the engine's own variables. They are not inherited,
	// since they would be settings that no record shows.
	Own []string
}

// A Program is an engine's program, ready to run on the chosen GPUs.
type Program struct {
	Path string // inside the image, if there is one
	GPUs GPUs

	kind   Kind
	image  *image   // nil for a program on this machine
	env    []string // the plan's
	secret []string
}

// Find takes the image or the program that the operator named, else one on this machine.
func Find(ctx context.Context, kind Kind, spec engine.Spec, gpus GPUs) (*Program, error) {
	p := &Program{GPUs: gpus, kind: kind, env: spec.Settings.Env, secret: spec.Secrets()}
	if spec.Image != "" {
		var err error
		if p.image, err = openImage(ctx, spec.Image, cmp.Or[io.Writer](spec.Progress, io.Discard)); err != nil {
			return nil, err
		}
		p.Path = cmp.Or(spec.Path, p.image.pathOf(kind.Program))
		return p, p.GPUs.CheckCUDA(p.image.cuda, "the image "+p.image.name)
	}
	named := cmp.Or(spec.Path, os.Getenv(kind.Variable))
	places := []string{named, filepath.Join(named, kind.Program), filepath.Join(named, "bin", kind.Program)}
	if named == "" {
		places = []string{kind.Program}
		for _, folder := range usualFolders {
			places = append(places, filepath.Join(folder, kind.Program))
		}
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			p.Path, err = filepath.Abs(path)
			return p, err
		}
	}
	if named == "" {
		return nil, fmt.Errorf("there is no %s: %w", kind.Program, ErrNotFound)
	}
	return nil, fmt.Errorf("%s is not a program; give the path of %s with --engine-path", named, kind.Program)
}

// Contained reports whether the program is in an image.
func (p *Program) Contained() bool { return p.image != nil }

// Identify returns a build with the image's digest, or else the program's hash.
func (p *Program) Identify(ctx context.Context) (build records.EngineBuild, err error) {
	if p.image != nil {
		return records.EngineBuild{Image: p.image.name, ImageDigest: p.image.digest}, nil
	}
	build.BinarySHA256, err = filehash.SHA256(ctx, p.Path, io.Discard)
	return build, err
}

// A Command is one run of a program.
type Command struct {
	Program string // another than the engine's own, from the same place
	Args    []string
	Env     []string // NAME=VALUE; the plan's come after, and so win
	// Read and Write are the absolute paths of the files and folders that it needs. A container sees no others.
	Read, Write []string
}

// Output runs a short command, and returns all that it printed.
func (p *Program) Output(ctx context.Context, c Command) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, outputLimit)
	defer cancel()
	cmd, cleanUp, err := p.command(ctx, c)
	if err != nil {
		return "", err
	}
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if ctx.Err() != nil && len(cleanUp) > 0 {
		_ = exec.Command(cleanUp[0], cleanUp[1:]...).Run() // the container may never have started
	}
	return strings.TrimSpace(string(out)), err
}

// A Launch starts the program as a server.
type Launch struct {
	Command func(port int) (Command, error) // that listens on 127.0.0.1 only
	Ready   string                          // a route that answers 200 once it is
	LogFile string
	Explain func(log string) (line, kind string) // as in [engine.Job]
	// Scratch is a folder to remove after the engine has ended, even if Assay is killed. It may be "".
	Scratch string
}

// Start returns the server once it is ready. Its error is that of [engine.Job.Start].
func (p *Program) Start(ctx context.Context, l Launch) (*engine.Endpoint, *engine.Process, error) {
	port, err := engine.FreePort()
	if err != nil {
		return nil, nil, err
	}
	endpoint, err := engine.NewEndpoint("127.0.0.1:"+strconv.Itoa(port), "")
	if err != nil {
		return nil, nil, err
	}
	c, err := l.Command(port)
	if err != nil {
		return nil, nil, err
	}
	job := engine.Job{LogFile: l.LogFile, Explain: l.Explain, Secrets: p.secret, Ready: func() bool { return ready(ctx, endpoint, l.Ready) }}
	if job.Cmd, job.CleanUp, err = p.command(context.WithoutCancel(ctx), c); err != nil {
		return nil, nil, err
	}
	if l.Scratch != "" {
		job.CleanUp = append([]string{"/bin/sh", "-c", `"$@"; rm -rf -- "$0"`, l.Scratch}, job.CleanUp...)
	}
	if p.image != nil {
		job.Pid = func() int { return p.image.pidOf(ctx, job.Cmd) }
	}
	process, err := job.Start(ctx)
	return endpoint, process, err
}

// ready settles for the list of models from a fork that lacks upstream's route.
func ready(ctx context.Context, endpoint *engine.Endpoint, route string) bool {
	err := endpoint.Query(ctx, route, nil, nil)
	if fault, ok := errors.AsType[*records.Fault](err); ok && fault.Status == 404 {
		err = endpoint.Query(ctx, "/v1/models", nil, nil)
	}
	return err == nil
}

func (p *Program) command(ctx context.Context, c Command) (cmd *exec.Cmd, cleanUp []string, err error) {
	c.Program = cmp.Or(c.Program, p.Path)
	// With the bus's order, CUDA numbers the GPUs as NVML does, so those described and metered are those in use.
	c.Env = slices.Concat([]string{"CUDA_DEVICE_ORDER=" + cmp.Or(os.Getenv("CUDA_DEVICE_ORDER"), "PCI_BUS_ID")}, c.Env, p.env)
	if p.image != nil {
		return p.image.command(ctx, c, p.GPUs)
	}
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		// An engine has its weights already, and no use for a key.
		return slices.ContainsFunc(append([]string{"HF_TOKEN=", "HUGGING_FACE_HUB_TOKEN=", "OPENAI_API_KEY=", "ASSAY_KEY_PASSWORD=", "COSIGN_PASSWORD="}, p.kind.Own...),
			func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	cmd = exec.CommandContext(ctx, c.Program, c.Args...)
	cmd.Env = slices.Concat(inherited, p.GPUs.variables(), c.Env)
	return cmd, nil, nil
}
