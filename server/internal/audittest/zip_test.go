package audittest

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/internal/recordzip"
	"github.com/assaybench/assay/records/ledger"
)

func (s *site) zip(f file) []byte {
	zip, _, err := s.c.Get(s.t.Context(), f.digest())
	must.OK(s.t, err)
	return zip
}

func TestAZipIsTrustedOnlyByAKeyFromElsewhere(t *testing.T) {
	s, forger, home := newSite(t), newSite(t), t.TempDir()
	f := s.publish(s.join("Lab"), measured(t, "Lab"))
	zip, key := s.zip(f), must.Get(s.reader(home).Pin(t.Context(), client.Accept{})).Trust.Key

	for source, trust := range map[string][2]string{client.KeyGiven: {key, ""}, client.KeyFirstUse: {"", home}, client.KeyFromZip: {"", t.TempDir()}} {
		v, err := client.VerifyZip(zip, trust[0], trust[1])
		if v == nil || v.Log.Trust.Source != source || v.SubmittedBy != "Lab" || (err != nil) != (source == client.KeyFromZip) {
			t.Errorf("by a key that is %s: %+v, %v", source, v, err)
		}
	}

	// A forger can make a server with a publisher of any name, and then give its log any origin.
	fake := forger.publish(forger.join("Lab"), measured(t, "Lab"))
	if _, err := client.VerifyZip(forger.zip(fake), "", home); !errors.Is(err, client.ErrUntrusted) {
		t.Errorf("got %v for another log's zip", err)
	}
	c := must.Get(recordzip.Parse(forger.zip(fake)))
	signer := must.Get(ledger.NewSigner(must.Get(ledger.GenerateKey(must.Get(ledger.KeyOrigin(key))))))
	checkpoint := must.Get(signer.Sign(must.Get(ledger.OpenCheckpoint(c.Proofs[0].Checkpoint, c.LogKey))))
	c.LogKey, c.Statements = signer.PublicKey(), nil
	for i := range c.Proofs {
		c.Proofs[i].Checkpoint = checkpoint
	}
	for _, trust := range [][2]string{{key, ""}, {"", home}} {
		_, err := client.VerifyZip(must.Get(c.Encode()), trust[0], trust[1])
		wantError(t, err, "it is forged", key)
	}
}

func TestAnEditedZipFails(t *testing.T) {
	s := newStory(t)
	key, earlier := s.logKey(), must.Get(recordzip.Parse(s.zip(s.correction)))
	s.act(s.lab, withdrawal(s.correction.digest()))
	zip := s.zip(s.correction)
	if v := must.Get(client.VerifyZip(zip, key, "")); !v.Log.Corrects || v.Log.Withdrawal.Reason != "throttled" {
		t.Errorf("the zip proves %+v", v.Log)
	}
	forged, signer, stranger := s.correction.faster().data, s.lab.Public().Digest(), newKey()
	without := func(c *recordzip.Contents, kind string) {
		c.Proofs = slices.DeleteFunc(c.Proofs, func(p ledger.Proof) bool { return must.Get(ledger.ParseEntry(p.Entry)).Kind == kind })
	}

	for want, edit := range map[string]func(*recordzip.Contents){
		"changed after it was signed": func(c *recordzip.Contents) { c.Record = forged },
		"published this record":       func(c *recordzip.Contents) { c.Record, c.Signature = forged, must.Get(s.lab.SignRecord(forged)) },
		"line ends":                   func(c *recordzip.Contents) { c.Record = bytes.ReplaceAll(c.Record, []byte("\n"), []byte("\r\n")) },
		"lacks the key":               func(c *recordzip.Contents) { c.Signature = must.Get(stranger.SignRecord(c.Record)) },
		"key " + signer[:12] + " has": func(c *recordzip.Contents) { c.Keys[signer] = stranger.Public().PEM() },
		"was enrolled for":            func(c *recordzip.Contents) { without(c, ledger.KindEnrol) },
		"no proof of the entry":       func(c *recordzip.Contents) { without(c, ledger.KindWithdraw) },
		"no proof from the log":       func(c *recordzip.Contents) { c.Proofs = nil },
		"not all of one checkpoint":   func(c *recordzip.Contents) { c.Proofs[0] = earlier.Proofs[0] },
		"does not put its entry": func(c *recordzip.Contents) {
			c.Proofs[0].Entry = bytes.ReplaceAll(c.Proofs[0].Entry, []byte("Lab"), []byte("MIT"))
		},
		"its trace":                  func(c *recordzip.Contents) { delete(c.Artifacts, s.old.trace()) },
		"artifact " + s.old.trace():  func(c *recordzip.Contents) { c.Artifacts[s.old.trace()] = []byte("{}") },
		"predecessor.json":           func(c *recordzip.Contents) { c.Predecessor = s.current.data },
		"not the statement that the": func(c *recordzip.Contents) { c.Statements[slices.Sorted(maps.Keys(c.Statements))[0]] = c.Signature },
	} {
		c := must.Get(recordzip.Parse(zip))
		edit(c)
		v, err := client.VerifyZip(must.Get(c.Encode()), key, "")
		if wantError(t, err, want); v != nil {
			t.Errorf("%s came with a result", err)
		}
	}
}

// TestALogCannotVouchForAnything has a trusted log sign for what no honest server would hold.
func TestALogCannotVouchForAnything(t *testing.T) {
	key, signer, f := newKey(), must.Get(ledger.NewSigner(must.Get(ledger.GenerateKey("log")))), measured(t, "Lab")
	digest := key.Public().Digest()
	verify := func(signed file, order func(enrol, record ledger.Entry) []ledger.Entry) error {
		c := &recordzip.Contents{
			Record: signed.data, Signature: must.Get(key.SignRecord(signed.data)), Artifacts: f.artifacts, Keys: map[string][]byte{digest: key.Public().PEM()},
		}
		entries := order(ledger.Entry{Kind: ledger.KindEnrol, Operator: true, Publisher: "Lab", Subject: digest}, api.RecordEntry(signed.digest(), f.checked(), digest, "Lab"))
		var hashes tree
		for _, e := range entries {
			hashes.add(int64(len(c.Proofs)), must.Get(e.Encode()))
			c.Proofs = append(c.Proofs, ledger.Proof{Entry: must.Get(e.Encode()), Index: int64(len(c.Proofs))})
		}
		size := int64(len(entries))
		for i := range size {
			c.Proofs[i].Hashes = must.Get(tlog.ProveRecord(size, i, hashes))
			c.Proofs[i].Checkpoint = must.Get(signer.Sign(tlog.Tree{N: size, Hash: must.Get(tlog.TreeHash(size, hashes))}))
		}
		_, err := client.VerifyZip(must.Get(c.Encode()), signer.PublicKey(), "")
		return err
	}
	type log = []ledger.Entry
	honest := func(enrol, record ledger.Entry) log { return log{enrol, record} }
	must.OK(t, verify(f, honest))
	wantError(t, verify(f.faster(), honest), "is 999.5 in the record")
	for want, order := range map[string]func(enrol, record ledger.Entry) log{
		"before it signed":   func(enrol, record ledger.Entry) log { return log{record, enrol} },
		`enrolled for "Lab"`: func(enrol, record ledger.Entry) log { enrol.Publisher = "Other"; return log{enrol, record} },
		"misstates": func(enrol, record ledger.Entry) log {
			enrol.Publisher, record.Publisher = "Famous", "Famous"
			return log{enrol, record}
		},
		"was revoked": func(enrol, record ledger.Entry) log {
			revoke := enrol
			revoke.Kind = ledger.KindRevoke
			return log{enrol, revoke, record}
		},
	} {
		wantError(t, verify(f, order), want)
	}
}

func TestVerifyHoldsAServerToItsLog(t *testing.T) {
	s := newStory(t)
	if v, err := s.c.Verify(t.Context(), s.lost.digest()); !errors.Is(err, client.ErrUnavailable) || v.Log.Takedowns[0].Subject != s.lost.trace() {
		t.Errorf("got %+v, %v for a record that has lost its trace", v, err)
	}
	if v := must.Get(s.c.Verify(t.Context(), s.old.digest())); v.Log.Successor != s.correction.digest() || v.Log.RevokedAt.IsZero() || len(v.Findings()) != len(v.Checked.Findings()) {
		t.Errorf("got %+v for a corrected record of a rotated key", v.Log)
	}
	s.tamper(`UPDATE events SET happened_at = happened_at - interval '1 year'`)
	_, err := s.c.Verify(t.Context(), s.current.digest())
	wantError(t, err, "cannot be believed", "published_at")
}
