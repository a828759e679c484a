package measure

import (
	"flag"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/nvml"
	"github.com/assaybench/assay/measure/internal/bandwidth"
	"github.com/assaybench/assay/measure/internal/machine"
	"github.com/assaybench/assay/records"
)

var onGPU = flag.Bool("gpu", false, "run the tests that load this machine's NVIDIA GPUs and install a CUDA engine")

func realGPUs(t *testing.T) *machine.GPUs {
	gpus, err := machine.OpenGPUs(0)
	t.Cleanup(gpus.Close)
	switch {
	case gpus == nil && err == nil:
		t.Skip("no NVIDIA GPU is visible on this machine")
	case !*onGPU:
		t.Skip("it loads the GPUs, and needs them idle; ask for it with -gpu")
	case err != nil:
		t.Fatal(err)
	}
	return gpus
}

// smi is nvidia-smi's answer about a GPU. It is "" where that has none.
func smi(t *testing.T, card nvml.GPU, field string) string {
	t.Helper()
	out, err := exec.Command("nvidia-smi", "--id="+card.UUID(), "--query-gpu="+field, "--format=csv,noheader,nounits").CombinedOutput()
	if err != nil {
		t.Fatalf("nvidia-smi, asked for %s: %v\n%s", field, err, out)
	}
	if answer := strings.TrimSpace(string(out)); !strings.HasPrefix(answer, "[") && answer != "N/A" {
		return answer
	}
	return ""
}

func TestOnGPUTheDescriptionIsThatOfNvidiaSMI(t *testing.T) {
	gpus := realGPUs(t)
	m := machine.Describe(t.Context(), gpus, nil)
	for i, card := range gpus.Cards {
		g, state := m.GPUs[i], card.State()
		for field, got := range map[string]string{"name": g.Name, "compute_cap": g.ComputeCapability, "driver_version": m.Driver} {
			if want := smi(t, card, field); got != want {
				t.Errorf("GPU %d: %s is %q, and to nvidia-smi %q", card.Index, field, got, want)
			}
		}
		milliwatts, _ := card.Milliwatts()
		for _, figure := range []struct {
			field       string
			got, within float64
		}{
			{"memory.total", float64(g.MemoryMiB), 1},
			{"memory.used", float64(state.UsedBytes >> 20), 64},
			{"power.default_limit", float64(g.DefaultWatts), 1},
			{"enforced.power.limit", float64(state.LimitWatts), 1},
			{"power.draw", float64(milliwatts) / 1000, 25},
			{"temperature.gpu", float64(state.Celsius), 3},
		} {
			want, _ := strconv.ParseFloat(smi(t, card, figure.field), 64) // unknown is 0 on both sides
			if math.Abs(figure.got-want) > figure.within && (figure.field != "memory.used" || g.MemoryMiB > 0) {
				t.Errorf("GPU %d: %s is %v, and to nvidia-smi %v", card.Index, figure.field, figure.got, want)
			}
		}
		links, _ := exec.Command("nvidia-smi", "nvlink", "--status", "--id="+card.UUID()).Output() // fails without NVLink
		if want := strings.Count(string(links), "GB/s"); records.OrZero(g.NVLinks) != want {
			t.Errorf("GPU %d has %d NVLinks up, and to nvidia-smi %d", card.Index, records.OrZero(g.NVLinks), want)
		}
	}
}

func TestOnGPUBandwidthRepeats(t *testing.T) {
	gpus := realGPUs(t)
	var rates [2][]int
	for i := range rates {
		b, err := bandwidth.Measure(t.Context(), gpus)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%s; compare that with the data sheet", bandwidth.Rates(b))
		rates[i] = b.MBPerSecond
	}
	for i, first := range rates[0] {
		if first < 20_000 || first > 30_000_000 || math.Abs(float64(rates[1][i])/float64(first)-1) > 0.05 {
			t.Errorf("GPU %d read %d MB/s and then %d", gpus.Cards[i].Index, first, rates[1][i])
		}
	}
}

func TestOnGPUARunIsDescribedWatchedAndMetered(t *testing.T) {
	realGPUs(t)
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	if err := model.WriteRandom(path); err != nil {
		t.Fatal(err)
	}
	cells, _ := measured(t, planOf(t, "model="+path, "output_tokens=1024"))
	e := cells["1x300-cold"].Evidence
	if e.Selected() == nil {
		t.Fatalf("the cell is %s: %s", e.Status(), e.Verdict().Cause)
	}
	trace, count := e.Selected().Trace, len(e.Setup.Machine.GPUs)
	if e.Setup.Engine.Backend != "cuda" || count == 0 || len(trace.Bandwidth.MBPerSecond) != count || len(trace.Samples[0].GPUs) != count {
		t.Fatalf("%+v on %+v has %+v and %+v", e.Setup.Engine, e.Setup.Machine, trace.Bandwidth, trace.Samples[0].GPUs)
	}
	// In a container, the driver may keep processes and their memory to itself.
	if g := trace.Samples[0].GPUs[0]; g.PeakCelsius == 0 || g.Throttled == nil || records.OrZero(g.OtherProcesses) > 0 ||
		machine.SeesAllProcesses() && (g.PeakMemoryMiB == 0 || g.OtherProcesses == nil) {
		t.Errorf("during the sample: %+v", g)
	}
	if !slices.ContainsFunc(trace.Meters, func(m records.Meter) bool {
		return m.Source == "nvml" && m.Devices == count && len(m.AtMicros) > 0 && m.FailedReadings == 0
	}) {
		t.Errorf("NVML did not meter its %d GPUs without fail", count)
	}
}
