package measure

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

func TestARunWarnsOfAHotSharedGPUAndGoesOn(t *testing.T) {
	_, p := scripted(t, script{})
	hot := nvmltest.V100()
	hot.UsedBytes, hot.Celsius, hot.BusyPercent, hot.Reasons = 20<<30, 91, 100, []string{"nvmlClocksEventReasonSwThermalSlowdown"}
	hot.Processes = []nvmltest.Process{{Pid: os.Getpid()}, {Pid: 1}} // this process is the engine
	hot.MBPerSecond = 1e6
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{hot}})
	cells, dir := measured(t, p)

	trace := cells["1x300-cold"].Evidence.Selected().Trace
	want := []records.GPUState{{PeakMemoryMiB: 20 << 10, PeakCelsius: 91, PowerLimitWatts: 300, Throttled: []string{"thermal"}, OtherProcesses: new(1)}}
	if got := trace.Samples[0].GPUs; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if trace.Bandwidth.Memory != "" {
		t.Errorf("the memory of an attached engine was taken for %+v", trace.Bandwidth)
	}
	log, _ := os.ReadFile(filepath.Join(dir, "logs", "run.log"))
	for _, warning := range []string{"Warning: GPU 0 is in use: 100% busy.", "thermal. Let it cool"} {
		if !strings.Contains(string(log), warning) {
			t.Errorf("no %q in:\n%s", warning, log)
		}
	}
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("GPU-0000")) {
			t.Errorf("%s holds the GPU's UUID", path)
		}
		return nil
	})
}

func TestARunOnTheCPUMeasuresHostMemoryOnce(t *testing.T) {
	p := onLlamaCpp(t, "context=300,400")
	t.Setenv("ASSAY_BANDWIDTH", "")
	cells, _ := measured(t, p)
	first, second := cells["1x300-cold"].Evidence.Selected().Trace.Bandwidth, cells["1x400-cold"].Evidence.Selected().Trace.Bandwidth
	if first.Memory != "host" || !reflect.DeepEqual(first, second) {
		t.Errorf("got %+v and %+v", first, second)
	}
}

func TestOnlyTheEnginesOwnMemoryIsMeasured(t *testing.T) {
	sound, faulty := nvmltest.V100(), nvmltest.V100()
	sound.MBPerSecond, faulty.MBPerSecond, faulty.CUDAFault = 1e7, 1e7, "CRASH"
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{sound, faulty}})
	on := func(backend string) records.EngineBuild { return records.EngineBuild{Backend: backend} }
	for _, c := range []struct {
		engine.Description
		gpus, rates int
		says        string
	}{
		{engine.Description{Build: on("cuda"), GPUs: 1}, 1, 1, "memory bandwidth: "},
		{engine.Description{Build: on("cuda")}, 2, 0, "Note: memory bandwidth is not measured: GPU 1"},
		{engine.Description{Build: on("metal")}, 0, 0, ""},
		{engine.Description{Build: on("cpu"), Remote: true}, 0, 0, ""},
	} {
		var said bytes.Buffer
		h, p := openHost(t.Context(), c.Description), newProgress(&said)
		b := h.memoryBandwidth(t.Context(), p)
		h.close()
		p.close()
		if len(h.machine.GPUs) != c.gpus || len(b.MBPerSecond) != c.rates || !strings.Contains(said.String(), c.says) || c.says == "" && said.Len() > 0 {
			t.Errorf("%+v has GPUs %+v and %+v, and said %q", c.Build, h.machine.GPUs, b, &said)
		}
	}
}
