// Package signing makes and verifies the Sigstore bundles that carry publishers' signatures.
// Keys and bundles are in cosign's formats, so stock cosign can do either side.
package signing

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"errors"
	"fmt"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/assaybench/assay/records"
)

// A Key signs.
type Key struct {
	signer signature.Signer
	public *PublicKey
}

// A PublicKey verifies.
type PublicKey struct {
	verifier signature.Verifier
	der      []byte
}

// GenerateKey returns a new P-256 key as cosign stores one: PEM, encrypted with password, which may be empty.
func GenerateKey(password string) ([]byte, error) {
	private, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), static(password))
	return private, err
}

// ErrUnopened is wrapped by the error of [ParseKey] for a wrong password or a damaged file, which look alike.
var ErrUnopened = errors.New("not a private key that this password opens")

// ParseKey reads a private key in PEM: cosign's encrypted form, or a plain one.
func ParseKey(pem []byte, password string) (*Key, error) {
	private, err := cryptoutils.UnmarshalPEMToPrivateKey(pem, static(password))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnopened, err)
	}
	pair, ok := private.(crypto.Signer)
	if !ok {
		return nil, errKeyType
	}
	public, err := newPublicKey(pair.Public())
	if err != nil {
		return nil, err
	}
	signer, err := signature.LoadSigner(private, crypto.SHA256)
	if err != nil {
		return nil, err
	}
	return &Key{signer, public}, nil
}

// Public is the half of the key that a server enrols.
func (k *Key) Public() *PublicKey { return k.public }

// ParsePublicKey reads a public key in PEM.
func ParsePublicKey(pem []byte) (*PublicKey, error) {
	public, err := cryptoutils.UnmarshalPEMToPublicKey(pem)
	if err != nil {
		return nil, errors.New("not a public key in PEM; `assay key show` prints one")
	}
	return newPublicKey(public)
}

var errKeyType = errors.New("the key is neither P-256 nor Ed25519; `assay key show` makes one that is")

func newPublicKey(public crypto.PublicKey) (*PublicKey, error) {
	switch key := public.(type) {
	case ed25519.PublicKey:
	case *ecdsa.PublicKey:
		if key.Curve != elliptic.P256() {
			return nil, errKeyType
		}
	default:
		return nil, errKeyType
	}
	der, err := cryptoutils.MarshalPublicKeyToDER(public)
	if err != nil {
		return nil, err
	}
	verifier, err := signature.LoadVerifier(public, crypto.SHA256)
	if err != nil {
		return nil, err
	}
	return &PublicKey{verifier, der}, nil
}

// PEM is the key as cosign's --key takes it.
func (p *PublicKey) PEM() []byte { return cryptoutils.PEMEncode(cryptoutils.PublicKeyPEMType, p.der) }

// Digest names the key: the SHA-256 of its DER form.
func (p *PublicKey) Digest() string { return records.Digest(p.der) }

func static(password string) cryptoutils.PassFunc {
	// Not cryptoutils.StaticPasswordFunc(nil): to that package a nil password means "do not encrypt".
	return func(bool) ([]byte, error) { return append([]byte{}, password...), nil }
}
