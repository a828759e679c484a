package ollama

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/nvml"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

func TestSettings(t *testing.T) {
	s := records.Settings{Slots: 2, KVType: "q8_0", GPUs: 2, CUDAGraphs: new(false)}
	want := []string{"GGML_CUDA_DISABLE_GRAPHS=1", "OLLAMA_NUM_PARALLEL=2", "OLLAMA_KV_CACHE_TYPE=q8_0", "OLLAMA_FLASH_ATTENTION=true", "OLLAMA_SCHED_SPREAD=true"}
	if got := variables(s)[1:]; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if checkHonoured(`level=WARN msg="kv cache type not supported by model" type=q8_0`, s) == nil {
		t.Error("a dropped kv_type went unnoticed")
	}
	for says, s := range map[string]records.Settings{
		"needs flash attention": {KVType: "q4_0", FlashAttention: new(false)},
		"no setting args":       {Args: []string{"--verbose"}},
		"no split":              {Split: "tensor"},
		"--set slots=N":         {Env: []string{"OLLAMA_NUM_PARALLEL=4"}},
	} {
		if err := checkSettings(s); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", s, err)
		}
	}
}

func TestVersions(t *testing.T) {
	for v, want := range map[version][2]bool{ // usable, wraps llama-server
		"0.12.1": {false, false}, "0.12.6-rc0": {true, false}, "0.24.0": {true, false},
		"0.30.0-rc1": {true, true}, "1.2.0": {true, true}, "0.0.0": {true, true}, "": {true, true},
	} {
		if got := [2]bool{v.check("it") == nil, v.wrapsLlamaServer()}; got != want {
			t.Errorf("%s: got %v", v, got)
		}
	}
}

func TestThePinnedCUDABuildNeedsCUDA13(t *testing.T) {
	for _, c := range []struct {
		cuda, major int
		want        string
	}{{13000, 9, "cuda_130*"}, {12080, 9, ""}, {13000, 7, ""}} {
		if pkg, err := pinned(runner.GPUs{CUDA: c.cuda, Cards: []nvml.GPU{{ComputeMajor: c.major}}}); pkg.Build != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q, %v", c, pkg.Build, err)
		}
	}
}

func TestReadingTheLog(t *testing.T) {
	// As 0.33.0-rc2 logged it, with shorter paths.
	const wrapped = `level=INFO source=llama_server.go:433 msg="starting llama-server" cmd="llama-server --model sha256-66a9 --port 44285 --host 127.0.0.1 --no-webui --offline -c 1024 -np 2 --log-verbosity 4"`
	if got := runner.LastNumber(slotsLine, wrapped); got != 2 {
		t.Errorf("read %d slots", got)
	}
	died := &records.Fault{Kind: records.FaultHTTP, Status: 500, Message: "llama runner process has terminated: exit status 2"}
	for log, want := range map[string]string{
		"alloc_tensor_range: failed to allocate CUDA0 buffer of size 8589934592": records.FaultOutOfMemory,
		"error loading model architecture: unknown model architecture: 'new'":    records.FaultStartFailed,
	} {
		if got := startFault(died, log); got.Kind != want {
			t.Errorf("%s: got %v", log, got)
		}
	}
}

func TestFindSaysThatNoBuildCanBeInstalledForAV100(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{nvmltest.V100()}})
	t.Setenv("PATH", "")
	if found, err := Find(t.Context()); found.Path == "" && !strings.Contains(fmt.Sprint(err), "needs CUDA 13") {
		t.Errorf("got %v", err)
	}
}
