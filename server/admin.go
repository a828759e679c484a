package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/server/internal/postgres"
	"github.com/assaybench/assay/server/internal/store"
)

const (
	// adminPatience is how long an Admin waits for another process to start or finish with a data folder.
	adminPatience = time.Minute
	adminPoll     = 20 * time.Millisecond
)

// An Admin does what only a server's operator may, straight on its database.
type Admin struct {
	db     *database
	config Config
	// peers is locked, shared, by every Admin on a data folder, so that the one
	// that started Postgres can wait for the others before it stops it.
	peers *flock.Flock
}

// OpenAdmin opens a server's database, whether or not that server is running.
// If there is none it creates one, and says so on the Config's Progress.
func OpenAdmin(ctx context.Context, c Config) (*Admin, error) {
	c, err := c.withDefaults()
	if err != nil {
		return nil, err
	}
	if c.DatabaseURL != "" {
		db, err := openDatabase(ctx, c)
		if err != nil {
			return nil, err
		}
		return &Admin{db: db, config: c}, nil
	}

	a := &Admin{config: c, peers: flock.New(filepath.Join(c.DataDir, "admin.lock"), flock.SetPermissions(0o644))}
	if err = os.MkdirAll(c.DataDir, 0o700); err == nil {
		_, err = a.peers.TryRLockContext(ctx, adminPoll)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot use the data folder: %w; choose another with --data", err)
	}
	if a.db, err = attachOrStart(ctx, c); err != nil {
		a.peers.Close()
		return nil, err
	}
	if a.db.Created() {
		fmt.Fprintf(c.Progress, "This is a new database, which no server has used; if you meant another than %s, name it with --data\n", c.DataDir)
	}
	return a, nil
}

func attachOrStart(ctx context.Context, c Config) (*database, error) {
	for giveUp := time.Now().Add(adminPatience); ; time.Sleep(adminPoll) {
		var (
			db  = &database{}
			err error
		)
		if url, ok := postgres.Running(c.DataDir); ok {
			db.Store, err = openStore(ctx, c, url)
		} else {
			db, err = openDatabase(ctx, c)
		}
		// Either means that the folder's Postgres is on its way up or down.
		passing := errors.Is(err, postgres.ErrInUse) || store.Unavailable(err)
		if full := postgres.CheckRoom(c.DataDir, 0); passing && full != nil {
			return nil, fmt.Errorf("the server's Postgres is down, and %w; free some space, and run the same command again", full)
		}
		if !passing || ctx.Err() != nil || time.Now().After(giveUp) {
			return db, err
		}
	}
}

// Close disconnects, and stops embedded Postgres if [OpenAdmin] had to start it.
func (a *Admin) Close() error {
	if a.peers == nil {
		return a.db.close()
	}
	defer a.peers.Close()
	if a.db.embedded != nil {
		ctx, cancel := context.WithTimeout(context.Background(), adminPatience)
		defer cancel()
		_, _ = a.peers.TryLockContext(ctx, adminPoll) // Postgres stops even if a peer never leaves
	}
	return a.db.close()
}

func operatorReason(reason string) (string, error) {
	if length := utf8.RuneCountInString(reason); length > records.MaxReasonRunes {
		return "", fmt.Errorf("the reason has %d characters; shorten it to %d", length, records.MaxReasonRunes)
	}
	return api.Line(reason, records.MaxReasonRunes), nil
}
