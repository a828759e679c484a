// Package publish is what a publisher does with a key: sign and submit run folders, supersede,
// correct and withdraw records, and rotate and revoke keys. All of it but a rotation that has finished
// can be repeated, and then finishes what was left or changes nothing.
package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/home"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

// A Publisher is one machine's key, and the server where it signs. The key is opened when it is first needed.
type Publisher struct {
	Home   home.Home
	Client *client.Client // nil offline
	Name   string         // to sign under offline, if not as joined
	Notify func(message string)

	key  *signing.Key
	info client.KeyInfo
}

// An InputError is a fault in what the user gave, as opposed to a refusal or a request that failed.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

func inputf(format string, args ...any) error { return InputError{fmt.Errorf(format, args...)} }

func input(err error) error {
	if err == nil {
		return nil
	}
	return InputError{err}
}

// status is that of a server's refusal, and otherwise 0.
func status(err error) int {
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		return problem.Status
	}
	return 0
}

// refused reports whether a server has said no. After any other error, a request may have taken effect.
func refused(err error) bool { return status(err)/100 == 4 }

// Identity returns this machine's key as the server knows it, revoked or not. Offline, only its digest and publisher are set.
func (p *Publisher) Identity(ctx context.Context) (client.KeyInfo, error) {
	if p.key != nil {
		return p.info, nil
	}
	key, err := p.Home.Key()
	if err != nil {
		return client.KeyInfo{}, input(err)
	}
	info, err := p.enrolment(ctx, key)
	if err != nil {
		return info, err
	}
	p.key, p.info = key, info
	if !info.RevokedAt.IsZero() && !p.Home.Borrowed() {
		err = p.resumeRotation(ctx)
	}
	return p.info, err
}

// Signer is [Publisher.Identity] for a key that can still sign.
func (p *Publisher) Signer(ctx context.Context) (*signing.Key, client.KeyInfo, error) {
	info, err := p.Identity(ctx)
	if err == nil && !info.RevokedAt.IsZero() {
		err = p.revoked(ctx, info)
	}
	return p.key, info, err
}

func (p *Publisher) revoked(ctx context.Context, info client.KeyInfo) error {
	return p.stranded(ctx, fmt.Errorf("this machine's key %.12s was revoked at %s; ask the operator for an invitation, and `assay join %s --invite TOKEN` makes a new one",
		info.Digest, stamp(info.RevokedAt), p.Client.URL()))
}

// stranded adds to the error for a useless key that a retired one still works here, as after a rotation on another server.
func (p *Publisher) stranded(ctx context.Context, err error) error {
	for _, digest := range p.Home.RetiredKeys() {
		if info, failed := p.Client.Key(ctx, digest); failed == nil && info.RevokedAt.IsZero() {
			return fmt.Errorf("%w; or use the earlier key that works there, with --key %s", err, p.Home.Retired(digest))
		}
	}
	return err
}

// enrolment asks the server, since the publisher's name goes into what is signed and has to be the one that it knows.
func (p *Publisher) enrolment(ctx context.Context, key *signing.Key) (client.KeyInfo, error) {
	digest := key.Public().Digest()
	if p.Client != nil {
		info, err := p.enrolled(ctx, digest)
		if status(err) == http.StatusNotFound {
			err = p.stranded(ctx, fmt.Errorf("%s does not know this machine's key; run `assay join %[1]s --invite TOKEN`", p.Client.URL()))
		}
		return info, err
	}
	settings, err := p.Home.Settings()
	name := cmp.Or(p.Name, settings.Publisher)
	if name == "" && err == nil {
		err = errors.New("a signed record names its publisher; add --publisher NAME, or run `assay join` first")
	}
	if err == nil && p.Home.Rotating() {
		p.Notify("A rotation of this key was cut short, so the server may have revoked it. `assay key rotate` finishes that.")
	}
	return client.KeyInfo{Digest: digest, Publisher: name}, input(err)
}

// enrolled is the first thing that any work asks of a server, so it begins with the log: what a server that has been
// rolled back says of keys and records would pass for a mistake of the user's, or for work that is done.
func (p *Publisher) enrolled(ctx context.Context, digest string) (client.KeyInfo, error) {
	// Any other failure shows at the next request, unless it is that of an older server, which has no log.
	if _, err := p.Client.Pin(ctx, client.Accept{}); errors.Is(err, client.ErrLogChanged) {
		return client.KeyInfo{}, err
	}
	return p.Client.Key(ctx, digest)
}

// act signs and posts an act, and keeps its proof.
func (p *Publisher) act(ctx context.Context, act records.Act) (client.ActReceipt, error) {
	key, _, err := p.Signer(ctx)
	if err != nil {
		return client.ActReceipt{}, err
	}
	receipt, err := p.Client.Act(ctx, act, key, nil)
	if err == nil {
		p.keep(receipt.Statement, receipt.Proof)
	}
	return receipt, err
}

// keep stores the proof of what has no run folder.
func (p *Publisher) keep(name, proof string) {
	if p.Home.Dir == "" {
		return
	}
	if err := atomicfile.Write(filepath.Join(p.Home.Dir, "receipts", name+".tlog-proof"), []byte(proof), 0o644); err != nil {
		p.Notify(fmt.Sprintf("That is done, but its receipt is not kept: %v", err))
	}
}

// CheckReason refuses a reason that no server would take.
func CheckReason(reason string) error {
	switch n := utf8.RuneCountInString(reason); {
	case strings.TrimSpace(reason) == "":
		return inputf("readers are told why; add --reason TEXT")
	case !utf8.ValidString(reason):
		return inputf("the reason is not UTF-8 text; check the terminal's encoding")
	case n > records.MaxReasonRunes:
		return inputf("the reason has %d characters, and the limit is %d; shorten it", n, records.MaxReasonRunes)
	}
	return nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
