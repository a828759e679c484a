package store

import (
	"math/bits"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/records/ledger"
)

// A Tail is the entries that one turn added, with every hash that it takes to sign the log
// as the turn left it, and to prove them in that. The zero value holds none.
type Tail struct {
	first  int64
	leaves [][]byte
	hashes hashes // the subtrees before the first leaf, and all since
}

// Size is the log's after the last entry, or 0 for none.
func (t Tail) Size() int64 { return t.first + int64(len(t.leaves)) }

// add returns the hashes that a leaf completes, as its row holds them.
func (t *Tail) add(leaf []byte) (row []byte, err error) {
	index := t.Size()
	completed, err := tlog.StoredHashes(index, leaf, t.hashes)
	if err != nil {
		return nil, err
	}
	for level, hash := range completed {
		t.hashes[tlog.StoredHashIndex(level, index>>level)] = hash
		row = append(row, hash[:]...)
	}
	t.leaves = append(t.leaves, leaf)
	return row, nil
}

// Prove returns the proof of one of its entries, in a checkpoint of its size.
func (t Tail) Prove(index int64, c Checkpoint) (p ledger.Proof, err error) {
	p = ledger.Proof{Index: index, Entry: t.leaves[index-t.first], Checkpoint: c.Note}
	p.Hashes, err = tlog.ProveRecord(c.N, index, t.hashes)
	return p, err
}

// subtrees are where the roots of a tree's largest whole subtrees are stored: one for each bit of its size.
func subtrees(size int64) (indexes []int64) {
	for ; size > 0; size &= size - 1 {
		level := bits.TrailingZeros64(uint64(size))
		indexes = append(indexes, tlog.StoredHashIndex(level, size>>level-1))
	}
	return indexes
}
