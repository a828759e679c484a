// Package modeltest writes models as Hugging Face publishes them, for tests that need the files and not the answers.
package modeltest

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// What the model of [Folder] has.
const (
	Parameters = 115008
	Context    = 4096
)

const config = `{
  "architectures": ["LlamaForCausalLM"], "model_type": "llama", "torch_dtype": "bfloat16", "tie_word_embeddings": false,
  "vocab_size": 256, "hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2,
  "num_attention_heads": 2, "num_key_value_heads": 2, "max_position_embeddings": 4096
}`

// Folder writes a Llama model named "tiny", whose weights are BF16 zeros, and returns its folder. It has no real tokenizer.
func Folder(tb testing.TB) string {
	tb.Helper()
	dir := filepath.Join(tb.TempDir(), "tiny")
	if err := os.Mkdir(dir, 0o755); err != nil {
		tb.Fatal(err)
	}
	for name, data := range Files() {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o644); err != nil {
			tb.Fatal(err)
		}
	}
	return dir
}

// Files is the content of [Folder], by name.
func Files() map[string][]byte {
	tensors := []string{"model.embed_tokens.weight BF16 256 64", "model.norm.weight BF16 64", "lm_head.weight BF16 256 64"}
	for i := range 2 {
		for _, t := range []string{
			"input_layernorm.weight BF16 64", "post_attention_layernorm.weight BF16 64",
			"self_attn.q_proj.weight BF16 64 64", "self_attn.k_proj.weight BF16 64 64",
			"self_attn.v_proj.weight BF16 64 64", "self_attn.o_proj.weight BF16 64 64",
			"mlp.gate_proj.weight BF16 128 64", "mlp.up_proj.weight BF16 128 64", "mlp.down_proj.weight BF16 64 128",
		} {
			tensors = append(tensors, fmt.Sprintf("model.layers.%d.%s", i, t))
		}
	}
	return map[string][]byte{"config.json": []byte(config), "tokenizer_config.json": []byte("{}"), "model.safetensors": Safetensors(tensors...)}
}

var widths = map[string]int{"U8": 1, "I8": 1, "BOOL": 1, "F8_E4M3": 1, "I16": 2, "F16": 2, "BF16": 2, "I32": 4, "U32": 4, "F32": 4, "I64": 8}

// Safetensors is a file of tensors, each written as "NAME TYPE DIMENSION...". They hold zeros,
// unless "= VALUE..." follows with whole numbers.
func Safetensors(tensors ...string) []byte {
	header := map[string]any{"__metadata__": map[string]string{"format": "pt"}}
	var data []byte
	for _, tensor := range tensors {
		tensor, values, _ := strings.Cut(tensor, "=")
		words := strings.Fields(tensor)
		width, shape := widths[words[1]], numbers(words[2:])
		size := width
		for _, d := range shape {
			size *= d
		}
		content := make([]byte, size)
		for i, value := range numbers(strings.Fields(values)) {
			copy(content[i*width:], binary.LittleEndian.AppendUint64(nil, uint64(value))[:width])
		}
		header[words[0]] = map[string]any{"dtype": words[1], "shape": shape, "data_offsets": []int{len(data), len(data) + size}}
		data = append(data, content...)
	}
	text, _ := json.Marshal(header) // of strings and numbers
	return append(append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), data...)
}

func numbers(words []string) []int {
	all := make([]int, len(words))
	for i, word := range words {
		all[i], _ = strconv.Atoi(word)
	}
	return all
}
