package standin

import (
	"fmt"
	"net/http"
	"os"
)

func (v *vllm) info(w http.ResponseWriter, r *http.Request) {
	var config any = fmt.Sprintf("model='%s', max_seq_len=%d", v.flags[""], v.window)
	if r.FormValue("config_format") == "json" {
		config = object{"scheduler_config": object{"max_num_seqs": v.slots}, "parallel_config": object{"data_parallel_size": 1}}
	}
	reply(w, http.StatusOK, object{"vllm_config": config})
}

func (v *vllm) reset(w http.ResponseWriter, _ *http.Request) {
	idle := v.Running.Load() == 0
	if idle {
		v.ResetCache()
	}
	if !v.old {
		reply(w, http.StatusOK, object{"success": idle})
	}
}

func (v *vllm) metrics(w http.ResponseWriter, _ *http.Request) {
	write := func(kind, name string, value int64) {
		fmt.Fprintf(w, "# TYPE vllm:%[1]s %[2]s\nvllm:%[1]s{engine=\"0\",model_name=%[3]q} %[4]d.0\n", name, kind, v.name, value)
	}
	write("gauge", "num_requests_running", v.Running.Load())
	write("gauge", "num_requests_waiting", v.Waiting.Load())
	write("counter", "num_preemptions_total", 0)
	if v.Speculates {
		write("counter", "spec_decode_num_draft_tokens_total", v.Drafted.Load())
		write("counter", "spec_decode_num_accepted_tokens_total", v.Accepted.Load())
	}
	fmt.Fprintf(w, "# TYPE vllm:cache_config_info gauge\n"+
		`vllm:cache_config_info{block_size="%d",engine="0",gpu_memory_utilization="%v",kv_cache_memory_bytes="None",%snum_gpu_blocks="%d"} 1.0`+"\n",
		v.Block, v.share, either(v.old, "", fmt.Sprintf(`kv_cache_size_tokens="%d",`, v.pool)), v.pool/v.Block)
}

func vllmError(status int, kind string, param any, message string) object {
	return object{"error": object{"message": message, "type": kind, "param": param, "code": status}}
}

// withChat ignores fields that it does not know, as vLLM does.
func (v *vllm) withChat(handle func(http.ResponseWriter, *http.Request, chat)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch c, err := readChat(r); {
		case err != nil:
			reply(w, http.StatusBadRequest, vllmError(http.StatusBadRequest, "Bad Request", nil, err.Error()))
		case c.Model != v.name:
			reply(w, http.StatusNotFound, vllmError(http.StatusNotFound, "NotFoundError", "model", "The model `"+c.Model+"` does not exist."))
		default:
			handle(w, r, c)
		}
	}
}

// refusal is why a chat is too long, or "". A new release takes a prompt that fits, and cuts its answer short.
func (v *vllm) refusal(c chat) string {
	limit := fmt.Sprintf("This model's maximum context length is %d tokens", v.window)
	switch prompt := len(c.prompt); {
	case prompt >= v.window && v.old:
		return fmt.Sprintf("%s. However, your request has %d input tokens. Please reduce the length of the input messages. None", limit, prompt)
	case prompt >= v.window:
		return fmt.Sprintf("%s. However, your prompt contains at least %d input tokens, which exceeds this limit even without any output tokens. "+
			"Please reduce the length of the input prompt. (parameter=input_tokens, value=%[2]d)", limit, v.window+1)
	case prompt+c.MaxTokens > v.window && v.old:
		return fmt.Sprintf("'max_tokens' or 'max_completion_tokens' is too large: %[1]d. %[2]s and your request has %[3]d input tokens (%[1]d > %[4]d - %[3]d). None",
			c.MaxTokens, limit, prompt, v.window)
	}
	return ""
}

func (v *vllm) chat(w http.ResponseWriter, r *http.Request, c chat) {
	out := stream{w, c.Model}
	if message := v.refusal(c); message != "" {
		reply(w, http.StatusBadRequest, vllmError(http.StatusBadRequest, "BadRequestError", either[any](v.old, nil, "input_tokens"), message))
		return
	}
	defer out.done()
	if os.Getenv("STANDIN_VLLM_DIES") != "" && len(c.prompt) > 100 {
		logCoreFailure(vllmCUDAOOM)
		out.event(vllmError(http.StatusInternalServerError, "InternalServerError", nil, "EngineCore encountered an issue. See stack trace (above) for the root cause."))
		return
	}
	maxTokens := min(c.MaxTokens, v.window-len(c.prompt))
	var last Step
	v.Generate(r.Context(), c.prompt, maxTokens, func(step Step) {
		if last.Total == 0 {
			out.chunk(object{"delta": object{"role": "assistant", "content": ""}, "finish_reason": nil}, only(c.StreamOptions.Continuous, c.usage(0)))
		}
		last = step
		choice := object{"delta": object{"content": step.Text}, "finish_reason": either[any](step.Total == maxTokens, "length", nil), "token_ids": nil}
		out.chunk(choice, only(c.StreamOptions.Continuous, c.usage(step.Total)))
	})
	usage, cached := c.usage(last.Total), either(v.flags.has("--no-enable-prefix-caching"), 0, last.Cached)
	if v.flags.has("--enable-prompt-tokens-details") && (cached > 0 || !v.old) {
		usage["prompt_tokens_details"] = object{"cached_tokens": cached}
	}
	if c.StreamOptions.Usage {
		out.chunk(nil, usage)
	}
}
