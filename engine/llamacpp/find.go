package llamacpp

import (
	"context"
	"io"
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

// findProgram is nil if the pinned one is wanted and may not be installed.
// With NVIDIA GPUs it is a CUDA build that sees them, or an error: never silently the CPU.
func findProgram(ctx context.Context, spec engine.Spec, gpus runner.GPUs, install bool) (p *program, err error) {
	source := ggml.Source{Kind: kind, Pinned: pinned, Otherwise: "give a llama-server with --engine-path"}
	err = source.Find(ctx, spec, gpus, install, func(spec engine.Spec, pkg *fetch.Package) (err error) {
		// conda-forge's CPU build has a Vulkan backend too, which would take any GPU that it found.
		cpuOnly := ggml.OnCPU(spec.Settings) || pkg != nil && strings.HasPrefix(pkg.Build, "cpu")
		if p, err = inspect(ctx, spec, gpus, cpuOnly); err != nil || pkg == nil {
			return err
		}
		p.pkg = ggml.PackageName(*pkg)
		// These builds number themselves by the commits in conda-forge's checkout: 9222 says that it is 1.
		if _, commit, found := strings.Cut(p.version, " "); found {
			p.version = pkg.Version + " " + commit
		}
		return nil
	})
	return p, err
}
