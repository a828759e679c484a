package store

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

// A Key is an enrolled key.
type Key struct {
	api.KeyInfo
	publisherID int64
}

// Logged is the log's account of the key.
func (k Key) Logged() *ledger.Key {
	return &ledger.Key{Digest: k.Digest, Publisher: k.Publisher, EnrolledAt: k.EnrolledAt, RevokedAt: k.RevokedAt, CompromisedAt: k.CompromisedAt}
}

const selectKeys = `
	SELECT k.sha256, k.pem, p.id, p.name, e.happened_at, k.event, coalesce(k.replaces, ''), ended.revoked_at, ended.compromised_at
	FROM keys k JOIN publishers p ON p.id = k.publisher_id JOIN events e ON e.seq = k.event, LATERAL (
		SELECT min(happened_at) AS revoked_at, min(compromised_at) AS compromised_at
		FROM revocations v JOIN events ON seq = v.event WHERE v.key_sha256 = k.sha256) ended`

func findKeys(ctx context.Context, db querier, condition string, args ...any) ([]Key, error) {
	rows, _ := db.Query(ctx, selectKeys+" WHERE "+condition, args...)
	return collectKeys(rows)
}

func collectKeys(rows pgx.Rows) ([]Key, error) {
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (k Key, err error) {
		var revoked, compromised *time.Time
		err = row.Scan(&k.Digest, &k.PublicKey, &k.publisherID, &k.Publisher, &k.EnrolledAt, &k.LogIndex, &k.Replaces, &revoked, &compromised)
		k.EnrolledAt, k.RevokedAt, k.CompromisedAt = k.EnrolledAt.UTC(), utc(revoked), utc(compromised)
		return k, err
	})
}

func findKey(ctx context.Context, db querier, digest string) (Key, error) {
	keys, err := findKeys(ctx, db, `k.sha256 = $1::text`, digest)
	switch {
	case err != nil:
		return Key{}, err
	case len(keys) == 0:
		return Key{}, ErrNotFound
	}
	return keys[0], nil
}

// keyView is the log's state as far as some keys go.
func keyView(ctx context.Context, db querier, digests ...string) (*ledger.View, error) {
	batch, view := new(pgx.Batch), new(ledger.View)
	queueKeyView(batch, view, digests)
	return view, db.SendBatch(ctx, batch).Close()
}

func queueKeyView(batch *pgx.Batch, view *ledger.View, digests []string) {
	view.Keys = map[string]*ledger.Key{}
	batch.Queue(selectKeys+` WHERE k.sha256 = ANY($1::text[])`, digests).Query(func(rows pgx.Rows) error {
		keys, err := collectKeys(rows)
		for _, k := range keys {
			view.Keys[k.Digest] = k.Logged()
		}
		return err
	})
}

// Key returns the enrolled key with a digest.
func (s *Store) Key(ctx context.Context, digest string) (Key, error) {
	return findKey(ctx, s.pool, digest)
}

// Keys returns up to limit keys that were enrolled after an index of the log, of one publisher unless that is "".
func (s *Store) Keys(ctx context.Context, publisher string, after int64, limit int) (page api.Keys, err error) {
	keys, err := findKeys(ctx, s.pool, `$1 IN ('', p.folded) AND k.event > $2 ORDER BY k.event LIMIT $3`, api.Fold(publisher), after, limit+1)
	if len(keys) > limit {
		keys, page.Next = keys[:limit], &keys[limit-1].LogIndex
	}
	for _, k := range keys {
		page.Keys = append(page.Keys, k.KeyInfo)
	}
	return page, err
}

// Revoke ends a key on the operator's word, and enrols its successor unless that is nil. compromised may be zero.
func (s *Store) Revoke(ctx context.Context, key api.KeyInfo, successor *signing.PublicKey, compromised time.Time, reason string) error {
	return s.write(ctx, func(tx *turn) error {
		if successor != nil {
			if err := tx.enrol(ctx, ledger.Entry{Publisher: key.Publisher, Operator: true}, successor); err != nil {
				return err
			}
		}
		return tx.revoke(ctx, ledger.Entry{
			Kind: ledger.KindRevoke, Publisher: key.Publisher, Operator: true, Subject: key.Digest,
			CompromisedAt: compromised.UTC().Truncate(time.Microsecond), Reason: reason,
		})
	})
}

// enrol adds a key, given an entry that says whose it is and who asks.
func (t *turn) enrol(ctx context.Context, e ledger.Entry, public *signing.PublicKey) error {
	e.Kind, e.Subject = ledger.KindEnrol, public.Digest()
	view, err := keyView(ctx, t, e.Key, e.Subject)
	if err != nil {
		return err
	}
	index, err := t.append(view, e)
	t.batch.Queue(`INSERT INTO publishers (name, folded) VALUES ($1, $2) ON CONFLICT (folded) DO NOTHING`, e.Publisher, api.Fold(e.Publisher))
	t.batch.Queue(`
		INSERT INTO keys (sha256, event, publisher_id, pem, replaces)
		VALUES ($1::text, $2, (SELECT id FROM publishers WHERE folded = $3), $4, nullif(nullif($5, ''), $1::text))`,
		e.Subject, index, api.Fold(e.Publisher), string(public.PEM()), e.Key)
	return err
}

func (t *turn) revoke(ctx context.Context, e ledger.Entry) error {
	view, err := keyView(ctx, t, e.Key, e.Subject)
	if err != nil {
		return err
	}
	index, err := t.append(view, e)
	var compromised *time.Time
	if !e.CompromisedAt.IsZero() {
		compromised = &e.CompromisedAt
	}
	t.batch.Queue(`INSERT INTO revocations (event, key_sha256, compromised_at) VALUES ($1, $2, $3)`, index, e.Subject, compromised)
	return err
}
