package ledger

import (
	"crypto/ed25519"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A Signer is a log's private key. Its name is the log's origin.
type Signer struct {
	signer note.Signer
	public string
}

// GenerateKey returns a new Ed25519 key for the log with an origin, as a private key in note format.
func GenerateKey(origin string) (string, error) {
	private, _, err := note.GenerateKey(rand.Reader, origin)
	return private, err
}

// NewSigner reads what [GenerateKey] returned.
func NewSigner(private string) (*Signer, error) {
	private = strings.TrimSpace(private)
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, errors.New("not a log's private key, which begins with PRIVATE+KEY+")
	}
	// note has checked the form, PRIVATE+KEY+name+hash+base64(algorithm, seed), but keeps the public half to itself.
	key, _ := base64.StdEncoding.DecodeString(strings.SplitN(private, "+", 5)[4])
	public, err := note.NewEd25519VerifierKey(signer.Name(), ed25519.NewKeyFromSeed(key[1:]).Public().(ed25519.PublicKey))
	return &Signer{signer, public}, err
}

// Origin names the log.
func (s *Signer) Origin() string { return s.signer.Name() }

// PublicKey is the verifier key in note format, as in origin+hash+base64.
func (s *Signer) PublicKey() string { return s.public }

// Sign returns a C2SP checkpoint.
func (s *Signer) Sign(tree tlog.Tree) ([]byte, error) {
	return note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\n", s.Origin(), tree.N, tree.Hash)}, s.signer)
}

// KeyOrigin checks the form of a log's public key, and returns the origin that it is for.
func KeyOrigin(publicKey string) (string, error) {
	verifier, err := newVerifier(publicKey)
	if err != nil {
		return "", err
	}
	return verifier.Name(), nil
}

func newVerifier(publicKey string) (note.Verifier, error) {
	verifier, err := note.NewVerifier(strings.TrimSpace(publicKey))
	if err != nil {
		return nil, errors.New("not a log's public key; a server gives its own at /log/key")
	}
	return verifier, nil
}

// OpenCheckpoint returns the tree that a checkpoint commits to, if the log with this key signed it.
// It skips the signatures of other keys, such as witnesses'.
func OpenCheckpoint(checkpoint []byte, publicKey string) (tlog.Tree, error) {
	verifier, err := newVerifier(publicKey)
	if err != nil {
		return tlog.Tree{}, err
	}
	opened, err := note.Open(checkpoint, note.VerifierList(verifier))
	if err != nil {
		return tlog.Tree{}, fmt.Errorf("the checkpoint is not signed by the log key %q", strings.TrimSpace(publicKey))
	}
	if lines := strings.Split(opened.Text, "\n"); len(lines) > 3 && lines[0] == verifier.Name() {
		size, ok := decimal(lines[1])
		if root, err := tlog.ParseHash(lines[2]); ok && err == nil {
			return tlog.Tree{N: size, Hash: root}, nil
		}
	}
	return tlog.Tree{}, fmt.Errorf("what the log key signed is not a checkpoint of %q", verifier.Name())
}

// decimal reads a number that has no sign and no leading zero. Its bound keeps tlog's arithmetic from overflowing.
func decimal(text string) (int64, bool) {
	n, err := strconv.ParseUint(text, 10, 60)
	return int64(n), err == nil && strconv.FormatUint(n, 10) == text
}
