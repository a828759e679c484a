package hub

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/assaybench/assay/internal/dirs"
)

// The variables here and in [newClient], and their defaults, are those of the huggingface_hub library, on macOS too.

// ExpandHome replaces a leading ~ with the user's home, if there is one.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return home + path[1:]
	}
	return path
}

func home() string {
	return cmp.Or(os.Getenv("HF_HOME"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), "~/.cache"), "huggingface"))
}

// A Cache is a folder of repositories in the layout of Hugging Face's tools.
type Cache int

const (
	// Standard is the cache of those tools.
	Standard Cache = iota
	// Carried is inside Assay's own, so that one folder holds all that a machine with no network needs.
	Carried
)

func (c Cache) repoDir(repo string) (string, error) {
	name := "models--" + strings.ReplaceAll(repo, "/", "--")
	if c == Carried {
		cache, err := dirs.Cache()
		return filepath.Join(cache, "models", name), err
	}
	cache := ExpandHome(cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"), filepath.Join(home(), "hub")))
	if strings.HasPrefix(cache, "~/") {
		return "", errors.New("there is no home folder for models; set HF_HOME to a folder that Assay may use")
	}
	return filepath.Abs(filepath.Join(cache, name))
}
