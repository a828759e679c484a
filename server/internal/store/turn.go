package store

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/assaybench/assay/records/ledger"
)

// A turn is a transaction that has the log to itself. Writers of every server on the database
// take turns, so what one reads stays true, and events are numbered in the order of commit.
type turn struct {
	*pgx.Conn
	now  time.Time // the log's clock
	size int64     // of the log
	tail Tail

	// These are sent in this order when the turn ends, so its own queries do not see their rows.
	// The commit goes with them, so no callback in the batch can prevent it.
	leaves, events columns
	batch          pgx.Batch
}

// write runs change in a turn that is durable when it returns. Any reads are made first, as the turn opens.
// Every other writer waits on each of a turn's round trips, so it opens in one and ends in one.
func (s *Store) write(ctx context.Context, change func(*turn) error, reads ...*pgx.QueuedQuery) error {
	err := s.pool.AcquireFunc(ctx, func(conn *pgxpool.Conn) (err error) {
		t := &turn{Conn: conn.Conn()}
		if err = t.open(ctx, reads); err == nil {
			err = change(t)
		}
		if err == nil {
			err = t.commit(ctx)
		}
		if err != nil {
			_, _ = conn.Exec(ctx, `ROLLBACK`) // the pool closes a connection on which this fails
		}
		return err
	})
	if err != nil {
		return oneLine{err}
	}
	return nil
}

func (t *turn) open(ctx context.Context, reads []*pgx.QueuedQuery) error {
	var batch pgx.Batch
	batch.Queue(`BEGIN ISOLATION LEVEL READ COMMITTED`) // so that each statement sees what the lock's last holder wrote
	// A turn finds every row by an index. Left to itself, Postgres would plan each statement anew,
	// or keep a plan that scans a table since that was small when it was made.
	batch.Queue(`
		SELECT pg_advisory_xact_lock($1),
		       set_config('plan_cache_mode', 'force_generic_plan', true), set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true),
		       CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END`,
		int64(eventLock))
	batch.Queue(`SELECT ` + logSize + `, greatest(clock_timestamp(), (SELECT happened_at FROM events ORDER BY seq DESC LIMIT 1))`).
		QueryRow(func(row pgx.Row) error { return row.Scan(&t.size, &t.now) })
	// The last leaf of each of the tree's largest whole subtrees: one for each bit of its size.
	batch.Queue(`
		SELECT seq, hashes FROM log WHERE seq = ANY(ARRAY(
			SELECT (size >> bit << bit) - 1 FROM ` + logSize + ` whole (size), generate_series(0, 62) bit WHERE size >> bit & 1 = 1))`).
		Query(func(rows pgx.Rows) (err error) {
			t.tail.hashes, err = collectHashes(rows)
			return err
		})
	batch.QueuedQueries = append(batch.QueuedQueries, reads...)
	err := t.SendBatch(ctx, &batch).Close()
	t.now, t.tail.first = t.now.UTC(), t.size
	return err
}

// commit fails if any query of the turn has.
func (t *turn) commit(ctx context.Context) error {
	t.batch.Queue(`COMMIT`).Exec(func(tag pgconn.CommandTag) error {
		if tag.String() != "COMMIT" {
			return pgx.ErrTxCommitRollback
		}
		return nil
	})
	return t.flush(ctx)
}

func (t *turn) flush(ctx context.Context) error {
	var all pgx.Batch
	t.leaves.queue(&all, `
		INSERT INTO log (seq, entry, hashes, statement_sha256) SELECT seq, entry, hashes, nullif(statement, '')
		FROM unnest($1::bigint[], $2::bytea[], $3::bytea[], $4::text[]) AS new (seq, entry, hashes, statement)`)
	t.events.queue(&all, `INSERT INTO events (seq, kind, happened_at) SELECT * FROM unnest($1::bigint[], $2::text[], $3::timestamptz[])`)
	all.QueuedQueries = append(all.QueuedQueries, t.batch.QueuedQueries...)
	t.leaves, t.events, t.batch = nil, nil, pgx.Batch{}
	t.tail.first, t.tail.leaves = t.size, nil // so that a long turn does not hold them all
	return t.SendBatch(ctx, &all).Close()
}

// append makes an entry the next event if the log's rules allow it, and returns its index.
func (t *turn) append(view *ledger.View, e ledger.Entry) (int64, error) {
	e.Time = t.now
	if err := view.Check(e); err != nil {
		return 0, err
	}
	index, err := t.addLeaf(e)
	if err == nil {
		t.events.add(index, e.Kind, e.Time)
	}
	return index, err
}

func (t *turn) addLeaf(e ledger.Entry) (int64, error) {
	index := t.size
	leaf, err := e.Encode()
	if err != nil {
		return 0, err
	}
	row, err := t.tail.add(leaf)
	if err != nil {
		return 0, err
	}
	t.leaves.add(index, leaf, row, e.Statement)
	t.size++
	return index, nil
}

func conflict(pointer, format string, args ...any) error {
	return &ledger.Refusal{Cause: ledger.Conflict, Pointer: pointer, Detail: fmt.Sprintf(format, args...)}
}
