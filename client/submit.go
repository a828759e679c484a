package client

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

// A Receipt shows that a server has durably stored a record.
type Receipt struct {
	ID          string    `json:"id"`
	SHA256      string    `json:"sha256"` // of the record file
	Evidence    string    `json:"evidence"`
	Publisher   string    `json:"publisher,omitzero"` // the name in the record, if it has one
	SubmittedBy string    `json:"submitted_by"`
	Claimed     bool      `json:"unverified_claim"` // Publisher is not SubmittedBy
	PublishedAt time.Time `json:"published_at"`
	URL         string    `json:"url"`     // of the record's page
	Created     bool      `json:"created"` // false if the server had it already

	// Proof is a C2SP tlog-proof of the record's entry, at LogIndex. A server that keeps no log gives neither.
	Proof    string `json:"proof,omitzero"`
	LogIndex int64  `json:"log_index,omitzero"`
}

// Submit publishes a record with its evidence, and is safe to repeat. It succeeds only on a
// receipt for exactly this file, which the pinned log proves. A server's refusal is a [*Problem].
func (c *Client) Submit(ctx context.Context, s *Signed) (Receipt, error) {
	log, err := c.log(ctx)
	if err != nil {
		return Receipt{}, err
	}
	parts := []part{{"signature", s.Bundle}, {"record", s.Record}}
	for _, digest := range slices.Sorted(maps.Keys(s.Artifacts)) {
		if _, held := c.sources.Load(digest); !held || !isSource(s.Checked, digest) {
			parts = append(parts, part{"artifact", s.Artifacts[digest]})
		}
	}
	var r api.Receipt
	created, err := c.post(ctx, "/api/v1/records", parts, &r)
	if err != nil {
		return Receipt{}, err
	}
	whole := isName(r.Evidence) && isName(r.SubmittedBy) && (r.Publisher == "" || isName(r.Publisher)) && !r.PublishedAt.IsZero()
	if !whole || r.SHA256 != records.Digest(s.Record) || r.ID != s.ID {
		return Receipt{}, c.notAssay("its reply is no receipt for this record")
	}
	if log == nil {
		r.Proof, r.LogIndex = "", 0
	} else if err := c.checkReceipt(ctx, log, s, r, created); err != nil {
		return Receipt{}, err
	}
	return Receipt{
		ID:          r.ID,
		SHA256:      r.SHA256,
		Evidence:    r.Evidence,
		Publisher:   r.Publisher,
		SubmittedBy: r.SubmittedBy,
		Claimed:     r.Claimed,
		PublishedAt: r.PublishedAt,
		URL:         c.shown + "/records/" + r.Reference(r.ID),
		Created:     created,
		Proof:       r.Proof,
		LogIndex:    r.LogIndex,
	}, nil
}

func (c *Client) checkReceipt(ctx context.Context, log *Log, s *Signed, r api.Receipt, created bool) error {
	entry, index, err := c.included(ctx, log, []byte(r.Proof))
	if err != nil {
		return err
	}
	checked := s.Checked
	if checked == nil {
		if checked, err = standard.Check(s.Record, s.Artifacts.Get); err != nil {
			return err
		}
	}
	bundle, err := signing.ParseBundle(s.Bundle)
	if err != nil {
		return err
	}
	// A file that was here already may stand under another key.
	signer := r.KeyDigest
	if created {
		signer = bundle.KeyDigest()
	}
	// The server adds a source that it holds, and a file that was here already may have come without one.
	if entry.Source != "" && isSource(checked, entry.Source) {
		checked = &standard.Checked{Record: checked.Record, Level: checked.Level, Artifacts: records.Artifacts{entry.Source: nil}}
	} else if !created && checked.Level == standard.Reported {
		checked = &standard.Checked{Record: checked.Record, Level: checked.Level}
	}
	if !logsRecord(entry, r.SHA256, checked, signer, r.SubmittedBy) || index != r.LogIndex || !entry.Time.Equal(r.PublishedAt) {
		return c.untrue("its receipt proves another entry than that of record %s", s.ID)
	}
	if entry.Source != "" {
		c.sources.Store(entry.Source, true)
	}
	return nil
}

// isSource reports whether an artifact is the file that a record, which may be nil, was imported from.
func isSource(checked *standard.Checked, digest string) bool {
	return checked != nil && checked.Level == standard.Reported && checked.Record.SourceDigest() == digest
}

// Keep writes the receipt's proof into a run folder, and returns its path, or "" if it has none.
// Each entry has a file of its own, so another server's receipt, or one after a rollback, replaces nothing.
func (r Receipt) Keep(folder *runfolder.Folder) (path string, err error) {
	if r.Proof == "" {
		return "", nil
	}
	proof, err := ledger.ParseProof([]byte(r.Proof))
	if err != nil {
		return "", err
	}
	path = folder.Path("receipts", fmt.Sprintf("%s.%.8s.tlog-proof", r.ID, records.Digest(proof.Entry)))
	return path, atomicfile.Write(path, []byte(r.Proof), 0o644)
}
