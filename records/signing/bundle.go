package signing

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/sigstore/sigstore/pkg/signature/dsse"

	"github.com/assaybench/assay/records"
)

// MaxBundleBytes is the size of the largest bundle. Assay's own are under 2 KB.
const MaxBundleBytes = 64 << 10

const (
	bundleMediaType = "application/vnd.dev.sigstore.bundle.v0.3+json"
	payloadType     = "application/vnd.in-toto+json"
	statementV1     = "https://in-toto.io/Statement/v1"
	statementV01    = "https://in-toto.io/Statement/v0.1" // what cosign writes
)

// ErrBadSignature is wrapped by every failure to verify.
var ErrBadSignature = errors.New("bad signature")

// A Bundle is a Sigstore bundle that is well formed. Nothing in it is believed until it is verified.
type Bundle struct{ wire wireBundle }

type wireBundle struct {
	MediaType string `json:"mediaType"`
	Material  struct {
		PublicKey struct {
			Hint []byte `json:"hint"`
		} `json:"publicKey"`
		// cosign may add these. Assay neither needs nor checks them.
		LogEntries jsontext.Value `json:"tlogEntries,omitzero"`
		Timestamps jsontext.Value `json:"timestampVerificationData,omitzero"`
	} `json:"verificationMaterial"`
	Envelope envelope `json:"dsseEnvelope"`
}

type envelope struct {
	Payload     []byte `json:"payload"`
	PayloadType string `json:"payloadType"`
	Signatures  []struct {
		Sig   []byte `json:"sig"`
		KeyID string `json:"keyid,omitzero"`
	} `json:"signatures"`
}

type wireStatement struct {
	Type          string         `json:"_type"`
	Subject       []subject      `json:"subject"`
	PredicateType string         `json:"predicateType"`
	Predicate     jsontext.Value `json:"predicate"`
}

type subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

// A Statement is what a bundle says about its one subject.
type Statement struct {
	SubjectSHA256 string
	PredicateType string
	Predicate     []byte // JSON
}

// SignRecord returns a bundle over a record file's exact bytes.
func (k *Key) SignRecord(record []byte) ([]byte, error) {
	return k.Sign("record.json", Statement{records.Digest(record), records.RecordPredicate, []byte("{}")})
}

// Sign returns a bundle over any statement. subjectName is only a label.
func (k *Key) Sign(subjectName string, s Statement) ([]byte, error) {
	payload, err := records.Canonical(wireStatement{
		Type:          statementV1,
		Subject:       []subject{{subjectName, map[string]string{"sha256": s.SubjectSHA256}}},
		PredicateType: s.PredicateType,
		Predicate:     s.Predicate,
	})
	if err != nil {
		return nil, err
	}
	signed, err := dsse.WrapSigner(k.signer, payloadType).SignMessage(bytes.NewReader(payload))
	if err != nil {
		return nil, err
	}
	wire := wireBundle{MediaType: bundleMediaType}
	hint := sha256.Sum256(k.public.der)
	wire.Material.PublicKey.Hint = hint[:]
	if err := json.Unmarshal(signed, &wire.Envelope); err != nil {
		return nil, err
	}
	return json.Marshal(wire)
}

// ParseBundle reads a bundle as strictly as cosign does. Sigstore's Go verifier alone would accept
// a second signature or a repeated member, and so publish a bundle that cosign then refuses.
func ParseBundle(data []byte) (*Bundle, error) {
	if len(data) > MaxBundleBytes {
		return nil, fmt.Errorf("the signature is larger than the limit of %d KiB", MaxBundleBytes>>10)
	}
	var b Bundle
	if err := json.Unmarshal(data, &b.wire, json.RejectUnknownMembers(true)); err != nil {
		place := ""
		if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.JSONPointer != "" {
			place = fmt.Sprintf(" (see %.100q)", semantic.JSONPointer)
		}
		return nil, fmt.Errorf("the signature is not a Sigstore bundle with a DSSE envelope%s; make it with `assay sign` or `cosign attest-blob`", place)
	}
	switch {
	case b.wire.MediaType != bundleMediaType:
		return nil, fmt.Errorf("the signature's mediaType is not %s", bundleMediaType)
	case len(b.wire.Envelope.Signatures) != 1:
		return nil, fmt.Errorf("the bundle holds %d signatures, and must hold one", len(b.wire.Envelope.Signatures))
	}
	return &b, nil
}

// KeyDigest is the [PublicKey.Digest] of the key that the bundle claims. The claim is unsigned:
// it is good for finding the key to verify with, and for nothing else.
func (b *Bundle) KeyDigest() string { return hex.EncodeToString(b.wire.Material.PublicKey.Hint) }

// Unverified returns the statement without checking its signature,
// for an enrolment, which carries the key that verifies it.
func (b *Bundle) Unverified() (Statement, error) {
	var s wireStatement
	err := json.Unmarshal(b.wire.Envelope.Payload, &s)
	if err != nil || s.Type != statementV1 && s.Type != statementV01 || len(s.Subject) != 1 {
		return Statement{}, fmt.Errorf("%w: it does not hold an in-toto statement about one subject", ErrBadSignature)
	}
	return Statement{s.Subject[0].Digest["sha256"], s.PredicateType, s.Predicate}, nil
}

// Verify returns the statement if key signed it.
func (b *Bundle) Verify(key *PublicKey) (Statement, error) {
	signed, err := json.Marshal(b.wire.Envelope)
	if err != nil {
		return Statement{}, err
	}
	verifier := dsse.WrapVerifier(key.verifier, dsse.WithExpectedPayloadType(payloadType))
	if verifier.VerifySignature(bytes.NewReader(signed), nil) != nil {
		return Statement{}, fmt.Errorf("%w: key %.12s did not sign this statement", ErrBadSignature, key.Digest())
	}
	return b.Unverified()
}

// VerifyRecord checks that key signed exactly these bytes as a record.
func (b *Bundle) VerifyRecord(key *PublicKey, record []byte) error {
	s, err := b.Verify(key)
	if err != nil {
		return err
	}
	return s.CheckRecord(record)
}

// CheckRecord checks that the statement, which [Bundle.Verify] gave, is for exactly these bytes as a record.
func (s Statement) CheckRecord(record []byte) error {
	// A predicate would be a second account of the record that nobody compares with the first.
	var predicate map[string]any
	empty := len(s.Predicate) == 0 || json.Unmarshal(s.Predicate, &predicate) == nil && len(predicate) == 0
	switch digest := records.Digest(record); {
	case s.PredicateType != records.RecordPredicate || !empty:
		return fmt.Errorf("%w: a record's statement has the type %s and an empty predicate", ErrBadSignature, records.RecordPredicate)
	case s.SubjectSHA256 != digest:
		return fmt.Errorf("%w: it is for a file with SHA-256 %.64q, and this record's is %q, so the record changed after it was signed",
			ErrBadSignature, s.SubjectSHA256, digest)
	}
	return nil
}
