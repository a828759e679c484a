package ledger

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

// The shape of C2SP tlog-tiles.
const (
	TileHeight = 8
	TileWidth  = 1 << TileHeight
	// EntryLevel is the level of the tiles that hold entries instead of hashes.
	EntryLevel = -1
)

// tlog's paths name the height, and say "data" where C2SP says "entries".
var toC2SP = strings.NewReplacer("tile/8/data/", "tile/entries/", "tile/8/", "tile/")

// TilePath is where a log serves a tile of height [TileHeight], as in "tile/0/x001/234.p/56".
func TilePath(t tlog.Tile) string { return toC2SP.Replace(t.Path()) }

// ParseTilePath is the inverse of [TilePath].
func ParseTilePath(path string) (tlog.Tile, error) {
	t, err := tlog.ParseTilePath("tile/8/" + strings.Replace(strings.TrimPrefix(path, "tile/"), "entries/", "data/", 1))
	if err != nil || TilePath(t) != path {
		return tlog.Tile{}, fmt.Errorf("%.100q is not the path of a tile", path)
	}
	return t, nil
}

// HasTile reports whether a log of a size holds all of a tile.
func HasTile(size int64, t tlog.Tile) bool {
	if t.L > 63/TileHeight {
		return false
	}
	nodes := size >> (max(t.L, 0) * TileHeight)
	return t.N >= 0 && t.N <= nodes/TileWidth && t.N*TileWidth+int64(t.W) <= nodes
}

// EncodeEntries returns the tile that holds these entries.
func EncodeEntries(entries [][]byte) []byte {
	var tile []byte
	for _, entry := range entries {
		tile = append(binary.BigEndian.AppendUint16(tile, uint16(len(entry))), entry...)
	}
	return tile
}

// SplitEntries is the inverse of [EncodeEntries].
func SplitEntries(tile []byte) ([][]byte, error) {
	var entries [][]byte
	for len(tile) > 0 {
		if len(tile) < 2 || len(tile)-2 < int(binary.BigEndian.Uint16(tile)) || len(entries) == TileWidth {
			return nil, errors.New("the tile of entries is cut short or too long")
		}
		end := 2 + int(binary.BigEndian.Uint16(tile))
		entries, tile = append(entries, tile[2:end:end]), tile[end:]
	}
	return entries, nil
}
