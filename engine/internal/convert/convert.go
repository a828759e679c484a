// Package convert turns a Llama model in Hugging Face's safetensors layout into a GGUF file.
//
// It refuses whatever it does not fully understand: a model that loads and answers a little wrongly
// is worse than none. The output depends only on the input's bytes, on every processor.
package convert

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine/internal/gguf"
	"github.com/assaybench/assay/engine/internal/safetensors"
)

// Version changes whenever the same input would give other bytes.
const Version = 1

// The files that a conversion reads beside the weights.
var (
	Required = []string{"config.json", "tokenizer.json", "tokenizer_config.json"}
	Optional = []string{"chat_template.jinja"}
)

// ErrUnsupported marks a model that is sound, as far as is known, but cannot be converted faithfully.
var ErrUnsupported = errors.New("unsupported")

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w %s", ErrUnsupported, fmt.Sprintf(format, args...))
}

// A recipe gives the type of a model's matrices. Vectors stay F32.
type recipe struct {
	fileType           uint32
	layers, vocabulary gguf.Type
}

var recipes = map[string]recipe{
	"f16":  {1, gguf.F16, gguf.F16},
	"q8_0": {7, gguf.Q8_0, gguf.Q8_0},
	"q4_0": {2, gguf.Q4_0, gguf.Q8_0}, // four bits hurt most in the output layer
}

// Types lists the quantisations on offer.
func Types() []string { return slices.Sorted(maps.Keys(recipes)) }

// A Model is a conversion that has passed every check that needs no weights.
type Model struct {
	metadata map[string]any
	tensors  []tensor
}

// Open reads the configuration and tokenizer in dir. The weights need not be there yet.
func Open(dir, quantisation string) (*Model, error) {
	recipe, ok := recipes[quantisation]
	if !ok {
		return nil, unsupported("type %q (Assay makes %s)", quantisation, strings.Join(Types(), ", "))
	}
	config, err := readConfig(dir)
	if err != nil {
		return nil, err
	}
	m := &Model{metadata: config.metadata(), tensors: config.tensors(recipe)}
	for _, t := range m.tensors {
		if (t.Type == gguf.Q8_0 || t.Type == gguf.Q4_0) && t.Shape[0]%blockSize != 0 {
			return nil, unsupported("row length %d for %s (f16 takes any)", t.Shape[0], quantisation)
		}
	}
	vocabulary, err := readTokenizer(dir, config.Vocabulary)
	if err != nil {
		return nil, err
	}
	maps.Copy(m.metadata, vocabulary)
	m.metadata["general.file_type"] = recipe.fileType
	m.metadata["general.quantization_version"] = uint32(2)
	return m, nil
}

// Write converts the given safetensors files, holding a few rows in memory at a time.
func (m *Model) Write(ctx context.Context, w io.Writer, weights []string) error {
	sources := safetensors.Tensors{}
	for _, path := range weights {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		info, err := f.Stat()
		if err != nil {
			return err
		}
		if err := sources.Add(f, info.Size()); err != nil {
			return fmt.Errorf("%s %w", filepath.Base(path), err)
		}
	}
	if err := m.match(sources); err != nil {
		return err
	}
	var tensors []gguf.Tensor
	for _, t := range m.tensors {
		tensors = append(tensors, t.Tensor)
	}
	return gguf.Write(w, m.metadata, tensors, func(i int, w io.Writer) error {
		t := m.tensors[i]
		if t.computed != nil {
			_, err := w.Write(encode(nil, t.computed, t.Type))
			return err
		}
		return t.copy(ctx, w, sources[t.source])
	})
}

// match checks that the weights are exactly those that the configuration implies.
func (m *Model) match(sources safetensors.Tensors) error {
	// With tied embeddings a stored output layer is a copy.
	used := map[string]bool{"lm_head.weight": true}
	for _, t := range m.tensors {
		if t.computed != nil {
			continue
		}
		used[t.source] = true
		s, ok := sources[t.source]
		want := slices.Clone(t.Shape)
		slices.Reverse(want)
		switch {
		case !ok:
			return unsupported("weights: they lack %s", t.source)
		case widths[s.Type] == 0:
			return unsupported("type %q of %s", s.Type, t.source)
		case !slices.Equal(s.Shape, want):
			return unsupported("shape %v of %s, where config.json implies %v", s.Shape, t.source, want)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		// Old checkpoints store RoPE's frequencies, which every loader computes again.
		if !used[name] && !strings.HasSuffix(name, ".rotary_emb.inv_freq") {
			return unsupported("tensor %q", name)
		}
	}
	return nil
}

func (t tensor) copy(ctx context.Context, w io.Writer, s safetensors.Tensor) error {
	length := t.Shape[0]
	rowBytes, rows := length*widths[s.Type], t.Elements()/length
	batch := max(1, 1<<18/rowBytes)
	if t.rotaryHead > 0 {
		batch = t.rotaryHead
	}
	in, row := make([]byte, min(batch, rows)*rowBytes), make([]float32, length)
	var out []byte
	for first := int64(0); first < rows && ctx.Err() == nil; first += batch {
		n := min(batch, rows-first)
		if _, err := s.Data.ReadAt(in[:n*rowBytes], first*rowBytes); err != nil {
			return fmt.Errorf("reading %s: %w", t.source, err)
		}
		out = out[:0]
		for i := range n {
			// Transformers rotates dimension j with j+n/2. llama.cpp rotates neighbours, so the halves interleave.
			if t.rotaryHead > 0 {
				i = i/2 + i%2*n/2
			}
			decode(row, in[i*rowBytes:], s.Type)
			if !fitsHalf(row) {
				return unsupported("value in %s: not a number, or too large for 16 bits", t.source)
			}
			out = encode(out, row, t.Type)
		}
		if _, err := w.Write(out); err != nil {
			return err
		}
	}
	return ctx.Err()
}

const maxTextFile = 128 << 20

func readText(dir, name string) ([]byte, error) {
	path := filepath.Join(dir, name)
	if info, err := os.Stat(path); err == nil && info.Size() > maxTextFile {
		return nil, unsupported("%s of %d bytes", name, info.Size())
	}
	return os.ReadFile(path)
}

func readJSON(dir, name string, v any) error {
	data, err := readText(dir, name)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, v)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return unsupported("value of %q in %s", mismatch.Field, name)
	} else if err != nil {
		return fmt.Errorf("%s is not valid JSON (%w)", name, err)
	}
	return nil
}
