package home

import (
	"cmp"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records/signing"
)

// ErrNoKey is returned by [Home.Key] on a machine that has none yet.
var ErrNoKey = errors.New("this machine has no signing key; `assay join URL --invite TOKEN` makes and enrols one, and --key FILE gives another")

// An opened key comes with what is needed to store it again.
type opened struct {
	key      *signing.Key
	pem      []byte
	password string
}

func (h Home) ownKey() string { return filepath.Join(h.Dir, "assay.key") }

// Borrowed reports whether the key in use is a file of the user's, which Assay never moves or replaces.
func (h Home) Borrowed() bool {
	given, err1 := os.Stat(h.KeyFile)
	own, err2 := os.Stat(h.ownKey())
	return h.KeyFile != "" && (err1 != nil || err2 != nil || !os.SameFile(given, own))
}

// Key loads the signing key.
func (h Home) Key() (*signing.Key, error) {
	k, err := h.current()
	return k.key, err
}

func (h Home) current() (opened, error) {
	if h.Dir == "" && h.KeyFile == "" {
		return opened{}, ErrNoKey
	}
	k, err := h.open(cmp.Or(h.KeyFile, h.ownKey()))
	if h.KeyFile == "" && errors.Is(err, fs.ErrNotExist) {
		err = ErrNoKey
	}
	return k, err
}

// open reads a private key, trying some passwords before the home's.
func (h Home) open(path string, passwords ...string) (k opened, err error) {
	if k.pem, err = textfile.Read(path, maxFileBytes); errors.Is(err, fs.ErrNotExist) {
		return k, fmt.Errorf("%w; give the path of a private key, such as cosign.key", err)
	} else if err != nil {
		return k, err
	}
	block := privateBlock(k.pem)
	if block == nil {
		return k, fmt.Errorf("%s is not a private key in PEM, or is damaged; restore the file, or give one such as cosign.key", path)
	}
	private := pem.EncodeToMemory(block)
	// A wrong guess costs a fifth of a second, so the empty password comes last and none is tried twice.
	passwords = append(slices.DeleteFunc(slices.Concat(passwords, h.Passwords), func(p string) bool { return p == "" }), "")
	for _, k.password = range slices.Compact(passwords) {
		if k.key, err = signing.ParseKey(private, k.password); err == nil {
			return k, nil
		}
	}
	switch {
	case !errors.Is(err, signing.ErrUnopened):
		return k, fmt.Errorf("%s: %w", path, err)
	case !strings.Contains(block.Type, "ENCRYPTED"):
		return k, fmt.Errorf("%s is damaged; restore the file", path)
	case h.Ask != nil:
		if k.password, err = h.Ask(path); err != nil {
			return k, err
		}
		k.key, err = signing.ParseKey(private, k.password)
	}
	if errors.Is(err, signing.ErrUnopened) {
		err = fmt.Errorf("%s: the password is missing or wrong; set ASSAY_KEY_PASSWORD or COSIGN_PASSWORD to it, or restore the file", path)
	}
	return k, err
}

// privateBlock finds the key in a file, where `openssl ecparam -genkey` puts the curve before it.
func privateBlock(data []byte) (block *pem.Block) {
	for {
		if block, data = pem.Decode(data); block == nil || strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return block
		}
	}
}

// EnsureKey loads the signing key, making one if there is none. It never replaces a key.
func (h Home) EnsureKey() (*signing.Key, error) {
	if key, err := h.Key(); !errors.Is(err, ErrNoKey) {
		return key, err
	}
	var password string
	if len(h.Passwords) > 0 {
		password = h.Passwords[0]
	}
	generated, err := signing.GenerateKey(password)
	if err != nil {
		return nil, err
	}
	if err := atomicfile.Create(h.ownKey(), generated, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, cannotKeep(err)
	}
	return h.Key()
}

func cannotKeep(err error) error {
	return fmt.Errorf("cannot keep a key: %w; set ASSAY_HOME to a folder that you can write to", err)
}
