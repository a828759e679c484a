package store

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// A Submission is a record whose signature and evidence have been checked.
type Submission struct {
	Record, Bundle []byte
	SHA256         string // of Record
	Checked        *standard.Checked
	Signer         Key
}

// A Draft is a submission with everything worked out that needs no turn.
type Draft struct {
	Submission
	entry     ledger.Entry // but for its time
	file      packedFile
	artifacts []packedFile
	named     string
	summary   []byte
	search    string
	likeness  likeness
	note      note
	// miscorrected is why it is no true correction of the records that entry supersedes.
	miscorrected error
}

// Draft readies a submission for [Store.Publish].
func (s *Store) Draft(ctx context.Context, sub Submission) (d *Draft, err error) {
	d = &Draft{Submission: sub, file: pack(sub.SHA256, sub.Record), likeness: likenessOf(sub.Checked)}
	for digest, data := range sub.Checked.Artifacts {
		d.artifacts = append(d.artifacts, pack(digest, data))
	}
	d.entry = api.RecordEntry(d.file.SHA256, sub.Checked, sub.Signer.Digest, sub.Signer.Publisher)
	d.named, _ = api.Attribution(sub.Checked.Record, sub.Signer.Publisher)
	m := api.Summarize(sub.Checked.Record)
	d.search = api.Fold(strings.Join([]string{m.ID, m.Model, m.Quantisation, m.Engine, m.Version, m.Hardware, m.Cell, d.named}, " "))
	if d.summary, err = json.Marshal(m); err != nil {
		return nil, err
	}
	if d.note, err = noteOf(sub.Checked); err != nil {
		return nil, err
	}
	return d, s.judgeCorrection(ctx, d)
}

// judgeCorrection compares a record that lists corrections with its predecessors, which is too slow for a turn.
// Its verdict waits for the turn, since the record may prove to be here already.
func (s *Store) judgeCorrection(ctx context.Context, d *Draft) error {
	history := d.Checked.Record.History
	if len(history.Corrections) == 0 {
		return nil
	}
	named, err := namedRecords(ctx, s.pool, history.Supersedes)
	if err != nil {
		return err
	}
	d.entry.Supersedes, _ = ledger.Link(d.entry, history.Supersedes, named.lookup)
	predecessors, err := readRecordFiles(ctx, s.pool, d.entry.Supersedes)
	if d.miscorrected = err; err == nil {
		d.entry.Correction, d.miscorrected = d.Checked.Corrects(d.Record, predecessors)
	}
	return nil
}

// files are the digests of all that the draft would store.
func (d *Draft) files() []string { return append([]string{d.entry.Subject}, d.entry.Files()...) }

// claims are the digests that only one record may bring: its file's, and its outcomes' and their traces'.
func (d *Draft) claims() []string {
	claims := []string{d.entry.Subject}
	for _, e := range d.Checked.Evidence.Reached() {
		claims = append(append(claims, e.Root), e.Outcome.TraceSHA256...)
	}
	return claims
}

// The most that shares a turn, so that a small record does not wait long for others.
const (
	maxGroupDrafts = 64
	maxGroupBytes  = 16 << 20 // compressed
)

// A Group is drafts that can share a turn. A turn judges each by what was there before it,
// so none may bear on the verdict on another. The zero value is empty.
type Group struct {
	drafts  []*Draft
	claimed map[string]bool
	bytes   int
	closed  bool
}

// Add reports whether there was a place for the draft, as there always is in an empty group.
func (g *Group) Add(d *Draft) bool {
	bytes, claims := len(d.file.zstd), d.claims()
	for _, f := range d.artifacts {
		bytes += len(f.zstd)
	}
	alone := len(d.Checked.Record.History.Supersedes) > 0 // it may name any of the others
	switch {
	case len(g.drafts) == 0:
		g.claimed = map[string]bool{}
	case g.closed, alone, g.bytes+bytes > maxGroupBytes, slices.ContainsFunc(claims, func(c string) bool { return g.claimed[c] }):
		return false
	}
	for _, c := range claims {
		g.claimed[c] = true
	}
	g.drafts, g.bytes = append(g.drafts, d), g.bytes+bytes
	g.closed = alone || len(g.drafts) == maxGroupDrafts
	return true
}
