// Package store keeps a server's whole state in Postgres. It checks no signatures and derives no
// records: it is given what has passed, and decides only what depends on what it already holds.
// A write that the log's rules forbid fails with a [*ledger.Refusal].
package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/semaphore"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/standard/names"
)

// ErrNotFound is for whatever the store does not hold.
var ErrNotFound = errors.New("not found")

// Keys of advisory locks, which are "assay" and a number.
const (
	migrationLock = 0x6173736179_01
	eventLock     = 0x6173736179_02
)

const connectTimeout = 10 * time.Second

// A Store is a database at the schema of this version.
type Store struct {
	pool    *pgxpool.Pool
	origin  string
	created bool
	damaged []string
	opened  atomic.Pointer[Checkpoint] // the last whose signature was verified

	names    *names.Table
	index    atomic.Pointer[index]
	indexing *semaphore.Weighted // held by the one request that brings the index up to date
	unread   chan struct{}
}

// Open connects to a database and brings its schema up to date. Its errors never hold the password.
func Open(ctx context.Context, databaseURL string) (*Store, error) {
	config, err := parseURL(databaseURL)
	if err != nil {
		return nil, err
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool, names: names.Default(), indexing: semaphore.NewWeighted(1), unread: make(chan struct{}, 1)}
	s.index.Store(new(index))
	if err := s.prepare(ctx); err != nil {
		pool.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) prepare(ctx context.Context) (err error) {
	var encoding string
	if err := s.pool.QueryRow(ctx, `SHOW server_encoding`).Scan(&encoding); err != nil {
		return cannotConnect(err)
	}
	if err := checkEncoding(encoding); err != nil {
		return err
	}
	if s.created, err = s.migrate(ctx); err != nil {
		return err
	}
	if err := s.pool.QueryRow(ctx, `SELECT origin FROM server`).Scan(&s.origin); err != nil {
		return fmt.Errorf("the database is not Assay's: %w; give --database an empty one", oneLine{err})
	}
	if err := s.backfill(ctx); err != nil {
		return fmt.Errorf("cannot enter the database's earlier events in its log: %w", err)
	}
	return nil
}

func cannotConnect(err error) error {
	return fmt.Errorf("cannot connect to the database: %w; check that Postgres is running and that --database is right", oneLine{err})
}

func checkEncoding(encoding string) error {
	if encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("the database's encoding is %s, which cannot hold every name; make one with `createdb --encoding UTF8 --template template0`", encoding)
	}
	return nil
}

// parseURL repeats nothing of a URL that it refuses, since it cannot tell which part is the password.
func parseURL(databaseURL string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(databaseURL)
	if err != nil || passwordSpills(databaseURL) {
		return nil, errors.New("--database is not a usable Postgres URL; write postgres://USER:PASSWORD@HOST:PORT/NAME, " +
			"percent-encode the password, and check any options and files that it names")
	}
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	return config, nil
}

// passwordSpills reports whether a bare "/", "?" or "#" ended the password early.
// Its pieces would then pass for a port and a database name, and errors quote those.
func passwordSpills(databaseURL string) bool {
	u, err := url.Parse(databaseURL)
	if err != nil || u.Host == "" {
		return false
	}
	firstOption, _, _ := strings.Cut(u.RawQuery, "=")
	return strings.Contains(u.Path+u.Fragment+firstOption, "@")
}

// oneLine is an error of pgx, which gives a line to each address that it tried.
type oneLine struct{ error }

func (e oneLine) Unwrap() error { return e.error }

func (e oneLine) Error() string {
	// pgx tries with TLS and then without. What Postgres said to either is the cause.
	if refusal, ok := errors.AsType[*pgconn.PgError](e.error); ok {
		return api.Line(refusal.Error(), 500)
	}
	first, _, _ := strings.Cut(strings.Replace(e.error.Error(), ":\n\t", ": ", 1), "\n")
	return api.Line(first, 500)
}

// Origin is the name that this database was given when it was made.
func (s *Store) Origin() string { return s.origin }

// Created reports whether [Open] found the database empty.
func (s *Store) Created() bool { return s.created }

// Ping checks that the database answers.
func (s *Store) Ping(ctx context.Context) error { return s.pool.Ping(ctx) }

// Connections tells how many of the pool's are in use, and how many it may have.
func (s *Store) Connections() (inUse, most int64) {
	stat := s.pool.Stat()
	return int64(stat.AcquiredConns()), int64(stat.MaxConns())
}

// Close waits for queries in progress and disconnects.
func (s *Store) Close() { s.pool.Close() }

// Unavailable reports whether err says that the database cannot serve now, though it may later.
func Unavailable(err error) bool {
	if _, ok := errors.AsType[*pgconn.ConnectError](err); ok {
		return true
	}
	if pg, ok := errors.AsType[*pgconn.PgError](err); ok {
		// A lost connection, a lack of resources, a shutdown, failed I/O, or a standby.
		return slices.ContainsFunc([]string{"08", "53", "57", "58", "25006"}, func(class string) bool { return strings.HasPrefix(pg.Code, class) })
	}
	_, network := errors.AsType[net.Error](err) // includes a context's deadline
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
}

// DiskFull reports whether err says that Postgres has no room to write.
func DiskFull(err error) bool {
	pg, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pg.Code == "53100"
}

// A querier is the pool or a transaction.
type querier interface {
	Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error)
	QueryRow(ctx context.Context, sql string, args ...any) pgx.Row
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// found turns pgx's word for nothing into ours.
func found(err error) error {
	if errors.Is(err, pgx.ErrNoRows) {
		return ErrNotFound
	}
	return err
}
