package hub

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/dirs"
)

// A Snapshot is a repository at one commit. In the cache, models--OWNER--REPO/blobs holds content
// by digest, snapshots/COMMIT links file names to it, and refs/BRANCH holds a commit.
type Snapshot struct {
	Repo    string          `json:"repo"`
	Commit  string          `json:"commit"`
	Licence string          `json:"licence"`
	Files   map[string]File `json:"files"` // by slash-separated path
	// Listed is true if Files is the hub's whole listing, and not only what the cache holds.
	Listed bool `json:"-"`

	revision string // as it was asked for
	cache    Cache
	dir      string // the repository's folder in the cache
}

// A File is what the hub says of a file. It is zero for one that was only seen in the cache.
type File struct {
	Blob string `json:"blob"` // its SHA-256 if it is large, else its Git object id
	Size int64  `json:"size"`
}

// SHA256 returns the file's digest, or "" if the hub does not state it.
func (f File) SHA256() string {
	if len(f.Blob) == 64 {
		return f.Blob
	}
	return ""
}

// Dir is the folder in which the snapshot's files have their names.
func (s *Snapshot) Dir() string { return filepath.Join(s.dir, "snapshots", s.Commit) }

// Has reports whether all the named files are in the cache.
func (s *Snapshot) Has(names ...string) bool {
	for _, name := range names {
		if _, err := os.Stat(filepath.Join(s.Dir(), name)); err != nil {
			return false
		}
	}
	return true
}

// Cached returns what is known of a revision without the network, or nil.
// If another tool filled the cache, that is only the files which it fetched.
func (c Cache) Cached(repo, revision string) *Snapshot {
	dir, err := c.repoDir(repo)
	if err != nil {
		return nil
	}
	s := &Snapshot{Repo: repo, Commit: revision, revision: revision, cache: c, dir: dir}
	if !commitPattern.MatchString(revision) {
		ref, _ := os.ReadFile(filepath.Join(dir, "refs", revision))
		if s.Commit = strings.TrimSpace(string(ref)); !commitPattern.MatchString(s.Commit) {
			return nil
		}
	}
	if !s.recall() {
		s.Files = map[string]File{}
		_ = fs.WalkDir(os.DirFS(s.Dir()), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				s.Files[name] = File{}
			}
			return nil
		})
		s.Licence = CardLicence(s.Dir())
	}
	return s
}

// Published reports whether the file at path may be the repository's, and gives its SHA-256 if the hub stated one.
// A file that the hub's listing lacks was put there by someone else.
func (s *Snapshot) Published(path string) (sum string, ok bool) {
	if name, inside := strings.CutPrefix(path, s.Dir()+"/"); inside && s.Listed {
		file, ok := s.Files[name]
		return file.SHA256(), ok
	}
	// Every tool names a large file's blob by its digest.
	target, _ := filepath.EvalSymlinks(path)
	if blob := filepath.Base(target); blobPattern.MatchString(blob) {
		return File{Blob: blob}.SHA256(), true
	}
	return "", true
}

var cachePath = regexp.MustCompile(`^(.*/models--([\w.-]+?)--([\w.-]+))/(?:snapshots/([0-9a-f]{40})(?:/|$)|blobs/)`)

// Containing returns the snapshot in which an absolute path lies, or nil.
// A bare blob belongs to no one commit, so Commit is then empty.
func Containing(path string) *Snapshot {
	m := cachePath.FindStringSubmatch(path)
	if target, err := os.Readlink(path); m == nil && err == nil {
		m = cachePath.FindStringSubmatch(target)
	}
	if target, err := filepath.EvalSymlinks(path); m == nil && err == nil {
		m = cachePath.FindStringSubmatch(target)
	}
	if m == nil {
		return nil
	}
	s := &Snapshot{dir: m[1], Repo: m[2] + "/" + m[3], Commit: m[4]}
	if !s.recall() && s.Commit != "" {
		s.Licence = CardLicence(s.Dir())
	}
	return s
}

// The standard cache has no place for the hub's listing and licence, so Assay keeps them in its own.
func (s *Snapshot) memo() (string, error) {
	cache, err := dirs.Cache()
	return filepath.Join(cache, "hub", s.Repo, s.Commit+".json"), err
}

func (s *Snapshot) remember() error {
	if !s.Listed {
		return nil
	}
	path, err := s.memo()
	if err != nil {
		return err
	}
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o644)
}

func (s *Snapshot) recall() bool {
	path, err := s.memo()
	if err != nil {
		return false
	}
	data, err := os.ReadFile(path)
	s.Listed = err == nil && json.Unmarshal(data, s) == nil
	return s.Listed
}
