package standin

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
)

// OldSGLang makes the stand-in play 0.5.5 and not 1.0.1.
const OldSGLang = "STANDIN_OLD_SGLANG=1"

func init() { programs["sglang"] = runSGLang }

type sglang struct {
	*Core
	flags               flags
	old                 bool
	share               float64
	slots, window, pool int
}

func runSGLang(args []string) (err error) {
	s := sglang{old: os.Getenv("STANDIN_OLD_SGLANG") != ""}
	if s.flags, err = s.readFlags(args); err != nil {
		return fmt.Errorf("sglang serve: %w", err)
	}
	trained, err := trainedContext(s.flags["--model-path"])
	if err != nil {
		return err
	}
	s.window, s.share = number(s.flags, "--context-length", trained), number(s.flags, "--mem-fraction-static", 0.848)
	s.pool = int(math.Round((s.share - 0.2) * 100_000)) // the weights take a fifth
	s.slots = min(number(s.flags, "--max-running-requests", 2048), s.pool/2)
	switch {
	case s.window > trained:
		return traceback("ValueError: Warning: User-specified context_length (%d) is greater than the derived context_length (%d). "+
			"This may lead to incorrect model outputs or CUDA errors.", s.window, trained)
	case s.pool <= 0:
		return s.crash(traceback("ValueError: Loaded weights leave no GPU memory for the KV cache under --mem-fraction-static=%v. "+
			"Raise --mem-fraction-static above 0.200", s.share))
	case outOfMemory():
		return s.crash(traceback("Exception: Capture cuda graph failed: CUDA out of memory. Tried to allocate 1.16 GiB.\n" +
			"Possible solutions:\n1. set --mem-fraction-static to a smaller value (e.g., 0.8 or 0.7)"))
	}
	s.Core = NewCore(s.slots, number(s.flags, "--page-size", 1))
	if s.Speculates = s.flags.has("--speculative-algorithm"); s.flags.has("--disable-radix-cache") {
		s.Block = 0
	}
	fmt.Printf("[2026-01-01 00:00:00] server_args=ServerArgs(max_running_requests=%s, max_queued_requests=None)\n", cmp.Or(s.flags["--max-running-requests"], "None"))
	fmt.Printf("[2026-01-01 00:00:09] max_total_num_tokens=%d, chunked_prefill_size=8192, max_prefill_tokens=16384, "+
		"max_running_requests=%d, context_len=%d, available_gpu_mem=10.42 GB\n", s.pool, s.slots, s.window)
	return serve(cmp.Or(s.flags["--host"], "127.0.0.1"), cmp.Or(s.flags["--port"], "30000"), s.routes())
}

func (s *sglang) readFlags(args []string) (flags, error) {
	switches := "--enable-cache-report --enable-metrics --disable-radix-cache --trust-remote-code --disable-decode-cuda-graph --disable-prefill-cuda-graph"
	if s.old {
		switches = "--enable-cache-report --enable-metrics --disable-radix-cache --trust-remote-code --disable-cuda-graph"
	}
	f, err := readFlags(args, `--model-path --served-model-name --host --port --max-running-requests --context-length --mem-fraction-static
		--kv-cache-dtype --tp-size --pp-size --page-size --chunked-prefill-size --speculative-algorithm --speculative-draft-model-path
		--speculative-num-steps --speculative-eagle-topk --speculative-num-draft-tokens`, switches)
	switch {
	case err != nil:
	case f[""] != "serve":
		err = errors.New("error: the following arguments are required: subcommand")
	case !slices.Contains(strings.Fields("auto bf16 bfloat16 fp8_e4m3 fp8_e5m2 mxfp8 nvfp4"), cmp.Or(f["--kv-cache-dtype"], "auto")):
		err = fmt.Errorf("error: argument --kv-cache-dtype: invalid choice: '%s'", f["--kv-cache-dtype"])
	}
	return f, err
}

func (*sglang) crash(cause error) error {
	return fmt.Errorf("[2026-01-01 00:00:08] Scheduler hit an exception: %w\n\n%s", cause,
		"[2026-01-01 00:00:08] Received sigquit from a child process. It usually means the child failed.")
}

func (s *sglang) routes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		name := cmp.Or(s.flags["--served-model-name"], s.flags["--model-path"])
		reply(w, http.StatusOK, object{"object": "list", "data": []object{{"id": name, "owned_by": "sglang", "root": name, "max_model_len": s.window}}})
	})
	routes.HandleFunc("GET /get_server_info", s.info)
	if !s.old {
		routes.HandleFunc("GET /server_info", s.info)
	}
	routes.HandleFunc("/flush_cache", func(w http.ResponseWriter, _ *http.Request) {
		if s.Running.Load()+s.Waiting.Load() > 0 {
			http.Error(w, "Flush cache failed.", http.StatusBadRequest)
			return
		}
		s.ResetCache()
		fmt.Fprintln(w, "Cache flushed.")
	})
	if s.flags.has("--enable-metrics") {
		routes.HandleFunc("GET /metrics", func(w http.ResponseWriter, _ *http.Request) {
			const gauge = "# TYPE sglang:%[1]s gauge\nsglang:%[1]s{engine_type=\"unified\",model_name=\"model\",pp_rank=\"0\",tp_rank=\"0\"} %d.0\n"
			fmt.Fprintf(w, gauge, "num_running_reqs", s.Running.Load())
			fmt.Fprintf(w, gauge, "num_queue_reqs", s.Waiting.Load())
		})
	}
	routes.HandleFunc("POST /v1/tokenize", func(w http.ResponseWriter, r *http.Request) {
		if c, err := readChat(r); err != nil || s.old {
			reply(w, http.StatusBadRequest, badRequest("1 validation error: {'type': 'missing', 'loc': ('body', 'prompt'), 'msg': 'Field required'}"))
		} else {
			reply(w, http.StatusOK, object{"tokens": make([]int, len(c.prompt)), "count": len(c.prompt), "max_model_len": s.window})
		}
	})
	routes.HandleFunc("POST /v1/chat/completions", s.chat)
	return routes
}

func (s *sglang) info(w http.ResponseWriter, _ *http.Request) {
	version, state := "1.0.1", object{"effective_max_running_requests_per_dp": s.slots}
	if s.old {
		version, state = "0.5.5.post3", object{}
	}
	reply(w, http.StatusOK, object{
		"model_path": s.flags["--model-path"], "max_running_requests": nil, "mem_fraction_static": s.share, "page_size": number(s.flags, "--page-size", 1),
		"enable_cache_report": s.flags.has("--enable-cache-report"), "status": "ready", "max_total_num_tokens": s.pool,
		"internal_states": []object{state}, "version": version,
	})
}

// refusal is why a chat is too long, or "". In 0.5 only the scheduler knows of the pool, and it finds out late.
func (s *sglang) refusal(c chat) (message string, late bool) {
	prompt, limit := len(c.prompt), min(s.window, s.pool)
	switch total := prompt + c.MaxTokens; {
	case s.old && prompt >= s.window:
		return fmt.Sprintf("The input (%d tokens) is longer than the model's context length (%d tokens).", prompt, s.window), false
	case s.old && total >= s.window:
		return fmt.Sprintf("Requested token count exceeds the model's maximum context length of %d tokens. You requested a total of %d tokens", s.window, total), false
	case prompt > limit-6:
		return fmt.Sprintf("Input length (%d tokens) exceeds the maximum allowed length (%d tokens).", prompt, limit-6), s.old
	case !s.old && total > limit:
		return fmt.Sprintf("Requested token count exceeds the model's maximum context length. You requested a total of %d tokens", total), false
	}
	return "", false
}

// chat ignores fields that it does not know, as SGLang does. It answers only streams, and refuses either kind.
func (s *sglang) chat(w http.ResponseWriter, r *http.Request) {
	c, err := readChat(r)
	message, late := s.refusal(c)
	out := stream{w, c.Model}
	switch {
	case err != nil:
		reply(w, http.StatusBadRequest, badRequest(err.Error()))
	case c.fields["return_token_ids"] == true && !s.old:
		reply(w, http.StatusBadRequest, badRequest("return_token_ids is not supported with streaming on /v1/chat/completions."))
	case message == "":
		s.answer(out, r, c, "length")
	case !s.old || c.fields["stream"] != true:
		reply(w, http.StatusBadRequest, badRequest(message))
	case late:
		c.prompt, c.MaxTokens = []string{"0"}, 1
		s.answer(out, r, c, "abort")
	default:
		out.event(object{"error": badRequest(message)})
		out.done()
	}
}

func (s *sglang) answer(out stream, r *http.Request, c chat, finish string) {
	if s.old {
		c.MaxTokens = min(c.MaxTokens, min(s.window, s.pool)-2-len(c.prompt))
	}
	var usage object
	s.Generate(r.Context(), c.prompt, c.MaxTokens, func(step Step) {
		if usage == nil {
			out.chunk(object{"delta": object{"role": "assistant", "content": ""}, "finish_reason": nil}, nil)
		}
		if usage = c.usage(step.Total); s.flags.has("--enable-cache-report") && (step.Cached > 0 || !s.old) {
			usage["prompt_tokens_details"] = object{"cached_tokens": step.Cached}
		}
		choice := object{"delta": object{"role": nil, "content": step.Text, "reasoning_content": nil, "tool_calls": nil}, "finish_reason": nil}
		out.chunk(choice, only(c.StreamOptions.Continuous, usage))
	})
	out.chunk(object{"delta": object{"content": nil}, "finish_reason": finish, "matched_stop": nil}, nil)
	if c.StreamOptions.Usage {
		out.chunk(nil, usage)
	}
	out.done()
}
