package standard

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/assaybench/assay/records"
)

// Thresholds. docs/findings.md gives the reason for each.
const (
	unstreamedShare = 0.95 // of a request's time, spent before its first token
	streamedTokens  = 16   // in the shortest answer that can show it
	usualTPS        = 250  // one person's speed, beyond which an answer that late was not streamed
	fastestTPS      = 2000 // the same, where the record gives a decode speed of its own

	promptOffShare  = 0.10
	promptOffTokens = 32 // a chat template adds up to this to any prompt

	survivorsShare = 0.05 // of requests failed, from which the others' times mislead
	enoughSamples  = 3

	outlierRatio   = 2
	outlierSeconds = 0.1
	outlierPull    = 0.05 // of a mean, from which one sample misleads
	outlierAmong   = 5    // the most requests whose least and greatest stand for all of them

	windowRatio = 1.5
)

// counts are the requests sent and failed. Either is -1 if unknown.
func (r *review) counts() (sent, failed int) {
	sent, failed = -1, -1
	if len(r.samples) > 0 {
		for _, sample := range r.samples {
			if m, ok := sample.Metrics[records.MetricRequests]; ok {
				sent = max(sent, 0) + toCount(*m.Value)
			}
			if m, ok := sample.Metrics[records.MetricFailed]; ok {
				failed = max(failed, 0) + toCount(*m.Value)
			}
		}
		return sent, failed
	}
	if n, ok := r.first(records.MetricRequests); ok {
		sent = toCount(n)
	}
	succeeded, counted := r.first(records.MetricSucceeded)
	if n, ok := r.first(records.MetricFailed); ok {
		if failed = toCount(n); sent < 0 && counted {
			sent = toCount(succeeded) + failed
		}
		return sent, failed
	}
	if counted && sent >= toCount(succeeded) {
		return sent, sent - toCount(succeeded)
	}
	if n := len(slices.DeleteFunc(slices.Clone(r.rows), func(row records.Row) bool { return !row.Failed })); n > 0 {
		return max(sent, len(r.rows)), n
	}
	return sent, failed
}

func toCount(v float64) int { return int(min(max(v, 0), math.MaxInt32)) }

func (f *findings) failures(r *review) {
	switch sent, failed := r.counts(); {
	case failed <= 0:
	case sent < failed:
		f.add("failed-requests", Warning, "%d of the requests failed.", failed)
	case sent == failed:
		f.doubt(SetOf(figures...), "failed-requests", Warning, "All %d of %d requests failed.", failed, sent)
	case float64(failed) >= survivorsShare*float64(sent):
		f.doubt(SetOf(Decode, TTFT, Latency, Prefill), "failed-requests", Warning,
			"%d of %d requests failed. The times are those of the others, which had the machine to themselves.", failed, sent)
	default:
		f.add("failed-requests", Warning, "%d of %d requests failed.", failed, sent)
	}
}

// unstreamed finds a harness that timed the whole answer as its first token. A long prompt also
// takes most of a request's time, but leaves enough for the answer to be written at a usual speed.
func (f *findings) unstreamed(r *review) {
	tokens := records.OrZero(r.OutputTokens)
	if tokens > 0 && tokens < streamedTokens {
		return
	}
	believable := float64(usualTPS)
	decode, decodeKnown := r.Measures[Decode]
	if decodeKnown {
		believable = min(3*decode.Value, fastestTPS)
	}
	for _, pair := range r.waits() {
		ttft, latency := pair[0], pair[1]
		if latency <= 0 || ttft < unstreamedShare*latency {
			continue
		}
		if tokens > 0 && float64(tokens-1) <= believable*(latency-ttft) || tokens == 0 && decodeKnown && decode.Value <= fastestTPS {
			continue
		}
		doubts := SetOf(TTFT)
		for _, figure := range []Figure{Decode, Prefill} {
			if m, ok := r.Measures[figure]; ok && m.Metric != records.MetricEngineDecode && m.Metric != records.MetricEnginePrefill {
				doubts |= SetOf(figure)
			}
		}
		f.doubt(doubts, "ttft-equals-latency", Warning, "The first token took %s s of a request of %s s (%.1f%%), so the answers were probably "+
			"not streamed, and this is not a first-token time.", about(ttft), about(latency), 100*ttft/latency)
		return
	}
}

// waits pairs the first-token time with the request's, under each statistic that the record gives of both.
// A record with no request time has it from the time for each token.
func (r *review) waits() (pairs [][2]float64) {
	ttft, known := r.Measures[TTFT]
	latency, timed := r.Measures[Latency]
	if decode, ok := r.Measures[Decode]; known && !timed && ok && decode.Value > 0 && r.OutputTokens != nil {
		return [][2]float64{{ttft.Value, ttft.Value + float64(*r.OutputTokens-1)/decode.Value}}
	}
	if !known || !timed {
		return nil
	}
	for _, statistic := range []string{records.Mean, records.Median} {
		first, ok := ttft.Stated[statistic]
		if whole, both := latency.Stated[statistic]; ok && both {
			pairs = append(pairs, [2]float64{first, whole})
			// Under a queue the two medians are of different requests, and their difference is no answer's time.
			if _, streamed := r.Measures[Decode]; streamed {
				break
			}
		}
	}
	if len(pairs) == 0 && ttft.Statistic == latency.Statistic {
		pairs = append(pairs, [2]float64{ttft.Value, latency.Value})
	}
	return pairs
}

func (f *findings) promptLength(r *review) {
	asked, sent := float64(records.OrZero(r.Context)), records.OrZero(r.record.Workload.InputTokens)
	if off := math.Abs(sent - asked); asked == 0 || sent == 0 || off <= promptOffShare*asked || off <= promptOffTokens {
		return
	}
	// A trace is held to a closer tolerance, and has said so already.
	*f = slices.DeleteFunc(*f, func(found Finding) bool { return found.Code == "prompt-length-off" })
	way := "longer"
	if sent < asked {
		way = "shorter"
	}
	f.doubt(SetOf(TTFT, Latency), "prompt-length-off", Warning, "The prompts had %.0f tokens, %.0f%% %s than the %.0f that the cell is named for.",
		sent, 100*math.Abs(sent-asked)/asked, way, asked)
}

// values is how many measurements the figures rest on, or 0 if the record does not say.
func (r *review) values() (n int) {
	for _, m := range r.Measures {
		n = max(n, len(m.Samples), records.OrZero(m.N))
	}
	if r.Suite == Suite {
		return n
	}
	sent, failed := r.counts()
	return cmp.Or(max(n, sent-max(failed, 0)), len(r.rows), records.OrZero(r.record.Workload.Repetitions))
}

func (f *findings) fewSamples(r *review) {
	if n := r.values(); n > 0 && n < enoughSamples && len(r.Measures) > 0 {
		f.add("few-samples", Info, "The figures rest on %s. It takes %d to tell a result from chance.", english.Plural(n, "measurement", ""), enoughSamples)
	}
}

// repetitions are a measure's values that should all be alike.
func (r *review) repetitions(m Measure) []float64 {
	if len(m.Samples) > 0 {
		return m.Samples
	}
	least, ok := m.Stated[records.Min]
	most, both := m.Stated[records.Max]
	alike := records.OrZero(r.Users) == 1 && r.Context != nil && r.OutputTokens != nil && m.Metric != records.MetricTokenTime
	if n := r.values(); !ok || !both || !alike || n < 2 || n > outlierAmong {
		return nil
	}
	return []float64{least, most}
}

// An oddity is the repetition furthest from the median of the others.
type oddity struct {
	figure             Figure
	value, rest, ratio float64
}

func (r *review) oddest() (worst oddity) {
	for _, figure := range []Figure{Latency, Decode, Throughput, TTFT, Prefill} {
		m := r.Measures[figure]
		sorted := slices.Sorted(slices.Values(r.repetitions(m)))
		// The client's prefill speed is only the first-token time again.
		if len(sorted) < 2 || sorted[0] <= 0 || m.Metric == records.MetricPrefill || figure == Prefill && len(r.Measures) > 1 {
			continue
		}
		last := len(sorted) - 1
		for _, o := range []oddity{{figure, sorted[last], middle(sorted[:last]), 0}, {figure, sorted[0], middle(sorted[1:]), 0}} {
			o.ratio = max(o.value/o.rest, o.rest/o.value)
			if o.ratio >= outlierRatio && o.ratio > worst.ratio && (!figure.LowerIsBetter() || math.Abs(o.value-o.rest) >= outlierSeconds) {
				worst = o
			}
		}
	}
	return worst
}

func (f *findings) outlier(r *review) {
	o := r.oddest()
	if o.ratio == 0 {
		return
	}
	words, m := figureWords[o.figure], r.Measures[o.figure]
	severity, doubts, effect := Warning, FigureSet(0), "The median is not moved by it."
	switch n := len(m.Samples); {
	case m.Statistic == records.Mean && math.Abs(o.value-o.rest) < outlierPull*float64(n)*m.Value:
		severity, effect = Info, fmt.Sprintf("It moves the mean of %d by only %.1f%%.", n, 100*math.Abs(o.value-o.rest)/float64(n)/m.Value)
	case m.Statistic != records.Median || max(n, r.values()) < enoughSamples || n == 2:
		doubts, effect = SetOf(o.figure), "It pulls the headline with it."
		if o.figure == Latency {
			doubts |= SetOf(Throughput)
		}
	}
	f.doubt(doubts, "outlier-sample", severity, "One sample's %s was %s %s against %s %s otherwise, %.1f times apart. %s",
		words.name, about(o.value), words.unit, about(o.rest), words.unit, o.ratio, effect)
}

// A window is how long a record's energy took at its power, and how long its requests did.
type window struct{ metered, least, likely, most float64 }

const joulesPerKWh = 3.6e6

func (f *findings) powerWindow(r *review) {
	var windows []window
	for _, sample := range r.samples {
		windows = append(windows, sample.window(records.OrZero(r.Users)))
	}
	energy, _ := r.first(records.MetricEnergy)
	power, _ := r.first(records.MetricPower, records.Mean, records.Median, records.Single)
	if wall, ok := r.first(records.MetricWallTime); ok && power > 0 {
		windows = append(windows, window{energy * joulesPerKWh / power, wall, wall, wall})
	}
	for _, w := range windows {
		if w.metered > 0 && w.least > 0 && (w.metered > windowRatio*w.most || w.metered < w.least/windowRatio) {
			f.add("power-window-mismatch", Warning, "The energy is %s s at the stated power, for requests that took about %.0f s by their timings. "+
				"It was not metered over them alone.", about(w.metered), w.likely)
			return
		}
	}
}

// window bounds a sample's length without its trace. Decoding spans its tokens over the machine's rate,
// and begins no later than the median first token. The last person to begin still has an answer to get.
func (s Sampled) window(users int) window {
	value := func(name string) float64 { return records.OrZero(s.Metrics[name].Value) }
	energy, power, rate := value("energy_kwh"), value("power_w_median"), value("machine_decode_tps")
	tokens := cmp.Or(value("output_tokens"), energy*value("tokens_per_kwh"))
	wait, timed := s.Metrics["ttft_median_seconds"]
	if power <= 0 || rate <= 0 || tokens <= 0 || !timed {
		return window{}
	}
	span, longest := tokens/rate, value("ttft_max_seconds")
	w := window{metered: energy * joulesPerKWh / power, least: max(span, longest), most: max(span+*wait.Value, longest)}
	w.likely = w.most
	if speeds := s.People["per_person_decode_tps"]; users > 0 && len(speeds) > 0 && slices.Max(speeds) > 0 {
		w.likely = min(max(longest+tokens/float64(users)/slices.Max(speeds), w.least), w.most)
	}
	return w
}
