package server

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"testing"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/internal/recordzip"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

// archive returns a record's, and the kinds of the entries that it proves at the log's present size.
func (s *site) archive(t *testing.T, id string) (c *recordzip.Contents, kinds []string) {
	t.Helper()
	c = must.Get(recordzip.Parse(s.get(t, "/api/v1/records/"+id+"/bundle.zip").want(t, http.StatusOK).body))
	now := s.tree(t)
	for _, p := range c.Proofs {
		entry, tree, err := p.Verify(c.LogKey)
		if must.OK(t, err); tree != now {
			t.Errorf("entry %d is proved in %v, and the log is %v", p.Index, tree, now)
		}
		kinds = append(kinds, entry.Kind)
	}
	return c, kinds
}

func TestArchiveHoldsARecordAndItsFate(t *testing.T) {
	s := newSite(t)
	key, colleague := newKey(), s.publisher(t, "Lab")
	s.join(t, key, s.invite(t, "Lab")).want(t, http.StatusCreated)
	s.publish(t, s.publisher(t, "Other"), foreign("unrelated", "Other"))
	original := measured(t, 1, "Lab")
	r := original.corrected("system.os", `"BSD"`)
	s.publish(t, key, original)
	id := s.publish(t, key, r).ID

	c, kinds := s.archive(t, id)
	must.Get(standard.Check(c.Record, c.Artifacts.Get))
	if !slices.Equal(kinds, []string{"enrol", "record"}) || !bytes.Equal(c.Record, r.record) || !bytes.Equal(c.Predecessor, original.record) ||
		len(c.Statements) != 1 || !bytes.Equal(c.Keys[key.Public().Digest()], key.Public().PEM()) || c.LogKey != s.logKey(t) {
		t.Errorf("the archive proves %q, with %d statements and the keys %q", kinds, len(c.Statements), c.Keys)
	}

	s.publish(t, key, measured(t, 2, "Lab").superseding(id))
	statement := as[api.ActReceipt](s.act(t, colleague, withdrawal(r.digest()))).Statement
	s.act(t, colleague, &records.Revocation{Revoked: key.Public().Digest()}).want(t, http.StatusCreated)
	if c, _ = s.archive(t, id); c.Statements[statement] == nil || len(c.Keys) != 2 {
		t.Errorf("the archive has the statements %q and %d keys", slices.Collect(maps.Keys(c.Statements)), len(c.Keys))
	}
	trace := *r.parsed().AdaptiveCell.Attempts[0].SHA256
	s.takeDown(t, trace, original.digest(), statement, "unrelated")
	c, kinds = s.archive(t, id)
	if !slices.Equal(kinds, []string{"enrol", "enrol", "record", "record", "withdraw", "revoke", "takedown", "takedown", "takedown"}) ||
		c.Predecessor != nil || c.Statements[statement] != nil || c.Artifacts[trace] != nil || len(c.Artifacts) != len(r.artifacts)-1 {
		t.Errorf("the archive proves %q, with %d artifacts", kinds, len(c.Artifacts))
	}
}

func TestArchiveHoldsTheKeyThatSignedARotation(t *testing.T) {
	s := newSite(t)
	old, next := s.publisher(t, "Lab"), newKey()
	rotation := bind(s, old, &records.Rotation{New: next.Public().Digest(), PublicKey: string(next.Public().PEM())})
	statement := as[api.ActReceipt](s.state(t, signedAct(old, rotation), part{"possession", must.Get(next.SignAct(rotation))})).Statement
	c, _ := s.archive(t, s.publish(t, next, foreign("a", "Lab")).ID)
	_, err := must.Get(signing.ParseBundle(c.Statements[statement])).VerifyAct(must.Get(signing.ParsePublicKey(c.Keys[old.Public().Digest()])))
	must.OK(t, err)
}
