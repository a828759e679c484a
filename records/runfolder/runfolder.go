// Package runfolder reads and writes the folder that holds a run's or an import's results:
//
//	records/<id>.json           as measured or imported
//	artifacts/<sha256>          evidence
//	signed/<id>.json            the final copy, with its publisher
//	signed/<id>.sigstore.json   its signature
//	announcement.sigstore.json  the signed plan, if the run was announced
//	receipts/                   each server's proof that its log holds that copy
//
// Every write is atomic and durable, so a crash leaves each file whole or absent.
package runfolder

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records"
)

// A Folder is a run folder.
type Folder struct{ dir string }

// Create opens dir as a run folder, making it if need be.
func Create(dir string) (*Folder, error) {
	if err := os.MkdirAll(filepath.Join(dir, "records"), 0o755); err != nil {
		return nil, fmt.Errorf("cannot write results: %w; choose another folder with --out", err)
	}
	return &Folder{dir}, nil
}

// Open opens a run folder that exists.
func Open(dir string) (*Folder, error) {
	info, err := os.Stat(filepath.Join(dir, "records"))
	if errors.Is(err, fs.ErrPermission) {
		return nil, err
	}
	if err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a run folder; give the folder that `assay run` or `assay import` wrote with --out", dir)
	}
	return &Folder{dir}, nil
}

// Path is the path of a file in the folder.
func (f *Folder) Path(elem ...string) string {
	return filepath.Join(append([]string{f.dir}, elem...)...)
}

// AnnouncementPath is where the signed announcement of the folder's run is kept.
func (f *Folder) AnnouncementPath() string { return f.Path("announcement.sigstore.json") }

// IDs lists the folder's records, sorted.
func (f *Folder) IDs() ([]string, error) {
	entries, err := os.ReadDir(f.Path("records"))
	var ids []string
	for _, entry := range entries {
		// Dot files are unfinished writes, or what macOS leaves on a USB stick.
		if id, ok := strings.CutSuffix(entry.Name(), ".json"); ok && !strings.HasPrefix(id, ".") {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Record reads a record as measured or imported.
func (f *Folder) Record(id string) ([]byte, error) {
	return textfile.Read(f.Path("records", id+".json"), records.MaxRecordBytes)
}

// Put adds a record after its artifacts, so that a record which is there has its evidence.
// It never replaces a different record of the same id.
func (f *Folder) Put(id string, record []byte, artifacts records.Artifacts) error {
	held, err := f.Record(id)
	if err == nil && !bytes.Equal(held, record) {
		return fmt.Errorf("%s already holds a different record with the id %s; choose another folder with --out", f.dir, id)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for digest, data := range artifacts {
		if held, err := f.Artifact(digest); err == nil && bytes.Equal(held, data) {
			continue
		}
		if err := atomicfile.Write(f.Path("artifacts", digest), data, 0o644); err != nil {
			return err
		}
	}
	return atomicfile.Write(f.Path("records", id+".json"), record, 0o644)
}

// Artifact is the folder as a [records.Source].
func (f *Folder) Artifact(digest string) ([]byte, error) {
	if !records.IsDigest(digest) {
		return nil, records.ErrNoArtifact
	}
	data, err := textfile.ReadExact(f.Path("artifacts", digest), records.MaxArtifactBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, records.ErrNoArtifact
	}
	return data, err
}

// Signed reads a record's final copy and its signature. For an unsigned record the error is [fs.ErrNotExist].
func (f *Folder) Signed(id string) (record, bundle []byte, err error) {
	if bundle, err = textfile.Read(f.Path("signed", id+".sigstore.json"), records.MaxRecordBytes); err != nil {
		return nil, nil, err
	}
	record, err = textfile.ReadExact(f.Path("signed", id+".json"), records.MaxRecordBytes)
	return record, bundle, err
}

// PutSigned stores a record's final copy and its signature, in place of any earlier pair.
func (f *Folder) PutSigned(id string, record, bundle []byte) error {
	// The signature goes first and comes back last, so one that exists is for the copy beside it.
	signature := f.Path("signed", id+".sigstore.json")
	if err := os.Remove(signature); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := atomicfile.Write(f.Path("signed", id+".json"), record, 0o644); err != nil {
		return err
	}
	return atomicfile.Write(signature, bundle, 0o644)
}
