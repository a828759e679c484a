package store

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

// runDigest stands for all that a record must share with an announcement to count for it.
func runDigest(publisher, runID, protocol, plan, setup string) string {
	return records.Digest([]byte(strings.Join([]string{runID, protocol, plan, setup, publisher}, " ")))
}

func (t *turn) announce(ctx context.Context, a *records.Announcement, e ledger.Entry) error {
	view, err := keyView(ctx, t, e.Key)
	if err != nil {
		return err
	}
	index, err := t.append(view, e)
	t.batch.Queue(`INSERT INTO announcements (event, key_sha256, publisher_id, run) SELECT $1, sha256, publisher_id, $3 FROM keys WHERE sha256 = $2`,
		index, e.Key, runDigest(e.Publisher, a.RunID, a.ProtocolSHA256, e.Subject, a.SetupSHA256))
	return err
}

type accountRows struct{ columns }

func (r *accountRows) add(d *Draft) {
	if e := d.Checked.Evidence; e != nil {
		o := e.Outcome
		r.columns.add(d.file.SHA256, runDigest(d.Signer.Publisher, o.RunID, o.ProtocolSHA256, o.PlanSHA256, e.RunSetup()), o.Cell.ID(), e.Status(), e.Root)
	}
}

// queue notes those of the records whose runs have been announced, after their artifacts have been queued.
// Evidence dates from the first record to carry it, so a correction cannot pass for a result that came later.
func (r accountRows) queue(batch *pgx.Batch) {
	r.columns.queue(batch, `
		INSERT INTO accounts (record_sha256, run, cell, cell_status, since)
		SELECT record, run, cell, status, (SELECT min(event) FROM record_artifacts JOIN records ON sha256 = record_sha256 WHERE artifact_sha256 = new.root)
		FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::text[]) AS new (record, run, cell, status, root)
		WHERE (SELECT true FROM announcements WHERE run = new.run LIMIT 1)`)
}

type announcementRow struct {
	api.Announced
	bundle []byte
}

func (s *Store) findAnnouncements(ctx context.Context, condition string, args ...any) ([]announcementRow, error) {
	rows, _ := s.pool.Query(ctx, `
		SELECT l.statement_sha256, p.name, a.event, e.happened_at, t.bundle,
		       EXISTS (SELECT FROM revocations WHERE key_sha256 = a.key_sha256 AND compromised_at <= e.happened_at)
		FROM announcements a JOIN publishers p ON p.id = a.publisher_id
		JOIN log l ON l.seq = a.event JOIN events e ON e.seq = a.event JOIN statements t ON t.event = a.event
		WHERE `+condition, args...)
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (a announcementRow, err error) {
		err = row.Scan(&a.Statement, &a.Publisher, &a.LogIndex, &a.Time, &a.bundle, &a.KeyCompromised)
		a.Time, a.TakenDown = a.Time.UTC(), len(a.bundle) == 0
		return a, err
	})
}

// Announced returns the first announcement that a record counts for, or nil.
func (s *Store) Announced(ctx context.Context, r Record) (*api.Announced, error) {
	rows, err := s.findAnnouncements(ctx, `a.event = (
		SELECT min(event) FROM accounts JOIN announcements USING (run) WHERE record_sha256 = $1 AND event < since)`, r.SHA256)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0].Announced, nil
}

// Announcement accounts for each cell of the announcement that has a digest.
func (s *Store) Announcement(ctx context.Context, digest string) (api.Announcement, error) {
	rows, err := s.findAnnouncements(ctx, `l.statement_sha256 = $1::text`, digest)
	switch {
	case err != nil:
		return api.Announcement{}, err
	case len(rows) == 0:
		return api.Announcement{}, ErrNotFound
	case rows[0].TakenDown:
		return api.Announcement{}, checkKept(ctx, s.pool, digest)
	}
	return s.account(ctx, rows[0])
}

// Announcements returns up to limit of those after an index of the log, of one publisher unless that is "".
func (s *Store) Announcements(ctx context.Context, publisher string, after int64, limit int) (api.Announcements, error) {
	return s.announcementPage(ctx, publisher, `a.event > $1`, `ASC`, after, limit)
}

// AnnouncementsBefore is [Store.Announcements] backwards: newest first, with the "before" of the next page.
func (s *Store) AnnouncementsBefore(ctx context.Context, publisher string, before int64, limit int) (api.Announcements, error) {
	return s.announcementPage(ctx, publisher, `a.event < $1`, `DESC`, before, limit)
}

func (s *Store) announcementPage(ctx context.Context, publisher, condition, direction string, from int64, limit int) (page api.Announcements, err error) {
	args := []any{from, limit + 1}
	if publisher != "" {
		condition, args = condition+` AND a.publisher_id = (SELECT id FROM publishers WHERE folded = $3)`, append(args, api.Fold(publisher))
	}
	rows, err := s.findAnnouncements(ctx, condition+` ORDER BY a.event `+direction+` LIMIT $2`, args...)
	if len(rows) > limit {
		rows, page.Next = rows[:limit], &rows[limit-1].LogIndex
	}
	for _, row := range rows {
		a := api.Announcement{Announced: row.Announced}
		if !row.TakenDown {
			if a, err = s.account(ctx, row); err != nil {
				return page, err
			}
		}
		a.Cells = nil
		page.Announcements = append(page.Announcements, a)
	}
	return page, err
}

func (s *Store) account(ctx context.Context, row announcementRow) (api.Announcement, error) {
	said, err := row.read()
	if err != nil {
		return api.Announcement{}, fmt.Errorf("statement %s is damaged in the database: %s", row.Statement, err.Error()) // no fault of the request
	}
	accounts, err := s.accounts(ctx, row.LogIndex)
	var cells []api.Account
	for _, cell := range standard.Cells(said.Plan) {
		account, held := accounts[cell.ID()]
		if !held {
			account = api.Account{Cell: cell.ID(), Status: api.Missing}
		}
		cells = append(cells, account)
	}
	return api.NewAnnouncement(row.Announced, said, cells), err
}

// read takes what was announced from the statement itself, so that a takedown leaves no copy.
func (a announcementRow) read() (*records.Announcement, error) {
	bundle, err := signing.ParseBundle(a.bundle)
	if err != nil {
		return nil, err
	}
	statement, err := bundle.Unverified() // it was verified as it came
	if err != nil {
		return nil, err
	}
	act, err := records.ParseAct(statement.PredicateType, statement.Predicate)
	said, ok := act.(*records.Announcement)
	if err == nil && (!ok || bundle.StatementDigest() != a.Statement) {
		err = fmt.Errorf("it is not the announcement of entry %d", a.LogIndex)
	}
	return said, err
}

// accounts gives, by cell, the records that count for the announcement at an index of the log.
// A cell's first result stands, so that a second go at it cannot hide a failure.
func (s *Store) accounts(ctx context.Context, announcement int64) (map[string]api.Account, error) {
	var (
		accounts               = map[string]api.Account{}
		firstRoot              = map[string]string{}
		cell, status, root     string
		r                      api.AccountedRecord
		withdrawn, unavailable bool
	)
	rows, _ := s.pool.Query(ctx, `
		SELECT c.cell, c.cell_status, r.root_sha256, r.id, r.sha256, `+isWithdrawn+`, `+isUnavailable+`,
		       coalesce((SELECT next.record_sha256 FROM successions JOIN submissions next ON next.event = successor WHERE predecessor = s.event), '')
		FROM announcements a JOIN accounts c ON c.run = a.run AND c.since > a.event
		JOIN records r ON r.sha256 = c.record_sha256 JOIN submissions s ON s.event = r.event
		WHERE a.event = $1 ORDER BY r.event`, announcement)
	_, err := pgx.ForEachRow(rows, []any{&cell, &status, &root, &r.ID, &r.SHA256, &withdrawn, &unavailable, &r.Successor}, func() error {
		r.State, r.Evidence = ledger.Record{Successor: r.Successor, Withdrawn: withdrawn}.State(), standard.Recomputed
		if unavailable {
			r.Evidence = standard.Unavailable
		}
		if status == standard.Measured {
			status = api.Published
		}
		account, seen := accounts[cell]
		if !seen {
			account, firstRoot[cell] = api.Account{Cell: cell, Status: status}, root
		}
		if root == firstRoot[cell] {
			account.State = r.State
		}
		account.Records = append(account.Records, r)
		accounts[cell] = account
		return nil
	})
	return accounts, err
}
