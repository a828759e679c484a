package llamacpp

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/drivertest"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/internal/nvml"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

// onCPU opens the real llama-server as a machine without a GPU would.
func onCPU(t *testing.T, spec engine.Spec) *launcher {
	nvmltest.None(t)
	return must.Get(Open(t.Context(), spec)).(*launcher)
}

func TestRealServer(t *testing.T) {
	t.Setenv("LLAMA_ARG_N_PARALLEL", "7") // must not reach it
	driver := onCPU(t, drivertest.TinySpec(t))
	if d := driver.Describe(); d.Build.Backend != "cpu" || d.Build.Version == "" || !records.IsDigest(d.Build.BinarySHA256) || !d.Model.Random {
		t.Errorf("described as %+v", d)
	}
	if got := must.Get(drivertest.Start(t, driver, records.Settings{Threads: 1, Context: 1024})).Limits; got.Slots == 7 || got.KVTokens != 1024 {
		t.Errorf("with one pool, the limits are %+v", got)
	}

	server := must.Get(drivertest.Start(t, driver, records.Settings{Threads: 1, Slots: 3, Context: 500}))
	if want := (records.Limits{Slots: 3, Context: 512, KVTokens: 1536, Threads: 1}); server.Limits != want {
		t.Errorf("the limits are %+v", server.Limits)
	}
	chat := engine.Chat{Prompt: "Count these bytes.", MaxTokens: 20}
	r := server.Ask(t.Context(), chat, time.Minute)
	if r.Fault != nil || r.PromptTokens != must.Get(server.CountTokens(t.Context(), chat)) || r.OutputTokens != 20 || r.CachedTokens == nil ||
		!slices.Equal(r.EventTokens, slices.Repeat([]int{1}, 20)) || r.ProgressMicros == 0 || r.EngineTimings.OutputTokens != 20 {
		t.Errorf("got %+v", r)
	}

	cached := func() int { return *server.Ask(t.Context(), chat, time.Minute).CachedTokens }
	chat.Return = &engine.Return{User: 2, Users: 3}
	if _, warm, err, cold := cached(), cached(), server.ResetCache(t.Context()), cached(); warm != r.PromptTokens-1 || err != nil || cold != 0 {
		t.Errorf("%d tokens were cached, and %d after a reset: %v", warm, cold, err)
	}
	if c := must.Get(server.Counters(t.Context())); c.Running == nil || c.Waiting == nil || *c.Waiting != 0 {
		t.Errorf("the counters are %+v", c)
	}

	attached := must.Get(Open(t.Context(), engine.Spec{URL: server.String() + "/v1"}))
	if d := attached.Describe(); !d.Build.Attached || d.Build.Version == "" || d.Model.Name != "tiny.gguf" {
		t.Errorf("attached, it is described as %+v", d)
	}
	if got := must.Get(drivertest.Start(t, attached, records.Settings{})).Limits; got != (records.Limits{Slots: 3, Context: 512}) {
		t.Errorf("attached, the limits are %+v", got)
	}
}

func TestLaunchesThatFail(t *testing.T) {
	spec := drivertest.TinySpec(t)
	driver := onCPU(t, spec)
	driver.weights.KVBytesPerToken = 1 << 30
	_, err := drivertest.Start(t, driver, records.Settings{Slots: 64, Context: 4096})
	if fault, ok := errors.AsType[*records.Fault](err); !ok || fault.Kind != records.FaultOutOfMemory || !strings.Contains(fault.Message, "not launched") {
		t.Errorf("too large: %v", err)
	}

	spec.Settings.Args = []string{"--no-such-flag"}
	_, err = drivertest.Start(t, onCPU(t, spec), spec.Settings)
	if fault, ok := errors.AsType[*records.Fault](err); !ok || fault.Kind != records.FaultStartFailed || !strings.Contains(fault.Message, "--no-such-flag") {
		t.Errorf("a bad flag: %v", err)
	}

	for says, settings := range map[string]records.Settings{
		"--set slots=N":             {Args: []string{"-np", "4"}},
		"--set context=N":           {Args: []string{"--ctx_size=9"}},
		"no setting memory_percent": {MemoryPercent: 90},
		"at most 256 slots":         {Slots: 257},
		"no kv_type":                {KVType: "q9"},
		"no GPU for cuda_graphs":    {CUDAGraphs: new(false)},
		"uses no GPU":               {GPULayers: new(0), GPUs: 1},
		"hold LLAMA_ARG_CTX_SIZE":   {Env: []string{"LLAMA_ARG_CTX_SIZE=9"}},
		"finds no GPU":              {GPULayers: new(3)},
	} {
		spec.Settings, spec.Path = settings, driver.program.Path
		if _, err := Open(t.Context(), spec); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", settings, err)
		}
	}
}

func TestTheBuildSuitsTheGPU(t *testing.T) {
	for _, c := range []struct {
		name         string
		cuda         int
		capabilities []int
		want         string
	}{
		{"V100 on a CUDA 13 driver", 13000, []int{70}, "cuda126*"},
		{"T4", 12090, []int{75}, "cuda126*"},
		{"RTX 4090 on an older 12", 12020, []int{89}, "cuda129*"},
		{"H100 with a driver that can compile for it", 13000, []int{90}, "cuda129*"},
		{"H100 with one that cannot", 12040, []int{90}, "cuda126*"},
		{"GB10", 13000, []int{121}, "cuda129*"},
		{"B200", 12080, []int{100}, "cuda126*"},
		{"RTX 4090 beside a V100", 12090, []int{89, 70}, "cuda126*"},
		{"CUDA 11", 11080, []int{86}, ""},
		{"K80", 12000, []int{37}, ""},
	} {
		gpus := runner.GPUs{CUDA: c.cuda}
		for _, capability := range c.capabilities {
			gpus.Cards = append(gpus.Cards, nvml.GPU{ComputeMajor: capability / 10, ComputeMinor: capability % 10})
		}
		if pkg, err := pinned(gpus); pkg.Build != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%s: got %q, %v", c.name, pkg.Build, err)
		}
	}
}

// claimingCUDA is the real CPU server behind a script that lists a GPU, and logs a line as a CUDA build would.
// It keeps its arguments in the file whose path it returns, and passes on all but those that name the GPU.
func claimingCUDA(t *testing.T, actual, logLine string) (script, arguments string) {
	script, arguments = filepath.Join(t.TempDir(), "llama-server"), filepath.Join(t.TempDir(), "arguments")
	text := fmt.Sprintf(`#!/bin/sh
[ "$1" = --list-devices ] && { printf 'Available devices:\n  CUDA0: NVIDIA H100 (81079 MiB, 80000 MiB free)\n  BLAS: MKL (0 MiB, 0 MiB free)\n'; exit; }
echo "$* with $CUDA_VISIBLE_DEVICES $GGML_CUDA_DISABLE_GRAPHS" >%q
echo %q >&2
for arg; do shift; case $arg in CUDA0) arg=none;; --n-gpu-layers|999) continue;; esac; set -- "$@" "$arg"; done
exec %q "$@"
`, arguments, logLine, actual)
	if err := os.WriteFile(script, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
	return script, arguments
}

func TestNoSilentFallBackToTheCPU(t *testing.T) {
	spec := drivertest.TinySpec(t)
	cpuBuild := onCPU(t, spec).program.Path
	nvmltest.Install(t, nvmltest.Driver{Version: "580.65.06", CUDAVersion: 13000, GPUs: slices.Repeat([]nvmltest.GPU{{Name: "NVIDIA H100", ComputeMajor: 9}}, 2)})

	t.Run("asked for", func(t *testing.T) {
		spec := spec
		spec.Path, spec.Settings.GPULayers = cpuBuild, new(0)
		if got := must.Get(Open(t.Context(), spec)).Describe().Build.Backend; got != "cpu" {
			t.Errorf("the backend is %s", got)
		}
	})
	t.Run("a build without CUDA", func(t *testing.T) {
		spec := spec
		spec.Path = filepath.Join(t.TempDir(), "llama-server")
		script := fmt.Sprintf("#!/bin/sh\n[ \"$1\" = --list-devices ] || exec %q \"$@\"\n", cpuBuild)
		if err := os.WriteFile(spec.Path, []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "gpu_layers=0") {
			t.Errorf("got %v", err)
		}
	})
	for logLine, says := range map[string]string{
		"load_tensors: offloaded 3/3 layers to GPU":                                "",
		"load_tensors: offloaded 2/3 layers to GPU":                                "only 2 of 3 layers",
		"ggml_cuda_init: failed to initialize CUDA: CUDA driver is a stub library": "fell back to the CPU",
	} {
		t.Run(logLine, func(t *testing.T) {
			spec := spec
			var arguments string
			spec.Path, arguments = claimingCUDA(t, cpuBuild, logLine)
			spec.Settings.GPUs, spec.Settings.CUDAGraphs = 1, new(false)
			driver := must.Get(Open(t.Context(), spec))
			server, err := drivertest.Start(t, driver, spec.Settings)
			if given := string(must.Get(os.ReadFile(arguments))); !strings.Contains(given, "--device CUDA0 --n-gpu-layers 999 --threads 1 with 0 1") {
				t.Errorf("started with %s", given)
			}
			_, belongsInTrace := errors.AsType[*records.Fault](err)
			switch {
			case says == "" && (err != nil || *server.Limits.GPULayers != 3 || driver.Describe().Build.Backend != "cuda"):
				t.Errorf("got %+v, %v", server, err)
			case says != "" && (err == nil || belongsInTrace || !strings.Contains(err.Error(), says)):
				t.Errorf("got %v, which should end the run", err)
			}
		})
	}
}

func TestAFullGPUIsALimitOnlyIfWeFilledIt(t *testing.T) {
	spec := drivertest.TinySpec(t)
	cpuBuild := onCPU(t, spec).program.Path
	for free, limit := range map[int]bool{80000: true, 7000: false} {
		spec.Path = filepath.Join(t.TempDir(), "llama-server")
		script := fmt.Sprintf(`#!/bin/sh
case $1 in
--list-devices) echo "  CUDA0: NVIDIA H100 (81079 MiB, %d MiB free)";;
--model) echo "allocating 9000.00 MiB on device 0: cudaMalloc failed: out of memory"; seq 100; exit 1;;
*) exec %q "$@";;
esac
`, free, cpuBuild)
		if err := os.WriteFile(spec.Path, []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
		_, err := drivertest.Start(t, must.Get(Open(t.Context(), spec)), spec.Settings)
		if fault, ok := errors.AsType[*records.Fault](err); ok != limit || ok && fault.Kind != records.FaultOutOfMemory || !ok && !strings.Contains(err.Error(), "other programs hold") {
			t.Errorf("with %d MiB free: %v", free, err)
		}
	}
}
