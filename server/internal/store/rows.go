package store

import (
	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
)

// columns are the rows of one statement, as an array for each column, since starting a statement costs Postgres more than a row does.
type columns [][]any

func (c *columns) add(row ...any) {
	if *c == nil {
		*c = make(columns, len(row))
	}
	for i, value := range row {
		(*c)[i] = append((*c)[i], value)
	}
}

// queue queues nothing for no rows.
func (c columns) queue(batch *pgx.Batch, sql string) {
	if c == nil {
		return
	}
	args := make([]any, len(c))
	for i, column := range c {
		args[i] = column
	}
	batch.Queue(sql, args...)
}

// recordRows are what some submissions add to each table but the log's.
type recordRows struct {
	files, records, artifacts, traces, submissions columns

	stale       []string // the record files whose notes are to be replaced
	notes       noteRows
	accounts    accountRows
	successions successionRows
	likenesses  likenessRows
}

// add adds a submission, and its record too unless that is held.
func (r *recordRows) add(d *Draft, event int64, held bool) {
	e := d.entry
	r.submissions.add(event, e.Subject, e.Key, e.Own, d.Bundle, d.Signer.publisherID)
	r.likenesses.add(d.likeness, event)
	for _, f := range d.artifacts {
		r.files.add(f.SHA256, f.Size, f.zstd)
		r.artifacts.add(e.Subject, f.SHA256)
	}
	if held {
		if len(d.artifacts) > 0 { // a third party may have submitted it without its source, which findings draw on
			r.stale = append(r.stale, e.Subject)
			r.notes.add(e.Subject, d.note)
		}
		return
	}
	r.files.add(e.Subject, d.file.Size, d.file.zstd)
	r.records.add(e.Subject, event, e.Evidence, e.Outcome, d.named, api.Fold(d.named), d.search, d.summary)
	r.notes.add(e.Subject, d.note)
	r.accounts.add(d)
	for _, reached := range d.Checked.Evidence.Reached() {
		for _, trace := range reached.Outcome.TraceSHA256 {
			r.traces.add(trace, reached.Root, d.Signer.publisherID)
		}
	}
}

// queue puts each table after those that it refers to or reads.
func (r *recordRows) queue(batch *pgx.Batch) {
	r.files.queue(batch, `INSERT INTO files (sha256, size, zstd) SELECT * FROM unnest($1::text[], $2::integer[], $3::bytea[]) ON CONFLICT DO NOTHING`)
	r.records.queue(batch, `
		INSERT INTO records (sha256, event, evidence, root_sha256, named, named_folded, search, summary)
		SELECT sha256, event, evidence, nullif(root, ''), named, folded, search, summary
		FROM unnest($1::text[], $2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::jsonb[])
		AS new (sha256, event, evidence, root, named, folded, search, summary)`)
	r.artifacts.queue(batch, `
		INSERT INTO record_artifacts (record_sha256, artifact_sha256) SELECT * FROM unnest($1::text[], $2::text[]) ON CONFLICT DO NOTHING`)
	r.traces.queue(batch, `
		INSERT INTO traces (sha256, root_sha256, publisher_id) SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[]) ON CONFLICT DO NOTHING`)
	r.submissions.queue(batch, `
		INSERT INTO submissions (event, record_sha256, key_sha256, own, bundle, publisher_id, place)
		SELECT *, (SELECT event FROM records WHERE sha256 = new.record)
		FROM unnest($1::bigint[], $2::text[], $3::text[], $4::boolean[], $5::bytea[], $6::bigint[]) AS new (event, record)`)
	if r.stale != nil {
		queueBlanks(batch, r.stale)
	}
	r.notes.queue(batch)
	r.accounts.queue(batch)
	r.successions.queue(batch)
	r.likenesses.queue(batch)
}
