package server

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/assaybench/assay/server/internal/store"
)

// An intake publishes together the records that arrive while it is busy: one transaction and one checkpoint for
// them all. None waits for company. The request that next gets the lead does the work of those behind it.
type intake struct {
	store  *store.Store
	notary *notary
	lead   *semaphore.Weighted

	mu      sync.Mutex
	waiting []*arrival
}

// An arrival is a request's place in the queue.
type arrival struct {
	ctx     context.Context
	draft   *store.Draft
	verdict *store.Verdict // nil until a group has taken it; guarded by the lead
}

var errLeaderPanicked = errors.New("the request that was publishing this record panicked")

func newIntake(s *store.Store, n *notary) *intake {
	return &intake{store: s, notary: n, lead: semaphore.NewWeighted(1)}
}

// publish gives a draft's verdict. Its receipt has a proof only if that came with the group's checkpoint.
func (in *intake) publish(ctx context.Context, d *store.Draft) store.Verdict {
	a := &arrival{ctx: ctx, draft: d}
	in.mu.Lock()
	in.waiting = append(in.waiting, a)
	in.mu.Unlock()

	release, err := acquire(ctx, in.lead, 1)
	if err != nil {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.waiting = slices.DeleteFunc(in.waiting, func(other *arrival) bool { return other == a })
		return store.Verdict{Err: err}
	}
	defer release()
	for a.verdict == nil {
		in.commit(in.take())
	}
	if errors.Is(a.verdict.Err, context.Canceled) && ctx.Err() != nil {
		return store.Verdict{Err: ctx.Err()} // which tells a timeout from a client that left
	}
	return *a.verdict
}

// take empties the queue as far as the first that must wait for another group.
func (in *intake) take() (group store.Group, members []*arrival) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, a := range in.waiting {
		if !group.Add(a.draft) {
			break
		}
		a.verdict, members = &store.Verdict{Err: errLeaderPanicked}, append(members, a)
	}
	in.waiting = slices.Delete(in.waiting, 0, len(members))
	return group, members
}

func (in *intake) commit(group store.Group, members []*arrival) {
	ctx, done := whileAnyWaits(members)
	defer done()
	head, err := in.notary.ready(ctx)
	if err != nil {
		for _, a := range members {
			a.verdict.Err = err
		}
		return
	}
	verdicts, tail := in.store.Publish(ctx, group)
	checkpoint, sealed := in.notary.seal(ctx, head, tail)
	for i, v := range verdicts {
		if sealed && v.Created {
			proof, err := tail.Prove(v.Receipt.LogIndex, checkpoint)
			v.Receipt.Proof, v.Err = string(proof.Encode()), err
		}
		*members[i].verdict = v
	}
}

// whileAnyWaits is a context that ends when the last of the members' does, so that one client's leaving fails no other.
func whileAnyWaits(members []*arrival) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var left atomic.Int64
	for _, a := range members {
		stop := context.AfterFunc(a.ctx, func() {
			if left.Add(1) == int64(len(members)) {
				cancel()
			}
		})
		context.AfterFunc(ctx, func() { stop() })
	}
	return ctx, cancel
}
