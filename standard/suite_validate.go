package standard

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/assaybench/assay/records"
)

const citedField = "/scenario/experiment"

// validateSuite checks that an outcome and its plan are of their protocol's suite.
func (e *Evidence) validateSuite(suite string) error {
	p, o := e.Plan, e.Outcome
	switch {
	case p.Suite != suite:
		return fmt.Errorf("its protocol is of the suite %s, and its plan of %s", suite, p.Suite)
	case suite != Suite && o.LimitOutcomeSHA256 != "":
		return errors.New("only a capacity cell can be ruled out")
	case suite != Suite:
		if err := ValidateSuitePlan(p); err != nil {
			return err
		}
		return validateSetups(p)
	}
	capacity := records.Plan{
		Format: p.Format, Suite: p.Suite, Users: p.Users, Context: p.Context, Cache: p.Cache, Document: p.Document, Samples: p.Samples,
		OutputTokens: p.OutputTokens, Thinking: p.Thinking, TimeoutMicros: p.TimeoutMicros, Adapt: p.Adapt, Gates: p.Gates,
	}
	if capacity.Gates.MinGoodPercent = 0; !reflect.DeepEqual(p, capacity) || o.CitedSHA256 != nil {
		return errors.New("it has members that only other suites' evidence has")
	}
	return nil
}

// hasSuiteMembers keeps a capacity trace to what every released version can read.
func hasSuiteMembers(trace *records.Trace) bool {
	return trace.Turn != records.Turn{} || slices.ContainsFunc(waves(trace), func(s records.Sample) bool {
		return slices.ContainsFunc(s.Requests, func(r records.Request) bool { return r.Cancelled || len(r.EventBytes)+len(r.TokenIDs) > 0 })
	})
}

func validateSetups(plan records.Plan) error {
	for i, arm := range plan.Arms {
		if first := slices.IndexFunc(plan.Arms, func(a records.Arm) bool { return a.SetupSHA256 == arm.SetupSHA256 }); first != i {
			return fmt.Errorf("the arms %q and %q have one setup; give each a recipe of its own", plan.Arms[first].Name, arm.Name)
		}
	}
	return nil
}

// suiteCell loads the rest of a cell whose outcome, plan and setup have been read.
func (l loader) suiteCell(e *Evidence, at place) error {
	e.Setups = make([]records.Setup, len(e.Plan.Arms))
	for i, arm := range e.Plan.Arms {
		if err := l.parse(place{citedField, "arm's setup"}, arm.SetupSHA256, &e.Setups[i]); err != nil {
			return err
		}
	}
	if err := l.turns(e, at, tracePlace); err != nil {
		return err
	}
	for _, root := range e.Outcome.CitedSHA256 {
		cited, citedAt := &Evidence{Root: root, Plan: e.Plan, Setups: e.Setups}, place{citedField, "cited cell's outcome"}
		if err := l.parse(citedAt, root, &cited.Outcome); err != nil {
			return err
		}
		own, o := e.Outcome, cited.Outcome
		if o.RunID != own.RunID || o.PlanSHA256 != own.PlanSHA256 || o.ProtocolSHA256 != own.ProtocolSHA256 || o.LimitOutcomeSHA256 != "" || !inPlan(e.Plan, o.Cell) {
			return citedAt.invalid(root, errors.New("it is a cell of another run"))
		}
		if err := l.turns(cited, citedAt, func(int) place { return place{citedField, "cited cell's trace"} }); err != nil {
			return err
		}
		e.Cited = append(e.Cited, cited)
	}
	return at.invalid(e.Root, e.validateCites())
}

// turns replays a cell's attempts.
func (l loader) turns(e *Evidence, at place, traceAt func(int) place) error {
	o := e.Outcome
	arm := armIndex(e.Plan, o.Cell.Arm)
	if e.Setup = e.Setups[arm]; o.SetupSHA256 != e.Plan.Arms[arm].SetupSHA256 {
		return at.invalid(e.Root, fmt.Errorf("its setup is not that of the arm %q", o.Cell.Arm))
	}
	for i, digest := range o.TraceSHA256 {
		if err := l.attempt(e, traceAt(i), digest); err != nil {
			return err
		}
	}
	if task, more := e.nextTask(); more {
		return at.invalid(e.Root, fmt.Errorf("it stops where the protocol calls for another attempt (%s)", task.Name))
	}
	if started, finished := e.Span(); o.StartedAt != started || o.FinishedAt != finished {
		return at.invalid(e.Root, fmt.Errorf("its traces run from %s to %s, and it gives other times", started, finished))
	}
	return nil
}

// validateTurn checks that a trace is the attempt that had to come next, and sent just what that calls for.
// Derivation relies on everything that it establishes.
func (e *Evidence) validateTurn(trace *records.Trace, settings records.Settings) error {
	task, more := e.nextTask()
	switch {
	case trace.RunID != e.Outcome.RunID || trace.CellID != task.Cell.ID():
		return fmt.Errorf("it belongs to cell %.100q of run %s", trace.CellID, trace.RunID)
	case !more:
		return errors.New("the cell had its outcome before this attempt")
	case trace.Role != task.Role || trace.Turn != task.turn:
		return fmt.Errorf("the protocol calls for attempt %d (%s), and this is another, numbered %d", task.turn.Attempt, task.Name, trace.Turn.Attempt)
	case !settings.Equal(task.Settings):
		return fmt.Errorf("the protocol calls for an attempt with %s, not with %s", task.Settings, settings)
	case slices.ContainsFunc(e.Attempts, func(a Attempt) bool { return a.Trace.ID == trace.ID }):
		return errors.New("it has the id of an earlier attempt")
	case trace.Priming != nil:
		return errors.New("a cold cell was primed")
	}
	var ended int64
	for i := range trace.Samples {
		sample := &trace.Samples[i]
		if !e.continues(trace, i) {
			return fmt.Errorf("it goes on after sample %d, where the protocol ends it", i)
		}
		if sample.ReleaseMicros < ended {
			return fmt.Errorf("the sample released at %d µs overlaps the one before", sample.ReleaseMicros)
		}
		asks := e.asks(trace, i)
		if len(sample.Requests) != len(asks) {
			return fmt.Errorf("sample %d has %d requests, and the protocol calls for %d", i+1, len(sample.Requests), len(asks))
		}
		for j, ask := range asks {
			if err := validateAnswer(&sample.Requests[j], ask, sample.ReleaseMicros); err != nil {
				return fmt.Errorf("request %d of sample %d %w", j+1, i+1, err)
			}
		}
		ended = lastEnd(sample)
	}
	return validateMeters(trace)
}

func validateAnswer(r *records.Request, ask Ask, release int64) error {
	text, bytes := len(r.Reasoning)+len(r.Output), 0
	for _, n := range r.EventBytes {
		if bytes += n; n < 0 || n > text {
			return errors.New("has an event of impossible length")
		}
	}
	switch due := release + ask.AfterMicros; {
	case r.Nonce != ask.Nonce || r.Question != ask.Question:
		return fmt.Errorf("read document %s, and the protocol calls for %s", r.Nonce, ask.Nonce)
	case r.DueMicros != due:
		return fmt.Errorf("was due at %d µs, and the protocol calls for %d", r.DueMicros, due)
	case r.Cancelled && (ask.CancelAfter == 0 || len(r.TokenMicros) < ask.CancelAfter || r.Fault != nil):
		return errors.New("was cancelled where the protocol does not call for it")
	case len(r.EventBytes) > 0 && (len(r.EventBytes) != len(r.TokenMicros) || bytes != text):
		return errors.New("has event lengths that do not match its text")
	}
	return validateRequest(r, r.DueMicros)
}
