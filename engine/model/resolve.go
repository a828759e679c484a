package model

import (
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

	"github.com/assaybench/assay/engine/internal/hub"
	"github.com/assaybench/assay/records"
)

const (
	whatToName = "name a GGUF file, a model's folder or a Hugging Face repository (owner/repo)"
	useGGUF    = "name a GGUF repository of this model instead (owner/repo-GGUF:Q8_0)"
)

// Resolve finds, and if need be downloads and converts, the model that ref names:
//
//	model.gguf                a file, or any one of its shards
//	folder, folder:QUANT      holding GGUF files or a safetensors model
//	owner/repo                a Hugging Face repository, likewise
//	owner/repo:QUANT
//	owner/repo:SHA256         the GGUF file, or first shard, with that digest
//	owner/repo/file.gguf
//
// A path may start with ~/ and a repository may end in @revision. A path that exists wins over a repository,
// unless that follows [HubPrefix]. A model that is in the cache needs no network. progress may be nil.
func Resolve(ctx context.Context, ref string, progress io.Writer) (Weights, error) {
	return named(ctx, ref, hub.Standard, progress, resolve)
}

// named does what is the same for every format: it checks a name, and puts it in errors.
func named(ctx context.Context, ref string, into hub.Cache, progress io.Writer, resolve func(context.Context, string, hub.Cache, io.Writer) (Weights, error)) (Weights, error) {
	if ref == "" || strings.ContainsFunc(ref, unicode.IsControl) {
		return Weights{}, fmt.Errorf("%q is not a model; %s", ref, whatToName)
	}
	if progress == nil {
		progress = io.Discard
	}
	w, err := resolve(ctx, ref, into, progress)
	if err != nil {
		return Weights{}, fmt.Errorf("model %s: %w", ref, err)
	}
	return w, nil
}

func resolve(ctx context.Context, ref string, into hub.Cache, progress io.Writer) (Weights, error) {
	if name, err := hubOnly(ref); err != nil {
		return Weights{}, err
	} else if name.Repo != "" {
		return fromHub(ctx, name, into, progress)
	}
	path, err := filepath.Abs(hub.ExpandHome(ref))
	if err != nil {
		return Weights{}, err
	}
	info, err := os.Stat(path)
	switch {
	case err == nil && info.IsDir():
		return fromFolder(ctx, path, "", progress)
	case err == nil:
		w, err := describe(ctx, path, progress)
		if err != nil {
			return Weights{}, err
		}
		paths := shards(w.Path)
		if len(w.SHA256) == 1 {
			paths = []string{w.Path}
		}
		return w, w.credit(hub.Containing(path), paths, w.SHA256)
	}
	if m := folderChoice.FindStringSubmatch(path); m != nil {
		if info, err := os.Stat(m[1]); err == nil && info.IsDir() {
			return fromFolder(ctx, m[1], m[2], progress)
		}
	}
	if name, ok := hubName(ref); ok {
		return fromHub(ctx, name, into, progress)
	}
	if errors.Is(err, fs.ErrPermission) {
		return Weights{}, fmt.Errorf("%w; let this user read it", err)
	}
	return Weights{}, errors.New("no such file; " + whatToName)
}

func fromFolder(ctx context.Context, dir, quant string, progress io.Writer) (Weights, error) {
	names, err := fileNames(dir)
	if err != nil {
		return Weights{}, err
	}
	c, err := choose(names, "", quant)
	if err != nil {
		return Weights{}, err
	}
	return load(ctx, dir, c, hub.Containing(dir), progress)
}

// fileNames is sorted.
func fileNames(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%w; let this user read it", err)
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

func fromHub(ctx context.Context, name hub.Name, into hub.Cache, progress io.Writer) (Weights, error) {
	pick := func(s *hub.Snapshot) (choice, error) {
		if records.IsDigest(name.Quant) {
			return chooseByDigest(s, name.Quant)
		}
		return choose(namesIn(s), name.File, name.Quant)
	}
	for _, s := range cached(name) {
		if c, err := pick(s); errors.Is(err, errAmbiguous) {
			return Weights{}, err
		} else if err == nil && s.Has(c.files()...) {
			if s, err = place(s, c.files(), into); err != nil {
				return Weights{}, err
			}
			return load(ctx, s.Dir(), c, s, progress)
		}
	}

	s, err := into.Lookup(ctx, name.Repo, name.Revision)
	if err != nil {
		return Weights{}, err
	}
	c, err := pick(s)
	if err != nil {
		return Weights{}, err
	}
	if c.converts() {
		// The small files say whether the large ones are worth fetching.
		if _, err := s.Download(ctx, c.support, progress); err != nil {
			return Weights{}, err
		}
		if _, err := openConversion(s.Dir(), c); err != nil {
			return Weights{}, err
		}
	}
	if err := complete(ctx, s, c.weights, progress); err != nil {
		return Weights{}, err
	}
	return load(ctx, s.Dir(), c, s, progress)
}

func chooseByDigest(s *hub.Snapshot, digest string) (choice, error) {
	names := namesIn(s)
	for _, name := range ggufModels(names) {
		if sum, _ := s.Published(filepath.Join(s.Dir(), name)); sum == digest {
			return whole(names, name)
		}
	}
	return choice{}, fmt.Errorf("no GGUF file of the repository has that SHA-256; %s", offer(ggufModels(names)))
}

// load describes a choice among the files in dir. origin may be nil.
func load(ctx context.Context, dir string, c choice, origin *hub.Snapshot, progress io.Writer) (w Weights, err error) {
	if c.converts() {
		name := label(filepath.Base(dir))
		if origin != nil {
			name = filepath.Base(origin.Repo)
		}
		w, err = converted(ctx, dir, c, name, progress)
	} else {
		w, err = describe(ctx, filepath.Join(dir, c.weights[0]), progress)
	}
	if err != nil {
		return Weights{}, err
	}
	if c.converts() {
		return w, w.credit(origin, inside(dir, c.weights), w.ConvertedFrom)
	}
	return w, w.credit(origin, inside(dir, c.weights), w.SHA256)
}

// credit names the repository that the files at paths came from, if any.
// A record must not credit one with bytes that it never published.
func (w *Weights) credit(origin *hub.Snapshot, paths, sums []string) error {
	if origin == nil {
		return nil
	}
	for i, path := range paths[:min(len(paths), len(sums))] {
		want, published := origin.Published(path)
		if !published {
			return nil
		}
		if want != "" && want != sums[i] {
			blob, _ := filepath.EvalSymlinks(path)
			return fmt.Errorf("the cached %s differs from the published file; delete %s and try again", filepath.Base(path), blob)
		}
	}
	w.Name, w.Repo, w.Revision = origin.Repo, origin.Repo, origin.Commit
	w.Licence = cmp.Or(w.Licence, label(origin.Licence))
	return nil
}
