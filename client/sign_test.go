package client

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"testing"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/records/signing"
)

func TestSignedCopyIsReusedByAnyMachine(t *testing.T) {
	key := joined(t, "Air Gap")
	folder, id := measured(t)
	if _, err := Sign(folder, id, nil, ""); !errors.Is(err, ErrUnsigned) {
		t.Errorf("got %v, want ErrUnsigned", err)
	}
	_, err := Sign(folder, id, key, "")
	wantError(t, err, "assay join")

	first := must.Get(Sign(folder, id, key, "Air Gap"))
	must.OK(t, must.Get(signing.ParseBundle(first.Bundle)).VerifyRecord(key.Public(), first.Record))
	if r := must.Get(records.Parse(first.Record)); first.Reused || r.ID != id || *r.Publisher.Name != "Air Gap" || *first.Checked.Record.Publisher.Name != "Air Gap" {
		t.Errorf("signed %s for %v, reused %v", r.ID, r.Publisher, first.Reused)
	}
	for _, other := range []*signing.Key{key, newKey(), nil} {
		again := must.Get(Sign(folder, id, other, "Courier"))
		if !again.Reused || !bytes.Equal(again.Bundle, first.Bundle) || !bytes.Equal(again.Record, first.Record) || again.KeyDigest != first.KeyDigest {
			t.Fatal("the signed copy was not reused")
		}
		if receipt := must.Get(live.Submit(t.Context(), again)); receipt.SubmittedBy != "Air Gap" {
			t.Errorf("receipt %+v", receipt)
		}
	}
}

func TestSignChecksFirst(t *testing.T) {
	for text, spoil := range map[string]func(folder *runfolder.Folder, id string) error{
		"999.5": func(f *runfolder.Folder, id string) error {
			return os.WriteFile(f.Path("records", id+".json"), withFigure(must.Get(f.Record(id))), 0o644)
		},
		"cut short": func(f *runfolder.Folder, id string) error { return os.Truncate(f.Path("records", id+".json"), 100) },
		"missing":   func(f *runfolder.Folder, _ string) error { return os.RemoveAll(f.Path("artifacts")) },
		"name the file": func(f *runfolder.Folder, id string) error {
			other, _ := foreign(t, "other")
			return os.Rename(other.Path("records", "other.json"), f.Path("records", id+".json"))
		},
	} {
		folder, id := measured(t)
		must.OK(t, spoil(folder, id))
		_, err := Sign(folder, id, newKey(), "Lab")
		wantError(t, err, text)
		if _, _, err := folder.Signed(id); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: it was signed all the same", text)
		}
	}
}

func TestSpoiledSignedCopyIsNotReused(t *testing.T) {
	key := newKey()
	folder, id := measured(t)
	good := must.Get(Sign(folder, id, key, "Lab"))
	forged := withFigure(good.Record)
	other, _ := foreign(t, id)
	posing := must.Get(other.Record(id))
	for text, pair := range map[string][2][]byte{
		"changed after it was signed": {append(bytes.Clone(good.Record), '\n'), good.Bundle},
		"not a Sigstore bundle":       {good.Record, good.Bundle[:50]},
		"999.5":                       {forged, must.Get(key.SignRecord(forged))},
		"not a copy":                  {posing, must.Get(key.SignRecord(posing))},
	} {
		must.OK(t, folder.PutSigned(id, pair[0], pair[1]))
		_, err := Sign(folder, id, nil, "")
		wantError(t, err, text, "delete "+folder.Path("signed", id+".sigstore.json"))
	}
	must.OK(t, os.Remove(folder.Path("signed", id+".sigstore.json")))
	if again := must.Get(Sign(folder, id, key, "Lab")); again.Reused || !bytes.Equal(again.Record, good.Record) {
		t.Error("following the advice did not sign the record again")
	}
}

func TestACopyWithHistoryStaysUnderTheFoldersID(t *testing.T) {
	key := newKey()
	folder, id := measured(t)
	must.Get(Sign(folder, id, key, "Lab"))
	signed := must.Get(Supersede(folder, id, key, "Lab", "earlier"))
	if again := must.Get(Sign(folder, id, nil, "")); signed.ID == id || again.ID != signed.ID || !bytes.Equal(again.Record, signed.Record) {
		t.Errorf("%s was signed as %s, and found again as %s", id, signed.ID, again.ID)
	}

	// A record that comes into a folder with history keeps it.
	copied, copiedID := folderWith(t, signed.Record, signed.Artifacts)
	if again := must.Get(Sign(copied, copiedID, key, "Lab")); !bytes.Equal(again.Record, signed.Record) {
		t.Errorf("its history became %+v", again.Checked.Record.History)
	}
	must.OK(t, copied.PutSigned(copiedID, must.Get(folder.Record(id)), must.Get(key.SignRecord(must.Get(folder.Record(id))))))
	_, err := Sign(copied, copiedID, nil, "")
	wantError(t, err, "not a copy")
}
