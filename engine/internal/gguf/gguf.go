// Package gguf reads the headers of llama.cpp's model files and writes whole ones.
//
// The format is described in docs/gguf.md of github.com/ggml-org/ggml.
package gguf

import (
	"math"
	"math/bits"
)

const (
	magic            = "GGUF"
	defaultAlignment = 32
)

// Tags of metadata values.
const (
	tagUint8 uint32 = iota
	tagInt8
	tagUint16
	tagInt16
	tagUint32
	tagInt32
	tagFloat32
	tagBool
	tagString
	tagArray
	tagUint64
	tagInt64
	tagFloat64
)

// Values of tokenizer.ggml.token_type.
const (
	TokenNormal int32 = iota + 1
	TokenUnknown
	TokenControl
	TokenUserDefined
	TokenUnused
	TokenByte
)

// Type is how a tensor's numbers are stored.
type Type uint32

// The types that Assay writes.
const (
	F32  Type = 0
	F16  Type = 1
	Q4_0 Type = 2
	Q8_0 Type = 8
)

// blocks gives each type's unit of storage, as in ggml's type traits.
var blocks = map[Type]struct{ numbers, bytes int64 }{
	F32: {1, 4}, F16: {1, 2}, 30: {1, 2}, 28: {1, 8}, // and BF16, F64
	24: {1, 1}, 25: {1, 2}, 26: {1, 4}, 27: {1, 8}, // integers
	Q4_0: {32, 18}, 3: {32, 20}, 6: {32, 22}, 7: {32, 24}, Q8_0: {32, 34}, // Q4_0 to Q8_0
	10: {256, 84}, 11: {256, 110}, 12: {256, 144}, 13: {256, 176}, 14: {256, 210}, // Q2_K to Q6_K
	16: {256, 66}, 17: {256, 74}, 18: {256, 98}, 19: {256, 50}, 20: {32, 18}, // the IQ family
	21: {256, 110}, 22: {256, 82}, 23: {256, 136}, 29: {256, 56},
	34: {256, 54}, 35: {256, 66}, // TQ1_0, TQ2_0
	39: {32, 17}, 40: {64, 36}, 41: {128, 18}, // MXFP4, NVFP4, Q1_0
}

// fileTypes names the values of general.file_type, llama.cpp's llama_ftype.
var fileTypes = map[int64]string{
	0: "f32", 1: "f16", 2: "q4_0", 3: "q4_1", 7: "q8_0", 8: "q5_0", 9: "q5_1",
	10: "q2_k", 11: "q3_k_s", 12: "q3_k_m", 13: "q3_k_l", 14: "q4_k_s", 15: "q4_k_m",
	16: "q5_k_s", 17: "q5_k_m", 18: "q6_k", 19: "iq2_xxs", 20: "iq2_xs", 21: "q2_k_s",
	22: "iq3_xs", 23: "iq3_xxs", 24: "iq1_s", 25: "iq4_nl", 26: "iq3_s", 27: "iq3_m",
	28: "iq2_s", 29: "iq2_m", 30: "iq4_xs", 31: "iq1_m", 32: "bf16",
	36: "tq1_0", 37: "tq2_0", 38: "mxfp4_moe", 39: "nvfp4", 40: "q1_0",
}

// A Tensor describes one array of weights.
type Tensor struct {
	Name  string
	Shape []int64 // the length of a row first: the reverse of PyTorch's order
	Type  Type
}

// Elements counts the tensor's numbers, stopping at [math.MaxInt64].
func (t Tensor) Elements() int64 {
	n := int64(1)
	for _, d := range t.Shape {
		n = multiply(n, d)
	}
	return n
}

// Bytes is the tensor's length, or 0 if its type is not known here.
func (t Tensor) Bytes() int64 {
	if _, ok := blocks[t.Type]; !ok {
		return 0
	}
	return t.size()
}

// size is the tensor's length in bytes. For a type that is newer than this package
// or belongs to a fork it is a lower bound, one bit a number.
func (t Tensor) size() int64 {
	block, ok := blocks[t.Type]
	if !ok {
		return t.Elements() / 8
	}
	return multiply(t.Elements()/block.numbers, block.bytes)
}

// multiply saturates, so that a corrupt shape is too large for its file rather than small again.
func multiply(a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	if high != 0 || low > math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(low)
}

func padding(n, alignment int64) int64 { return (alignment - n%alignment) % alignment }
