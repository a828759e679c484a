package store

import (
	"context"
	"fmt"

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
		for state := ledger.NewState(); ; {
			entries, err := earlyEntries(ctx, tx)
			if err != nil || len(entries) == 0 {
				return err
			}
			for _, e := range entries {
				if err := tx.restate(ctx, state, e); err != nil {
					return err
				}
			}
			if err := tx.flush(ctx); err != nil {
				return err
			}
		}
	})
}

// earlyEntries gives the next events that the log lacks, as entries with no history.
func earlyEntries(ctx context.Context, tx *turn) ([]ledger.Entry, error) {
	rows, _ := tx.Query(ctx, `
		SELECT e.kind, e.happened_at, p.name, k.sha256, t.bundle,
		       coalesce(r.sha256, k.sha256), coalesce(r.id, ''), coalesce(r.evidence, ''), coalesce(s.own, false), coalesce(r.root_sha256, ''),
		       ARRAY(SELECT artifact_sha256::text FROM record_artifacts WHERE record_sha256 = r.sha256 ORDER BY artifact_sha256)
		FROM (SELECT * FROM events WHERE seq >= $1 ORDER BY seq LIMIT $2) e
		LEFT JOIN submissions s ON s.event = e.seq
		LEFT JOIN records r ON r.sha256 = s.record_sha256
		LEFT JOIN statements t ON t.event = e.seq
		LEFT JOIN keys k ON k.sha256 = coalesce(s.key_sha256, (SELECT sha256 FROM keys WHERE event = e.seq))
		LEFT JOIN publishers p ON p.id = k.publisher_id
		ORDER BY e.seq`, tx.size, backfillRows)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (e ledger.Entry, err error) {
		var enrolment []byte
		err = row.Scan(&e.Kind, &e.Time, &e.Publisher, &e.Key, &enrolment, &e.Subject, &e.ID, &e.Evidence, &e.Own, &e.Outcome, &e.Artifacts)
		switch {
		case err != nil || e.Kind == ledger.KindRecord:
		case enrolment == nil:
			e.Key, e.Operator = "", true
		default:
			var bundle *signing.Bundle
			if bundle, err = signing.ParseBundle(enrolment); err == nil {
				e.Statement = bundle.StatementDigest()
			}
		}
		return e, err
	})
}

// restate logs an early event. Only another harness's record could have a history then, and nothing
// judged it, so the links that today's rules allow are made, and the rest stay outside references.
func (t *turn) restate(ctx context.Context, state *ledger.State, e ledger.Entry) error {
	if e.Kind == ledger.KindRecord {
		file, err := readRecordFiles(ctx, t, []string{e.Subject})
		if err != nil {
			return err
		}
		record, err := records.Parse(file[0])
		if err != nil {
			return fmt.Errorf("record file %s: %w", e.Subject, err)
		}
		checked := &standard.Checked{Record: record, Level: e.Evidence}
		likenessOf(checked).queue(&t.batch, t.size)
		e.Supersedes, _ = ledger.Link(e, record.History.Supersedes, state.Named)
		if len(record.History.Corrections) > 0 && len(e.Supersedes) == 1 {
			predecessors, err := readRecordFiles(ctx, t, e.Supersedes)
			if err != nil {
				return err
			}
			e.Correction, _ = checked.Corrects(file[0], predecessors)
		}
	}
	queueSuccessions(&t.batch, &state.View, e, t.size)
	if err := state.Apply(e); err != nil {
		return err
	}
	_, err := t.addLeaf(ctx, e)
	return err
}
