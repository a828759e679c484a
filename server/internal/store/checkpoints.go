package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/records/ledger"
)

// ErrDiverged is for a log that is not what was signed before, with entries added.
var ErrDiverged = errors.New("the database's log does not extend one that has been signed")

// ErrMoved is for a head that is no longer the database's: the log's key has been replaced, or a failover has lost its last entry.
var ErrMoved = errors.New("the log changed while it was being signed")

// A Checkpoint is a signed tree. The zero value is none.
type Checkpoint struct {
	tlog.Tree
	Note []byte
	Key  string // that signed it
}

// A Head is how far the log has come.
type Head struct {
	Size   int64
	Key    string     // the log's public key; "" until a server has made one
	Signed Checkpoint // the latest, perhaps of fewer entries or by an earlier key

	known hashes
}

// After is the head once a later turn has been committed.
func (h Head) After(t Tail) Head {
	h.Size, h.known = t.Size(), t.hashes
	return h
}

// Head reads what has been committed.
func (s *Store) Head(ctx context.Context) (h Head, err error) {
	err = s.pool.QueryRow(ctx, `
		SELECT `+logSize+`, coalesce((SELECT public_key FROM log_keys ORDER BY generation DESC LIMIT 1), ''), c.note, coalesce(c.public_key, '')
		FROM (SELECT) one LEFT JOIN (
			SELECT note, public_key FROM checkpoints JOIN log_keys USING (generation) ORDER BY size DESC, generation DESC LIMIT 1
		) c ON true`).Scan(&h.Size, &h.Key, &h.Signed.Note, &h.Signed.Key)
	if err != nil || h.Signed.Note == nil {
		return h, err
	}
	err = s.open(&h.Signed)
	return h, err
}

// open fills in a checkpoint's tree. Every write reads the latest several times, so its signature is verified once.
func (s *Store) open(c *Checkpoint) (err error) {
	if last := s.opened.Load(); last != nil && last.Key == c.Key && bytes.Equal(last.Note, c.Note) {
		c.Tree = last.Tree
		return nil
	}
	if c.Tree, err = ledger.OpenCheckpoint(c.Note, c.Key); err != nil {
		return fmt.Errorf("%w: %w", errLogDamaged, err)
	}
	s.opened.Store(new(*c))
	return nil
}

// FirstCheckpoint returns the smallest checkpoint by a key that covers the entry at an index.
func (s *Store) FirstCheckpoint(ctx context.Context, index int64, key string) (Checkpoint, error) {
	c := Checkpoint{Key: key}
	err := s.pool.QueryRow(ctx, `
		SELECT note FROM checkpoints WHERE size > $1 AND generation = (SELECT generation FROM log_keys WHERE public_key = $2)
		ORDER BY size LIMIT 1`, index, key).Scan(&c.Note)
	if err == nil {
		err = s.open(&c)
	}
	return c, err
}

// Sign makes and keeps the checkpoint of a head, unless its tree conflicts with the one signed last, or with another.
func (s *Store) Sign(ctx context.Context, h Head, signer *ledger.Signer, another tlog.Tree) (Checkpoint, error) {
	c := Checkpoint{Tree: tlog.Tree{N: h.Size}, Key: signer.PublicKey()}
	stored := s.hashReader(ctx, h.known)
	var err error
	if c.Hash, err = tlog.TreeHash(c.N, stored); err != nil {
		return c, err
	}
	if err = checkExtends(stored, c.Tree, h.Signed.Tree); err == nil && another != h.Signed.Tree {
		err = checkExtends(stored, c.Tree, another)
	}
	if err != nil {
		return c, err
	}
	if c.Note, err = signer.Sign(c.Tree); err != nil {
		return c, err
	}
	return c, s.keep(ctx, c, stored)
}

// keep stores a checkpoint only beside its last entry and under the log's present key, since none is ever removed.
func (s *Store) keep(ctx context.Context, c Checkpoint, signed tlog.HashReader) error {
	last := []tlog.Hash{{}}
	var err error
	if c.N > 0 {
		if last, err = signed.ReadHashes([]int64{tlog.StoredHashIndex(0, c.N-1)}); err != nil {
			return err
		}
	}
	// Another server may have got there first, with the same bytes.
	var stands bool
	err = s.pool.QueryRow(ctx, `
		WITH standing AS (
			SELECT generation FROM (SELECT * FROM log_keys ORDER BY generation DESC LIMIT 1) latest
			WHERE public_key = $3 AND ($1::bigint = 0 OR $4 = (SELECT substr(hashes, 1, 32) FROM log WHERE seq = $1 - 1))),
		kept AS (INSERT INTO checkpoints (size, generation, note) SELECT $1, generation, $2 FROM standing ON CONFLICT DO NOTHING)
		SELECT EXISTS (SELECT FROM standing)`, c.N, c.Note, c.Key, last[0][:]).Scan(&stands)
	if err == nil && !stands {
		return ErrMoved
	}
	s.opened.Store(&c)
	return err
}

func checkExtends(stored tlog.HashReader, tree, earlier tlog.Tree) error {
	if earlier.N == 0 {
		return nil
	}
	if earlier.N <= tree.N {
		proof, err := tlog.ProveTree(tree.N, earlier.N, stored)
		if err != nil || tlog.CheckTree(proof, tree.N, tree.Hash, earlier.N, earlier.Hash) == nil {
			return err
		}
	}
	return fmt.Errorf("%w, of %d entries with the root %s", ErrDiverged, earlier.N, earlier.Hash)
}

// ReplaceLogKey makes public the log's key if that is still old, which is "" for none. It returns the key that the log then has.
func (s *Store) ReplaceLogKey(ctx context.Context, old, public string) (current string, err error) {
	err = s.write(ctx, func(tx *turn) error {
		var generations int
		err := tx.QueryRow(ctx, `SELECT count(*), coalesce((array_agg(public_key ORDER BY generation DESC))[1], '') FROM log_keys`).
			Scan(&generations, &current)
		if err == nil && current == old {
			current = public
			tx.batch.Queue(`INSERT INTO log_keys (generation, public_key) VALUES ($1, $2)`, generations+1, public)
		}
		return err
	})
	return current, err
}
