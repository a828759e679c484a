package recordzip

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

// encrypted is a bit of a file's flags.
const encrypted = 1

// ErrNotArchive is wrapped by the error for what is no record's archive at all, as opposed to a damaged one.
var ErrNotArchive = errors.New("not a record's archive as `assay get` writes it")

// Parse reads an archive, which may have been unpacked and packed again inside a folder.
// It skips files that it does not know, which a later version or a desktop may add.
func Parse(archive []byte) (*Contents, error) {
	// Counted by their marks, since archive/zip holds all of a directory in memory before it can be asked.
	if bytes.Count(archive, []byte("PK\x01\x02")) > maxFiles {
		return nil, fmt.Errorf("%w: it has more than the limit of %d files", ErrNotArchive, maxFiles)
	}
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return nil, fmt.Errorf("%w: it is no zip file, or is cut short", ErrNotArchive)
	}
	if err := rebase(r.File); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotArchive, err)
	}
	c := &Contents{Artifacts: records.Artifacts{}, Keys: map[string][]byte{}, Statements: map[string][]byte{}}
	seen, left := map[string]bool{}, uint64(MaxBytes)
	for _, f := range r.File {
		limit, keep := c.place(f.Name)
		switch {
		case keep == nil:
			continue
		case seen[f.Name]: // unzip would show one, and the other would be verified
			return nil, fmt.Errorf("the archive has two files named %.100q", f.Name)
		case f.Flags&encrypted != 0 || f.Method != zip.Store && f.Method != zip.Deflate:
			return nil, fmt.Errorf("%w: it was packed with a password, or with another method than deflate", ErrNotArchive)
		case !f.Mode().IsRegular():
			return nil, fmt.Errorf("%.100q in the archive is a link, or otherwise no file", f.Name)
		case f.UncompressedSize64 > min(limit, left):
			return nil, fmt.Errorf("%.100q in the archive is larger than the limit of %d bytes", f.Name, min(limit, left))
		}
		seen[f.Name], left = true, left-f.UncompressedSize64
		data, err := unpack(f)
		if err == nil {
			err = keep(data)
		}
		if err != nil {
			return nil, fmt.Errorf("%.100q in the archive is damaged: %w", f.Name, err)
		}
	}
	if !seen[signatureName] {
		return nil, fmt.Errorf("the archive has no %s", signatureName)
	}
	slices.SortFunc(c.Proofs, func(a, b ledger.Proof) int { return cmp.Compare(a.Index, b.Index) })
	return c, nil
}

// rebase names each file as from the folder that holds the record, and gives no name to those outside it.
// Names that unpack to one place become equal.
func rebase(files []*zip.File) error {
	var roots []string
	for _, f := range files {
		// Windows PowerShell writes backslashes. Its file system, like macOS's, ignores case.
		f.Name = path.Clean("/" + strings.ToLower(strings.ReplaceAll(f.Name, `\`, "/")))
		if root, name := path.Split(f.Name); name == recordName && !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	if len(roots) != 1 {
		return fmt.Errorf("it has %d files named %s, and should have one", len(roots), recordName)
	}
	for _, f := range files {
		var inside bool
		if f.Name, inside = strings.CutPrefix(f.Name, roots[0]); !inside {
			f.Name = ""
		}
	}
	return nil
}

// place says how large the file with a name may be, and how to keep it. keep is nil for a name that means nothing.
func (c *Contents) place(name string) (limit uint64, keep func([]byte) error) {
	into := func(field *[]byte) func([]byte) error {
		return func(data []byte) error { *field = data; return nil }
	}
	switch name {
	case recordName:
		return records.MaxRecordBytes, into(&c.Record)
	case predecessorName:
		return records.MaxRecordBytes, into(&c.Predecessor)
	case signatureName:
		return signing.MaxBundleBytes, into(&c.Signature)
	case logKeyName:
		return maxKey, func(data []byte) error { c.LogKey = strings.TrimSpace(string(textfile.Clean(data))); return nil }
	}
	if index, ok := proofs.key(name); ok && strings.Trim(index, "0123456789") == "" {
		return ledger.MaxProofBytes, func(data []byte) error {
			p, err := ledger.ParseProof(textfile.Clean(data))
			c.Proofs = append(c.Proofs, p)
			return err
		}
	}
	limits := map[folder]uint64{artifacts: records.MaxArtifactBytes, keys: maxKey, statements: signing.MaxBundleBytes}
	for f, held := range c.byDigest() {
		if digest, ok := f.key(name); ok && records.IsDigest(digest) {
			return limits[f], func(data []byte) error { held[digest] = data; return nil }
		}
	}
	return 0, nil
}

// unpack relies on archive/zip, which fails a file that is longer than it says or has another checksum.
func unpack(f *zip.File) ([]byte, error) {
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(r)
}
