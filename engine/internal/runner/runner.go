// Package runner runs an engine's program, on this machine or in a container, so that a driver need not
// know which. A container shares this machine's loopback and sees its files at the same paths.
package runner

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/records"
)

// outputLimit allows for opening many GPUs, or importing a large Python package from a slow disk.
const outputLimit = 5 * time.Minute

// keys are not inherited: an engine has its weights already.
var keys = []string{"HF_TOKEN=", "HUGGING_FACE_HUB_TOKEN=", "OPENAI_API_KEY=", "ASSAY_KEY_PASSWORD=", "COSIGN_PASSWORD="}

// A Program is an engine's program, ready to run on the chosen GPUs.
type Program struct {
	Path string // inside the image, if there is one
	GPUs GPUs

	kind     Kind
	image    *image           // nil for a program on this machine
	settings records.Settings // the plan's
	secrets  []string
}

// A Command is one run of a program.
type Command struct {
	Program string // another than the engine's own, from the same place
	Args    []string
	Env     []string // NAME=VALUE; the plan's come after, and so win
	// Read and Write are the absolute paths of the files and folders that it needs. A container sees no others.
	Read, Write []string
}

// Output runs a short command, and returns all that it printed. Like an engine, it cannot outlive Assay.
func (p *Program) Output(ctx context.Context, c Command) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, outputLimit)
	defer cancel()
	cmd, cleanUp, err := p.command(ctx, c)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &out
	running, err := child.Start(cmd, syscall.SIGTERM, cleanUp...)
	if err != nil {
		return "", err
	}
	<-running.Done()
	return strings.TrimSpace(out.String()), running.Err()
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
	endpoint.Secrets = p.secrets
	c, err := l.Command(port)
	if err != nil {
		return nil, nil, err
	}
	job := engine.Job{LogFile: l.LogFile, Explain: l.Explain, Secrets: p.secrets, Ready: func() bool { return ready(ctx, endpoint, l.Ready) }}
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

// ready settles for the list of models from a fork that lacks upstream's route, and for any reply from one that lacks both.
func ready(ctx context.Context, endpoint *engine.Endpoint, route string) bool {
	for _, route := range []string{route, "/v1/models"} {
		err := endpoint.Query(ctx, route, nil, nil)
		if fault, ok := errors.AsType[*records.Fault](err); !ok || !slices.Contains(noSuchRoute, fault.Status) {
			return err == nil
		}
	}
	return true
}

var noSuchRoute = []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}

func (p *Program) command(ctx context.Context, c Command) (cmd *exec.Cmd, cleanUp []string, err error) {
	c.Program = cmp.Or(c.Program, p.Path)
	// With the bus's order, CUDA numbers the GPUs as NVML does, so those described and metered are those in use.
	c.Env = slices.Concat([]string{"CUDA_DEVICE_ORDER=" + cmp.Or(os.Getenv("CUDA_DEVICE_ORDER"), "PCI_BUS_ID")}, c.Env, p.settings.Env)
	if p.image != nil {
		c.Read = slices.Concat(c.Read, filesIn(p.settings, c.Read))
		return p.image.command(ctx, c, p.GPUs)
	}
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool { return hasPrefix(variable, keys) || hasPrefix(variable, p.kind.Own) })
	cmd = exec.CommandContext(ctx, c.Program, c.Args...)
	cmd.Env = slices.Concat(inherited, p.GPUs.variables(), c.Env)
	return cmd, nil, nil
}

func hasPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
