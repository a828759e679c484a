package bench

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/must"
)

var (
	streamsFlag = flag.String("streams", "1,64,512,2048", "the loads to compare the tools at; the first is the baseline for CPU")
	// With many more, a tool that cannot keep up reads several tokens at once, and seems cheaper for having lost their times.
	marginFlag = flag.Int("margin", 512, "which of those loads to repeat with longer answers, for the cost of one more token")
)

// BenchmarkTimingError compares what each tool reports with what an engine really did, and what that costs it.
func BenchmarkTimingError(b *testing.B) {
	c := newContest(b, startEngine(b))
	c.enter(bare, build(b, "cc", "-O2", "testdata/bare.c"))
	var loads []load
	for level := range strings.SplitSeq(*streamsFlag, ",") {
		if loads = append(loads, load{must.Get(strconv.Atoi(level)), shortAnswer}); level == strconv.Itoa(*marginFlag) {
			loads = append(loads, load{*marginFlag, longAnswer})
		}
	}
	all := results{}
	for round := 0; b.Loop(); round++ {
		order := c.turns(round)
		for _, l := range loads {
			for _, t := range order {
				o, ok := c.send(t, l)
				if actual := takeLog(b, c.engine); ok {
					actual.keepLast(b, l.streams)
					all.add(t, l, o, actual)
				}
			}
		}
	}

	rows := []string{"streams\ttokens\ttool\trounds\tat once\tfirst token, ms\t× Assay's\tper token, µs\t× Assay's\tCPU a token, µs\t× Assay's\tpeak MB"}
	for _, l := range loads {
		// Start-up is taken out of every figure. Longer answers take out the cost of a request as well.
		base := loads[0]
		if l.tokens == longAnswer {
			base = load{l.streams, shortAnswer}
		}
		own := all[entry{assay.name, l}]
		for _, t := range c.tools {
			r := all[entry{t.name, l}]
			if r.atOnce == nil {
				continue // it failed in every round, and send has said so
			}
			rows = append(rows, fmt.Sprintf("%d\t%d\t%s\t%d\t%.0f\t%s\t%s\t%s\t%.0f", l.streams, l.tokens, t.name, len(r.atOnce), median(r.atOnce),
				beside(2, r.first, own.first), beside(2, r.perToken, own.perToken),
				beside(1, all.tokenCost(t, base, l), all.tokenCost(assay, base, l)), median(r.peakMB)))
		}
	}
	printTable(rows)
	fmt.Printf("CPU at %d tokens is that of one more token. At %d it includes a share of each request's.\n", longAnswer, shortAnswer)
	b.ReportMetric(0, "ns/op")
}

type entry struct {
	tool string
	load
}

// results have a value for each round that succeeded.
type results map[entry]struct{ first, perToken, cpuMicros, peakMB, atOnce []float64 }

func (all results) add(t tool, l load, o outing, actual engineLog) {
	r := all[entry{t.name, l}]
	if t.read != nil {
		r.first = append(r.first, meanError(o.First, actual.First))
		r.perToken = append(r.perToken, 1000*meanError(o.PerToken, actual.PerToken))
	}
	r.cpuMicros, r.peakMB, r.atOnce = append(r.cpuMicros, o.cpuMicros), append(r.peakMB, o.peakMB), append(r.atOnce, float64(actual.AtOnce))
	all[entry{t.name, l}] = r
}

// tokenCost is the CPU that a load takes beyond a smaller one, for each token that it adds.
func (all results) tokenCost(t tool, small, large load) (micros []float64) {
	added := large.streams*large.tokens - small.streams*small.tokens
	base := all[entry{t.name, small}].cpuMicros
	if added < fewestTokens || base == nil {
		return nil
	}
	for _, cpu := range all[entry{t.name, large}].cpuMicros {
		micros = append(micros, (cpu-median(base))/float64(added))
	}
	return micros
}

// fewestTokens cost a peer more than its start-up varies by.
const fewestTokens = 30_000

func beside(decimals int, theirs, ours []float64) string {
	if theirs == nil {
		return "–\t–"
	}
	return fmt.Sprintf("%s\t%.2f", spread(decimals, theirs), median(theirs)/median(ours))
}

func spread(decimals int, values []float64) string {
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, median(values), decimals, slices.Min(values), decimals, slices.Max(values))
}

// meanError pairs the values by rank, since no peer says which request was which. No other pairing gives a smaller error.
func meanError(reported, actual []float64) (mean float64) {
	actual = slices.Sorted(slices.Values(actual))
	for i, value := range slices.Sorted(slices.Values(reported)) {
		mean += math.Abs(value-actual[i]) / float64(len(actual))
	}
	return mean
}
