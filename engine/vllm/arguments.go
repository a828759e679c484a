package vllm

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/records"
)

const (
	// usualDraftTokens stands in for a default, which vLLM has for few methods.
	usualDraftTokens  = 3
	speculationAdvice = "--set speculative=METHOD with draft_model and draft_tokens, and --speculative-config.KEY=VALUE for other keys"
)

var vocabulary = settings.Vocabulary{
	Engine: "vLLM",
	Has: map[string][]string{
		"slots": nil, "context": nil, "memory_percent": nil, "gpus": nil, "cuda_graphs": nil, "args": nil, "env": nil,
		"kv_type":     nil, // every release adds types, and so do plugins
		"split":       {"tensor", "layer"},
		"speculative": {"draft", "ngram", "mtp", "eagle", "eagle3"},
		"draft_model": nil, "draft_tokens": nil, "batch_tokens": nil, "cuda_graph_sizes": nil,
	},
	Rivals: map[string]string{
		"batch_tokens":     "--max-num-batched-tokens",
		"cuda_graph_sizes": "-cc --compilation-config --cuda-graph-sizes --cudagraph-capture-sizes --max-cudagraph-capture-size",
	},
	Abbreviates: true,
	Reserved: map[string]string{
		"--model --revision --served-model-name":                  "--model",
		"--max-num-seqs --max-num-active-seqs":                    "--set slots=N",
		"--max-model-len":                                         "--set context=N",
		"--gpu-memory-utilization --device-memory-utilization":    "--set memory_percent=N",
		"--kv-cache-dtype":                                        "--set kv_type=TYPE",
		"--enforce-eager":                                         "--set cuda_graphs=false",
		"-tp --tensor-parallel-size -pp --pipeline-parallel-size": "--set gpus=N and --set split=tensor or layer",
		"--device-ids":                                            "CUDA_VISIBLE_DEVICES",
		"--config":                                                "the flags themselves, which the evidence can show",
		"--no-enable-prompt-tokens-details":                       "vLLM as Assay starts it, which needs the count of cached tokens",

		"-sc --speculative-config --spec-method --spec-model --spec-tokens":                                  speculationAdvice,
		"--speculative-config.method --speculative-config.model --speculative-config.num_speculative_tokens": speculationAdvice,

		"--host --port --uds --api-key VLLM_API_KEY --ssl-keyfile --ssl-certfile --grpc --headless": settings.Attach,
		"-dp --data-parallel-size -pcp --prefill-context-parallel-size -n --nnodes":                 settings.Attach,
	},
}

var (
	dummyWeights = regexp.MustCompile(`--load[-_]f\w*[= ]dummy\b`)
	singleKey    = regexp.MustCompile(`^--speculative[-_]config\.`)
	// stretched matches the raw arguments and variables that take a window past the model's own.
	stretched = regexp.MustCompile(`--hf[-_]overrides|--rope[-_]scaling|VLLM_ALLOW_LONG_MAX_MODEL_LEN=`)
)

func checkArguments(s records.Settings) error {
	if dummyWeights.MatchString(strings.Join(s.Args, " ")) {
		return errors.New("with --load-format dummy, vLLM would not run the weights that the records name; drop it")
	}
	return nil
}

func command(l pyserver.Launch) (runner.Command, error) {
	s := l.Settings
	flags := settings.Flags{"serve", l.Model.Path}
	flags.Add(true, "--host", "127.0.0.1")
	flags.Add(true, "--port", l.Port)
	flags.Add(true, "--served-model-name", pyserver.ServedName)
	flags.Add(true, "--enable-prompt-tokens-details")
	flags.Add(true, "--generation-config", "vllm") // a model's own may cap its answers
	flags.Add(s.Slots > 0, "--max-num-seqs", s.Slots)
	flags.Add(s.Context > 0, "--max-model-len", window(l))
	flags.Add(s.MemoryPercent > 0, "--gpu-memory-utilization", float64(s.MemoryPercent)/100)
	flags.Add(s.KVType != "", "--kv-cache-dtype", cmp.Or(map[string]string{"f16": "float16", "bf16": "bfloat16"}[s.KVType], s.KVType))
	flags.Add(s.GPUs > 1 && s.Split != "layer", "--tensor-parallel-size", s.GPUs)
	flags.Add(s.GPUs > 1 && s.Split == "layer", "--pipeline-parallel-size", s.GPUs)
	flags.Add(s.CUDAGraphs != nil && !*s.CUDAGraphs, "--enforce-eager")
	flags.Add(s.BatchTokens > 0, "--max-num-batched-tokens", s.BatchTokens)
	// The sizes have had two flags of their own, and this key throughout.
	sizes, _ := json.Marshal(map[string][]int{"cudagraph_capture_sizes": s.CUDAGraphSizes}) // numbers always can be
	flags.Add(len(s.CUDAGraphSizes) > 0, "--compilation-config", string(sizes))
	speculation, err := speculativeFlags(s, l.Draft.Path)
	return runner.Command{
		Args: slices.Concat(flags, speculation, s.Args),
		Env: []string{
			"VLLM_SERVER_DEV_MODE=1", // for /server_info and /reset_prefix_cache
			"VLLM_HOST_IP=127.0.0.1", // its processes would otherwise meet on this machine's public address, and log it
		},
	}, err
}

// window holds a context that adaptation chose to the model's own, since vLLM does not start with more.
func window(l pyserver.Launch) int {
	s := l.Settings
	if !l.Adapted || stretched.MatchString(strings.Join(s.Args, " ")+" "+strings.Join(s.Env, " ")) {
		return s.Context
	}
	return min(s.Context, cmp.Or(l.Model.TrainedContext, s.Context))
}

func speculativeFlags(s records.Settings, draft string) (flags settings.Flags, err error) {
	const flag = "--speculative-config"
	if s.Speculative == "" {
		return nil, nil
	}
	config := struct {
		Method string `json:"method"`
		Model  string `json:"model,omitzero"`
		Tokens int    `json:"num_speculative_tokens"`
	}{s.Speculative, draft, cmp.Or(s.DraftTokens, usualDraftTokens)}
	if config.Method == "draft" {
		config.Method = "draft_model"
	}
	// Keys that are given one by one are joined with each other, and replace any JSON.
	if slices.ContainsFunc(s.Args, singleKey.MatchString) {
		flags.Add(true, flag+".method", config.Method)
		flags.Add(draft != "", flag+".model", draft)
		flags.Add(true, flag+".num_speculative_tokens", config.Tokens)
		return flags, nil
	}
	text, err := json.Marshal(config)
	return settings.Flags{flag, string(text)}, err
}
