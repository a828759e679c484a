package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/fetch"
)

// Download brings the named files of a snapshot from [Cache.Lookup] into the cache.
// It returns those that it fetched, whose content it has checked.
func (s *Snapshot) Download(ctx context.Context, names []string, progress io.Writer) (fetched []string, err error) {
	c, err := newClient()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if s.Has(name) {
			continue
		}
		// The hub masks the digests of a gated repository's files.
		if !blobPattern.MatchString(s.Files[name].Blob) {
			return nil, errGated
		}
		if !s.hasBlob(name) {
			if err := c.download(ctx, s, name, progress); err != nil {
				return nil, err
			}
			fetched = append(fetched, name)
		}
		if err := s.link(name); err != nil {
			return nil, s.unwritable(err)
		}
	}
	return fetched, nil
}

// Keep makes this the snapshot that [Cache.Cached] returns for its revision.
func (s *Snapshot) Keep() error {
	// Files that an earlier commit brought stay usable without the network.
	for name := range s.Files {
		if s.hasBlob(name) && !s.Has(name) {
			if err := s.link(name); err != nil {
				return s.unwritable(err)
			}
		}
	}
	if err := s.remember(); err != nil {
		return fmt.Errorf("%w; set ASSAY_CACHE to a folder that Assay may write to", err)
	}
	if s.revision == s.Commit {
		return nil
	}
	return s.unwritable(atomicfile.Write(filepath.Join(s.dir, "refs", s.revision), []byte(s.Commit), 0o644))
}

func (s *Snapshot) blob(name string) string { return filepath.Join(s.dir, "blobs", s.Files[name].Blob) }

func (s *Snapshot) hasBlob(name string) bool {
	info, err := os.Stat(s.blob(name))
	return err == nil && blobPattern.MatchString(s.Files[name].Blob) && info.Size() == s.Files[name].Size
}

// link is relative, so that the cache can be carried to another machine.
func (s *Snapshot) link(name string) error {
	path := filepath.Join(s.Dir(), name)
	target, err := filepath.Rel(filepath.Dir(path), s.blob(name))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	// A name that is taken is this same link, whose blob was deleted or which another process has just made.
	if err := os.Symlink(target, path); err != nil && !s.Has(name) {
		return err
	}
	return nil
}

func (c *client) download(ctx context.Context, s *Snapshot, name string, progress io.Writer) error {
	if err := os.MkdirAll(filepath.Dir(s.blob(name)), 0o755); err != nil {
		return s.unwritable(err)
	}
	address := c.url(s.Repo, "resolve", s.Commit, name)
	file := fetch.File{Path: s.blob(name), Name: name, SHA256: s.Files[name].SHA256(), Size: s.Files[name].Size}
	for renewals := 2; ; renewals-- {
		file.URL, file.Header = address, c.header()
		// The hub redirects a large file to a signed address on a storage host, which must not see the token.
		if c.token != "" {
			a, _, err := c.ask(ctx, http.MethodHead, address)
			if err != nil {
				return err
			}
			if a.elsewhere != "" {
				file.URL, file.Header = a.elsewhere, nil
			}
		}
		err := fetch.Download(ctx, file, progress)
		status, refused := errors.AsType[*fetch.StatusError](err)
		_, network := errors.AsType[*net.OpError](err)
		switch {
		case refused && status.Code == http.StatusForbidden && file.URL != address && renewals > 0:
			// A signed address can expire during a long download, which then resumes at a new one.
		case refused && status.Code == http.StatusUnauthorized:
			return errGated
		case refused:
			return c.unreachable(fmt.Sprintf("refused %s (%v)", name, status))
		case ctx.Err() == nil && (network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
			return fmt.Errorf("%w: %w", ErrUnreachable, err)
		default:
			return err
		}
	}
}

func (s *Snapshot) unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; set %s to a folder that Assay may write to", err, map[Cache]string{Standard: "HF_HUB_CACHE", Carried: "ASSAY_CACHE"}[s.cache])
}
