package records

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxDepth leaves room for a document to be wrapped in a reply, and read by any JSON library.
const maxDepth = 64

// Digest is the SHA-256 of data in lower-case hex, the form of every hash in a record.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// IsDigest reports whether s has the form of a [Digest].
func IsDigest(s string) bool {
	return len(s) == 2*sha256.Size && strings.Trim(s, "0123456789abcdef") == ""
}

// Canonical is the RFC 8785 form of v.
func Canonical(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(data)
	err = value.Canonicalize()
	return value, err
}

// A SyntaxError says that a document is not JSON that can be read in only one way.
type SyntaxError struct {
	Line, Column int // from 1; the column counts bytes
	Cause        string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Cause)
}

// decode reads data into v, unless that is nil, once it has passed the schema. Duplicate keys and bad UTF-8 are
// refused, since two readers could see two different documents behind one signature.
func decode(data []byte, limit int, s *schema, v any) error {
	if len(data) > limit {
		return Invalidf("", "the document is larger than the limit of %d MiB", limit>>20)
	}
	if s.accepts(data) && (v == nil || json.Unmarshal(data, v) == nil) {
		return nil
	}
	var tree any
	if err := json.Unmarshal(data, &tree); err != nil {
		return syntaxError(data, err)
	}
	if deeperThan(maxDepth, tree) {
		return Invalidf("", "the document is nested more than %d levels deep", maxDepth)
	}
	if err := s.validator.Validate(tree); err != nil || v == nil {
		return schemaErrors(err)
	}
	// To the schema 32.0 is an integer. Written again it is 32, which fits an int.
	data, err := Canonical(tree)
	if err == nil {
		err = json.Unmarshal(data, v)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		return Invalidf(string(semantic.JSONPointer), "the value is out of range")
	}
	return err
}

func deeperThan(levels int, tree any) bool {
	var children iter.Seq[any]
	switch node := tree.(type) {
	case map[string]any:
		children = maps.Values(node)
	case []any:
		children = slices.Values(node)
	default:
		return false
	}
	if levels == 0 {
		return true
	}
	for child := range children {
		if deeperThan(levels-1, child) {
			return true
		}
	}
	return false
}

func syntaxError(data []byte, err error) error {
	var offset int64
	cause := err.Error()
	if syntactic, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		offset, cause = syntactic.ByteOffset, syntactic.Err.Error()
		if errors.Is(err, jsontext.ErrDuplicateName) {
			cause = fmt.Sprintf("the key %q appears twice; remove one", syntactic.JSONPointer.LastToken())
		}
	} else if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		offset, cause = semantic.ByteOffset, "the number is out of range"
	}
	switch {
	case len(bytes.TrimSpace(data)) == 0:
		cause = "the file is empty; copy it again from its source"
	case errors.Is(err, io.ErrUnexpectedEOF):
		cause = "the JSON is cut short; copy the file again from its source"
	}
	before := data[:min(offset, int64(len(data)))]
	return &SyntaxError{
		Line:   1 + bytes.Count(before, []byte("\n")),
		Column: len(before) - bytes.LastIndexByte(before, '\n'),
		Cause:  cause,
	}
}
