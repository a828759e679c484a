package recordzip

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
)

type packed struct {
	zip.FileHeader
	data []byte
}

func named(name, data string) packed { return packed{zip.FileHeader{Name: name}, []byte(data)} }

func someContents() *Contents {
	c := &Contents{
		Record: []byte("record"), Signature: []byte("signature"), Predecessor: []byte("before"), LogKey: "key", Artifacts: records.Artifacts{},
		Keys: map[string][]byte{records.Digest(nil): []byte("pem")}, Statements: map[string][]byte{records.Digest(nil): []byte("statement")},
		Proofs: []ledger.Proof{{Entry: []byte("a"), Index: 2, Checkpoint: []byte("c")}, {Entry: []byte("b"), Index: 10, Checkpoint: []byte("c")}},
	}
	c.Artifacts.Add([]byte("trace"))
	return c
}

// repack is the archive of someContents with its files renamed, and others added.
func repack(t *testing.T, rename func(string) string, added ...packed) []byte {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	original, err := someContents().Encode()
	check(err)
	r, err := zip.NewReader(bytes.NewReader(original), int64(len(original)))
	check(err)
	for _, f := range r.File {
		data, err := fs.ReadFile(r, f.Name)
		check(err)
		added = append(added, named(rename(f.Name), string(data)))
	}
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for _, f := range added {
		var file io.Writer
		if f.UncompressedSize64 > 0 { // a header that is to be written as it is
			file, err = w.CreateRaw(&f.FileHeader)
		} else {
			file, err = w.CreateHeader(&f.FileHeader)
		}
		check(err)
		_, err = file.Write(f.data)
		check(err)
	}
	check(w.Close())
	return archive.Bytes()
}

func under(prefix string) func(string) string {
	return func(name string) string { return prefix + name }
}

func TestARepackedArchiveReadsTheSame(t *testing.T) {
	for name, archive := range map[string][]byte{
		"as it was": repack(t, under("")),
		"tar style": repack(t, under("./")),
		"macOS": repack(t, under("My result/"), named("My result/", ""), named("My result/log/", ""), named("My result/.DS_Store", "x"),
			named("__MACOSX/My result/._record.json", "x"), named("My result/log/._2.tlog-proof", "x"), named("log/key", "outside")),
		"PowerShell": repack(t, func(name string) string { return strings.ReplaceAll("a/b/"+name, "/", `\`) }),
	} {
		if c, err := Parse(archive); err != nil || !reflect.DeepEqual(c, someContents()) {
			t.Errorf("%s: %+v, %v", name, c, err)
		}
	}
}

func TestAnOddArchiveIsRefused(t *testing.T) {
	artifact := "artifacts/" + records.Digest(nil)
	link := named(artifact, "record.json")
	link.SetMode(fs.ModeSymlink)
	var crowd []packed
	for i := range maxFiles {
		crowd = append(crowd, named(strconv.Itoa(i), ""))
	}
	with := func(added ...packed) []byte { return repack(t, under(""), added...) }
	raw := func(h zip.FileHeader) []byte {
		h.Name, h.CompressedSize64 = artifact, 4
		return with(packed{h, []byte("data")})
	}
	for _, c := range []struct {
		text       string
		archive    []byte
		notArchive bool
	}{
		{"no zip file", nil, true},
		{"cut short", with()[:300], true},
		{"0 files named record.json", repack(t, under("x")), true},
		{"2 files named record.json", with(named("other/record.json", "")), true},
		{"limit of 4000 files", with(crowd...), true},
		{"password", raw(zip.FileHeader{Flags: encrypted, UncompressedSize64: 4}), true},
		{"another method", raw(zip.FileHeader{Method: 9, UncompressedSize64: 4}), true},
		{"two files named", with(named("record.json", "shown")), false},
		{"two files named", with(named("log/../Record.JSON", "shown")), false},
		{"is a link", with(link), false},
		{"larger than the limit", raw(zip.FileHeader{UncompressedSize64: 1 << 40}), false},
		{"damaged", raw(zip.FileHeader{UncompressedSize64: 1}), false},
		{"damaged", with(named("log/3.tlog-proof", "no proof")), false},
	} {
		if _, err := Parse(c.archive); err == nil || !strings.Contains(err.Error(), c.text) || errors.Is(err, ErrNotArchive) != c.notArchive {
			t.Errorf("got %v, want %q", err, c.text)
		}
	}
}
