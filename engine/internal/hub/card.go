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
	Licence     any `json:"license" yaml:"license"` // a name or a list of names
	LicenceName any `json:"license_name" yaml:"license_name"`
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
	var c card
	if !opened || !closed || yaml.Unmarshal([]byte(matter), &c) != nil {
		return ""
	}
	return c.licence()
}
