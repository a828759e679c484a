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

	"github.com/go-json-experiment/json"
)

// Variables for vLLM's env setting.
const (
	OldVLLM = "STANDIN_OLD_VLLM=1" // it plays 0.11.0 and not 0.32.0
	// VLLMDiesUnderLoad has its core run out of memory on the first prompt of over 100 tokens.
	VLLMDiesUnderLoad = "STANDIN_VLLM_DIES=1"
	// VLLMFindsGPUInUse leaves it 87% of the GPU's memory.
	VLLMFindsGPUInUse = "STANDIN_VLLM_GPU_IN_USE=1"
)

const (
	vllmGPUGiB  = 80
	vllmCUDAOOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 1.16 GiB. GPU 0 has a total capacity of 80.00 GiB of which 0.42 GiB is free."
)

func init() { programs["vllm"] = runVLLM }

type vllm struct {
	*Core
	flags               flags
	old                 bool
	name                string
	share               float64
	slots, window, pool int
}

func runVLLM(args []string) (err error) {
	v := vllm{old: os.Getenv("STANDIN_OLD_VLLM") != ""}
	if v.flags, err = readVLLMFlags(args); err != nil {
		return fmt.Errorf("vllm: %w", err)
	}
	trained, err := trainedContext(v.flags[""])
	if err != nil {
		return err
	}
	v.name, v.slots = cmp.Or(v.flags["--served-model-name"], v.flags[""]), number(v.flags, "--max-num-seqs", 256)
	v.window, v.share = number(v.flags, "--max-model-len", trained), number(v.flags, "--gpu-memory-utilization", either(v.old, 0.9, 0.92))
	v.Core = NewCore(v.slots, number(v.flags, "--block-size", 16))
	v.pool = int(math.Round((v.share-0.2)*100_000)) / v.Block * v.Block // the weights take a fifth
	if err := cmp.Or(v.configure(trained), v.allocate()); err != nil {
		return err
	}
	fmt.Printf("(EngineCore pid=2) INFO 01-01 00:00:09 [kv_cache_utils.py:1] GPU KV cache size: %s tokens%sMaximum concurrency for %s tokens per request: %.2fx\n",
		thousands(v.pool), either(v.old, "\n", ", "), thousands(v.window), float64(v.pool)/float64(v.window))
	fmt.Println("INFO:     Application startup complete.")
	return serve(cmp.Or(v.flags["--host"], "127.0.0.1"), cmp.Or(v.flags["--port"], "8000"), v.routes())
}

func readVLLMFlags(args []string) (flags, error) {
	if len(args) == 0 || args[0] != "serve" {
		return nil, errors.New("error: argument subparser: invalid choice")
	}
	return readFlags(args[1:], `--host --port --served-model-name --generation-config --max-num-seqs --max-model-len --gpu-memory-utilization
		--kv-cache-dtype --tensor-parallel-size --pipeline-parallel-size --speculative-config --block-size --max-num-batched-tokens
		--dtype --load-format --reasoning-parser`,
		"--enable-prompt-tokens-details --enforce-eager --enable-prefix-caching --no-enable-prefix-caching --trust-remote-code")
}

// configure is what the API server checks before it starts the core.
func (v *vllm) configure(trained int) error {
	invalid := func(config, format string, values ...any) error {
		return traceback("(APIServer pid=1) pydantic_core._pydantic_core.ValidationError: 1 validation error for %s\n"+
			"(APIServer pid=1)   Value error, %s [type=value_error, input_type=ArgsKwargs]", config, fmt.Sprintf(format, values...))
	}
	var speculation struct {
		Method string `json:"method"`
		Model  string `json:"model"`
		Tokens int    `json:"num_speculative_tokens"`
	}
	v.Speculates = v.flags.has("--speculative-config")
	err := json.Unmarshal([]byte(cmp.Or(v.flags["--speculative-config"], "{}")), &speculation, json.RejectUnknownMembers(true))
	if err == nil && speculation.Model != "" {
		_, err = trainedContext(speculation.Model)
	}
	switch kv := cmp.Or(v.flags["--kv-cache-dtype"], "auto"); {
	case err != nil:
		return err
	case v.window > trained:
		return invalid("ModelConfig", "User-specified max_model_len (%d) is greater than the derived max_model_len "+
			"(max_position_embeddings=%d or model_max_length=None in model's config.json).", v.window, trained)
	case !slices.Contains(strings.Fields("auto float16 bfloat16 fp8 fp8_e4m3 fp8_e5m2 nvfp4"), kv):
		return fmt.Errorf("vllm serve: error: argument --kv-cache-dtype: invalid choice: '%s'", kv)
	case v.Speculates && (speculation.Tokens <= 0 || !slices.Contains(strings.Fields("ngram draft_model mtp eagle eagle3"), speculation.Method)):
		return invalid("SpeculativeConfig", "num_speculative_tokens must be provided, with a known method")
	}
	return nil
}

// allocate is the core's start. The API server ends with an exception of its own that names no cause.
func (v *vllm) allocate() error {
	var cause string
	switch {
	case os.Getenv("STANDIN_VLLM_GPU_IN_USE") != "" && v.share > 0.87:
		cause = fmt.Sprintf("ValueError: Free memory on device cuda:0 (69.6/80.0 GiB) on startup is less than desired GPU memory utilization (%v, %.2f GiB). "+
			"Decrease GPU memory utilization or reduce GPU memory used by other processes.", v.share, v.share*vllmGPUGiB)
	case outOfMemory():
		cause = vllmCUDAOOM
	case v.pool <= 0:
		cause = "ValueError: No available memory for the cache blocks. Try increasing `gpu_memory_utilization` when initializing the engine."
	case v.pool < v.window:
		cause = fmt.Sprintf("ValueError: To serve at least one request with the model's max seq len (%d), (%.2f GiB KV cache is needed, which is larger than "+
			"the available KV cache memory (%.2f GiB). Based on the available memory, the estimated maximum model length is %d.",
			v.window, float64(v.window)*vllmGPUGiB/100_000, (v.share-0.2)*vllmGPUGiB, v.pool)
	default:
		return nil
	}
	logCoreFailure(cause)
	return traceback("(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}")
}

func logCoreFailure(exception string) {
	for line := range strings.SplitSeq(traceback("%s", exception).Error(), "\n") {
		fmt.Println("(EngineCore pid=2) ERROR 01-01 00:00:08 [core.py:1]", line)
	}
}

func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

func either[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func (v *vllm) routes() http.Handler {
	routes := http.NewServeMux()
	get := func(path string, body object) {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, body) })
	}
	routes.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	get("/version", object{"version": either(v.old, "0.11.0", "0.32.0")})
	get("/v1/models", object{"object": "list", "data": []object{
		{"id": v.name, "object": "model", "owned_by": "vllm", "root": v.flags[""], "parent": nil, "max_model_len": v.window},
	}})
	routes.HandleFunc("GET /metrics", v.metrics)
	routes.HandleFunc("POST /tokenize", v.withChat(func(w http.ResponseWriter, _ *http.Request, c chat) {
		reply(w, http.StatusOK, object{"count": len(c.prompt), "max_model_len": v.window, "tokens": make([]int, len(c.prompt)), "token_strs": nil})
	}))
	routes.HandleFunc("POST /v1/chat/completions", v.withChat(v.chat))
	if os.Getenv("VLLM_SERVER_DEV_MODE") == "1" {
		routes.HandleFunc("GET /server_info", v.info)
		routes.HandleFunc("POST /reset_prefix_cache", v.reset)
	}
	return routes
}
