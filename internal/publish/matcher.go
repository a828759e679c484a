package publish

import (
	"context"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/runfolder"
)

var setupID = regexp.MustCompile(`^[0-9a-f]{32}$`)

// A matcher finds the published records that bear on one run folder.
type matcher struct {
	*Publisher
	folder *runfolder.Folder
	locals []*local
	owner  string
	own    map[string]bool // the published files of the folder's own records, which are nobody's partner
	setups map[string][]client.Row
}

// findOwn finds whose the folder is, and which of its records are published.
func (m *matcher) findOwn(ctx context.Context) (err error) {
	if m.Client == nil {
		return nil
	}
	var info client.KeyInfo
	if slices.ContainsFunc(m.locals, func(l *local) bool { return l.signed == nil }) {
		info, err = m.Identity(ctx)
	} else { // a machine with no key may be carrying it
		info, err = m.enrolled(ctx, m.locals[0].signed.KeyDigest)
	}
	if err != nil {
		return err
	}
	m.owner, m.setups = info.Publisher, map[string][]client.Row{}
	for _, l := range m.locals {
		files, err := m.files(ctx, m.folder, l)
		if err != nil {
			return err
		}
		for _, file := range files {
			m.own[file.SHA256], l.published = true, &file
		}
	}
	return nil
}

// files returns the owner's published files of a record, oldest first: as it is, with history, or corrected.
// They need not have been signed in this copy of the folder.
func (m *matcher) files(ctx context.Context, folder *runfolder.Folder, l *local) (files []client.Row, err error) {
	var rows []client.Row
	if l.root != "" {
		rows, err = m.setup(ctx, l.Setup)
	} else {
		rows, err = m.list(ctx, m.owner, url.Values{"q": {l.ID}})
	}
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		same := row.SHA256 == l.digest || l.signed != nil && row.SHA256 == l.signed.SHA256
		if !same && row.MeasuredAt == l.MeasuredAt && row.Cell == l.Cell {
			v, err := m.Client.Verify(ctx, row.SHA256)
			if v == nil {
				return nil, err
			}
			same = l.publishedAs(folder, v)
		}
		if same {
			files = append(files, row)
		}
	}
	if len(files) == 0 || l.root != "" || files[len(files)-1].Successor == "" {
		return files, nil
	}
	// The correction of another harness's record has nothing of it that a list can find.
	history, err := m.Client.History(ctx, files[len(files)-1].SHA256)
	for _, r := range history.Records {
		if r.Correction && r.SHA256 == files[len(files)-1].Successor {
			files = append(files, r.Row)
		}
	}
	return files, err
}

func (m *matcher) setup(ctx context.Context, id string) (rows []client.Row, err error) {
	rows, known := m.setups[id]
	if !known {
		rows, err = m.list(ctx, m.owner, url.Values{"setup": {id}})
		m.setups[id] = rows
	}
	return rows, err
}

// resolve returns the records that a name stands for.
func (m *matcher) resolve(ctx context.Context, name string) ([]client.Row, error) {
	if name = strings.TrimSpace(name); name == "" {
		return nil, inputf("--supersedes is empty; give a record's id, a setup's id or an earlier run folder")
	}
	earlier, err := runfolder.Open(name)
	switch {
	case err == nil:
		return m.inFolder(ctx, earlier)
	case !api.IsReference(name):
		return nil, inputf("%.130q is no record's id, setup's id or run folder; check what --supersedes names", name)
	case m.Client == nil:
		return m.unseen(name)
	}
	// The setup comes first, since anyone can publish a record whose id is that of your setup.
	if rows, err := m.setup(ctx, name); err != nil || len(rows) > 0 {
		return rows, err
	}
	row, err := m.owned(ctx, m.owner, name, "supersede")
	_, absent := errors.AsType[absentError](err)
	switch {
	case absent && m.isLocal(name):
		return nil, errItself
	case absent:
		return nil, absentError{errors.New(m.Client.URL() + " has no record " + name + ", and no such setup of yours; give a whole id, or the earlier run's folder")}
	case err != nil:
		return nil, err
	case m.own[row.SHA256] && !m.replacesItsID(ctx, row):
		return nil, errItself
	case row.State != ledger.Current && !m.own[row.Successor] && !m.own[row.SHA256]:
		return nil, m.notCurrent(ctx, row)
	}
	return []client.Row{row}, nil
}

var errItself = inputf("--supersedes names this folder's own measurement, and a record cannot supersede itself; name the earlier one, or use `assay correct`")

func (m *matcher) isLocal(name string) bool {
	return slices.ContainsFunc(m.locals, func(l *local) bool {
		return name == l.digest || l.root != "" && name == l.ID || l.signed != nil && name == l.signed.Reference(l.signed.ID)
	})
}

// replacesItsID reports whether a record took over the id of its predecessor, as another harness's can.
// The command that published it then names it, when it is repeated.
func (m *matcher) replacesItsID(ctx context.Context, row client.Row) bool {
	history, _ := m.Client.History(ctx, row.SHA256)
	return slices.ContainsFunc(history.Records, func(r api.Revision) bool { return r.Successor == row.SHA256 && r.ID == row.ID })
}

// unseen is a record that is named offline, where nothing is known of it.
func (m *matcher) unseen(name string) ([]client.Row, error) {
	switch {
	case m.isLocal(name):
		return nil, errItself
	case setupID.MatchString(name) || len(m.locals) > 1:
		return nil, inputf("offline, the cells of %s are unknown; give --supersedes the earlier run's folder, or use `assay submit`", name)
	}
	var row client.Row
	row.ID, row.SHA256, row.State = name, name, ledger.Current
	return []client.Row{row}, nil
}

// inFolder returns what an earlier run folder has published or, offline, signed.
func (m *matcher) inFolder(ctx context.Context, earlier *runfolder.Folder) (rows []client.Row, err error) {
	olds, faults, err := readLocals(earlier)
	if err != nil {
		return nil, err
	}
	for id, fault := range faults {
		return nil, inputf("%s: %w", earlier.Path("records", id+".json"), fault)
	}
	others := slices.DeleteFunc(slices.Clone(olds), func(old *local) bool { return slices.ContainsFunc(m.locals, old.is) })
	if len(others) == 0 && len(olds) > 0 {
		return nil, errItself
	}
	for _, old := range others {
		if m.Client != nil {
			files, err := m.files(ctx, earlier, old)
			if err != nil {
				return nil, err
			}
			rows = append(rows, latest(files)...)
		} else if old.signed != nil {
			rows = append(rows, *old.signed)
		}
	}
	if len(rows) == 0 {
		return nil, inputf("no record of %s is published as yours, so there is nothing to supersede; leave out --supersedes", earlier.Path())
	}
	return rows, nil
}
