package home

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

// A Rotation replaces a home's own key. The new key is durable before any server hears of it, and the old one
// is retired and not deleted, so whichever of them a server holds to be the working one, a crash leaves it here.
type Rotation struct {
	home      Home
	lock      *flock.Flock
	old, next opened
}

func (h Home) nextKey() string { return h.ownKey() + ".next" }

// Retired is where a key that this home once used is kept.
func (h Home) Retired(digest string) string { return filepath.Join(h.Dir, "retired", digest+".key") }

// RetiredKeys lists the digests of those keys.
func (h Home) RetiredKeys() (digests []string) {
	entries, _ := os.ReadDir(filepath.Join(h.Dir, "retired")) // most homes have none
	for _, entry := range entries {
		if digest, ok := strings.CutSuffix(entry.Name(), ".key"); ok && records.IsDigest(digest) {
			digests = append(digests, digest)
		}
	}
	return digests
}

// Rotating reports whether a rotation has begun and not finished.
func (h Home) Rotating() bool {
	_, err := os.Stat(h.nextKey())
	return err == nil && !h.Borrowed()
}

// Rotation waits for any other rotation, and takes up one that was left unfinished. The key must not be [Home.Borrowed].
func (h Home) Rotation(ctx context.Context) (r *Rotation, err error) {
	if _, err := os.Stat(h.ownKey()); h.Dir == "" || errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoKey
	}
	r = &Rotation{home: h, lock: flock.New(h.ownKey() + ".lock")}
	if _, err := r.lock.TryLockContext(ctx, 50*time.Millisecond); err != nil {
		return nil, cannotKeep(err)
	}
	if r.old, err = h.current(); err == nil && h.Rotating() {
		r.next, err = h.open(h.nextKey(), r.old.password)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close lets the next rotation begin.
func (r *Rotation) Close() { _ = r.lock.Close() }

// Old is the key that was in use when the rotation was taken up.
func (r *Rotation) Old() *signing.Key { return r.old.key }

// New is the staged key, or nil. It is the same as Old after a crash in the last step of Finish.
func (r *Rotation) New() *signing.Key { return r.next.key }

// Stage makes the key in a file the new one, or for "" a fresh key with the old one's password.
func (r *Rotation) Stage(file string) (err error) {
	var next opened
	if file != "" {
		next, err = r.home.open(file, r.old.password)
	} else if next.pem, err = signing.GenerateKey(r.old.password); err == nil {
		next.key, err = signing.ParseKey(next.pem, r.old.password)
	}
	if err != nil {
		return err
	}
	if next.key.Public().Digest() == r.old.key.Public().Digest() {
		return errors.New("the new key is the one in use; give another, or none to have one made")
	}
	if err := r.Abandon(); err != nil {
		return err
	}
	if err := atomicfile.Write(r.home.nextKey(), next.pem, 0o600); err != nil {
		return cannotKeep(err)
	}
	r.next = next
	return nil
}

// Abandon retires the staged key, if there is one: some server may have enrolled it.
func (r *Rotation) Abandon() error {
	if r.next.key == nil {
		return nil
	}
	if err := r.retire(r.next); err != nil {
		return err
	}
	r.next = opened{}
	return os.Remove(r.home.nextKey())
}

// Finish puts the staged key in use. If it is cut short it can be done again.
func (r *Rotation) Finish() error {
	if r.old.key.Public().Digest() != r.next.key.Public().Digest() {
		if err := r.retire(r.old); err != nil {
			return err
		}
	}
	if err := atomicfile.Write(r.home.ownKey(), r.next.pem, 0o600); err != nil {
		return cannotKeep(err)
	}
	return os.Remove(r.home.nextKey())
}

func (r *Rotation) retire(k opened) error {
	if err := atomicfile.Write(r.home.Retired(k.key.Public().Digest()), k.pem, 0o600); err != nil {
		return cannotKeep(err)
	}
	return nil
}
