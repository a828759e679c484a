package standard_test

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// The model's 8,968 MB and its KV cache of 1,032 tokens make 10 GB a token. It writes 50 a second.
func TestBandwidthShare(t *testing.T) {
	type setup = records.Setup
	gpus := func(rates ...int) edit { return func(trace *records.Trace) { trace.Bandwidth.MBPerSecond = rates } }
	layers := func(n int) edit { return func(trace *records.Trace) { trace.Limits.GPULayers = &n } }
	args := func(words string) func(*setup) {
		return func(s *setup) { s.Engine.Settings.Args = strings.Fields(words) }
	}
	for name, c := range map[string]struct {
		setup   func(*setup)
		trace   edit
		share   float64
		unknown string
	}{
		"one GPU":         {share: 0.5},
		"layers in turn":  {trace: gpus(980e3, 1020e3), share: 0.5},
		"tensors at once": {setup: func(s *setup) { s.Engine.Settings.Split = "tensor" }, trace: gpus(1e6, 1e6), share: 0.25},
		"vLLM's default":  {setup: func(s *setup) { s.Engine.Driver = "vllm" }, trace: gpus(1e6, 1e6), share: 0.25},
		"8-bit cache":     {setup: func(s *setup) { s.Engine.Settings.KVType = "fp8" }, share: 0.4742},
		"unknown cache":   {setup: func(s *setup) { s.Engine.Settings.KVType = "new" }, share: 0.4484},
		"layers to spare": {setup: func(s *setup) { s.Engine.Settings.GPULayers = new(99) }, trace: layers(33), share: 0.5},
		"harmless flags":  {setup: args("--enable-prefix-caching --special --generation-config vllm"), share: 0.5},
		"too fast":        {trace: gpus(250e3), share: 2},

		"some layers":   {setup: func(s *setup) { s.Engine.Settings.GPULayers = new(20) }, trace: layers(20), unknown: "on the CPU"},
		"unlike GPUs":   {trace: gpus(1e6, 500e3), unknown: "differ"},
		"not measured":  {trace: func(trace *records.Trace) { trace.Bandwidth = records.Bandwidth{} }, unknown: "not measured"},
		"experts":       {setup: func(s *setup) { s.Model.Experts = 8 }, unknown: "experts"},
		"unknown model": {setup: func(s *setup) { s.Model.BytesPerToken = 0 }, unknown: "files"},
		"speculation":   {setup: func(s *setup) { s.Engine.Settings.Speculative = "ngram" }, unknown: "speculative"},
		"drafts seen":   {trace: func(trace *records.Trace) { trace.Samples[1].Load.Drafted = new(5) }, unknown: "speculative"},
		"offload":       {setup: args("--cpu-offload-gb=4"), unknown: "raw arguments"},
		"moved tensors": {setup: args("-ot ffn=CPU"), unknown: "raw arguments"},
	} {
		run := evidencetest.NewRun(t, 1)
		run.Setup.Model.BytesPerToken, run.Setup.Model.KVBytesPerToken = 8968e6, 1e6
		if c.setup != nil {
			c.setup(&run.Setup)
		}
		checked := check(t, run, run.Cell(cold(1, 1000), func(trace *records.Trace) {
			trace.Bandwidth = records.Bandwidth{Memory: "gpu", MBPerSecond: []int{1e6}}
			eachRequest(func(r *records.Request) {
				for i := range r.TokenMicros {
					r.TokenMicros[i] = r.DueMicros + 20_000*int64(i+1)
				}
			})(trace)
			if c.trace != nil {
				c.trace(trace)
			}
		}))
		got := checked.BandwidthShare()
		if math.Abs(records.OrZero(got.Share)-c.share) > 1e-9 || !strings.Contains(got.Unknown, c.unknown) || got.AtLeast != (name == "unknown cache") {
			t.Errorf("%s: got %v of %+v", name, records.OrZero(got.Share), got)
		}
		if slices.Contains(codes(checked), "above-bandwidth-limit") != (c.share > 1) {
			t.Errorf("%s: findings %v", name, codes(checked))
		}
	}
	run := evidencetest.NewRun(t, 1)
	if checked := check(t, run, run.Cell(cold(2, 1000))); checked.BandwidthShare() != nil || checked.Conditions() != nil {
		t.Errorf("two users on no GPU have %+v and %+v", checked.BandwidthShare(), checked.Conditions())
	}
}

func TestConditionsAreTheWorstOfTheSamples(t *testing.T) {
	run := evidencetest.NewRun(t, 1)
	checked := check(t, run, run.Cell(cold(2, 1000), func(trace *records.Trace) {
		s := trace.Samples
		s[0].GPUs = []records.GPUState{{PeakMemoryMiB: 9, PeakCelsius: 60, PowerLimitWatts: 200, Throttled: []string{"thermal", "power-cap"}}, {Throttled: []string{}}, {}}
		s[1].GPUs = []records.GPUState{{PeakMemoryMiB: 8, PeakCelsius: 70, PowerLimitWatts: 300, Throttled: []string{"thermal"}}, {OtherProcesses: new(0)}, {}}
		s[0].Load = records.Load{PeakWaiting: new(3), Preempted: new(1), Drafted: new(10), DraftsAccepted: new(4)}
		s[1].Load = records.Load{PeakWaiting: new(2), Preempted: new(1), Drafted: new(10)}
	}))
	want := &standard.Conditions{
		GPUs: []records.GPUState{{PeakMemoryMiB: 9, PeakCelsius: 70, PowerLimitWatts: 200, Throttled: []string{"power-cap", "thermal"}}, {Throttled: []string{}, OtherProcesses: new(0)}, {}},
		Load: records.Load{PeakWaiting: new(3), Preempted: new(2), Drafted: new(10), DraftsAccepted: new(4)},
	}
	if got := checked.Conditions(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestGPUFindings(t *testing.T) {
	for want, gpu := range map[string]records.GPUState{
		"":                      {Throttled: []string{}, OtherProcesses: new(0)},
		"info gpu-throttled":    {Throttled: []string{"power-cap"}},
		"warning gpu-throttled": {Throttled: []string{"power-cap", "thermal"}},
		"warning gpu-shared":    {OtherProcesses: new(1)},
	} {
		run, got := evidencetest.NewRun(t, 1), ""
		for _, f := range check(t, run, run.Cell(cold(2, 1000), func(trace *records.Trace) { trace.Samples[2].GPUs = []records.GPUState{{}, gpu} })).Findings() {
			if strings.HasPrefix(f.Code, "gpu-") {
				got += f.Severity + " " + f.Code
			}
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
