package api

import (
	"time"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// What can have become of an announced cell, beside [standard.Limited] and [standard.Failed].
const (
	Published = "published"
	Missing   = "missing"
)

// Announced is an announcement's place in the log.
type Announced struct {
	Statement      string    `json:"statement_sha256"`
	Publisher      string    `json:"publisher"`
	LogIndex       int64     `json:"log_index"`
	Time           time.Time `json:"time"`
	KeyCompromised bool      `json:"key_compromised,omitzero"`
	// TakenDown is true when the statement, and so all that it said, has been removed.
	TakenDown bool `json:"taken_down,omitzero"`
}

// An Announcement is a plan that was logged before it was measured, and what has come of it.
type Announcement struct {
	Announced
	RunID    string        `json:"run_id,omitzero"`
	Protocol string        `json:"protocol,omitzero"`
	Setup    string        `json:"setup,omitzero"` // as a [Row] gives it
	Model    string        `json:"model,omitzero"`
	Engine   string        `json:"engine,omitzero"`
	Hardware string        `json:"hardware,omitzero"`
	Plan     *records.Plan `json:"plan,omitzero"`
	Tally    *Tally        `json:"tally,omitzero"`
	Cells    []Account     `json:"cells,omitempty"` // left out of lists
}

// NewAnnouncement is how a statement and the accounts of its cells are shown.
func NewAnnouncement(logged Announced, said *records.Announcement, cells []Account) Announcement {
	t := new(Tally)
	counts := map[string]*int{
		Published: &t.Published, standard.Limited: &t.Limited, standard.Failed: &t.Failed, Missing: &t.Missing,
		ledger.Superseded: &t.Superseded, ledger.Withdrawn: &t.Withdrawn,
	}
	for _, cell := range cells {
		for _, word := range []string{cell.Status, cell.State} {
			if n := counts[word]; n != nil {
				*n++
			}
		}
	}
	return Announcement{
		Announced: logged, RunID: said.RunID, Protocol: said.ProtocolSHA256, Setup: said.SetupSHA256[:32], Plan: &said.Plan, Tally: t, Cells: cells,
		Model: Line(said.Model, MaxFieldRunes), Engine: Line(said.Engine, MaxFieldRunes), Hardware: Line(said.Hardware, MaxFieldRunes),
	}
}

// A Tally counts an announcement's cells. Each is in one of the first four; the last two are among those with a record.
type Tally struct {
	Published int `json:"published"`
	Limited   int `json:"limited"`
	Failed    int `json:"failed"`
	Missing   int `json:"missing"`

	Superseded int `json:"superseded"`
	Withdrawn  int `json:"withdrawn"`
}

// Cells is how many were announced.
func (t Tally) Cells() int { return t.Published + t.Limited + t.Failed + t.Missing }

// An Account is what became of one announced cell.
type Account struct {
	Cell   string `json:"cell"`
	Status string `json:"status"`
	// State is that of its first record, or of that record's last correction.
	State string `json:"state,omitzero"`
	// Records are oldest first. Any after the first is a correction, or a second go at the cell.
	Records []AccountedRecord `json:"records"`
}

// An AccountedRecord is a record of an announced cell.
type AccountedRecord struct {
	ID        string `json:"id"`
	SHA256    string `json:"sha256"`
	State     string `json:"state"`
	Evidence  string `json:"evidence"`
	Successor string `json:"superseded_by_sha256,omitzero"`
}

// Announcements are part of a list of announcements, oldest first.
type Announcements struct {
	Announcements []Announcement `json:"announcements"`
	Next          *int64         `json:"next"` // the "after" of the next page; nil on the last
}

// A Peer is another publisher's record of the same model, engine, hardware and cell.
type Peer struct {
	standard.Agreement
	// Differences names what may explain a disagreement: "engine_version" and "settings".
	Differences []string `json:"differences"`
	Record      Row      `json:"record"`
}
