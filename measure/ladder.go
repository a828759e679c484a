package measure

import (
	"context"
	"fmt"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// climb runs the capacity suite: cell after cell, cheapest first.
func (r *Run) climb(ctx context.Context, cells []records.Cell) error {
	arm := r.arms[0]
	for i, cell := range cells {
		if e := r.finished[cell]; e != nil {
			arm.pace.learn(cell, r.workload, e.Selected())
			continue
		}
		r.progress.begin(cells, i)
		e, err := r.cell(ctx, cell)
		if err != nil {
			return err
		}
		arm.lastFailed = e.Status() == standard.Failed || arm.lastFailed && e.Limit != nil
		arm.pace.learn(cell, r.workload, e.Selected())
		var left time.Duration
		for _, cell := range cells {
			if r.finished[cell] == nil && r.limitOn(cell) == nil {
				left += arm.pace.estimate(cell, r.workload)
			}
		}
		r.progress.timeLeft(left)
	}
	return nil
}

// limitOn is the cheapest finished cell whose limit rules this one out, or nil.
func (r *Run) limitOn(cell records.Cell) *standard.Evidence {
	var found *standard.Evidence
	for _, e := range r.finished {
		if e.RulesOut(cell) && (found == nil || standard.CompareCells(e.Outcome.Cell, found.Outcome.Cell) < 0) {
			found = e
		}
	}
	return found
}

// cell makes attempts until the standard says to stop, then writes the record.
func (r *Run) cell(ctx context.Context, cell records.Cell) (*standard.Evidence, error) {
	arm := r.arms[0]
	e := &standard.Evidence{Plan: r.workload, Setup: arm.setup, Outcome: records.Outcome{RunID: r.state.RunID, Cell: cell, Agent: r.agent}}
	for step, more := e.Next(); more; step, more = e.Next() {
		trace, err := r.state.journalled(e)
		if err != nil {
			return nil, err
		}
		if trace != nil {
			e.Append(trace, step.Settings)
			continue
		}
		if len(e.Attempts) == 0 {
			if e.Limit = r.limitOn(cell); e.Limit != nil {
				break
			}
		}
		if err := r.afford(arm.pace.estimate(cell, r.workload)); err != nil {
			return nil, err
		}
		r.progress.attempt(fmt.Sprintf("attempt %d, %s", len(e.Attempts)+1, step.Role), step.Settings, arm.setup.Engine.Attached)
		a := &attempt{Run: r, arm: arm, evidence: e, settings: step.Settings, users: cell.Users, origin: time.Now()}
		if a.trace, err = e.Begin(step, records.NewID(), records.Timestamp(a.origin)); err != nil {
			return nil, err
		}
		if err := a.run(ctx, a.samples()); err != nil {
			return nil, err
		}
		e.Append(a.trace, step.Settings)
		r.progress.verdict(e.Verdict())
	}
	// An outcome is dated by its traces, so that one which is finished after a restart keeps its time.
	now := records.Timestamp(time.Now())
	if e.Outcome.StartedAt, e.Outcome.FinishedAt = now, now; len(e.Attempts) > 0 {
		e.Outcome.StartedAt, e.Outcome.FinishedAt = e.Span()
	}
	return e, r.finish(e)
}

// samples gives a capacity attempt its waves, in which every user asks about their document.
// No question is asked twice of one document.
func (a *attempt) samples() waves {
	cell, nonces := a.cell(), []string(nil)
	return func() (wave, bool) {
		done := len(a.trace.Samples)
		if done == a.workload.Samples || nonces != nil && a.evidence.Decided(a.trace, a.settings) {
			return wave{}, false
		}
		if nonces == nil || cell.Cache == records.Cold {
			nonces = newNonces(cell)
		}
		w, round, maxTokens := wave{name: fmt.Sprintf("sample %d of %d", done+1, a.workload.Samples)}, done+1, a.workload.OutputTokens
		if cell.Cache == records.Warm && a.trace.Priming == nil {
			w, round, maxTokens = wave{name: "priming", priming: true}, 0, shortAnswer
		}
		prose := standard.NewProse(a.trace.Prompt.Words)
		for user, nonce := range nonces {
			r := request{nonce: nonce, question: round}
			if cell.Document == records.Shared {
				r.question = round*cell.Users + user
			}
			r.Chat = engine.Chat{Prompt: prose.Prompt(nonce, r.question), MaxTokens: maxTokens, Thinking: a.workload.Thinking}
			if cell.Cache == records.Warm {
				r.Return = &engine.Return{User: user, Users: cell.Users}
			}
			w.requests = append(w.requests, r)
		}
		return w, true
	}
}

func newNonces(cell records.Cell) []string {
	nonces := make([]string, cell.Users)
	for user := range nonces {
		nonces[user] = newNonce()
		if cell.Document == records.Shared {
			nonces[user] = nonces[0]
		}
	}
	return nonces
}
