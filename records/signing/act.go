package signing

import (
	"fmt"

	"github.com/assaybench/assay/records"
)

// SignAct returns a bundle over an act. Two keys that sign one act make the same statement.
func (k *Key) SignAct(a records.Act) ([]byte, error) {
	predicateType, predicate, err := records.EncodeAct(a)
	if err != nil {
		return nil, err
	}
	return k.Sign("subject", Statement{a.Subject(), predicateType, predicate})
}

// StatementDigest names a statement by its payload. Its signature would not do:
// anyone can turn an ECDSA signature into a second valid one.
func (b *Bundle) StatementDigest() string { return records.Digest(b.wire.Envelope.Payload) }

// VerifyAct returns the act if key signed it as its own. Where and when it is valid is for the caller to judge.
func (b *Bundle) VerifyAct(key *PublicKey) (records.Act, error) {
	s, err := b.Verify(key)
	if err != nil {
		return nil, err
	}
	a, err := records.ParseAct(s.PredicateType, s.Predicate)
	switch {
	case err != nil:
		return nil, err
	case a.Bound().KeyDigest != key.Digest():
		return nil, fmt.Errorf("%w: the statement is key %.12s's to make, and key %.12s signed it", ErrBadSignature, a.Bound().KeyDigest, key.Digest())
	case s.SubjectSHA256 != a.Subject():
		return nil, fmt.Errorf("%w: the subject of this statement must be %s", ErrBadSignature, a.Subject())
	}
	return a, nil
}

// VerifyPossession checks that the key which a rotation brings in signed the statement with a digest, and returns that key.
func (b *Bundle) VerifyPossession(r *records.Rotation, statementDigest string) (*PublicKey, error) {
	key, err := ParsePublicKey([]byte(r.PublicKey))
	if err != nil {
		return nil, records.Invalidf("/public_key", "%v", err)
	}
	if key.Digest() != r.New {
		return nil, records.Invalidf("/new_sha256", "is not the digest of public_key, which is %s", key.Digest())
	}
	if b.StatementDigest() != statementDigest {
		return nil, fmt.Errorf("%w: the new key signed another statement than the old key did", ErrBadSignature)
	}
	if _, err := b.Verify(key); err != nil {
		return nil, err
	}
	return key, nil
}
