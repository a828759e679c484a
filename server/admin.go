package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gofrs/flock"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server/internal/postgres"
	"github.com/assaybench/assay/server/internal/store"
)

const (
	maxPublisherRunes = 100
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
		if !passing || ctx.Err() != nil || time.Now().After(giveUp) {
			return db, err
		}
	}
}

// Invite returns a token with which one key can join as a publisher, who may be new or have keys already.
// The database holds only the token's digest, so it cannot be shown again.
func (a *Admin) Invite(ctx context.Context, publisher string, validFor time.Duration) (token string, err error) {
	if publisher, err = publisherName(publisher); err != nil {
		return "", err
	}
	if validFor <= 0 {
		return "", fmt.Errorf("an invitation that is valid for %s could not be used; give --expires a time such as 168h", validFor)
	}
	token = rand.Text() // letters and digits, so no shell or flag parser minds it
	if err := a.db.Invite(ctx, publisher, records.Digest([]byte(token)), validFor); err != nil {
		return "", err
	}
	return token, nil
}

// Enrol lets a key sign for a publisher, with no invitation. Doing so again changes nothing.
func (a *Admin) Enrol(ctx context.Context, publisher string, key *signing.PublicKey) error {
	publisher, err := publisherName(publisher)
	if err != nil {
		return err
	}
	return a.db.Enrol(ctx, publisher, key)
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

func publisherName(name string) (string, error) {
	name = strings.TrimSpace(name)
	switch length := utf8.RuneCountInString(name); {
	case length == 0:
		return "", errors.New(`the publisher's name is empty; give one such as "Example Lab"`)
	case length > maxPublisherRunes:
		return "", fmt.Errorf("the publisher's name has %d characters; shorten it to %d", length, maxPublisherRunes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return "", fmt.Errorf("the publisher's name %q has a character that does not print; remove it", name)
	}
	return name, nil
}
