package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

const backfillRows = 1000 // read at a time

// backfill enters the events of a database from before the log, at their own times and places.
// It takes one turn, and Postgres admits no event without its entry, so the log is either empty or whole.
func (s *Store) backfill(ctx context.Context) error {
	var needed bool
	if err := s.pool.QueryRow(ctx, `SELECT EXISTS (SELECT FROM events) AND NOT EXISTS (SELECT FROM log)`).Scan(&needed); err != nil || !needed {
		return err
	}
	return s.write(ctx, func(tx *turn) error {
		if tx.size > 0 { // another server was first
			return nil
		}
		for b := (&backfiller{turn: tx, state: ledger.NewState()}); ; {
			entries, err := b.next(ctx)
			if err != nil || len(entries) == 0 {
				s.damaged = slices.Compact(slices.Sorted(slices.Values(b.damaged)))
				return err
			}
			for _, e := range entries {
				if err := b.restate(ctx, e); err != nil {
					return err
				}
			}
			b.rows.queue(&tx.batch)
			b.rows = recordRows{}
			if err := tx.flush(ctx); err != nil {
				return err
			}
		}
	})
}

// Damaged lists the record files and statements that [Open] could not read as it entered them in the log.
func (s *Store) Damaged() []string { return s.damaged }

// A backfiller is the turn that restates a database's events.
type backfiller struct {
	*turn
	state   *ledger.State
	rows    recordRows
	damaged []string
}

// next gives the next events that the log lacks, as entries with no history.
func (b *backfiller) next(ctx context.Context) ([]ledger.Entry, error) {
	rows, _ := b.Query(ctx, `
		SELECT e.kind, e.happened_at, p.name, k.sha256, t.bundle,
		       coalesce(r.sha256, k.sha256), coalesce(r.id, ''), coalesce(r.evidence, ''), coalesce(s.own, false), coalesce(r.root_sha256, ''),
		       ARRAY(SELECT artifact_sha256::text FROM record_artifacts WHERE record_sha256 = r.sha256 ORDER BY artifact_sha256)
		FROM (SELECT * FROM events WHERE seq >= $1 ORDER BY seq LIMIT $2) e
		LEFT JOIN submissions s ON s.event = e.seq
		LEFT JOIN records r ON r.sha256 = s.record_sha256
		LEFT JOIN statements t ON t.event = e.seq
		LEFT JOIN keys k ON k.sha256 = coalesce(s.key_sha256, (SELECT sha256 FROM keys WHERE event = e.seq))
		LEFT JOIN publishers p ON p.id = k.publisher_id
		ORDER BY e.seq`, b.size, backfillRows)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (e ledger.Entry, err error) {
		var enrolment []byte
		err = row.Scan(&e.Kind, &e.Time, &e.Publisher, &e.Key, &enrolment, &e.Subject, &e.ID, &e.Evidence, &e.Own, &e.Outcome, &e.Artifacts)
		switch {
		case err != nil || e.Kind == ledger.KindRecord:
		case enrolment == nil:
			e.Key, e.Operator = "", true
		default:
			if bundle, err := signing.ParseBundle(enrolment); err == nil {
				e.Statement = bundle.StatementDigest()
			} else { // it still needs a name, by which an audit can fault it and the operator take it down
				e.Statement = records.Digest(enrolment)
				b.damaged = append(b.damaged, e.Statement)
			}
		}
		return e, err
	})
}

func (b *backfiller) restate(ctx context.Context, e ledger.Entry) error {
	if e.Kind == ledger.KindRecord {
		if err := b.link(ctx, &e); err != nil {
			return err
		}
	}
	b.rows.successions.add(&b.state.View, e, b.size)
	if err := b.state.Apply(e); err != nil {
		return err
	}
	_, err := b.addLeaf(e)
	return err
}

// link adds what only a record's file says. Only another harness's record could have a history then, and
// nothing judged it, so the links that today's rules allow are made, and the rest stay outside references.
// A damaged file makes none, since it must not keep the other records from being served.
func (b *backfiller) link(ctx context.Context, e *ledger.Entry) error {
	file, err := readRecordFiles(ctx, b, []string{e.Subject})
	if errors.Is(err, errDamaged) {
		b.damaged = append(b.damaged, e.Subject)
		return nil
	} else if err != nil {
		return err
	}
	record, err := records.Parse(file[0])
	if err != nil {
		return fmt.Errorf("record file %s: %w", e.Subject, err)
	}
	checked := &standard.Checked{Record: record, Level: e.Evidence}
	b.rows.likenesses.add(likenessOf(checked), b.size)
	e.Supersedes, _ = ledger.Link(*e, record.History.Supersedes, b.state.Named)
	if len(record.History.Corrections) == 0 || len(e.Supersedes) != 1 {
		return nil
	}
	predecessors, err := readRecordFiles(ctx, b, e.Supersedes)
	if err == nil {
		e.Correction, _ = checked.Corrects(file[0], predecessors)
	} else if !errors.Is(err, errDamaged) {
		return err
	}
	return nil
}
