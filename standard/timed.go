package standard

import (
	"math/big"

	"github.com/assaybench/assay/records"
)

// Timed lists the attempts that a finished cell's figures come from: each round of compare and tune,
// a search's best probe, and otherwise [Evidence.Selected]. It is empty if the cell has no figures.
func (e *Evidence) Timed() []*Attempt {
	if !e.inSuite() {
		if selected := e.Selected(); selected != nil {
			return []*Attempt{selected}
		}
		return nil
	}
	var measured, missed []*Attempt
	for i := range e.Attempts {
		switch a := &e.Attempts[i]; {
		case a.Class == Measured && a.Trace.Role != RoleChecks:
			measured = append(measured, a)
		case a.Kind == TargetsMissed:
			missed = append(missed, a)
		}
	}
	switch {
	case InRounds(e.Plan.Suite) && len(measured) < e.Plan.Samples:
		return nil
	case InRounds(e.Plan.Suite):
		return measured
	case len(measured) > 0:
		return measured[len(measured)-1:] // a search never probes below a load that met its targets
	case len(missed) > 0:
		return missed[len(missed)-1:]
	}
	return nil
}

// A timedWave is a sample that enters the figures, and the trace that holds it.
type timedWave struct {
	*records.Sample
	trace *records.Trace
}

// timedWaves are the cell's rounds, batches or windows, in order.
func (e *Evidence) timedWaves() (all []timedWave) {
	for _, a := range e.Timed() {
		for i := range a.Trace.Samples {
			all = append(all, timedWave{&a.Trace.Samples[i], a.Trace})
		}
	}
	return all
}

func (e *Evidence) timedStreams() []stream { return streamsOf(e.timedWaves()) }

func streamsOf(timed []timedWave) (all []stream) {
	for _, w := range timed {
		all = append(all, streams(w.Sample)...)
	}
	return all
}

func eachWave(timed []timedWave, figure func(timedWave) *big.Rat) []*big.Rat {
	values := make([]*big.Rat, len(timed))
	for i, w := range timed {
		values[i] = figure(w)
	}
	return values
}

func requestsIn(timed []timedWave) (sent int) {
	for _, w := range timed {
		sent += len(w.Requests)
	}
	return sent
}

// allStreams is the streams of every sample.
func allStreams(trace *records.Trace) []stream {
	var all []stream
	for i := range trace.Samples {
		all = append(all, streams(&trace.Samples[i])...)
	}
	return all
}

func requestCounts(trace *records.Trace) (sent, failed int) {
	for _, wave := range waves(trace) {
		sent += len(wave.Requests)
		failed += len(wave.Requests) - len(streams(&wave))
	}
	return sent, failed
}
