package model

import (
	"context"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/assaybench/assay/engine/internal/hub"
	"github.com/assaybench/assay/internal/filehash"
)

// Fetch is [Resolve], but leaves a repository's files inside Assay's own cache, which can be carried
// to a machine with no network. A model at a path stays where it is.
func Fetch(ctx context.Context, ref string, progress io.Writer) (Weights, error) {
	return named(ctx, ref, hub.Carried, progress, resolve)
}

// FetchFolder is to [ResolveFolder] what [Fetch] is to [Resolve].
func FetchFolder(ctx context.Context, ref string, progress io.Writer) (Weights, error) {
	return named(ctx, ref, hub.Carried, progress, resolveFolder)
}

// cached lists what is known of a name without the network. What was carried here was chosen, and so comes first.
func cached(name hub.Name) (all []*hub.Snapshot) {
	for _, cache := range []hub.Cache{hub.Carried, hub.Standard} {
		if s := cache.Cached(name.Repo, name.Revision); s != nil {
			all = append(all, s)
		}
	}
	return all
}

// place makes sure that a cached snapshot's files are where they are wanted.
func place(s *hub.Snapshot, files []string, into hub.Cache) (*hub.Snapshot, error) {
	if into == hub.Standard {
		return s, nil
	}
	return s.Carry(files)
}

func namesIn(s *hub.Snapshot) []string { return slices.Sorted(maps.Keys(s.Files)) }

// complete downloads a snapshot's weights, after which it is found without the network.
func complete(ctx context.Context, s *hub.Snapshot, weights []string, progress io.Writer) error {
	fetched, err := s.Download(ctx, weights, progress)
	if err != nil {
		return err
	}
	for _, file := range fetched {
		if sum := s.Files[file].SHA256(); sum != "" {
			filehash.Remember(filepath.Join(s.Dir(), file), sum)
		}
	}
	return s.Keep()
}
