package standard

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/assaybench/assay/records"
)

const (
	// digitsShare allows for a source that prints six significant digits, and for floating point.
	digitsShare = 1e-4
	// wallShare allows for harnesses that clock their throughput a little apart from their wall time.
	wallShare = 0.05
)

// rounding is how far values may be from what they stand for: half of the finest decimal place that any shows.
func rounding(values ...float64) float64 {
	places := 0
	for _, v := range values {
		// Twelve digits leave out what a change of unit adds.
		mantissa, exponent, _ := strings.Cut(strconv.FormatFloat(math.Abs(v), 'e', 11, 64), "e")
		power, _ := strconv.Atoi(exponent)
		places = max(places, len(strings.TrimRight(mantissa, "0"))-len("0.")-power)
	}
	return math.Pow10(-places) / 2
}

// A claim is a summary, and the range that what it sums up allows.
type claim struct {
	figure            Figure
	what, against     string
	stated, low, high float64
	slack             float64
}

func (c claim) holds() bool {
	slack := c.slack + digitsShare*math.Abs(c.stated)
	return c.stated >= c.low-slack && c.stated <= c.high+slack
}

func (f *findings) summaries(r *review) {
	claims := r.sampleClaims()
	if r.Suite != Suite {
		claims = slices.Concat(claims, r.rowClaims(), r.orderClaims(), r.rateClaims())
	}
	f.mismatch(claims)
}

func (f *findings) mismatch(claims []claim) {
	wrong := slices.DeleteFunc(claims, claim.holds)
	if len(wrong) == 0 {
		return
	}
	var doubts FigureSet
	for _, c := range wrong {
		doubts |= SetOf(c.figure)
	}
	c, more := wrong[0], ""
	if len(wrong) > 1 {
		more = fmt.Sprintf(" In all, %d summaries disagree.", len(wrong))
	}
	f.doubt(doubts, "summary-mismatch", Warning, "The %s is given as %.6g, but %s %.6g.%s", c.what, c.stated, c.against, min(max(c.stated, c.low), c.high), more)
}

// claimOn holds a statistic to its values. Harnesses differ on the median of an even number, so either middle one will do.
func claimOn(figure Figure, what, statistic string, stated float64, values []float64, slack float64) []claim {
	if len(values) == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(values))
	last := len(sorted) - 1
	c := claim{figure, statistic + " " + what, fmt.Sprintf("its %d values give", len(values)), stated, 0, 0, slack + rounding(values...)}
	switch statistic {
	case records.Min:
		c.low, c.high = sorted[0], sorted[0]
	case records.Max:
		c.low, c.high = sorted[last], sorted[last]
	case records.Median:
		c.low, c.high = sorted[last/2], sorted[(last+1)/2]
	case records.Mean:
		for _, v := range sorted {
			c.low += v / float64(len(sorted))
		}
		c.high = c.low
	default:
		return nil
	}
	return []claim{c}
}

func (r *review) sampleClaims() (claims []claim) {
	var medians []float64
	for i, sample := range r.samples {
		for _, s := range []struct {
			figure                  Figure
			name, statistic, people string
		}{
			{Decode, "median_decode_tps", records.Median, "per_person_decode_tps"},
			{TTFT, "ttft_median_seconds", records.Median, "per_person_ttft_seconds"},
			{TTFT, "ttft_max_seconds", records.Max, "per_person_ttft_seconds"},
		} {
			if m, ok := sample.Metrics[s.name]; ok {
				what := fmt.Sprintf("%s of sample %d", figureWords[s.figure].name, i+1)
				claims = append(claims, claimOn(s.figure, what, s.statistic, *m.Value, sample.People[s.people], rounding(*m.Value))...)
			}
		}
		if m, ok := sample.Metrics["median_decode_tps"]; ok {
			medians = append(medians, *m.Value)
		}
	}
	for _, m := range r.record.Metrics {
		if m.SourceField == "standard_result.median_decode_tps" && m.Value != nil {
			return append(claims, claimOn(Decode, "decode speed", records.Median, *m.Value, medians, rounding(*m.Value))...)
		}
	}
	return claims
}

var statistics = []string{records.Median, records.Mean, records.Min, records.Max}

// eachStated visits every formula that the record sums up, with how those summaries were rounded.
func (r *review) eachStated(visit func(figure Figure, m Measure, slack float64)) {
	for _, figure := range figures {
		for _, name := range formulas[figure] {
			if m, _ := measureOf(r.record, r.rows, name); len(m.Stated) > 0 {
				var printed []float64
				for _, v := range m.Stated {
					printed = append(printed, v)
				}
				visit(figure, m, rounding(printed...))
			}
		}
	}
}

func (r *review) rowValues(metric string) (values []float64) {
	for _, row := range r.rows {
		if v := RowValue(row, metric); v != nil {
			values = append(values, *v)
		}
	}
	return values
}

func (r *review) rowClaims() (claims []claim) {
	r.eachStated(func(figure Figure, m Measure, slack float64) {
		values := r.rowValues(m.Metric)
		// Some harnesses keep only a part of their requests.
		if n := max(records.OrZero(m.N), r.values()); len(values) < n {
			return
		}
		for _, statistic := range statistics {
			if stated, ok := m.Stated[statistic]; ok {
				claims = append(claims, claimOn(figure, figureWords[figure].name, statistic, stated, values, slack)...)
			}
		}
	})
	return claims
}

// orderClaims need no rows: quantiles rise, and a mean lies between the least and the greatest.
func (r *review) orderClaims() (claims []claim) {
	r.eachStated(func(figure Figure, m Measure, slack float64) {
		for _, order := range [][]string{{records.Min, records.Median, "p90", "p95", "p99", records.Max}, {records.Min, records.Mean, records.Max}} {
			order = slices.DeleteFunc(order, func(statistic string) bool { _, ok := m.Stated[statistic]; return !ok })
			for i := 1; i < len(order); i++ {
				claims = append(claims, claim{figure, order[i-1] + " of " + m.Metric, "its " + order[i] + " is only",
					m.Stated[order[i-1]], math.Inf(-1), m.Stated[order[i]], 2 * slack})
			}
		}
	})
	return claims
}

func (r *review) rateClaims() []claim {
	tokens, counted := r.first(records.MetricOutputTokens, records.Total)
	wall, _ := r.first(records.MetricWallTime)
	m := r.Measures[Throughput]
	if !counted || wall <= rounding(wall) || m.Metric != records.MetricOutputRate || m.Statistic == records.Median {
		return nil
	}
	return []claim{{Throughput, "throughput", fmt.Sprintf("%.0f tokens in %s s give", tokens, about(wall)),
		m.Value, tokens / (wall + rounding(wall)), tokens / (wall - rounding(wall)), rounding(m.Value) + wallShare*tokens/wall}}
}

// savingClaims hold the time that speculation saved to the two medians, each as rounded as it may be.
func (r *review) savingClaims(baseline *review) []claim {
	saved, stated := r.first("time_saved_percent")
	on, off := r.Measures[Latency], baseline.Measures[Latency]
	slack := rounding(slices.Concat(on.Samples, off.Samples, []float64{on.Value, off.Value})...)
	if !stated || on.Value <= 0 || off.Value <= slack {
		return nil
	}
	return []claim{{"", "percentage of time saved", "the median request times give", saved,
		100 * (1 - (on.Value+slack)/(off.Value-slack)), 100 * (1 - (on.Value-slack)/(off.Value+slack)), min(rounding(saved), 0.5)}}
}
