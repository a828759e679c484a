package server

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/server/internal/postgres"
	"github.com/assaybench/assay/server/internal/store"
)

// A database is an open store, with the Postgres under it if this process started one.
type database struct {
	*store.Store
	embedded *postgres.Server
	// stopReading ends the work of [database.keepCatalogue]. It is nil for an [Admin].
	stopReading func()
	// ended is closed when embedded Postgres has exited for good, and stopKeeping ends the work of [database.keepPostgres].
	// They are nil for an [Admin], and for any other Postgres.
	ended       chan struct{}
	stopKeeping func()
}

func openDatabase(ctx context.Context, c Config) (*database, error) {
	if c.DatabaseURL != "" {
		s, err := openStore(ctx, c, c.DatabaseURL)
		if err != nil {
			return nil, err
		}
		if s.Created() {
			fmt.Fprintln(c.Progress, "The database was empty, so Assay has created its tables there")
		}
		return &database{Store: s}, nil
	}
	embedded, err := postgres.Start(ctx, c.DataDir, c.Progress)
	if err != nil {
		return nil, err
	}
	s, err := openStore(ctx, c, embedded.URL())
	if err != nil {
		_ = embedded.Stop() // err says more
		return nil, err
	}
	return &database{Store: s, embedded: embedded}, nil
}

func openStore(ctx context.Context, c Config, url string) (*store.Store, error) {
	s, err := store.Open(ctx, url)
	if err != nil {
		return nil, err
	}
	for _, digest := range s.Damaged() {
		fmt.Fprintf(c.Progress, "%s is damaged in the database, and entered the log unread; `assay mirror` will report it until you restore it or take it down\n", digest)
	}
	return s, nil
}

// keepPostgres starts embedded Postgres again whenever it gives up, as it does on a full disk, until the database is closed.
func (db *database) keepPostgres(log *slog.Logger) {
	ctx, cancel := context.WithCancel(context.Background())
	db.ended = make(chan struct{})
	db.stopKeeping = func() { cancel(); <-db.ended }
	waiting := func(cause error) {
		log.Error("Postgres has stopped, and will start again when there is room", "error", cause)
	}
	go func() {
		defer close(db.ended)
		for {
			select {
			case <-ctx.Done():
				return
			case <-db.embedded.Done():
			}
			cause := db.embedded.GaveUp()
			if cause == nil {
				return
			}
			if err := db.embedded.Restart(ctx, waiting); err != nil {
				log.Error("Postgres has stopped, and did not start again", "error", err, "stopped_by", cause)
				return
			}
			log.Warn("Postgres had stopped, and has recovered", "stopped_by", cause)
		}
	}()
}

// mindDisk refuses a record that could stop embedded Postgres, so that reads and revocations go on.
// If Postgres is down all the same, it names the disk as the cause.
func mindDisk(dataDir string) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if r := c.Request(); r.Method == http.MethodPost && c.Path() == "/api/v1/records" && r.ContentLength <= api.MaxSubmissionBytes {
				if err := postgres.CheckRoom(dataDir, max(0, r.ContentLength)); err != nil {
					return err
				}
			}
			err := next(c)
			if store.Unavailable(err) {
				return cmp.Or(postgres.CheckRoom(dataDir, 0), err)
			}
			return err
		}
	}
}

func (db *database) close() error {
	if db.stopReading != nil {
		db.stopReading()
	}
	db.Close()
	if db.embedded == nil {
		return nil
	}
	if db.stopKeeping != nil {
		db.stopKeeping()
	}
	return db.embedded.Stop()
}
