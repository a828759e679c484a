package signing

import (
	"bytes"
	"crypto/ed25519"
	"crypto/elliptic"
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

func TestKeys(t *testing.T) {
	pem := must.Get(GenerateKey(""))
	key := must.Get(ParseKey(pem, ""))
	if !bytes.Contains(pem, []byte("ENCRYPTED SIGSTORE PRIVATE KEY")) || must.Get(ParsePublicKey(key.Public().PEM())).Digest() != key.Public().Digest() {
		t.Errorf("got %s", pem)
	}
	if _, err := ParseKey(pem, "wrong"); err == nil {
		t.Error("any password opens it")
	}
	_, p384, _ := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P384(), nil)
	for _, bad := range [][]byte{p384, pem, nil} {
		if _, err := ParsePublicKey(bad); err == nil {
			t.Errorf("accepted %s", bad)
		}
	}
}

func TestOnlyTheSignedBytesVerify(t *testing.T) {
	p256 := must.Get(ParseKey(must.Get(GenerateKey("")), ""))
	edwards := must.Get(ParseKey(must.Get(cryptoutils.MarshalPrivateKeyToPEM(ed25519.NewKeyFromSeed(make([]byte, 32)))), ""))
	record := []byte(`{"id": "a"}`)
	for key, other := range map[*Key]*Key{p256: edwards, edwards: p256} {
		signed := must.Get(key.SignRecord(record))
		if b := must.Get(ParseBundle(signed)); b.VerifyRecord(key.Public(), record) != nil || b.KeyDigest() != key.Public().Digest() {
			t.Fatalf("%s does not verify", signed)
		}
		statement := func(kind, predicate string) []byte {
			return must.Get(key.Sign("x", Statement{records.Digest(record), kind, []byte(predicate)}))
		}
		for name, bundle := range map[string][]byte{
			"another file":           must.Get(key.SignRecord([]byte(`{"id":"a"}`))),
			"another key":            must.Get(other.SignRecord(record)),
			"another predicate type": statement(records.EnrolPredicate, "{}"),
			"a predicate":            statement(records.RecordPredicate, `{"tps": 9}`),
			"another payload type":   bytes.Replace(signed, []byte("in-toto+json"), []byte("other"), 1),
		} {
			if err := must.Get(ParseBundle(bundle)).VerifyRecord(key.Public(), record); !errors.Is(err, ErrBadSignature) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

// Each of these passes Sigstore's Go verifier, and cosign would refuse it once published.
func TestBundlesAreReadStrictly(t *testing.T) {
	signed := string(must.Get(must.Get(ParseKey(must.Get(GenerateKey("")), "")).SignRecord(nil)))
	for _, bundle := range []string{
		regexp.MustCompile(`\{"sig":.*?\}`).ReplaceAllString(signed, "$0,$0"),
		regexp.MustCompile(`"payload":".*?"`).ReplaceAllString(signed, "$0,$0"),
		strings.Replace(signed, `"payload"`, `"PAYLOAD"`, 1),
		strings.Replace(signed, "{", `{"extra":1,`, 1),
		strings.Replace(signed, "v0.3", "v0.1", 1),
		signed + strings.Repeat(" ", MaxBundleBytes),
	} {
		if _, err := ParseBundle([]byte(bundle)); err == nil {
			t.Errorf("accepted %.900s", bundle)
		}
	}
}
