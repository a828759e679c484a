package hub

import (
	"io"
	"os"
	"path/filepath"

	"github.com/assaybench/assay/internal/atomicfile"
)

// Carry returns the snapshot in the [Carried] cache, having put the named files there.
func (s *Snapshot) Carry(names []string) (*Snapshot, error) {
	dir, err := Carried.repoDir(s.Repo)
	if err != nil || s.cache == Carried {
		return s, err
	}
	carried := *s
	carried.dir, carried.cache = dir, Carried
	for _, name := range names {
		if carried.Has(name) {
			continue
		}
		// Without the hub's listing a file has no blob's name, and stands in its link's place.
		linked := blobPattern.MatchString(s.Files[name].Blob)
		to := filepath.Join(carried.Dir(), name)
		if linked {
			to = carried.blob(name)
		}
		err := duplicate(filepath.Join(s.Dir(), name), to)
		if err == nil && linked {
			err = carried.link(name)
		}
		if err != nil {
			return nil, carried.unwritable(err)
		}
	}
	return &carried, carried.Keep()
}

// duplicate takes no space within one file system. It leaves a whole file or none.
func duplicate(from, to string) error {
	from, err := filepath.EvalSymlinks(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	// A link shares its mode, and another user must be able to read this one.
	if info, err := os.Stat(from); err == nil && info.Mode()&0o004 != 0 && os.Link(from, to) == nil {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	return atomicfile.WriteFrom(to, func(w io.Writer) error {
		_, err := io.Copy(w, source)
		return err
	}, 0o644)
}
