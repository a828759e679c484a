package ggml

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/records"
)

// AskForCPU ends an error about an engine that would use the CPU on a machine with GPUs.
const AskForCPU = "to measure the CPU on purpose, add --set gpu_layers=0"

// OnCPU reports whether the settings ask for the CPU alone.
func OnCPU(s records.Settings) bool { return s.GPULayers != nil && *s.GPULayers == 0 }

// ChooseGPUs is [runner.ChooseGPUs] for an engine that gpu_layers=0 keeps on the CPU.
func ChooseGPUs(s records.Settings, usual int) (runner.GPUs, error) {
	if OnCPU(s) {
		return runner.NoGPUs(), nil
	}
	return runner.ChooseGPUs(s.GPUs, usual)
}

// CheckBackend refuses the settings for GPUs that an engine on this backend would ignore.
func CheckBackend(s records.Settings, backend string) error {
	for _, name := range s.Names() {
		switch {
		case backend != "cpu" && (backend == "cuda" || name != "cuda_graphs"):
		case OnCPU(s) && slices.Contains([]string{"gpus", "split", "cuda_graphs"}, name):
			return errors.New("gpu_layers=0 uses no GPU; drop that, or drop " + name)
		case name == "split", name == "cuda_graphs", name == "gpu_layers" && !OnCPU(s):
			return fmt.Errorf("the engine finds no GPU for %s; drop that setting, or give a GPU build with --engine-path", name)
		}
	}
	return nil
}

// Variables is what every launch needs in its environment.
func Variables(s records.Settings) []string {
	// The most that CUDA allows. Kernels compiled from PTX then outlast a restart.
	env := []string{"CUDA_CACHE_MAXSIZE=" + cmp.Or(os.Getenv("CUDA_CACHE_MAXSIZE"), "4294967296")}
	if s.CUDAGraphs != nil && !*s.CUDAGraphs {
		env = append(env, "GGML_CUDA_DISABLE_GRAPHS=1")
	}
	return env
}

// Names lists the devices as people know them.
func Names(devices []Device) (names []string) {
	for _, d := range devices {
		names = append(names, d.Name)
	}
	return names
}

// Backend is "cuda" for CUDA0 and "cpu" for no devices.
func Backend(devices []Device) string {
	if len(devices) == 0 {
		return "cpu"
	}
	return strings.ToLower(strings.TrimRight(devices[0].ID, "0123456789"))
}

// PreferCUDA keeps to CUDA where there is any, since a build with two backends lists each GPU twice.
func PreferCUDA(all []Device) []Device {
	if cuda := slices.DeleteFunc(slices.Clone(all), func(d Device) bool { return !strings.HasPrefix(d.ID, "CUDA") }); len(cuda) > 0 {
		return cuda
	}
	return all
}
