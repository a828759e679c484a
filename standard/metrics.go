package standard

import (
	"fmt"
	"math/big"
	"slices"

	"github.com/assaybench/assay/records"
)

// A section adds metrics under one prefix of source_field.
type section struct {
	metrics *[]records.Metric
	prefix  string
	basis   *string
}

func (s section) under(format string, args ...any) section {
	s.prefix += fmt.Sprintf(format, args...) + "."
	return s
}

func (s section) add(name string, value *big.Rat) { s.addAs(name, metricKinds[name], value) }

func (s section) addEach(name string, all []stream, figure func(stream) *big.Rat) {
	for _, one := range all {
		s.addAs(fmt.Sprintf("%s[%d]", name, one.user), metricKinds[name], figure(one))
	}
}

// addAs leaves out a figure that is unknown.
func (s section) addAs(name string, kind metricKind, value *big.Rat) {
	if value != nil {
		*s.metrics = append(*s.metrics, records.Metric{
			Name: name, SourceField: s.prefix + name, Scope: kind.Scope, Statistic: kind.Statistic, Unit: kind.Unit, Basis: s.basis, Value: round(value),
		})
	}
}

func (e *Evidence) metrics() []records.Metric {
	var metrics []records.Metric
	result := section{metrics: &metrics, prefix: "standard_result."}
	if selected := e.Selected(); selected != nil {
		trace := selected.Trace
		medians := make([]*big.Rat, len(trace.Samples))
		for i := range trace.Samples {
			medians[i] = median(each(streams(&trace.Samples[i]), stream.decodeRate))
		}
		result.add("median_decode_tps", median(medians))
		result.add("n", count(len(trace.Samples)))
		for i := range trace.Samples {
			sample := result.under("samples[%d]", i)
			sample.speeds(&trace.Samples[i])
			sample.details(&trace.Samples[i], e.Outcome.Cell)
			sample.energy(trace, &trace.Samples[i])
		}
		result.idlePower(trace)
	}
	for i, attempt := range e.Attempts {
		sent, failed := requestCounts(attempt.Trace)
		counts := result.under("attempts[%d]", i)
		counts.add("requests", count(sent))
		counts.add("failed_requests", count(failed))
	}
	return metrics
}

// speeds are the figures that the KTS-1 record has, and each person's wait.
func (s section) speeds(sample *records.Sample) {
	all := streams(sample)
	if len(all) == 0 {
		return
	}
	waits := each(all, stream.ttft)
	s.add("median_decode_tps", median(each(all, stream.decodeRate)))
	s.add("machine_decode_tps", machineDecodeRate(all))
	s.add("ttft_median_seconds", median(waits))
	s.add("ttft_max_seconds", highest(waits))
	s.add("decode_overlap", positive(count(overlap(all))))
	s.addEach("per_person_decode_tps", all, stream.decodeRate)
	s.addEach("per_person_ttft_seconds", all, stream.ttft)
	s.addEach("hidden_facts_per_person", all, stream.hiddenFacts)
}

func (s section) details(sample *records.Sample, cell records.Cell) {
	all := streams(sample)
	medianOf := func(figure func(stream) *big.Rat) *big.Rat { return median(each(all, figure)) }

	s.add("slowest_decode_tps", lowest(each(all, stream.decodeRate)))
	s.add("longest_stall_seconds", highest(each(all, stream.longestStall)))
	name, perToken := "token_gap", !slices.ContainsFunc(all, stream.bundled)
	if !perToken {
		name = "event_gap"
	}
	pooled := gaps(all, perToken)
	s.add(name+"_p50_seconds", ratio(quantile(pooled, 50), count(1_000_000)))
	s.add(name+"_p99_seconds", ratio(quantile(pooled, 99), count(1_000_000)))
	s.add("median_prefill_tps", medianOf(func(one stream) *big.Rat { return one.prefillRate(cell.Cache) }))
	if slices.ContainsFunc(all, func(one stream) bool { return one.Reasoning != "" }) {
		s.add("first_answer_median_seconds", medianOf(stream.firstAnswer))
	}
	s.add("median_prompt_tokens", medianOf(stream.promptTokens))
	s.add("median_cached_tokens", medianOf(stream.cachedTokens))
	if cell.Document == records.Shared {
		s.addEach("per_person_cached_tokens", all, stream.cachedTokens)
	}
	s.add("output_tokens", positive(count(outputTokens(all))))
	s.add("failed_requests", count(len(sample.Requests)-len(all)))

	s.add("engine_prefill_tps", medianOf(stream.enginePrefillRate))
	s.add("engine_decode_tps", medianOf(stream.engineDecodeRate))
	drafted, accepted := draftsOf(all)
	s.add("draft_acceptance", share(accepted, drafted))
	s.add("send_lag_max_seconds", sendLag(sample))
	s.add("agent_stall_max_seconds", seconds(sample.AgentStallMicros).rat())
}

// eachMeter visits the meters that cover a window. The widest boundary has the plain names,
// and the others stand apart, so that nobody adds or compares two by accident.
func (s section) eachMeter(trace *records.Trace, window records.Window, visit func(section, metered)) {
	for i, meter := range meters(trace) {
		at := s
		if i > 0 {
			at = s.under("boundaries.%s", meter.Boundary)
		}
		at.basis = &meter.Boundary
		if m, ok := over(meter, window); ok {
			visit(at, m)
		}
	}
}

func (s section) energy(trace *records.Trace, sample *records.Sample) {
	tokens := positive(count(outputTokens(streams(sample))))
	s.eachMeter(trace, energyWindow(sample), func(at section, m metered) {
		kWh := m.kWh()
		at.add("power_w_median", m.medianWatts())
		at.add("energy_kwh", kWh)
		at.add("tokens_per_kwh", ratio(tokens, kWh))
	})
}

func (s section) idlePower(trace *records.Trace) {
	s.eachMeter(trace, records.OrZero(trace.Idle), func(at section, m metered) {
		at.add("idle_power_w", m.medianWatts())
	})
}
