package store

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
)

// named are records by each id and file digest that they have.
type named map[string][]*ledger.Record

// namedRecords finds every record that one of the references could mean.
func namedRecords(ctx context.Context, db querier, references []string) (named, error) {
	references = slices.DeleteFunc(slices.Clone(references), func(r string) bool { return !api.IsReference(r) })
	if len(references) == 0 {
		return nil, nil
	}
	rows, _ := db.Query(ctx, selectRecords+` AND (r.sha256 = ANY($1::text[]) OR r.id = ANY($1::text[])) ORDER BY r.event`, references)
	matches, err := collectRecords(rows)
	n := named{}
	for _, match := range matches {
		r := match.logged()
		n[r.Subject], n[r.ID] = append(n[r.Subject], r), append(n[r.ID], r)
	}
	return n, err
}

func (n named) lookup(reference string) []*ledger.Record { return n[reference] }

func (n named) byFile() map[string]*ledger.Record {
	files := map[string]*ledger.Record{}
	for _, matches := range n {
		for _, r := range matches {
			files[r.Subject] = r
		}
	}
	return files
}

// readRecordFiles reads whole files, to compare a history with. They come in no order.
func readRecordFiles(ctx context.Context, db querier, digests []string) (files [][]byte, err error) {
	if err := checkKept(ctx, db, digests...); err != nil {
		return nil, err
	}
	var (
		f      File
		packed []byte
		total  int64
	)
	rows, _ := db.Query(ctx, `SELECT sha256, size, zstd FROM files WHERE sha256 = ANY($1::text[])`, digests)
	_, err = pgx.ForEachRow(rows, []any{&f.SHA256, &f.Size, &packed}, func() error {
		if total += f.Size; total > api.MaxSubmissionBytes {
			return records.Invalidf("/history/supersedes", "names more than %d MiB of records to compare its corrections with; name fewer", api.MaxSubmissionBytes>>20)
		}
		data, err := unpack(f, packed)
		files = append(files, data)
		return err
	})
	return files, err
}

type successionRows struct{ columns }

// add indexes what the record entry at an index supersedes. The view holds those records.
func (r *successionRows) add(view *ledger.View, e ledger.Entry, index int64) {
	for _, digest := range e.Supersedes {
		r.columns.add(view.Records[digest].Index, index, e.Correction)
	}
}

func (r successionRows) queue(batch *pgx.Batch) {
	r.columns.queue(batch, `INSERT INTO successions (predecessor, successor, correction) SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::boolean[])`)
}
