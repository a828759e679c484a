package runner

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/assaybench/assay/internal/nvml"
)

// GPUs are the NVIDIA GPUs that an engine is given. The zero value leaves it the CPU, or another maker's GPU.
type GPUs struct {
	Cards  []nvml.GPU // for their descriptions; the driver is closed
	Driver string
	CUDA   int // the newest that the driver runs, as NVML writes it; 0 if unknown

	hidden bool // there are others, which the engine must not see
}

// NoGPUs hides any GPUs from an engine that is to use the CPU.
func NoGPUs() GPUs { return GPUs{hidden: true} }

// ChooseGPUs takes the first count of the GPUs that CUDA_VISIBLE_DEVICES leaves. With a count of 0 it takes
// usual of them, which is how many the engine uses by itself; if that is 0 too, all.
func ChooseGPUs(count, usual int) (GPUs, error) {
	var g GPUs
	driver, err := nvml.Open()
	switch {
	case err == nil:
		defer driver.Close()
		g = GPUs{Cards: driver.GPUs, Driver: driver.DriverVersion, CUDA: driver.CUDAVersion}
		// An empty list is the usual way to ask for the CPU.
		if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); len(g.Cards) == 0 && (!set || visible != "" && visible != "-1") {
			return GPUs{}, errors.New("the NVIDIA driver shows no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES, or empty that to measure the CPU")
		}
	case !errors.Is(err, nvml.ErrNoDriver):
		return GPUs{}, fmt.Errorf("%w; or set ASSAY_NVML=none to measure the CPU", err)
	}
	if count > len(g.Cards) {
		return GPUs{}, fmt.Errorf("gpus=%d is more than the %d NVIDIA GPUs that are visible; lower it, or check CUDA_VISIBLE_DEVICES", count, len(g.Cards))
	}
	if count == 0 {
		count = usual
	}
	if count > 0 && count < len(g.Cards) {
		g.Cards, g.hidden = g.Cards[:count], true
	}
	return g, nil
}

// variables narrows CUDA_VISIBLE_DEVICES in the operator's own terms, since some engines take only numbers there.
func (g GPUs) variables() []string {
	if !g.hidden {
		return nil
	}
	visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES")
	entries := strings.Split(visible, ",")
	if !set {
		entries = nil
		for i := range g.Cards {
			entries = append(entries, strconv.Itoa(i))
		}
	}
	return []string{"CUDA_VISIBLE_DEVICES=" + strings.Join(entries[:len(g.Cards)], ",")}
}

// CheckCUDA refuses a build for a CUDA version, such as "13.0", that has no code for one of the GPUs.
// The engine would say so only after loading its weights, as "no kernel image is available".
func (g GPUs) CheckCUDA(version, build string) error {
	major, _, _ := strings.Cut(version, ".")
	if n, _ := strconv.Atoi(major); n < 13 {
		return nil
	}
	for _, card := range g.Cards {
		if capability := 10*card.ComputeMajor + card.ComputeMinor; capability > 0 && capability < 75 {
			return fmt.Errorf("%s is built for CUDA %s, which needs compute capability 7.5, and the %s has %d.%d; use a build for CUDA 12",
				build, version, card.Name, card.ComputeMajor, card.ComputeMinor)
		}
	}
	return nil
}
