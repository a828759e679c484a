package preview

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/inputs"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web"
)

// maxSuccessors is how far a record's page follows its history.
const maxSuccessors = 50

// A local is a record of the folder, with the row that a server would give it.
type local struct {
	api.Revision
	checked  *standard.Checked
	replaces []*local
	next     *local
}

// read returns the records in the order in which they were measured, since a catalogue takes the last of a cell.
func read(ctx context.Context, dir string) (all []*local, err error) {
	seen := map[string]bool{}
	err = inputs.EachChecked(ctx, dir, func(data []byte, c *standard.Checked) {
		publication := api.Publication{SHA256: records.Digest(data), Evidence: c.Level, Publisher: records.OrZero(c.Record.Publisher.Name)}
		if l := (&local{checked: c}); !seen[publication.SHA256] { // a file may have been copied under another name
			l.Row = api.Row{Summary: api.Summarize(c.Record), State: api.Current, Publication: publication}
			all, seen[l.SHA256] = append(all, l), true
		}
	})
	if err != nil || len(all) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("%s has no finished cell yet; `assay run` goes on with it", dir))
	}
	slices.SortStableFunc(all, func(a, b *local) int { return cmp.Compare(a.MeasuredAt, b.MeasuredAt) })
	link(all)
	return all, nil
}

// link supersedes the records that others of the folder name. As on a server, history neither forks nor loops.
func link(all []*local) {
	named := map[string]*local{}
	for _, l := range all {
		named[l.ID], named[l.SHA256] = l, l
	}
	for _, l := range all {
		for _, reference := range l.checked.Record.History.Supersedes {
			if old := named[reference]; old != nil && old.next == nil && old != l.latest() {
				old.next, old.State, old.Successor = l, ledger.Superseded, l.SHA256
				l.replaces, l.Supersedes = append(l.replaces, old), append(l.Supersedes, old.SHA256)
				l.Correction = len(l.checked.Record.History.Corrections) > len(old.checked.Record.History.Corrections)
			}
		}
	}
}

func (l *local) latest() *local {
	for l.next != nil {
		l = l.next
	}
	return l
}

func (l *local) page() web.RecordPage {
	log := new(web.Log)
	for _, old := range l.replaces {
		log.History.Records = append(log.History.Records, old.Revision)
	}
	for at, n := l, 0; at != nil && n <= maxSuccessors; at, n = at.next, n+1 {
		log.History.Records, log.History.Truncated = append(log.History.Records, at.Revision), at.next != nil
	}
	if l.next != nil && l.next.Correction {
		log.Corrected = l.next.checked.Record.History.Corrections
	}
	row := web.Row{Summary: l.Summary, SHA256: l.SHA256, Evidence: l.Evidence, Publisher: l.Publisher, State: l.State}
	return web.RecordPage{Row: row, Checked: l.checked, Log: log}
}
