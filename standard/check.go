package standard

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/assaybench/assay/records"
)

// Evidence levels.
const (
	Recomputed = "recomputed" // derived again from its traces
	Reported   = "reported"   // another harness's word
	// Unavailable is what a server calls a record whose file or evidence it has taken down.
	Unavailable = "unavailable"
)

// Checked is a record that has passed [Check].
type Checked struct {
	Record    *records.Record
	Level     string            // [Recomputed] or [Reported]
	Evidence  *Evidence         // nil for a reported record
	Artifacts records.Artifacts // all that the record reaches, and nothing else: of an import, its source
}

// Check is everything that can be checked of a record without its signature. A record that claims
// an Assay protocol must be exactly what its evidence gives, with its corrections applied in order;
// it is never let through as reported.
//
// A fault in the record or its evidence is a [*records.SyntaxError] or a [records.Invalid].
// Any other error is the source's own.
func Check(data []byte, source records.Source) (*Checked, error) {
	record, err := records.Parse(data)
	if err != nil {
		return nil, err
	}
	protocol := records.OrZero(record.Methodology.ProtocolSHA256)
	suite := protocolSuite(protocol)
	if suite == "" {
		if strings.Contains(strings.ToLower(records.OrZero(record.Methodology.Revision)), revisionMark) {
			return nil, unknownProtocol(protocol)
		}
		return checkReported(record, source)
	}
	root := records.OrZero(records.OrZero(record.AdaptiveCell).CellOutcomeSHA256)
	if root == "" {
		return nil, records.Invalidf(rootField, "is missing, and a record of protocol %s must name its evidence", revisionOf(suite))
	}
	evidence, artifacts, err := Load(root, source)
	if err != nil {
		return nil, err
	}
	derived, err := evidence.Derive(records.OrZero(record.Publisher.Name))
	if err != nil {
		return nil, err
	}
	if err := applyHistory(derived, record.History); err != nil {
		return nil, err
	}
	if err := records.Contradictions(data, derived); err != nil {
		return nil, err
	}
	return &Checked{record, Recomputed, evidence, artifacts}, nil
}

// checkReported brings along the file that a record was imported from. One that is missing is no
// fault, since another harness may name a file that it never published.
func checkReported(record *records.Record, source records.Source) (*Checked, error) {
	checked, digest := &Checked{Record: record, Level: Reported}, record.SourceDigest()
	if digest == "" || source == nil {
		return checked, nil
	}
	data, err := source(digest)
	switch {
	case errors.Is(err, records.ErrNoArtifact):
		return checked, nil
	case err != nil:
		return nil, err
	case records.Digest(data) != digest:
		return nil, records.Invalidf("/reproduce/source_sha256", "the artifact %s has been altered; import the file again", digest)
	case !utf8.Valid(data):
		return nil, records.Invalidf("/reproduce/source_sha256", "the artifact %s is not UTF-8 text; leave it out, or use `assay import` on the file", digest)
	}
	checked.Artifacts = records.Artifacts{digest: data}
	return checked, nil
}
