package store

import (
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

// Size is the log's after the last entry.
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
