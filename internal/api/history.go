package api

import (
	"maps"
	"slices"
	"time"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// A Notice is a withdrawal or a takedown.
type Notice struct {
	LogIndex  int64     `json:"log_index"`
	Time      time.Time `json:"time"`
	Subject   string    `json:"subject_sha256"`
	Reason    string    `json:"reason,omitzero"` // absent once its statement has been taken down
	Statement string    `json:"statement_sha256,omitzero"`
	// KeyCompromised is true when the key that withdrew the record was in doubt by then.
	KeyCompromised bool `json:"key_compromised,omitzero"`
}

// A Fate is how a record began and what has become of it, beyond what its [Row] says.
type Fate struct {
	Supersedes []string `json:"supersedes_sha256,omitempty"` // the record files that it replaced here
	Correction bool     `json:"correction,omitzero"`
	Withdrawal *Notice  `json:"withdrawal,omitzero"`
	Takedowns  []Notice `json:"takedowns,omitempty"` // of its file or its artifacts
}

// A Revision is one record of a [History].
type Revision struct {
	Row
	Fate
}

// A History is a record with those that led to it and those that followed it, oldest first.
type History struct {
	Records   []Revision `json:"records"`
	Truncated bool       `json:"truncated,omitzero"` // ask for the history of the first or last for more
}

// An Event is an entry of the log, on the server's word.
type Event struct {
	Index int64 `json:"index"`
	ledger.Entry
	KeyCompromised bool `json:"key_compromised,omitzero"`
}

// Events are part of the log, oldest first.
type Events struct {
	Events []Event `json:"events"`
	Next   *int64  `json:"next"` // the "after" of the next page; nil at the log's end
}

// An ActReceipt is the server's word that a statement has taken effect.
type ActReceipt struct {
	Statement string    `json:"statement_sha256"`
	Time      time.Time `json:"time"`
	LogIndex  int64     `json:"log_index"` // of its first entry
	Entries   int       `json:"entries"`   // they are consecutive
	Proof     string    `json:"proof"`     // of its last entry
}

// RecordEntry is the log entry for a record file that a publisher's key signed,
// but for its time and for what it supersedes and corrects.
func RecordEntry(digest string, c *standard.Checked, keyDigest, publisher string) ledger.Entry {
	_, own := Attribution(c.Record, publisher)
	artifacts, source := Files(c)
	return ledger.Entry{
		Kind:      ledger.KindRecord,
		Publisher: publisher,
		Key:       keyDigest,
		Subject:   digest,
		ID:        c.Record.ID,
		Evidence:  c.Level,
		Own:       own,
		Outcome:   records.OrZero(c.Evidence).Root,
		Artifacts: artifacts,
		Source:    source,
	}
}

// Files tells apart what goes with a record: the digests of its evidence, and that of the file it was imported from.
func Files(c *standard.Checked) (artifacts []string, source string) {
	if _, held := c.Artifacts[c.Record.SourceDigest()]; held && c.Level != standard.Recomputed {
		return nil, c.Record.SourceDigest()
	}
	return slices.Sorted(maps.Keys(c.Artifacts)), ""
}
