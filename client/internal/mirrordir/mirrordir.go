// Package mirrordir is the folder that holds a copy of a server:
//
//	log/key, log/checkpoint, log/tile/...   as the server has them under /log
//	records/<sha256>.json                   exact bytes
//	signatures/<sha256>/<N>.sigstore.json   of that record file, for entry N of the log
//	artifacts/<sha256>
//	statements/<sha256>.sigstore.json       and <sha256>.possession.json for a rotation
//	keys/<sha256>.pem
//	mirror.scratch                          while a run lasts
//
// Every write is atomic, and nothing in it is believed for being there.
package mirrordir

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
)

// lockName also marks a folder as a mirror's, in which files may be deleted.
const lockName = "mirror.lock"

const namesAtOnce = 256

// Names of the log's files.
const (
	LogKey     = "log/key"
	Checkpoint = "log/checkpoint"
)

// Record names a record file.
func Record(digest string) string { return "records/" + digest + ".json" }

// Signature names a record file's signature for one entry. A third party's entry may be followed by the publisher's own.
func Signature(digest string, index int64) string {
	return fmt.Sprintf("signatures/%s/%d.sigstore.json", digest, index)
}

// Artifact names an artifact.
func Artifact(digest string) string { return "artifacts/" + digest }

// Statement names a statement's bundle.
func Statement(digest string) string { return "statements/" + digest + ".sigstore.json" }

// Possession names the second bundle of a rotation.
func Possession(digest string) string { return "statements/" + digest + ".possession.json" }

// Key names a publisher's key.
func Key(digest string) string { return "keys/" + digest + ".pem" }

// Tile names a tile of the log.
func Tile(t tlog.Tile) string { return "log/" + ledger.TilePath(t) }

// A Dir is a mirror's folder, which one process has open.
type Dir struct {
	path string
	lock *flock.Flock
}

// Open opens a mirror's folder, or makes one where there is nothing.
func Open(path string) (*Dir, error) {
	if err := os.MkdirAll(path, 0o755); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	marked := slices.ContainsFunc(files, func(f fs.DirEntry) bool { return f.Name() == lockName })
	used := slices.ContainsFunc(files, func(f fs.DirEntry) bool { return !strings.HasPrefix(f.Name(), ".") && f.Name() != "lost+found" })
	if used && !marked {
		return nil, fmt.Errorf("%s holds other files, and no %s", path, lockName)
	}
	d := &Dir{path, flock.New(filepath.Join(path, lockName), flock.SetPermissions(0o644))}
	if locked, err := d.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("another `assay mirror` is writing to %s", path)
	}
	// What a kill left half written may be something that is later taken down.
	err = d.prune(func(name string) bool { return strings.HasPrefix(filepath.Base(name), atomicfile.PartialPrefix) },
		"log", "records", "signatures", "artifacts", "statements", "keys")
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Close lets another process open the folder.
func (d *Dir) Close() { _ = d.lock.Close() }

// Path is where a file is.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, filepath.FromSlash(name)) }

// Scratch is a path for the file in which a run keeps what it has found so far. It is in the folder, since the
// system's temporary one may be memory, unless this is a copy that can only be read.
func (d *Dir) Scratch() string {
	path := d.Path("mirror.scratch")
	err := os.Remove(path)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		var probe *os.File
		if probe, err = os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
			probe.Close()
		}
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		return filepath.Join(os.TempDir(), "assay-mirror-"+records.NewID())
	}
	return path
}

// Read returns a file's bytes.
func (d *Dir) Read(name string) ([]byte, error) {
	return textfile.ReadExact(d.Path(name), records.MaxArtifactBytes)
}

// Write makes a file hold data, and reports whether it did not already.
func (d *Dir) Write(name string, data []byte) (changed bool, err error) {
	if held, err := d.Read(name); err == nil && bytes.Equal(held, data) {
		return false, nil
	}
	return true, atomicfile.Write(d.Path(name), data, 0o644)
}

// Remove deletes whatever has a digest, and reports whether there was anything.
func (d *Dir) Remove(digest string) (removed bool, err error) {
	for _, name := range []string{Record(digest), "signatures/" + digest, Artifact(digest), Statement(digest), Possession(digest)} {
		if _, err := os.Lstat(d.Path(name)); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := os.RemoveAll(d.Path(name)); err != nil {
			return removed, err
		}
		removed = true
	}
	return removed, nil
}

// PruneTiles deletes the partial tiles of all smaller logs than one of a size.
func (d *Dir) PruneTiles(size int64) error {
	return d.prune(func(name string) bool {
		t, err := ledger.ParseTilePath(strings.TrimPrefix(name, "log/"))
		if err != nil || t.W == ledger.TileWidth {
			return false
		}
		t.W++
		return ledger.HasTile(size, t)
	}, "log")
}

func (d *Dir) prune(stale func(name string) bool, folders ...string) error {
	for _, folder := range folders {
		if err := d.pruneFolder(stale, folder); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// pruneFolder reads a folder in batches, where [fs.WalkDir] would hold a name for every record.
func (d *Dir) pruneFolder(stale func(name string) bool, folder string) error {
	open, err := os.Open(d.Path(folder))
	if err != nil {
		return err
	}
	defer open.Close()
	for {
		files, err := open.ReadDir(namesAtOnce)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, f := range files {
			if name := folder + "/" + f.Name(); f.IsDir() {
				err = d.pruneFolder(stale, name)
			} else if stale(name) {
				err = os.Remove(d.Path(name))
			}
			if err != nil {
				return err
			}
		}
	}
}
