// Package recordzip is the format of bundle.zip: one record with all that is needed to verify it
// when its server is gone. It knows the form only. Nothing in an archive is believed until it is verified.
package recordzip

import (
	"archive/zip"
	"bytes"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
)

const (
	// MaxBytes bounds an archive, packed or unpacked: the largest submission, and room for its proofs.
	MaxBytes = api.MaxSubmissionBytes + 32<<20
	maxFiles = 4000 // macOS adds one for each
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
