package client

import (
	"fmt"
	"maps"
	"slices"

	"github.com/assaybench/assay/client/internal/mirrordir"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

// A listing is what a list takes from a record's file.
type listing struct {
	Summary standard.Summary
	Named   string
}

// A traceOwner is the one measurement and publisher that a trace may serve.
type traceOwner struct{ Root, Publisher string }

// replay copies and checks the records of the entries that it has not seen, each against the log as it stood before it.
func (m *mirror) replay() error {
	for m.replayed < m.state.Size() {
		e := m.event(m.replayed)
		if e.Kind == ledger.KindRecord {
			concerns := func() []string { return append(m.concerns(e.Subject), e.Supersedes...) }
			if err := m.audit(m.name(e.Subject), m.refresh, func() error { return m.copyRecord(e) }, concerns); err != nil {
				return err
			}
		}
		if m.replayed++; m.Progress != nil {
			m.Progress(m.replayed, m.state.Size())
		}
	}
	return m.ctx.Err()
}

func (m *mirror) name(digest string) string {
	if r := m.state.Record(digest); r != nil {
		return fmt.Sprintf("record %s (file %.12s)", r.ID, digest)
	}
	return fmt.Sprintf("file %.64q", digest)
}

func (m *mirror) copyRecord(e event) error {
	record := m.state.Record(e.Subject)
	unavailable := m.state.Unavailable(record)
	// A server reads a whole record's artifacts to show it, and so vouches for them. It need not for this one's.
	source := m.artifacts(e.Entry, m.Full || unavailable)
	if unavailable {
		for _, digest := range slices.DeleteFunc(e.Files(), m.state.Removed) {
			if _, err := source(digest); err != nil {
				return err
			}
		}
	}
	if m.state.Removed(e.Subject) {
		return nil
	}
	data, err := m.recordFile(e.Subject, m.Full)
	if err != nil {
		return err
	}
	checked, err := checkLogged(data, e.Entry, source, unavailable)
	if err != nil {
		return err
	}
	named, _ := api.Attribution(checked.Record, e.Publisher)
	m.listings.Put(e.Subject, listing{api.Summarize(checked.Record), named})
	var announcement string
	if checked.Evidence != nil {
		announcement = m.noteResult(e, checked.Evidence)
	}
	if err := m.checkLinks(e, data, checked); err != nil {
		return err
	}
	if err := m.checkTraces(e.Entry, checked); err != nil {
		return err
	}
	stands := record.Index == e.index
	if err := m.copySignature(e, data, stands); err != nil || !stands {
		return err
	}
	return m.checkDetail(record, data, announcement)
}

func (m *mirror) recordFile(digest string, again bool) ([]byte, error) {
	return m.file(mirrordir.Record(digest), "/api/v1/records/"+digest+"/record.json", digest, records.MaxRecordBytes, again)
}

// artifacts gives those that an entry lists, up to what one submission can hold.
func (m *mirror) artifacts(e ledger.Entry, again bool) records.Source {
	left := api.MaxSubmissionBytes
	return func(digest string) ([]byte, error) {
		if !slices.Contains(e.Files(), digest) {
			return nil, untruef("it needs the artifact %.64s, which its entry in the log does not list", digest)
		}
		data, err := m.file(mirrordir.Artifact(digest), "/api/v1/artifacts/"+digest, digest, records.MaxArtifactBytes, again)
		if left -= len(data); left < 0 {
			return nil, untruef("its evidence is larger than a server takes")
		}
		return data, err
	}
}

// checkLinks makes sure that the log replaces just those records that the signed file names.
func (m *mirror) checkLinks(e event, data []byte, checked *standard.Checked) error {
	named := func(reference string) []*ledger.Record { return m.state.NamedBefore(e.index, reference) }
	// A refusal is no fault: a server from before there were logs took such records.
	links, _ := ledger.Link(e.Entry, checked.Record.History.Supersedes, named)
	if !slices.Equal(links, e.Supersedes) {
		return untruef("the log has it replace %.12s, and the signed file names %.12s", e.Supersedes, links)
	}
	var predecessors [][]byte
	if len(checked.Record.History.Corrections) > 0 {
		if slices.ContainsFunc(links, m.state.Removed) || len(links) > 1 && !e.Correction {
			return nil
		}
		for _, digest := range links {
			predecessor, err := m.recordFile(digest, false)
			if err != nil {
				return err
			}
			predecessors = append(predecessors, predecessor)
		}
	}
	corrects, err := checked.Corrects(data, predecessors)
	switch {
	case err != nil && (e.Correction || e.Evidence == standard.Recomputed):
		return untruef("it is no true correction: %w", err)
	case corrects != e.Correction:
		return untruef("the log misstates whether it is a correction")
	}
	return nil
}

// checkTraces makes sure that copied evidence does not pass as a second measurement.
func (m *mirror) checkTraces(e ledger.Entry, checked *standard.Checked) error {
	for _, cell := range checked.Evidence.Reached() {
		for _, trace := range cell.Outcome.TraceSHA256 {
			owner := traceOwner{cell.Root, e.Publisher}
			if first, used := m.traces.Get(trace); used && first != owner {
				return untruef("its trace %s was already published by %q, for the outcome %s", trace, first.Publisher, first.Root)
			}
			m.traces.Put(trace, owner)
		}
	}
	return nil
}

func (m *mirror) copySignature(e event, record []byte, stands bool) error {
	key := m.key(e.Key)
	if key == nil { // a fault already
		return nil
	}
	route := "/api/v1/records/" + e.Subject + "/signature"
	if !stands {
		route += fmt.Sprintf("?index=%d", e.index)
	}
	data, err := m.c.get(m.ctx, route, signing.MaxBundleBytes)
	if err != nil {
		return err
	}
	bundle, err := signing.ParseBundle(data)
	if err == nil {
		err = bundle.VerifyRecord(key, record)
	}
	if err != nil {
		return untruth{err}
	} else if bundle.KeyDigest() != e.Key {
		return untruef("its signature names another key than the one that made it")
	}
	return m.keep(mirrordir.Signature(e.Subject, e.index), data)
}

// checkDetail compares what the server shows of a record with its file and the log.
func (m *mirror) checkDetail(r *ledger.Record, data []byte, announcement string) error {
	stated, err := m.c.detail(m.ctx, r.Subject)
	if err != nil {
		return err
	}
	want := api.Revision{Row: m.row(r), Fate: m.fate(r)}
	if err := differ(api.Revision{Row: stated.Row, Fate: stated.Fate}, want); err != nil {
		return err
	}
	successor, by := records.OrZero(m.state.Record(r.Successor)), records.OrZero(stated.SupersededBy)
	artifacts := slices.Sorted(slices.Values(stated.Artifacts))
	switch {
	case !sameJSON(stated.Record, data):
		return untruef("it shows other values than the signed file holds")
	case by != successor.ID && by != successor.Subject:
		return untruef("it shows it as superseded by %.64q, and the log gives %q", by, successor.ID)
	case !slices.Equal(artifacts, r.Artifacts) && !slices.Equal(artifacts, slices.DeleteFunc(slices.Clone(r.Artifacts), m.state.Removed)):
		return untruef("it shows other artifacts than the log lists")
	case stated.Source != r.Source && (stated.Source != "" || !m.state.Removed(r.Source)):
		return untruef("it shows another imported file than the log lists")
	}
	// Other findings are not compared, since a later version may have more.
	due := map[string]bool{
		standard.KeyCompromised(r.Time, r.Time).Code: want.KeyCompromised,
		standard.EvidenceUnavailable().Code:          want.Evidence == standard.Unavailable,
	}
	for _, code := range slices.Sorted(maps.Keys(due)) {
		if slices.ContainsFunc(stated.Findings, func(f standard.Finding) bool { return f.Code == code }) != due[code] {
			return untruef("it misstates whether the finding %s applies", code)
		}
	}
	if want.Evidence == standard.Unavailable {
		return nil
	}
	return m.checkAnnounced(r, stated.Announcement, announcement)
}
