package standard

import (
	"cmp"
	"slices"

	"github.com/assaybench/assay/records"
)

// An attempt's roles. One that repeats an error has the role of that error.
const (
	Primary      = "primary"
	Confirmation = "confirmation"
)

// A Step is an attempt yet to be made.
type Step struct {
	Role     string
	Settings records.Settings
}

// Append classifies a finished or interrupted attempt and adds it to the evidence.
func (e *Evidence) Append(trace *records.Trace, settings records.Settings) {
	classify := e.classify
	if e.inSuite() {
		classify = e.classifyTurn
	}
	e.Attempts = append(e.Attempts, Attempt{trace, settings, classify(trace)})
}

// Next is the attempt that must follow those so far; more is false once the cell has its outcome.
// The agent obeys it and every reader replays it, so nobody can choose when to stop trying.
func (e *Evidence) Next() (step Step, more bool) {
	if e.inSuite() {
		task, more := e.nextTask()
		return task.Step, more
	}
	counted := e.counted()
	if len(counted) == 0 {
		return Step{Primary, e.Setup.Engine.Settings}, e.Limit == nil
	}
	last, earlier := counted[len(counted)-1], counted[:len(counted)-1]
	if last.Class == Measured || len(counted) >= maxAttempts {
		return Step{}, false
	}
	if last.Class == Error {
		return Step{last.Trace.Role, last.Settings}, len(ofClass(counted, Error)) < maxErrors
	}
	changed := e.adapt(last)
	if limits := ofClass(earlier, Capacity); len(limits) > 0 && changed.Equal(last.Settings) {
		if before := limits[len(limits)-1]; before.Kind == last.Kind || before.Settings.Equal(last.Settings) {
			return Step{}, false
		}
	}
	return Step{Confirmation, changed}, true
}

// Decided reports whether more samples could add nothing to the attempt in progress.
// The last attempt at a limited cell runs to its end where it can, since the cell keeps its figures.
func (e *Evidence) Decided(trace *records.Trace, settings records.Settings) bool {
	verdict := e.classifySoFar(trace)
	if verdict.Kind != Serialization && verdict.Kind != CacheLimit {
		return verdict.Class != Measured
	}
	ahead := *e
	ahead.Attempts = append(slices.Clone(e.Attempts), Attempt{trace, settings, verdict})
	_, more := ahead.Next()
	return more
}

// counted leaves out interrupted attempts, which stay in the record and use up nothing.
func (e *Evidence) counted() []Attempt {
	return slices.DeleteFunc(slices.Clone(e.Attempts), func(a Attempt) bool { return a.Trace.Interrupted })
}

func ofClass(attempts []Attempt, class string) []Attempt {
	return slices.DeleteFunc(slices.Clone(attempts), func(a Attempt) bool { return a.Class != class })
}

func (e *Evidence) mayChange(setting string) bool {
	return e.Plan.Adapt && slices.Contains(e.Setup.Engine.Adjustable, setting)
}

// adapt is the smallest change that addresses an attempt's limit. It may be none.
func (e *Evidence) adapt(a Attempt) records.Settings {
	cell, limits, was := e.Outcome.Cell, a.Trace.Limits, a.Settings
	window := cell.Context + Tolerance(cell.Context) + e.Plan.OutputTokens
	slots := cmp.Or(limits.Slots, was.Slots)

	resize := func(slots, context int) records.Settings {
		s := was
		if e.mayChange("slots") {
			s.Slots = slots
		}
		if e.mayChange("context") {
			s.Context = context
		}
		return s
	}
	orShiftMemory := func(s records.Settings, step int) records.Settings {
		share := cmp.Or(limits.MemoryPercent, was.MemoryPercent)
		if to := share + step; s.Equal(was) && e.mayChange("memory_percent") && share > 0 && to >= memoryMinPercent && to <= memoryMaxPercent {
			s.MemoryPercent = to
		}
		return s
	}
	atMost := func(setting, need int) int { return min(cmp.Or(setting, need), need) }

	switch {
	case a.Kind == ContextLimit && max(was.Context, limits.Context) < window:
		return resize(was.Slots, window)
	case a.Kind == Serialization && slots < cell.Users, a.Kind == Deadline && below(slots, cell.Users):
		// An engine may divide an unset context among its slots, which would trade one limit for another.
		return resize(cell.Users, cmp.Or(was.Context, window))
	case a.Kind == MemoryLimit && firstFault(a.Trace, records.FaultOutOfMemory) != nil:
		return orShiftMemory(resize(atMost(was.Slots, cell.Users), atMost(was.Context, window)), -memoryStepPercent)
	case a.Kind == MemoryLimit, a.Kind == CacheLimit, a.Kind == Serialization:
		return orShiftMemory(resize(cell.Users, window), +memoryStepPercent)
	}
	return was
}
