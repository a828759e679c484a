package hub

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/dirs"
)

// The variables and their defaults are those of the huggingface_hub library, on macOS too.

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

// A client is the hub's address and the user's token, which may be empty.
type client struct {
	endpoint *url.URL
	token    string
}

func newClient() (*client, error) {
	if slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		return nil, fmt.Errorf("%w: HF_HUB_OFFLINE is set; unset it, or carry the model here with `assay fetch`", ErrUnreachable)
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("HF_ENDPOINT is not an address; set it to one like https://huggingface.co")
	}
	token := strings.TrimSpace(os.Getenv("HF_TOKEN"))
	if token == "" {
		saved, _ := os.ReadFile(ExpandHome(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home(), "token"))))
		token = strings.TrimSpace(string(saved))
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the Hugging Face token has spaces or unprintable characters; set HF_TOKEN again")
	}
	return &client{endpoint, token}, nil
}
