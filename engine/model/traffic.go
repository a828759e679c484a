package model

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assaybench/assay/engine/internal/gguf"
	"github.com/assaybench/assay/engine/internal/safetensors"
)

// To write a token, a dense model reads every layer and its output matrix whole, and one row of each table
// of embeddings. A matrix with any other part to play makes the sum unknown.
type parts struct {
	layer             *regexp.Regexp // captures its number
	embedding, output *regexp.Regexp
	idle              *regexp.Regexp // tables of positions, and towers for pictures and sound
	routed            *regexp.Regexp // of which a token reads only some
}

var (
	ggufParts = parts{
		layer:     regexp.MustCompile(`^blk\.(\d+)\.`),
		embedding: regexp.MustCompile(`^token_embd\.`),
		output:    regexp.MustCompile(`^output\.`),
		idle:      regexp.MustCompile(`^(position_embd|v|a|mm)\.`),
		routed:    regexp.MustCompile(`_exps|ffn_gate_inp`),
	}
	folderParts = parts{
		layer:     regexp.MustCompile(`^(?:(?:model|language_model|transformer|decoder|gpt_neox|backbone)\.)*(?:layers|h|blocks)\.(\d+)\.`),
		embedding: regexp.MustCompile(`(^|\.)(embed_tokens|embed_in|wte|word_embeddings|tok_embeddings)\.`),
		output:    regexp.MustCompile(`(^|\.)(lm_head|embed_out)\.`),
		idle:      regexp.MustCompile(`(^|\.)(wpe|embed_positions|visual|(vision|audio)_(tower|model)|multi_modal_projector|mtp)\.`),
		routed:    regexp.MustCompile(`expert|moe|router|cross_attn`),
	}
)

// A stored is one tensor of either format.
type stored struct {
	name   string
	bytes  int64
	matrix bool
}

// bytesPerToken leaves out layers past the given number, which only draft tokens.
func (p parts) bytesPerToken(tensors []stored, layers int64) int64 {
	var body, rest, embedding, output int64
	for _, t := range tensors {
		switch layer := p.layer.FindStringSubmatch(t.name); {
		case p.idle.MatchString(t.name):
		case p.routed.MatchString(t.name):
			return 0
		case layer != nil:
			if n, _ := strconv.ParseInt(layer[1], 10, 64); n < layers {
				body += t.bytes
			}
		case p.embedding.MatchString(t.name):
			embedding += t.bytes
		case p.output.MatchString(t.name) && t.matrix:
			output += t.bytes
		case t.matrix:
			return 0
		default:
			rest += t.bytes
		}
	}
	if body == 0 || embedding == 0 {
		return 0
	}
	// Without an output matrix, the embeddings serve as one.
	return body + rest + cmp.Or(output, embedding)
}

func ggufBytesPerToken(h *gguf.Header, tensors []gguf.Tensor) int64 {
	var all []stored
	for _, t := range tensors {
		if t.Bytes() == 0 {
			return 0
		}
		all = append(all, stored{t.Name, t.Bytes(), len(t.Shape) > 1})
	}
	arch := h.Text("general.architecture")
	return ggufParts.bytesPerToken(all, h.Count(arch+".block_count")-h.Count(arch+".nextn_predict_layers"))
}

func folderBytesPerToken(c *config, tensors safetensors.Tensors) int64 {
	var all []stored
	for name, t := range tensors {
		// Engines hold 32-bit weights in 16 unless told otherwise, so the file does not say what is read.
		if (t.Type == "F32" || t.Type == "F64") && len(t.Shape) > 1 && strings.HasSuffix(name, ".weight") {
			return 0
		}
		if !tensors.IsBuffer(name) && !strings.HasSuffix(name, "g_idx") { // kernels reorder once, as they load
			all = append(all, stored{name, t.Data.Size(), len(t.Shape) > 1})
		}
	}
	return folderParts.bytesPerToken(all, c.layers())
}

// fullAttention lists architectures that keep a key and a value for every token in every layer.
// It is a list of the known because llama.cpp gives some others a sliding window that no header mentions.
var fullAttention = []string{
	"llama", "qwen2", "qwen2moe", "qwen3", "qwen3moe", "gemma", "granite", "granitemoe",
	"command-r", "internlm2", "olmo", "olmoe", "phi2", "smollm3", "stablelm", "gpt2", "gptneox",
}

func kvBytesPerToken(h *gguf.Header) int64 {
	arch := h.Text("general.architecture")
	if !slices.Contains(fullAttention, arch) {
		return 0
	}
	for _, key := range []string{"attention.sliding_window", "attention.kv_lora_rank", "attention.shared_kv_layers", "nextn_predict_layers", "ssm.state_size"} {
		if _, ok := h.Metadata[arch+"."+key]; ok {
			return 0
		}
	}
	// A value that differs by layer is an array, and counts as 0.
	count := func(key string, absent int64) int64 {
		if _, ok := h.Metadata[arch+"."+key]; !ok {
			return absent
		}
		return h.Count(arch + "." + key)
	}
	heads := count("attention.head_count", 0)
	if heads == 0 {
		return 0
	}
	width := count("embedding_length", 0) / heads
	layers, kvHeads := count("block_count", 0), count("attention.head_count_kv", heads)
	key, value := count("attention.key_length", width), count("attention.value_length", width)
	return kvBytes(layers, kvHeads, key, value)
}

func kvBytes(layers, kvHeads, key, value int64) int64 {
	if max(layers, kvHeads, key, value) > 1<<16 || min(layers, kvHeads, key, value) < 1 {
		return 0
	}
	const f16 = 2
	return layers * kvHeads * (key + value) * f16
}
