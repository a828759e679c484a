package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/runfolder"
)

// A Pairing says which published records each record of a run folder replaces.
type Pairing struct {
	Pairs map[string]*Pair // by the folder's id
	Left  []client.Row     // were named, have no partner, and stay current
}

// A Pair is one record's part of a [Pairing].
type Pair struct {
	Replaces  []client.Row // none if its cell has no partner
	Published *client.Row  // the latest file of this record that the server holds already, or nil
	Err       error        // why it cannot be published as asked
}

func (p *Pair) references() (references []string) {
	for _, row := range records.OrZero(p).Replaces {
		references = append(references, row.Reference(row.ID))
	}
	return references
}

// Of returns a record's pair. With no pairing it is nil, and the record is signed as it is.
func (p *Pairing) Of(id string) *Pair {
	if p == nil {
		return nil
	}
	if pair := p.Pairs[id]; pair != nil {
		return pair
	}
	return &Pair{Err: errors.New("it came after the folder was paired; run the same command again")}
}

// Pair pairs a folder's records by cell with those that names stand for. A name is a record's id or its file's
// SHA-256, a setup's id, or an earlier run folder. It changes nothing, and with no names it returns nil.
func (p *Publisher) Pair(ctx context.Context, folder *runfolder.Folder, names []string) (*Pairing, error) {
	if len(names) == 0 {
		return nil, nil
	}
	locals, faults, err := readLocals(folder)
	if err != nil {
		return nil, err
	}
	pairing := &Pairing{Pairs: map[string]*Pair{}}
	for id, fault := range faults {
		pairing.Pairs[id] = &Pair{Err: fault}
	}
	if len(locals) == 0 {
		return pairing, nil
	}
	m := &matcher{Publisher: p, folder: folder, locals: locals, own: map[string]bool{}}
	if err := m.findOwn(ctx); err != nil {
		return nil, err
	}
	for _, l := range locals {
		pairing.Pairs[l.ID] = &Pair{Published: l.published}
	}

	partners := map[*local][]client.Row{}
	for _, name := range names {
		rows, err := m.resolve(ctx, name)
		if err != nil {
			return nil, err
		}
		paired := false
		for _, row := range rows {
			l, err := partner(row, locals, len(rows) == 1)
			switch {
			case err != nil:
				return nil, err
			case l != nil:
				partners[l], paired = addRow(partners[l], row), true
			case row.State == ledger.Current:
				pairing.Left = addRow(pairing.Left, row)
			}
		}
		if !paired {
			return nil, inputf("no cell of %s is in this folder, so nothing would be superseded; leave out --supersedes, and use `assay withdraw` for what should go", name)
		}
	}
	for l, rows := range partners {
		m.settle(ctx, pairing.Pairs[l.ID], rows)
	}
	return pairing, nil
}

func addRow(rows []client.Row, row client.Row) []client.Row {
	if slices.ContainsFunc(rows, func(r client.Row) bool { return r.Reference(r.ID) == row.Reference(row.ID) }) {
		return rows
	}
	return append(rows, row)
}

// partner returns the folder's record of the same cell as row, or nil.
// One record and one other need no cell to be paired, but may not have different ones.
func partner(row client.Row, locals []*local, alone bool) (*local, error) {
	cell := cellOf(row.Summary)
	if alone && len(locals) == 1 && (cell == "" || cellOf(locals[0].Summary) == "") {
		return locals[0], nil
	}
	found := slices.DeleteFunc(slices.Clone(locals), func(l *local) bool { return cell == "" || cellOf(l.Summary) != cell })
	// A folder of imports can hold one cell of several setups.
	for _, differs := range []func(*local) bool{
		func(l *local) bool { return l.Setup != row.Setup },
		func(l *local) bool { return l.Model != row.Model || l.Hardware != row.Hardware },
	} {
		if closer := slices.DeleteFunc(slices.Clone(found), differs); len(closer) > 0 {
			found = closer
		}
	}
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return found[0], nil
	}
	return nil, inputf("records %s and %s are both of cell %s, and only one can supersede %s; put them in folders of their own", found[0].ID, found[1].ID, cell, row.ID)
}

// settle decides what a record replaces, among the named records of its cell.
func (m *matcher) settle(ctx context.Context, pair *Pair, rows []client.Row) {
	var current, ended []client.Row
	for _, row := range rows {
		switch {
		case m.own[row.SHA256]:
		case m.own[row.Successor]:
			pair.Replaces = append(pair.Replaces, row)
		case row.State == ledger.Current:
			current = append(current, row)
		case row.State == ledger.Superseded && !slices.ContainsFunc(rows, func(r client.Row) bool { return r.SHA256 == row.Successor }):
			ended = append(ended, row)
		}
	}
	switch {
	case pair.Published != nil:
		// What came later, as when last week's command is run again, was not this record's to replace.
		if i := slices.IndexFunc(current, func(r client.Row) bool { return r.LogIndex < pair.Published.LogIndex }); i >= 0 {
			old := current[i].Reference(current[i].ID)
			pair.Err = fmt.Errorf("it is already published, as %s, and a published record cannot take on history; %s is still current, and `assay withdraw %[2]s --reason TEXT` retires it",
				pair.Published.ID, old)
		}
	case len(current) == 0 && len(ended) > 0:
		pair.Err = m.notCurrent(ctx, ended[0])
	default:
		pair.Replaces = current
	}
	slices.SortFunc(pair.Replaces, func(a, b client.Row) int { return cmp.Compare(a.Reference(a.ID), b.Reference(b.ID)) })
}
