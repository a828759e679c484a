package server

import (
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

func (s *site) logKey(t *testing.T) string {
	t.Helper()
	return strings.TrimSpace(string(s.get(t, "/log/key").want(t, http.StatusOK).body))
}

func (s *site) tree(t *testing.T) tlog.Tree {
	t.Helper()
	return must.Get(ledger.OpenCheckpoint(s.get(t, "/log/checkpoint").want(t, http.StatusOK).body, s.logKey(t)))
}

// proved returns the entry that a proof puts at an index of the site's log.
func (s *site) proved(t *testing.T, text string, index int64) ledger.Entry {
	t.Helper()
	proof := must.Get(ledger.ParseProof([]byte(text)))
	entry, _, err := proof.Verify(s.logKey(t))
	if must.OK(t, err); proof.Index != index {
		t.Fatalf("the proof is of entry %d, want %d", proof.Index, index)
	}
	return entry
}

// audit replays the log from its tiles, and holds every row, filter and key to the state that follows.
func (s *site) audit(t *testing.T) *ledger.State {
	t.Helper()
	state, size := ledger.NewState(), s.tree(t).N
	for state.Size() < size {
		tile := tlog.Tile{H: ledger.TileHeight, L: ledger.EntryLevel, N: state.Size() / ledger.TileWidth, W: int(min(size-state.Size(), ledger.TileWidth))}
		for _, leaf := range must.Get(ledger.SplitEntries(s.get(t, "/log/"+ledger.TilePath(tile)).want(t, http.StatusOK).body)) {
			must.OK(t, state.Apply(must.Get(ledger.ParseEntry(leaf))))
		}
	}

	want := map[string][]string{} // by query
	rows := s.list(t, "state=all&limit=1000").Records
	for _, row := range rows {
		r := state.Records[row.SHA256]
		evidence := r.Evidence
		if state.Unavailable(r) {
			evidence = standard.Unavailable
		}
		if row.ID != r.ID || row.State != r.State() || row.Successor != r.Successor || row.Evidence != evidence || row.LogIndex != r.Index ||
			row.SubmittedBy != r.Publisher || row.KeyDigest != r.Key || !row.PublishedAt.Equal(r.Time) || row.KeyCompromised != state.Keys[r.Key].Doubted(r.Time) {
			t.Errorf("the list has %+v\nand the log %+v", row, r)
		}
		for _, query := range []string{"state=" + r.State(), "state=all&evidence=" + evidence} {
			want[query] = append(want[query], r.Subject)
		}
	}
	want[""] = want["state=current"]
	for _, query := range []string{
		"", "state=superseded", "state=withdrawn", "state=all&evidence=recomputed", "state=all&evidence=reported", "state=all&evidence=unavailable",
	} {
		wantSame(t, query, s.digests(t, "limit=1000&"+query), want[query])
	}

	keys := as[api.Keys](s.get(t, "/api/v1/keys?limit=1000").want(t, http.StatusOK)).Keys
	for _, k := range keys {
		got := ledger.Key{Digest: k.Digest, Publisher: k.Publisher, EnrolledAt: k.EnrolledAt, RevokedAt: k.RevokedAt, CompromisedAt: k.CompromisedAt}
		if got != *state.Keys[k.Digest] {
			t.Errorf("the list has %+v\nand the log %+v", got, state.Keys[k.Digest])
		}
	}
	if len(rows) != len(state.Records) || len(keys) != len(state.Keys) {
		t.Errorf("%d records and %d keys are listed, and the log has %d and %d", len(rows), len(keys), len(state.Records), len(state.Keys))
	}
	return state
}

func (s *site) digests(t *testing.T, query string) (digests []string) {
	t.Helper()
	for _, row := range s.list(t, query).Records {
		digests = append(digests, row.SHA256)
	}
	return digests
}

func (s *site) detail(t *testing.T, id string) api.Detail {
	t.Helper()
	return as[api.Detail](s.get(t, "/api/v1/records/"+id).want(t, http.StatusOK))
}

func (s *site) history(t *testing.T, id string) []api.Revision {
	t.Helper()
	return as[api.History](s.get(t, "/api/v1/records/"+id+"/history").want(t, http.StatusOK)).Records
}

// bind makes an act good for the site and a key, for an hour.
func bind[A records.Act](s *site, key *signing.Key, act A) A {
	*act.Bound() = records.Binding{Origin: s.server.db.Origin(), KeyDigest: key.Public().Digest(), Nonce: records.NewID(), Expires: time.Now().Add(time.Hour)}
	return act
}

func signedAct(key *signing.Key, act records.Act) part {
	return part{"signature", must.Get(key.SignAct(act))}
}

func (s *site) state(t *testing.T, parts ...part) reply {
	t.Helper()
	return s.post(t, "/api/v1/statements", parts...)
}

func (s *site) act(t *testing.T, key *signing.Key, act records.Act) reply {
	t.Helper()
	return s.state(t, signedAct(key, bind(s, key, act)))
}

func withdrawal(digests ...string) *records.Withdrawal {
	return &records.Withdrawal{Records: digests, Reason: "The GPU was throttled."}
}

var smallSample = sync.OnceValue(func() result { return sample().edited(func(r *records.Record) { r.Metrics = r.Metrics[:1] }) })

// foreign is a small record of another harness.
func foreign(id, publisher string, supersedes ...string) result {
	return smallSample().edited(func(r *records.Record) {
		r.ID, r.Publisher.Name, r.History.Supersedes = id, &publisher, append([]string{}, supersedes...)
	})
}

func (r result) superseding(references ...string) result {
	return result{must.Get(records.Supersede(r.record, references...)), r.artifacts}
}

func (r result) corrected(field, now string) result {
	changes := []records.Change{{Field: field, Now: []byte(now)}}
	return result{must.Get(standard.Correct(r.record, r.digest(), changes, "A slip.", time.Now())), r.artifacts}
}

func hasFinding(d api.Detail, code string) bool {
	for _, f := range d.Findings {
		if f.Code == code {
			return true
		}
	}
	return false
}
