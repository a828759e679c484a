package ledger

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

func digest(name string) string { return records.Digest([]byte(name)) }

func newSigner() *Signer { return must.Get(NewSigner(must.Get(GenerateKey("log")))) }

// Logs hold these bytes for good.
func TestEntryBytes(t *testing.T) {
	a, b := strings.Repeat("a", 64), strings.Repeat("b", 64)
	e := Entry{Kind: KindRecord, Time: noon.Add(time.Millisecond).In(time.FixedZone("", 3600)), Publisher: "Läb", Key: a, Subject: b, ID: "x", Evidence: "reported"}
	want := `{"evidence":"reported","id":"x","key_sha256":"` + a + `","kind":"record","publisher":"Läb","subject_sha256":"` + b +
		`","time":"2026-03-04T12:00:00.001Z","version":1}`
	if got := must.Get(e.Encode()); string(got) != want {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
	if _, err := ParseEntry([]byte(strings.Replace(want, `"id"`, `"future":1,"id"`, 1))); err != nil {
		t.Errorf("a member that may be added later is refused: %v", err)
	}
	for _, edit := range [][3]string{
		{`{"e`, `{ "e`, "RFC 8785"},
		{`"version":1`, `"version":3`, "upgrade"},
		{`"version":1`, `"version":2`, "schema"},
		{`"record"`, `"other"`, "schema"},
		{`"reported"`, `"recomputed"`, "schema"},
		{`"publisher"`, `"operator":true,"publisher"`, "schema"},
		{`"key_sha256":"` + a + `",`, ``, "schema"},
		{`Läb`, strings.Repeat("x", MaxEntryBytes), "65,535"},
	} {
		if _, err := ParseEntry([]byte(strings.Replace(want, edit[0], edit[1], 1))); err == nil || !strings.Contains(err.Error(), edit[2]) {
			t.Errorf("with %.40s: %v", edit[1], err)
		}
	}
}

func TestOnlyTheTakedownOfASourceNeedsANewReader(t *testing.T) {
	source := digest("source")
	imported := Entry{Kind: KindRecord, Time: noon, Publisher: "A", Key: digest("key"), Subject: digest("file"), ID: "x", Evidence: "reported", Source: source}
	removal := Entry{Kind: KindTakedown, Time: noon, Operator: true, Subject: source, Source: source, Reason: "Private"}
	for i, e := range []Entry{imported, removal} {
		if got := must.Get(ParseEntry(must.Get(e.Encode()))); got.Version != i+1 || got.Source != source || got.Artifacts != nil {
			t.Errorf("got %+v", got)
		}
	}

	sourced := func(e *Entry) { e.Source = "source" }
	s := must.Get(replay(publish("A1", "x").with(sourced), takeDown("source").with(sourced)))
	if !s.Unavailable(s.Records["x"]) || s.Check(publish("A1", "y").with(sourced)) == nil {
		t.Error("a source that was taken down still counts")
	}
	if _, err := replay(publish("A1", "x").with(sourced), takeDown("x").with(sourced)); err == nil {
		t.Error("a takedown names two files")
	}
}

func TestTheLargestRecordEntryFits(t *testing.T) {
	d := digest("")
	e := Entry{Kind: KindRecord, Time: noon, Publisher: strings.Repeat("𝐀", 100), Key: d, Subject: d, ID: strings.Repeat("x", 128), Evidence: "recomputed",
		Own: true, Outcome: d, Artifacts: slices.Repeat([]string{d}, 256), Supersedes: slices.Repeat([]string{d}, records.MaxTargets)}
	if _, err := e.Encode(); err != nil {
		t.Error(err)
	}
}

func TestEveryLeafIsProvedAtEverySizeAndNothingElseIs(t *testing.T) {
	signer := newSigner()
	var (
		leaves [][]byte
		stored []tlog.Hash
	)
	read := tlog.HashReaderFunc(func(indexes []int64) (hashes []tlog.Hash, _ error) {
		for _, i := range indexes {
			hashes = append(hashes, stored[i])
		}
		return hashes, nil
	})
	for size := int64(1); size <= 17; size++ {
		leaf := must.Get(Entry{Kind: KindEnrol, Time: noon, Publisher: "Lab", Operator: true, Subject: digest(fmt.Sprint(size))}.Encode())
		leaves, stored = append(leaves, leaf), append(stored, must.Get(tlog.StoredHashes(size-1, leaf, read))...)
		tree := tlog.Tree{N: size, Hash: must.Get(tlog.TreeHash(size, read))}
		for index := range size {
			text := Proof{leaves[index], index, must.Get(tlog.ProveRecord(size, index, read)), must.Get(signer.Sign(tree))}.Encode()
			if e, in, err := must.Get(ParseProof(text)).Verify(signer.PublicKey()); err != nil || in != tree || e.Subject != digest(fmt.Sprint(index+1)) {
				t.Fatalf("leaf %d of %d: %v", index, size, err)
			}
			spoils := []func(*Proof){
				func(p *Proof) { p.Index++ },
				func(p *Proof) { p.Entry = bytes.Replace(p.Entry, []byte("Lab"), []byte("Lob"), 1) },
				func(p *Proof) { p.Hashes = append(p.Hashes, tree.Hash) },
				func(p *Proof) { p.Checkpoint = must.Get(newSigner().Sign(tree)) },
			}
			for i := range must.Get(ParseProof(text)).Hashes {
				spoils = append(spoils, func(p *Proof) { p.Hashes[i][0] ^= 1 })
			}
			for i, spoil := range spoils {
				p := must.Get(ParseProof(text))
				spoil(&p)
				if _, _, err := p.Verify(signer.PublicKey()); err == nil {
					t.Fatalf("leaf %d of %d verifies with fault %d", index, size, i)
				}
			}
		}
	}
}

func TestProofForm(t *testing.T) {
	hash := tlog.Hash{}.String()
	good := "c2sp.org/tlog-proof@v1\nextra e30=\nindex 1\n" + hash + "\n\nnote\n"
	if got := string(must.Get(ParseProof([]byte(good))).Encode()); got != good {
		t.Errorf("written again, it is %q", got)
	}
	for _, edit := range [][2]string{
		{"@v1", "@v2"}, {"extra e30=\n", ""}, {"e30=", "e31="}, {"index 1", "index 01"}, {"index 1", "index -1"},
		{"index 1", "index 9223372036854775807"}, {hash, "AAAA"}, {"\n\n", "\n"}, {"note", strings.Repeat("x", MaxProofBytes)},
	} {
		if _, err := ParseProof([]byte(strings.Replace(good, edit[0], edit[1], 1))); err == nil {
			t.Errorf("%.30q passes for %q", edit[1], edit[0])
		}
	}
}

func TestCheckpoints(t *testing.T) {
	signer, witness := newSigner(), must.Get(NewSigner(must.Get(GenerateKey("witness"))))
	root := tlog.Hash{1}
	for text, good := range map[string]bool{
		"log\n5\n%s\n": true, "log\n0\n%s\nan extension\n": true,
		"other\n5\n%s\n": false, "log\n05\n%s\n": false, "log\n-5\n%s\n": false, "log\n5\nx%s\n": false, "log\n%s\n": false,
	} {
		signed := must.Get(note.Sign(&note.Note{Text: fmt.Sprintf(text, root)}, witness.signer, signer.signer))
		if tree, err := OpenCheckpoint(signed, signer.PublicKey()+"\n"); (err == nil) != good || good && tree.Hash != root {
			t.Errorf("%q gives %v, %v", text, tree, err)
		}
	}
	_, private := NewSigner(signer.PublicKey())
	_, public := KeyOrigin(must.Get(GenerateKey("log")))
	if private == nil || public == nil || must.Get(KeyOrigin(signer.PublicKey())) != "log" {
		t.Errorf("one half of a key passes for the other: %v, %v", private, public)
	}
}

func TestTilePaths(t *testing.T) {
	for path, tile := range map[string]tlog.Tile{
		"tile/0/000":               {H: 8, W: 256},
		"tile/8/x001/x234/067.p/9": {H: 8, L: 8, N: 1234067, W: 9},
		"tile/entries/008.p/255":   {H: 8, L: EntryLevel, N: 8, W: 255},
	} {
		if got, err := ParseTilePath(path); got != tile || TilePath(tile) != path {
			t.Errorf("%s gives %v, %v", path, got, err)
		}
	}
	for _, path := range []string{"", "0/000", "tile/0/0", "tile/data/000", "tile/-1/000", "tile/0/000.p/0", "tile/0/000.p/256", "tile/0/x000/001", "tile/00/000"} {
		if tile, err := ParseTilePath(path); err == nil {
			t.Errorf("%q gives %v", path, tile)
		}
	}
}

func TestALogHasEachTileFromTheSizeThatMakesIt(t *testing.T) {
	for size := int64(1); size <= TileWidth*TileWidth+1; size++ {
		for _, tile := range tlog.NewTiles(TileHeight, size-1, size) {
			if !HasTile(size, tile) || HasTile(size-1, tile) {
				t.Fatalf("%s at size %d", TilePath(tile), size)
			}
		}
	}
	for _, tile := range []tlog.Tile{{L: 1 << 40, W: 1}, {N: 1 << 60, W: 1}, {N: -1, W: 1}} {
		if HasTile(1000, tile) {
			t.Errorf("the log has %v", tile)
		}
	}
}

func TestTilesOfEntries(t *testing.T) {
	entries := [][]byte{[]byte("ab"), bytes.Repeat([]byte("c"), MaxEntryBytes)}
	tile := EncodeEntries(entries)
	if !bytes.HasPrefix(tile, []byte("\x00\x02ab\xff\xffc")) || !reflect.DeepEqual(must.Get(SplitEntries(tile)), entries) {
		t.Errorf("the tile begins %.8q", tile)
	}
	for _, bad := range [][]byte{tile[:1], tile[:3], tile[:len(tile)-1], EncodeEntries(make([][]byte, TileWidth+1))} {
		if _, err := SplitEntries(bad); err == nil {
			t.Errorf("a tile of %d bytes passes", len(bad))
		}
	}
}
