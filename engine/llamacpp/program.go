package llamacpp

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/redact"
)

// A program is a llama-server, as it describes itself.
type program struct {
	*runner.Program
	version, help string
	pkg           string        // if Assay installed it
	devices       []ggml.Device // that the run will use; none means the CPU
	libraries     []string      // its own; none for an image
	doubts        []engine.Doubt
}

func (p *program) backend() string { return ggml.Backend(p.devices) }

// has reports whether the help names a flag or a value. Versions and forks differ, and many report no usable build number.
func (p *program) has(word string) bool {
	return regexp.MustCompile(`(^|[^\w-])` + regexp.QuoteMeta(word) + `($|[^\w-])`).MatchString(p.help)
}

func (p *program) output(ctx context.Context, args ...string) string {
	out, _ := p.Output(ctx, runner.Command{Args: args}) // a fork may lack the flag, and then says nothing of use
	return out
}

var (
	versionLine = regexp.MustCompile(`(?m)^version: (.+)$`)
	// Devices without memory of their own, such as BLAS, run on the CPU.
	deviceLine = regexp.MustCompile(`(?m)^ *(\w+): (.+) \(([1-9]\d*) MiB, (\d+) MiB free\)$`)
)

func inspect(ctx context.Context, spec engine.Spec, gpus runner.GPUs, cpuOnly bool) (*program, error) {
	found, err := runner.Find(ctx, kind, spec, gpus)
	if err != nil {
		return nil, err
	}
	p, title := &program{Program: found}, cmp.Or(spec.Image, found.Path)
	if p.help, err = p.Output(ctx, runner.Command{Args: []string{"--help"}}); err != nil || !p.has("--port") {
		lastLine := p.help[strings.LastIndex(p.help, "\n")+1:]
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s does not run as llama-server does (%.200q); repair it, or give another with --engine-path", title, lastLine))
	}
	greeting := p.output(ctx, "--version")
	if match := versionLine.FindStringSubmatch(greeting); match != nil {
		p.version = redact.Message(match[1])
	}
	var cuda string
	if !p.Contained() {
		p.libraries = p.findLibraries(ctx, greeting)
		cuda = cudaVersion(append([]string{p.Path}, p.libraries...))
	}
	if err := gpus.CheckCUDA(cuda, title); err != nil {
		return nil, err
	}
	if !cpuOnly {
		p.devices = p.listDevices(ctx)
	}
	if len(p.devices) == 0 && cuda != "" && !p.has("--list-devices") {
		// A fork from before that flag. The log of each start still shows a fall back to the CPU.
		for i, card := range gpus.Cards {
			p.devices = append(p.devices, ggml.Device{ID: "CUDA" + strconv.Itoa(i), Name: card.Name})
		}
	}
	if len(gpus.Cards) > 0 && p.backend() != "cuda" {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s cannot use this machine's NVIDIA GPU and would fall back to the CPU; give a CUDA build with --engine-path or --image, or %s", title, ggml.AskForCPU))
	}
	p.doubts = doubtsIn(p.compilation(ctx), p.backend(), cpu.X86.HasAVX2)
	return p, ctx.Err()
}

// compilation is a log that says how it was compiled, which it does only on its way to loading a model.
// A fork or a wrapper may go on to serve where upstream gives up, and is not waited for.
func (p *program) compilation(ctx context.Context) string {
	if !p.has("--verbose") {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	return p.output(ctx, "--verbose", "--host", "127.0.0.1", "--port", "0", "--model", os.DevNull)
}

func (p *program) listDevices(ctx context.Context) []ggml.Device {
	return devicesIn(p.output(ctx, "--list-devices"))
}

func devicesIn(list string) (all []ggml.Device) {
	for _, match := range deviceLine.FindAllStringSubmatch(list, -1) {
		total, _ := strconv.ParseUint(match[3], 10, 32)
		free, _ := strconv.ParseUint(match[4], 10, 32)
		all = append(all, ggml.Device{ID: match[1], Name: match[2], Total: total << 20, Free: free << 20})
	}
	return ggml.PreferCUDA(all)
}
