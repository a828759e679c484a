package client

import (
	"context"
	"fmt"
	"net/http"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/records/ledger"
)

// tiles is a server's log as a [tlog.TileReader].
type tiles struct {
	ctx    context.Context
	c      *Client
	failed error // of a request, which tlog's own errors do not tell from a bad tile
}

func (t *tiles) Height() int                     { return ledger.TileHeight }
func (t *tiles) SaveTiles([]tlog.Tile, [][]byte) {}

func (t *tiles) ReadTiles(wanted []tlog.Tile) ([][]byte, error) {
	data := make([][]byte, len(wanted))
	for i, tile := range wanted {
		if data[i], t.failed = t.c.tile(t.ctx, tile); t.failed != nil {
			return nil, t.failed
		}
	}
	return data, nil
}

// tile fetches a tile that the log has signed for, without checking it.
func (c *Client) tile(ctx context.Context, t tlog.Tile) ([]byte, error) {
	each := tlog.HashSize
	if t.L == ledger.EntryLevel {
		each = 2 + ledger.MaxEntryBytes
	}
	data, err := c.get(ctx, "/log/"+ledger.TilePath(t), int64(t.W*each))
	if status := statusOf(err); status == http.StatusNotFound || status == http.StatusInternalServerError {
		return nil, c.untrue("it has signed for /log/%s, and cannot give it (HTTP %d)", ledger.TilePath(t), status)
	}
	return data, err
}

// fromTree computes something from the hashes of a signed tree, each of which is checked against its root.
func fromTree[T any](ctx context.Context, c *Client, tree tlog.Tree, compute func(tlog.HashReader) (T, error)) (T, error) {
	source := &tiles{ctx: ctx, c: c}
	result, err := compute(tlog.TileHashReader(tree, source))
	if err != nil {
		err = source.blame(tree)
	}
	return result, err
}

// blame says why hashes could not be read.
func (t *tiles) blame(tree tlog.Tree) error {
	if t.failed != nil {
		return t.failed
	}
	return t.c.untrue("its log's hashes are not those of its checkpoint of %d entries", tree.N)
}

// agree reports whether the smaller of two trees is the beginning of the larger.
func (c *Client) agree(ctx context.Context, a, b tlog.Tree) (bool, error) {
	if a.N > b.N {
		a, b = b, a
	}
	if a.N == 0 || a.N == b.N {
		return a.N == 0 || a == b, nil
	}
	root, err := fromTree(ctx, c, b, func(hashes tlog.HashReader) (tlog.Hash, error) { return tlog.TreeHash(a.N, hashes) })
	return root == a.Hash, err
}

// entry reads one entry of a signed tree.
func (c *Client) entry(ctx context.Context, tree tlog.Tree, index int64) (ledger.Entry, error) {
	if index < 0 || index >= tree.N {
		return ledger.Entry{}, c.untrue("it cites entry %d of a log of %d", index, tree.N)
	}
	leaves, err := c.leaves(ctx, tlog.Tile{H: ledger.TileHeight, L: ledger.EntryLevel, N: index / ledger.TileWidth, W: int(index%ledger.TileWidth) + 1})
	if err != nil {
		return ledger.Entry{}, err
	}
	hashes, err := fromTree(ctx, c, tree, func(r tlog.HashReader) ([]tlog.Hash, error) {
		return r.ReadHashes([]int64{tlog.StoredHashIndex(0, index)})
	})
	if err != nil {
		return ledger.Entry{}, err
	}
	leaf := leaves[len(leaves)-1]
	if tlog.RecordHash(leaf) != hashes[0] {
		return ledger.Entry{}, c.untrue("entry %d of its log is not the one that it signed for", index)
	}
	entry, err := ledger.ParseEntry(leaf)
	if err != nil {
		return ledger.Entry{}, fmt.Errorf("entry %d of the log of %s: %w", index, c.shown, err)
	}
	return entry, nil
}

// leaves fetches a tile of entries, without checking them against any tree.
func (c *Client) leaves(ctx context.Context, t tlog.Tile) ([][]byte, error) {
	data, err := c.tile(ctx, t)
	if err != nil {
		return nil, err
	}
	leaves, err := ledger.SplitEntries(data)
	if err != nil || len(leaves) != t.W {
		return nil, c.untrue("/log/%s does not hold %d entries", ledger.TilePath(t), t.W)
	}
	return leaves, nil
}
