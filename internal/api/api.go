// Package api holds what the server and its client must agree on: the JSON that passes between
// them, and the rules for names. schemas/openapi.json describes the same types to everyone else.
package api

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// MaxSubmissionBytes is the size of the largest submission: a record with all of its evidence.
const MaxSubmissionBytes = 256 << 20

// Current is the state of a record that is neither superseded nor withdrawn.
const Current = ledger.Current

// ProblemType is the media type of a [Problem].
const ProblemType = "application/problem+json"

// A Problem is a refusal, in the form of RFC 9457.
type Problem struct {
	Type   string               `json:"type"`
	Title  string               `json:"title"`
	Status int                  `json:"status"`
	Detail string               `json:"detail"`
	Errors []records.FieldError `json:"errors"`
}

// A Publication says who put a record file on a server, and when.
type Publication struct {
	SHA256      string `json:"sha256"` // of the record file
	Evidence    string `json:"evidence"`
	Publisher   string `json:"publisher,omitzero"` // the name in the record, if it has one
	SubmittedBy string `json:"submitted_by"`       // the publisher whose key signed it
	// Claimed is true when the record names a publisher other than the one who signed it.
	Claimed     bool      `json:"unverified_claim"`
	KeyDigest   string    `json:"key_sha256"`
	PublishedAt time.Time `json:"published_at"`
	LogIndex    int64     `json:"log_index"`
}

// A Receipt is the server's word that a record is durably stored.
type Receipt struct {
	ID string `json:"id"`
	Publication
	Proof string `json:"proof"` // a [ledger.Proof] of the entry at LogIndex
}

// A Row is a record's line in a list.
type Row struct {
	standard.Summary
	State string `json:"state"`
	Publication
	Successor string `json:"superseded_by_sha256,omitzero"` // a record file
	// KeyCompromised is true when it was published at or after its key's time of compromise.
	KeyCompromised bool `json:"key_compromised,omitzero"`
}

// A Page is part of a list, newest first.
type Page struct {
	Records []Row   `json:"records"`
	Next    *string `json:"next"` // the cursor of the next page; nil on the last
}

// A Detail is a record with all that the server knows of it.
type Detail struct {
	Row
	Names Names `json:"names"`
	Review
	Fate
	SupersededBy *string        `json:"superseded_by"` // an id
	Declared     []string       `json:"declared"`      // fields that were typed or corrected, not detected
	Artifacts    []string       `json:"artifacts"`
	Source       string         `json:"source_sha256,omitzero"` // the file that it was imported from, if the server has that
	Record       jsontext.Value `json:"record"`                 // the same values as the signed file, not the same bytes

	Announcement *Announced `json:"announcement"` // nil if its run was not announced beforehand
	Agreement    []Peer     `json:"agreement"`

	BandwidthShare *standard.BandwidthShare `json:"bandwidth_share,omitzero"`
	Conditions     *standard.Conditions     `json:"conditions,omitzero"`
}

// ServerInfo identifies a server.
type ServerInfo struct {
	Origin string `json:"origin"`
	// The rest is its operator's word.
	Name        string `json:"name,omitzero"`
	Contact     string `json:"contact,omitzero"`
	DataLicence string `json:"data_licence,omitzero"`
}
