// Package recordzip is the format of bundle.zip: one record with all that is needed to verify it
// when its server is gone. It knows the form only. Nothing in an archive is believed until it is verified.
package recordzip

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

const (
	// MaxBytes bounds an archive, packed or unpacked: the largest submission, and room for its proofs.
	MaxBytes = api.MaxSubmissionBytes + 32<<20
	maxFiles = 2000
	maxKey   = 4 << 10
)

const (
	recordName      = "record.json"
	signatureName   = "record.sigstore.json"
	predecessorName = "predecessor.json"
	logKeyName      = "log/key"
)

// A folder holds files of one sort, each named prefix, key, suffix.
type folder struct{ prefix, suffix string }

var (
	artifacts  = folder{"artifacts/", ""}
	keys       = folder{"keys/", ".pem"}
	statements = folder{"statements/", ".sigstore.json"}
	proofs     = folder{"log/", ".tlog-proof"}
)

func (f folder) name(key string) string { return f.prefix + key + f.suffix }

func (f folder) key(name string) (key string, ok bool) {
	key, prefixed := strings.CutPrefix(name, f.prefix)
	key, suffixed := strings.CutSuffix(key, f.suffix)
	return key, prefixed && suffixed
}

// Contents are a record as its server held it at one checkpoint. What had been taken down is absent.
// The maps are keyed by the digests that the files claim.
type Contents struct {
	Record, Signature []byte
	Artifacts         records.Artifacts
	Predecessor       []byte            // of a correction
	Keys              map[string][]byte // in PEM: the record's, and the one that withdrew it
	Statements        map[string][]byte // Sigstore bundles: those keys' enrolments, and the withdrawal
	LogKey            string            // the archive's own word, and so no ground for trust
	// Proofs are in log order: of the record, its successor and its withdrawal,
	// the keys' enrolments and revocations, and the takedowns of what is absent.
	Proofs []ledger.Proof
}

// Encode returns the archive. The same contents give the same bytes.
func (c *Contents) Encode() ([]byte, error) {
	files := map[string][]byte{recordName: c.Record, signatureName: c.Signature, logKeyName: []byte(c.LogKey + "\n")}
	if c.Predecessor != nil {
		files[predecessorName] = c.Predecessor
	}
	for f, held := range c.byDigest() {
		for digest, data := range held {
			files[f.name(digest)] = data
		}
	}
	for _, p := range c.Proofs {
		files[proofs.name(strconv.FormatInt(p.Index, 10))] = p.Encode()
	}

	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		// The format's first day, since some tools refuse a file with no date.
		file, err := w.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(1980, 1, 1, 12, 0, 0, 0, time.UTC)})
		if err == nil {
			_, err = file.Write(files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}

func (c *Contents) byDigest() map[folder]map[string][]byte {
	return map[folder]map[string][]byte{artifacts: c.Artifacts, keys: c.Keys, statements: c.Statements}
}

// ErrNotArchive is wrapped by the error for what is no record's archive at all, as opposed to a damaged one.
var ErrNotArchive = errors.New("not a record's archive as `assay get` writes it")

// Parse reads an archive. It skips files that it does not know, which a later version or a desktop may add.
func Parse(archive []byte) (*Contents, error) {
	r, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: it is no zip file, or is cut short", ErrNotArchive)
	case len(r.File) > maxFiles:
		return nil, fmt.Errorf("%w: it has more than the limit of %d files", ErrNotArchive, maxFiles)
	case !slices.ContainsFunc(r.File, func(f *zip.File) bool { return f.Name == recordName }):
		return nil, fmt.Errorf("%w: it has no %s at its top", ErrNotArchive, recordName)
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
		return maxKey, func(data []byte) error { c.LogKey = strings.TrimSpace(string(data)); return nil }
	}
	if _, ok := proofs.key(name); ok {
		return ledger.MaxProofBytes, func(data []byte) error {
			p, err := ledger.ParseProof(data)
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
