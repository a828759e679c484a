package hub

import (
	"cmp"
	"context"
	"errors"
	"net/url"
)

const maxPages = 100 // of a thousand files

// Lookup asks the hub what a repository holds at a revision, to download it into this cache.
func (cache Cache) Lookup(ctx context.Context, repo, revision string) (*Snapshot, error) {
	c, err := newClient()
	if err != nil {
		return nil, err
	}
	dir, err := cache.repoDir(repo)
	if err != nil {
		return nil, err
	}
	var info struct {
		Commit string `json:"sha"`
		Card   card   `json:"cardData"`
	}
	if _, err := c.get(ctx, c.url("api/models", repo, "revision")+"/"+url.PathEscape(revision), &info); err != nil {
		return nil, err
	}
	if !commitPattern.MatchString(info.Commit) {
		return nil, c.unreachable("did not name a commit")
	}
	s := &Snapshot{Repo: repo, Commit: info.Commit, Licence: info.Card.licence(), Listed: true, revision: revision, cache: cache, dir: dir}
	s.Files, err = c.list(ctx, repo, info.Commit)
	return s, err
}

func (c *client) list(ctx context.Context, repo, commit string) (map[string]File, error) {
	files := map[string]File{}
	next := c.url("api/models", repo, "tree", commit) + "?recursive=true&expand=false"
	for pages := 0; next != ""; pages++ {
		if pages == maxPages {
			return nil, errors.New("the repository has too many files; download the model and name its path")
		}
		var page []struct {
			Type, Path, OID string
			Size            int64
			LFS             struct{ OID string }
		}
		var err error
		if next, err = c.get(ctx, next, &page); err != nil {
			return nil, err
		}
		for _, entry := range page {
			if entry.Type == "file" && safePath(entry.Path) {
				files[entry.Path] = File{Blob: cmp.Or(entry.LFS.OID, entry.OID), Size: entry.Size}
			}
		}
	}
	return files, nil
}
