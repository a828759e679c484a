package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
)

const logSize = `(SELECT coalesce(max(seq) + 1, 0) FROM log)`

var errLogDamaged = fmt.Errorf("the log %w", errDamaged)

// hashes are some of the tree's, by [tlog.StoredHashIndex].
type hashes map[int64]tlog.Hash

func (h hashes) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	read := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		var held bool
		if read[i], held = h[index]; !held {
			return nil, errLogDamaged
		}
	}
	return read, nil
}

// readHashes finds each hash in the row of the last leaf under it.
func readHashes(ctx context.Context, db querier, indexes []int64) (hashes, error) {
	var leaves []int64
	for _, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		leaves = append(leaves, (n+1)<<level-1)
	}
	rows, _ := db.Query(ctx, `SELECT seq, hashes FROM log WHERE seq = ANY($1)`, leaves)
	return collectHashes(rows)
}

func collectHashes(rows pgx.Rows) (hashes, error) {
	var (
		read = hashes{}
		leaf int64
		row  []byte
	)
	_, err := pgx.ForEachRow(rows, []any{&leaf, &row}, func() error {
		for level := range len(row) / tlog.HashSize {
			read[tlog.StoredHashIndex(level, leaf>>level)] = tlog.Hash(row[level*tlog.HashSize:])
		}
		return nil
	})
	return read, err
}

// hashReader asks the database unless all that is wanted is among those known, which may be nil.
func (s *Store) hashReader(ctx context.Context, known hashes) tlog.HashReaderFunc {
	return func(indexes []int64) ([]tlog.Hash, error) {
		if read, err := known.ReadHashes(indexes); err == nil {
			return read, nil
		}
		read, err := readHashes(ctx, s.pool, indexes)
		if err != nil {
			return nil, err
		}
		return read.ReadHashes(indexes)
	}
}

// Tile returns a tile of hashes or entries, if the log holds all of it.
func (s *Store) Tile(ctx context.Context, t tlog.Tile) ([]byte, error) {
	var size int64
	if err := s.pool.QueryRow(ctx, `SELECT `+logSize).Scan(&size); err != nil {
		return nil, err
	}
	if !ledger.HasTile(size, t) {
		return nil, ErrNotFound
	}
	if t.L != ledger.EntryLevel {
		return tlog.ReadTileData(t, s.hashReader(ctx, nil))
	}
	first := t.N * ledger.TileWidth
	rows, _ := s.pool.Query(ctx, `SELECT entry FROM log WHERE seq >= $1 AND seq < $2 ORDER BY seq`, first, first+int64(t.W))
	entries, err := pgx.CollectRows(rows, pgx.RowTo[[]byte])
	if err == nil && len(entries) != t.W {
		err = errLogDamaged
	}
	return ledger.EncodeEntries(entries), err
}

// Prove returns the proof of an entry that a checkpoint covers.
func (s *Store) Prove(ctx context.Context, index int64, c Checkpoint) (p ledger.Proof, err error) {
	p = ledger.Proof{Index: index, Checkpoint: c.Note}
	if err := s.pool.QueryRow(ctx, `SELECT entry FROM log WHERE seq = $1`, index).Scan(&p.Entry); err != nil {
		return p, err
	}
	p.Hashes, err = tlog.ProveRecord(c.N, index, s.hashReader(ctx, nil))
	return p, err
}

// Events returns up to limit entries that follow an index, which is -1 for the first.
func (s *Store) Events(ctx context.Context, after int64, limit int) (page api.Events, err error) {
	page.Events, err = s.findEvents(ctx, `seq > $1 ORDER BY seq LIMIT $2`, after, limit+1)
	if len(page.Events) > limit {
		page.Events, page.Next = page.Events[:limit], &page.Events[limit-1].Index
	}
	return page, err
}

func (s *Store) findEvents(ctx context.Context, condition string, args ...any) ([]api.Event, error) {
	rows, _ := s.pool.Query(ctx, `SELECT seq, entry FROM log WHERE `+condition, args...)
	var signers []string
	events, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (e api.Event, err error) {
		var leaf []byte
		if err = row.Scan(&e.Index, &leaf); err == nil && json.Unmarshal(leaf, &e.Entry) != nil {
			err = fmt.Errorf("entry %d: %w", e.Index, errLogDamaged)
		}
		signers = append(signers, e.Key)
		return e, err
	})
	if err != nil {
		return nil, err
	}
	view, err := keyView(ctx, s.pool, signers...)
	if err != nil {
		return nil, err
	}
	for i, e := range events {
		events[i].KeyCompromised = view.Keys[e.Key] != nil && view.Keys[e.Key].Doubted(e.Time)
	}
	return events, nil
}

// utc is a time that may be null, as the API writes it.
func utc(t *time.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC()
}
