package records

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxArtifactBytes is the size of the largest artifact.
const MaxArtifactBytes = 64 << 20

// ErrNoArtifact is what a [Source] returns for a digest that it does not hold.
var ErrNoArtifact = errors.New("no such artifact")

// A Source gives an artifact's bytes by its digest. It need not be trusted: readers check the hash.
type Source func(digest string) ([]byte, error)

// Artifacts is a set of artifacts by digest.
type Artifacts map[string][]byte

// Add puts data in the set and returns its digest.
func (a Artifacts) Add(data []byte) string {
	digest := Digest(data)
	a[digest] = data
	return digest
}

// Get is the set as a [Source].
func (a Artifacts) Get(digest string) ([]byte, error) {
	data, ok := a[digest]
	if !ok {
		return nil, ErrNoArtifact
	}
	return data, nil
}

// An Artifact is a pointer to an [Outcome], [Plan], [Setup], [Variant] or [Trace].
// In all of them a zero field is left out and means unknown; where zero is a value, the field is a pointer.
type Artifact interface {
	// header returns the artifact's format field, the value that belongs there, and its schema.
	header() (field *string, format string, s *schema)
}

// EncodeArtifact stamps a with its format and returns its RFC 8785 form.
// It writes nothing that [ParseArtifact] would refuse.
func EncodeArtifact(a Artifact) ([]byte, error) {
	field, format, schema := a.header()
	*field = format
	data, err := Canonical(a)
	if err == nil {
		err = decode(data, MaxArtifactBytes, schema, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", format, err)
	}
	return data, nil
}

// ParseArtifact reads data into a. Its error is a [*SyntaxError] or an [Invalid].
func ParseArtifact(data []byte, a Artifact) error {
	_, _, schema := a.header()
	if err := decode(data, MaxArtifactBytes, schema, a); err != nil {
		return err
	}
	// One content, one address: otherwise a space would turn copied evidence into new evidence.
	canonical := jsontext.Value(bytes.Clone(data))
	if canonical.Canonicalize() != nil || !bytes.Equal(canonical, data) {
		return Invalidf("", "is not in RFC 8785 form")
	}
	return nil
}
