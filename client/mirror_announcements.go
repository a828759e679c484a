package client

import (
	"fmt"
	"slices"

	"github.com/assaybench/assay/client/internal/scratch"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// runKey is all that a record must share with an announcement to count for it.
func runKey(publisher, id, protocol, plan, setup string) string {
	return records.Digest(encode([]string{publisher, id, protocol, plan, setup}))
}

func announcedRun(e ledger.Entry, said *records.Announcement) string {
	return runKey(e.Publisher, said.RunID, said.ProtocolSHA256, e.Subject, said.SetupSHA256)
}

// A result is a record of a run.
type result struct {
	Digest, Root, Cell, Status string
}

// noteResult keeps a recomputed record for the account of its run, and returns the first announcement that it counts for.
func (m *mirror) noteResult(e event, evidence *standard.Evidence) (statement string) {
	o := evidence.Outcome
	run := runKey(e.Publisher, o.RunID, o.ProtocolSHA256, o.PlanSHA256, evidence.RunSetup())
	r := result{e.Subject, evidence.Root, o.Cell.ID(), evidence.Status()}
	if r.Status == standard.Measured {
		r.Status = api.Published
	}
	first, announced := m.announced.Get(run)
	if !announced || first > m.state.FirstCarried(r.Root) {
		return ""
	}
	m.results.Of(run).Put(scratch.Number(e.index), r)
	return m.state.Entry(first).Statement
}

// checkAnnounced compares the announcement that a record is shown with to the one that it counts for.
func (m *mirror) checkAnnounced(r *ledger.Record, stated *api.Announced, due string) error {
	shown := records.OrZero(stated)
	if stated != nil && m.state.Removed(shown.Statement) && shown.LogIndex < r.Index {
		if e := m.state.Entry(shown.LogIndex); e.Kind == ledger.KindAnnounce && e.Statement == shown.Statement && e.Publisher == r.Publisher {
			return nil // what it said can no longer be read
		}
	}
	if shown.Statement != due {
		return untruef("it shows its run as announced by the statement %.64q, and the log gives %q", shown.Statement, due)
	}
	return nil
}

// listAnnouncements notes the statements that the server lists, each of which the log must announce.
func (m *mirror) listAnnouncements(listed scratch.Table[bool]) error {
	const list = "/api/v1/announcements"
	for after := ""; ; {
		var page api.Announcements
		if err := m.c.getJSON(m.ctx, list+"?limit="+pageSize+after, maxListBytes, &page); isServersFault(err) {
			return m.fault(list, err)
		} else if err != nil {
			return err
		}
		for _, a := range page.Announcements {
			if listed.Has(a.Statement) {
				return m.fault(list, untruef("the statement %.64s is listed twice", a.Statement))
			}
			listed.Put(a.Statement, true)
			if a.LogIndex >= m.state.Size() {
				if err := m.refresh(); err != nil {
					return err
				}
			}
			if e := m.state.Entry(a.LogIndex); e.Kind != ledger.KindAnnounce || e.Statement != a.Statement {
				return m.fault(list, untruef("the statement %.64s is listed, and entry %d does not announce it", a.Statement, a.LogIndex))
			}
		}
		if page.Next == nil || len(page.Announcements) == 0 {
			return nil
		}
		after = fmt.Sprintf("&after=%d", *page.Next)
	}
}

// auditAnnouncements checks that none is hidden, and that each of their cells is accounted for as the records have it.
func (m *mirror) auditAnnouncements() error {
	since, listed := m.state.Size(), scratch.New[bool](m.scratch)
	if err := m.listAnnouncements(listed); err != nil {
		return err
	}
	for index := range since {
		e := m.event(index)
		if e.Kind != ledger.KindAnnounce {
			continue
		}
		concerns := []string{e.Statement, e.Key}
		check := func() error {
			if !listed.Has(e.Statement) {
				return untruef("it is hidden: the log announces it, and it is not listed")
			}
			return m.checkAccount(e, &concerns)
		}
		if err := m.replay(); err != nil {
			return err
		}
		if err := m.audit("announcement "+e.Statement, m.catchUp, check, func() []string { return concerns }); err != nil {
			return err
		}
	}
	return nil
}

// checkAccount compares what the server makes of an announcement with the records of its run, and adds those to concerns.
func (m *mirror) checkAccount(e event, concerns *[]string) error {
	predicate, read := m.promises.Get(e.Statement)
	if !read || m.state.Removed(e.Statement) {
		return nil
	}
	act, err := records.ParseAct(records.AnnouncePredicate, predicate)
	if err != nil {
		return err
	}
	said := act.(*records.Announcement)
	var stated api.Announcement
	if err := m.c.getJSON(m.ctx, "/api/v1/announcements/"+e.Statement, maxListBytes, &stated); err != nil {
		return err
	}
	for _, account := range stated.Cells {
		for _, r := range account.Records {
			*concerns = append(*concerns, m.concerns(r.SHA256)...)
		}
	}
	logged := api.Announced{Statement: e.Statement, Publisher: e.Publisher, LogIndex: e.index, Time: e.Time, KeyCompromised: m.state.Doubted(e.Entry)}
	if err := differ(stated, api.NewAnnouncement(logged, said, stated.Cells)); err != nil {
		return err
	}
	cells := standard.Cells(said.Plan)
	if len(stated.Cells) != len(cells) {
		return untruef("it accounts for %d cells, and the plan has %d", len(stated.Cells), len(cells))
	}
	results := map[string][]result{}
	for _, r := range m.results.Of(announcedRun(e.Entry, said)).All() {
		if m.state.FirstCarried(r.Root) > e.index {
			results[r.Cell] = append(results[r.Cell], r)
		}
	}
	for i, cell := range cells {
		// Only its evidence says which run a record is of.
		if slices.ContainsFunc(stated.Cells[i].Records, func(shown api.AccountedRecord) bool {
			r := m.state.Record(shown.SHA256)
			return r != nil && r.Publisher == e.Publisher && m.state.Unavailable(r)
		}) {
			continue
		}
		if err := differ(stated.Cells[i], m.account(cell.ID(), results[cell.ID()])); err != nil {
			return untruef("for the cell %s, %w", cell.ID(), err)
		}
	}
	return nil
}

// account is what became of a cell. Its first measurement stands, whatever followed.
func (m *mirror) account(cell string, results []result) api.Account {
	account := api.Account{Cell: cell, Status: api.Missing}
	for _, r := range results {
		row := m.row(m.state.Record(r.Digest))
		if r.Root == results[0].Root {
			account.Status, account.State = r.Status, row.State
		}
		account.Records = append(account.Records, api.AccountedRecord{ID: row.ID, SHA256: r.Digest, State: row.State, Evidence: row.Evidence, Successor: row.Successor})
	}
	return account
}
