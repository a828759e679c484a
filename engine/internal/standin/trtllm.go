package standin

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// OutOfMemoryInAStep makes TensorRT-LLM's stand-in fail every request and live on.
const OutOfMemoryInAStep = "STANDIN_OUT_OF_MEMORY_IN_A_STEP=1"

func init() { programs["trtllm-serve"] = runTRTLLM }

// trtllm has the options and gauges of 1.3, and drops the stream of a long prompt as 1.2 does.
type trtllm struct {
	*Core
	flags   flags
	options trtllmOptions
	window  int
}

type trtllmOptions struct {
	Chunked      bool `yaml:"enable_chunked_prefill"`
	PerfMetrics  bool `yaml:"return_perf_metrics"`
	IterStats    bool `yaml:"enable_iter_perf_stats"`
	Graphs       any  `yaml:"cuda_graph_config"`
	MaxNumTokens int  `yaml:"max_num_tokens"`
	KV           struct {
		Fraction float64 `yaml:"free_gpu_memory_fraction"`
		Type     string  `yaml:"dtype"`
		Reuse    *bool   `yaml:"enable_block_reuse"`
	} `yaml:"kv_cache_config"`
	Speculative struct {
		Type   string `yaml:"decoding_type"`
		Model  string `yaml:"speculative_model"`
		Tokens int    `yaml:"max_draft_len"`
		Layers int    `yaml:"num_nextn_predict_layers"`
		NGram  int    `yaml:"max_matching_ngram_size"`
	} `yaml:"speculative_config"`
}

func runTRTLLM(args []string) (err error) {
	var t trtllm
	if len(args) > 0 && args[0] == "serve" {
		args = args[1:]
	}
	t.flags, err = readFlags(args, "--host --port --max_batch_size --max_seq_len --max_num_tokens --tp_size --pp_size --extra_llm_api_options", "--trust_remote_code")
	if err != nil {
		return errors.New(strings.Replace(err.Error(), "error: unrecognized arguments", "Error: No such option", 1))
	}
	trained, err := trainedContext(t.flags[""])
	if err = cmp.Or(err, t.readOptions()); err != nil {
		return err
	}
	slots, pool := number(t.flags, "--max_batch_size", 2048), 32*int(640*cmp.Or(t.options.KV.Fraction, 0.9))
	asked := min(number(t.flags, "--max_seq_len", trained), trained)
	for _, pool := range []int{512, pool} { // the first only finds out how much memory is left
		fmt.Println("[TensorRT-LLM][INFO] Number of tokens per block: 32.")
		fmt.Printf("[TensorRT-LLM][INFO] [MemUsageChange] Allocated 0.56 GiB for max tokens in paged KV cache (%d).\n", pool)
		fmt.Printf("[01/01/2026-00:00:09] [TRT-LLM] [I] max_seq_len=%d, max_num_requests=%d, max_num_tokens=8192, max_batch_size=%[2]d\n", min(asked+1, pool), slots)
		if outOfMemory() {
			return errors.Join(traceback("RuntimeError: Executor creation failed due to insufficient GPU memory."), traceback("RuntimeError: Executor worker returned error"))
		}
	}
	t.Core, t.window = NewCore(slots, 32), min(asked, pool)
	if reuse := t.options.KV.Reuse; reuse != nil && !*reuse {
		t.Block = 0
	}
	t.Speculates = t.options.Speculative.Type != ""
	return serve(cmp.Or(t.flags["--host"], "localhost"), cmp.Or(t.flags["--port"], "8000"), t.routes())
}

func (t *trtllm) readOptions() error {
	if !t.flags.has("--extra_llm_api_options") {
		return nil
	}
	text, err := os.ReadFile(t.flags["--extra_llm_api_options"])
	file := yaml.NewDecoder(bytes.NewReader(text))
	file.KnownFields(true)
	if err = cmp.Or(err, file.Decode(&t.options)); err != nil {
		return traceback("ValueError: %s", strings.Join(strings.Fields(err.Error()), " "))
	}
	switch s := t.options.Speculative; {
	case !slices.Contains([]string{"", "Draft_Target", "Eagle3", "MTP", "NGram"}, s.Type):
		return traceback("ValueError: Invalid decoding type: %s", s.Type)
	case s.Type != "" && s.Type != "MTP" && s.Tokens <= 0:
		return traceback("ValueError: max_draft_len must be > 0 for %s", s.Type)
	case (s.Type == "Draft_Target" || s.Type == "Eagle3") && s.Model == "":
		return traceback("ValueError: speculative_model must be specified for %s", s.Type)
	}
	return nil
}

func (t *trtllm) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /version", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, object{"version": "1.3.0rc24"}) })
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"object": "list", "data": []object{{"id": filepath.Base(t.flags[""]), "owned_by": "tensorrt_llm"}}})
	})
	routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, []object{}) })
	if t.options.PerfMetrics {
		routes.HandleFunc("GET /prometheus/metrics", t.metrics)
	}
	routes.HandleFunc("POST /v1/chat/completions", t.chat)
	return routes
}

func (t *trtllm) metrics(w http.ResponseWriter, _ *http.Request) {
	write := func(name, kind string, value int64) {
		if t.options.IterStats && (value > 0 || kind == "gauge") { // a counter appears with its first increase
			fmt.Fprintf(w, "# TYPE trtllm_%[1]s %s\ntrtllm_%[1]s{engine_type=\"pytorch\",model_name=\"model\"} %[3]d.0\n", name, kind, value)
		}
	}
	write("num_requests_running", "gauge", t.Running.Load())
	write("num_requests_waiting", "gauge", t.Waiting.Load())
	write("spec_decode_num_draft_tokens_total", "counter", t.Drafted.Load())
	write("spec_decode_num_accepted_tokens_total", "counter", t.Accepted.Load())
}

// chat answers only streams, and refuses either kind.
func (t *trtllm) chat(w http.ResponseWriter, r *http.Request) {
	c, err := readChat(r)
	streamOptions, _ := c.fields["stream_options"].(object)
	extra := cmp.Or(unknown(streamOptions, "include_usage continuous_usage_stats"),
		unknown(c.fields, "model messages max_tokens max_completion_tokens temperature top_p seed stream stream_options ignore_eos chat_template_kwargs cache_salt"))
	room, batch := t.window-len(c.prompt), cmp.Or(t.options.MaxNumTokens, number(t.flags, "--max_num_tokens", 8192))
	switch {
	case err != nil, extra != "":
		reply(w, http.StatusBadRequest, badRequest(fmt.Sprintf("[{'type': 'extra_forbidden', 'loc': ('body', '%s'), 'msg': 'Extra inputs are not permitted'}]", extra)))
	case !t.options.Chunked && len(c.prompt) > batch:
		reply(w, http.StatusBadRequest, badRequest(fmt.Sprintf("The sum of prompt length (%d.0), query length (0) should not exceed max_num_tokens (%d)", len(c.prompt), batch)))
	case room <= 0 && c.fields["stream"] != true:
		reply(w, http.StatusBadRequest, badRequest(fmt.Sprintf("`default_max_tokens` (%d) must be greater than 0, `default_max_tokens` (%[1]d) = "+
			"max_seq_len (%d) - `splited_prompt_len` (%d) - `query_token_len` (0)", room, t.window, len(c.prompt))))
	case room <= 0:
		drop(w, "`default_max_tokens` must be greater than 0")
	case os.Getenv("STANDIN_OUT_OF_MEMORY_IN_A_STEP") != "":
		drop(w, "CUDA out of memory. Tried to allocate 1.16 GiB.")
	default:
		t.answer(stream{w, c.Model}, r, c, min(c.MaxTokens, room))
	}
}

// drop is what comes of a worker's error once the server has begun a stream.
func drop(w http.ResponseWriter, cause string) {
	fmt.Println("[01/01/2026-00:01:00] [TRT-LLM] [E]", traceback("tensorrt_llm.executor.utils.RequestError: %s", cause))
	w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	_ = http.NewResponseController(w).Flush() // the client has gone
	panic(http.ErrAbortHandler)
}

func (t *trtllm) answer(out stream, r *http.Request, c chat, maxTokens int) {
	var last Step
	usage := func(written int) object {
		u := c.usage(written)
		u["prompt_tokens_details"] = object{"cached_tokens": last.Cached}
		return u
	}
	t.Generate(r.Context(), c.prompt, maxTokens, func(step Step) {
		if last = step; step.Total == step.Tokens {
			out.chunk(object{"delta": object{"role": "assistant"}}, only(c.StreamOptions.Continuous, usage(0)))
		}
		choice := object{"delta": object{"content": step.Text, "reasoning_content": ""}, "avg_decoded_tokens_per_iter": 1.0}
		if step.Total == maxTokens {
			choice["finish_reason"] = "length"
		}
		out.chunk(choice, only(c.StreamOptions.Continuous, usage(step.Total)))
	})
	if c.StreamOptions.Usage {
		out.chunk(nil, usage(last.Total))
	}
	out.done()
}
