package client

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/client/internal/mirrordir"
	"github.com/assaybench/assay/records/ledger"
)

// readLog reads the entries that this run has not, each checked against the server's latest checkpoint and the
// rules of history. The copy's checkpoint moves only once the copy holds all of its tiles.
func (m *mirror) readLog() error {
	log, err := m.c.Pin(m.ctx, Accept{})
	if err != nil {
		return err
	}
	if log.Checkpoint == m.result.Log.Checkpoint {
		return nil
	}
	if err := m.continues(log); err != nil {
		return err
	}
	source := &keptTiles{tiles: tiles{ctx: m.ctx, c: m.c}, m: m}
	for m.state.Size() < log.Size {
		first := m.state.Size() / ledger.TileWidth * ledger.TileWidth
		tile := tlog.Tile{H: ledger.TileHeight, L: ledger.EntryLevel, N: first / ledger.TileWidth, W: int(min(ledger.TileWidth, log.Size-first))}
		if err := m.readTile(log.tree, tile, source); err != nil {
			return err
		}
	}
	// In this order, since a checkpoint is opened with the trusted key before the copy's.
	if _, err := m.dir.Write(mirrordir.Checkpoint, []byte(log.Checkpoint)); err != nil {
		return err
	}
	if _, err := m.dir.Write(mirrordir.LogKey, []byte(log.Trust.Key+"\n")); err != nil {
		return err
	}
	m.result.Log = log
	return m.dir.PruneTiles(log.Size)
}

// continues holds the server to the copy's own checkpoint, which may come from another machine than this one.
func (m *mirror) continues(log Log) error {
	checkpoint, err := m.dir.Read(mirrordir.Checkpoint)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	was, err := openLog(checkpoint, log.Trust.Key)
	if err != nil {
		key, _ := m.dir.Read(mirrordir.LogKey) // none opens nothing
		switch was, err = openLog(checkpoint, strings.TrimSpace(string(key))); {
		case err != nil:
			return fmt.Errorf("%w: %s or the key beside it is damaged; restore them, or choose another folder with --out", ErrMirrorFolder, m.dir.Path(mirrordir.Checkpoint))
		case was.Origin != log.Origin:
			return m.c.changed("it serves the log %s, and the folder is a copy of %s; keep that copy, and choose another folder with --out", log.Origin, was.Origin)
		case log.Trust.Source != KeyGiven:
			return m.c.changed("its log's key has changed from the copy's %s to %s; if its operator confirms that, add --log-key KEY", was.Trust.Key, log.Trust.Key)
		}
	}
	if err = m.c.extends(m.ctx, was.tree, log.tree); errors.Is(err, ErrLogChanged) {
		err = fmt.Errorf("%w; keep this copy, which is the proof, and mirror the server as it is now into another folder", err)
	}
	return err
}

func (m *mirror) readTile(tree tlog.Tree, tile tlog.Tile, source *keptTiles) error {
	leaves, err := m.c.leaves(m.ctx, tile)
	if err != nil {
		return err
	}
	first := tile.N * ledger.TileWidth
	stored := make([]int64, len(leaves))
	for i := range stored {
		stored[i] = tlog.StoredHashIndex(0, first+int64(i))
	}
	hashes, err := tlog.TileHashReader(tree, source).ReadHashes(stored)
	if err != nil || source.failed != nil {
		return source.blame(tree)
	}
	for i, leaf := range leaves {
		if tlog.RecordHash(leaf) != hashes[i] {
			return m.c.untrue("entry %d of its log is not the one that it signed for", first+int64(i))
		}
	}
	if _, err := m.dir.Write(mirrordir.Tile(tile), ledger.EncodeEntries(leaves)); err != nil {
		return err
	}
	for _, leaf := range leaves[m.state.Size()-first:] {
		if err := m.apply(leaf); err != nil {
			return err
		}
	}
	return nil
}

func (m *mirror) apply(leaf []byte) error {
	entry, err := ledger.ParseEntry(leaf)
	if err != nil {
		return fmt.Errorf("entry %d of the log of %s: %w", m.state.Size(), m.c.shown, err)
	}
	if err := m.state.Apply(entry); err != nil {
		return m.c.untrue("%w", oneLine{err})
	}
	if entry.Kind != ledger.KindTakedown {
		return nil
	}
	removed, err := m.dir.Remove(entry.Subject)
	if removed {
		m.result.Removed++
	}
	return err
}

// keptTiles copies the tiles of hashes that tlog has checked. Each read needs most of those of the one before, which it keeps.
type keptTiles struct {
	tiles
	m    *mirror
	last map[tlog.Tile][]byte
}

func (k *keptTiles) ReadTiles(wanted []tlog.Tile) ([][]byte, error) {
	data := make([][]byte, len(wanted))
	for i, tile := range wanted {
		if data[i] = k.last[tile]; data[i] != nil {
			continue
		}
		if data[i], k.failed = k.c.tile(k.ctx, tile); k.failed != nil {
			return nil, k.failed
		}
	}
	return data, nil
}

func (k *keptTiles) SaveTiles(checked []tlog.Tile, data [][]byte) {
	was := k.last
	k.last = map[tlog.Tile][]byte{}
	for i, tile := range checked {
		if k.last[tile] = data[i]; was[tile] == nil && k.failed == nil {
			_, k.failed = k.m.dir.Write(mirrordir.Tile(tile), data[i])
		}
	}
}
