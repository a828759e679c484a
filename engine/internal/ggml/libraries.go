package ggml

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/assaybench/assay/engine/internal/runner"
)

var ownFile = regexp.MustCompile(`^(lib(ggml|llama|mtmd)[\w.-]*\.(so|dylib)[\d.]*|llama-server)$`)

// Own keeps the files that hold ggml's and llama.cpp's code, each once and by its real path, sorted.
func Own(paths []string) (own []string) {
	for _, path := range paths {
		if file, err := filepath.EvalSymlinks(path); err == nil && ownFile.MatchString(filepath.Base(path)) {
			own = append(own, file)
		}
	}
	slices.Sort(own)
	return slices.Compact(own)
}

// Hash is [runner.HashFiles] of what [Own] returned, named from the first one's folder.
// It stays the same when a build is moved.
func Hash(ctx context.Context, files []string) (string, error) {
	if len(files) == 0 {
		return "", nil
	}
	root, names := filepath.Dir(files[0]), make([]string, len(files))
	for i, file := range files {
		var err error
		if names[i], err = filepath.Rel(root, file); err != nil {
			return "", err
		}
	}
	return runner.HashFiles(ctx, root, names)
}
