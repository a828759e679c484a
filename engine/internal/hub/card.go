package hub

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/assaybench/assay/internal/textfile"
)

// A card is the front matter of a repository's README.md, which the hub also serves as JSON.
type card struct {
	Licence     any `json:"license"` // a name or a list of names
	LicenceName any `json:"license_name"`
}

func (c card) licence() string {
	if name := names(c.Licence); name != "other" {
		return name
	}
	return cmp.Or(names(c.LicenceName), "other")
}

func names(v any) string {
	if list, ok := v.([]any); ok {
		var all []string
		for _, item := range list {
			all = append(all, names(item))
		}
		return strings.Join(all, ", ")
	}
	s, _ := v.(string)
	return s
}

// CardLicence returns the licence that the README.md in dir declares, or "".
func CardLicence(dir string) string {
	path := filepath.Join(dir, "README.md")
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	data, _ := io.ReadAll(io.LimitReader(f, 256<<10))
	text, opened := strings.CutPrefix(strings.TrimSpace(string(textfile.Clean(data))), "---")
	matter, _, closed := strings.Cut(text, "\n---")
	// A node, since decoding into a struct compares every key with every other.
	var document yaml.Node
	if !opened || !closed || yaml.Unmarshal([]byte(matter), &document) != nil || len(document.Content) == 0 {
		return ""
	}
	top := document.Content[0].Content
	return card{valueOf(top, "license"), valueOf(top, "license_name")}.licence()
}

// valueOf lists the strings under a key of a mapping, whose keys and values alternate.
func valueOf(mapping []*yaml.Node, key string) (texts []any) {
	for i := 0; i+1 < len(mapping); i += 2 {
		if mapping[i].Value != key {
			continue
		}
		for _, node := range append([]*yaml.Node{mapping[i+1]}, mapping[i+1].Content...) {
			if node.Tag == "!!str" {
				texts = append(texts, node.Value)
			}
		}
		break
	}
	return texts
}
