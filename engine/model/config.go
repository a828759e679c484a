package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A config is a folder's config.json. Each family of models has its own names and types in it,
// so a value that is not as expected is unknown, and no error.
type config struct {
	top, text object // text is the language model's part, which is top itself in most
	method    string // of quantisation
}

type object map[string]any

func (o object) object(key string) object {
	inner, _ := o[key].(map[string]any)
	return inner
}

func (o object) text(key string) string {
	s, _ := o[key].(string)
	return s
}

// count is the first of the keys' values that is a positive whole number of 31 bits, or 0.
func (o object) count(keys ...string) int64 {
	for _, key := range keys {
		if n, _ := o[key].(float64); n >= 1 && n <= math.MaxInt32 && n == math.Trunc(n) {
			return int64(n)
		}
	}
	return 0
}

func readConfig(dir string) (*config, error) {
	c := new(config)
	if err := readJSON(filepath.Join(dir, "config.json"), &c.top); err != nil {
		return nil, err
	}
	if c.text = c.top.object("text_config"); c.text == nil {
		c.text = c.top
	}
	for _, o := range []object{c.top.object("quantization_config"), c.text.object("quantization_config"), c.top.object("compression_config")} {
		c.method = cmp.Or(c.method, strings.ToLower(label(o.text("quant_method"))))
	}
	if len(c.method) > 40 {
		c.method = "other"
	}
	return c, nil
}

var (
	lfsPointer = []byte("version https://git-lfs")
	errPointer = errors.New(`is a Git LFS pointer; run "git lfs pull" in its repository`)
)

// notFinite matches what Python writes, and JSON lacks. Mamba's layers have a time_step_limit of [0.0, Infinity].
var notFinite = regexp.MustCompile(`([\[:,]\s*)(-?Infinity|NaN)\b`)

// The index of the largest models has some 200,000 names.
const maxJSON = 128 << 20

func readJSON(path string, v any) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing; get the model again", path)
	} else if err == nil && (!info.Mode().IsRegular() || info.Size() > maxJSON) {
		return fmt.Errorf("%s is not a regular file of at most %d MiB; get it again", path, maxJSON>>20)
	}
	data, err := os.ReadFile(path)
	switch {
	case err != nil:
		return fmt.Errorf("%w; let this user read it", err)
	case bytes.HasPrefix(data, lfsPointer):
		return fmt.Errorf("%s %w", path, errPointer)
	// Engines refuse these too, later and less clearly.
	case bytes.HasPrefix(data, []byte("\ufeff")), bytes.HasPrefix(data, []byte("\xff\xfe")), bytes.HasPrefix(data, []byte("\xfe\xff")):
		return fmt.Errorf("%s starts with a byte order mark; save it as plain UTF-8", path)
	}
	if err = json.Unmarshal(data, v); err != nil {
		data = notFinite.ReplaceAll(data, []byte("${1}null"))
		err = json.Unmarshal(data, v)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	if err != nil {
		return fmt.Errorf("%s is not the JSON that it should be (%w); mend it, or get it again", path, err)
	}
	return nil
}

func (c *config) layers() int64 {
	return c.text.count("num_hidden_layers", "n_layer", "n_layers", "num_layers")
}

// tied is true if the output matrix is the embeddings, of which a checkpoint may still store a second copy.
func (c *config) tied() bool {
	return c.text["tie_word_embeddings"] == true || c.text["tie_word_embeddings"] == nil && c.top["tie_word_embeddings"] == true
}

func (c *config) experts() int {
	n := cmp.Or(c.text.count("num_local_experts", "num_experts", "n_routed_experts", "moe_num_experts"), c.text.object("ffn_config").count("moe_num_experts"))
	if n == 1 {
		return 0
	}
	return int(n)
}

// context includes YaRN's extension, which publishers have users turn on without raising the stated length.
func (c *config) context() int {
	n := c.text.count("max_position_embeddings", "n_positions", "max_seq_len", "seq_length")
	for _, rope := range []object{c.text.object("rope_scaling"), c.text.object("rope_parameters")} {
		if factor, _ := rope["factor"].(float64); cmp.Or(rope.text("rope_type"), rope.text("type")) == "yarn" && factor > 1 {
			n = max(n, int64(min(factor*float64(rope.count("original_max_position_embeddings")), math.MaxInt32)))
		}
	}
	return int(n)
}

// fullAttentionTypes is [fullAttention] by the names of Transformers.
var fullAttentionTypes = []string{
	"llama", "mistral", "mixtral", "qwen2", "qwen2_moe", "qwen3", "qwen3_moe", "gemma", "granite", "granitemoe",
	"cohere", "internlm2", "olmo", "olmo2", "olmoe", "phi", "phi3", "smollm3", "stablelm", "gpt2", "gpt_neox", "opt",
}

func (c *config) kvBytesPerToken() int64 {
	t := c.text
	kinds, _ := t["layer_types"].([]any)
	heads := t.count("num_attention_heads", "n_head")
	switch {
	case !slices.Contains(fullAttentionTypes, t.text("model_type")), heads == 0,
		t["sliding_window"] != nil && t["use_sliding_window"] != false,
		slices.ContainsFunc(kinds, func(kind any) bool { return kind != "full_attention" }):
		return 0
	}
	width := cmp.Or(t.count("head_dim"), t.count("hidden_size", "n_embd")/heads)
	return kvBytes(c.layers(), cmp.Or(t.count("num_key_value_heads"), heads), width, width)
}
