package client

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

// ErrUnsigned is what [Sign] returns when a record has no signature yet and there is no key to make one.
var ErrUnsigned = errors.New("the record is not signed, and this machine has no key; run `assay join` first")

// Signed is a record that is ready to submit.
type Signed struct {
	ID             string // of Record
	Record, Bundle []byte
	Artifacts      records.Artifacts // those that the record reaches
	Checked        *standard.Checked // of Record
	KeyDigest      string
	Reused         bool // it was signed before, perhaps on another machine
}

// Sign checks a record of a run folder, and writes its final copy and signature to the folder.
// The final copy of a recomputed record names the publisher; that of a reported one is the same bytes.
//
// If the folder has a signed copy already, Sign checks that and returns it, whoever signed it,
// and key may be nil. A signature by another key is checked only for what it is about;
// the server, which has that key, verifies it.
func Sign(folder *runfolder.Folder, id string, key *signing.Key, publisher string) (*Signed, error) {
	original, checked, err := checkInFolder(folder, id)
	if err != nil {
		return nil, err
	}
	s := &Signed{Artifacts: checked.Artifacts}
	s.Record, s.Bundle, err = folder.Signed(id)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return signAnew(folder, original, checked, key, publisher, nil)
	case err != nil:
		return nil, err
	}
	if err := s.reuse(original, checked, key); err != nil {
		return nil, fmt.Errorf("%s: %w; to sign the record again, delete %s", folder.Path("signed", id+".json"), err, folder.Path("signed", id+".sigstore.json"))
	}
	return s, nil
}

// Supersede is [Sign] for a record that replaces others, each named by [Row.Reference].
// It always signs, in place of any earlier copy, and a server takes only one copy of a measurement.
//
// A recomputed record's id covers its history, so the copy has another id than the one under which the folder keeps it.
func Supersede(folder *runfolder.Folder, id string, key *signing.Key, publisher string, references ...string) (*Signed, error) {
	original, checked, err := checkInFolder(folder, id)
	if err != nil {
		return nil, err
	}
	return signAnew(folder, original, checked, key, publisher, references)
}

func checkInFolder(folder *runfolder.Folder, id string) (original []byte, checked *standard.Checked, err error) {
	if original, err = folder.Record(id); err == nil {
		checked, err = standard.Check(original, folder.Artifact)
	}
	if err == nil && checked.Record.ID != id {
		err = fmt.Errorf("%s holds the record %s; name the file after that id", folder.Path("records", id+".json"), checked.Record.ID)
	}
	return original, checked, err
}

func signAnew(folder *runfolder.Folder, original []byte, checked *standard.Checked, key *signing.Key, publisher string, references []string) (*Signed, error) {
	if key == nil {
		return nil, ErrUnsigned
	}
	data, final, err := finalCopy(original, checked, publisher)
	if err == nil && len(references) > 0 {
		if data, err = records.Supersede(data, references...); err == nil {
			final, err = standard.Check(data, checked.Artifacts.Get)
		}
	}
	if err != nil {
		return nil, err
	}
	s := &Signed{ID: final.Record.ID, Record: data, Artifacts: checked.Artifacts, Checked: final, KeyDigest: key.Public().Digest()}
	if s.Bundle, err = key.SignRecord(data); err != nil {
		return nil, err
	}
	if err := folder.PutSigned(checked.Record.ID, s.Record, s.Bundle); err != nil {
		return nil, err
	}
	return s, nil
}

func finalCopy(original []byte, checked *standard.Checked, publisher string) ([]byte, *standard.Checked, error) {
	if checked.Level != standard.Recomputed {
		return original, checked, nil
	}
	if publisher == "" {
		return nil, nil, errors.New("a measured record is signed under its publisher's name, and this machine has none; run `assay join` first")
	}
	final := *checked
	var err error
	if final.Record, err = checked.Evidence.Derive(publisher); err != nil {
		return nil, nil, err
	}
	if history := checked.Record.History; len(history.Corrections)+len(history.Supersedes) > 0 {
		named := *checked.Record // which its check has derived, history and all
		named.Publisher, final.Record = final.Record.Publisher, &named
	}
	data, err := final.Record.Encode()
	return data, &final, err
}

// reuse checks that an earlier signed copy is whole, and is still of the record beside it.
func (s *Signed) reuse(original []byte, checked *standard.Checked, key *signing.Key) error {
	bundle, err := signing.ParseBundle(s.Bundle)
	if err != nil {
		return err
	}
	s.KeyDigest, s.Reused = bundle.KeyDigest(), true
	statement, err := bundle.Unverified()
	switch {
	case err != nil:
	case statement.SubjectSHA256 != records.Digest(s.Record):
		err = fmt.Errorf("%w: the file changed after it was signed", signing.ErrBadSignature)
	case key != nil && key.Public().Digest() == s.KeyDigest:
		err = bundle.VerifyRecord(key.Public(), s.Record)
	}
	if err != nil {
		return err
	}

	if s.Checked, err = standard.Check(s.Record, s.Artifacts.Get); err != nil {
		return err
	}
	s.ID = s.Checked.Record.ID
	want, err := records.Supersede(original, s.Checked.Record.History.Supersedes...)
	if err != nil {
		return err
	}
	same := bytes.Equal(s.Record, want)
	if !same && checked.Level == standard.Recomputed && s.Checked.Level == standard.Recomputed {
		// Its id covers everything but its publisher.
		record, err := records.Parse(want)
		same = err == nil && record.ID == s.ID
	}
	if !same {
		return errors.New("it is not a copy of the record that the folder now holds")
	}
	return nil
}
