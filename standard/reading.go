package standard

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assaybench/assay/records"
)

// A Reading is a record's workload and figures in one shape, whichever suite or harness made it.
// Like findings, it is computed on reading and is not signed. "" and nil mean unknown.
type Reading struct {
	Suite      string
	Method     string // the protocol's SHA-256, or else the name of the harness's way of measuring
	Experiment records.Experiment

	Users, Context, OutputTokens *int
	Cache, Document              string

	Measures map[Figure]Measure // without the figures that are unknown
}

// A Measure is what a record says of one figure. Two are alike only if their Metric and Basis are.
type Measure struct {
	Metric    string  // the formula, such as [records.MetricEngineDecode]
	Basis     string  // the power boundary, of energy
	Value     float64 // the headline
	Statistic string  // how Value was taken
	// Samples are independent repetitions: one value for each sample or round.
	Samples []float64
	// Stated is every statistic that the record gives of Metric over the whole cell, by name.
	Stated map[string]float64
	N      *int // how many values those rest on
}

// Read gives a record's reading.
func Read(r *records.Record) Reading { return read(r, Samples(r)) }

func read(r *records.Record, samples []Sampled) Reading {
	text := records.OrZero[string]
	reading := Reading{
		Suite:      suiteOf(r),
		Method:     cmp.Or(text(r.Methodology.ProtocolSHA256), text(r.Methodology.Revision)),
		Experiment: r.Experiment(),
		Users:      cmp.Or(r.Workload.Users, r.Settings.Concurrency),
		Context:    r.Settings.ContextTokens,
		Cache:      cmp.Or(text(r.Workload.Cache), text(r.Settings.CacheState)),
		Document:   text(r.Workload.Document),
	}
	if n := r.Workload.OutputTokens; n != nil && *n <= math.MaxInt32 {
		reading.OutputTokens = new(int(math.Round(*n)))
	}
	if cell := r.AdaptiveCell; cell != nil && reading.Suite == Suite {
		reading.Experiment.Cell = cell.CellID
		reading.Measures = capacityMeasures(samples)
	} else {
		reading.Measures = suiteMeasures(r)
	}
	return reading
}

// suiteOf takes another harness's adaptive cell for one of the capacity suite, whatever it calls its scenario.
func suiteOf(r *records.Record) string {
	if r.AdaptiveCell != nil && !strings.Contains(records.OrZero(r.Methodology.Revision), revisionMark) {
		return Suite
	}
	return cmp.Or(records.OrZero(r.Reproduce.WorkloadName), records.OrZero(r.Scenario.ID))
}

const samplePrefix = "standard_result.samples["

// A Sampled is one sample of a capacity record: its own metrics by name, and its people's in order.
type Sampled struct {
	Metrics map[string]records.Metric
	People  map[string][]float64
}

// Samples reads the samples of a capacity record, Assay's or a foreign one, in order.
func Samples(r *records.Record) []Sampled {
	byIndex := map[int]Sampled{}
	for _, m := range r.Metrics {
		rest, sampled := strings.CutPrefix(m.SourceField, samplePrefix)
		if !sampled || m.Value == nil {
			continue
		}
		number, name, _ := strings.Cut(rest, "].")
		i, err := strconv.Atoi(number)
		if err != nil {
			continue
		}
		sample, seen := byIndex[i]
		if !seen {
			sample = Sampled{map[string]records.Metric{}, map[string][]float64{}}
			byIndex[i] = sample
		}
		if list, _, perPerson := strings.Cut(name, "["); perPerson {
			sample.People[list] = append(sample.People[list], *m.Value)
		} else {
			sample.Metrics[name] = m
		}
	}
	var samples []Sampled
	for _, i := range slices.Sorted(maps.Keys(byIndex)) {
		samples = append(samples, byIndex[i])
	}
	return samples
}

var capacityMetrics = []struct {
	figure        Figure
	name, formula string
}{
	{Decode, "median_decode_tps", records.MetricDecode},
	{Throughput, "machine_decode_tps", records.MetricMachineRate},
	{TTFT, "ttft_median_seconds", records.MetricTTFT},
	{Prefill, "median_prefill_tps", records.MetricPrefill},
	{Energy, "tokens_per_kwh", records.MetricTokensPerKWh},
}

func capacityMeasures(samples []Sampled) map[Figure]Measure {
	measures := map[Figure]Measure{}
	for _, c := range capacityMetrics {
		measure, bases := Measure{Metric: c.formula, Statistic: records.Median}, map[string]bool{}
		for _, sample := range samples {
			if m, ok := sample.Metrics[c.name]; ok {
				measure.Samples = append(measure.Samples, *m.Value)
				if c.figure == Energy {
					measure.Basis = records.OrZero(m.Basis)
					bases[measure.Basis] = true
				}
			}
		}
		if len(measure.Samples) > 0 && len(bases) <= 1 {
			measure.Value, measure.N = middle(measure.Samples), new(len(measure.Samples))
			measures[c.figure] = measure
		}
	}
	return measures
}

// formulas lists the metrics that can stand for each figure, the preferred one first.
var formulas = map[Figure][]string{
	Decode:     {records.MetricDecode, records.MetricTokenTime, records.MetricEngineDecode},
	Throughput: {records.MetricOutputRate, records.MetricMachineRate},
	TTFT:       {records.MetricTTFT},
	Latency:    {records.MetricRequestTime},
	Prefill:    {records.MetricPrefill, records.MetricEnginePrefill},
	Energy:     {records.MetricTokensPerKWh},
}

func suiteMeasures(r *records.Record) map[Figure]Measure {
	measures, rows := map[Figure]Measure{}, r.Rows()
	for figure, names := range formulas {
		for _, name := range names {
			if measure, ok := measureOf(r, rows, name); ok {
				measures[figure] = measure
				break
			}
		}
	}
	return measures
}

// measureOf takes the first metric of each statistic as the whole cell's.
// Where a metric is "single" several times over, those are its repetitions.
func measureOf(r *records.Record, rows []records.Row, name string) (Measure, bool) {
	measure := Measure{Metric: name, Stated: map[string]float64{}}
	var singles []float64
	for _, m := range r.Metrics {
		if m.Name != name || m.Value == nil {
			continue
		}
		if m.Statistic == records.Single {
			singles = append(singles, *m.Value)
		} else if _, seen := measure.Stated[m.Statistic]; !seen {
			measure.Stated[m.Statistic] = *m.Value
		}
		measure.N = cmp.Or(measure.N, m.N)
		if name == records.MetricTokensPerKWh {
			measure.Basis = cmp.Or(measure.Basis, records.OrZero(m.Basis))
		}
	}
	if measure.Samples = roundMedians(rows, name); len(measure.Samples) == 0 && len(singles) > 1 {
		measure.Samples = singles
	}
	for _, statistic := range []string{records.Median, records.Total, records.Mean} {
		if value, ok := measure.Stated[statistic]; ok {
			measure.Value, measure.Statistic = value, statistic
			return asRate(measure)
		}
	}
	switch {
	case len(singles) == 1:
		measure.Value, measure.Statistic = singles[0], records.Single
	case len(measure.Samples) > 0:
		measure.Value, measure.Statistic = middle(measure.Samples), records.Median
	default:
		return measure, false
	}
	return asRate(measure)
}

// asRate turns the headline of a time for each token into a speed. Stated stays in seconds.
func asRate(m Measure) (Measure, bool) {
	if m.Metric != records.MetricTokenTime {
		return m, true
	}
	m.Value, m.Samples = 1/m.Value, nil
	return m, m.Value > 0 && !math.IsInf(m.Value, 0)
}

// RowValue is a row's value of a metric, or nil. A failed request has none.
func RowValue(row records.Row, metric string) *float64 {
	if row.Failed {
		return nil
	}
	switch metric {
	case records.MetricTTFT:
		return row.TTFT
	case records.MetricRequestTime:
		return row.RequestTime
	case records.MetricDecode:
		return row.Decode
	case records.MetricPrefill:
		return row.Prefill
	case records.MetricEngineDecode:
		return row.EngineDecode
	case records.MetricEnginePrefill:
		return row.EnginePrefill
	}
	return nil
}

// roundMedians has a value for each round. Rows that name no round shared one run, so they are no repetitions.
func roundMedians(rows []records.Row, metric string) (medians []float64) {
	byRound := map[int][]float64{}
	for _, row := range rows {
		if value := RowValue(row, metric); value != nil && row.Round != nil {
			byRound[*row.Round] = append(byRound[*row.Round], *value)
		}
	}
	for _, round := range slices.Sorted(maps.Keys(byRound)) {
		medians = append(medians, middle(byRound[round]))
	}
	return medians
}

// middle is the median of one or more values.
func middle(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[(len(sorted)-1)/2]/2 + sorted[len(sorted)/2]/2
}
