package measure

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/standard"
)

const maxOutcomeBytes = 64 << 10

// state is what a run keeps in its folder in order to resume:
//
//	run.json                   the manifest
//	journal/<cell>/<n>.json    the traces of a cell that has no record yet
//	lock                       held while a run is alive; the kernel frees it however that ends
type state struct {
	manifest
	folder *runfolder.Folder
	lock   *flock.Flock
}

func lockState(dir string) (*state, error) {
	folder, err := runfolder.Create(dir)
	if err != nil {
		return nil, err
	}
	s := &state{folder: folder, lock: flock.New(folder.Path("lock"))}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("cannot lock the run folder: %w; choose another with --out", err)
	} else if !locked {
		return nil, fmt.Errorf("another run is using %s; follow it with `tail -f %s`, or choose another folder with --out", dir, folder.Path("logs", "run.log"))
	}
	return s, nil
}

func (s *state) close() { s.lock.Close() }

// claim resumes the folder's run if it is this one, and begins one if the folder has no results yet.
// It changes the setup to the one that the run began with.
func (s *state) claim(workload records.Plan, arms []*arm) error {
	journals, _ := os.ReadDir(s.folder.Path("journal")) // there may be no such folders
	artifacts, _ := os.ReadDir(s.folder.Path("artifacts"))
	path := s.folder.Path("run.json")
	data, err := os.ReadFile(path)
	_, unannounced := os.Stat(s.folder.AnnouncementPath())
	// Imported records may be there first. A run that never measured or announced anything has left nothing to mix with.
	if errors.Is(err, fs.ErrNotExist) || len(journals)+len(artifacts) == 0 && unannounced != nil {
		return s.begin(workload, arms)
	}
	if err == nil {
		err = json.Unmarshal(data, &s.manifest)
	}
	if err != nil || s.Format != manifestFormat && s.Format != firstManifestFormat {
		return fmt.Errorf("%s is damaged, or from a newer Assay; choose another folder with --out", path)
	}
	if s.Format == firstManifestFormat {
		arms[0].setup = asInFirstFormat(arms[0].setup, s.manifest)
	}
	want, err := newManifest(workload, arms)
	if err != nil {
		return err
	}
	if change := s.changeTo(want); change != "" {
		return fmt.Errorf("%w: %s; undo that to resume %s, or choose another folder with --out", ErrOtherRun, change, s.folder.Path())
	}
	return nil
}

func (s *state) begin(workload records.Plan, arms []*arm) (err error) {
	if s.manifest, err = newManifest(workload, arms); err != nil {
		return err
	}
	data, err := json.Marshal(s.manifest, jsontext.WithIndent("  "))
	if err != nil {
		return err
	}
	return atomicfile.Write(s.folder.Path("run.json"), data, 0o644)
}

// finishedCells reads the evidence of this run's records, checking each.
func (s *state) finishedCells() (map[records.Cell]*standard.Evidence, error) {
	finished := map[records.Cell]*standard.Evidence{}
	ids, err := s.folder.IDs()
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		data, err := s.folder.Record(id)
		if err != nil {
			return nil, err
		}
		checked, err := standard.Check(data, s.folder.Artifact)
		if err != nil {
			return nil, fmt.Errorf("%s: %w; restore it, or delete it to have it derived again from its evidence", s.folder.Path("records", id+".json"), err)
		}
		switch e := checked.Evidence; {
		case e == nil:
		case e.Outcome.RunID != s.RunID:
			return nil, fmt.Errorf("%w: record %s is not of the run in run.json; choose another folder with --out", ErrOtherRun, id)
		default:
			finished[e.Outcome.Cell] = e
		}
	}
	return finished, s.restore(finished)
}

// restore writes again the record of any outcome of this run that has lost it,
// so that deleting a record is no way to have another go at its cell.
func (s *state) restore(finished map[records.Cell]*standard.Evidence) error {
	entries, _ := os.ReadDir(s.folder.Path("artifacts")) // there may be none yet
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || info.Size() > maxOutcomeBytes {
			continue
		}
		var outcome records.Outcome
		data, _ := s.folder.Artifact(entry.Name())
		if records.ParseArtifact(data, &outcome) != nil || outcome.RunID != s.RunID || finished[outcome.Cell] != nil {
			continue
		}
		// A crash amid writing can leave an outcome without all its evidence. The journal has that cell.
		if e, _, err := standard.Load(entry.Name(), s.folder.Artifact); err == nil {
			if _, err := s.commit(e); err != nil {
				return err
			}
			finished[outcome.Cell] = e
		}
	}
	return nil
}

// journalFolder keeps an arm's name, which may be any text, out of the path.
func (s *state) journalFolder(cell records.Cell) string {
	name := cell.Workload()
	if cell.Arm != "" {
		name += "@" + records.Digest([]byte(cell.Arm))[:12]
	}
	return s.folder.Path("journal", name)
}

// journalPath is that of the cell's next attempt.
func (s *state) journalPath(e *standard.Evidence) string {
	return filepath.Join(s.journalFolder(e.Outcome.Cell), strconv.Itoa(len(e.Attempts))+".json")
}

func (s *state) journal(e *standard.Evidence, trace *records.Trace) error {
	data, err := records.EncodeArtifact(trace)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.journalPath(e), data, 0o644)
}

// journalled is the cell's next attempt as an earlier process left it, or nil.
func (s *state) journalled(e *standard.Evidence) (*records.Trace, error) {
	path := s.journalPath(e)
	data, err := textfile.ReadExact(path, records.MaxArtifactBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var trace records.Trace
	if err == nil {
		err = records.ParseArtifact(data, &trace)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged (%w); delete its folder to measure that cell again", path, err)
	}
	return &trace, nil
}

// commit writes a finished cell. Its record is derived from the artifacts, as every reader will derive it.
func (s *state) commit(e *standard.Evidence) (*records.Record, error) {
	sealed, err := e.Seal()
	if err != nil {
		return nil, err
	}
	loaded, _, err := standard.Load(e.Root, func(digest string) ([]byte, error) {
		if data, ok := sealed[digest]; ok {
			return data, nil
		}
		return s.folder.Artifact(digest) // of a cell that this one cites
	})
	if err != nil {
		return nil, err
	}
	record, err := loaded.Derive("")
	if err != nil {
		return nil, err
	}
	data, err := record.Encode()
	if err == nil {
		err = s.folder.Put(record.ID, data, sealed)
	}
	if err != nil {
		return nil, err
	}
	return record, os.RemoveAll(s.journalFolder(e.Outcome.Cell))
}
