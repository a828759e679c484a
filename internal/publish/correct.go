package publish

import (
	"context"
	"fmt"
	"time"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/recordzip"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// A Correction is a corrected record that has not been signed.
type Correction struct {
	Of      *client.Verified
	ID      string
	Changes []records.Correction
	Done    bool // the server holds it already

	record  []byte
	checked *standard.Checked
}

// DraftCorrection verifies one of this publisher's records, and applies assignments of the form FIELD=VALUE to it.
func (p *Publisher) DraftCorrection(ctx context.Context, reference string, assignments []string, reason string) (*Correction, error) {
	typed, err := parseAssignments(assignments)
	if err == nil {
		err = CheckReason(reason)
	}
	if err != nil {
		return nil, err
	}
	info, err := p.Identity(ctx)
	if err != nil {
		return nil, err
	}
	row, err := p.owned(ctx, info.Publisher, reference, "correct")
	if err != nil {
		return nil, err
	}
	original, v, err := p.verified(ctx, row.SHA256)
	switch {
	case err != nil:
		return nil, err
	case v.SubmittedBy != info.Publisher || reference != v.SHA256 && reference != v.Checked.Record.ID:
		return nil, fmt.Errorf("%s cannot be believed: asked for your record %s, it gave %q's record %s; tell its operator", p.Client.URL(), reference, v.SubmittedBy, v.Checked.Record.ID)
	case v.Checked.Level == standard.Unavailable:
		return nil, fmt.Errorf("%w, and it cannot be corrected; measure the cell again, or withdraw the record", client.ErrUnavailable)
	case v.Log.State == ledger.Current:
		return draft(original, v, typed, reason, time.Now())
	case v.Log.State == ledger.Superseded:
		// It may be this very correction, made on another day.
		_, next, err := p.verified(ctx, v.Log.Successor)
		if err != nil {
			return nil, err
		}
		if made, _ := lastCorrections(next.Checked.Record, 1); next.Log.Corrects && len(made) == 1 {
			day, _ := time.Parse(time.DateOnly, made[0].Date)
			if c, err := draft(original, v, typed, reason, day); err == nil && records.Digest(c.record) == next.SHA256 {
				c.Done = true
				return c, nil
			}
		}
	}
	row.State, row.Successor = v.Log.State, v.Log.Successor
	return nil, p.notCurrent(ctx, row)
}

// verified returns a record file whose signature, figures and place in the pinned log have been checked.
func (p *Publisher) verified(ctx context.Context, digest string) ([]byte, *client.Verified, error) {
	zip, v, err := p.Client.Get(ctx, digest)
	if err != nil {
		return nil, nil, err
	}
	contents, err := recordzip.Parse(zip)
	if err != nil {
		return nil, nil, err
	}
	return contents.Record, v, nil
}

func draft(original []byte, v *client.Verified, typed []assignment, reason string, day time.Time) (*Correction, error) {
	reference := v.SHA256
	if v.Checked.Level == standard.Recomputed {
		reference = v.Checked.Record.ID
	}
	var changes []records.Change
	for _, a := range typed {
		change, err := a.change(original, v.Checked)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	c := &Correction{Of: v}
	var err error
	if c.record, err = standard.Correct(original, reference, changes, reason, day); err != nil {
		return nil, input(err)
	}
	if c.checked, err = standard.Check(c.record, v.Checked.Artifacts.Get); err != nil {
		return nil, input(err)
	}
	c.ID = c.checked.Record.ID
	c.Changes, err = lastCorrections(c.checked.Record, len(changes))
	return c, err
}

// lastCorrections reads no further back than it must: another harness's corrections have forms of their own.
func lastCorrections(r *records.Record, n int) ([]records.Correction, error) {
	all := r.History.Corrections
	return records.History{Corrections: all[max(len(all)-n, 0):]}.ParseCorrections()
}

// Correct signs and publishes a correction, with its predecessor's evidence.
func (p *Publisher) Correct(ctx context.Context, c *Correction) (client.Receipt, error) {
	key, info, err := p.Signer(ctx)
	if err != nil {
		return client.Receipt{}, err
	}
	signed := &client.Signed{ID: c.ID, Record: c.record, Artifacts: c.checked.Artifacts, Checked: c.checked, KeyDigest: info.Digest}
	if signed.Bundle, err = key.SignRecord(c.record); err != nil {
		return client.Receipt{}, err
	}
	receipt, err := p.Client.Submit(ctx, signed)
	if err == nil {
		p.keep(receipt.SHA256, receipt.Proof)
	}
	return receipt, err
}
