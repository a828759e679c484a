package nvmltest

import (
	"cmp"
	"context"
	_ "embed" // the libraries' source
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/assaybench/assay/internal/fetch"
)

// The module and the package are fetched only for their copies of the headers.
const (
	headerModule = "github.com/NVIDIA/go-nvml@v0.13.5-0"
	headerSum    = "h1:2AJgjNJ2TrvKON05NlqPRLvwcP/nW+VuCVdMt2zJP9A="
)

var cudaHeaders = fetch.Package{Name: "cuda-cudart-dev_linux-64", Version: "12.9.79"}

var (
	//go:embed testdata/driver.c
	nvmlSource string
	//go:embed testdata/cuda.c
	cudaSource string
)

func (d Driver) buildNVML(library string) error {
	include, err := headerDir()
	if err != nil {
		return err
	}
	var gpus strings.Builder
	for i, g := range d.GPUs {
		gpus.WriteString(g.initializer(processFile(library, i)) + ",\n")
	}
	config := fmt.Sprintf(`#include <stdbool.h>
#define DRIVER_VERSION %q
#define CUDA_VERSION %d
#define INIT_ERROR %s
#define INIT_GATE %q
#define GPU_COUNT %d
static struct nvmlDevice_st gpus[] = {%s {0}};
`, cmp.Or(d.Version, "580.65.06"), cmp.Or(d.CUDAVersion, 13000), cmp.Or(d.InitError, "NVML_SUCCESS"), gateFile(library), len(d.GPUs), &gpus)
	flags := []string{"-I", include}
	for _, name := range d.Missing {
		flags = append(flags, "-D"+name+"=missing_"+name)
	}
	return compile(library, nvmlSource, "config.h", config, flags...)
}

func (g GPU) initializer(processes string) string {
	instance := "0"
	if g.Instance != nil {
		instance = "&(struct nvmlDevice_st)" + g.Instance.initializer(processes)
	}
	return fmt.Sprintf("{%q, %q, %dULL, %d, %d, %d, %t, %t, %d, %s, %s, %dULL, %s, %d, %d, %d, %d, %d, %d, %t, %q}",
		g.Name, g.UUID, g.MemoryBytes, g.ComputeMajor, g.ComputeMinor, g.Milliwatts,
		g.NoPower, g.NoEnergy, g.LostAfter, cmp.Or(g.HandleError, "NVML_SUCCESS"), instance,
		g.UsedBytes, cmp.Or(strings.Join(g.Reasons, " | "), "0"), 1000*g.Limit, 1000*g.BootLimit,
		g.NVLinks, g.NVLinksUp, g.Celsius, g.BusyPercent, g.Silent, processes)
}

func (d Driver) buildCUDA(ctx context.Context, library string) error {
	prefix, err := fetch.Install(ctx, cudaHeaders, nil)
	if err != nil {
		return err
	}
	var cards strings.Builder
	for _, g := range d.GPUs {
		if g.MBPerSecond > 0 {
			fmt.Fprintf(&cards, "{%q, %dULL, %d, %s},\n", g.UUID, cmp.Or(g.MemoryBytes, 100<<30)-g.UsedBytes, g.MBPerSecond, cmp.Or(g.CUDAFault, "NONE"))
		}
	}
	return compile(library, cudaSource, "cards.h", fmt.Sprintf("static struct card cards[] = {%s {0}};\n", &cards),
		"-I", filepath.Join(prefix, "targets", "x86_64-linux", "include"))
}

// compile builds source, which includes a header of that name and text, in the library's folder.
func compile(library, source, headerName, header string, flags ...string) error {
	for path, text := range map[string]string{library + ".c": source, filepath.Join(filepath.Dir(library), headerName): header} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			return err
		}
	}
	if out, err := exec.Command("cc", append(flags, "-shared", "-fPIC", "-o", library, library+".c")...).CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build the stand-in NVIDIA driver, which needs a C compiler named cc: %w\n%s", err, out)
	}
	return nil
}

// startEnv is kept because a test that moves HOME would move the module cache.
var startEnv = os.Environ()

var headerDir = sync.OnceValues(func() (string, error) {
	cmd := exec.Command("go", "mod", "download", "-json", headerModule)
	cmd.Dir, cmd.Env = "/", startEnv // outside our module, whose go.sum must not change
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("cannot download %s for nvml.h: %w\n%s", headerModule, err, out)
	}
	var module struct{ Dir, Sum string }
	if err := json.Unmarshal(out, &module); err != nil {
		return "", fmt.Errorf("go mod download: %w", err)
	}
	if module.Sum != headerSum {
		return "", fmt.Errorf("%s has checksum %s, want %s", headerModule, module.Sum, headerSum)
	}
	// The other copy, under pkg, is rewritten for cgo.
	return filepath.Join(module.Dir, "gen", "nvml"), nil
})
