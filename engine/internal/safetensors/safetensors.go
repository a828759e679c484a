// Package safetensors reads the headers of Hugging Face's weight files, and counts the parameters that they hold.
//
// A file is a length, that much JSON, and the data: see the README of github.com/huggingface/safetensors.
package safetensors

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxHeader  = 100_000_000 // the format's own limit
	maxTensor  = 1 << 46     // numbers
	maxTensors = 1 << 20     // several times what the largest models have
	maxEntry   = 4 << 10     // bytes that describe one tensor
)

var errForeign = errors.New("is not a safetensors file")

// widths has the bits of one number of each type.
var widths = map[string]int64{
	"F4": 4, "F6_E2M3": 6, "F6_E3M2": 6, "BOOL": 8, "U8": 8, "I8": 8, "F8_E4M3": 8, "F8_E5M2": 8, "F8_E8M0": 8,
	"U16": 16, "I16": 16, "F16": 16, "BF16": 16, "U32": 32, "I32": 32, "F32": 32, "U64": 64, "I64": 64, "F64": 64,
}

// A Tensor is one array of a file. The zero Tensor has no elements.
type Tensor struct {
	Type     string
	Shape    []int64
	Elements int64
	Data     *io.SectionReader
}

// Tensors are those of a whole model, by name.
type Tensors map[string]Tensor

// Add reads the header of a file of the given size and checks that every tensor lies within it.
// Errors read as the rest of a sentence that starts with the file's name.
func (all Tensors) Add(f io.ReaderAt, size int64) error {
	errCut := errors.New("is truncated: it ends inside its header")
	var prefix [8]byte
	if _, err := f.ReadAt(prefix[:], 0); errors.Is(err, io.EOF) {
		return errCut
	} else if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length > maxHeader {
		return errForeign
	}
	start := int64(len(prefix)) + int64(length)
	if start > size {
		return errCut
	}
	// Entries are judged as they come, so that a header of junk costs no more than its first.
	header := jsontext.NewDecoder(bufio.NewReader(io.NewSectionReader(f, int64(len(prefix)), int64(length))), jsontext.AllowDuplicateNames(true))
	if open, err := header.ReadToken(); err != nil || open.Kind() != '{' {
		return errForeign
	}
	end, filled := start, start
	for header.PeekKind() != '}' {
		key, err := header.ReadToken()
		if err != nil {
			return errForeign
		}
		name := key.String()
		entry, err := header.ReadValue()
		if err != nil {
			return errForeign
		}
		if name == "__metadata__" {
			continue
		}
		t, last, ok := parse(entry, f, start)
		if !ok {
			return fmt.Errorf("has a corrupt entry for tensor %.100q", name)
		}
		if _, taken := all[name]; taken {
			return fmt.Errorf("repeats tensor %.100q of another shard", name)
		}
		if all[name], end, filled = t, max(end, last), filled+t.Data.Size(); filled > end {
			return errors.New("has tensors that overlap")
		}
		if len(all) > maxTensors {
			return fmt.Errorf("brings the model to over %d tensors", maxTensors)
		}
	}
	if end > size {
		return fmt.Errorf("is truncated: it has %d of %d bytes", size, end)
	}
	return nil
}

// parse also returns where in the file the tensor ends.
func parse(entry []byte, f io.ReaderAt, start int64) (t Tensor, end int64, ok bool) {
	var e struct {
		Type    string   `json:"dtype"`
		Shape   []int64  `json:"shape"`
		Offsets [2]int64 `json:"data_offsets"`
	}
	if len(entry) > maxEntry || json.Unmarshal(entry, &e) != nil || e.Type == "" ||
		e.Offsets[0] < 0 || e.Offsets[1] < e.Offsets[0] || e.Offsets[1] > 8*maxTensor {
		return t, 0, false
	}
	t = Tensor{Type: e.Type, Shape: e.Shape, Elements: 1, Data: io.NewSectionReader(f, start+e.Offsets[0], e.Offsets[1]-e.Offsets[0])}
	for _, d := range e.Shape {
		high, low := bits.Mul64(uint64(t.Elements), uint64(d))
		if d < 0 || high != 0 || low > maxTensor {
			return t, 0, false
		}
		t.Elements = int64(low)
	}
	width, known := widths[t.Type]
	return t, start + e.Offsets[1], !known || t.Elements*width == 8*t.Data.Size()
}
