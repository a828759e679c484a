package standard

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/assaybench/assay/records"
)

const resultPrefix = "result."

// A sheet adds the metrics of a record of compare, batch, tune or rate.
type sheet struct {
	metrics *[]records.Metric
	prefix  string
	n       int // how many values they rest on, or 0
	basis   *string
}

func (s sheet) of(n int) sheet {
	s.n = n
	return s
}

func (s sheet) under(list string, i int) sheet {
	s.prefix, s.n = fmt.Sprintf("%s%s[%d].", s.prefix, list, i), 0
	return s
}

// add leaves out a figure that is unknown.
func (s sheet) add(name, statistic string, value *big.Rat) {
	if value == nil {
		return
	}
	field, kind := s.prefix+name, suiteMetricKinds[name]
	if statistic != records.Single {
		field += "." + statistic
	}
	*s.metrics = append(*s.metrics, records.Metric{
		Name: name, SourceField: field, Scope: kind.Scope, Statistic: statistic, Unit: kind.Unit, N: known(s.n), Basis: s.basis, Value: round(value),
	})
}

// distribution describes the known values of groups, of which only the groups are independent.
func (s sheet) distribution(name string, groups [][]*big.Rat, percents ...int) {
	for i := range groups {
		groups[i] = slices.DeleteFunc(groups[i], func(v *big.Rat) bool { return v == nil })
	}
	groups = slices.DeleteFunc(groups, func(group []*big.Rat) bool { return len(group) == 0 })
	sorted := slices.SortedFunc(slices.Values(slices.Concat(groups...)), (*big.Rat).Cmp)
	at := func(percent int) *big.Rat {
		return interpolate(len(sorted), percent, func(i int) *big.Rat { return sorted[i] })
	}
	s = s.of(len(sorted))
	s.add(name, records.Median, at(50))
	s.add(name, records.Min, at(0))
	s.add(name, records.Max, at(100))
	for _, percent := range percents {
		s.add(name, fmt.Sprintf("p%d", percent), at(percent))
	}
	s.add(name, records.Mean, mean(sorted))
	s.add(name, records.StdDev, squareRoot(variance(sorted)))
	s.interval(name, groups)
}

func (s sheet) interval(name string, groups [][]*big.Rat) {
	low, high := interval(groups)
	s.of(len(groups)).add(name, records.IntervalLower, low)
	s.of(len(groups)).add(name, records.IntervalUpper, high)
}

// quotient gives a figure of the whole cell from the sums of two quantities, then the spread of its samples' own.
func (s sheet) quotient(name string, amounts, per []*big.Rat) {
	s = s.of(len(amounts))
	s.add(name, records.Total, ratio(sum(amounts), sum(per)))
	values, groups := make([]*big.Rat, len(amounts)), make([][]*big.Rat, len(amounts))
	for i := range amounts {
		if values[i] = ratio(amounts[i], per[i]); values[i] == nil {
			return
		}
		groups[i] = values[i : i+1]
	}
	s.add(name, records.Min, lowest(values))
	s.add(name, records.Max, highest(values))
	s.add(name, records.Mean, mean(values))
	s.interval(name, groups)
	for i, value := range values {
		s.under("samples", i).add(name, records.Single, value)
	}
}

func (e *Evidence) suiteMetrics() []records.Metric {
	var metrics []records.Metric
	s := sheet{metrics: &metrics, prefix: resultPrefix}
	if timed := e.timedWaves(); len(timed) > 0 {
		s.people(timed, InRounds(e.Plan.Suite))
		s.counts(timed)
		if InRounds(e.Plan.Suite) {
			s.outputs(e)
		} else {
			s.throughput(timed)
		}
		if e.Plan.Suite == records.SuiteRate {
			s.goodput(e, timed)
		}
		s.energy(timed)
	}
	if e.Outcome.Cell.Search != "" {
		s.search(e)
	}
	for i, a := range e.Attempts {
		s.under("attempts", i).attempt(e, a)
	}
	return metrics
}

// people are the figures of single requests. Under load they have tails: long waits, and low speeds.
func (s sheet) people(timed []timedWave, alone bool) {
	all, long, low := streamsOf(timed), []int{90, 95, 99}, []int{1, 5, 10}
	if alone {
		long, low = nil, nil
	}
	describe := func(name string, figure func(stream) *big.Rat, tail []int) {
		groups := make([][]*big.Rat, len(timed))
		for i, w := range timed {
			groups[i] = each(streams(w.Sample), figure)
		}
		s.distribution(name, groups, tail...)
	}
	describe(records.MetricRequestTime, stream.requestTime, long)
	describe(records.MetricTTFT, stream.ttft, long)
	if slices.ContainsFunc(all, func(one stream) bool { return one.Reasoning != "" }) {
		describe(records.MetricFirstAnswer, stream.firstAnswer, long)
	}
	describe(records.MetricDecode, stream.decodeRate, low)
	describe(records.MetricPrefill, stream.coldPrefillRate, nil)
	describe(records.MetricEngineDecode, stream.engineDecodeRate, nil)
	describe(records.MetricEnginePrefill, stream.enginePrefillRate, nil)

	pooled := gaps(all, false)
	gap := func(statistic string, percent int) {
		s.of(len(pooled)).add(records.MetricEventGap, statistic, ratio(quantile(pooled, percent), count(1_000_000)))
	}
	gap(records.Median, 50)
	gap("p99", 99)
	gap(records.Max, 100)
}

func (s sheet) counts(timed []timedWave) {
	all, sent := streamsOf(timed), requestsIn(timed)
	s.add(records.MetricRequests, records.Total, count(sent))
	s.add(records.MetricFailed, records.Total, count(sent-len(all)))
	s.add(records.MetricSuccessShare, records.Total, share(len(all), sent))
	s.add(records.MetricPromptTokens, records.Median, median(each(all, stream.promptTokens)))
	s.add(records.MetricCachedTokens, records.Max, highest(each(all, stream.cachedTokens)))
	s.add(records.MetricOutputTokens, records.Total, count(outputTokens(all)))
	drafted, accepted := drafts(timed)
	s.add(records.MetricDraftAcceptance, records.Total, share(accepted, drafted))
	s.add(records.MetricSendLag, records.Max, highest(eachWave(timed, func(w timedWave) *big.Rat { return sendLag(w.Sample) })))
	s.add(records.MetricAgentStall, records.Max, highest(eachWave(timed, func(w timedWave) *big.Rat { return seconds(w.AgentStallMicros).rat() })))
}

// outputs holds a cell's answers against each other, and against its baseline's.
func (s sheet) outputs(e *Evidence) {
	own := e.outputs()
	s.add(records.MetricDistinctOutputs, records.Total, count(distinct(own)))
	baseline := e.Baseline()
	if baseline == nil || baseline.Selected() == nil {
		return
	}
	same, theirs := 0, baseline.outputs()
	for round := range own {
		if own[round].Text == theirs[round].Text {
			same++
		}
	}
	match := matchRounds([]*Evidence{e}, []*Evidence{baseline})
	s = s.of(len(own))
	s.add(records.MetricSameAsBaseline, records.Total, count(same))
	s.add(records.MetricAgreement, records.Total, match.agreement())
	s.add(records.MetricCommonPrefix, records.Min, count(match.CommonPrefix))
	// A shorter answer is less work, and no time saved.
	if all, against := e.timedStreams(), baseline.timedStreams(); outputTokens(all) == outputTokens(against) {
		if taken := ratio(median(each(all, stream.requestTime)), median(each(against, stream.requestTime))); taken != nil {
			s.add(records.MetricTimeSaved, records.Single, product(count(100), minus(count(1), taken)))
		}
	}
}

// wall runs from release until every request has ended, and lasts at least as long as a window of arrivals.
func (w timedWave) wall() *big.Rat {
	micros := lastEnd(w.Sample) - w.ReleaseMicros
	if rate := w.trace.Turn.Rate; rate > 0 {
		micros = max(micros, windowMicros(len(w.Requests), milli(rate)))
	}
	return seconds(micros).rat()
}

func (w timedWave) outputTokens() *big.Rat { return count(outputTokens(streams(w.Sample))) }

func (s sheet) throughput(timed []timedWave) {
	all, walls := streamsOf(timed), eachWave(timed, timedWave.wall)
	wall, output, reasoning := sum(walls), count(outputTokens(all)), sum(each(all, stream.reasoningTokens))
	s.add(records.MetricWallTime, records.Total, wall)
	s.add(records.MetricContentTokens, records.Total, minus(output, reasoning))
	s.add(records.MetricReasoningTokens, records.Total, reasoning)
	s.quotient(records.MetricOutputRate, eachWave(timed, timedWave.outputTokens), walls)
	s.add(records.MetricContentRate, records.Total, ratio(minus(output, reasoning), wall))
	s.add(records.MetricReasoningRate, records.Total, ratio(reasoning, wall))
	if prompts := each(all, stream.promptTokens); !slices.Contains(prompts, nil) {
		s.add(records.MetricTotalRate, records.Total, ratio(plus(output, sum(prompts)), wall))
	}
	s.quotient(records.MetricRequestRate, eachWave(timed, func(w timedWave) *big.Rat { return count(len(streams(w.Sample))) }), walls)

	overlaps := eachWave(timed, func(w timedWave) *big.Rat { return positive(count(overlap(streams(w.Sample)))) })
	s.add(records.MetricOverlap, records.Min, lowest(overlaps))
	s.add(records.MetricOverlap, records.Max, highest(overlaps))
	users := timed[0].trace.Turn.Users
	if users == 0 {
		return
	}
	s.add(records.MetricMachineRate, records.Median, median(eachWave(timed, func(w timedWave) *big.Rat { return machineDecodeRate(streams(w.Sample)) })))
	if rates := each(all, func(one stream) *big.Rat { return ratio(count(one.tokens()), one.requestTime()) }); !slices.Contains(rates, nil) {
		s.add(records.MetricEfficiency, records.Total, ratio(ratio(output, wall), product(count(users), mean(rates))))
	}
}

func (s sheet) goodput(e *Evidence, timed []timedWave) {
	targets, good := e.Plan.Gates, eachWave(timed, func(w timedWave) *big.Rat { return count(e.goodIn(w.Sample)) })
	s.add(records.MetricTargetTTFT, records.Single, positive(seconds(targets.MaxTTFTMicros).rat()))
	s.add(records.MetricTargetDecode, records.Single, positive(new(big.Rat).SetFloat64(targets.MinDecodeTPS)))
	s.add(records.MetricOfferedRate, records.Single, loadFigure(records.SearchRate, milli(timed[0].trace.Turn.Rate)))
	s.quotient(records.MetricGoodput, good, eachWave(timed, timedWave.wall))
	s.add(records.MetricGoodShare, records.Total, ratio(sum(good), count(requestsIn(timed))))
}

// loadFigure is unknown for no load.
func loadFigure(search string, load int64) *big.Rat {
	if search == records.SearchRate {
		return positive(big.NewRat(load, 1000))
	}
	return positive(count(load))
}

func (s sheet) search(e *Evidence) {
	search, b := e.Outcome.Cell.Search, e.bracket()
	met, missed := records.MetricMaxUsers, records.MetricMissedUsers
	if search == records.SearchRate {
		met, missed = records.MetricMaxRate, records.MetricMissedRate
	}
	s.add(met, records.Single, loadFigure(search, b.met))
	s.add(missed, records.Single, loadFigure(search, b.missed))
}

func (s sheet) attempt(e *Evidence, a Attempt) {
	sent, failed := requestCounts(a.Trace)
	s.add(metricAttemptRequests, records.Single, count(sent))
	s.add(metricAttemptFailed, records.Single, count(failed))
	if a.Trace.Role == RoleProbe {
		s.add(metricProbeUsers, records.Single, loadFigure(records.SearchUsers, int64(a.Trace.Turn.Users)))
		s.add(metricProbeRate, records.Single, loadFigure(records.SearchRate, milli(a.Trace.Turn.Rate)))
		s.add(metricProbeGoodShare, records.Single, share(e.goodRequests(a.Trace)))
	}
}

func (s sheet) energy(timed []timedWave) {
	all := meterAll(timed)
	if all == nil {
		return
	}
	kWh, micros := make([]*big.Rat, len(all)), int64(0)
	for i, m := range all {
		kWh[i], micros = m.kWh(), micros+m.ToMicros-m.FromMicros
	}
	s.basis = &all[0].Boundary
	s.add(records.MetricEnergy, records.Total, sum(kWh))
	s.add(records.MetricPower, records.Mean, ratio(product(sum(kWh), count(int64(millijoulesPerKWh/1000))), seconds(micros).rat()))
	s.quotient(records.MetricTokensPerKWh, eachWave(timed, timedWave.outputTokens), kWh)
}
