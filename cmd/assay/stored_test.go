package main

import (
	"archive/zip"
	"os"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/must"
)

// testdata/stored-1 is what a lab and an operator kept, and is never made again: a real run that was announced and
// published, the lab's home, a downloaded record, and a backup of the server, which also holds an import, a correction
// and a withdrawal, with a reader's mirror of it. Its keys have signed nothing else.
func TestWhatAnEarlierVersionStoredOpensWhole(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	must.OK(t, os.CopyFS(m.dir, os.DirFS("testdata/stored-1")))
	const measured, corrected = "9c9f66d5d7c8218228cd96ac", "70869c2f30d2b00b302cbc5e"
	m.says(m.ok("check", "run"), measured)
	m.says(m.ok("report", "run"), `2x256-warm +measured +10\.7 +15\.5 `)
	m.says(m.ok("verify", "record.zip"), measured+` +recomputed`)

	m.says(m.ok(words("admin restore site.zip --data data")...), "with 20 events")
	_, url := m.serve("127.0.0.1:0")
	copied := must.Get(zip.OpenReader(m.path("copy.zip")))
	defer copied.Close()
	must.OK(t, os.CopyFS(m.path("copy"), copied))
	m.says(m.ok("mirror", url, "--out", "copy"), "15 current, 1 superseded, 1 withdrawn; 5 recomputed, 12 reported", "Copied 0 files")
	m.says(string(get(t, url+"/records/"+corrected)), "A two-core virtual machine")
	if said := m.ok("submit", "run", "--server", url); strings.Count(said, "already published") != 4 {
		t.Errorf("submitting again said:\n%s", said)
	}
	m.says(m.ok("withdraw", measured, "--reason", "The old key still signs.", "--server", url, "--yes"), "^withdrawn")
	m.says(m.ok("mirror", url, "--out", "copy"), "14 current, 1 superseded, 2 withdrawn", "Copied 1 file")
}
