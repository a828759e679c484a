package model

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/assaybench/assay/engine/internal/gguf"
	"github.com/assaybench/assay/internal/filehash"
)

// describe reads the GGUF model of which path is any shard.
func describe(ctx context.Context, path string, progress io.Writer) (Weights, error) {
	header, _, err := readHeader(path)
	if err != nil {
		return Weights{}, err
	}
	// The header decides whether there are more files: a merged model may have kept a shard's name.
	paths := []string{path}
	if count := header.Count("split.count"); count > 1 {
		if paths = shards(path); int64(len(paths)) != count {
			return Weights{}, fmt.Errorf("%s is one of %d shards but is not named like NAME-00001-of-%05d.gguf; restore its name", path, count, count)
		}
	}

	w := Weights{Path: paths[0], Format: "gguf"}
	var tensors []gguf.Tensor
	for i, shard := range paths {
		part, size, err := readHeader(shard)
		if errors.Is(err, fs.ErrNotExist) {
			return Weights{}, missingShard(shard, len(paths))
		} else if err != nil {
			return Weights{}, err
		}
		if i == 0 {
			header = part
		}
		w.Bytes += size
		tensors = append(tensors, part.Tensors...)
	}
	w.setMetadata(header)
	w.BytesPerToken = ggufBytesPerToken(header, tensors)
	for _, t := range tensors {
		w.Parameters += t.Elements()
	}
	if w.Parameters == 0 {
		return Weights{}, fmt.Errorf("%s holds no weights; name a model's GGUF file", path)
	}
	// Hashing is the slow part, so it waits until every shard is known to be whole.
	w.SHA256, err = digests(ctx, paths, progress)
	return w, err
}

func digests(ctx context.Context, paths []string, progress io.Writer) ([]string, error) {
	var sums []string
	for _, path := range paths {
		sum, err := filehash.SHA256(ctx, path, progress)
		if err != nil {
			return nil, err
		}
		sums = append(sums, sum)
	}
	return sums, nil
}

func readHeader(path string) (*gguf.Header, int64, error) {
	f, size, err := openWeights(path)
	if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	header, err := gguf.Read(f, size)
	switch {
	case errors.Is(err, gguf.ErrNotGGUF) && strings.HasSuffix(path, ".safetensors"):
		return nil, 0, fmt.Errorf("%s %w; name its folder to have it converted", path, err)
	case errors.Is(err, gguf.ErrNotGGUF):
		return nil, 0, fmt.Errorf("%s %w; %s", path, err, whatToName)
	case err != nil:
		return nil, 0, fmt.Errorf("%s %w; delete it and get it again", path, err)
	}
	return header, size, nil
}

// openWeights refuses what often stands where a weight file should.
func openWeights(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file; %s", path, whatToName)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, 0, fmt.Errorf("%w; let this user read it", err)
	}
	start := make([]byte, len(lfsPointer))
	if _, err := f.ReadAt(start, 0); err == nil && bytes.Equal(start, lfsPointer) {
		f.Close()
		return nil, 0, fmt.Errorf("%s %w", path, errPointer)
	}
	return f, info.Size(), nil
}

func (w *Weights) setMetadata(h *gguf.Header) {
	// Older converters wrote their working folder into general.name.
	name := label(h.Text("general.name"))
	if strings.ContainsAny(name, `/\`) || strings.Trim(name, ".") == "" {
		name = ""
	}
	w.Name = cmp.Or(name, label(stem(filepath.Base(w.Path))))
	w.Licence = label(h.Text("general.license"))
	if w.Licence == "other" {
		w.Licence = cmp.Or(label(h.Text("general.license.name")), w.Licence)
	}
	w.Quantisation = h.Quantisation()
	w.TrainedContext = int(h.Count(h.Text("general.architecture") + ".context_length"))
	w.KVBytesPerToken = kvBytesPerToken(h)
	if experts := h.Count(h.Text("general.architecture") + ".expert_count"); experts > 1 {
		w.Experts = int(experts)
	}
	w.Random = h.Metadata[randomKey] == true
}

// label makes a stranger's text fit to print on one line, and no longer than evidence allows.
func label(s string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(s, " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.1000s", strings.Join(words, " "))
}
