package publish

import (
	"context"
	"fmt"
	"net/http"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

// Rotated is a rotation that has taken effect.
type Rotated struct {
	Old     string `json:"old_sha256"`
	New     string `json:"new_sha256"`
	Retired string `json:"retired,omitzero"` // the file that keeps the old key, if it was this home's own
}

// Rotate has the server enrol a new key and revoke the one in use, in one step. The new key is in a file, or for ""
// is made. It takes the place of the home's own key; a borrowed key's file is left alone.
func (p *Publisher) Rotate(ctx context.Context, file string) (Rotated, error) {
	if p.Home.Borrowed() {
		return p.rotateBorrowed(ctx, file)
	}
	r, err := p.Home.Rotation(ctx)
	if err != nil {
		return Rotated{}, input(err)
	}
	defer r.Close()
	old, err := p.enrolment(ctx, r.Old())
	if err != nil {
		return Rotated{}, err
	}
	staged, err := p.known(ctx, r.New())
	if err != nil {
		return Rotated{}, err
	}
	if staged != nil && staged.Digest == old.Digest && staged.Replaces != "" {
		old.Digest = staged.Replaces // all that was left is to tidy up
	} else if !succeeds(staged, old) {
		if !old.RevokedAt.IsZero() {
			return Rotated{}, p.revoked(ctx, old)
		}
		// A staged key is used again, since the request that was cut short may yet arrive.
		fresh := file != "" || r.New() == nil || staged != nil
		if fresh {
			if err := r.Stage(file); err != nil {
				return Rotated{}, input(err)
			}
		}
		if err := p.rotate(ctx, r.Old(), r.New()); fresh && refused(err) {
			_ = r.Abandon() // if it stays staged, the next rotation deals with it
			return Rotated{}, err
		} else if err != nil {
			return Rotated{}, fmt.Errorf("%w; both keys are kept, and `assay key rotate` goes on from there", err)
		}
	}
	if err := r.Finish(); err != nil {
		return Rotated{}, fmt.Errorf("the server has the new key, which is kept but not yet in use: %w; `assay key rotate` goes on from there", err)
	}
	return Rotated{old.Digest, r.New().Public().Digest(), p.Home.Retired(old.Digest)}, nil
}

func (p *Publisher) rotateBorrowed(ctx context.Context, file string) (Rotated, error) {
	if file == "" {
		return Rotated{}, inputf("Assay does not replace %s, which is your own file; make a key, as `cosign generate-key-pair` does, and add --to FILE", p.Home.KeyFile)
	}
	old, err := p.Identity(ctx)
	if err != nil {
		return Rotated{}, err
	}
	other := p.Home
	other.KeyFile = file
	next, err := other.Key()
	if err != nil {
		return Rotated{}, input(err)
	}
	return Rotated{Old: old.Digest, New: next.Public().Digest()}, p.rotate(ctx, p.key, next)
}

// rotate also succeeds if the server refuses because an earlier request has done the same.
func (p *Publisher) rotate(ctx context.Context, old, next *signing.Key) error {
	public := next.Public()
	receipt, refusal := p.Client.Act(ctx, &records.Rotation{New: public.Digest(), PublicKey: string(public.PEM())}, old, next)
	if refusal == nil {
		p.keep(receipt.Statement, receipt.Proof)
	}
	if !refused(refusal) {
		return refusal
	}
	info, err := p.known(ctx, next)
	if err != nil {
		return fmt.Errorf("%v, and then %v", refusal, err) //nolint:errorlint // the outcome is unknown, so this must not pass for a refusal
	} else if info == nil || info.Replaces != old.Public().Digest() {
		return refusal
	}
	return nil
}

// known returns what the server has of a key, or nil if that or the key is.
func (p *Publisher) known(ctx context.Context, key *signing.Key) (*client.KeyInfo, error) {
	if key == nil {
		return nil, nil
	}
	info, err := p.Client.Key(ctx, key.Public().Digest())
	if status(err) == http.StatusNotFound {
		return nil, nil
	}
	return &info, err
}

// succeeds reports whether the server has put a staged key in an old one's place.
func succeeds(staged *client.KeyInfo, old client.KeyInfo) bool {
	return staged != nil && staged.RevokedAt.IsZero() && (staged.Replaces == old.Digest || !old.RevokedAt.IsZero() && staged.Publisher == old.Publisher)
}

// resumeRotation finishes a rotation that reached the server and was cut short, which left a revoked key in use.
func (p *Publisher) resumeRotation(ctx context.Context) error {
	if !p.Home.Rotating() {
		return nil
	}
	r, err := p.Home.Rotation(ctx)
	if err != nil {
		return input(err)
	}
	defer r.Close()
	key := r.New()
	if key == nil { // another process has just finished it
		key = r.Old()
	}
	info, err := p.known(ctx, key)
	if err != nil || !succeeds(info, p.info) {
		return err
	}
	if r.New() != nil {
		if err := r.Finish(); err != nil {
			return err
		}
		p.Notify(fmt.Sprintf("Finished a rotation that was cut short: this machine's key is now %.12s.", info.Digest))
	}
	p.key, p.info = key, *info
	return nil
}
