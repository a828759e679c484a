package sglang

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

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

func TestSettingsBecomeFlags(t *testing.T) {
	const always = "serve --model-path /m --served-model-name model --host 127.0.0.1 --port 7 --enable-cache-report --enable-metrics"
	off, longer := set{CUDAGraphs: new(false)}, []string{"SGLANG_ALLOW_OVERWRITE_LONGER_CONTEXT_LEN=1"}
	for _, c := range []struct {
		settings set
		version  string
		adapted  bool
		want     string
	}{
		{settings: set{GPUs: 1, CUDAGraphs: new(true)}},
		{
			settings: set{Slots: 8, Context: 9000, MemoryPercent: 85, KVType: "fp8", GPUs: 2, Args: []string{"--page-size", "64"}},
			want:     "--max-running-requests 8 --context-length 9000 --mem-fraction-static 0.85 --kv-cache-dtype fp8_e4m3 --tp-size 2 --page-size 64",
		},
		{settings: set{GPUs: 4, Split: "layer"}, want: "--pp-size 4"},
		{settings: set{Context: 1138}, adapted: true, want: "--context-length 1202"},
		{settings: set{Context: 8190}, adapted: true},
		{settings: set{Context: 9000, Env: longer}, adapted: true, want: "--context-length 9064"},
		{settings: off, version: "0.5.9", want: "--disable-cuda-graph"},
		{settings: off, version: "0.5.10.post1", want: "--disable-cuda-graph --disable-piecewise-cuda-graph"},
		{settings: off, version: "0.5.14", want: "--disable-decode-cuda-graph --disable-prefill-cuda-graph"},
		{settings: off, version: "1.0.1", want: "--disable-decode-cuda-graph --disable-prefill-cuda-graph"},
		{settings: set{Speculative: "mtp"}, want: "--speculative-algorithm NEXTN"},
		{settings: set{Speculative: "ngram", DraftTokens: 15}, want: "--speculative-algorithm NGRAM --speculative-num-draft-tokens 16"},
		{
			settings: set{Speculative: "eagle3", DraftModel: "/d", DraftTokens: 3},
			want: "--speculative-algorithm EAGLE3 --speculative-draft-model-path /d " +
				"--speculative-num-steps 3 --speculative-eagle-topk 1 --speculative-num-draft-tokens 4",
		},
	} {
		got, err := command(pyserver.Launch{
			Install: pyserver.Install{Version: c.version}, Settings: c.settings, Adapted: c.adapted, Port: 7,
			Model: model.Weights{Path: "/m", TrainedContext: 8192}, Draft: model.Weights{Path: c.settings.DraftModel},
		})
		if line := strings.Join(got.Args, " "); err != nil || line != strings.TrimSpace(always+" "+c.want) {
			t.Errorf("%v in %q: %s, %v", c.settings, c.version, line, err)
		}
	}
}

func TestRawArgumentsCannotContradictTheRecord(t *testing.T) {
	for args, advice := range map[string]string{
		"--tp 2":                         "--set gpus=N",
		"--mem-fraction=0.7":             "--set memory_percent=N",
		"--model /other":                 "--model",
		"--speculative-draft-model /d":   "--set draft_model",
		"--config my.yaml":               "the flags themselves",
		"--load-format=dummy":            "would not run the weights",
		"--speculative-num-steps 5":      "drop one of them",
		"--load-format runai_streamer":   "<nil>",
		"--disable-cuda-graph-padding":   "<nil>",
		"--max-running-requests-cap 512": "<nil>",
	} {
		err := Validate(engine.Spec{Settings: set{Args: strings.Fields(args), Speculative: "mtp", DraftTokens: 2}})
		if !strings.Contains(fmt.Sprint(err), advice) {
			t.Errorf("%s: %v", args, err)
		}
	}
}

func TestADeathSaysWhichWayTheShareOfMemoryMustMove(t *testing.T) {
	const (
		before = "[TP0] Warning: if you run out of memory, increase --mem-fraction-static\nImportError: no flash_attn\n[TP0] Scheduler hit an exception: Traceback\n"
		after  = "\nEOFError: pipe\nRuntimeError: Rank 0 scheduler died during initialization (exit code: -9).\n"
	)
	for last, want := range map[string]string{
		"RuntimeError: Not enough memory. Please try to increase --mem-fraction-static.":            records.FaultKVPoolFull,
		"RuntimeError: Prefill out of memory. Try to lower your batch size.":                        records.FaultKVPoolFull,
		"RuntimeError: alloc_req_slots runs out of memory. Please set a smaller number":             records.FaultKVPoolFull,
		"torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.16 GiB.":                   records.FaultOutOfMemory,
		"Exception: Capture cuda graph failed: CUDA error: out of memory":                           records.FaultOutOfMemory,
		"Exception: Capture cuda graph failed: CUDA error: an illegal memory access":                "",
		"ValueError: The memory capacity is unbalanced. Some GPUs may be occupied by other process": "",
		"sglang serve: error: unrecognized arguments: --no-such":                                    "",
	} {
		if line, kind := dialect.Explain(before + "[rank0]: " + last + after); line != last || kind != want {
			t.Errorf("%s: %q, %q", last, kind, line)
		}
	}
}

func start(t *testing.T, s set) (*engine.Server, error) {
	nvmltest.None(t)
	driver, err := Open(t.Context(), engine.Spec{Path: standin.Program(t, "sglang"), Model: modeltest.Folder(t), Settings: s})
	if err != nil {
		t.Fatal(err)
	}
	return drivertest.Start(t, driver, s)
}

func TestAShareThatTheWeightsFillIsAFullPool(t *testing.T) {
	_, err := start(t, set{MemoryPercent: 15})
	if fault, ok := errors.AsType[*records.Fault](err); !ok || fault.Kind != records.FaultKVPoolFull {
		t.Error(err)
	}
}

func TestOnlyAnAdaptedWindowBeyondTheModelsIsALimit(t *testing.T) {
	_, err := start(t, set{Context: modeltest.Context + 1})
	fault, ok := errors.AsType[*records.Fault](err)
	if !ok || fault.Kind != records.FaultStartFailed {
		t.Fatal(err)
	}
	if judge(pyserver.Launch{Adapted: true}, fault); fault.Kind != records.FaultContextExceeded {
		t.Error(fault)
	}
}

func TestOldAndNewReleasesGiveTheSameAccount(t *testing.T) {
	for release, env := range map[string][]string{"1.0": nil, "0.5": {standin.OldSGLang}} {
		t.Run(release, func(t *testing.T) {
			server, err := start(t, set{MemoryPercent: 21, Env: env, Args: []string{"--page-size", "64"}})
			if err != nil {
				t.Fatal(err)
			}
			if want := (records.Limits{Slots: 500, Context: 1000, KVTokens: 1000, MemoryPercent: 21, CacheBlock: 64}); server.Limits != want {
				t.Errorf("limits %+v", server.Limits)
			}
			if counts := server.CountTokens != nil; counts != (env == nil) {
				t.Errorf("counts tokens: %t", counts)
			}
			ask := func(words int) records.Request {
				return server.Ask(t.Context(), engine.Chat{Prompt: strings.Repeat("a ", words), MaxTokens: 4}, time.Minute)
			}
			if r := ask(100); r.Fault != nil || *cmp.Or(r.CachedTokens, new(-1)) != 0 {
				t.Errorf("a miss of the cache is not counted as 0: %+v", r)
			}
			// It fits the model's window and not the pool.
			if r := ask(2000); r.Fault == nil || r.Fault.Kind != records.FaultKVPoolFull || r.PromptTokens != 0 {
				t.Errorf("a long prompt of %d tokens: %v", r.PromptTokens, r.Fault)
			}
		})
	}
}
