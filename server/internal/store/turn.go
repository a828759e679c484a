package store

import (
	"context"
	"fmt"
	"math/bits"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/records/ledger"
)

// A turn is a transaction that has the log to itself. Writers of every server on the database
// take turns, so what one reads stays true, and events are numbered in the order of commit.
type turn struct {
	pgx.Tx
	batch pgx.Batch // sent when the turn ends, so its own queries do not see these rows
	now   time.Time // the log's clock
	size  int64     // of the log
	edge  hashes    // all that the next leaf's hashes can need; nil until one does
}

// write runs change in a turn that is durable when it returns.
func (s *Store) write(ctx context.Context, change func(*turn) error) error {
	// Read committed, so that each statement sees what the lock's last holder wrote.
	err := pgx.BeginTxFunc(ctx, s.pool, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		t := &turn{Tx: tx}
		var begin pgx.Batch
		begin.Queue(`
			SELECT pg_advisory_xact_lock($1),
			       CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`,
			int64(eventLock))
		begin.Queue(`SELECT ` + logSize + `, greatest(clock_timestamp(), (SELECT happened_at FROM events ORDER BY seq DESC LIMIT 1))`).
			QueryRow(func(row pgx.Row) error { return row.Scan(&t.size, &t.now) })
		if err := tx.SendBatch(ctx, &begin).Close(); err != nil {
			return err
		}
		t.now = t.now.UTC()
		if err := change(t); err != nil {
			return err
		}
		return t.flush(ctx)
	})
	if err != nil {
		return oneLine{err}
	}
	return nil
}

func (t *turn) flush(ctx context.Context) error {
	queued := t.batch
	t.batch = pgx.Batch{}
	return t.SendBatch(ctx, &queued).Close()
}

// append makes an entry the next event if the log's rules allow it, and returns its index.
func (t *turn) append(ctx context.Context, view *ledger.View, e ledger.Entry) (int64, error) {
	e.Time = t.now
	if err := view.Check(e); err != nil {
		return 0, err
	}
	index, err := t.addLeaf(ctx, e)
	t.batch.Queue(`INSERT INTO events (seq, kind, happened_at) VALUES ($1, $2, $3)`, index, e.Kind, e.Time)
	return index, err
}

func (t *turn) addLeaf(ctx context.Context, e ledger.Entry) (int64, error) {
	index := t.size
	leaf, err := e.Encode()
	if err == nil && t.edge == nil {
		t.edge, err = readHashes(ctx, t, subtrees(index))
	}
	if err != nil {
		return 0, err
	}
	completed, err := tlog.StoredHashes(index, leaf, t.edge)
	if err != nil {
		return 0, err
	}
	var row []byte
	for level, hash := range completed {
		t.edge[tlog.StoredHashIndex(level, index>>level)] = hash
		row = append(row, hash[:]...)
	}
	t.batch.Queue(`INSERT INTO log (seq, entry, hashes, statement_sha256) VALUES ($1, $2, $3, nullif($4, ''))`, index, leaf, row, e.Statement)
	t.size++
	return index, nil
}

// subtrees are where the roots of a tree's largest whole subtrees are stored: one for each bit of its size.
func subtrees(size int64) (indexes []int64) {
	for ; size > 0; size &= size - 1 {
		level := bits.TrailingZeros64(uint64(size))
		indexes = append(indexes, tlog.StoredHashIndex(level, size>>level-1))
	}
	return indexes
}

func conflict(pointer, format string, args ...any) error {
	return &ledger.Refusal{Cause: ledger.Conflict, Pointer: pointer, Detail: fmt.Sprintf(format, args...)}
}
