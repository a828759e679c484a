package ollama

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/records"
)

var vocabulary = settings.Vocabulary{
	Engine: name,
	Has: map[string][]string{
		"slots": nil, "context": nil, "threads": nil, "gpu_layers": nil, "flash_attention": nil, "env": nil,
		"kv_type": {"f16", "q8_0", "q4_0"}, "gpus": nil, "split": {"layer"}, "cuda_graphs": nil,
	},
	Reserved: map[string]string{
		"OLLAMA_NUM_PARALLEL LLAMA_ARG_N_PARALLEL": "--set slots=N",
		"OLLAMA_CONTEXT_LENGTH LLAMA_ARG_CTX_SIZE": "--set context=N",
		"OLLAMA_KV_CACHE_TYPE":                     "--set kv_type=TYPE",
		"OLLAMA_FLASH_ATTENTION":                   "--set flash_attention=true",
		"OLLAMA_SCHED_SPREAD":                      "--set gpus=N",
		"GGML_CUDA_DISABLE_GRAPHS":                 "--set cuda_graphs=false",
		"OLLAMA_MODELS":                            "--model",
		"OLLAMA_HOST OLLAMA_KEEP_ALIVE OLLAMA_NO_CLOUD OLLAMA_NOPRUNE HOME": settings.Attach,
	},
}

func checkSettings(s records.Settings) error {
	if quantisesKV(s) && s.FlashAttention != nil && !*s.FlashAttention {
		return errors.New("a quantised KV cache needs flash attention in Ollama; drop kv_type or flash_attention=false")
	}
	return vocabulary.Check(s)
}

func quantisesKV(s records.Settings) bool { return s.KVType != "" && s.KVType != "f16" }

// variables holds the settings that Ollama takes for the whole server.
func variables(s records.Settings) []string {
	env := ggml.Variables(s)
	add := func(wanted bool, variable, value string) {
		if wanted {
			env = append(env, variable+"="+value)
		}
	}
	add(s.Slots > 0, "OLLAMA_NUM_PARALLEL", strconv.Itoa(s.Slots))
	add(s.KVType != "", "OLLAMA_KV_CACHE_TYPE", s.KVType)
	add(s.FlashAttention != nil || quantisesKV(s), "OLLAMA_FLASH_ATTENTION", strconv.FormatBool(quantisesKV(s) || records.OrZero(s.FlashAttention)))
	add(s.GPUs > 1, "OLLAMA_SCHED_SPREAD", "true")
	return env
}

// options holds those that it takes with each request. They outrank a model's own parameters.
func options(s records.Settings, v version) map[string]any {
	o := map[string]any{}
	if s.Context > 0 {
		o["num_ctx"] = s.Context
	}
	if s.Threads > 0 {
		o["num_thread"] = s.Threads
	}
	if s.GPULayers != nil {
		o["num_gpu"] = *s.GPULayers
	}
	if v.wrapsLlamaServer() {
		o["draft_num_predict"] = 0 // a pulled model may bring a draft model, which no record would show
	}
	return o
}

var (
	droppedKVType = regexp.MustCompile(`must be enabled to use a quantized|unsupported OLLAMA_KV_CACHE_TYPE|kv cache type not supported|quantized kv cache requested but`)
	droppedFlash  = regexp.MustCompile(`flash attention enabled but not supported`)
)

// checkHonoured fails for a setting that Ollama dropped with no more than a warning.
func checkHonoured(log string, s records.Settings) error {
	var setting string
	switch {
	case quantisesKV(s) && droppedKVType.MatchString(log):
		setting = "kv_type"
	case records.OrZero(s.FlashAttention) && droppedFlash.MatchString(log):
		setting = "flash_attention"
	default:
		return nil
	}
	return fmt.Errorf("this model or GPU does not suit %s, and Ollama went on without it; drop that setting", setting)
}
