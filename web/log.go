package web

import (
	"cmp"
	"fmt"
	"io"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// A LogPage is a signed checkpoint and some of the entries that it covers, newest first.
type LogPage struct {
	Size            int64
	Checkpoint, Key string // as notes write them
	ServerURL       string // for the command that audits it
	Changes         []api.Change
}

// Entries writes the log's page.
func Entries(w io.Writer, p LogPage) error {
	v := logView{LogPage: p, Command: "assay mirror " + shellWord(p.ServerURL) + " --out copy"}
	for _, c := range p.Changes {
		v.Rows = append(v.Rows, changeView{c})
	}
	if len(p.Changes) > 0 {
		if newest := p.Changes[0].Index; newest < p.Size-1 {
			v.Newer = fmt.Sprint("/log?before=", min(p.Size, newest+1+int64(max(len(p.Changes), maxItems))))
		}
		if oldest := p.Changes[len(p.Changes)-1].Index; oldest > 0 {
			v.Older = fmt.Sprint("/log?before=", oldest)
		}
	}
	return render(w, "log", v)
}

type logView struct {
	LogPage
	Rows                  []changeView
	Command, Newer, Older string
}

func (v logView) Count() int { return int(v.Size) }

// A changeView is an entry in words, for the log's page and for the feed.
type changeView struct{ api.Change }

// Badge is what happened.
func (c changeView) Badge() badge {
	switch {
	case c.Kind == ledger.KindRecord && c.Correction:
		return badge{"limited", "Corrected", ""}
	case c.Kind == ledger.KindRecord && len(c.Supersedes) > 0:
		return badge{"measured", "Newer result", ""}
	case c.Kind == ledger.KindRecord:
		return badge{"measured", "New record", ""}
	case c.Kind == ledger.KindWithdraw:
		return badge{"failed", "Withdrawn", ""}
	case c.Kind == ledger.KindTakedown:
		return badge{"failed", "Taken down", ""}
	case c.Kind == ledger.KindRevoke:
		return badge{"limited", "Key revoked", ""}
	case c.Kind == ledger.KindEnrol:
		return badge{"other", "Key enrolled", ""}
	case c.Kind == ledger.KindAnnounce:
		return badge{"other", "Plan announced", ""}
	}
	return badge{"other", word(c.Kind), ""}
}

// Row is nil unless the entry is about a record.
func (c changeView) Row() *listedRow {
	if c.Record == nil {
		return nil
	}
	return &listedRow{c.Record}
}

// Grounds is the publisher's reason, or the operator's.
func (c changeView) Grounds() string { return cmp.Or(c.Why, c.Reason) }

// Outranked is whether the entry is about a third party's copy, since replaced by the named publisher's own submission.
func (c changeView) Outranked() bool {
	return c.Record != nil && c.Publisher != "" && c.Publisher != c.Record.SubmittedBy
}

// gone is whether a record's own file has been taken down, which leaves it only an id.
func (r listedRow) gone() bool { return r.Evidence == standard.Unavailable && r.Status == "" }

// Title names a record's setup and load.
func (r listedRow) Title() string {
	if r.gone() {
		return "Record " + name(r.ID)
	}
	return r.setupName() + " · " + join(", ", r.Load(), r.Prompt())
}
