package measure

import (
	"cmp"
	"time"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// pace predicts how long an attempt will take from the latest one with figures, which is the most like it.
// It is for progress and the budget, and never enters a record.
type pace struct {
	perPromptToken float64       // microseconds, over all users
	perOutputToken float64       // microseconds, from a sample's last first token to its end
	overhead       time.Duration // of an attempt, before its first sample
}

func (p *pace) learn(cell records.Cell, workload records.Plan, from *standard.Attempt) {
	if from == nil || from.Trace.Role == standard.RoleChecks {
		return
	}
	// lastFirst is when every prompt had been read.
	lastFirst := func(sample records.Sample) int64 {
		at := sample.ReleaseMicros
		for _, r := range sample.Requests {
			if len(r.TokenMicros) > 0 {
				at = max(at, r.TokenMicros[0])
			}
		}
		return at
	}
	sample, uncached := from.Trace.Samples[0], from.Trace.Samples[0]
	if from.Trace.Priming != nil {
		uncached = *from.Trace.Priming
	}
	p.overhead = time.Duration(uncached.ReleaseMicros) * time.Microsecond
	if cell.Users > 0 {
		p.perPromptToken = float64(lastFirst(uncached)-uncached.ReleaseMicros) / float64(cell.Users*cell.Context)
		p.perOutputToken = float64(sampleEnd(sample)-lastFirst(sample)) / float64(cmp.Or(cell.OutputTokens, workload.OutputTokens))
	}
}

// estimate is for one attempt. It is 0 until a cell has been run, unless arrivals set its length.
func (p *pace) estimate(cell records.Cell, workload records.Plan) time.Duration {
	micros := func(n float64) time.Duration { return time.Duration(n) * time.Microsecond }
	reading := micros(p.perPromptToken * float64(cell.Users*cell.Context))
	decoding := micros(p.perOutputToken * float64(cmp.Or(cell.OutputTokens, workload.OutputTokens)))
	limit, samples := micros(float64(workload.TimeoutMicros)), time.Duration(workload.Samples)
	switch {
	case cell.Rate > 0:
		return p.overhead + samples*micros(float64(workload.DurationMicros))
	case reading > limit:
		return p.overhead + 2*limit // one sample meets the deadline, and another confirms it
	case cell.Cache == records.Warm:
		return p.overhead + reading + samples*decoding
	case standard.InRounds(workload.Suite):
		samples = 1 // each round is an attempt
	}
	return p.overhead + samples*min(reading+decoding, limit)
}
