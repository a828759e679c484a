// Package inputs turns the paths on a command line into the result files that they stand for, and those into records.
package inputs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/importer"
	"github.com/assaybench/assay/records/runfolder"
)

// A File is one result file, not yet read.
type File struct {
	Path   string
	Folder *runfolder.Folder // the run folder that keeps it as a record, or nil

	stdin  io.Reader
	depth  int   // of folders between it and the path that was given
	failed error // why the folder at Path could not be listed
}

func fileAt(path string, depth int) File {
	f := File{Path: path, depth: depth}
	if dir, _ := filepath.Abs(filepath.Dir(path)); slices.Contains([]string{"records", "signed"}, filepath.Base(dir)) {
		f.Folder, _ = runfolder.Open(filepath.Join(filepath.Dir(path), "..")) // most files are in none
	}
	return f
}

func (f File) read() (data []byte, err error) {
	switch {
	case f.failed != nil:
		return nil, f.failed
	case f.stdin != nil:
		return textfile.ReadAll(f.stdin, "it", importer.MaxFileBytes)
	}
	if info, err := os.Stat(f.Path); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("no such file or folder; check the path")
	} else if err == nil && info.Size() > importer.MaxFileBytes {
		return nil, importer.ErrTooLarge
	}
	return textfile.ReadExact(f.Path, importer.MaxFileBytes)
}

// Import reads the file's records. It is nil for what merely lies in a folder of results, such as a README.
func (f File) Import(options importer.Options) *importer.Result {
	data, err := f.read()
	if err != nil && (!errors.Is(err, importer.ErrTooLarge) || f.meantAsResult(err)) {
		return &importer.Result{Faults: []error{err}}
	} else if err != nil {
		return nil
	}
	options.Home, _ = os.UserHomeDir() // without one, the usual places are still redacted
	result := importer.Read(data, options)
	if len(result.Formats) == 0 && !f.meantAsResult(result.Faults[0]) {
		return nil
	}
	// A run folder's record is signed as it is, so nothing may stand around it.
	if text := textfile.Clean(data); f.Folder != nil && len(result.Records) > 0 && result.Source == nil && len(result.Records[0].Record) != len(text) {
		if _, err := records.Parse(text); err != nil {
			return &importer.Result{Faults: []error{err}}
		}
	}
	return result
}

// meantAsResult reports whether a file in which no format was recognised is worth an error.
func (f File) meantAsResult(fault error) bool {
	ending := strings.ToLower(filepath.Ext(f.Path))
	switch {
	case f.depth == 0, ending == ".json" && (f.depth == 1 || f.Folder != nil):
		return true
	case errors.Is(fault, importer.ErrUnknownFormat):
		return false
	}
	return ending == ".json" || ending == ".jsonl"
}

// Artifact is the file's run folder as a [records.Source].
func (f File) Artifact(digest string) ([]byte, error) {
	if f.Folder == nil {
		return nil, records.ErrNoArtifact
	}
	return f.Folder.Artifact(digest)
}

// A Note is something to know about a file that is no fault.
type Note struct {
	File string `json:"file"`
	Text string `json:"note"`
}

// Each gives use what each file holds, and returns the notes that it left on them. It is an error if none holds a result.
func Each(ctx context.Context, files []File, options importer.Options, use func(File, *importer.Result)) (notes []Note, err error) {
	var strays []string
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		found := file.Import(options)
		if found == nil {
			strays, found = append(strays, file.Path), &importer.Result{Notes: []string{"passed over, as no result was found there"}}
		}
		use(file, found)
		for _, note := range found.Notes {
			notes = append(notes, Note{file.Path, note})
		}
	}
	if len(strays) == len(files) {
		return nil, fmt.Errorf("found no results in %s; `assay import --help` lists the formats", display.Some(strays))
	}
	return notes, nil
}
