package store

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/catalogue"
	"github.com/assaybench/assay/standard/names"
)

const indexRows = 2000 // read at a time

// A mark is a state of the database. Nothing that a catalogue holds can change without one of these numbers rising.
type mark struct {
	size     int64  // of the log
	last     []byte // the hashes of its last entry
	revision int64  // the catalogue's highest
}

// An index is a catalogue that is no older than its mark. It is only a cache, so servers need not know of each other.
type index struct {
	*catalogue.Catalogue
	mark
}

// GroupNames sets the table by which [Store.Catalogue] groups names. Call it before that.
func (s *Store) GroupNames(table *names.Table) { s.names = table }

// Catalogue returns the catalogue, with all that any server had committed when it was called.
func (s *Store) Catalogue(ctx context.Context) (*catalogue.Catalogue, error) {
	held := s.index.Load()
	now, extends, err := s.markSince(ctx, held.mark)
	if err != nil || held.Catalogue != nil && extends && now.size == held.size && now.revision == held.revision {
		return held.Catalogue, err
	}
	if err := s.indexing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.indexing.Release(1)
	return s.catchUp(ctx)
}

// Indexed tells one state of the catalogue from every other.
type Indexed struct {
	LogSize, Revision int64
	LastEntry, Names  string // digests
}

// Indexed is the state that the catalogue was last brought up to.
func (s *Store) Indexed() Indexed {
	held := s.index.Load()
	return Indexed{held.size, held.revision, hex.EncodeToString(held.last), s.names.Digest()}
}

// markSince reads the database's mark, and whether that follows an earlier one. After a restore or a failover it may not.
func (s *Store) markSince(ctx context.Context, earlier mark) (now mark, extends bool, err error) {
	var then []byte
	err = s.pool.QueryRow(ctx, `
		SELECT `+logSize+`, (SELECT hashes FROM log ORDER BY seq DESC LIMIT 1), `+lastRevision+`, (SELECT hashes FROM log WHERE seq = $1)`,
		earlier.size-1).Scan(&now.size, &now.last, &now.revision, &then)
	return now, bytes.Equal(then, earlier.last) && now.revision >= earlier.revision, err
}

// catchUp reads the mark before the records, so whatever changes meanwhile is read again the next time.
func (s *Store) catchUp(ctx context.Context) (*catalogue.Catalogue, error) {
	held := s.index.Load()
	now, extends, err := s.markSince(ctx, held.mark)
	if err != nil {
		return nil, err
	}
	sql, args := changedPlaces, []any{pgx.QueryExecModeCacheDescribe, held.size, held.revision} // a plan for any size would scan
	if held.Catalogue == nil || !extends {
		held, sql, args = &index{Catalogue: catalogue.New(s.names, s.entries)}, `SELECT event FROM records ORDER BY event`, nil
	}
	rows, _ := s.pool.Query(ctx, sql, args...)
	places, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return nil, err
	}
	for part := range slices.Chunk(places, indexRows) {
		entries, err := s.entries(ctx, part)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if held.Put(e); e.Pending {
				s.remind()
			}
		}
	}
	s.index.Store(&index{held.Catalogue, now})
	return held.Catalogue, nil
}

// changedPlaces finds the records that were touched by the log's entries from $1 on, or read since revision $2.
const changedPlaces = `
	SELECT place FROM submissions WHERE event = ANY(ARRAY(
		SELECT event FROM submissions WHERE event >= $1
		UNION ALL SELECT predecessor FROM successions WHERE successor >= $1
		UNION ALL SELECT submission FROM withdrawals WHERE event >= $1))
	UNION SELECT place FROM submissions WHERE key_sha256 = ANY(ARRAY(SELECT key_sha256 FROM revocations WHERE event >= $1 AND compromised_at IS NOT NULL))
	UNION SELECT event FROM records WHERE sha256 = ANY(ARRAY(SELECT record_sha256 FROM losses JOIN takedowns USING (sha256) WHERE event >= $1))
	UNION SELECT place FROM catalogue WHERE revision > $2
	ORDER BY 1`

// entries is the catalogue's loader. A place that is given twice is read once.
func (s *Store) entries(ctx context.Context, places []int64) ([]catalogue.Entry, error) {
	byPlace := make(map[int64]catalogue.Entry, len(places))
	rows, _ := s.pool.Query(ctx, recordColumns+`, r.measured_at, (SELECT notes FROM catalogue WHERE place = r.event)`+recordTables+`
		WHERE r.event = ANY($1) AND `+stands, places)
	defer rows.Close()
	for rows.Next() {
		var (
			measured *time.Time
			stored   []byte
			notes    *catalogue.Notes
		)
		r, err := scanRecord(rows, &measured, &stored)
		if err != nil {
			return nil, err
		}
		if len(stored) > 0 && json.Unmarshal(stored, &notes) != nil {
			notes = nil // a later version's, in a shape that this one cannot read
		}
		e := catalogue.NewEntry(r.place, r.Row, notes, r.LogFindings())
		e.Measured = utc(measured)
		byPlace[r.place] = e
	}
	if err := rows.Err(); err != nil {
		return nil, err
	}
	entries := make([]catalogue.Entry, len(places))
	for i, place := range places {
		var held bool
		if entries[i], held = byPlace[place]; !held {
			return nil, fmt.Errorf("the record at entry %d of the log %w", place, errDamaged)
		}
	}
	return entries, nil
}

// Listed gives those of some record files that the store holds, by SHA-256.
func (s *Store) Listed(ctx context.Context, digests ...string) (map[string]api.Listed, error) {
	c, err := s.Catalogue(ctx)
	if err != nil {
		return nil, err
	}
	var places []int64
	if err := s.pool.QueryRow(ctx, `SELECT ARRAY(SELECT event FROM records WHERE sha256 = ANY($1::text[]))`, digests).Scan(&places); err != nil {
		return nil, err
	}
	listed, err := c.Listed(ctx, places)
	byDigest := map[string]api.Listed{}
	for _, r := range listed {
		byDigest[r.SHA256] = r
	}
	return byDigest, err
}

// Samples gives what [catalogue.Note] kept of the samples of the records at some places.
func (s *Store) Samples(ctx context.Context, places []int64) (map[int64][]byte, error) {
	var (
		byPlace = map[int64][]byte{}
		place   int64
		samples []byte
	)
	rows, _ := s.pool.Query(ctx, `SELECT place, samples FROM catalogue WHERE place = ANY($1) AND samples <> ''`, places)
	_, err := pgx.ForEachRow(rows, []any{&place, &samples}, func() error {
		byPlace[place] = samples
		return nil
	})
	return byPlace, err
}
