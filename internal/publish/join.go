package publish

import (
	"context"
	"fmt"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/home"
)

// Join accepts an invitation with this machine's key, making one if there is none or the server has revoked it.
func (p *Publisher) Join(ctx context.Context, token string) (enrolled client.Enrolled, digest string, err error) {
	key, err := p.Home.EnsureKey()
	if err != nil {
		return enrolled, "", input(err)
	}
	enrolled, err = p.Client.Enrol(ctx, key, token)
	if !refused(err) || p.Home.Borrowed() {
		return enrolled, key.Public().Digest(), err
	}
	if info, failed := p.known(ctx, key); failed != nil || info == nil || info.RevokedAt.IsZero() {
		return enrolled, "", err
	}
	r, err := p.Home.Rotation(ctx)
	if err != nil {
		return enrolled, "", input(err)
	}
	defer r.Close()
	if enrolled, err = p.enrolAnew(ctx, r, token); err != nil {
		return enrolled, "", err
	}
	digest = key.Public().Digest()
	p.Notify(fmt.Sprintf("The key %.12s was revoked, so this machine has a new one. The old one is kept as %s", digest, p.Home.Retired(digest)))
	return enrolled, r.New().Public().Digest(), nil
}

func (p *Publisher) enrolAnew(ctx context.Context, r *home.Rotation, token string) (enrolled client.Enrolled, err error) {
	staged, err := p.known(ctx, r.New())
	if err == nil && (r.New() == nil || staged != nil && !staged.RevokedAt.IsZero()) {
		err = input(r.Stage(""))
	}
	if err == nil {
		enrolled, err = p.Client.Enrol(ctx, r.New(), token)
	}
	if err == nil {
		err = r.Finish()
	}
	return enrolled, err
}
