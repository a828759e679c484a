package server

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/semaphore"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/server/internal/store"
)

// A notary signs checkpoints. It signs only what has been committed, and only a tree that
// extends both the last one that the database holds and the last one that it signed itself.
type notary struct {
	store  *store.Store
	config Config
	signer atomic.Pointer[ledger.Signer] // nil unless the last attempt to sign worked
	signed atomic.Pointer[tlog.Tree]     // the last that this process signed
	pen    *semaphore.Weighted           // held to sign, so that those who wait for it share one checkpoint
}

func newNotary(s *store.Store, c Config) *notary {
	return &notary{store: s, config: c, pen: semaphore.NewWeighted(1)}
}

// ready gives the log's head, or says why a write could get no receipt, before anything is written.
func (n *notary) ready(ctx context.Context) (store.Head, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout) // other writes may be waiting, and the connection may be dead
	defer cancel()
	signed := records.OrZero(n.signed.Load())
	head, err := n.store.Head(ctx)
	if signer := n.signer.Load(); err != nil || signer != nil && signer.PublicKey() == head.Key && head.Size >= signed.N {
		return head, err
	}
	checkpoint, err := n.sign(ctx, func(store.Head) bool { return false })
	return store.Head{Size: checkpoint.N, Key: checkpoint.Key, Signed: checkpoint}, err
}

// seal signs the log as a turn has just left it, given its head from before.
// If it fails, or finds the turn signed already, [notary.covering] has the checkpoint or the reason.
func (n *notary) seal(ctx context.Context, before store.Head, tail store.Tail) (checkpoint store.Checkpoint, sealed bool) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	release, err := acquire(ctx, n.pen, 1)
	if err != nil {
		return checkpoint, false
	}
	defer release()
	if tail.Size() <= records.OrZero(n.signed.Load()).N {
		return checkpoint, false
	}
	checkpoint, err = n.signHead(ctx, before.After(tail))
	return checkpoint, err == nil
}

// latest returns a checkpoint of everything committed so far, or the last one signed if this server cannot sign.
func (n *notary) latest(ctx context.Context) (store.Checkpoint, error) { return n.covering(ctx, -1) }

// covering is [notary.latest], but fails unless the checkpoint covers the entry at an index.
func (n *notary) covering(ctx context.Context, index int64) (store.Checkpoint, error) {
	head, err := n.store.Head(ctx)
	if err != nil {
		return store.Checkpoint{}, err
	}
	size := max(head.Size, index+1)
	willDo := func(h store.Head) bool { return h.Signed.Note != nil && h.Signed.N >= size && h.Signed.Key == h.Key }
	if willDo(head) {
		return head.Signed, nil
	}
	checkpoint, err := n.sign(ctx, willDo)
	switch {
	case err == nil && checkpoint.N <= index:
		err = store.ErrDiverged // an event has lost its entry
	case (errors.Is(err, errNoLogKey) || errors.Is(err, store.ErrDiverged)) && head.Signed.Note != nil && head.Signed.N > index:
		return head.Signed, nil
	}
	return checkpoint, err
}

// sign makes a new checkpoint, unless one that will do has been made in the meantime.
func (n *notary) sign(ctx context.Context, willDo func(store.Head) bool) (store.Checkpoint, error) {
	release, err := acquire(ctx, n.pen, 1)
	if err != nil {
		return store.Checkpoint{}, err
	}
	defer release()
	for {
		head, err := n.store.Head(ctx)
		if err != nil || willDo(head) {
			return head.Signed, err
		}
		if checkpoint, err := n.signHead(ctx, head); !errors.Is(err, store.ErrMoved) {
			return checkpoint, err
		}
	}
}

// signHead is for the holder of the pen.
func (n *notary) signHead(ctx context.Context, head store.Head) (store.Checkpoint, error) {
	signer := n.signer.Load()
	if signer == nil || signer.PublicKey() != head.Key {
		var err error
		if signer, err = loadLogKey(ctx, n.store, n.config, head.Key); err != nil {
			return store.Checkpoint{}, err
		}
	}
	checkpoint, err := n.store.Sign(ctx, head, signer, records.OrZero(n.signed.Load()))
	if err != nil {
		n.signer.Store(nil)
		return store.Checkpoint{}, err
	}
	n.signer.Store(signer)
	n.signed.Store(&checkpoint.Tree)
	return checkpoint, nil
}
