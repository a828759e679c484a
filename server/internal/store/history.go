package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// History returns a record with up to most of those that led to it, and as many that followed it.
func (s *Store) History(ctx context.Context, r Record, most int) (h api.History, err error) {
	// Each walk gives the nearest first, and goes no further than its limit.
	var earlier, later []int64
	err = s.pool.QueryRow(ctx, `
		WITH RECURSIVE
		earlier (event) AS (SELECT predecessor FROM successions WHERE successor = $1
		                    UNION ALL SELECT predecessor FROM successions JOIN earlier ON successor = event),
		later (event) AS (SELECT successor FROM successions WHERE predecessor = $1
		                  UNION ALL SELECT successor FROM successions JOIN later ON predecessor = event)
		SELECT ARRAY(SELECT event FROM earlier LIMIT $2), ARRAY(SELECT event FROM later LIMIT $2)`, r.LogIndex, most+1).Scan(&earlier, &later)
	if err != nil {
		return h, err
	}
	h.Truncated = max(len(earlier), len(later)) > most
	submissions := slices.Concat(earlier[:min(most, len(earlier))], []int64{r.LogIndex}, later[:min(most, len(later))])
	// A copy that its author has since taken over keeps its place in the copier's chain.
	rows, _ := s.pool.Query(ctx, selectSubmissions+`
		JOIN submissions link ON link.record_sha256 = r.sha256 WHERE link.event = ANY($1) AND `+stands+` ORDER BY link.event`, submissions)
	chain, err := collectRecords(rows)
	if err == nil {
		h.Records, err = s.revisions(ctx, chain)
	}
	return h, err
}

// Fate says what a record replaced, and what has been done to it.
func (s *Store) Fate(ctx context.Context, r Record) (api.Fate, error) {
	revisions, err := s.revisions(ctx, []Record{r})
	if err != nil {
		return api.Fate{}, err
	}
	return revisions[0].Fate, nil
}

// revisions adds each record's fate. It leaves out what has happened since the record was read, so that the two agree.
func (s *Store) revisions(ctx context.Context, chain []Record) ([]api.Revision, error) {
	var (
		revisions                   = make([]api.Revision, len(chain))
		fates                       = map[int64]*api.Fate{} // by submission
		all, withdrawn, unavailable []int64
	)
	for i, r := range chain {
		revisions[i].Row, fates[r.LogIndex], all = r.Row, &revisions[i].Fate, append(all, r.LogIndex)
		if r.State == ledger.Withdrawn {
			withdrawn = append(withdrawn, r.LogIndex)
		}
		if r.Evidence == standard.Unavailable {
			unavailable = append(unavailable, r.LogIndex)
		}
	}

	var (
		batch      pgx.Batch
		submission int64
		correction bool
		n          api.Notice
	)
	each := func(sql string, submissions []int64, into []any, note func(*api.Fate)) {
		batch.Queue(sql, submissions).Query(func(rows pgx.Rows) error {
			n = api.Notice{}
			_, err := pgx.ForEachRow(rows, append([]any{&submission}, into...), func() error {
				n.Time = n.Time.UTC()
				note(fates[submission])
				return nil
			})
			return err
		})
	}
	each(`SELECT successor, s.record_sha256, correction FROM successions JOIN submissions s ON s.event = predecessor
		WHERE successor = ANY($1) ORDER BY s.record_sha256`,
		all, []any{&n.Subject, &correction},
		func(f *api.Fate) { f.Supersedes, f.Correction = append(f.Supersedes, n.Subject), correction })
	each(`SELECT s.event, w.event, e.happened_at, s.record_sha256, coalesce(t.reason, ''), statement_at(w.event),
		       EXISTS (SELECT FROM revocations WHERE key_sha256 = w.key_sha256 AND compromised_at <= e.happened_at)
		FROM withdrawals w JOIN submissions s ON s.event = w.submission JOIN events e ON e.seq = w.event JOIN statements t ON t.event = w.statement
		WHERE w.submission = ANY($1)`,
		withdrawn, []any{&n.LogIndex, &n.Time, &n.Subject, &n.Reason, &n.Statement, &n.KeyCompromised},
		func(f *api.Fate) { f.Withdrawal = new(n) })
	each(`SELECT s.event, t.event, e.happened_at, t.sha256, t.reason
		FROM submissions s JOIN losses l USING (record_sha256) JOIN takedowns t USING (sha256) JOIN events e ON e.seq = t.event
		WHERE s.event = ANY($1) ORDER BY t.event`,
		unavailable, []any{&n.LogIndex, &n.Time, &n.Subject, &n.Reason},
		func(f *api.Fate) { f.Takedowns = append(f.Takedowns, n) })
	return revisions, s.pool.SendBatch(ctx, &batch).Close()
}

// A Dossier names what a stranger needs, beside a record's own files, to learn its fate without the server.
type Dossier struct {
	Predecessor string   // the file that it corrects, or ""
	Keys        []string // its own, the one that withdrew it, and any that signed the rotation to those
	Statements  []string // the enrolments of the first two, and the withdrawal
	Entries     []int64  // about the record, those two keys and those files, in order
}

// Dossier reads all of it at one moment.
func (s *Store) Dossier(ctx context.Context, r Record) (d Dossier, err error) {
	err = s.pool.QueryRow(ctx, `
		WITH withdrawal AS (SELECT * FROM withdrawals WHERE submission = $1),
		signers AS (SELECT * FROM keys WHERE sha256 = ANY(ARRAY[$3::sha256, (SELECT key_sha256 FROM withdrawal)])),
		signed AS (SELECT statement_sha256 AS sha256 FROM log
		           WHERE seq = ANY(ARRAY(SELECT event FROM signers UNION SELECT event FROM withdrawal)) AND statement_sha256 IS NOT NULL),
		corrected AS (SELECT record_sha256 AS sha256 FROM successions JOIN submissions ON event = predecessor WHERE successor = $1 AND correction),
		files AS (SELECT sha256 FROM losses WHERE record_sha256 = $2 UNION SELECT sha256 FROM signed UNION SELECT sha256 FROM corrected)
		SELECT coalesce((SELECT sha256 FROM corrected), ''),
			ARRAY(SELECT sha256::text FROM signers UNION SELECT replaces FROM signers WHERE replaces IS NOT NULL),
			ARRAY(SELECT sha256::text FROM signed), ARRAY(
			SELECT $1 UNION SELECT successor FROM successions WHERE predecessor = $1
			UNION SELECT event FROM withdrawal
			UNION SELECT event FROM signers
			UNION SELECT event FROM revocations WHERE key_sha256 IN (SELECT sha256 FROM signers)
			UNION SELECT event FROM takedowns WHERE sha256 IN (SELECT sha256 FROM files)
			ORDER BY 1)`, r.LogIndex, r.SHA256, r.KeyDigest).Scan(&d.Predecessor, &d.Keys, &d.Statements, &d.Entries)
	return d, err
}
