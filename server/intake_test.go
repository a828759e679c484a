package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server/internal/store"
	"github.com/assaybench/assay/standard"
)

// A crowd is submissions that wait, in the order of their joining, for an intake that is busy.
type crowd struct {
	t        *testing.T
	intake   *intake
	verdicts []*store.Verdict
	served   sync.WaitGroup
}

func (s *site) crowd(t *testing.T) *crowd {
	db := s.server.db.Store
	c := &crowd{t: t, intake: newIntake(db, newNotary(db, must.Get(s.config.withDefaults())))}
	c.intake.lead.TryAcquire(1)
	return c
}

func (c *crowd) draft(key *signing.Key, r result) *store.Draft {
	ctx, db := c.t.Context(), c.intake.store
	return must.Get(db.Draft(ctx, store.Submission{
		Record: r.record, SHA256: r.digest(), Bundle: must.Get(key.SignRecord(r.record)),
		Checked: must.Get(standard.Check(r.record, r.artifacts.Get)), Signer: must.Get(db.Key(ctx, key.Public().Digest())),
	}))
}

func (c *crowd) join(ctx context.Context, key *signing.Key, r result) {
	draft, verdict, ahead := c.draft(key, r), new(store.Verdict), c.waiting()
	c.verdicts = append(c.verdicts, verdict)
	c.served.Go(func() { *verdict = c.intake.publish(ctx, draft) })
	for c.waiting() == ahead {
		time.Sleep(time.Millisecond)
	}
}

func (c *crowd) waiting() int {
	c.intake.mu.Lock()
	defer c.intake.mu.Unlock()
	return len(c.intake.waiting)
}

// want lets the crowd in. Each verdict is "created", "held" or a part of its error.
func (c *crowd) want(verdicts ...string) {
	c.t.Helper()
	c.intake.lead.Release(1)
	c.served.Wait()
	for i, v := range c.verdicts {
		if v.Err != nil {
			wantText(c.t, v.Err.Error(), verdicts[i])
		} else if got := map[bool]string{true: "created", false: "held"}[v.Created]; got != verdicts[i] {
			c.t.Errorf("submission %d was %s, want %q", i, got, verdicts[i])
		}
	}
}

func TestRecordsThatWaitTogetherShareACheckpoint(t *testing.T) {
	s := newSite(t)
	key, c := s.publisher(t, "Lab"), s.crowd(t)
	all := []result{foreign("a", "Lab"), measured(t, 1, "Lab"), foreign("b", "Lab"), measured(t, 2, "Lab"), foreign("c", "Lab")}
	for _, r := range all {
		c.join(t.Context(), key, r)
	}
	c.want("created", "created", "created", "created", "created")
	for i, v := range c.verdicts {
		entry, tree, err := must.Get(ledger.ParseProof([]byte(v.Receipt.Proof))).Verify(s.logKey(t))
		if err != nil || tree.N != 6 || entry.Subject != all[i].digest() {
			t.Errorf("receipt %d proves %s in a tree of %d: %v", i, entry.Subject, tree.N, err)
		}
		if again := as[api.Receipt](s.submit(t, all[i].signed(key)...).want(t, http.StatusOK)); again != v.Receipt {
			t.Errorf("the receipt was %+v, and is now %+v", v.Receipt, again)
		}
	}
	for _, r := range s.listed(t, "") {
		if r.Pending {
			t.Errorf("%s has no notes", r.ID)
		}
	}
	s.audit(t)
	s.mirror(t)
}

func TestRecordsThatWaitTogetherAreJudgedAsIfOneByOne(t *testing.T) {
	s := newSite(t)
	key, other, revoked := s.publisher(t, "Lab"), s.publisher(t, "Other"), s.publisher(t, "Lab")
	run := evidencetest.NewRun(t, 1)
	cell := run.Cell(evidencetest.Cold(2, 1000))
	first, sameOutcome := resultOf(run.Record(cell, "Lab")), resultOf(run.Record(cell, "Other"))

	c := s.crowd(t)
	var want []string
	for _, j := range []struct {
		key     *signing.Key
		r       result
		verdict string
	}{
		{key, first, "created"},
		{other, sameOutcome, "is already published"},
		{key, measured(t, 2, "Lab"), "created"},
		{other, foreign("a", "Lab"), "created"},
		{other, foreign("a", "Lab"), "held"},
		{key, foreign("a", "Lab"), "created"},
		{revoked, foreign("late", "Lab"), "revoked"},
		{key, foreign("b", "Lab"), "created"},
		{key, foreign("c", "Lab", "b"), "created"},
		{key, foreign("fork", "Lab", "b"), "already superseded"},
		{key, foreign("d", "Lab"), "created"},
	} {
		c.join(t.Context(), j.key, j.r)
		want = append(want, j.verdict)
	}
	must.Get(s.admin.Revoke(t.Context(), Revocation{Key: revoked.Public().Digest()}))
	c.want(want...)
	s.audit(t)
	s.mirror(t)
}

func TestTraceIsNotPublishedTwiceInOneGroup(t *testing.T) {
	s := newSite(t)
	key, c, run := s.publisher(t, "Lab"), s.crowd(t), evidencetest.NewRun(t, 1)
	cell := run.Cell(evidencetest.Cold(2, 1000))
	c.join(t.Context(), key, resultOf(run.Record(cell, "Lab")))
	cell.Outcome.Agent.Version = "copied"
	run.Seal(cell)
	c.join(t.Context(), key, resultOf(run.Record(cell, "Lab")))
	c.want("created", "trace")
}

func TestOneRecordsFailureOrLeavingSparesTheRest(t *testing.T) {
	s := newSite(t)
	key, c := s.publisher(t, "Lab"), s.crowd(t)
	must.Get(s.db.Exec(t.Context(), `ALTER TABLE records ADD CONSTRAINT injected CHECK (id <> 'r2')`))
	leaving, leave := context.WithCancel(t.Context())
	c.join(leaving, key, foreign("r0", "Lab"))
	for i := 1; i < 4; i++ {
		c.join(t.Context(), key, foreign(fmt.Sprint("r", i), "Lab"))
	}
	for leave(); c.waiting() > 3; {
		time.Sleep(time.Millisecond)
	}
	c.want("busy", "created", "injected", "created")
	if size := s.audit(t).Size(); size != 3 {
		t.Errorf("the log has %d entries", size)
	}
}

func TestTurnIsNotSealedOnceTheLogHasMoved(t *testing.T) {
	for name, move := range map[string]func(*testing.T, *site){
		"its key is replaced": func(t *testing.T, s *site) {
			_, _, err := s.admin.ReplaceLogKey(t.Context())
			must.OK(t, err)
		},
		"a failover loses the turn": func(t *testing.T, s *site) {
			for _, table := range []string{"catalogue", "likenesses", "submissions", "records", "files"} {
				s.tamper(t, table, "DELETE FROM "+table)
			}
			s.tamper(t, "events", "DELETE FROM events WHERE seq = 1")
			s.tamper(t, "log", "DELETE FROM log WHERE seq = 1")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			key, c := s.publisher(t, "Lab"), s.crowd(t)
			var group store.Group
			group.Add(c.draft(key, foreign("a", "Lab")))
			head := must.Get(c.intake.notary.ready(t.Context()))
			_, tail := c.intake.store.Publish(t.Context(), group)
			move(t, s)
			stillSame := s.unchanged(t)
			if _, sealed := c.intake.notary.seal(t.Context(), head, tail); sealed || tail.Size() != 2 {
				t.Errorf("sealed is %v, of %d entries", sealed, tail.Size())
			}
			stillSame()
			receipt := s.publish(t, key, foreign("b", "Lab"))
			s.proved(t, receipt.Proof, receipt.LogIndex)
		})
	}
}

func TestGroupGoesOnUntilItsLastMemberLeaves(t *testing.T) {
	first, leaveFirst := context.WithCancel(t.Context())
	last, leaveLast := context.WithCancel(t.Context())
	ctx, done := whileAnyWaits([]*arrival{{ctx: first}, {ctx: last}})
	defer done()
	leaveFirst()
	select {
	case <-ctx.Done():
		t.Error("it ended with its first member")
	case <-time.After(20 * time.Millisecond):
	}
	leaveLast()
	if <-ctx.Done(); !errors.Is(ctx.Err(), context.Canceled) {
		t.Error(ctx.Err())
	}
}
