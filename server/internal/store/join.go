package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

// ErrInvitation is wrapped by every refusal of an invitation.
var ErrInvitation = errors.New("ask the server's operator for a new one")

// Invite notes an invitation by the digest of its token.
func (s *Store) Invite(ctx context.Context, publisher, tokenDigest string, validFor time.Duration) error {
	return s.write(ctx, func(tx *turn) error {
		_, err := tx.Exec(ctx, `INSERT INTO invitations (sha256, publisher, expires_at) VALUES ($1, $2, clock_timestamp() + $3::interval)`,
			tokenDigest, publisher, validFor)
		return err
	})
}

// Enrol adds a key on the operator's word. Doing so again changes nothing.
func (s *Store) Enrol(ctx context.Context, publisher string, public *signing.PublicKey) error {
	return s.write(ctx, func(tx *turn) error {
		_, _, err := tx.join(ctx, publisher, public, nil)
		return err
	})
}

// Accept spends an invitation on a key, and keeps the statement by which the key accepted it.
// The same key may accept it again, which changes nothing.
func (s *Store) Accept(ctx context.Context, tokenDigest string, public *signing.PublicKey, statement Statement) (key Key, created bool, err error) {
	err = s.write(ctx, func(tx *turn) error {
		var (
			publisher, acceptedBy string
			expires               time.Time
			expired               bool
		)
		err := tx.QueryRow(ctx, `
			SELECT publisher, coalesce(accepted_by, ''), expires_at, expires_at <= clock_timestamp()
			FROM invitations WHERE sha256 = $1`, tokenDigest).Scan(&publisher, &acceptedBy, &expires, &expired)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			return fmt.Errorf("this server made no such invitation; check the token, or %w", ErrInvitation)
		case err != nil:
			return err
		case acceptedBy == public.Digest():
			key, _, err = tx.join(ctx, publisher, public, &statement)
			return err
		case acceptedBy != "":
			return fmt.Errorf("the invitation has been used by another key; %w", ErrInvitation)
		case expired:
			return fmt.Errorf("the invitation expired at %s; %w", expires.UTC().Format(time.RFC3339), ErrInvitation)
		}
		if key, created, err = tx.join(ctx, publisher, public, &statement); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, `UPDATE invitations SET accepted_by = $1 WHERE sha256 = $2`, key.Digest, tokenDigest)
		return err
	})
	return key, created, err
}

// join enrols a key for a publisher who may be new, unless it signs for them already. With no statement it is the operator's doing.
func (t *turn) join(ctx context.Context, publisher string, public *signing.PublicKey, statement *Statement) (key Key, created bool, err error) {
	switch key, err = findKey(ctx, t, public.Digest()); {
	case errors.Is(err, ErrNotFound), err == nil && !key.RevokedAt.IsZero(): // the log's rules refuse the second
	case err == nil && api.Fold(key.Publisher) != api.Fold(publisher):
		return key, false, conflict("", "key %.12s is enrolled for %q, so it cannot also sign for %q; use another key, such as a new ASSAY_HOME makes",
			key.Digest, key.Publisher, publisher)
	default:
		return key, false, err
	}

	if statement != nil {
		if err := checkKept(ctx, t, statement.Digest); err != nil {
			return key, false, err
		}
	}
	e, index := ledger.Entry{Operator: statement == nil}, t.size
	err = t.QueryRow(ctx, `SELECT coalesce((SELECT name FROM publishers WHERE folded = $1), $2)`, api.Fold(publisher), publisher).Scan(&e.Publisher)
	if err != nil {
		return key, false, err
	}
	if statement != nil {
		e.Key, e.Statement = public.Digest(), statement.Digest
	}
	if err := t.enrol(ctx, e, public); err != nil {
		return key, false, err
	}
	if statement != nil {
		t.keep(*statement, index, "")
	}
	if err := t.flush(ctx); err != nil {
		return key, false, err
	}
	key, err = findKey(ctx, t, public.Digest())
	return key, true, err
}
