package store

import (
	"context"
	"errors"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

// A Statement is what a key signed, as it came.
type Statement struct {
	Digest     string // of its payload
	Bundle     []byte
	Possession []byte // the new key's bundle, for a rotation
}

// An Act is a statement of an enrolled key, whose signatures and origin have been checked.
type Act struct {
	Statement
	Act       records.Act
	Publisher string
	NewKey    *signing.PublicKey // of a rotation
}

// Perform carries out an act whole or not at all, and returns its receipt, less the proof, once it is durable.
// For one that it has carried out before, it returns the same receipt.
func (s *Store) Perform(ctx context.Context, a Act) (receipt api.ActReceipt, created bool, err error) {
	entries := ledger.ActEntries(a.Act, a.Publisher, a.Digest)
	receipt = api.ActReceipt{Statement: a.Digest, Entries: len(entries)}
	err = s.write(ctx, func(tx *turn) error {
		if err := checkKept(ctx, tx, a.Digest); err != nil {
			return err
		}
		err := tx.QueryRow(ctx, `SELECT seq, happened_at FROM log JOIN events USING (seq) WHERE statement_sha256 = $1 ORDER BY seq LIMIT 1`,
			a.Digest).Scan(&receipt.LogIndex, &receipt.Time)
		if receipt.Time = receipt.Time.UTC(); !errors.Is(found(err), ErrNotFound) {
			return err
		}
		if err := checkLife(a.Act.Bound().Expires, tx.now); err != nil {
			return err
		}
		receipt.LogIndex, receipt.Time, created = tx.size, tx.now, true
		return tx.perform(ctx, a, entries)
	})
	return receipt, created, err
}

func checkLife(expires, now time.Time) error {
	const advice = "check the signing machine's clock, and sign it again"
	switch stamp := expires.UTC().Format(time.RFC3339); {
	case !expires.After(now):
		return records.Invalidf("/expires", "is %s, and it is now %s; %s", stamp, now.Format(time.RFC3339), advice)
	case expires.Sub(now) > records.MaxActLife:
		return records.Invalidf("/expires", "is %s, which is over %d days from now; %s", stamp, records.MaxActLife/(24*time.Hour), advice)
	}
	return nil
}

func (t *turn) perform(ctx context.Context, a Act, entries []ledger.Entry) (err error) {
	first, reason := t.size, ""
	switch act := a.Act.(type) {
	case *records.Withdrawal:
		return t.withdraw(ctx, a.Statement, act, entries)
	case *records.Revocation:
		reason, err = act.Reason, t.revoke(ctx, entries[0])
	case *records.Rotation:
		if err = t.enrol(ctx, entries[0], a.NewKey); err == nil {
			err = t.revoke(ctx, entries[1])
		}
	case *records.Announcement:
		err = t.announce(ctx, act, entries[0])
	}
	t.keep(a.Statement, first, reason)
	return err
}

func (t *turn) withdraw(ctx context.Context, s Statement, w *records.Withdrawal, entries []ledger.Entry) error {
	view, err := keyView(ctx, t, w.KeyDigest)
	if err != nil {
		return err
	}
	named, err := namedRecords(ctx, t, w.Records)
	if err != nil {
		return err
	}
	view.Records = named.byFile()
	first := t.size
	for _, e := range entries {
		index, err := t.append(view, e)
		if err != nil {
			return err
		}
		if index == first {
			t.keep(s, first, w.Reason)
		}
		t.batch.Queue(`INSERT INTO withdrawals (submission, event, statement, key_sha256) VALUES ($1, $2, $3, $4)`,
			view.Records[e.Subject].Index, index, first, e.Key)
	}
	return nil
}

// keep stores a statement whose first entry has been appended at an index.
func (t *turn) keep(s Statement, index int64, reason string) {
	t.batch.Queue(`INSERT INTO statements (event, bundle, possession, reason) VALUES ($1, $2, $3, nullif($4, ''))`,
		index, s.Bundle, s.Possession, api.Line(reason, records.MaxReasonRunes))
}

// Statement finds a statement by its payload's digest.
func (s *Store) Statement(ctx context.Context, digest string) (Statement, error) {
	statement := Statement{Digest: digest}
	err := s.pool.QueryRow(ctx, `SELECT bundle, possession FROM log JOIN statements ON event = seq WHERE statement_sha256 = $1`,
		digest).Scan(&statement.Bundle, &statement.Possession)
	if err == nil && len(statement.Bundle) == 0 {
		err = checkKept(ctx, s.pool, digest)
	}
	return statement, found(err)
}
