package standard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assaybench/assay/records"
)

// Roles of attempts outside the capacity suite. A batch cell's, and one at a fixed rate, are [Primary].
const (
	RoleRound  = "round"
	RoleChecks = "checks"
	RoleProbe  = "probe"
)

// TargetsMissed is the kind of [Capacity] of a search's probe in which too few requests met the targets.
const TargetsMissed = "targets-missed"

// A Task is an attempt yet to be made at a cell of compare, batch, tune or rate.
type Task struct {
	Step
	Arm  int // an index of the plan's
	Cell records.Cell
	Name string // for people, such as "round 2 of 3"
	// Users is how many requests are due at once, or 1 for arrivals at a rate.
	Users int
	// Words is the length of the document, if another attempt has sized it. Otherwise it is 0,
	// and the agent sizes it with [SizingNonce].
	Words int

	turn     records.Turn
	evidence *Evidence
}

// Evidence is the task's cell so far. It is the run's, and only to be read.
func (t Task) Evidence() *Evidence { return t.evidence }

// Begin returns the task's empty trace.
func (t Task) Begin(id, startedAt string) *records.Trace {
	trace, _ := t.evidence.Begin(t.Step, id, startedAt) // settings that could not be written were refused with their setup
	trace.Turn = t.turn
	return trace
}

func (e *Evidence) inSuite() bool { return isSuite(e.Plan.Suite) }

// nextTask is [Evidence.Next] outside the capacity suite. It reads this cell's attempts alone.
func (e *Evidence) nextTask() (Task, bool) {
	cell, counted := e.Outcome.Cell, e.counted()
	t := Task{Arm: armIndex(e.Plan, cell.Arm), Cell: cell, evidence: e, turn: records.Turn{Users: cell.Users, Rate: cell.Rate}}
	done := len(ofClass(counted, Measured))
	more := len(counted)-done < maxErrors
	switch {
	case cell.Search != "":
		var load int64
		load, more = e.nextProbe()
		t.Role, t.turn = RoleProbe, probeTurn(cell.Search, load)
		t.Name = "probe at " + describeLoad(t.turn)
	case !InRounds(cell.Suite):
		t.Role, t.Name, more = Primary, describeLoad(t.turn), more && done == 0
	case done < e.Plan.Samples:
		t.Role, t.Name, t.turn.Round = RoleRound, fmt.Sprintf("round %d of %d", done+1, e.Plan.Samples), done+1
	default:
		t.Role, t.Name, more = RoleChecks, RoleChecks, more && done == e.Plan.Samples && cell.Suite == records.SuiteCompare
	}
	t.turn.Attempt, t.Users = len(e.Attempts)+1, max(1, t.turn.Users)
	t.Settings = e.room(t.turn)
	return t, more
}

func describeLoad(turn records.Turn) string {
	switch {
	case turn.Rate == 1:
		return loadOneRate
	case turn.Rate > 0:
		return fmt.Sprintf(loadRate, decimal(turn.Rate))
	}
	return fmt.Sprintf(loadUsers, turn.Users)
}

// room is the arm's settings, with the slots and the window that a turn needs where the plan left them open.
func (e *Evidence) room(turn records.Turn) records.Settings {
	settings, context, answer := e.Setup.Engine.Settings, e.Outcome.Cell.Context, e.answerTokens()
	if InRounds(e.Plan.Suite) {
		// One engine serves all the lengths, so that an arm's turn needs one start.
		context, answer = slices.Max(e.Plan.Context), max(answer, checkTokens)
		if e.Setup.Model.Parameters != e.Setups[0].Model.Parameters {
			context += context * otherModelPercent / 100 // the prompts are sized for the first arm's tokenizer
		}
	}
	if e.mayChange("slots") {
		settings.Slots = cmp.Or(settings.Slots, turn.Users)
	}
	// An engine that chooses its own slots may share one window among them.
	if e.mayChange("context") && (settings.Slots > 0 || turn.Rate == 0) {
		settings.Context = cmp.Or(settings.Context, context+Tolerance(context)+answer)
	}
	return settings
}

// classifyTurn gives a finished attempt the first class that fits. Under load, some failed requests
// are a figure and no error; the checks judge their own.
func (e *Evidence) classifyTurn(trace *records.Trace) Verdict {
	if trace.Interrupted {
		return Verdict{Class: Error, Cause: causeInterrupted}
	}
	waves := e.waveCount(trace.Role)
	// An engine that dies of a check has failed it, and gets no second go.
	if trace.Role == RoleChecks && (len(trace.Samples) == waves || len(trace.Samples) > 0 && len(trace.Events) > 0) {
		return Verdict{Class: Measured}
	}
	if trace.Role != RoleChecks {
		if cause := e.contextExceeded(trace); cause != "" {
			return Verdict{Capacity, ContextLimit, cause}
		}
	}
	if len(trace.Events) > 0 || slices.ContainsFunc(trace.Samples, unanswered) {
		if cause := memoryExhausted(trace); cause != "" {
			return Verdict{Capacity, MemoryLimit, cause}
		}
		if cause := e.deadlineMissed(trace); cause != "" {
			return Verdict{Capacity, Deadline, cause}
		}
		return Verdict{Class: Error, Cause: anyFault(trace)}
	}
	if len(trace.Samples) < waves {
		return Verdict{Class: Error, Cause: fmt.Sprintf(causeIncomplete, len(trace.Samples), waves)}
	}
	if trace.Role == RoleProbe {
		if good, sent := e.goodRequests(trace); !e.enoughGood(good, sent) {
			return Verdict{Capacity, TargetsMissed, fmt.Sprintf(causeTargets, describeLoad(trace.Turn), good, sent)}
		}
	}
	return Verdict{Class: Measured}
}

func unanswered(sample records.Sample) bool { return len(streams(&sample)) == 0 }
