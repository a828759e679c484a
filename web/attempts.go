package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/chart"
	"github.com/assaybench/assay/web/internal/format"
)

// These keep a page to a few megabytes, whatever its traces hold.
const (
	pageLanes    = 8192 // eight samples of 1,024 users
	minWaveLanes = 64   // what a wave's axes and power cost, counted in lanes
	pageMarks    = 50_000
)

type attempt struct {
	Number   int
	Role     string
	Verdict  badge
	Cause    string
	Settings string
	Before   *attempt
	Changes  string // since Before
	Limits   string // as the running engine gave them
	Faults   []string
	Seen     []fact // by the GPUs and the engine
	Selected bool   // the figures are this attempt's

	Waves   []wave
	Undrawn int
	Legend  struct{ Stalls, Failures bool }
}

// A wave is one sample, or a warm cell's priming.
type wave struct {
	Title string
	chart.Timeline
	Power []chart.Power
}

func verdict(class, kind string) badge {
	switch class {
	case standard.Measured:
		return badge{"measured", "Measured", ""}
	case standard.Capacity:
		return badge{"limited", "Met a limit", limitLabel(kind)}
	case standard.Error:
		return badge{"failed", "Error", ""}
	}
	return badge{"other", word(class), ""}
}

// reportedAttempts knows settings only by their hashes.
func reportedAttempts(r *records.Record) []*attempt {
	claimed := records.OrZero(r.AdaptiveCell).Attempts
	var all []*attempt
	for i, a := range claimed[:min(len(claimed), maxItems)] {
		view := &attempt{Number: i + 1, Role: a.Role, Verdict: verdict(a.Classification, records.OrZero(a.CapacityKind))}
		if i > 0 && a.VariantSHA256 != nil && claimed[i-1].VariantSHA256 != nil {
			view.Changes = "nothing"
			if *a.VariantSHA256 != *claimed[i-1].VariantSHA256 {
				view.Changes = "the engine's settings; the record does not say how"
			}
		}
		all = append(all, view)
	}
	return all
}

// tracedAttempts also picks the attempt to lead with: the selected one, or else the last that sent anything.
func tracedAttempts(e *standard.Evidence) (all []*attempt, shown *attempt) {
	selected, lead, lanes := e.Selected(), -1, 0
	for i := range e.Attempts {
		a := &e.Attempts[i]
		view := &attempt{
			Number: i + 1, Role: a.Trace.Role, Verdict: verdict(a.Class, a.Kind), Cause: a.Cause,
			Settings: a.Settings.String(), Limits: engineLimits(a.Trace.Limits), Selected: a == selected, Seen: conditionFacts(a.Conditions()),
			Faults: listed(a.Trace.Events, func(event records.Event) string { return event.Fault.Error() }),
		}
		if i > 0 {
			view.Before, view.Changes = all[i-1], changes(e.Attempts[i-1].Settings, a.Settings)
		}
		_, waves := wavesOf(a.Trace)
		if view.Selected || selected == nil && len(waves) > 0 {
			lead = i
		}
		all, lanes = append(all, view), lanes+len(waves)*e.Outcome.Cell.Users
	}
	if lead < 0 {
		return all, nil
	}

	room := pageLanes / max(e.Outcome.Cell.Users, minWaveLanes)
	marks := pageMarks / min(lanes, pageLanes)
	room -= all[lead].draw(e.Attempts[lead].Trace, room, marks)
	for i, view := range all {
		if i != lead {
			room -= view.draw(e.Attempts[i].Trace, room, marks)
		}
	}
	return all, all[lead]
}

// wavesOf leaves out priming, which is not measured, unless it is where something went wrong.
func wavesOf(trace *records.Trace) (titles []string, waves []records.Sample) {
	if p := trace.Priming; p != nil && slices.ContainsFunc(p.Requests, func(r records.Request) bool { return r.Fault != nil }) {
		titles, waves = append(titles, "Priming the cache"), append(waves, *p)
	}
	for i := range trace.Samples {
		titles = append(titles, fmt.Sprintf("Sample %d", i+1))
	}
	return titles, append(waves, trace.Samples...)
}

// draw lays out as many of a trace's waves as there is room for, and returns that number.
func (a *attempt) draw(trace *records.Trace, room, marks int) int {
	titles, waves := wavesOf(trace)
	a.Undrawn = max(len(waves)-room, 0)
	waves = waves[:len(waves)-a.Undrawn]
	var meters []chart.Meter
	for i := range trace.Meters {
		meters = append(meters, chart.NewMeter(&trace.Meters[i]))
	}
	axis := chart.TimeAxis(waves)
	for i := range waves {
		w := wave{Title: titles[i], Timeline: chart.NewTimeline(&waves[i], axis, marks)}
		for _, meter := range meters {
			if power, ok := meter.During(&waves[i], axis); ok {
				w.Power = append(w.Power, power)
			}
		}
		a.Legend.Stalls = a.Legend.Stalls || w.Stalls
		a.Legend.Failures = a.Legend.Failures || w.Failed > 0
		a.Waves = append(a.Waves, w)
	}
	return len(waves)
}

// changes covers the settings that adaptation may touch.
func changes(was, now records.Settings) string {
	change := func(setting string, was, now int) string {
		switch was {
		case now:
			return ""
		case 0:
			return fmt.Sprintf("%s from the default to %s", setting, whole(now))
		}
		return fmt.Sprintf("%s from %s to %s", setting, whole(was), whole(now))
	}
	return cmp.Or(join(" and ",
		change("slots", was.Slots, now.Slots),
		change("context", was.Context, now.Context),
		change("memory percent", was.MemoryPercent, now.MemoryPercent),
	), "nothing")
}

func engineLimits(l records.Limits) string {
	var layers string
	if l.GPULayers != nil {
		layers = format.Count(*l.GPULayers, "layer", "layers") + " on the GPU"
	}
	return join(" · ",
		amount(l.Slots, "slot", "slots"),
		amount(l.Context, "token a request", "tokens a request"),
		amount(l.KVTokens, "token of KV cache", "tokens of KV cache"),
		amount(l.MemoryPercent, "percent of memory", "percent of memory"),
		amount(l.Threads, "thread", "threads"),
		layers,
	)
}
