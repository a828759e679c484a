package publish

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

var keyPrefix = regexp.MustCompile(`^[0-9a-f]{8,64}$`)

// FindKey returns one of this publisher's keys, and all of them. name is its digest, 8 or more digits of that, or a file with its public key.
func (p *Publisher) FindKey(ctx context.Context, name string) (key client.KeyInfo, all []client.KeyInfo, err error) {
	prefix := strings.ToLower(strings.TrimSpace(name))
	if !keyPrefix.MatchString(prefix) {
		pem, _ := textfile.Read(name, 1<<20)
		public, err := signing.ParsePublicKey(pem)
		if err != nil {
			return key, nil, inputf("%.100q names no key; give at least 8 digits of one that `assay key list` shows, or a file with its public key", name)
		}
		prefix = public.Digest()
	}
	info, err := p.Identity(ctx)
	if err == nil {
		all, err = p.Client.Keys(ctx, info.Publisher)
	}
	if err != nil {
		return key, nil, err
	}
	switch found := slices.DeleteFunc(slices.Clone(all), func(k client.KeyInfo) bool { return !strings.HasPrefix(k.Digest, prefix) }); len(found) {
	case 0:
		return key, nil, fmt.Errorf("%.12s is none of %q's keys; `assay key list` shows them", prefix, info.Publisher)
	case 1:
		return found[0], all, nil
	}
	return key, nil, inputf("more than one key begins with %s; give more digits", prefix)
}

// A Revocation is what revoking a key would do.
type Revocation struct {
	Key           client.KeyInfo   `json:"key"` // as it was before
	CompromisedAt time.Time        `json:"compromised_at,omitzero"`
	Records       int              `json:"records"`    // that it signed
	Flagged       int              `json:"flagged"`    // of those, published from the time of compromise on
	Successors    []client.KeyInfo `json:"successors"` // working keys that it brought in from then on
	Last          bool             `json:"last_key"`   // the publisher has no other that works
	Done          bool             `json:"-"`          // the log says as much already
}

// DraftRevocation works out what revoking a key would do. compromisedAt may be zero.
func (p *Publisher) DraftRevocation(ctx context.Context, name string, compromisedAt time.Time) (*Revocation, error) {
	if compromisedAt.After(time.Now()) {
		return nil, inputf("the time of compromise, %s, is in the future; give an earlier one", stamp(compromisedAt))
	}
	key, all, err := p.FindKey(ctx, name)
	if err != nil {
		return nil, err
	}
	r := &Revocation{Key: key, CompromisedAt: compromisedAt, Last: key.RevokedAt.IsZero()}
	if r.Done = !key.RevokedAt.IsZero() && (compromisedAt.IsZero() || ledger.Key{CompromisedAt: key.CompromisedAt}.Doubted(compromisedAt)); r.Done {
		r.CompromisedAt = key.CompromisedAt
	}
	r.Successors = api.Successors(key.Digest, r.CompromisedAt, all)
	r.Last = r.Last && !slices.ContainsFunc(all, func(k client.KeyInfo) bool { return k.Digest != key.Digest && k.RevokedAt.IsZero() })
	return r, p.count(ctx, r)
}

func (p *Publisher) count(ctx context.Context, r *Revocation) error {
	rows, err := p.list(ctx, r.Key.Publisher, url.Values{"key": {r.Key.Digest}})
	if err != nil {
		return err
	}
	r.Records, r.Flagged = len(rows), 0
	for _, row := range rows {
		if (ledger.Key{CompromisedAt: r.CompromisedAt}).Doubted(row.PublishedAt) {
			r.Flagged++
		}
	}
	return nil
}

// Revoke carries out a revocation, and counts again, since the key may have published meanwhile. reason may be "".
func (p *Publisher) Revoke(ctx context.Context, r *Revocation, reason string) (client.ActReceipt, error) {
	receipt, err := p.act(ctx, &records.Revocation{Revoked: r.Key.Digest, CompromisedAt: r.CompromisedAt, Reason: reason})
	if err == nil {
		_ = p.count(ctx, r) // the earlier count stands
	}
	return receipt, err
}
