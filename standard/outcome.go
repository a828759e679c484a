package standard

import (
	"slices"
	"time"

	"github.com/assaybench/assay/records"
)

// Status is a finished cell's status: [Measured], [Limited] or [Failed].
func (e *Evidence) Status() string {
	switch e.Verdict().Class {
	case Measured:
		return Measured
	case Capacity:
		return Limited
	}
	return Failed
}

// Verdict is that of a finished cell's last attempt or, if it was not run, of the cell that ruled it out.
// Outside the capacity suite, it is that of the last attempt to give figures, if any does.
func (e *Evidence) Verdict() Verdict {
	if e.inSuite() && e.Selected() != nil {
		return e.Selected().Verdict
	}
	if e.Limit != nil {
		return e.Limit.Verdict()
	}
	return e.Attempts[len(e.Attempts)-1].Verdict
}

// Selected is the attempt that a finished cell's figures come from, or nil.
// One that met a context limit timed a shorter prompt or answer than the cell's.
// Where each round is an attempt, it is the last of [Evidence.Timed].
func (e *Evidence) Selected() *Attempt {
	if e.inSuite() {
		if timed := e.Timed(); len(timed) > 0 {
			return timed[len(timed)-1]
		}
		return nil
	}
	if e.Status() == Failed {
		return nil
	}
	for i, a := range slices.Backward(e.Attempts) {
		answered := slices.ContainsFunc(a.Trace.Samples, func(s records.Sample) bool { return len(streams(&s)) > 0 })
		if a.Class != Error && a.Kind != ContextLimit && len(a.Trace.Samples) == e.Plan.Samples && answered {
			return &e.Attempts[i]
		}
	}
	return nil
}

// RulesOut reports whether this finished cell met a confirmed limit that spares running another.
func (e *Evidence) RulesOut(other records.Cell) bool {
	if e.inSuite() || e.Limit != nil || e.Status() != Limited {
		return false
	}
	cell, last := e.Outcome.Cell, e.Attempts[len(e.Attempts)-1]
	limits := last.Trace.Limits
	switch {
	case !e.confirmed(), other == cell, last.Kind == Serialization && !e.fellShort(limits):
		return false
	case last.Kind == CacheLimit && limits.CacheBlock*100 > cell.Context*(100-warmPercent):
		return false // losing one part-filled block explains it, and would matter less to a longer document
	case last.Kind == ContextLimit:
		return other.Context > cell.Context
	}
	return other.Cache == cell.Cache && other.Document == cell.Document && other.Users >= cell.Users && other.Context >= cell.Context
}

// confirmed reports whether an earlier attempt met the same kind of limit as the last.
func (e *Evidence) confirmed() bool {
	return slices.ContainsFunc(e.Attempts[:len(e.Attempts)-1], func(a Attempt) bool { return a.Kind == e.Verdict().Kind })
}

// Span dates a cell that has attempts by its traces: from the start of the first to the last observation of the last.
func (e *Evidence) Span() (startedAt, finishedAt string) {
	last, micros := e.Attempts[len(e.Attempts)-1].Trace, int64(0)
	for _, wave := range waves(last) {
		micros = max(micros, lastEnd(&wave))
	}
	for _, event := range last.Events {
		micros = max(micros, event.AtMicros)
	}
	began, _ := time.Parse(time.RFC3339, last.StartedAt) // the schema checks it
	return e.Attempts[0].Trace.StartedAt, records.Timestamp(began.Add(time.Duration(micros) * time.Microsecond))
}

func lastEnd(sample *records.Sample) (micros int64) {
	for _, r := range sample.Requests {
		micros = max(micros, r.EndMicros)
	}
	return micros
}
