package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/catalogue"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

const notesPerTurn = 100

// lastRevision is read in a turn, so revisions rise in the order of commit.
const lastRevision = `(SELECT coalesce(max(revision), 0) FROM catalogue)`

// A note is a record's row of the catalogue.
type note struct {
	notes, samples []byte
	losses         int // the takedowns that the record had suffered when it was read
}

func noteOf(c *standard.Checked) (note, error) {
	notes, samples := catalogue.Note(c)
	encoded, err := json.Marshal(notes, jsontext.AllowInvalidUTF8(true))
	return note{notes: encoded, samples: samples}, err
}

type noteRows struct{ columns }

func (r *noteRows) add(digest string, n note) {
	r.columns.add(digest, catalogue.Version, n.notes, n.samples, n.losses)
}

// queue never undoes a later version's work, nor brings back what a takedown has removed since a record was read.
func (r noteRows) queue(batch *pgx.Batch) {
	r.columns.queue(batch, `
		INSERT INTO catalogue (place, version, revision, notes, samples)
		SELECT (SELECT event FROM records WHERE sha256 = record), version, `+lastRevision+` + nth, notes, coalesce(samples, '')
		FROM unnest($1::text[], $2::integer[], $3::bytea[], $4::bytea[], $5::bigint[]) WITH ORDINALITY AS new (record, version, notes, samples, losses, nth)
		WHERE new.losses = (SELECT count(*) FROM losses WHERE record_sha256 = record)
		ON CONFLICT (place) DO UPDATE SET version = excluded.version, revision = excluded.revision, notes = excluded.notes, samples = excluded.samples
		WHERE catalogue.version < excluded.version`)
}

// queueBlanks empties the notes of some record files, since findings quote records and their evidence.
func queueBlanks(batch *pgx.Batch, digests []string) {
	batch.Queue(`UPDATE catalogue SET version = 0, notes = '', samples = '' WHERE place IN (SELECT event FROM records WHERE sha256 = ANY($1::text[]))`, digests)
}

// remind tells [Store.Unread] of a record that has no notes.
func (s *Store) remind() {
	select {
	case s.unread <- struct{}{}:
	default:
	}
}

// Unread is signalled when the catalogue finds a record with no notes, as one from an older server that is still running.
func (s *Store) Unread() <-chan struct{} { return s.unread }

// ReadAll notes every record that this version has not, newest first, and returns how many. Servers may do so at once,
// and go on serving: a record keeps its old notes until it has new ones. One that cannot be read is passed to damaged.
func (s *Store) ReadAll(ctx context.Context, damaged func(error)) (int, error) {
	return s.readAgain(ctx, nil, damaged)
}

// readAgain is [Store.ReadAll] for only some record files, unless those are nil.
func (s *Store) readAgain(ctx context.Context, only []string, damaged func(error)) (read int, err error) {
	type unread struct {
		Place  int64
		SHA256 string
		Losses int
	}
	for before := int64(1) << 62; ; {
		rows, _ := s.pool.Query(ctx, `
			SELECT r.event, r.sha256, (SELECT count(*) FROM losses WHERE record_sha256 = r.sha256)
			FROM records r LEFT JOIN catalogue c ON c.place = r.event
			WHERE r.event < $1 AND coalesce(c.version, 0) < $2 AND ($3::text[] IS NULL OR r.sha256 = ANY($3))
			ORDER BY r.event DESC LIMIT $4`, before, catalogue.Version, only, notesPerTurn)
		due, err := pgx.CollectRows(rows, pgx.RowToStructByPos[unread])
		if err != nil || len(due) == 0 {
			return read, err
		}
		var notes noteRows
		noted := 0
		for _, r := range due {
			n, err := s.read(ctx, r.SHA256, r.Losses > 0)
			switch {
			case err == nil:
				n.losses = r.Losses
				notes.add(r.SHA256, n)
				noted++
			case Unavailable(err) || ctx.Err() != nil:
				return read, err
			case !TakenDown(err): // since it was chosen, and its takedown reads it again
				damaged(fmt.Errorf("record file %s: %w", r.SHA256, err))
			}
		}
		if err := s.write(ctx, func(tx *turn) error { notes.queue(&tx.batch); return nil }); err != nil {
			return read, err
		}
		read, before = read+noted, due[len(due)-1].Place
	}
}

// read notes a stored record. One that has lost some of its evidence is read without any.
func (s *Store) read(ctx context.Context, digest string, unavailable bool) (n note, err error) {
	defer func() {
		if cause := recover(); cause != nil { // no request is there to take the blame, and one record must not stop a server
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	source := func(digest string) ([]byte, error) {
		f, err := s.File(ctx, digest)
		if err != nil {
			return nil, err
		}
		return s.Read(ctx, f)
	}
	data, err := source(digest)
	if TakenDown(err) && unavailable {
		return note{notes: []byte("{}")}, nil
	} else if err != nil {
		return n, err
	}
	checked := &standard.Checked{Level: standard.Unavailable}
	if unavailable {
		checked.Record, err = records.Parse(data)
	} else {
		checked, err = s.check(ctx, digest, data)
	}
	if err != nil {
		return n, err
	}
	return noteOf(checked)
}

// check derives a record again from just the artifacts that came with it.
func (s *Store) check(ctx context.Context, digest string, data []byte) (*standard.Checked, error) {
	files, err := s.Artifacts(ctx, digest)
	evidence := records.Artifacts{}
	for _, f := range files {
		var unread error
		evidence[f.SHA256], unread = s.Read(ctx, f)
		err = errors.Join(err, unread)
	}
	if err != nil {
		return nil, err
	}
	return standard.Check(data, evidence.Get)
}
