package ledger

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

const proofHeader = "c2sp.org/tlog-proof@v1"

// MaxProofBytes is more than the largest entry needs with its hashes and a cosigned checkpoint.
const MaxProofBytes = 256 << 10

// A Proof is a C2SP tlog-proof that carries its entry as the extra data, so that it verifies with only the log's key.
type Proof struct {
	Entry      []byte
	Index      int64
	Hashes     tlog.RecordProof
	Checkpoint []byte
}

// Encode returns the proof's text.
func (p Proof) Encode() []byte {
	text := fmt.Appendf(nil, "%s\nextra %s\nindex %d\n", proofHeader, base64.StdEncoding.EncodeToString(p.Entry), p.Index)
	for _, hash := range p.Hashes {
		text = fmt.Appendf(text, "%s\n", hash)
	}
	return fmt.Appendf(text, "\n%s", p.Checkpoint)
}

var errProofForm = errors.New("not a " + proofHeader + " with a log entry as its extra data")

// ParseProof reads a proof's text. Nothing in it is believed until it is verified.
func ParseProof(text []byte) (Proof, error) {
	if len(text) > MaxProofBytes {
		return Proof{}, errProofForm
	}
	head, checkpoint, whole := strings.Cut(string(text), "\n\n")
	lines := strings.Split(head, "\n")
	if !whole || len(lines) < 3 || lines[0] != proofHeader {
		return Proof{}, errProofForm
	}
	extra, hasExtra := strings.CutPrefix(lines[1], "extra ")
	number, hasIndex := strings.CutPrefix(lines[2], "index ")
	index, isNumber := decimal(number)
	entry, err := base64.StdEncoding.Strict().DecodeString(extra)
	if !hasExtra || !hasIndex || !isNumber || err != nil {
		return Proof{}, errProofForm
	}
	p := Proof{Entry: entry, Index: index, Checkpoint: []byte(checkpoint)}
	for _, line := range lines[3:] {
		hash, err := tlog.ParseHash(line)
		if err != nil {
			return Proof{}, errProofForm
		}
		p.Hashes = append(p.Hashes, hash)
	}
	return p, nil
}

// Verify returns the entry, and the tree that holds it, if the log with this key has signed for that.
func (p Proof) Verify(publicKey string) (Entry, tlog.Tree, error) {
	tree, err := OpenCheckpoint(p.Checkpoint, publicKey)
	if err != nil {
		return Entry{}, tlog.Tree{}, err
	}
	if tlog.CheckRecord(p.Hashes, tree.N, tree.Hash, p.Index, tlog.RecordHash(p.Entry)) != nil {
		return Entry{}, tlog.Tree{}, fmt.Errorf("the proof does not put its entry at index %d of the log of %d entries", p.Index, tree.N)
	}
	entry, err := ParseEntry(p.Entry)
	return entry, tree, err
}
