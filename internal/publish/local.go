package publish

import (
	"fmt"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/standard"
)

// A local is what pairing needs of a run folder's record. It holds no evidence, so a whole folder's fit in memory.
type local struct {
	standard.Summary // with the folder's id

	digest string // of the file as measured or imported
	root   string // of its evidence, if it was measured

	signed    *client.Row // its signed copy, as a server would list it; nil if it has none
	published *client.Row // the latest file of it that the server holds; nil if none does
}

// readLocals leaves out the records that fail their check, and returns why by id.
func readLocals(folder *runfolder.Folder) (locals []*local, faults map[string]error, err error) {
	ids, err := folder.IDs()
	faults = map[string]error{}
	for _, id := range ids {
		if l, err := readLocal(folder, id); err != nil {
			faults[id] = err
		} else {
			locals = append(locals, l)
		}
	}
	return locals, faults, input(err)
}

func readLocal(folder *runfolder.Folder, id string) (*local, error) {
	checked, signed, err := Check(folder, id)
	if err != nil {
		return nil, err
	}
	data, err := folder.Record(id)
	l := &local{Summary: api.Summarize(checked.Record), digest: records.Digest(data), root: records.OrZero(checked.Evidence).Root}
	if l.ID = id; signed != nil {
		l.signed = &client.Row{Summary: api.Summarize(checked.Record), State: ledger.Current}
		l.signed.SHA256, l.signed.Evidence, l.signed.KeyDigest = records.Digest(signed.Record), checked.Level, signed.KeyDigest
	}
	return l, err
}

// is reports whether two are one measurement.
func (l *local) is(other *local) bool {
	return l.digest == other.digest || l.root != "" && l.root == other.root
}

// publishedAs reports whether a published record is this one, with any history.
func (l *local) publishedAs(folder *runfolder.Folder, v *client.Verified) bool {
	if l.root != "" {
		return l.root == records.OrZero(records.OrZero(v.Checked.Record.AdaptiveCell).CellOutcomeSHA256)
	}
	data, err := folder.Record(l.ID)
	if err != nil {
		return false
	}
	data, err = records.Supersede(data, v.Checked.Record.History.Supersedes...)
	return err == nil && records.Digest(data) == v.SHA256
}

// cellOf names the cell of any harness's record, or is "".
func cellOf(s standard.Summary) string {
	if s.Cell == "" && s.Users != nil && s.Context != nil {
		return fmt.Sprintf("%dx%d-%s", *s.Users, *s.Context, s.Cache)
	}
	return s.Cell
}
