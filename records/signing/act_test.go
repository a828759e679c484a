package signing

import (
	"crypto/elliptic"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

func plainKey() *Key {
	private, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	return must.Get(ParseKey(must.Get(private, err), ""))
}

func binding(key *Key) records.Binding {
	return records.Binding{Origin: "log", KeyDigest: key.Public().Digest(), Nonce: records.NewID(), Expires: time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC)}
}

func TestAnActIsGoodOnlyFromItsOwnKeyAndForItsOwnSubject(t *testing.T) {
	key, other := plainKey(), plainKey()
	digest := other.Public().Digest()
	for _, act := range []records.Act{
		&records.Withdrawal{Binding: binding(key), Records: []string{digest}, Reason: "Throttled."},
		&records.Revocation{Binding: binding(key), Revoked: digest, CompromisedAt: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC)},
		&records.Rotation{Binding: binding(key), New: digest, PublicKey: string(other.Public().PEM())},
	} {
		own := must.Get(ParseBundle(must.Get(key.SignAct(act))))
		if got, err := own.VerifyAct(key.Public()); !reflect.DeepEqual(got, act) {
			t.Errorf("got %+v, %v; want %+v", got, err, act)
		}
		resigned := must.Get(ParseBundle(must.Get(other.SignAct(act))))
		if resigned.StatementDigest() != own.StatementDigest() {
			t.Error("the statement's name depends on its signature")
		}
		statement := must.Get(own.Unverified())
		statement.SubjectSHA256 = records.Digest(nil)
		for name, verify := range map[string]func() (records.Act, error){
			"another's signature": func() (records.Act, error) { return resigned.VerifyAct(key.Public()) },
			"another's act":       func() (records.Act, error) { return resigned.VerifyAct(other.Public()) },
			"another subject": func() (records.Act, error) {
				return must.Get(ParseBundle(must.Get(key.Sign("", statement)))).VerifyAct(key.Public())
			},
		} {
			if _, err := verify(); !errors.Is(err, ErrBadSignature) {
				t.Errorf("%T with %s: %v", act, name, err)
			}
		}
	}
	if _, err := must.Get(ParseBundle(must.Get(key.SignRecord(nil)))).VerifyAct(key.Public()); err == nil {
		t.Error("a record's signature passes for an act")
	}
}

func TestWithdrawalLimits(t *testing.T) {
	key := plainKey()
	var digests []string
	for i := range records.MaxTargets + 1 {
		digests = append(digests, records.Digest(fmt.Append(nil, i)))
	}
	longest := strings.Repeat("\x01", records.MaxReasonRunes) // six bytes each, in JSON
	must.Get(ParseBundle(must.Get(key.SignAct(&records.Withdrawal{Binding: binding(key), Records: digests[1:], Reason: longest}))))
	for _, w := range []records.Withdrawal{
		{Binding: binding(key), Records: digests, Reason: "x"},
		{Binding: binding(key), Records: digests[:1], Reason: longest + "x"},
		{Binding: binding(key), Records: digests[:1], Reason: " "},
		{Binding: binding(key), Records: digests[:1], Reason: "\u00a0"},
		{Binding: binding(key), Records: []string{digests[0], digests[0]}, Reason: "x"},
		{Binding: binding(key), Records: []string{"an-id"}, Reason: "x"},
		{Binding: binding(key), Reason: "x"},
		{Records: digests[:1], Reason: "x"},
	} {
		if _, err := key.SignAct(&w); err == nil {
			t.Errorf("signed a withdrawal of %d records for %.10q", len(w.Records), w.Reason)
		}
	}
}

func TestPossessionIsOfTheKeyThatTheRotationNames(t *testing.T) {
	old, next := plainKey(), plainKey()
	r := &records.Rotation{Binding: binding(old), New: next.Public().Digest(), PublicKey: string(next.Public().PEM())}
	possession := must.Get(ParseBundle(must.Get(next.SignAct(r))))
	if key := must.Get(possession.VerifyPossession(r, possession.StatementDigest())); key.Digest() != r.New {
		t.Errorf("the new key is %s", key.Digest())
	}
	r.New = records.Digest(nil)
	possession = must.Get(ParseBundle(must.Get(next.SignAct(r))))
	if _, err := possession.VerifyPossession(r, possession.StatementDigest()); err == nil {
		t.Error("a key was possessed under another's digest")
	}
}
