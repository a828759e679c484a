package ollama

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/records"
)

const (
	// servedName keeps the model's path out of requests and replies.
	servedName   = "model"
	manifestPath = "manifests/registry.ollama.ai/library/" + servedName + "/latest"
	mediaPrefix  = "application/vnd.ollama.image."
)

// A manifest lists the blobs of a model, as Ollama's folder of models holds it.
type manifest struct {
	SchemaVersion int     `json:"schemaVersion"`
	MediaType     string  `json:"mediaType"`
	Config        layer   `json:"config"`
	Layers        []layer `json:"layers"`
}

type layer struct {
	MediaType string `json:"mediaType"`
	Digest    string `json:"digest"` // "sha256:..."
	Size      int64  `json:"size"`
}

func (l layer) sha256() string { return strings.TrimPrefix(l.Digest, "sha256:") }

func (l layer) path(models string) string {
	return filepath.Join(models, "blobs", "sha256-"+l.sha256())
}

func (m manifest) find(media string) (layer, bool) {
	for _, l := range m.Layers {
		if l.MediaType == mediaPrefix+media {
			return l, true
		}
	}
	return layer{}, false
}

func readManifest(path string) (m manifest, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return m, err
	}
	err = json.Unmarshal(text, &m)
	for _, l := range append(m.Layers, m.Config) {
		if err != nil || !records.IsDigest(l.sha256()) {
			return m, fmt.Errorf("%s is not one of Ollama's manifests", path)
		}
	}
	return m, nil
}

// A store is a folder of models with one model in it, ready to be written. The zero value has none.
type store struct {
	manifest manifest
	links    map[layer]string // to files that stay where they are, and that Ollama then only reads
	texts    map[layer][]byte
}

// hold adds a small blob.
func (s *store) hold(mediaType string, text []byte) layer {
	l := layer{mediaType, fmt.Sprintf("sha256:%x", sha256.Sum256(text)), int64(len(text))}
	s.texts[l] = text
	return l
}

func (s *store) write(models string) error {
	// Made here even when empty, since a container's root would make folders that we cannot clear.
	err := errors.Join(os.MkdirAll(filepath.Join(models, "blobs"), 0o755), os.MkdirAll(filepath.Join(models, filepath.Dir(manifestPath)), 0o755))
	if err != nil || len(s.manifest.Layers) == 0 {
		return err
	}
	for l, target := range s.links {
		err = errors.Join(err, os.Symlink(target, l.path(models)))
	}
	for l, text := range s.texts {
		err = errors.Join(err, os.WriteFile(l.path(models), text, 0o644))
	}
	text, _ := json.Marshal(s.manifest) // of strings that were read as JSON
	return errors.Join(err, os.WriteFile(filepath.Join(models, manifestPath), text, 0o644))
}
