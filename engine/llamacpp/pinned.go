package llamacpp

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/nvml"
)

// A cudaBuild is one of conda-forge's. Compute capabilities are written 86 for 8.6, and were read
// from each build's libggml-cuda.so with cuobjdump.
type cudaBuild struct {
	version, build string
	cuda           int   // as NVML writes it
	native         []int // machine code, which any driver of the same major CUDA version or later runs
	ptx            int   // source for this and every later GPU, which only a driver as new as the build can compile
}

// cudaBuilds is newest first. No CUDA 13 build is needed: its drivers run these, and it drops the V100.
var cudaBuilds = []cudaBuild{
	{"7880", "cuda129*", 12090, []int{86, 89, 120, 121}, 80},
	{"6800", "cuda126*", 12060, []int{50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90}, 90},
}

func (b cudaBuild) suits(driverCUDA int, gpu nvml.GPU) bool {
	capability := 10*gpu.ComputeMajor + gpu.ComputeMinor
	return slices.Contains(b.native, capability) && driverCUDA/1000 >= b.cuda/1000 || capability >= b.ptx && driverCUDA >= b.cuda
}

// pkg is the same on every machine, so that a cache can be filled on one without the GPU.
func (b cudaBuild) pkg() fetch.Package {
	override := fmt.Sprintf("CONDA_OVERRIDE_CUDA=%d.%d", b.cuda/1000, b.cuda%1000/10)
	return fetch.Package{Name: name, Version: b.version, Build: b.build, Env: []string{override}}
}

// Packages lists every build that a run might install on a machine with NVIDIA GPUs, or on one without.
func Packages(cuda bool) (all []fetch.Package) {
	if !cuda && runtime.GOOS == "darwin" {
		return []fetch.Package{{Name: name, Version: "9222"}}
	}
	if !cuda {
		return []fetch.Package{{Name: name, Version: "9222", Build: "cpu*"}}
	}
	for _, b := range cudaBuilds {
		all = append(all, b.pkg())
	}
	return all
}

// pinned is the CPU build, or the newest CUDA build that runs on every one of the GPUs.
func pinned(gpus runner.GPUs) (fetch.Package, error) {
	if len(gpus.Cards) == 0 {
		return Packages(false)[0], nil
	}
	for _, b := range cudaBuilds {
		if !slices.ContainsFunc(gpus.Cards, func(gpu nvml.GPU) bool { return !b.suits(gpus.CUDA, gpu) }) {
			return b.pkg(), nil
		}
	}
	return fetch.Package{}, fmt.Errorf("no llama.cpp build that Assay can install suits the %s with driver %s; update the driver, or give your own build with --engine-path",
		gpus.Cards[0].Name, gpus.Driver)
}
