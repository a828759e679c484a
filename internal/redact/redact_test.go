package redact

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestMessage(t *testing.T) {
	t.Setenv("HF_TOKEN", "plantedtoken")
	host, _ := os.Hostname()
	for text, want := range map[string]string{
		"failed to open '/home/a b/m.gguf': no":                  "failed to open [path]: no",
		"see /home/x/log.txt, or ~/y and ./z":                    "see [path], or [path] and [path]",
		"GET https://u:p@gpu.lab/v1?key=1 failed":                "GET [url] failed",
		"dial 192.168.1.7:8000, [fe80::1]:80, gpu7:8000":         "dial [address], [address], [address]",
		"open /home/Jo Smith/models/x or data/alice/x":           "open [path] or [path]",
		"host='gpu07.corp.example' of bob@corp.example, rig.lan": "host='[address]' of [address], [address]",
		"GPU-01234567-89ab-cdef-0123-456789abcdef in org-AbC123": "[id] in [id]",
		"vllm 0.29.0.dev, llama.cpp 9222 (3c585b3)":              "vllm 0.29.0.dev, llama.cpp 9222 (3c585b3)",
		"peer fd00:1:2::5 left":                                  "peer [address] left",
		"bad key sk-abcdefgh1234 or plantedtoken":                "bad key [secret] or [secret]",
		"two\n\tlines \xff":                                      "two lines",
		"offloaded 3/33 layers, 5 tok/s, std::bad_alloc":         "offloaded 3/33 layers, 5 tok/s, std::bad_alloc",
	} {
		if got := Message(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if got := Message("on " + host + " today"); len(host) >= 3 && strings.Contains(got, host) {
		t.Errorf("the host name is in %q", got)
	}
	if got := Message(strings.Repeat("é", 1<<20)); len(got) > 2*maxMessageBytes {
		t.Errorf("%d bytes", len(got))
	}
}

func TestArgs(t *testing.T) {
	got := Args([]string{"-ub", "512", "--hf-token", "abc", "--api-key=abc", "-md", "/home/x/draft.gguf", "--log-file=logs/x", "--rpc", "10.0.0.2:5005", "--mlock"})
	want := []string{"-ub", "512", "--hf-token", "[secret]", "--api-key=[secret]", "-md", "[path]/draft.gguf", "--log-file=[path]", "--rpc", "[address]", "--mlock"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

// Each has the secret "planted1", which an engine then prints by itself.
func TestASecretIsFoundWhereverItIsTyped(t *testing.T) {
	check := func(typed, public, secrets []string) {
		t.Helper()
		if got := strings.Join(public, " ") + Log(secrets...)(" using planted1"); strings.Contains(got, "planted") {
			t.Errorf("%q gives %s", typed, got)
		}
	}
	for _, args := range [][]string{
		{"--kv-transfer-config", `{"kv_role": "kv_both", "extra": {"api_key": "planted1"}}`},
		{`--loader-config={"auth":{"value":"planted1"}}`},
		{"--tool-server", `{'access_keys': ['other', 'planted1']}`},
		{"--header", "X-Lab: planted1"},
		{"--trace", "Authorization: Bearer planted1"},
		{"--set", "cache_config.token=planted1"},
		{"--hf-token planted1"},
		{"--keys", "other", "planted1"},
		{"--sink", "https://lab.example/v1?a=1&token=planted1"},
	} {
		check(args, Args(args), Secrets(args, nil))
	}
	for _, variable := range []string{
		"HF_TOKEN_2=planted1", "GITHUB_PAT=planted1", "DB_PASS=planted1", "MYSQL_PWD=planted1", "REGISTRY_AUTH=me:planted1",
		"S3_CREDENTIALS=planted1", "OTEL_EXPORTER_OTLP_HEADERS=x-lab=planted1", "EXTRA=password=planted1",
	} {
		env := []string{variable}
		check(env, Env(env), Secrets(nil, env))
	}
}

func TestSettingsStayAsTyped(t *testing.T) {
	args := []string{
		"--compilation-config", `{"pass_config":{"fuse_norm_quant":true},"cudagraph_mode":"FULL"}`, "--thinking-token-budget", "4096",
		"--tokenizer-mode", "mistral", "--set", "moe_config.balancer.slots=288", "--seed", "-1",
		"--override-kv", "llama.context_length=int:8192", "--override-kv", "tokenizer.ggml.add_bos_token=bool:false",
	}
	env := []string{"PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True,max_split_size_mb:128", "TOKENIZERS_PARALLELISM=false"}
	if got := slices.Concat(Args(args), Env(env), Secrets(args, env)); !slices.Equal(got, slices.Concat(args, env)) {
		t.Errorf("got %q", got)
	}
}

func TestLog(t *testing.T) {
	t.Setenv("HOME", "/home/jo smith")
	t.Setenv("NGC_API_KEY", "inherited")
	host, _ := os.Hostname()
	lines := map[string]string{
		"loading /home/jo smith/a.gguf and /home/colleague/b.gguf": "loading ~/a.gguf and ~/b.gguf",
		"NGC_API_KEY=inherited, or nvapi-0123456789":               "NGC_API_KEY=[secret], or [secret]",
		"GET https://u:p@hub.example/a?x=1&token=abc":              "GET https://[secret]@hub.example/a?x=1&token=[secret]",
		"{'Authorization': 'Bearer abcdefgh'}":                     "{'Authorization': 'Bearer [secret]'}",
		"Serial Number : 1324021012345 at 10.1.2.3":                "Serial Number : [id] at [address]",
		"File /opt/vllm/core.py, max_num_tokens=8192":              "File /opt/vllm/core.py, max_num_tokens=8192",
	}
	if len(host) >= 3 {
		lines["rank 0 on "+host+".lab.example"] = "rank 0 on [name]"
	}
	for text, want := range lines {
		if got := Log()(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
