package trtllm

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/drivertest"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/engine/internal/standin"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/modeltest"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

func TestMain(m *testing.M) {
	standin.Main()
	os.Exit(m.Run())
}

type set = records.Settings

func TestSettingsBecomeFlagsAndOptions(t *testing.T) {
	const (
		usual  = "enable_chunked_prefill: true, kv_cache_config: {free_gpu_memory_fraction: 0.9, dtype: auto}, "
		gauged = usual + "return_perf_metrics: true, enable_iter_perf_stats: true, "
	)
	typed := strings.Fields("--set kv_cache_config.enable_block_reuse=false --ep_size 2 --set cuda_graph_config.batch_sizes=[1,8] --set enable_chunked_prefill=false")
	for _, c := range []struct {
		version        string
		settings       set
		flags, options string
	}{
		{"1.2.1", set{GPUs: 1, CUDAGraphs: new(true)}, "", usual},
		{"", set{GPUs: 2, Split: "layer", CUDAGraphs: new(false)}, "--pp_size 2", gauged + "cuda_graph_config: null"},
		{
			"1.1.0", set{Slots: 8, Context: 9000, MemoryPercent: 70, KVType: "fp8", GPUs: 2, Args: typed},
			"--max_batch_size 8 --max_seq_len 9000 --tp_size 2 --ep_size 2",
			"enable_chunked_prefill: false, cuda_graph_config: {batch_sizes: [1, 8]}, kv_cache_config: {free_gpu_memory_fraction: 0.7, dtype: fp8, enable_block_reuse: false}",
		},
		{"1.2.1", set{Speculative: "eagle3"}, "", usual + "speculative_config: {decoding_type: Eagle, max_draft_len: 3, speculative_model_dir: '/d: 1'}"},
		{"1.3.0rc24", set{Speculative: "draft"}, "", gauged + "speculative_config: {decoding_type: Draft_Target, max_draft_len: 3, speculative_model: '/d: 1'}"},
		{"1.2.1", set{Speculative: "mtp", DraftTokens: 2}, "", usual + "speculative_config: {decoding_type: MTP, max_draft_len: 2, num_nextn_predict_layers: 2}"},
		{"1.20.0", set{Speculative: "ngram"}, "", gauged + "speculative_config: {decoding_type: NGram, max_draft_len: 3, max_matching_ngram_size: 2}"},
	} {
		got, err := command(pyserver.Launch{
			Install: pyserver.Install{Version: c.version}, Settings: c.settings, Port: 7, Scratch: t.TempDir(),
			Model: model.Weights{Path: "/m"}, Draft: model.Weights{Path: "/d: 1"},
		})
		if err != nil {
			t.Fatal(err)
		}
		file := got.Read[0]
		if !slices.Equal(got.Args, append([]string{"serve", "/m", "--extra_llm_api_options", file}, strings.Fields("--host 127.0.0.1 --port 7 "+c.flags)...)) {
			t.Errorf("%v: %q", c.settings, got.Args)
		}
		var written, want any
		text, _ := os.ReadFile(file)
		if yaml.Unmarshal(text, &written) != nil || yaml.Unmarshal([]byte("{"+c.options+"}"), &want) != nil || !reflect.DeepEqual(written, want) {
			t.Errorf("%v in %q:\n%s", c.settings, c.version, text)
		}
	}
}

func TestOptionsCannotContradictTheRecord(t *testing.T) {
	for args, advice := range map[string]string{
		"--config my.yaml":       "for each of the file's options",
		"--set max_batch_size=4": "--set slots=N",
		"--set kv_cache_config.free_gpu_memory_fraction=0.5": "--set memory_percent=N",
		"--set=max_batch_size=4":                             "as two words",
		"--set":                                              "as two words",
		"--set stream_interval":                              "with a YAML value",
		"--set stream_interval=[":                            "with a YAML value",
		"--set kv_cache_config=null":                         "is a section",
		"--set speculative_config={decoding_type}":           "is a section",
		"--set cuda_graph_config.enable_padding=true":        "conflicts with another setting of cuda_graph_config",
		"--set moe_config.backend=TRTLLM":                    "<nil>",
	} {
		if err := Validate(engine.Spec{Settings: set{Args: strings.Fields(args), CUDAGraphs: new(false)}}); !strings.Contains(fmt.Sprint(err), advice) {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func TestADeathSaysWhichWayTheShareOfMemoryMustMove(t *testing.T) {
	const before, after = "[TRT-LLM] [W] [Autotuner] CUDA out of memory, skipping a tactic\n", "\nRuntimeError: Executor worker returned error\n"
	for last, want := range map[string]string{
		"AssertionError: Impossible to fit in any sequence in kvCache":           records.FaultKVPoolFull,
		"RuntimeError: Executor creation failed due to insufficient GPU memory.": records.FaultOutOfMemory,
		"ValueError: Unknown architecture for AutoModelForCausalLM: Some":        "",
		"Error: No such option: --no_such":                                       "",
	} {
		if line, kind := dialect.Explain(before + last + after); line != last || kind != want {
			t.Errorf("%s: %q, %q", last, kind, line)
		}
	}
}

func TestEachRankOfParallelAttentionHasLimitsOfItsOwn(t *testing.T) {
	const log = "Allocated 9 GiB for max tokens in paged KV cache (8000).\nmax_seq_len=8000, max_num_requests=4, max_num_tokens=8192\nenable_attention_dp=True"
	if limits, poolBound := limitsIn(log, set{GPUs: 2}); !poolBound || limits != (records.Limits{Slots: 8, Context: 8000, KVTokens: 16000, MemoryPercent: 90}) {
		t.Errorf("%+v, %t", limits, poolBound)
	}
}

func TestADroppedStreamIsTracedToItsLimit(t *testing.T) {
	nvmltest.None(t)
	for kind, c := range map[string]struct {
		settings set
		limits   records.Limits
	}{
		records.FaultContextExceeded: {set{Slots: 2, Context: 1000}, records.Limits{Slots: 2, Context: 1000, KVTokens: 18432, MemoryPercent: 90, CacheBlock: 32}},
		records.FaultOutOfMemory:     {set{Env: []string{standin.OutOfMemoryInAStep}}, records.Limits{Slots: 2048, Context: 4097, KVTokens: 18432, MemoryPercent: 90, CacheBlock: 32}},
		records.FaultKVPoolFull:      {set{MemoryPercent: 10}, records.Limits{Slots: 2048, Context: 2048, KVTokens: 2048, MemoryPercent: 10, CacheBlock: 32}},
	} {
		driver, err := Open(t.Context(), engine.Spec{Path: standin.Program(t, "trtllm-serve"), Model: modeltest.Folder(t), Settings: c.settings})
		if err != nil {
			t.Fatal(err)
		}
		server, err := drivertest.Start(t, driver, c.settings)
		if err != nil {
			t.Fatal(err)
		}
		r := server.Ask(t.Context(), engine.Chat{Prompt: strings.Repeat("a ", 3000), MaxTokens: 4}, time.Minute)
		if server.Limits != c.limits || r.Fault == nil || r.Fault.Kind != kind {
			t.Errorf("%v: %+v, %v", c.settings, server.Limits, r.Fault)
		}
	}
}

func TestAnotherEnginesVersionIsNotTakenForItsOwn(t *testing.T) {
	for owner, want := range map[string]string{"tensorrt_llm": "1.2.1", "vllm": ""} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{"/version": `{"version": "1.2.1"}`, "/v1/models": `{"data": [{"id": "m", "owned_by": "` + owner + `"}]}`}[r.URL.Path])
		}))
		defer server.Close()
		driver, err := Open(t.Context(), engine.Spec{URL: server.URL})
		if err != nil || driver.Describe().Build.Version != want {
			t.Errorf("%s: %+v, %v", owner, driver, err)
		}
	}
}
