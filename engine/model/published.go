package model

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine/internal/hub"
	"github.com/assaybench/assay/engine/internal/safetensors"
)

// describeFolder reads the model in dir, whose files have the given names. origin may be nil.
func describeFolder(ctx context.Context, dir string, names []string, origin *hub.Snapshot, progress io.Writer) (Weights, error) {
	files, err := weightFiles(dir, names)
	if err != nil {
		return Weights{}, err
	}
	c, err := readConfig(dir)
	if err != nil {
		return Weights{}, err
	}
	w := Weights{
		Path: dir, Name: label(filepath.Base(dir)), Licence: label(hub.CardLicence(dir)), Format: "safetensors", Quantisation: c.method,
		TrainedContext: c.context(), KVBytesPerToken: c.kvBytesPerToken(), Experts: c.experts(),
	}
	paths, tensors := inside(dir, files), safetensors.Tensors{}
	for i, path := range paths {
		f, size, err := openWeights(path)
		if errors.Is(err, fs.ErrNotExist) {
			return Weights{}, missingShard(files[i], len(files))
		} else if err != nil {
			return Weights{}, err
		}
		defer f.Close() // counting reads the shapes that some layouts keep as data
		if strings.HasSuffix(path, ".safetensors") {
			err = tensors.Add(f, size)
		} else {
			w.Format, err = "pytorch", checkPickle(f, size)
		}
		if err != nil {
			return Weights{}, fmt.Errorf("%s %w; delete it and get it again", path, err)
		}
		w.Bytes += size
	}
	if w.Format == "safetensors" {
		if len(tensors) == 0 {
			return Weights{}, errors.New("its files hold no weights; " + nameAFolder)
		}
		w.setTensors(c, tensors)
	}
	// Where Mistral's second copy is in the folder too, vLLM loads that and other engines do not.
	for _, name := range matching(names, consolidated) {
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Mode().IsRegular() && !slices.Contains(files, name) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	// Hashing is the slow part, so it waits until every shard is known to be whole.
	if w.SHA256, err = digests(ctx, paths, progress); err != nil {
		return Weights{}, err
	}
	return w, w.credit(origin, paths, w.SHA256)
}

func (w *Weights) setTensors(c *config, tensors safetensors.Tensors) {
	if c.tied() {
		embedded := false
		for name := range tensors {
			embedded = embedded || folderParts.embedding.MatchString(name)
		}
		maps.DeleteFunc(tensors, func(name string, _ safetensors.Tensor) bool {
			return embedded && strings.HasSuffix("."+name, ".lm_head.weight")
		})
	}
	// Some engines take scales for the KV cache as the order to quantise it.
	for name := range tensors {
		if strings.HasSuffix(name, ".k_scale") || strings.HasSuffix(name, ".kv_scale") {
			w.KVBytesPerToken = 0
		}
	}
	w.Parameters, w.Quantisation = tensors.Count(c.method)
	if w.Experts == 0 && w.Parameters > 0 {
		w.BytesPerToken = folderBytesPerToken(c, tensors)
	}
}

// checkPickle finds a cut in PyTorch's own format, a ZIP file since version 1.6. Its tensors are described by a program, which is not run.
func checkPickle(f *os.File, size int64) error {
	var start [2]byte
	if _, err := f.ReadAt(start[:], 0); err != nil || start[0] != 0x80 && string(start[:]) != "PK" {
		return errors.New("is not a PyTorch file")
	}
	if _, err := zip.NewReader(f, size); err != nil && start[0] == 'P' {
		return errors.New("is truncated")
	}
	return nil
}
