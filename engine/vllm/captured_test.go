package vllm

import (
	"cmp"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// A release is a folder of what a real vLLM sent; see testdata/README.md.
type release string

const (
	newer release = "0.32.0"
	older release = "0.11.0"
)

var routes = map[string]string{
	"/version": "version.json", "/v1/models": "models.json", "/metrics": "metrics.txt",
	"/server_info": "server_info.json", "/tokenize": "tokenize.json", "/reset_prefix_cache": "reset.json",
}

func (r release) read(file string) string {
	return string(must.Get(os.ReadFile(filepath.Join("testdata", string(r), file))))
}

// attach replays the release, after any replacements. A chat's prompt names the file that answers it.
func (r release) attach(t *testing.T, oldNew ...string) (engine.Description, *engine.Server) {
	replay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		file := routes[request.URL.Path]
		if file == "" {
			_, file, _ = strings.Cut(string(must.Get(io.ReadAll(request.Body))), `"content":"`)
			if file, _, _ = strings.Cut(file, `"`); strings.HasSuffix(file, ".json") {
				w.WriteHeader(http.StatusBadRequest)
			}
		}
		_, _ = strings.NewReplacer(oldNew...).WriteString(w, r.read(file))
	}))
	t.Cleanup(replay.Close)
	driver := must.Get(Open(t.Context(), engine.Spec{URL: replay.URL}))
	return driver.Describe(), must.Get(driver.Start(t.Context(), records.Settings{}, ""))
}

func TestCapturedLimits(t *testing.T) {
	for _, c := range []struct {
		release release
		oldNew  []string
		want    records.Limits
	}{
		// Both ran with a pool of a fixed size.
		{newer, nil, records.Limits{Slots: 2, Context: 2048, KVTokens: 11264, CacheBlock: 128}},
		{older, nil, records.Limits{Slots: 128, Context: 2048, CacheBlock: 128}},
		{newer, []string{`"524288000"`, `"None"`}, records.Limits{Slots: 2, Context: 2048, KVTokens: 11264, CacheBlock: 128, MemoryPercent: 92}},
		{newer, []string{`"524288000"`, `"None"`, `"0.92"`, `"None"`}, records.Limits{Slots: 2, Context: 2048, KVTokens: 11264, CacheBlock: 128}},
		{newer, []string{`active_seqs":null`, `active_seqs":1`, `"data_parallel_size":1`, `"data_parallel_size":4`, `unit="None"`, `unit="32"`},
			records.Limits{Slots: 4, Context: 2048, KVTokens: 11264, CacheBlock: 32}},
		{newer, []string{`"11264"`, `"NaN"`, `"128"`, `"-1"`, `:2048`, `:-5`, `seqs":2`, `seqs":"two"`}, records.Limits{}},
	} {
		if _, server := c.release.attach(t, c.oldNew...); server.Limits != c.want {
			t.Errorf("%s with %q: %+v", c.release, c.oldNew, server.Limits)
		}
	}
	if n, o := kvTokensIn(newer.read("died.log")), kvTokensIn(older.read("died.log")); n != 11264 || o != 23296 {
		t.Errorf("the logs give pools of %d and %d", n, o)
	}
}

func TestAnotherEngineIsVLLMOnlyOnTheOperatorsWord(t *testing.T) {
	if d, _ := newer.attach(t, `"owned_by":"vllm"`, `"owned_by":"tensorrt_llm"`); d.Build.Version != "" || !slices.Contains(d.Declared, "engine.name") {
		t.Errorf("described as %+v", d)
	}
}

func TestCapturedReplies(t *testing.T) {
	for _, r := range []release{newer, older} {
		d, server := r.attach(t)
		if !strings.HasPrefix(d.Build.Version, string(r)) || len(d.Declared) > 0 || server.ResetCache != nil {
			t.Errorf("%s is described as %+v", r, d)
		}
		if n, err := server.CountTokens(t.Context(), engine.Chat{}); n != 32 || resetCache(t.Context(), server.Endpoint) != nil {
			t.Errorf("%s counts %d tokens (%v), or fails to reset", r, n, err)
		}
		warm, cold := ask(t, server, "warm.sse", 8), ask(t, server, "cold.sse", 8)
		if warm.Fault != nil || warm.PromptTokens != 331 || records.OrZero(warm.CachedTokens) != 256 || !slices.Equal(warm.EventTokens, slices.Repeat([]int{1}, 8)) {
			t.Errorf("%s, warm: %+v", r, warm)
		}
		if cold.CachedTokens == nil || *cold.CachedTokens != 0 || cold.Output != warm.Output {
			t.Errorf("%s, cold: %+v", r, cold)
		}
		if fault := ask(t, server, "prompt-too-long.json", 8).Fault; fault == nil || fault.Kind != records.FaultContextExceeded {
			t.Errorf("%s, a prompt too long: %v", r, fault)
		}
		server.Diagnose = diagnoser(func() string { return r.read("died.log") })
		if fault := ask(t, server, "died.sse", 8).Fault; fault == nil || fault.Kind != records.FaultOutOfMemory || !strings.Contains(fault.Message, "can't allocate memory") {
			t.Errorf("%s, out of memory: %v", r, fault)
		}
	}
	if _, busy := newer.attach(t, `"success":true`, `"success":false`); resetCache(t.Context(), busy.Endpoint) == nil {
		t.Error("a reset that failed passed for one")
	}
}

func TestCapturedAnswersThatDoNotFit(t *testing.T) {
	_, server := older.attach(t)
	if fault := ask(t, server, "answer-too-long.json", 20).Fault; fault == nil || fault.Kind != records.FaultContextExceeded {
		t.Errorf("%s: %v", older, fault)
	}
	_, server = newer.attach(t)
	if r := ask(t, server, "answer-too-long.sse", 20); r.Fault != nil || r.FinishReason != "length" || r.OutputTokens != 7 {
		t.Errorf("%s: %+v", newer, r)
	}
}

func TestCapturedDrafts(t *testing.T) {
	_, server := newer.attach(t)
	if r := ask(t, server, "drafted.sse", 24); !slices.Equal(r.EventTokens, []int{1, 1, 1, 1, 1, 1, 4, 4, 4, 4, 2}) {
		t.Errorf("events of %v tokens", r.EventTokens)
	}
	c := must.Get(server.Counters(t.Context()))
	if c.Running == nil || c.Waiting == nil || c.Preempted == nil || records.OrZero(c.Drafted) != 18 || records.OrZero(c.DraftsAccepted) != 15 {
		t.Errorf("with speculation: %+v", c)
	}
	_, server = older.attach(t)
	if c := must.Get(server.Counters(t.Context())); c.Running == nil || c.Waiting == nil || c.Preempted == nil || c.Drafted != nil {
		t.Errorf("without: %+v", c)
	}
}

func TestCapturedStartsThatFailed(t *testing.T) {
	const failed, poolFull = records.FaultStartFailed, records.FaultKVPoolFull
	chosen := pyserver.Launch{Adapted: true, Settings: records.Settings{MemoryPercent: 90}}
	for _, c := range []struct {
		release        release
		name, begins   string
		kind, ifChosen string
	}{
		{newer, "pool", "ValueError: To serve at least one request", poolFull, poolFull},
		{older, "pool", "ValueError: To serve at least one request", poolFull, poolFull},
		{newer, "window", "ValueError: User-specified max_model_len (9000)", failed, records.FaultContextExceeded},
		{older, "window", "ValueError: User-specified max_model_len (9000)", failed, records.FaultContextExceeded},
		{newer, "taken", "ValueError: Available memory on node 0", failed, records.FaultOutOfMemory},
		{newer, "share", "ValueError: Available memory on node 0", poolFull, poolFull},
		{newer, "kvtype", "vllm serve: error: argument --kv-cache-dtype", failed, failed},
		{newer, "flag", "vllm: error: unrecognized arguments: --frobnicate", failed, failed},
	} {
		line, kind := explain(c.release.read("start-" + c.name + ".log"))
		kind = cmp.Or(kind, failed)
		fault := records.Fault{Kind: kind, Message: line}
		if judge(chosen, &fault); !strings.HasPrefix(line, c.begins) || strings.Contains(line, "input_value") || kind != c.kind || fault.Kind != c.ifChosen {
			t.Errorf("%s, %s: %q, then %q: %s", c.release, c.name, kind, fault.Kind, line)
		}
	}
}

// The kernel kills a core without a word. A prompt that was refused earlier is not why it died.
func TestARefusedRequestExplainsNoExit(t *testing.T) {
	log, _, _ := strings.Cut(older.read("died.log"), "EngineCore encountered a fatal error")
	if line, _ := explain(log); !strings.Contains(log, "ValueError: This model's maximum") || line != "" {
		t.Errorf("explained by %q", line)
	}
}
