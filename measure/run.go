// Package measure is the agent: it runs a plan against an engine, reads the meters,
// and writes evidence. What to try, and what the evidence means, it leaves to package standard.
package measure

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/drivers"
	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/measure/internal/meter"
	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// A Run is a plan, an engine and a run folder that it alone may write to.
type Run struct {
	workload records.Plan
	setup    records.Setup
	agent    records.Agent
	deadline time.Time // of the budget; zero is none

	driver   engine.Driver
	host     *host
	meters   []meter.Meter
	state    *state
	progress *progress

	server     *engine.Server // the running engine, or nil
	variant    records.Settings
	lastFailed bool                   // the cell before this one did
	prompts    map[int]records.Prompt // by context, once sized
	finished   map[records.Cell]*standard.Evidence
	pace       pace
}

// Open gets everything ready that a run needs, downloading what is missing, and takes the folder.
// A folder that holds part of the same run is resumed. It sends no measured request.
func Open(ctx context.Context, p *plan.Plan, dir string, progress io.Writer) (_ *Run, err error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	if progress == nil {
		progress = io.Discard
	}
	r := &Run{workload: p.Workload, progress: newProgress(progress), prompts: map[int]records.Prompt{}}
	if p.Budget > 0 {
		r.deadline = time.Now().Add(p.Budget)
	}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()

	// A folder in use is refused before its engine is sent anything. A new one is made only for a run that can begin.
	if _, err := os.Stat(dir); err == nil {
		if r.state, err = lockState(dir); err != nil {
			return nil, err
		}
	}
	spec := p.Engine
	spec.Progress, spec.Timeout = progress, time.Duration(p.Workload.TimeoutMicros)*time.Microsecond
	if r.driver, err = drivers.Open(ctx, p.DriverName(), spec); err != nil {
		return nil, err
	}
	description := r.driver.Describe()
	description.Remote = description.Remote || p.Remote
	r.host = openHost(ctx, description)
	r.setup, r.agent = describeSetup(p, description, r.host.machine), describeAgent(ctx)
	var notes []string
	r.meters, notes, err = meter.Open(ctx, meter.Config{
		GPU: len(r.setup.Machine.GPUs) > 0, GPUs: description.GPUs, CPU: !description.Remote,
		Hwmon: p.Power.Hwmon, HwmonBoundary: p.Power.HwmonBoundary,
		WallCommand: p.Power.WallCommand, WallURL: p.Power.WallURL, WallField: p.Power.WallField,
	})
	if err != nil {
		return nil, err
	}
	if r.state == nil {
		if r.state, err = lockState(dir); err != nil {
			return nil, err
		}
	}
	if err := r.state.claim(p, &r.setup); err != nil {
		return nil, err
	}
	if r.finished, err = r.state.finishedCells(); err != nil {
		return nil, err
	}
	r.progress.keepIn(r.state.folder.Path("logs", "run.log"), spec.Secrets())
	for _, note := range notes {
		r.progress.say("Note: %s", note)
	}
	if len(r.finished) < len(standard.Cells(r.workload)) {
		r.host.warn(ctx, dir, r.progress)
	}
	return r, nil
}

// Close stops the engine, lets go of the folder, and finishes writing progress. Call it once.
func (r *Run) Close() {
	r.stopEngine()
	for _, m := range r.meters {
		m.Close()
	}
	r.host.close()
	if r.state != nil {
		r.state.close()
	}
	r.progress.close()
}

// errBudget ends a run that is out of time, which is no failure.
var errBudget = errors.New("the budget is spent")

// Measure gives every cell of the plan an outcome, each on disk as soon as it has one.
// It returns how many cells the budget left without one. After any error, the run can be resumed.
func (r *Run) Measure(ctx context.Context) (missing int, err error) {
	defer r.stopEngine()
	if !r.deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadlineCause(ctx, r.deadline, errBudget)
		defer cancel()
	}
	cells := standard.Cells(r.workload)
	r.progress.opening(r.setup, r.meters, len(r.finished), len(cells))
	for i, cell := range cells {
		e := r.finished[cell]
		if e == nil {
			r.progress.cell = fmt.Sprintf("[%d/%d] %s", i+1, len(cells), cell.ID())
			e, err = r.cell(ctx, cell)
			if errors.Is(err, errBudget) || err != nil && errors.Is(context.Cause(ctx), errBudget) {
				missing = len(cells) - len(r.finished)
				r.progress.say("Stopping within the budget, with %d of %d cells to go. Run it again to go on from here.", missing, len(cells))
				return missing, nil
			}
			if err != nil {
				return len(cells) - len(r.finished), err
			}
			r.finished[cell] = e
			r.lastFailed = e.Status() == standard.Failed || r.lastFailed && e.Limit != nil
			r.pace.learn(e)
			r.progress.timeLeft(r.timeLeft(cells))
		} else {
			r.pace.learn(e)
		}
	}
	return 0, nil
}

// timeLeft is 0 until some speed has been seen.
func (r *Run) timeLeft(cells []records.Cell) (left time.Duration) {
	for _, cell := range cells {
		if r.finished[cell] == nil && r.limitOn(cell) == nil {
			left += r.pace.estimate(r.workload, cell)
		}
	}
	return left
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
	e := &standard.Evidence{Plan: r.workload, Setup: r.setup, Outcome: records.Outcome{RunID: r.state.RunID, Cell: cell, Agent: r.agent}}
	if err := r.state.replay(e); err != nil {
		return nil, err
	}
	if len(e.Attempts) == 0 {
		e.Limit = r.limitOn(cell)
	}
	for step, more := e.Next(); more; step, more = e.Next() {
		if need := r.pace.estimate(r.workload, cell); !r.deadline.IsZero() && time.Until(r.deadline) < need {
			r.progress.say("%s: needs about %s, which is more than is left of --budget", r.progress.cell, display.Duration(need))
			return nil, errBudget
		}
		r.progress.attempt(len(e.Attempts)+1, step, r.setup.Engine.Attached)
		trace, err := r.attempt(ctx, e, step)
		if err != nil {
			return nil, err
		}
		e.Append(trace, step.Settings)
		r.progress.verdict(e.Verdict())
	}
	stamp(e)
	record, err := r.state.commit(e)
	if err != nil {
		return nil, fmt.Errorf("cannot write the result of %s: %w", cell.ID(), err)
	}
	r.progress.outcome(e, standard.Summarize(record))
	return e, nil
}

// stamp dates an outcome by its traces, so that one which is finished after a restart keeps its time.
func stamp(e *standard.Evidence) {
	e.Outcome.StartedAt = records.Timestamp(time.Now())
	e.Outcome.FinishedAt = e.Outcome.StartedAt
	if len(e.Attempts) == 0 {
		return
	}
	last := e.Attempts[len(e.Attempts)-1].Trace
	began, _ := time.Parse(time.RFC3339, last.StartedAt) // the schema has checked it
	e.Outcome.StartedAt = e.Attempts[0].Trace.StartedAt
	e.Outcome.FinishedAt = records.Timestamp(began.Add(lasted(last)))
}

// lasted is the time from a trace's start to its last observation.
func lasted(trace *records.Trace) time.Duration {
	end := sampleEnd(records.OrZero(trace.Priming))
	for _, sample := range trace.Samples {
		end = max(end, sampleEnd(sample))
	}
	for _, event := range trace.Events {
		end = max(end, event.AtMicros)
	}
	return time.Duration(end) * time.Microsecond
}
