package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine/internal/safetensors"
	"github.com/assaybench/assay/internal/modeltest"
)

func add(all safetensors.Tensors, file []byte) error {
	return all.Add(bytes.NewReader(file), int64(len(file)))
}

// Each layout holds one matrix of 64 rows by 256 and its bias, beside a norm of 256.
func TestCount(t *testing.T) {
	const whole = 64*256 + 64 + 256
	for _, c := range []struct {
		method, tensors string
		want            int64
		quantisation    string
	}{
		{"", "l.weight BF16 64 256, rotary.inv_freq F32 8, attn.bias BOOL 1 1 8 8, d2t I64 9", whole, "bf16"},
		{"gptq", "l.qweight I32 32 64, l.qzeros I32 2 8, l.scales F16 2 64, l.g_idx I32 256", whole, "gptq-int4"},
		{"gptq", "l.qweight I32 24 64, l.qzeros I32 1 6, l.scales F16 1 64", whole, "gptq-int3"},
		{"gptq", "l.qweight I32 64 64, l.qzeros I32 2 16, l.scales F16 2 64", whole, "gptq-int8"},
		{"awq", "l.qweight I32 256 8, l.qzeros I32 2 8, l.scales F16 2 64", whole, "awq-int4"},
		{"", "l.qweight I32 256 8, l.qzeros I32 2 8, l.scales F16 2 64", whole, "int4"},
		{"fp8", "l.weight F8_E4M3 64 256, l.weight_scale_inv F32 1 2, l.input_scale F32, attn.k_scale F32", whole, "fp8"},
		{"fp8", "l.weight F8_E4M3 64 256, l.weight_scale F32, router.scale BF16 7", whole + 7, "fp8"},
		{"compressed-tensors", "l.weight I8 64 256, l.weight_scale BF16 64 1, l.input_zero_point I8 1", whole, "compressed-tensors-int8"},
		{"compressed-tensors", "l.weight_packed I32 64 32, l.weight_scale BF16 64 2, l.weight_shape I64 2 = 64 256, l.weight_g_idx I32 256", whole, "compressed-tensors-int4"},
		{"compressed-tensors", "l.weight_packed I32 64 64, l.weight_scale BF16 64 2, l.weight_shape I32 2 = 64 256", whole, "compressed-tensors-int8"},
		{"compressed-tensors", "l.weight_packed U8 64 128, l.weight_scale F8_E4M3 64 16, l.weight_global_scale F32 1", whole, "nvfp4"},
		{"", "l.weight U8 64 128, l.weight_scale F8_E4M3 64 16, l.weight_scale_2 F32, l.input_scale F32", whole, "nvfp4"},
		{"quark", "l.weight U8 64 128, l.weight_scale U8 64 8", whole, "mxfp4"},
		{"mxfp4", "l.down_proj_blocks U8 2 32 8 16, l.down_proj_scales U8 2 32 8", whole, "mxfp4"},
		{"bitsandbytes", "l.weight U8 8192 1, l.weight.absmax U8 256, l.weight.quant_map F32 16, l.weight.nested_absmax F32 1, l.weight.quant_state.bitsandbytes__nf4 U8 99", whole, "bitsandbytes-nf4"},
		{"bitsandbytes", "l.weight BF16 4096 1, l.weight.absmax F32 256, l.weight.quant_state.bitsandbytes__fp4 U8 99", whole, "bitsandbytes-fp4"},
		{"bitsandbytes", "l.weight I8 64 256, l.SCB F32 64, l.weight_format U8", whole, "bitsandbytes-int8"},

		{"fp8", "l.weight I8 64 128, l.scale U8 64 8", 0, "fp8"},                        // four bits in signed bytes
		{"gptq", "l.B I32 16 128, l.s F16 2 64", 0, "gptq"},                             // Marlin's order
		{"awq", "l.qweight I16 16 256, l.qzeros F16 8 64, l.scales F16 8 64", 0, "awq"}, // GEMV
		{"", "l.weight U32 64 32, l.scales F16 64 4, l.biases F16 64 4", 0, ""},         // MLX
		{"compressed-tensors", "l.compressed F8_E4M3 64 128, l.bitmask U8 64 32, l.shape I64 2 1", 0, "compressed-tensors"},
		{"compressed-tensors", "l.weight_packed I32 64 32, l.weight_shape I64 2 = 64 9999", 0, "compressed-tensors"},
		{"hqq", "l.W_q F16 32 256", 0, "hqq"},
	} {
		all := safetensors.Tensors{}
		if err := add(all, modeltest.Safetensors(strings.Split(c.tensors+", l.bias F16 64, norm.weight F32 256", ",")...)); err != nil {
			t.Fatal(err)
		}
		if got, quantisation := all.Count(c.method); got != c.want || quantisation != c.quantisation {
			t.Errorf("%s: got %d in %q", c.tensors, got, quantisation)
		}
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	file := modeltest.Safetensors("a F16 3 2", "b I8 5")
	for n := range file {
		if err := add(safetensors.Tensors{}, file[:n]); err == nil || !strings.Contains(err.Error(), "truncated") {
			t.Errorf("%d of %d bytes: got %v", n, len(file), err)
		}
	}
}

func TestCorruptHeaders(t *testing.T) {
	for header, want := range map[string]string{
		`[]`:                               "not a safetensors file",
		`{"junk": {}, and no more is read`: "corrupt",
		`{"t": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]}`:                                    "not a safetensors file",
		`{"t": {"dtype": "F16", "shape": [` + strings.Repeat("1,", 3000) + `2], "data_offsets": [0, 4]}}`: "corrupt",
		`{"a": {"dtype": "I32", "data_offsets": [0, 4]}, "b": {"dtype": "I32", "data_offsets": [0, 4]}}`:  "overlap",
		`{"t": {"dtype": "F16", "shape": [3], "data_offsets": [0, 4]}}`:                                   "corrupt",
		`{"t": {"dtype": "F16", "shape": [-2, -1], "data_offsets": [0, 4]}}`:                              "corrupt",
		`{"t": {"dtype": "F16", "shape": [4294967296, 4294967296], "data_offsets": [0, 0]}}`:              "corrupt",
		`{"t": {"dtype": "NEW", "shape": [1], "data_offsets": [0, 9223372036854775807]}}`:                 "corrupt",
		`{"old": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]}}`:                                 "repeats",
	} {
		file := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+"data"...)
		if err := add(safetensors.Tensors{"old": {}}, file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", header, err)
		}
	}
}
