package llamacpp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/fetch"
)

var kind = runner.Kind{Program: "llama-server", Variable: "ASSAY_LLAMA_SERVER", Own: []string{"LLAMA_", "GGML_"}}

// Find is the llama-server that a run would start, if this machine has it already.
func Find(ctx context.Context) (engine.Installed, error) {
	gpus, _ := runner.ChooseGPUs(0, 0) // a broken driver is no fault of the engine's
	p, err := findProgram(ctx, engine.Spec{Progress: io.Discard}, gpus, false)
	if p == nil {
		return engine.Installed{}, err
	}
	return engine.Installed{Path: p.Path, Version: p.version, Backend: p.backend(), Doubts: p.doubts}, nil
}

// findProgram takes the program that the operator named, else one on this machine, else a pinned one.
// With NVIDIA GPUs it is a CUDA build that sees them, or an error: never silently the CPU.
// It is nil if the pinned one is wanted and may not be installed.
func findProgram(ctx context.Context, spec engine.Spec, gpus runner.GPUs, install bool) (*program, error) {
	p, unusable := inspect(ctx, spec, gpus, ggml.OnCPU(spec.Settings))
	if named := cmp.Or(spec.Image, spec.Path, os.Getenv(kind.Variable)); unusable == nil || named != "" || ctx.Err() != nil {
		return p, unusable
	}
	if errors.Is(unusable, runner.ErrNotFound) {
		unusable = nil
	} else {
		fmt.Fprintf(spec.Progress, "Passing over the llama-server on this machine: %v\n", unusable)
	}

	pkg, err := pinned(gpus)
	if err != nil {
		return nil, err
	}
	if !install && fetch.Installed(pkg) == "" {
		return nil, unusable
	}
	prefix, err := fetch.Install(ctx, pkg, spec.Progress)
	if err != nil {
		return nil, fmt.Errorf("%w, or give a llama-server with --engine-path", err)
	}
	spec.Path = filepath.Join(prefix, "bin", kind.Program)
	// conda-forge's CPU build has a Vulkan backend too, which would take any GPU that it found.
	if p, err = inspect(ctx, spec, gpus, ggml.OnCPU(spec.Settings) || strings.HasPrefix(pkg.Build, "cpu")); err != nil {
		return nil, err
	}
	p.pkg = ggml.PackageName(pkg)
	// These builds number themselves by the commits in conda-forge's checkout: 9222 says that it is 1.
	if _, commit, found := strings.Cut(p.version, " "); found {
		p.version = pkg.Version + " " + commit
	}
	return p, nil
}
