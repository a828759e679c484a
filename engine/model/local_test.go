package model

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine/internal/gguf"
	"github.com/assaybench/assay/internal/must"
)

func put(t *testing.T, path string, data []byte) {
	t.Helper()
	must.OK(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must.OK(t, os.WriteFile(path, data, 0o644))
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// tiny is a GGUF file with one tensor of n numbers.
func tiny(t *testing.T, n int64, metadata map[string]any) []byte {
	var b bytes.Buffer
	must.OK(t, gguf.Write(&b, metadata, []gguf.Tensor{{Name: "t", Shape: []int64{n}}}, func(_ int, w io.Writer) error {
		_, err := w.Write(make([]byte, 4*n))
		return err
	}))
	return b.Bytes()
}

func mustResolve(t *testing.T, ref string) Weights {
	t.Helper()
	w, err := Resolve(t.Context(), ref, nil)
	must.OK(t, err)
	return w
}

func mustRefuse(t *testing.T, ref, want string) error {
	t.Helper()
	_, err := Resolve(t.Context(), ref, nil)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "; ") {
		t.Errorf("%s: want one line with %q and a next step, got %v", ref, want, err)
	}
	return err
}

func TestRandomModelByEveryLocalName(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(home)
	path := filepath.Join(home, "my models", "r-f32.gguf")
	must.OK(t, WriteRandom(path))
	put(t, filepath.Join(home, "my models", "mmproj-f32.gguf"), tiny(t, 8, nil))
	want := Weights{
		Path: path, Name: "Random weights (Assay test model)", Format: "gguf", Quantisation: "f32",
		Parameters: 115520, Bytes: 468800, TrainedContext: 4096, KVBytesPerToken: 512, Random: true,
		BytesPerToken: 4 * (115520 - 260*64),
		SHA256:        []string{"25434a83cf4e7b44bb2bf874da20eb089bb24a86a7f95f3d8f394798075a9ac8"},
	}
	for _, ref := range []string{path, "my models/r-f32.gguf", "~/my models/r-f32.gguf", "my models", "./my models:F32"} {
		if got := mustResolve(t, ref); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", ref, got)
		}
	}
}

func TestShards(t *testing.T) {
	dir := t.TempDir()
	first := tiny(t, 8, map[string]any{"split.count": uint32(2), "general.name": "/home/someone/models", "general.license": "mit\n"})
	second := tiny(t, 16, map[string]any{"split.count": uint32(2)})
	one, two := filepath.Join(dir, "m-00001-of-00002.gguf"), filepath.Join(dir, "m-00002-of-00002.gguf")
	put(t, two, second)
	_ = mustRefuse(t, two, "m-00001-of-00002.gguf is missing")
	_ = mustRefuse(t, dir, "m-00001-of-00002.gguf is missing")
	put(t, one, first)
	want := Weights{
		Path: one, Name: "m", Licence: "mit", Format: "gguf", Parameters: 24,
		Bytes: int64(len(first) + len(second)), SHA256: []string{sum(first), sum(second)},
	}
	for _, ref := range []string{one, two, dir} {
		if got := mustResolve(t, ref); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", ref, got)
		}
	}
}

func TestLocalRefusals(t *testing.T) {
	h := newHub(t, nil)
	t.Chdir(t.TempDir())
	whole, pointer := tiny(t, 64, nil), []byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\n")
	for name, data := range map[string][]byte{
		"cut.gguf": whole[:len(whole)-1], "page.gguf": []byte("<html>"), "lfs.gguf": pointer, "vocabulary.gguf": tiny(t, 0, nil),
		"renamed.gguf": tiny(t, 8, map[string]any{"split.count": uint32(2)}),
		"two/a.gguf":   whole, "two/b.gguf": whole, "none/README": nil, "bare/model.safetensors": []byte("weights"),
		"clone/model.safetensors": pointer, "clone/config.json": nil, "clone/tokenizer.json": nil, "clone/tokenizer_config.json": nil,
	} {
		put(t, name, data)
	}
	for ref, want := range map[string]string{
		"": "not a model", "a\nb": "not a model",
		"absent": "no such file", "/absent/x": "no such file", "./absent": "no such file", "absent/x.gguf": "no such file",
		"cut.gguf": "truncated", "page.gguf": "not a GGUF file", "lfs.gguf": "Git LFS pointer", "clone": "Git LFS pointer",
		"vocabulary.gguf": "no weights", "renamed.gguf": "one of 2 shards", os.DevNull: "not a regular file",
		"two": "a.gguf, b.gguf", "two:q8_0": "a.gguf, b.gguf", "none": "no GGUF file",
		"bare": "without config.json", "bare/model.safetensors": "name its folder",
	} {
		_ = mustRefuse(t, ref, want)
	}
	if n := h.requests.Load(); n != 0 {
		t.Errorf("the hub got %d requests", n)
	}
}

func TestQuantisationIsAWholeWord(t *testing.T) {
	names := []string{"Q8_0/m-00001-of-00002.gguf", "Q8_0/m-00002-of-00002.gguf", "m-BF16.gguf", "m-Q4_K.gguf", "m-Q4_K_M.gguf", "m.f16.gguf", "m_iq4_k.gguf", "mmproj-F16.gguf"}
	for quant, want := range map[string][]string{"q8_0": names[:2], "F16": {"m.f16.gguf"}, "q4_k": {"m-Q4_K.gguf"}, "IQ4_K": {"m_iq4_k.gguf"}} {
		if got, err := choose(names, "", quant); err != nil || !slices.Equal(got.weights, want) {
			t.Errorf("%s: got %v, %v", quant, got.weights, err)
		}
	}
}

func TestKVBytesPerToken(t *testing.T) {
	for name, c := range map[string]struct {
		arch  string
		extra map[string]any
		want  int64
	}{
		"grouped queries":     {"llama", nil, 128 << 10},
		"stated head size":    {"qwen3", map[string]any{"attention.key_length": int64(64), "attention.value_length": int64(64)}, 64 << 10},
		"heads by layer":      {"llama", map[string]any{"attention.head_count_kv": nil}, 0},
		"no heads":            {"llama", map[string]any{"attention.head_count": int64(0)}, 0},
		"absurd":              {"llama", map[string]any{"block_count": int64(1 << 31)}, 0},
		"sliding window":      {"llama", map[string]any{"attention.sliding_window": int64(4096)}, 0},
		"window not declared": {"llama4", nil, 0},
		"hybrid":              {"qwen3next", nil, 0},
		"latent attention":    {"deepseek2", nil, 0},
	} {
		keys := map[string]any{"block_count": int64(32), "embedding_length": int64(4096), "attention.head_count": int64(32), "attention.head_count_kv": int64(8)}
		maps.Copy(keys, c.extra)
		h := &gguf.Header{Metadata: map[string]any{"general.architecture": c.arch}}
		for key, value := range keys {
			h.Metadata[c.arch+"."+key] = value
		}
		if got := kvBytesPerToken(h); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestFailedConversionLeavesNothing(t *testing.T) {
	path, full := filepath.Join(t.TempDir(), "m.gguf"), errors.New("disk full")
	err := produce(t.Context(), path, func(w io.Writer) error {
		fmt.Fprint(w, "half")
		return full
	})
	if left, _ := filepath.Glob(path + "*"); !errors.Is(err, full) || !slices.Equal(left, []string{path + ".lock"}) {
		t.Errorf("got %v, leaving %v", err, left)
	}
}

func TestWhatAGGUFModelReadsForAToken(t *testing.T) {
	matrix := func(name string, typ gguf.Type) gguf.Tensor {
		return gguf.Tensor{Name: name, Shape: []int64{32, 10}, Type: typ}
	}
	h := &gguf.Header{Metadata: map[string]any{"general.architecture": "a", "a.block_count": int64(2), "a.nextn_predict_layers": int64(1)}}
	for extra, want := range map[string]int64{
		"blk.1.nextn.weight": 180 + 340, "output.weight": 180 + 640, "blk.0.ffn_up_exps.weight": 0, "per_layer_token_embd.weight": 0,
	} {
		tensors := []gguf.Tensor{matrix("token_embd.weight", gguf.Q8_0), matrix("blk.0.attn_q.weight", gguf.Q4_0), matrix(extra, gguf.F16)}
		if got := ggufBytesPerToken(h, tensors); got != want {
			t.Errorf("with %s: got %d, want %d", extra, got, want)
		}
	}
}
