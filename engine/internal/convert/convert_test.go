package convert

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine/internal/gguf"
)

type object = map[string]any

func parse(s string) (v object) {
	if err := json.Unmarshal([]byte(s), &v); err != nil {
		panic(err)
	}
	return v
}

// A fixture is a one-layer model in the style of Llama 3, which a test may alter before converting it.
type fixture struct {
	config, tokenizer, tokenizerConfig object
	shapes                             map[string][]int
	value                              func(name string, row int) float32
	damage                             func(file []byte) []byte
}

func newFixture() *fixture {
	random := rand.NewPCG(1, 2)
	return &fixture{
		config: parse(`{"architectures": ["LlamaForCausalLM"], "vocab_size": 7, "hidden_size": 32, "intermediate_size": 64,
			"num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 2, "rope_theta": 500000,
			"rope_scaling": {"rope_type": "llama3", "factor": 32, "low_freq_factor": 1, "high_freq_factor": 4,
				"original_max_position_embeddings": 8192}}`),
		tokenizer: parse(`{
			"added_tokens": [{"id": 3, "content": "<s>", "special": true}, {"id": 4, "content": "</s>", "special": true},
				{"id": 5, "content": "<think>"}],
			"pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "Split", "behavior": "Isolated", "pattern": {"Regex":
				"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|\\p{N}{1,3}| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"}},
				{"type": "ByteLevel", "use_regex": false}]},
			"post_processor": {"type": "Sequence", "processors": [{"type": "ByteLevel"},
				{"type": "TemplateProcessing", "single": [{"SpecialToken": {"id": "<s>"}}, {"Sequence": {"id": "A"}}]}]},
			"model": {"type": "BPE", "ignore_merges": true, "vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]}}`),
		tokenizerConfig: parse(`{"bos_token": {"content": "<s>"}, "eos_token": "</s>", "pad_token": null, "chat_template": "T"}`),
		shapes: map[string][]int{
			"model.embed_tokens": {7, 32}, "lm_head": {7, 32}, "model.norm": {32},
			"model.layers.0.input_layernorm": {32}, "model.layers.0.post_attention_layernorm": {32},
			"model.layers.0.self_attn.q_proj": {32, 32}, "model.layers.0.self_attn.o_proj": {32, 32},
			"model.layers.0.self_attn.k_proj": {16, 32}, "model.layers.0.self_attn.v_proj": {16, 32},
			"model.layers.0.mlp.gate_proj": {64, 32}, "model.layers.0.mlp.up_proj": {64, 32}, "model.layers.0.mlp.down_proj": {32, 64},
		},
		value:  func(string, int) float32 { return float32(int8(random.Uint64())) / 1024 },
		damage: func(file []byte) []byte { return file },
	}
}

// write returns the model's folder and its two shards.
func (f *fixture) write(t *testing.T) (dir string, shards []string) {
	dir = t.TempDir()
	put := func(name string, data []byte) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, data, 0o644); err != nil {
			t.Fatal(err)
		}
		return path
	}
	for name, v := range map[string]object{"config.json": f.config, "tokenizer.json": f.tokenizer, "tokenizer_config.json": f.tokenizerConfig} {
		data, _ := json.Marshal(v)
		put(name, data)
	}
	for names := range slices.Chunk(slices.Sorted(maps.Keys(f.shapes)), 7) {
		header, data := object{"__metadata__": object{"format": "pt"}}, []byte{}
		for _, name := range names {
			shape, start := f.shapes[name], len(data)
			for row := range shape[0] {
				for range append(shape, 1)[1] {
					data = le.AppendUint32(data, math.Float32bits(f.value(name, row)))
				}
			}
			header[name+".weight"] = object{"dtype": "F32", "shape": shape, "data_offsets": []int{start, len(data)}}
		}
		text, _ := json.Marshal(header)
		file := slices.Concat(le.AppendUint64(nil, uint64(len(text))), text, data)
		shards = append(shards, put(fmt.Sprintf("shard%d", len(shards)), f.damage(file)))
	}
	return dir, shards
}

func (f *fixture) convert(t *testing.T, quantisation string) (*Model, []byte, error) {
	dir, shards := f.write(t)
	m, err := Open(dir, quantisation)
	if err != nil {
		return nil, nil, err
	}
	var out bytes.Buffer
	err = m.Write(t.Context(), &out, shards)
	return m, out.Bytes(), err
}

// Records name a model by its digest, so new bytes for the same input need a new Version.
func TestOutputIsStable(t *testing.T) {
	for quantisation, want := range map[string]string{
		"f16":  "62f67dd7616234efadb78941716100bbb292225de3bd994b7dae4bb1bcb8b379",
		"q8_0": "ef6a8451232a7797d70a4398d210bfa937dcd5965acb748e377f1e2a499b7519",
		"q4_0": "d1f300efa761929cc0358e1f46b89540e38ca102faccef80cc140ca059cc27fb",
	} {
		_, file, err := newFixture().convert(t, quantisation)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprintf("%x", sha256.Sum256(file)); got != want {
			t.Errorf("%s has digest %s", quantisation, got)
		}
		if h, err := gguf.Read(bytes.NewReader(file), int64(len(file))); err != nil || h.Quantisation() != quantisation {
			t.Errorf("%s reads back as %v, %v", quantisation, h, err)
		}
	}
}

func TestTokenizerMetadata(t *testing.T) {
	m, _, err := newFixture().convert(t, "f16")
	if err != nil {
		t.Fatal(err)
	}
	for key, want := range (object{
		"ggml.pre": "llama-bpe", "ggml.add_bos_token": true, "chat_template": "T", "ggml.merges": []string{"a b"},
		"ggml.tokens":       []string{"a", "b", "ab", "<s>", "</s>", "<think>", "[PAD6]"},
		"ggml.token_type":   []int32{1, 1, 1, 3, 3, 4, 5},
		"ggml.bos_token_id": uint32(3), "ggml.eos_token_id": uint32(4), "ggml.padding_token_id": nil,
	}) {
		if got := m.metadata["tokenizer."+key]; !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %v, want %v", key, got, want)
		}
	}
}

func TestKeyRowsInterleaveWithinEachHead(t *testing.T) {
	f := newFixture()
	f.value = func(name string, row int) float32 {
		if strings.HasSuffix(name, "k_proj") {
			return float32(row)
		}
		return -1
	}
	_, file, err := f.convert(t, "f16")
	var want []byte
	for _, row := range []float32{0, 4, 1, 5, 2, 6, 3, 7, 8, 12, 9, 13, 10, 14, 11, 15} {
		want = append(want, bytes.Repeat(appendHalf(nil, row), 32)...)
	}
	if err != nil || !bytes.Contains(file, want) {
		t.Errorf("the rows are out of order, or: %v", err)
	}
}

func TestLlama3Divisors(t *testing.T) {
	r := rope{Theta: 500000, Factor: 8, Low: 1, High: 4, Context: 8192}
	for i, got := range r.divisors(64) {
		wavelength, want := 2*math.Pi*math.Pow(r.Theta, float64(i)/64), 1.0
		if wavelength > 8192 {
			want = 8
		} else if wavelength >= 2048 {
			blend := (8192/wavelength - 1) / 3
			want = 1 / ((1-blend)/8 + blend)
		}
		if math.Abs(float64(got)-want) > 1e-6 {
			t.Errorf("pair %d: got %v, want %v", i, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	config := func(s string) func(*fixture) { return func(f *fixture) { maps.Copy(f.config, parse(s)) } }
	tokenizer := func(s string) func(*fixture) { return func(f *fixture) { maps.Copy(f.tokenizer, parse(s)) } }
	for want, change := range map[string]func(*fixture){
		`architecture ["Qwen2ForCausalLM"]`: config(`{"architectures": ["Qwen2ForCausalLM"]}`),
		"already quantised":                 config(`{"quantization_config": {"bits": 4}}`),
		"code of its own":                   config(`{"auto_map": {}}`),
		`activation "gelu"`:                 config(`{"hidden_act": "gelu"}`),
		"bias":                              config(`{"attention_bias": true}`),
		"sizes":                             config(`{"num_attention_heads": 0, "num_key_value_heads": 0}`),
		`"hidden_size" in config.json`:      config(`{"hidden_size": "wide"}`),
		`RoPE scaling "yarn"`:               config(`{"rope_scaling": {"type": "yarn"}}`),
		`RoPE scaling "linear"`:             config(`{"rope_scaling": null, "rope_parameters": {"rope_type": "linear"}}`),
		"RoPE settings":                     config(`{"partial_rotary_factor": 0.5}`),
		"row length 48":                     config(`{"intermediate_size": 48}`),
		"config.json implies [96 32]":       config(`{"intermediate_size": 96}`),
		"below vocab_size":                  config(`{"vocab_size": 4}`),
		"byte-level BPE":                    tokenizer(`{"model": {"type": "BPE", "byte_fallback": true}}`),
		"normalises":                        tokenizer(`{"normalizer": {"type": "NFC"}}`),
		"pre-tokenizer":                     tokenizer(`{"pre_tokenizer": {"type": "Metaspace"}}`),
		"post-processor":                    tokenizer(`{"post_processor": {"type": "RobertaProcessing"}}`),
		"spaces around":                     tokenizer(`{"added_tokens": [{"id": 3, "content": "<s>", "lstrip": true}]}`),
		"eos_token":                         func(f *fixture) { delete(f.tokenizerConfig, "eos_token") },
		"lack lm_head.weight":               func(f *fixture) { delete(f.shapes, "lm_head") },
		`tensor "q_norm.weight"`:            func(f *fixture) { f.shapes["q_norm"] = []int{8} },
		"not a number":                      func(f *fixture) { f.value = func(string, int) float32 { return float32(math.NaN()) } },
		`type "I32"`: func(f *fixture) {
			f.damage = func(b []byte) []byte { return bytes.ReplaceAll(b, []byte("F32"), []byte("I32")) }
		},
	} {
		f := newFixture()
		change(f)
		if _, _, err := f.convert(t, "q8_0"); !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("want a refusal with %q, got %v", want, err)
		}
	}
}

func TestDamagedWeights(t *testing.T) {
	for want, damage := range map[string]func([]byte) []byte{
		"shard0 is truncated":              func(b []byte) []byte { return b[:len(b)-1] },
		"shard0 is not a safetensors file": func([]byte) []byte { return []byte("<!doctype html>") },
	} {
		f := newFixture()
		f.damage = damage
		if _, _, err := f.convert(t, "q8_0"); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCancel(t *testing.T) {
	dir, shards := newFixture().write(t)
	m, err := Open(dir, "f16")
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := m.Write(ctx, io.Discard, shards); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestDecode(t *testing.T) {
	for typ, in := range map[string][]byte{"BF16": {0xc0, 0xbf}, "F16": {0x00, 0xbe}, "F32": {0, 0, 0xc0, 0xbf}} {
		row := make([]float32, 1)
		if decode(row, in, typ); row[0] != -1.5 {
			t.Errorf("%s: got %v", typ, row[0])
		}
	}
}
