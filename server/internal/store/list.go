package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// A Query selects a page of records. "" and nil select all.
type Query struct {
	Words     string // each must appear, in any case
	Publisher string // named in the record or its submitter, in any case
	Submitter string // in any case
	Key       string // the digest of the key that signed

	Model, Engine, Hardware, Setup, Suite, Protocol, Cache, CellStatus, Evidence, State string

	Published, Measured Period

	Users, Context *int64
	Before         *int64 // a cursor
	Limit          int
}

// A Period includes both its ends. A zero end is open.
type Period struct{ Since, Until time.Time }

const (
	submittedBy   = `s.publisher_id = (SELECT id FROM publishers WHERE folded = ?)`
	isSuperseded  = `EXISTS (SELECT FROM successions WHERE predecessor = s.event)`
	isWithdrawn   = `EXISTS (SELECT FROM withdrawals WHERE submission = s.event)`
	isUnavailable = `EXISTS (SELECT FROM losses WHERE record_sha256 = r.sha256)`
)

// conditions are the SQL for each state and level of evidence.
var conditions = map[string]string{
	ledger.Current:       "NOT " + isSuperseded + " AND NOT " + isWithdrawn,
	ledger.Superseded:    isSuperseded + " AND NOT " + isWithdrawn,
	ledger.Withdrawn:     isWithdrawn,
	standard.Recomputed:  "r.evidence = 'recomputed' AND NOT " + isUnavailable,
	standard.Reported:    "r.evidence = 'reported' AND NOT " + isUnavailable,
	standard.Unavailable: isUnavailable,
}

// List returns records, newest first. A record keeps its place for good, and places are given out
// in the order of commit, so paging neither skips nor repeats while records arrive.
func (s *Store) List(ctx context.Context, q Query) (api.Page, error) {
	var page api.Page
	sql, args := q.sql()
	// A plan that is good for one value of a filter is bad for another, so none is kept.
	rows, _ := s.pool.Query(ctx, sql, append([]any{pgx.QueryExecModeCacheDescribe}, args...)...)
	matches, err := collectRecords(rows)
	if len(matches) > q.Limit {
		matches = matches[:q.Limit]
		page.Next = new(strconv.FormatInt(matches[q.Limit-1].place, 10))
	}
	for _, r := range matches {
		page.Records = append(page.Records, r.Row)
	}
	return page, err
}

func (q Query) sql() (string, []any) {
	var (
		sql  strings.Builder
		args []any
	)
	// The page is chosen from few tables, so that planning is quick and can begin with the rarest condition.
	sql.WriteString(selectSubmissions + ` WHERE s.event = ANY(ARRAY(
		SELECT s.event FROM submissions s JOIN records r ON r.event = s.place LEFT JOIN events e ON e.seq = s.event WHERE ` + stands)
	// The two are equal, but Postgres carries no bound from one to the other's index.
	place := "r.event"
	if q.Key != "" || q.Submitter != "" {
		place = "s.place"
	}
	where := func(condition string, value any) {
		args = append(args, value)
		sql.WriteString(" AND " + strings.ReplaceAll(condition, "?", "$"+strconv.Itoa(len(args))))
	}
	for _, f := range []struct{ condition, value string }{
		{"r.model = ?", q.Model}, {"r.engine = ?", q.Engine}, {"r.hardware = ?", q.Hardware},
		{"r.setup = ?", q.Setup}, {"r.suite = ?", q.Suite}, {"r.protocol = ?", q.Protocol},
		{"r.cache = ?", q.Cache}, {"r.cell_status = ?", q.CellStatus}, {"s.key_sha256 = ?", q.Key},
		{"(r.named_folded = ? OR " + submittedBy + ")", api.Fold(q.Publisher)}, {submittedBy, api.Fold(q.Submitter)},
	} {
		if f.value != "" {
			where(f.condition, f.value)
		}
	}
	for _, f := range []struct {
		condition string
		value     *int64
	}{{"r.users = ?::bigint", q.Users}, {"r.context = ?::bigint", q.Context}, {place + " < ?", q.Before}} {
		if f.value != nil {
			where(f.condition, *f.value)
		}
	}
	for _, f := range []struct {
		condition string
		value     time.Time
	}{
		{"e.happened_at >= ?", q.Published.Since}, {"e.happened_at <= ?", q.Published.Until},
		// This follows from the last, and lets the walk along the index begin at the right place.
		{place + " < coalesce((SELECT seq FROM events WHERE happened_at > ? ORDER BY happened_at, seq LIMIT 1), 1::bigint << 62)", q.Published.Until},
		{"r.measured_at >= ?", q.Measured.Since}, {"r.measured_at <= ?", q.Measured.Until},
	} {
		if !f.value.IsZero() {
			where(f.condition, f.value)
		}
	}
	for _, choice := range []string{q.State, q.Evidence} {
		if choice != "" {
			sql.WriteString(" AND " + conditions[choice])
		}
	}
	for word := range strings.FieldsSeq(api.Fold(q.Words)) {
		where("strpos(r.search, ?) > 0", word)
	}
	fmt.Fprintf(&sql, " ORDER BY r.event DESC LIMIT %d)) ORDER BY r.event DESC", q.Limit+1)
	return sql.String(), args
}

// Choices are values that filters can take, sorted.
type Choices struct {
	Models, Engines, Hardware, Publishers []string
	Users, Contexts                       []int
}

// Choices returns up to most values for each filter.
func (s *Store) Choices(ctx context.Context, most int) (c Choices, err error) {
	publishers := `ARRAY(SELECT unnest(` + distinct("named") + `) AS name UNION SELECT name FROM publishers ORDER BY name LIMIT $1)`
	columns := []string{
		distinct("model"), distinct("engine"), distinct("hardware"), "array_remove(" + publishers + ", '')", distinct("users"), distinct("context"),
	}
	err = s.pool.QueryRow(ctx, "SELECT "+strings.Join(columns, ", "), most).
		Scan(&c.Models, &c.Engines, &c.Hardware, &c.Publishers, &c.Users, &c.Contexts)
	return c, err
}

// distinct is SQL for an array of a column's first $1 values. It hops along the column's index,
// where SELECT DISTINCT would read every record.
func distinct(column string) string {
	return fmt.Sprintf(`ARRAY(
		WITH RECURSIVE hop (value) AS (
			SELECT min(%[1]s) FROM records
			UNION ALL
			SELECT (SELECT min(%[1]s) FROM records WHERE %[1]s > value) FROM hop WHERE value IS NOT NULL)
		SELECT value FROM hop WHERE value IS NOT NULL LIMIT $1)`, column)
}
