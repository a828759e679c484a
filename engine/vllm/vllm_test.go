package vllm

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/drivertest"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/engine/internal/standin"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/modeltest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

func TestMain(m *testing.M) {
	standin.Main()
	os.Exit(m.Run())
}

// start runs the stand-in with a variant that adaptation made of the plan's settings.
func start(t *testing.T, planned, variant records.Settings) (*engine.Server, *records.Fault) {
	t.Helper()
	nvmltest.None(t)
	driver := must.Get(Open(t.Context(), engine.Spec{Model: modeltest.Folder(t), Path: standin.Program(t, "vllm"), Settings: planned}))
	server, err := drivertest.Start(t, driver, variant)
	if fault, ok := errors.AsType[*records.Fault](err); ok {
		return nil, fault
	}
	return must.Get(server, err), nil
}

func started(t *testing.T, s records.Settings) *engine.Server {
	t.Helper()
	server, fault := start(t, s, s)
	if fault != nil {
		t.Fatal(fault)
	}
	return server
}

func words(n int) string { return strings.Repeat("word ", n) }

func ask(t *testing.T, server *engine.Server, prompt string, maxTokens int) records.Request {
	return server.Ask(t.Context(), engine.Chat{Prompt: prompt, MaxTokens: maxTokens}, time.Minute)
}

func TestSettingsBecomeFlags(t *testing.T) {
	const always = "serve /m --host 127.0.0.1 --port 1 --served-model-name model --enable-prompt-tokens-details --generation-config vllm"
	for want, s := range map[string]records.Settings{
		"": {GPUs: 1, Split: "layer", CUDAGraphs: new(true)},
		"--max-num-seqs 8 --max-model-len 9000 --gpu-memory-utilization 0.85": {Slots: 8, Context: 9000, MemoryPercent: 85},
		"--kv-cache-dtype bfloat16":                  {KVType: "bf16"},
		"--kv-cache-dtype fp8 --enforce-eager -O2 x": {KVType: "fp8", CUDAGraphs: new(false), Args: []string{"-O2", "x"}},
		"--tensor-parallel-size 2":                   {GPUs: 2},
		"--pipeline-parallel-size 4":                 {GPUs: 4, Split: "layer"},

		`--max-num-batched-tokens 512 --compilation-config {"cudagraph_capture_sizes":[1,8]}`: {BatchTokens: 512, CUDAGraphSizes: []int{1, 8}},

		`--speculative-config {"method":"mtp","num_speculative_tokens":3}`:                         {Speculative: "mtp"},
		`--speculative-config {"method":"draft_model","model":"/a\"b","num_speculative_tokens":5}`: {Speculative: "draft", DraftModel: `/a"b`, DraftTokens: 5},

		"--speculative-config.method mtp --speculative-config.num_speculative_tokens 3 --speculative-config.moe_backend=triton": {
			Speculative: "mtp", Args: []string{"--speculative-config.moe_backend=triton"},
		},
	} {
		c := must.Get(command(pyserver.Launch{Model: model.Weights{Path: "/m", TrainedContext: 4096}, Draft: model.Weights{Path: s.DraftModel}, Settings: s, Port: 1}))
		if got := strings.Join(c.Args, " "); got != strings.TrimSpace(always+" "+want) {
			t.Errorf("%v:\n got %s\nwant ... %s", s, got, want)
		}
	}
}

func TestRawArgumentsCannotContradictTheEvidence(t *testing.T) {
	for args, advice := range map[string]string{
		"--max_num_seqs=4":                "slots",
		"--max-model 4096":                "context",
		"-tp 2":                           "gpus",
		"-dp 2":                           "--url",
		"--speculative-config.method mtp": "speculative",
		"--config serve.yaml":             "the flags themselves",
		"--load-format dummy":             "would not run the weights",
		"--load_format=dummy":             "would not run the weights",

		"--load-format fastsafetensors --max-num-batched-tokens 8192 --config-format hf --speculative-config.moe_backend=triton": "",
		"--kv-cache-memory-bytes 1G --kv-cache-dtype-skip-layers 0 --no-enable-prefix-caching --enable-prefix-caching":           "",
	} {
		err := Validate(engine.Spec{Settings: records.Settings{Args: strings.Fields(args)}})
		if (err == nil) != (advice == "") || !strings.Contains(fmt.Sprint(err), advice) {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func TestAnAdaptedWindowIsHeldToTheModels(t *testing.T) {
	long := records.Settings{Context: 2 * modeltest.Context}
	if server, fault := start(t, records.Settings{}, long); fault != nil || server.Limits.Context != modeltest.Context {
		t.Errorf("adapted: %v", fault)
	}
	// The operator's own window says nothing of a cell's prompts, and must stop the run.
	if _, fault := start(t, long, long); fault == nil || fault.Kind != records.FaultStartFailed || !strings.Contains(fault.Message, "greater than the derived") {
		t.Errorf("planned: %v", fault)
	}
	long.Args = []string{"--hf-overrides", `{"rope_parameters":{"factor":4}}`}
	if got := window(pyserver.Launch{Settings: long, Adapted: true, Model: model.Weights{TrainedContext: modeltest.Context}}); got != long.Context {
		t.Errorf("a stretched window became %d", got)
	}
}

// Out of memory makes adaptation lower the share, and a full pool makes it raise it.
func TestAFailedStartPointsAdaptationTheRightWay(t *testing.T) {
	inUse := []string{standin.VLLMFindsGPUInUse}
	for _, c := range []struct {
		settings   records.Settings
		kind, says string
	}{
		{records.Settings{MemoryPercent: 15}, records.FaultKVPoolFull, "No available memory"},
		{records.Settings{MemoryPercent: 22}, records.FaultKVPoolFull, "estimated maximum model length is 2000"},
		{records.Settings{Env: []string{standin.OutOfMemory}}, records.FaultOutOfMemory, "CUDA out of memory"},
		{records.Settings{Env: inUse, MemoryPercent: 90}, records.FaultOutOfMemory, "less than desired"},
		{records.Settings{Env: inUse}, records.FaultStartFailed, "--set memory_percent"},
	} {
		if _, fault := start(t, c.settings, c.settings); fault == nil || fault.Kind != c.kind || !strings.Contains(fault.Message, c.says) {
			t.Errorf("%v: %v", c.settings, fault)
		}
	}
}

func TestLimitsOfEachRelease(t *testing.T) {
	t.Setenv("VLLM_SERVER_DEV_MODE", "0") // must not reach it
	for env, want := range map[string]records.Limits{
		"":                       {Slots: 256, Context: 4096, KVTokens: 72000, MemoryPercent: 92, CacheBlock: 16},
		standin.OldVLLM:          {Slots: 256, Context: 4096, KVTokens: 70000, MemoryPercent: 90, CacheBlock: 16},
		"VLLM_SERVER_DEV_MODE=0": {Context: 4096, KVTokens: 72000, MemoryPercent: 92, CacheBlock: 16},
	} {
		server := started(t, records.Settings{Env: strings.Fields(env)})
		if server.Limits != want || (server.ResetCache == nil) != (want.Slots == 0) {
			t.Errorf("%q: %+v", env, server.Limits)
		}
		if r := ask(t, server, words(50), 1); r.CachedTokens == nil || *r.CachedTokens != 0 {
			t.Errorf("%q: a first prompt is not known to be cold: %+v", env, r)
		}
	}
	if server := started(t, records.Settings{Slots: 3, Env: []string{"VLLM_SERVER_DEV_MODE=0"}}); server.Limits.Slots != 3 {
		t.Errorf("without its development routes, it has %d slots", server.Limits.Slots)
	}
}

func TestARequestLearnsThatTheCoreRanOutOfMemory(t *testing.T) {
	server := started(t, records.Settings{Env: []string{standin.VLLMDiesUnderLoad}})
	if fault := ask(t, server, words(200), 8).Fault; fault == nil || fault.Kind != records.FaultOutOfMemory || !strings.Contains(fault.Message, "CUDA out of memory") {
		t.Errorf("got %v", fault)
	}
}

func TestADraftModelReachesTheEngine(t *testing.T) {
	server := started(t, records.Settings{Speculative: "eagle3", DraftModel: modeltest.Folder(t)})
	r := ask(t, server, words(5), 5)
	if c := must.Get(server.Counters(t.Context())); !slices.Equal(r.EventTokens, []int{1, 2, 2}) || records.OrZero(c.Drafted) != 4 || records.OrZero(c.DraftsAccepted) != 2 {
		t.Errorf("events of %v tokens, and %+v", r.EventTokens, c)
	}
}
