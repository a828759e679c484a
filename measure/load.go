package measure

import (
	"context"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/records"
)

const (
	// loadPeriod is long, since an engine answers for its counters on the thread that streams its tokens.
	loadPeriod = time.Second
	loadLimit  = 5 * time.Second
)

// watchLoad reads an engine's counters around a sample and, if its users could queue, during it.
// What the engine does not say in time stays unknown.
func watchLoad(ctx context.Context, counters func(context.Context) (engine.Counters, error), users int) (stop func() records.Load) {
	if counters == nil {
		return func() records.Load { return records.Load{} }
	}
	read := func(ctx context.Context) engine.Counters {
		ctx, cancel := context.WithTimeout(ctx, loadLimit)
		defer cancel()
		if c, err := counters(ctx); err == nil {
			return c
		}
		return engine.Counters{}
	}
	before, peaks := read(ctx), make(chan records.Load)
	polling, stopPolling := context.WithCancel(ctx)
	go func() {
		var load records.Load
		for users > 1 {
			if sleep(polling, loadPeriod); polling.Err() != nil {
				break
			}
			now := read(polling)
			load.PeakRunning, load.PeakWaiting = peak(load.PeakRunning, now.Running), peak(load.PeakWaiting, now.Waiting)
		}
		peaks <- load
	}()
	return func() records.Load {
		stopPolling()
		load, after := <-peaks, read(ctx)
		load.Preempted, load.Drafted = rise(before.Preempted, after.Preempted), rise(before.Drafted, after.Drafted)
		load.DraftsAccepted = rise(before.DraftsAccepted, after.DraftsAccepted)
		return load
	}
}

func peak(a, b *int) *int {
	if a == nil || b != nil && *b > *a {
		return b
	}
	return a
}

// rise is unknown for a total that fell, as it does when an attached engine restarts.
func rise(before, after *int) *int {
	if before == nil || after == nil || *after < *before {
		return nil
	}
	return new(*after - *before)
}
