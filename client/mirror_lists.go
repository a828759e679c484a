package client

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/assaybench/assay/client/internal/scratch"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

// level is what a record's evidence is now.
func (m *mirror) level(r *ledger.Record) string {
	if m.state.Unavailable(r) {
		return standard.Unavailable
	}
	return r.Evidence
}

// row is the line that a record should have in a list.
func (m *mirror) row(r *ledger.Record) Row {
	row := Row{Summary: standard.Summary{ID: r.ID}, State: r.State(), Successor: r.Successor, KeyCompromised: m.state.Doubted(r.Entry)}
	row.Publication = api.Publication{SHA256: r.Subject, Evidence: m.level(r), SubmittedBy: r.Publisher, KeyDigest: r.Key, PublishedAt: r.Time, LogIndex: r.Index}
	if l, read := m.listings.Get(r.Subject); read && !m.state.Removed(r.Subject) {
		row.Summary, row.Publisher, row.Claimed = l.Summary, l.Named, l.Named != "" && !r.Own
	}
	return row
}

func (m *mirror) fate(r *ledger.Record) api.Fate {
	fate := api.Fate{Supersedes: r.Supersedes, Correction: r.Correction}
	if index, withdrawn := m.state.Withdrawal(r.Subject); withdrawn {
		e := m.event(index)
		fate.Withdrawal = new(e.notice())
		if fate.Withdrawal.KeyCompromised = m.state.Doubted(e.Entry); !m.state.Removed(e.Statement) {
			fate.Withdrawal.Reason = m.reasons.At(e.Statement)
		}
	}
	for _, digest := range append([]string{r.Subject}, r.Files()...) {
		if index, removed := m.state.Takedown(digest); removed {
			fate.Takedowns = append(fate.Takedowns, m.event(index).notice())
		}
	}
	slices.SortFunc(fate.Takedowns, func(a, b Notice) int { return cmp.Compare(a.LogIndex, b.LogIndex) })
	return fate
}

// concerns lists everything that an entry must be about to change what is shown of a record file.
func (m *mirror) concerns(digest string) []string {
	r := records.OrZero(m.state.Record(digest))
	concerns := append(r.Files(), digest, r.Key)
	if index, withdrawn := m.state.Withdrawal(digest); withdrawn {
		ending := m.state.Entry(index)
		concerns = append(concerns, ending.Key, ending.Statement)
	}
	return concerns
}

// settle reports a fault in a list that was begun at a size of the log, unless what it concerns has changed since.
func (m *mirror) settle(since int64, what string, fault error, concerns func() []string) error {
	if fault == nil {
		return nil
	}
	if err := m.refresh(); err != nil || m.state.Touched(since, concerns()...) {
		return err
	}
	return m.fault(what, fault)
}

// A listAudit is what the lists should hold at one size of the log.
type listAudit struct {
	since    int64
	filters  scratch.Table[string] // of every list, by itself
	listed   scratch.Groups[bool]  // by filter and record file: false while it is due, and true once it is seen
	reported scratch.Table[bool]   // a record is reported once, whatever lists it is in
}

// auditLists checks that nothing is hidden from, added to or misstated in the lists by state, publisher and signer.
func (m *mirror) auditLists() error {
	a := listAudit{m.state.Size(), scratch.New[string](m.scratch), scratch.NewGroups[bool](m.scratch), scratch.New[bool](m.scratch)}
	expect := func(filters ...string) {
		for _, filter := range filters {
			a.filters.Put(filter, filter)
		}
	}
	by := func(filter, name string) string {
		return url.Values{"state": {"all"}, filter: {api.Fold(name)}}.Encode()
	}
	expect("", "state=all", "state="+ledger.Superseded, "state="+ledger.Withdrawn)
	for _, key := range m.state.Keys() {
		expect(by("publisher", key.Publisher), by("submitted_by", key.Publisher))
	}
	for record := range m.state.Records() {
		if err := m.ctx.Err(); err != nil {
			return err
		}
		row := m.row(record)
		filters := []string{"state=" + row.State, "state=all", by("submitted_by", row.SubmittedBy), by("publisher", row.SubmittedBy)}
		if row.State == ledger.Current {
			filters[0] = "" // as a reader sees it first
		}
		if row.Publisher != "" {
			filters = append(filters, by("publisher", row.Publisher))
			expect(by("publisher", row.Publisher))
		}
		for _, filter := range slices.Compact(filters) {
			a.listed.Of(filter).Put(row.SHA256, false)
		}
	}
	for _, filter := range a.filters.All() {
		if err := m.auditList(a, filter); err != nil {
			return err
		}
	}
	return nil
}

// auditList compares a list with the records that it should have.
func (m *mirror) auditList(a listAudit, filter string) error {
	list, listed := "/api/v1/records", a.listed.Of(filter)
	if filter != "" {
		list += "?" + filter
	}
	report := func(digest string, fault error) error {
		if fault == nil || a.reported.Has(digest) {
			return nil
		}
		if m.state.Record(digest) != nil && !m.listings.Has(digest) && !m.state.Removed(digest) {
			return nil // one whose file could not be read is new, or a fault already
		}
		a.reported.Put(digest, true)
		return m.settle(a.since, m.name(digest)+" in "+list, fault, func() []string { return m.concerns(digest) })
	}

	query, _ := url.ParseQuery(filter) // ours
	query.Set("limit", pageSize)
	for {
		page, err := m.c.List(m.ctx, query)
		if err != nil {
			return err
		}
		for _, row := range page.Records {
			seen, due := listed.Get(row.SHA256)
			if seen {
				return m.fault(m.name(row.SHA256)+" in "+list, untruef("it is listed twice"))
			}
			listed.Put(row.SHA256, true)
			fault := untruef("it is listed, and the log does not put it there")
			if r := m.state.Record(row.SHA256); r != nil {
				if wrong := differ(row, m.row(r)); wrong != nil || due {
					fault = wrong
				}
			}
			if err := report(row.SHA256, fault); err != nil {
				return err
			}
		}
		if page.Next == nil || len(page.Records) == 0 {
			break
		}
		query.Set("cursor", *page.Next)
	}
	for digest, seen := range listed.All() {
		if !seen {
			if err := report(digest, untruef("it is hidden: the log puts it there, and it is not listed")); err != nil {
				return err
			}
		}
	}
	return nil
}

// auditKeys checks the list of keys, which is in the order of their enrolment.
func (m *mirror) auditKeys() error {
	since, seen := m.state.Size(), scratch.New[bool](m.scratch)
	report := func(digest string, fault error) error {
		return m.settle(since, fmt.Sprintf("key %.12s in /api/v1/keys", digest), fault, func() []string { return []string{digest} })
	}
	for after := ""; ; {
		var page api.Keys
		if err := m.c.getJSON(m.ctx, "/api/v1/keys?limit="+pageSize+after, maxListBytes, &page); err != nil {
			return err
		}
		for _, info := range page.Keys {
			if seen.Has(info.Digest) {
				return m.fault("/api/v1/keys", untruef("key %.12s is listed twice", info.Digest))
			}
			seen.Put(info.Digest, true)
			if err := report(info.Digest, m.checkKeyInfo(info)); err != nil {
				return err
			}
		}
		if page.Next == nil || len(page.Keys) == 0 {
			break
		}
		after = fmt.Sprintf("&after=%d", *page.Next)
	}
	for digest := range m.state.Keys() {
		if !seen.Has(digest) {
			if err := report(digest, untruef("it is hidden: the log enrols it, and it is not listed")); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *mirror) checkKeyInfo(info KeyInfo) error {
	k, enrolled := m.state.Key(info.Digest)
	if !enrolled {
		return untruef("it is listed, and the log does not enrol it")
	}
	if key, err := signing.ParsePublicKey([]byte(info.PublicKey)); err != nil || key.Digest() != k.Digest {
		return untruef("the server gives another key in its place")
	}
	want := KeyInfo{Digest: k.Digest, Publisher: k.Publisher, PublicKey: info.PublicKey, EnrolledAt: k.EnrolledAt, LogIndex: k.Index, RevokedAt: k.RevokedAt, CompromisedAt: k.CompromisedAt}
	if e := m.state.Entry(k.Index); e.Key != e.Subject {
		want.Replaces = e.Key
	}
	return differ(info, want)
}

// auditEvents checks that the readable form of the log is the log.
func (m *mirror) auditEvents() error {
	since := m.state.Size()
	for next := int64(0); next < since; {
		var page api.Events
		route := "/api/v1/events?limit=" + pageSize
		if next > 0 {
			route += fmt.Sprintf("&after=%d", next-1)
		}
		if err := m.c.getJSON(m.ctx, route, 2*maxListBytes, &page); err != nil {
			return err
		}
		if len(page.Events) == 0 {
			return m.fault("/api/v1/events", untruef("it ends before entry %d", next))
		}
		for _, stated := range page.Events[:min(int64(len(page.Events)), since-next)] {
			if stated.Index != next {
				return m.fault("/api/v1/events", untruef("it has entry %d where entry %d belongs", stated.Index, next))
			}
			e := m.state.Entry(next)
			want := api.Event{Index: next, Entry: e, KeyCompromised: m.state.Doubted(e)}
			if err := m.settle(since, fmt.Sprintf("entry %d in /api/v1/events", next), differ(stated, want), func() []string { return []string{e.Key} }); err != nil {
				return err
			}
			next++
		}
	}
	return nil
}

// auditTakedowns checks that the server has stopped serving what it says that it removed.
func (m *mirror) auditTakedowns() error {
	for digest := range m.state.Takedowns() {
		for _, route := range []string{"/api/v1/records/" + digest + "/record.json", "/api/v1/artifacts/" + digest, "/api/v1/statements/" + digest} {
			data, err := m.c.get(m.ctx, route, records.MaxArtifactBytes)
			// Another record may have this digest as its id.
			if bundle, _ := parseStatement(data, digest); err == nil && (bundle != nil || records.Digest(data) == digest) {
				err = m.fault(route, untruef("it is served, and the log says that it was taken down"))
			} else if status := statusOf(err); status == http.StatusGone || status == http.StatusNotFound {
				err = nil
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
