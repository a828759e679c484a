package compare

import (
	"fmt"
	"strings"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// A bracket is what a search found: the highest load that met its targets, and the lowest that did not. 0 is none.
type bracket struct{ met, missed float64 }

// readSearch takes the load out of a search's workload, since there it is the result.
func (r *Result) readSearch(record *records.Record) {
	value := func(name string) float64 { return records.OrZero(metric(record, name)) }
	switch cell := r.Experiment.Cell; {
	case r.Suite != records.SuiteRate:
		return
	case strings.HasPrefix(cell, "max-"+records.SearchRate):
		r.Search, r.found = records.SearchRate, bracket{met: value(records.MetricMaxRate), missed: value(records.MetricMissedRate)}
	case strings.HasPrefix(cell, "max-"+records.SearchUsers):
		r.Search, r.found = records.SearchUsers, bracket{met: value(records.MetricMaxUsers), missed: value(records.MetricMissedUsers)}
	default:
		return
	}
	r.Users, r.OfferedRate = nil, nil
}

// Sustained is the load that a search found to meet its targets: "12 users", "2.5 requests a second" or "no load".
func (r *Result) Sustained() string {
	switch met := r.found.met; {
	case met == 0:
		return "no load"
	case r.Search == records.SearchUsers:
		return fmt.Sprintf("%v %s", met, map[bool]string{true: "user", false: "users"}[met == 1])
	default:
		return fmt.Sprintf("%v %s a second", met, map[bool]string{true: "request", false: "requests"}[met == 1])
	}
}

// searched judges two searches by their brackets, under the tolerance of throughput.
// B is slower only if it missed a load well below one that A met.
func searched(a, b *Result, t Thresholds) (Outcome, string) {
	x, y, tolerance := a.found, b.found, t.tolerance(standard.Throughput)
	words := fmt.Sprintf("meets its targets with %s (was %v)", b.Sustained(), x.met)
	switch {
	case x.met == 0 && y.met == 0:
		return Inconclusive, "no load met the targets on either side"
	case x.met == y.met:
		return Same, "still meets its targets with " + b.Sustained()
	case y.met == 0 || y.missed > 0 && y.missed <= x.met*(1-tolerance):
		return Slower, words
	case x.met == 0 || x.missed > 0 && y.met >= x.missed*(1+defaultTolerance):
		return Faster, words
	case y.met > x.met*(1-tolerance-margin):
		return Same, words
	case y.missed == 0:
		return Inconclusive, words + ", its plan's ceiling"
	}
	return Inconclusive, words + ", too close for the search's steps to tell"
}
