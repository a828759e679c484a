package server

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
)

func TestSupersededRecordsStayReadableAndPointForward(t *testing.T) {
	s := newSite(t)
	key, other := s.publisher(t, "Lab"), s.publisher(t, "Other")
	first, second := measured(t, 1, "Lab"), measured(t, 2, "Lab")
	a, b := s.publish(t, key, first), s.publish(t, key, second)

	s.refuses(t, measured(t, 3, "Other").superseding(a.ID).signed(other), 403, `is "Lab"'s`)
	s.refuses(t, measured(t, 3, "Lab").superseding(a.ID, "absent").signed(key), 409, "history.supersedes[1]", "no record")
	merged := measured(t, 3, "Lab").superseding(a.ID, b.SHA256)
	c := s.publish(t, key, merged)
	d := s.publish(t, s.publisher(t, "lab"), measured(t, 4, "Lab").superseding(c.ID)) // any of the publisher's keys
	s.refuses(t, measured(t, 5, "Lab").superseding(a.ID).signed(key), 409, "already superseded", c.SHA256)
	if again := as[api.Receipt](s.submit(t, merged.signed(key)...).want(t, http.StatusOK)); again != c {
		t.Errorf("receipt %+v, want %+v", again, c)
	}

	if old := s.detail(t, a.ID); old.State != ledger.Superseded || records.OrZero(old.SupersededBy) != c.ID {
		t.Errorf("state %s, superseded by %v", old.State, old.SupersededBy)
	}
	if !bytes.Equal(s.get(t, "/api/v1/records/"+a.ID+"/record.json").body, first.record) {
		t.Error("the old bytes have changed")
	}
	wantSame(t, "superseded", s.detail(t, c.ID).Supersedes, []string{a.SHA256, b.SHA256})
	for id, want := range map[string][]string{a.ID: {a.ID, c.ID, d.ID}, c.ID: {a.ID, b.ID, c.ID, d.ID}, d.ID: {a.ID, b.ID, c.ID, d.ID}} {
		var got []string
		for _, r := range s.history(t, id) {
			got = append(got, r.ID)
		}
		if !slices.Equal(got, want) {
			t.Errorf("the history of %s is %q, want %q", id, got, want)
		}
	}
	near := must.Get(s.server.db.History(t.Context(), must.Get(s.server.db.Record(t.Context(), d.ID)), 1))
	if !near.Truncated || len(near.Records) != 2 || near.Records[0].ID != c.ID {
		t.Errorf("a history of one each way is %+v", near)
	}
	wantSame(t, "current", s.digests(t, ""), []string{d.SHA256})
	s.audit(t)
}

func TestRacingSuccessorsHaveOneWinner(t *testing.T) {
	s := newSite(t)
	sites, key := []*site{s, start(t, s.config)}, s.publisher(t, "Lab")
	last := s.publish(t, key, foreign("first", "Lab")).ID
	for round := range 5 {
		statuses := make([]int, 4)
		var wg sync.WaitGroup
		for i := range statuses {
			parts := foreign(fmt.Sprintf("r%d-%d", round, i), "Lab", last).signed(key)
			wg.Go(func() { statuses[i] = sites[i%2].submit(t, parts...).status })
		}
		wg.Wait()
		winner := fmt.Sprintf("r%d-%d", round, slices.Index(statuses, 201))
		if slices.Sort(statuses); !slices.Equal(statuses, []int{201, 409, 409, 409}) || *s.detail(t, last).SupersededBy != winner {
			t.Fatalf("statuses %v", statuses)
		}
		last = winner
	}
	if a, b := sites[0].tree(t), sites[1].tree(t); a != b || a.N != 7 {
		t.Errorf("the servers have the trees %v and %v", a, b)
	}
	sites[1].audit(t)
}

func TestCorrections(t *testing.T) {
	s := newSite(t)
	key, other := s.publisher(t, "Lab"), s.publisher(t, "Other")
	original := measured(t, 1, "Lab")
	right := original.corrected("system.hardware", `"One GPU"`)
	s.refuses(t, right.signed(key), 409, "publish that first")
	first := s.publish(t, key, original)

	s.refuses(t, original.superseding(first.ID).signed(key), 409, "one measurement is published once")
	s.refuses(t, measured(t, 1, "Other").corrected("system.os", `"BSD"`).edited(func(r *records.Record) {
		r.History.Supersedes = []string{first.ID}
		r.ID = must.Get(r.ContentID())
	}).signed(other), 403)
	s.refuses(t, result{bytes.Replace(right.record, []byte(`"was": "`), []byte(`"was": "not `), 1), right.artifacts}.signed(key), 422, "was")
	second := s.publish(t, key, right)
	s.refuses(t, original.corrected("system.os", `"BSD"`).signed(key), 409, "already superseded")
	third := s.publish(t, key, right.corrected("system.os", `"BSD"`))
	s.submit(t, right.signed(key)...).want(t, http.StatusOK)

	d := s.detail(t, third.ID)
	if !d.Correction || d.Hardware != "One GPU" || d.Evidence != first.Evidence || !slices.Contains(d.Declared, "system.os") {
		t.Errorf("the correction is %+v, and declares %q", d.Row, d.Declared)
	}
	if e := s.proved(t, third.Proof, third.LogIndex); !e.Correction || !slices.Equal(e.Supersedes, []string{second.SHA256}) {
		t.Errorf("entry %+v", e)
	}

	reported := foreign("theirs", "Lab")
	s.publish(t, key, reported)
	fixed := reported.corrected("metrics[0].value", "7")
	s.refuses(t, fixed.edited(func(r *records.Record) { r.System.OS = new("BSD") }).signed(key), 422, "system.os", "list every field")
	if !s.detail(t, s.publish(t, key, fixed).SHA256).Correction {
		t.Error("a reported record's correction is not shown as one")
	}
	s.audit(t)
}

func TestSuccessorWithTheSameIDIsNamedByItsFile(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	s.publish(t, key, foreign("same", "Lab"))
	next := s.publish(t, key, foreign("same", "Lab", "same"))
	if by := records.OrZero(s.detail(t, "same").SupersededBy); by != next.SHA256 {
		t.Errorf("superseded by %q", by)
	}
	s.audit(t)
}

func TestStrangerCannotSettleTheFateOfAnothersRecord(t *testing.T) {
	s := newSite(t)
	author, copier, r := s.publisher(t, "Lab"), s.publisher(t, "Copier"), foreign("x", "Lab")
	copied := r.signed(copier)
	claim := as[api.Receipt](s.submit(t, copied...).want(t, http.StatusCreated))
	s.publish(t, copier, foreign("y", "Copier", "x"))
	s.act(t, copier, withdrawal(r.digest())).want(t, http.StatusCreated)

	s.publish(t, author, r)
	if h := s.history(t, "x"); len(h) != 1 || h[0].State != ledger.Current || h[0].Withdrawal != nil {
		t.Errorf("history %+v", h)
	}
	if h := s.history(t, "y"); len(h) != 2 || h[0].ID != "x" {
		t.Errorf("the copier's history is out of order: %+v", h)
	}
	s.act(t, copier, withdrawal(r.digest())).want(t, 403)
	if got := s.get(t, fmt.Sprintf("/api/v1/records/x/signature?index=%d", claim.LogIndex)).body; !bytes.Equal(got, copied[0].data) {
		t.Errorf("the outranked signature is %s", got)
	}
	s.get(t, "/api/v1/records/x/signature?index=0").want(t, 404)
	s.get(t, "/api/v1/records/x/signature?index=first").want(t, 400)
	s.audit(t)
}
