package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

// KeyInfo is an enrolled key.
type KeyInfo = api.KeyInfo

const (
	maxPublisherRunes = 100
	minKeyPrefix      = 8
)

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

// Keys lists a publisher's keys, or everyone's for "", oldest first.
func (a *Admin) Keys(ctx context.Context, publisher string) (keys []KeyInfo, err error) {
	for after := new(int64(-1)); after != nil; {
		page, err := a.db.Keys(ctx, api.Line(publisher, api.MaxFieldRunes), *after, maxPageSize)
		if err != nil {
			return nil, err
		}
		keys, after = append(keys, page.Keys...), page.Next
	}
	return keys, nil
}

// A Revocation is the operator's ending of a key.
type Revocation struct {
	Key           string             // its digest, or enough of the beginning
	CompromisedAt time.Time          // unless zero, what the key did from then on is flagged
	Successor     *signing.PublicKey // unless nil, it is enrolled for the same publisher in the same step
	Reason        string             // may be ""; it is public for good
}

// Revoke ends a key, and returns it as it then is. A second revocation can only give an earlier time of compromise.
func (a *Admin) Revoke(ctx context.Context, r Revocation) (KeyInfo, error) {
	reason, err := operatorReason(r.Reason)
	if err != nil {
		return KeyInfo{}, err
	}
	keys, err := a.Keys(ctx, "")
	if err != nil {
		return KeyInfo{}, err
	}
	prefix := strings.ToLower(strings.TrimSpace(r.Key))
	keys = slices.DeleteFunc(keys, func(k KeyInfo) bool { return !strings.HasPrefix(k.Digest, prefix) })
	switch {
	case len(prefix) < minKeyPrefix || len(keys) > 1:
		return KeyInfo{}, fmt.Errorf("%.70q is too short to name one key; give at least %d digits of a digest from `assay admin keys`", r.Key, max(minKeyPrefix, len(prefix)+1))
	case len(keys) == 0:
		return KeyInfo{}, fmt.Errorf("no enrolled key has a digest that begins with %.70q; `assay admin keys` lists them", r.Key)
	}
	if err := a.db.Revoke(ctx, keys[0], r.Successor, r.CompromisedAt, reason); err != nil {
		return KeyInfo{}, err
	}
	key, err := a.db.Key(ctx, keys[0].Digest)
	return key.KeyInfo, err
}
