package publish

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// list returns every record of an owner's that passes some filters, by default in any state, oldest first.
func (p *Publisher) list(ctx context.Context, owner string, filters url.Values) (rows []client.Row, err error) {
	query := url.Values{"submitted_by": {owner}, "state": {"all"}, "limit": {"1000"}}
	maps.Copy(query, filters)
	for seen := map[string]bool{}; ; {
		page, err := p.Client.List(ctx, query)
		if status(err) == http.StatusBadRequest {
			return nil, input(err)
		} else if err != nil {
			return nil, err
		}
		for _, row := range page.Records {
			if seen[row.SHA256] || !records.IsDigest(row.SHA256) || !api.IsReference(row.ID) || row.SubmittedBy != owner {
				return nil, fmt.Errorf("%s lists records that were not asked for; check the address, and any proxy on the way", p.Client.URL())
			}
			seen[row.SHA256] = true
		}
		if rows = append(rows, page.Records...); page.Next == nil || len(page.Records) == 0 {
			slices.Reverse(rows)
			return rows, nil
		}
		query.Set("cursor", *page.Next)
	}
}

// held returns the record with an id or a file's digest, whoever owns it, or nil.
func (p *Publisher) held(ctx context.Context, reference string) (*client.Row, error) {
	if !api.IsReference(reference) {
		return nil, inputf("%.130q is not a record's id; give one as `assay submit` prints it, or the SHA-256 of a record file", reference)
	}
	history, err := p.Client.History(ctx, reference)
	if status(err) == http.StatusNotFound {
		_, err := p.Client.Pin(ctx, client.Accept{}) // a server with no log has no history of any record
		return nil, err
	}
	for _, r := range history.Records {
		if r.SHA256 == reference || r.ID == reference && !records.IsDigest(reference) {
			return &r.Row, nil
		}
	}
	return nil, err
}

// An absentError is for an id that the server does not have.
type absentError struct{ error }

// owned returns the record that an owner means by an id or a file's digest, and refuses anyone else's.
func (p *Publisher) owned(ctx context.Context, owner, reference, verb string) (client.Row, error) {
	row, err := p.held(ctx, reference)
	switch {
	case err != nil:
		return client.Row{}, err
	case row == nil:
		return client.Row{}, absentError{fmt.Errorf("%s has no record %s; give its whole id, as `assay submit` printed it", p.Client.URL(), reference)}
	case row.SHA256 != reference && row.Evidence != standard.Recomputed:
		// Another harness's id may be that of several files, of several publishers.
		rows, err := p.list(ctx, owner, url.Values{"q": {reference}})
		if err != nil {
			return client.Row{}, err
		}
		rows = slices.DeleteFunc(rows, func(r client.Row) bool { return r.ID != reference })
		switch rows = latest(rows); len(rows) {
		case 0:
		case 1:
			row = &rows[0]
		default:
			var digests []string
			for _, r := range rows[:min(len(rows), 5)] {
				digests = append(digests, r.SHA256+" ("+r.State+")")
			}
			return client.Row{}, inputf("%d of your record files have the id %s; name one by its SHA-256: %s", len(rows), reference, strings.Join(digests, ", "))
		}
	}
	if row.SubmittedBy != owner {
		return client.Row{}, fmt.Errorf("record %s is %q's, and only that publisher can %s it; this key signs for %q", reference, row.SubmittedBy, verb, owner)
	}
	return *row, nil
}

// latest leaves out the records whose successor is there too.
func latest(rows []client.Row) []client.Row {
	files := map[string]bool{}
	for _, r := range rows {
		files[r.SHA256] = true
	}
	return slices.DeleteFunc(slices.Clone(rows), func(r client.Row) bool { return files[r.Successor] })
}

// notCurrent says why a record cannot have a successor, and which record can.
func (p *Publisher) notCurrent(ctx context.Context, row client.Row) error {
	if row.State == ledger.Withdrawn {
		return fmt.Errorf("record %s is withdrawn, which is final; publish a new record without naming it", row.ID)
	}
	last := row
	if history, err := p.Client.History(ctx, row.SHA256); err == nil {
		for _, r := range history.Records {
			if r.SHA256 == last.Successor {
				last = r.Row
			}
		}
	}
	if last.State != ledger.Current {
		return fmt.Errorf("record %s is already superseded, and no current record follows it; publish a new record without naming it", row.ID)
	}
	return fmt.Errorf("record %s is already superseded; name the current one instead, which is %s", row.ID, last.Reference(last.ID))
}
