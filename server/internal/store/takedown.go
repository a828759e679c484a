package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/records/ledger"
)

// A Removal is one file that a takedown removes.
type Removal struct {
	SHA256 string `json:"sha256"`
	Kind   string `json:"kind"` // "record", "artifact" or "statement"
	// Unavailable are the record files that relied on it, and can no longer be recomputed.
	Unavailable []string `json:"unavailable_sha256"`
	// Repeats are the record files that it corrects or that correct it, at any remove, which are not taken down with it.
	// They hold the same text, or quote it as what a field was.
	Repeats []string `json:"repeated_in_sha256" db:"-"`
	// Source is the file that a record was imported from, if that stays.
	Source string `json:"source_sha256,omitzero" db:"-"`
}

var errDryRun = errors.New("a dry run is rolled back")

// TakeDown removes the bytes of all the targets or of none. Each is a digest, or an id that one record has.
func (s *Store) TakeDown(ctx context.Context, targets []string, reason string, dryRun bool) (removed []Removal, err error) {
	err = s.write(ctx, func(tx *turn) (err error) {
		done := map[string]bool{}
		for _, target := range targets {
			r, err := findTarget(ctx, tx, target)
			if err == nil && !done[r.SHA256] {
				err = tx.takeDown(ctx, r, reason)
				removed, done[r.SHA256] = append(removed, r), true
			}
			if err != nil {
				return err
			}
		}
		for i, r := range removed {
			if removed[i].Repeats, err = findRepeats(ctx, tx, r.SHA256, slices.Collect(maps.Keys(done))); err != nil {
				return err
			}
			if removed[i].Source, err = findSource(ctx, tx, r.SHA256, slices.Collect(maps.Keys(done))); err != nil {
				return err
			}
		}
		if dryRun {
			return errDryRun
		}
		return nil
	})
	if err != nil && !errors.Is(err, errDryRun) {
		return nil, err
	}
	for _, r := range removed {
		if !dryRun && len(r.Unavailable) > 0 {
			_, _ = s.readAgain(ctx, r.Unavailable, func(error) {}) // the takedown stands, and a server reads what this could not
		}
	}
	return removed, nil
}

func findTarget(ctx context.Context, db querier, target string) (Removal, error) {
	rows, _ := db.Query(ctx, `
		SELECT sha256::text, 'record', ARRAY[sha256::text] FROM records WHERE sha256 = $1::text OR id = $1::text
		UNION ALL
		SELECT $1::text, 'artifact', array_agg(record_sha256::text ORDER BY record_sha256) FROM record_artifacts
		WHERE artifact_sha256 = $1::text HAVING count(*) > 0
		UNION ALL
		SELECT $1::text, 'statement', '{}' WHERE EXISTS (SELECT FROM log WHERE statement_sha256 = $1::text)`, target)
	matches, err := pgx.CollectRows(rows, pgx.RowToStructByPos[Removal])
	if err != nil {
		return Removal{}, err
	}
	var digests []string
	var exact Removal
	for _, r := range matches {
		// A record can give itself any id, but no digest. One file can be both a record and an import's source.
		if digests = append(digests, r.SHA256); r.SHA256 == target {
			exact = Removal{SHA256: target, Kind: cmp.Or(exact.Kind, r.Kind), Unavailable: append(r.Unavailable, exact.Unavailable...)}
		}
	}
	if exact.SHA256 != "" {
		return exact, nil
	}
	switch len(matches) {
	case 0:
		return Removal{}, fmt.Errorf("no record, artifact or statement is called %s; give a whole id or SHA-256", target)
	case 1:
		return matches[0], nil
	}
	return Removal{}, fmt.Errorf("%d record files have the id %s; name them by their SHA-256: %s", len(digests), target, strings.Join(digests, " "))
}

func findRepeats(ctx context.Context, db querier, digest string, but []string) (repeats []string, err error) {
	err = db.QueryRow(ctx, `
		WITH RECURSIVE chain (event) AS (
			SELECT event FROM submissions WHERE record_sha256 = $1
			UNION
			SELECT unnest(ARRAY[predecessor, successor]) FROM chain JOIN successions ON event IN (predecessor, successor) AND correction)
		SELECT ARRAY(SELECT DISTINCT record_sha256::text FROM chain JOIN submissions USING (event)
		             WHERE record_sha256 <> ALL($2::text[]) AND NOT taken_down(record_sha256) ORDER BY 1)`, digest, but).Scan(&repeats)
	return repeats, err
}

func findSource(ctx context.Context, db querier, digest string, but []string) (source string, err error) {
	err = db.QueryRow(ctx, `
		SELECT coalesce(min(artifact_sha256::text), '') FROM record_artifacts JOIN records ON sha256 = record_sha256
		WHERE sha256 = $1 AND evidence = 'reported' AND artifact_sha256 <> ALL($2::text[]) AND NOT taken_down(artifact_sha256)`, digest, but).Scan(&source)
	return source, err
}

// takeDown logs the takedown first, since Postgres allows these updates only then.
func (t *turn) takeDown(ctx context.Context, r Removal, reason string) error {
	view, err := takedownView(ctx, t, r.SHA256)
	if err != nil {
		return err
	}
	entry := ledger.Entry{Kind: ledger.KindTakedown, Operator: true, Subject: r.SHA256, Reason: reason}
	if err := t.QueryRow(ctx, `
		SELECT coalesce(min(artifact_sha256::text), '') FROM record_artifacts JOIN records ON sha256 = record_sha256
		WHERE artifact_sha256 = $1 AND evidence = 'reported'`, r.SHA256).Scan(&entry.Source); err != nil {
		return err
	}
	index, err := t.append(view, entry)
	t.batch.Queue(`INSERT INTO takedowns (sha256, event, reason) VALUES ($1, $2, $3)`, r.SHA256, index, reason)
	t.batch.Queue(`INSERT INTO losses (record_sha256, sha256) SELECT unnest($1::text[]), $2`, r.Unavailable, r.SHA256)
	queueBlanks(&t.batch, r.Unavailable)
	for _, blank := range []string{
		`UPDATE files SET size = 0, zstd = '' WHERE sha256 = $1`,
		`UPDATE records SET named = '', named_folded = '', search = '', summary = jsonb_build_object('id', id) WHERE sha256 = $1`,
		`UPDATE submissions SET bundle = '' WHERE record_sha256 = $1`,
		`UPDATE statements SET bundle = '', possession = NULL, reason = NULL WHERE event IN (SELECT seq FROM log WHERE statement_sha256 = $1)`,
	} {
		t.batch.Queue(blank, r.SHA256)
	}
	return err
}

// takedownView is the log's state as far as the removal of some files goes.
func takedownView(ctx context.Context, db querier, digests ...string) (*ledger.View, error) {
	batch, view := new(pgx.Batch), new(ledger.View)
	queueTakedownView(batch, view, digests)
	return view, db.SendBatch(ctx, batch).Close()
}

func queueTakedownView(batch *pgx.Batch, view *ledger.View, digests []string) {
	view.Takedowns = map[string]ledger.Entry{}
	batch.Queue(`SELECT sha256, happened_at, reason FROM takedowns JOIN events ON seq = event WHERE sha256 = ANY($1::text[])`, digests).
		Query(func(rows pgx.Rows) error {
			var e ledger.Entry
			_, err := pgx.ForEachRow(rows, []any{&e.Subject, &e.Time, &e.Reason}, func() error {
				view.Takedowns[e.Subject] = e
				return nil
			})
			return err
		})
}

// checkKept refuses the first of some digests that has been taken down.
func checkKept(ctx context.Context, db querier, digests ...string) error {
	view, err := takedownView(ctx, db, digests...)
	if err != nil {
		return err
	}
	return view.CheckKept(digests...)
}

// TakenDown reports whether err is for a file that has been taken down.
func TakenDown(err error) bool {
	refusal, ok := errors.AsType[*ledger.Refusal](err)
	return ok && refusal.Cause == ledger.TakenDown
}
