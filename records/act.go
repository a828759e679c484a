package records

import (
	"strings"
	"time"
)

// Predicate types of an [Act].
const (
	WithdrawPredicate = "https://github.com/assaybench/assay/withdraw/v1"
	RevokePredicate   = "https://github.com/assaybench/assay/revoke/v1"
	RotatePredicate   = "https://github.com/assaybench/assay/rotate/v1"
	AnnouncePredicate = "https://github.com/assaybench/assay/announce/v1"
)

const (
	// MaxTargets is how many records one statement can withdraw, or one record supersede.
	// More would not fit a signature or a log entry.
	MaxTargets = 500
	// MaxReasonRunes is the length of the longest reason.
	MaxReasonRunes = 1000
	// MaxActLife is the furthest ahead that an [Act] may expire.
	MaxActLife = 7 * 24 * time.Hour
)

var (
	withdrawSchema = compiled("statements.schema.json#/$defs/withdraw")
	revokeSchema   = compiled("statements.schema.json#/$defs/revoke")
	rotateSchema   = compiled("statements.schema.json#/$defs/rotate")
	announceSchema = compiled("statements.schema.json#/$defs/announce")
)

// An Act is what an enrolled key asks of a server, as the predicate of a statement:
// a pointer to a [Withdrawal], [Revocation], [Rotation] or [Announcement].
type Act interface {
	// Bound gives the act's binding, to read or to set.
	Bound() *Binding
	// Subject is the digest that the statement is about.
	Subject() string
	form() (predicateType string, s *schema)
}

// A Binding makes an act useless on another server, to another key or in another week.
type Binding struct {
	Origin    string    `json:"origin"`
	KeyDigest string    `json:"key_sha256"` // of the key that signs
	Nonce     string    `json:"nonce"`
	Expires   time.Time `json:"expires"`
}

// Bound returns b.
func (b *Binding) Bound() *Binding { return b }

// A Withdrawal takes back records, all or none.
type Withdrawal struct {
	Binding
	Records []string `json:"records"` // the digests of their files
	Reason  string   `json:"reason"`
}

// A Revocation ends a key of the signer's publisher, which may be the signer.
type Revocation struct {
	Binding
	Revoked       string    `json:"revoked_sha256"`
	CompromisedAt time.Time `json:"compromised_at,omitzero"`
	Reason        string    `json:"reason,omitzero"`
}

// A Rotation replaces the signer with a new key, which signs the same statement to show that it is held.
type Rotation struct {
	Binding
	New       string `json:"new_sha256"`
	PublicKey string `json:"public_key"` // PEM
}

// An Announcement commits a publisher to a plan before any of it is measured.
type Announcement struct {
	Binding
	RunID          string `json:"run_id"`
	Plan           Plan   `json:"plan"` // as its artifact holds it, format included
	ProtocolSHA256 string `json:"protocol_sha256"`
	SetupSHA256    string `json:"setup_sha256"`
	Model          string `json:"model,omitzero"`
	Engine         string `json:"engine,omitzero"`
	Hardware       string `json:"hardware,omitzero"`
}

// Subject is the digest of the list of records.
func (w *Withdrawal) Subject() string { return canonicalDigest(w.Records) }

// Subject is the revoked key's digest.
func (r *Revocation) Subject() string { return r.Revoked }

// Subject is the new key's digest.
func (r *Rotation) Subject() string { return r.New }

// Subject is the digest of the plan's artifact.
func (a *Announcement) Subject() string { return canonicalDigest(a.Plan) }

func (*Withdrawal) form() (string, *schema)   { return WithdrawPredicate, withdrawSchema() }
func (*Revocation) form() (string, *schema)   { return RevokePredicate, revokeSchema() }
func (*Rotation) form() (string, *schema)     { return RotatePredicate, rotateSchema() }
func (*Announcement) form() (string, *schema) { return AnnouncePredicate, announceSchema() }

func canonicalDigest(v any) string {
	data, _ := Canonical(v) // what cannot be written is refused by EncodeAct
	return Digest(data)
}

// EncodeAct returns an act as a predicate. It writes nothing that [ParseAct] would refuse.
func EncodeAct(a Act) (predicateType string, predicate []byte, err error) {
	if announcement, ok := a.(*Announcement); ok {
		field, format, _ := announcement.Plan.header()
		*field = format
	}
	predicateType, _ = a.form()
	if predicate, err = Canonical(a); err == nil {
		_, err = ParseAct(predicateType, predicate)
	}
	return predicateType, predicate, err
}

// ParseAct reads a predicate of any of the types of an [Act]. Its error is a [*SyntaxError] or an [Invalid].
func ParseAct(predicateType string, predicate []byte) (Act, error) {
	for _, a := range []Act{new(Withdrawal), new(Revocation), new(Rotation), new(Announcement)} {
		if known, schema := a.form(); known == predicateType {
			if err := decode(predicate, 1<<20, schema, a); err != nil {
				return nil, err
			}
			// To Go's patterns only ASCII is blank, and a page takes a blank reason for one that was taken down.
			if w, ok := a.(*Withdrawal); ok && strings.TrimSpace(w.Reason) == "" {
				return nil, Invalidf("/reason", "is blank; say why the records are withdrawn")
			}
			return a, nil
		}
	}
	return nil, Invalidf("", "the statement has the type %q, which is none of enrol, withdraw, revoke, rotate and announce", clip(predicateType))
}
