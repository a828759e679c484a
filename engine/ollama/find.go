package ollama

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/fetch"
)

var kind = runner.Kind{Program: "ollama", Variable: "ASSAY_OLLAMA", Own: []string{"OLLAMA_", "LLAMA_", "GGML_"}}

const ownBuild = "install Ollama from ollama.com, or use --image ollama/ollama"

// Packages lists every build that a run might install on a machine with NVIDIA GPUs, or on one without.
func Packages(cuda bool) []fetch.Package {
	switch {
	case cuda:
		return []fetch.Package{{Name: "ollama", Version: "0.17.0", Build: "cuda_130*", Env: []string{"CONDA_OVERRIDE_CUDA=13.0"}}}
	case runtime.GOOS == "darwin":
		return []fetch.Package{{Name: "ollama", Version: "0.24.0"}}
	}
	return []fetch.Package{{Name: "ollama", Version: "0.24.0", Build: "cpu*"}}
}

// pinned has no build for CUDA 12: those that conda-forge lists are too old to pass [version.check].
func pinned(gpus runner.GPUs) (fetch.Package, error) {
	if len(gpus.Cards) > 0 && (gpus.CUDA < 13000 || gpus.CheckCUDA("13.0", name) != nil) {
		return fetch.Package{}, fmt.Errorf("the Ollama that Assay can install needs CUDA 13, which the %s with driver %s lacks; %s", gpus.Cards[0].Name, gpus.Driver, ownBuild)
	}
	return Packages(len(gpus.Cards) > 0)[0], nil
}

// Find is the Ollama that a run would start, if this machine has it already.
func Find(ctx context.Context) (engine.Installed, error) {
	gpus, _ := runner.ChooseGPUs(0, 0) // a broken driver is no fault of the engine's
	p, idle, err := findProgram(ctx, engine.Spec{Progress: io.Discard}, gpus, false)
	if p == nil {
		return engine.Installed{}, err
	}
	idle.process.Stop()
	return engine.Installed{Path: p.Path, Version: string(p.version), Backend: p.backend(), Doubts: p.doubts()}, nil
}

// findProgram leaves the program running. It is nil if the pinned one is wanted and may not be installed.
func findProgram(ctx context.Context, spec engine.Spec, gpus runner.GPUs, install bool) (p *program, idle *server, err error) {
	source := ggml.Source{Kind: kind, Pinned: pinned, Otherwise: ownBuild}
	err = source.Find(ctx, spec, gpus, install, func(spec engine.Spec, pkg *fetch.Package) (err error) {
		if p, idle, err = inspect(ctx, spec, gpus); err == nil && pkg != nil {
			p.pkg = ggml.PackageName(*pkg)
		}
		return err
	})
	return p, idle, err
}
