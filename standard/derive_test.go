package standard_test

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

type edit = func(*records.Trace)

var (
	cold   = evidencetest.Cold
	absent = math.NaN()
)

func check(t *testing.T, run *evidencetest.Run, e *standard.Evidence) *standard.Checked {
	t.Helper()
	data, artifacts := run.Record(e, "Lab")
	checked, err := standard.Check(data, artifacts.Get)
	if err != nil {
		t.Fatal(err)
	}
	return checked
}

func metrics(c *standard.Checked) map[string]float64 {
	byKey := map[string]float64{}
	for _, m := range c.Record.Metrics {
		byKey[strings.TrimPrefix(m.SourceField, "standard_result.")] = *m.Value
	}
	return byKey
}

func expect(t *testing.T, c *standard.Checked, want map[string]float64) {
	t.Helper()
	got := metrics(c)
	for key, value := range want {
		if actual, present := got[key]; present == math.IsNaN(value) || present && actual != value {
			t.Errorf("%s is %v (present: %t), want %v", key, actual, present, value)
		}
	}
}

func codes(c *standard.Checked) (all []string) {
	for _, f := range c.Findings() {
		all = append(all, f.Code)
	}
	return all
}

func hasCaveat(c *standard.Checked, words string) bool {
	return slices.ContainsFunc(c.Record.Caveats, func(text string) bool { return strings.Contains(text, words) })
}

// arrive sets a request's token events, in milliseconds after its release, one token each.
func arrive(r *records.Request, milliseconds ...int64) {
	r.TokenMicros, r.OutputTokens = nil, len(milliseconds)
	for _, ms := range milliseconds {
		r.TokenMicros = append(r.TokenMicros, r.DueMicros+1000*ms)
	}
	r.EndMicros, r.FinishReason = r.TokenMicros[len(milliseconds)-1], "stop"
}

func eachRequest(change func(*records.Request)) edit {
	return func(trace *records.Trace) {
		for _, sample := range trace.Samples {
			for user := range sample.Requests {
				change(&sample.Requests[user])
			}
		}
	}
}

func both(a, b edit) edit { return func(trace *records.Trace) { a(trace); b(trace) } }

// The expected values were worked out from the definitions, not taken from the code.
func TestFiguresOfASmallSample(t *testing.T) {
	run := evidencetest.NewRun(t, 1)
	run.Plan.Users, run.Plan.Samples = []int{3}, 2
	checked := check(t, run, run.Cell(cold(3, 1000), func(trace *records.Trace) {
		users := trace.Samples[0].Requests
		arrive(&users[0], 100, 200, 300)      // 10 tok/s
		arrive(&users[1], 250, 300, 350, 750) // 6 tok/s
		arrive(&users[2], 750, 775)           // 40 tok/s, from the instant that the second ends
		for user := range users {
			arrive(&trace.Samples[1].Requests[user], 500, 550) // 20 tok/s
		}
	}))
	expect(t, checked, map[string]float64{
		"median_decode_tps":                     15,
		"n":                                     2,
		"samples[0].median_decode_tps":          10,
		"samples[0].per_person_decode_tps[1]":   6,
		"samples[0].slowest_decode_tps":         6,
		"samples[0].machine_decode_tps":         6 / 0.675,
		"samples[0].per_person_ttft_seconds[2]": 0.75,
		"samples[0].ttft_median_seconds":        0.25,
		"samples[0].ttft_max_seconds":           0.75,
		"samples[0].decode_overlap":             2,
		"samples[0].longest_stall_seconds":      0.4,
		"samples[0].token_gap_p50_seconds":      0.075, // of 25, 50, 50, 100, 100, 400 ms
		"samples[0].token_gap_p99_seconds":      0.385,
		"samples[0].median_prefill_tps":         997 / 0.25,
		"samples[0].output_tokens":              9,
		"samples[0].send_lag_max_seconds":       0.00005,
		"samples[0].energy_kwh":                 absent,
		"samples[0].draft_acceptance":           absent,
		"samples[1].decode_overlap":             3,
		"samples[1].machine_decode_tps":         60,
		"attempts[0].requests":                  6,
	})
	if !hasCaveat(checked, "No power meter") || !slices.Contains(codes(checked), "early-stop") {
		t.Errorf("caveats %q, findings %v", checked.Record.Caveats, codes(checked))
	}
	s := standard.Summarize(checked.Record)
	if *s.DecodeTPS != 15 || *s.TTFTMedian != 0.375 || *s.TTFTMax != 0.75 || *s.Overlap != 2 || s.TokensPerKWh != nil {
		t.Errorf("the summary is %+v", s)
	}
}

func TestARateCountsOnlyTheTokensThatItsTimePaidFor(t *testing.T) {
	for name, change := range map[string]func(*records.Request){
		"textless tokens after the last event": func(r *records.Request) {
			arrive(r, 100, 120, 140)
			r.EventTokens, r.OutputTokens = []int{1, 1, 1}, 64
		},
		"events that came together with the first": func(r *records.Request) { arrive(r, 100, 100, 100, 120, 140) },
	} {
		run := evidencetest.NewRun(t, 1)
		if got := metrics(check(t, run, run.Cell(cold(1, 1000), eachRequest(change)))); got["median_decode_tps"] != 50 || got["samples[0].machine_decode_tps"] != 50 {
			t.Errorf("%s: %v", name, got)
		}
	}
}

func TestFailedRequestsAreCountedAndNotTimed(t *testing.T) {
	run := evidencetest.NewRun(t, 1)
	run.Plan.Users, run.Plan.Samples, run.Plan.Adapt = []int{10}, 1, false
	sixFail := func(trace *records.Trace) {
		for user := range trace.Samples[0].Requests {
			r := &trace.Samples[0].Requests[user]
			if arrive(r, 300, 400); user < 6 {
				arrive(r, 1, 2)
				r.Fault = &records.Fault{Kind: records.FaultKVPoolFull}
			}
		}
	}
	checked := check(t, run, run.Cell(cold(10, 1000), sixFail, sixFail))
	expect(t, checked, map[string]float64{
		"samples[0].failed_requests": 6, "samples[0].ttft_median_seconds": 0.3, "samples[0].median_decode_tps": 10,
		"samples[0].per_person_ttft_seconds[0]": absent, "samples[0].per_person_ttft_seconds[6]": 0.3, "samples[0].decode_overlap": 4,
	})
	if !slices.Contains(codes(checked), "failed-requests") || !hasCaveat(checked, "met a limit") {
		t.Errorf("caveats %q, findings %v", checked.Record.Caveats, codes(checked))
	}
}

func TestEnergy(t *testing.T) {
	// The sample is released at 10 s, and its last token comes at 12 s.
	withMeters := func(meters ...records.Meter) *standard.Checked {
		run := evidencetest.NewRun(t, 1)
		run.Plan.Samples = 1
		return check(t, run, run.Cell(cold(1, 1000), func(trace *records.Trace) {
			arrive(&trace.Samples[0].Requests[0], 500, 1000, 1500, 2000)
			trace.Meters, trace.Idle = meters, &records.Window{FromMicros: 9e6, ToMicros: 9.5e6}
		}))
	}
	meter := func(boundary string, milliwatts, millijoules []int64) records.Meter {
		return records.Meter{Source: "test", Boundary: boundary, Devices: 1, AtMicros: []int64{9e6, 11e6, 11.5e6, 13e6}, Milliwatts: milliwatts, Millijoules: millijoules}
	}
	// At the window's ends the power is 150 and 300 W: 175 + 125 + 150 J.
	power := []int64{100e3, 200e3, 300e3, 300e3}
	// The counter reads 100 J at its start and 460 J at its end.
	counter := []int64{0, 200e3, 360e3, 660e3}
	const energy, perKWh, watts = "samples[0].energy_kwh", "samples[0].tokens_per_kwh", "samples[0].power_w_median"

	expect(t, withMeters(meter("wall", power, nil)), map[string]float64{energy: 450 / 3.6e6, perKWh: 32000, watts: 250, "idle_power_w": 100})
	expect(t, withMeters(meter("cpu-package", nil, counter)), map[string]float64{energy: 0.0001, perKWh: 40000, watts: 320})
	expect(t, withMeters(meter("gpu", power, []int64{5, 5, 5, 5})), map[string]float64{energy: 450 / 3.6e6})
	expect(t, withMeters(meter("gpu", nil, []int64{5, 5, 5, 5})), map[string]float64{energy: absent, watts: absent})

	expect(t, withMeters(records.Meter{Source: "test", Boundary: "wall"}, meter("gpu", power, counter)), map[string]float64{energy: 0.0001})

	two := withMeters(meter("gpu", power, counter), meter("wall", power, nil))
	expect(t, two, map[string]float64{energy: 450 / 3.6e6, "samples[0].boundaries.gpu.energy_kwh": 0.0001})
	if s := standard.Summarize(two.Record); s.PowerBasis != "wall" || *s.TokensPerKWh != 32000 {
		t.Errorf("the summary is %+v", s)
	}
	if got := codes(two); !slices.Contains(got, "energy-mismatch") || !slices.Contains(got, "few-power-updates") {
		t.Errorf("findings %v", got)
	}
	if got := codes(withMeters(meter("gpu", power, []int64{0, 200e3, 450e3, 750e3}))); slices.Contains(got, "energy-mismatch") {
		t.Errorf("a counter that agrees gave %v", got)
	}
	// A GPU's power readings are half a second behind its rise of 200 W, which explains 100 J and no more.
	for joules, want := range map[int64]bool{360: true, 450: false, 560: false, 660: true} {
		lagging := meter("gpu", power, []int64{0, 200e3, joules * 1000, joules*1000 + 300e3})
		lagging.Source = "nvml"
		if got := codes(withMeters(lagging)); slices.Contains(got, "energy-mismatch") != want {
			t.Errorf("a GPU that counted %d J gave %v", joules, got)
		}
	}

	for _, times := range [][]int64{{10.1e6, 11e6, 12e6, 13e6}, {8e6, 9e6, 10e6, 11.9e6}, {0, 11e6, 12e6, 13e6}} {
		uncovered := meter("gpu", power, counter)
		uncovered.AtMicros = times
		checked := withMeters(uncovered)
		if expect(t, checked, map[string]float64{energy: absent, watts: absent}); !hasCaveat(checked, "do not cover") {
			t.Errorf("readings at %v: caveats %q", times, checked.Record.Caveats)
		}
	}
}

func TestWhatIsDoubtfulIsSaid(t *testing.T) {
	for _, c := range []struct {
		code, caveat string
		spoil        edit
	}{
		{"cache-unverified", "cache state is unverified", eachRequest(func(r *records.Request) { r.CachedTokens = nil })},
		{"no-token-counts", "events were counted", eachRequest(func(r *records.Request) { r.OutputTokens = 0 })},
		{"bundled-tokens", "over two tokens each", eachRequest(func(r *records.Request) { r.TokenMicros = r.TokenMicros[:31] })},
		{"prompt-length-off", "outside the tolerance", eachRequest(func(r *records.Request) { r.PromptTokens = 5128 })},
		{"agent-lag", "agent fell behind", eachRequest(func(r *records.Request) { r.SentMicros += 6000 })},
		{"agent-lag", "agent fell behind", func(trace *records.Trace) { trace.Samples[2].AgentStallMicros = 6000 }},
		{"power-saving-governor", "", func(trace *records.Trace) { trace.CPUGovernor = "powersave" }},
	} {
		run := evidencetest.NewRun(t, 1)
		sound, spoiled := check(t, run, run.Cell(cold(2, 1000))), check(t, run, run.Cell(cold(2, 1000), c.spoil))
		if slices.Contains(codes(sound), c.code) || !slices.Contains(codes(spoiled), c.code) ||
			c.caveat != "" && (hasCaveat(sound, c.caveat) || !hasCaveat(spoiled, c.caveat)) {
			t.Errorf("%s: findings %v, caveats %q", c.code, codes(spoiled), spoiled.Record.Caveats)
		}
	}
}

func TestGatesHoldEveryPerson(t *testing.T) {
	oneSlow := func(trace *records.Trace) { arrive(&trace.Samples[2].Requests[1], 900, 1000) }
	noAnswer := func(trace *records.Trace) { arrive(&trace.Samples[0].Requests[0], 200) }
	for _, c := range []struct {
		gates records.Gates
		spoil edit
		want  string
	}{
		{records.Gates{MinDecodeTPS: 10, MaxTTFTMicros: 900_000}, oneSlow, "pass"},
		{records.Gates{MinDecodeTPS: 10.5}, oneSlow, "fail"},
		{records.Gates{MaxTTFTMicros: 899_999}, oneSlow, "fail"},
		{records.Gates{MinDecodeTPS: 1}, noAnswer, "fail"},
		{records.Gates{MinHiddenFacts: 1}, oneSlow, "fail"},
	} {
		run := evidencetest.NewRun(t, 1)
		run.Plan.Gates = c.gates
		r := check(t, run, run.Cell(cold(2, 1000), c.spoil)).Record
		if r.Outcome.Status != c.want || r.AdaptiveCell.CellStatus != standard.Measured || len(r.Outcome.Gates) == 0 {
			t.Errorf("%+v: got %+v", c.gates, r.Outcome)
		}
	}
}

// TestRatesAreRoundedOnce holds each rate to the nearest double of its exact value, and overlap to counting.
func TestRatesAreRoundedOnce(t *testing.T) {
	timings := rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(1, 1e9), 2, 9), 1, 6)
	for seed := range 50 {
		users := timings.Example(seed)
		run := evidencetest.NewRun(t, 1)
		run.Plan.Users, run.Plan.Samples = []int{len(users)}, 1
		var requests []records.Request
		got := metrics(check(t, run, run.Cell(cold(len(users), 1000), func(trace *records.Trace) {
			requests = trace.Samples[0].Requests
			for user, gaps := range users {
				r := &requests[user]
				arrive(r, make([]int64, len(gaps))...)
				r.EndMicros = r.SentMicros
				for i, gap := range gaps {
					r.EndMicros += gap
					r.TokenMicros[i] = r.EndMicros
				}
			}
		})))
		most, tokens, first, last := 0, int64(0), int64(math.MaxInt64), int64(0)
		for _, r := range requests {
			inside := 0
			for _, other := range requests {
				if other.TokenMicros[0] <= r.TokenMicros[0] && r.TokenMicros[0] < other.EndMicros {
					inside++
				}
			}
			most, tokens, first, last = max(most, inside), tokens+int64(r.OutputTokens-1), min(first, r.TokenMicros[0]), max(last, r.EndMicros)
		}
		want, _ := big.NewRat(tokens*1e6, last-first).Float64()
		if got["samples[0].machine_decode_tps"] != want || got["samples[0].decode_overlap"] != float64(most) {
			t.Fatalf("seed %d: got %v, want a rate of %v and an overlap of %d", seed, got, want, most)
		}
	}
}
