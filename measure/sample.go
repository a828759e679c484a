package measure

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

const (
	parallelDials = 32 // within any server's listen backlog
	stallTick     = 10 * time.Millisecond
)

// newNonce is digits only, because a tokenizer gives every number of one length about as many tokens.
func newNonce() string {
	var random [8]byte
	rand.Read(random[:]) // never fails
	return fmt.Sprintf("%016d", binary.BigEndian.Uint64(random[:])%1e16)
}

func (a *attempt) newNonces() []string {
	nonces := make([]string, a.cell.Users)
	for user := range nonces {
		nonces[user] = newNonce()
		if a.cell.Document == records.Shared {
			nonces[user] = nonces[0]
		}
	}
	return nonces
}

// sample has every user ask about their document. round numbers the waves of an attempt, so that
// no question is asked twice of one document.
func (a *attempt) sample(ctx context.Context, name string, prose standard.Prose, nonces []string, round, maxTokens int) records.Sample {
	chats, questions := make([]engine.Chat, a.cell.Users), make([]int, a.cell.Users)
	for user := range chats {
		questions[user] = round
		if a.cell.Document == records.Shared {
			questions[user] = round*a.cell.Users + user
		}
		chats[user] = engine.Chat{Prompt: prose.Prompt(nonces[user], questions[user]), MaxTokens: maxTokens, Thinking: a.workload.Thinking}
		if a.cell.Cache == records.Warm {
			chats[user].Return = &engine.Return{User: user, Users: a.cell.Users}
		}
	}
	stopLoad := watchLoad(ctx, a.server.Counters, len(chats))
	stopGPUs := a.host.gpus.Watch(a.pid)
	sample := a.wave(ctx, name, chats)
	sample.GPUs, sample.Load = stopGPUs(), stopLoad()
	for user := range sample.Requests {
		sample.Requests[user].Nonce, sample.Requests[user].Question = nonces[user], questions[user]
	}
	if ctx.Err() == nil {
		a.progress.sample(name, sample)
	}
	return sample
}

// wave releases all the chats at one instant, with their bytes built and their connections open.
func (a *attempt) wave(ctx context.Context, name string, chats []engine.Chat) records.Sample {
	calls := make([]*engine.Call, len(chats))
	for user, chat := range chats {
		calls[user] = a.server.Prepare(chat)
	}
	runtime.GC() // now, so that the prompts' garbage does not bring on a collection during the sample
	var dials errgroup.Group
	dials.SetLimit(parallelDials)
	for _, call := range calls {
		dials.Go(func() error { call.Connect(ctx); return nil })
	}
	_ = dials.Wait() // a call keeps its own error

	sample := records.Sample{Requests: make([]records.Request, len(calls))}
	stopStatus, stopWatch := a.progress.watch(name, calls), watchStalls()
	due := time.Now()
	for _, call := range calls {
		call.Release()
	}
	var running sync.WaitGroup
	for user, call := range calls {
		running.Go(func() { sample.Requests[user] = call.Finish(ctx, a.origin, due, a.timeout()) })
	}
	running.Wait()
	sample.ReleaseMicros, sample.AgentStallMicros = due.Sub(a.origin).Microseconds(), stopWatch().Microseconds()
	stopStatus()
	return sample
}

// watchStalls sleeps over and over, and stop returns the most by which it overslept.
// Whatever kept it from waking would have kept a stream from being read.
func watchStalls() (stop func() time.Duration) {
	done, longest := make(chan struct{}), make(chan time.Duration)
	wake := time.Now().Add(stallTick)
	go func() {
		var most time.Duration
		for timer := time.NewTimer(time.Until(wake)); ; timer.Reset(stallTick) {
			select {
			case <-timer.C:
				most, wake = max(most, time.Since(wake)), time.Now().Add(stallTick)
			case <-done:
				longest <- max(most, time.Since(wake))
				return
			}
		}
	}()
	return func() time.Duration { close(done); return <-longest }
}

func sampleEnd(sample records.Sample) (micros int64) {
	for _, r := range sample.Requests {
		micros = max(micros, r.EndMicros)
	}
	return micros
}
