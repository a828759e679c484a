package layouttest

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/assaybench/assay/"

// TestImportDirections holds the table in docs/development.md, through every level of imports.
func TestImportDirections(t *testing.T) {
	allowed := map[string][]string{
		"schemas": {}, "migrations": {}, "records": {},
		"standard": {"records"},
		"engine":   {"records"},
		"measure":  {"records", "standard", "engine"},
		"web":      {"records", "standard"},
		"client":   {"records", "standard"},
		"server":   {"records", "standard", "migrations", "web"},
	}
	listing, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	for line := range strings.Lines(string(listing)) {
		fields := strings.Fields(line)
		importer := strings.TrimPrefix(fields[0], module)
		from, _, _ := strings.Cut(importer, "/")
		for _, dependency := range fields[1:] {
			path, ours := strings.CutPrefix(dependency, module)
			to, _, _ := strings.Cut(path, "/")
			may, bound := allowed[from]
			if !ours {
				continue
			}
			if checked++; bound && !slices.Contains(append(may, from, "schemas", "internal"), to) || from == "cmd" && (strings.HasSuffix(path, "test") || strings.HasSuffix(path, "/standin") || path == "internal/must") {
				t.Errorf("%s depends on %s", importer, path)
			}
		}
	}
	if checked == 0 {
		t.Error("no import was seen")
	}
}
