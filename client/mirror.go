package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/assaybench/assay/client/internal/logstate"
	"github.com/assaybench/assay/client/internal/mirrordir"
	"github.com/assaybench/assay/client/internal/scratch"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

const (
	// maxFaults ends the audit of a server that is wrong throughout, or whose lists never end.
	maxFaults = 1000
	// mirrorPatience lets a long audit outlast a server that is busy.
	mirrorPatience = 30 * time.Second
)

// ErrMirrorFolder is wrapped by the error for a folder that a mirror cannot use.
var ErrMirrorFolder = errors.New("cannot mirror into that folder")

// MirrorOptions adjust [Client.Mirror].
type MirrorOptions struct {
	Full     bool                    // download again the record files and artifacts that the copy holds
	Progress func(done, total int64) // in log entries; may be nil
}

// Mirrored is what a mirror found. The server is sound if there are no Faults.
type Mirrored struct {
	Log        Log            `json:"log"`
	States     map[string]int `json:"states"`   // how many records have each
	Evidence   map[string]int `json:"evidence"` // the same, by level
	Keys       int            `json:"keys"`
	Statements int            `json:"statements"`
	Copied     int            `json:"files_copied"` // by this run
	Bytes      int64          `json:"bytes_copied"`
	Removed    int            `json:"takedowns_followed"` // by this run
	Faults     []string       `json:"faults"`
}

// A mirror is one run. It trusts nothing from an earlier one but the checkpoint: files are used again
// only by their hashes, so a run that is killed leaves nothing to repair, and every run audits all.
// Whatever grows with the server is in a scratch file.
type mirror struct {
	MirrorOptions
	ctx    context.Context
	c      *Client
	dir    *mirrordir.Dir
	result Mirrored

	scratch *scratch.File
	state   *logstate.State // the log so far, which grows while the audit runs

	// What the entries up to some point have been found to name.
	statement int64                  // the next entry whose key and statement are to be audited
	keys      scratch.Table[[]byte]  // as PEM
	reasons   scratch.Table[string]  // by statement
	promises  scratch.Table[[]byte]  // the predicate of each announcement, by statement
	announced scratch.Table[int64]   // the first entry to announce each run
	replayed  int64                  // the next entry whose record is to be audited
	listings  scratch.Table[listing] // by record file
	traces    scratch.Table[traceOwner]
	results   scratch.Groups[result] // of announced runs, by run and entry
}

// Mirror copies the server into a folder, fetching only the files that are not there, and audits all of it:
// the log, every signature, statement and figure, and that what the server shows is what follows from those.
// It deletes its copy of what the log says was taken down.
//
// What is wrong with the server is in the result's Faults. An error means that the audit did not finish,
// and comes with the faults found by then.
func (c *Client) Mirror(ctx context.Context, dir string, options MirrorOptions) (*Mirrored, error) {
	patient := *c
	patient.patience[busy] = max(c.patience[busy], mirrorPatience)
	m := &mirror{MirrorOptions: options, ctx: ctx, c: &patient}
	var err error
	if m.dir, err = mirrordir.Open(dir); err != nil {
		return &m.result, fmt.Errorf("%w: %w; choose another with --out", ErrMirrorFolder, err)
	}
	defer m.dir.Close()
	return &m.result, scratch.Run(m.dir.Scratch(), m.run)
}

func (m *mirror) run(f *scratch.File) error {
	m.scratch, m.state = f, logstate.New(f)
	m.keys, m.reasons, m.promises, m.announced = scratch.New[[]byte](f), scratch.New[string](f), scratch.New[[]byte](f), scratch.New[int64](f)
	m.listings, m.traces, m.results = scratch.New[listing](f), scratch.New[traceOwner](f), scratch.NewGroups[result](f)
	// The last replay is for what was published while the lists were read.
	for _, step := range []func() error{m.catchUp, m.auditLists, m.auditKeys, m.auditEvents, m.auditAnnouncements, m.auditTakedowns, m.replay, m.count} {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) count() error {
	r := &m.result
	r.States = map[string]int{ledger.Current: 0, ledger.Superseded: 0, ledger.Withdrawn: 0}
	r.Evidence = map[string]int{standard.Recomputed: 0, standard.Reported: 0, standard.Unavailable: 0}
	for record := range m.state.Records() {
		if err := m.ctx.Err(); err != nil {
			return err
		}
		r.States[record.State()]++
		r.Evidence[m.level(record)]++
	}
	for range m.state.Keys() {
		r.Keys++
	}
	return nil
}

func (m *mirror) event(index int64) event { return event{m.state.Entry(index), index} }

// refresh brings the log up to date, with its keys and statements.
func (m *mirror) refresh() error {
	if err := m.readLog(); err != nil {
		return err
	}
	return m.auditStatements()
}

// catchUp is refresh, with the records too.
func (m *mirror) catchUp() error {
	if err := m.refresh(); err != nil {
		return err
	}
	return m.replay()
}

// audit runs a check until it passes, or fails although nothing that it concerns has been logged since it began.
// The server goes on taking writes, and only a checkpoint from after a reply can show that the reply was wrong.
func (m *mirror) audit(what string, update, check func() error, concerns func() []string) error {
	for {
		since := m.state.Size()
		fault := check()
		if !isServersFault(fault) {
			return fault
		}
		if err := update(); err != nil {
			return err
		}
		if !m.state.Touched(since, concerns()...) {
			return m.fault(what, fault)
		}
	}
}

// isServersFault tells a wrong or missing answer about what the log holds from a failure that may pass.
func isServersFault(err error) bool {
	_, untrue := errors.AsType[untruth](err)
	p, refused := errors.AsType[*Problem](err)
	return untrue || refused && (p.Status == http.StatusNotFound || p.Status == http.StatusGone || p.Status == http.StatusInternalServerError)
}

func (m *mirror) fault(what string, err error) error {
	if u, ok := errors.AsType[untruth](err); ok {
		err = u
	} else {
		err = fmt.Errorf("the server does not give what its log holds: %w", err)
	}
	if m.result.Faults = append(m.result.Faults, api.Line(what+": "+err.Error(), maxTextRunes)); len(m.result.Faults) >= maxFaults {
		return m.c.untrue("the audit stopped at %d faults", maxFaults)
	}
	return nil
}

// file returns the file with a digest from the copy, or else from the server. The server is asked anyway if again is true.
func (m *mirror) file(name, route, digest string, limit int64, again bool) ([]byte, error) {
	if !again {
		if data, err := m.dir.Read(name); err == nil && records.Digest(data) == digest {
			return data, nil
		}
	}
	data, err := m.c.get(m.ctx, route, limit)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", route, err)
	}
	if records.Digest(data) != digest {
		return nil, untruef("%s has been altered", route)
	}
	return data, m.keep(name, data)
}

// keep adds a file that has been verified to the copy.
func (m *mirror) keep(name string, data []byte) error {
	changed, err := m.dir.Write(name, data)
	if changed && err == nil {
		m.result.Copied++
		m.result.Bytes += int64(len(data))
	}
	return err
}
