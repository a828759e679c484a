package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
)

// A Verdict is what became of a draft: a receipt, less the proof, or else why it was not stored.
type Verdict struct {
	Receipt api.Receipt
	Created bool
	Err     error
}

// Publish stores each draft of a group whole or not at all, and returns their verdicts once they are durable.
// For a file that is already here it stores nothing and gives the earlier receipt, unless the publisher
// that the file names is following a third party. The tail may lack what was stored, and is only a shortcut.
func (s *Store) Publish(ctx context.Context, g Group) ([]Verdict, Tail) {
	verdicts, tail, err := s.publish(ctx, g.drafts)
	if err == nil {
		return verdicts, tail
	}
	for i, d := range g.drafts {
		switch {
		case len(g.drafts) > 1 && !Unavailable(err) && ctx.Err() == nil: // what Postgres refuses of one must not fail the rest
			alone, _ := s.Publish(ctx, Group{drafts: []*Draft{d}})
			verdicts[i] = alone[0]
		case verdicts[i].Err == nil || len(g.drafts) > 1:
			verdicts[i] = Verdict{Err: err}
		}
	}
	return verdicts, Tail{}
}

func (s *Store) publish(ctx context.Context, drafts []*Draft) (verdicts []Verdict, tail Tail, err error) {
	verdicts = make([]Verdict, len(drafts))
	p := new(publishing)
	err = s.write(ctx, func(tx *turn) error {
		p.turn = tx
		for i, d := range drafts {
			v := &verdicts[i]
			v.Receipt, v.Created, v.Err = p.add(ctx, d) // a failed query fails the commit too
		}
		p.rows.queue(&tx.batch)
		if tx.size > tx.tail.first {
			tail = tx.tail
		}
		return nil
	}, p.reads(drafts)...)
	return verdicts, tail, err
}

// A publishing is the turn of a group.
type publishing struct {
	*turn
	known ledger.View // the keys and takedowns that bear on the group
	held  []string    // its record files that are already here
	rows  recordRows
}

// reads fill in what is known and held.
func (p *publishing) reads(drafts []*Draft) []*pgx.QueuedQuery {
	var subjects, signers, files []string
	for _, d := range drafts {
		subjects, signers, files = append(subjects, d.entry.Subject), append(signers, d.entry.Key), append(files, d.files()...)
	}
	var batch pgx.Batch
	queueKeyView(&batch, &p.known, signers)
	queueTakedownView(&batch, &p.known, files)
	batch.Queue(`SELECT ARRAY(SELECT sha256::text FROM records WHERE sha256 = ANY($1::text[]))`, subjects).
		QueryRow(func(row pgx.Row) error { return row.Scan(&p.held) })
	return batch.QueuedQueries
}

// add leaves nothing in the turn of a draft that it refuses.
func (p *publishing) add(ctx context.Context, d *Draft) (receipt api.Receipt, created bool, err error) {
	if err := p.known.CheckKept(d.files()...); err != nil {
		return receipt, false, err
	}
	held := slices.Contains(p.held, d.entry.Subject)
	if held {
		// The signer's own submission of the file, or else the one that stands.
		r, err := scanRecord(p.QueryRow(ctx, selectSubmissions+`
			WHERE r.sha256 = $1 ORDER BY p.name = $2 DESC, s.own DESC LIMIT 1`, d.entry.Subject, d.entry.Publisher))
		if err != nil || r.own || !d.entry.Own {
			return api.Receipt{ID: r.ID, Publication: r.Publication}, false, err
		}
	}
	e, view, err := p.judge(ctx, d)
	if err != nil {
		return receipt, false, err
	}
	event, err := p.append(view, e)
	if err != nil {
		return receipt, false, err
	}
	p.rows.add(d, event, held)
	p.rows.successions.add(view, e, event)
	return api.Receipt{ID: e.ID, Publication: api.Publication{
		SHA256:      e.Subject,
		Evidence:    e.Evidence,
		Publisher:   d.named,
		SubmittedBy: e.Publisher,
		Claimed:     d.named != "" && !e.Own,
		KeyDigest:   e.Key,
		PublishedAt: p.now,
		LogIndex:    event,
	}}, true, nil
}

// judge gives the draft's entry, if that may come next, and as much of the log's state as it mentions.
func (p *publishing) judge(ctx context.Context, d *Draft) (e ledger.Entry, view *ledger.View, err error) {
	e, history := d.entry, d.Checked.Record.History
	if err := p.known.Keys[e.Key].CheckSigner(e.Key, e.Publisher); err != nil {
		return e, nil, err
	}
	named, err := namedRecords(ctx, p, history.Supersedes)
	if err != nil {
		return e, nil, err
	}
	links, err := ledger.Link(e, history.Supersedes, named.lookup)
	switch {
	case err != nil:
		return e, nil, err
	case len(history.Corrections) > 0 && !slices.Equal(links, e.Supersedes):
		return e, nil, conflict("/history/supersedes", "the records that it names changed while it was being checked; submit it again")
	case d.miscorrected != nil:
		return e, nil, d.miscorrected
	}
	e.Supersedes, view = links, &ledger.View{Keys: p.known.Keys, Records: named.byFile()}
	if e.Outcome != "" {
		holder, err := scanRecord(p.QueryRow(ctx, selectSubmissions+` WHERE r.root_sha256 = $1 ORDER BY r.event DESC LIMIT 1`, e.Outcome))
		if err == nil {
			view.Outcomes, view.Records[holder.SHA256] = map[string]string{e.Outcome: holder.SHA256}, holder.logged()
		} else if !errors.Is(err, ErrNotFound) {
			return e, nil, err
		}
	}
	if err := view.Check(e); err != nil { // a second file of one outcome is told so, and not that its traces are taken
		return e, nil, err
	}
	return e, view, d.checkTraces(ctx, p.turn)
}

// checkTraces refuses traces that are already another outcome's, so that a copy cannot pass as a second measurement.
func (d *Draft) checkTraces(ctx context.Context, tx *turn) error {
	own := d.Checked.Evidence
	for _, e := range own.Reached() {
		for i, trace := range e.Outcome.TraceSHA256 {
			var root, publisher string
			err := tx.QueryRow(ctx, `
				SELECT t.root_sha256, p.name FROM traces t JOIN publishers p ON p.id = t.publisher_id
				WHERE t.sha256 = $1 AND (t.root_sha256 <> $2 OR t.publisher_id <> $3)`,
				trace, e.Root, d.Signer.publisherID).Scan(&root, &publisher)
			if errors.Is(err, pgx.ErrNoRows) {
				continue
			} else if err != nil {
				return err
			}
			field := fmt.Sprintf("/adaptive_cell/attempts/%d/sha256", i)
			if e == own.Limit {
				field = "/adaptive_cell/limit_reference"
			} else if e != own {
				field = "/scenario/experiment"
			}
			return conflict(field, "trace %s is already published by %q, for outcome %s; one measurement is published once, so measure the cell again",
				trace, publisher, root)
		}
	}
	return nil
}
