package publish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/home"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/standard"
)

// A Halt ends the work on a folder, since every other record would meet it too.
type Halt struct{ error }

func (h Halt) Unwrap() error { return h.error }

// Check checks what a folder would submit for a record: its signed copy, or the record itself and nil.
func Check(folder *runfolder.Folder, id string) (*standard.Checked, *client.Signed, error) {
	signed, err := client.Sign(folder, id, nil, "")
	if err == nil {
		return signed.Checked, signed, nil
	} else if !errors.Is(err, client.ErrUnsigned) {
		return nil, nil, err
	}
	data, err := folder.Record(id)
	if err != nil {
		return nil, nil, err
	}
	checked, err := standard.Check(data, folder.Artifact)
	return checked, nil, err
}

// Preview checks a record as [Publisher.Sign] would give it, but perhaps for its publisher, and writes nothing.
func (p *Publisher) Preview(ctx context.Context, folder *runfolder.Folder, id string, pair *Pair) (*standard.Checked, error) {
	checked, signed, err := Check(folder, id)
	if err != nil || pair == nil || signed != nil && names(folder, id, signed, pair.Replaces) {
		return checked, err
	}
	if signed != nil {
		if err := p.mayReplace(ctx, folder, id, signed); err != nil {
			return nil, err
		}
	}
	data, err := folder.Record(id)
	if err == nil {
		data, err = records.Supersede(data, pair.references()...)
	}
	if err != nil {
		return nil, err
	}
	return standard.Check(data, folder.Artifact)
}

// Sign returns a record's signed copy, with the history that pair gives it, or if that is nil with any.
// It opens the key only if there is no such copy yet, so that any machine can submit a signed folder.
func (p *Publisher) Sign(ctx context.Context, folder *runfolder.Folder, id string, pair *Pair) (*client.Signed, error) {
	if pair != nil && pair.Err != nil {
		return nil, pair.Err
	}
	signed, err := client.Sign(folder, id, nil, "")
	switch {
	case errors.Is(err, client.ErrUnsigned):
	case err != nil:
		return nil, err
	case pair == nil || names(folder, id, signed, pair.Replaces):
		return signed, nil
	default:
		if err := p.mayReplace(ctx, folder, id, signed); err != nil {
			return nil, err
		}
	}
	key, info, err := p.Signer(ctx)
	if err != nil {
		return nil, Halt{err}
	}
	signed, err = client.Supersede(folder, id, key, info.Publisher, pair.references()...)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return nil, Halt{err}
	}
	return signed, err
}

// names reports whether a signed copy adds just these records to the history that the record came with.
func names(folder *runfolder.Folder, id string, signed *client.Signed, rows []client.Row) bool {
	data, _ := folder.Record(id) // it has been checked
	original, err := records.Parse(data)
	if err != nil {
		return false
	}
	named := signed.Checked.Record.History.Supersedes
	for _, name := range named[len(original.History.Supersedes):] {
		if !slices.ContainsFunc(rows, func(r client.Row) bool { return name == r.ID || name == r.SHA256 }) {
			return false
		}
	}
	return !slices.ContainsFunc(rows, func(r client.Row) bool { return !slices.Contains(named, r.ID) && !slices.Contains(named, r.SHA256) })
}

// mayReplace refuses to undo another machine's signature or, where no server can be asked, one that has a receipt.
func (p *Publisher) mayReplace(ctx context.Context, folder *runfolder.Folder, id string, signed *client.Signed) error {
	receipts, _ := os.ReadDir(folder.Path("receipts"))
	if p.Client == nil && slices.ContainsFunc(receipts, func(e os.DirEntry) bool { return strings.HasPrefix(e.Name(), signed.ID+".") }) {
		return fmt.Errorf("it is already published, as %s, and a published record cannot take on history; retire the earlier record with `assay withdraw`", signed.ID)
	}
	info, err := p.Identity(ctx)
	if err != nil && !errors.Is(err, home.ErrNoKey) {
		return Halt{err}
	}
	if info.Digest != signed.KeyDigest && !p.retired(signed.KeyDigest) {
		return fmt.Errorf("another machine's key, %.12s, signed it with other history; run `assay sign --supersedes` there, or to sign it here delete %s",
			signed.KeyDigest, folder.Path("signed", id+".sigstore.json"))
	}
	return nil
}

func (p *Publisher) retired(digest string) bool { return slices.Contains(p.Home.RetiredKeys(), digest) }

// Submit publishes a record as [Publisher.Sign] gives it, and keeps the receipt in the folder.
// Both results are nil if pair has found the record published as another file than the folder's signed copy.
func (p *Publisher) Submit(ctx context.Context, folder *runfolder.Folder, id string, pair *Pair) (*client.Signed, *client.Receipt, error) {
	if pair != nil && pair.Err == nil && pair.Published != nil {
		if data, _, err := folder.Signed(id); err != nil || records.Digest(data) != pair.Published.SHA256 {
			return nil, nil, nil
		}
		pair = nil
	}
	signed, err := p.Sign(ctx, folder, id, pair)
	if err != nil {
		return nil, nil, err
	}
	receipt, err := p.Client.Submit(ctx, signed)
	if status(err) == http.StatusUnauthorized && p.rotatedAway(ctx, signed.KeyDigest) {
		if signed, err = client.Supersede(folder, id, p.key, p.info.Publisher, signed.Checked.Record.History.Supersedes...); err != nil {
			return nil, nil, err
		}
		receipt, err = p.Client.Submit(ctx, signed)
	}
	if err != nil {
		return nil, nil, advise(err, folder, id, signed)
	}
	if _, err := receipt.Keep(folder); err != nil {
		p.Notify(fmt.Sprintf("Record %s is published, but its receipt is not kept: %v. Submitting again fetches it.", signed.ID, err))
	}
	return signed, &receipt, nil
}

// rotatedAway reports whether a key was this machine's, is in no doubt, and has given way to one that can sign.
func (p *Publisher) rotatedAway(ctx context.Context, digest string) bool {
	if !p.retired(digest) && !p.Home.Rotating() {
		return false
	}
	_, info, err := p.Signer(ctx)
	if err != nil || !p.retired(digest) {
		return false
	}
	old, err := p.Client.Key(ctx, digest)
	return err == nil && old.Publisher == info.Publisher && old.CompromisedAt.IsZero()
}

// advise adds what a server cannot know to its refusal: that the folder will offer the same signed copy next time.
func advise(err error, folder *runfolder.Folder, id string, signed *client.Signed) error {
	problem, _ := errors.AsType[*client.Problem](err)
	signature := folder.Path("signed", id+".sigstore.json")
	switch {
	case !refused(err):
		return Halt{err}
	case slices.ContainsFunc(problem.Errors, func(e records.FieldError) bool { return strings.HasPrefix(e.Pointer, "/history/supersedes") }):
		return fmt.Errorf("%w; its signed copy names that record, so give another --supersedes, or for none delete %s", err, signature)
	case signed.Reused && (problem.Status == http.StatusUnauthorized || problem.Status == http.StatusForbidden):
		return fmt.Errorf("%w; to sign it again, delete %s", err, signature)
	}
	return err
}
