package model

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine/internal/hub"
)

const (
	nameAFolder = "name a folder with config.json and safetensors weights, or a Hugging Face repository of one (owner/repo)"
	ggufEngines = "this engine loads a model as Hugging Face publishes it, and not GGUF; " + nameAFolder + ", or use --engine llama.cpp"
)

// ResolveFolder is [Resolve] for engines that load a Hugging Face model as it is published.
// ref is a folder, or owner/repo with an optional @revision. Of a repository it downloads
// one set of weights, and the small files beside them.
func ResolveFolder(ctx context.Context, ref string, progress io.Writer) (Weights, error) {
	return named(ctx, ref, hub.Standard, progress, resolveFolder)
}

func resolveFolder(ctx context.Context, ref string, into hub.Cache, progress io.Writer) (Weights, error) {
	dir, err := filepath.Abs(hub.ExpandHome(ref))
	if err != nil {
		return Weights{}, err
	}
	info, err := os.Stat(dir)
	if strings.HasPrefix(ref, HubPrefix) {
		err = fs.ErrNotExist // whatever is at that path
	}
	name, onHub := hubName(ref)
	switch {
	case err == nil && info.IsDir():
		names, err := fileNames(dir)
		if err != nil {
			return Weights{}, err
		}
		return describeFolder(ctx, dir, names, hub.Containing(dir), progress)
	case ggufEnding.MatchString(ref), err != nil && onHub && name.File+name.Quant != "":
		return Weights{}, errors.New(ggufEngines)
	case err == nil:
		return Weights{}, errors.New("it is a file; " + nameAFolder)
	case onHub:
		s, err := snapshot(ctx, name, into, progress)
		if err != nil {
			return Weights{}, err
		}
		return describeFolder(ctx, s.Dir(), namesIn(s), s, progress)
	case errors.Is(err, fs.ErrPermission):
		return Weights{}, fmt.Errorf("%w; let this user read it", err)
	}
	return Weights{}, errors.New("no such folder; " + nameAFolder)
}

// support matches configurations, tokenizers, templates, indexes, a model's own code and its card.
var support = regexp.MustCompile(`^(README\.md|[^/.][^/]*\.(json|txt|model|tiktoken|jinja|py)|tokenizer\.model\.\w+)$`)

// snapshot returns a repository with all that an engine needs in the cache.
func snapshot(ctx context.Context, name hub.Name, into hub.Cache, progress io.Writer) (*hub.Snapshot, error) {
	var bare *hub.Snapshot
	for _, s := range cached(name) {
		// Another tool may have fetched the weights alone. Only the hub can say that there is no tokenizer, as of a draft model.
		switch files := cachedFiles(s); {
		case files == nil:
		case s.Listed || s.Has("tokenizer_config.json") || s.Has("tokenizer.json"):
			return place(s, files, into)
		default:
			bare = s
		}
	}
	s, err := into.Lookup(ctx, name.Repo, name.Revision)
	if bare != nil && errors.Is(err, ErrUnreachable) {
		return place(bare, cachedFiles(bare), into)
	} else if err != nil {
		return nil, err
	}
	names := namesIn(s)
	if _, err := layoutOf(names); err != nil {
		return nil, err
	}
	if _, err := s.Download(ctx, matching(names, support), progress); err != nil {
		return nil, err
	}
	weights, err := weightFiles(s.Dir(), names)
	if err != nil {
		return nil, err
	}
	return s, complete(ctx, s, weights, progress)
}

// cachedFiles names what an engine needs, or is nil unless the cache has all of it.
func cachedFiles(s *hub.Snapshot) []string {
	weights, err := weightFiles(s.Dir(), namesIn(s))
	if files := append(matching(namesIn(s), support), weights...); err == nil && s.Has(files...) {
		return files
	}
	return nil
}

func matching(names []string, pattern *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !pattern.MatchString(name) })
}

// A layout is one way to publish weights. Engines load the files that its index names, or else all that match.
type layout struct {
	index string
	files *regexp.Regexp
}

// layouts is in the engines' order of preference.
var layouts = []layout{
	{"model.safetensors.index.json", regexp.MustCompile(`^[^/.][^/]*\.safetensors$`)},
	{"pytorch_model.bin.index.json", regexp.MustCompile(`^pytorch_model[^/]*\.bin$`)},
}

// consolidated matches the second copy that Mistral publishes, in a layout of its own.
var consolidated = regexp.MustCompile(`^consolidated[^/]*\.safetensors$`)

func layoutOf(names []string) (layout, error) {
	i := slices.IndexFunc(layouts, func(l layout) bool {
		return slices.Contains(names, l.index) || slices.ContainsFunc(names, l.files.MatchString)
	})
	switch {
	case i < 0 && len(ggufModels(names)) > 0:
		return layout{}, errors.New(ggufEngines)
	case i < 0:
		return layout{}, errors.New("it holds no weights; " + nameAFolder)
	case !slices.Contains(names, "config.json"):
		return layout{}, errors.New("it has no config.json; " + nameAFolder)
	}
	return layouts[i], nil
}

// weightFiles picks the shards, in order, from the sorted names of a model's files. dir holds any index.
func weightFiles(dir string, names []string) ([]string, error) {
	l, err := layoutOf(names)
	if err != nil {
		return nil, err
	}
	if slices.Contains(names, l.index) {
		return indexed(filepath.Join(dir, l.index), names)
	}
	files := matching(names, l.files)
	if others := slices.DeleteFunc(slices.Clone(files), consolidated.MatchString); len(others) > 0 {
		files = others
	}
	_, err = whole(names, files[0])
	return files, err
}

func indexed(path string, names []string) ([]string, error) {
	var index struct {
		Files map[string]string `json:"weight_map"`
	}
	if err := readJSON(path, &index); err != nil {
		return nil, err
	}
	files := slices.Compact(slices.Sorted(maps.Values(index.Files)))
	if len(files) == 0 || len(files) > maxShards {
		return nil, fmt.Errorf("%s names %d shards, and not 1 to %d; get it again", path, len(files), maxShards)
	}
	// Only names from the listing are opened, so an index cannot reach outside its folder.
	for _, file := range files {
		if _, found := slices.BinarySearch(names, file); !found {
			return nil, missingShard(label(file), len(files))
		}
	}
	return files, nil
}
