package nvml

import (
	"reflect"
	"slices"
	"testing"

	"github.com/assaybench/assay/internal/nvml/nvmltest"
)

func TestLimitsAndLinks(t *testing.T) {
	capped, unbridged := nvmltest.V100(), nvmltest.V100()
	capped.Limit, capped.NVLinksUp, unbridged.NVLinksUp = 200, 4, 0
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{capped, unbridged, nvmltest.GB10()}})
	for i, want := range []struct {
		set, atBoot int
		links       *int
	}{{200, 300, new(4)}, {300, 300, new(0)}, {0, 0, nil}} {
		g := mustOpen(t).GPUs[i]
		if set, atBoot := g.State().LimitWatts, g.DefaultWatts(); set != want.set || atBoot != want.atBoot || !reflect.DeepEqual(g.NVLinks(), want.links) || g.Index != i {
			t.Errorf("GPU %d has %d W, %d W at boot and links %v", g.Index, set, atBoot, g.NVLinks())
		}
	}
}

func TestState(t *testing.T) {
	hot, spark, secretive := nvmltest.V100(), nvmltest.GB10(), nvmltest.GB10()
	hot.UsedBytes, hot.Celsius, hot.BusyPercent = 30<<30, 88, 97
	hot.Reasons = []string{"nvmlClocksEventReasonSwThermalSlowdown", "nvmlClocksEventReasonSwPowerCap"}
	hot.Processes = []nvmltest.Process{{Pid: 4_000_000, Bytes: 1}, {Pid: 12, Bytes: 1}}
	spark.Processes = []nvmltest.Process{{Pid: 5, Bytes: 60 << 30}, {Pid: 6, Bytes: 1 << 30}}
	secretive.Processes = []nvmltest.Process{{Pid: 5, Bytes: 60 << 30}, {Pid: 6, Bytes: -1}}
	gpus := []nvmltest.GPU{hot, spark, secretive, nvmltest.V100(), {Silent: true}}
	want := []State{
		{30 << 30, 88, 300, new(97), []string{PowerCap, Thermal}, []int{4_000_000, 12}},
		{61 << 30, 44, 0, new(0), []string{}, []int{5, 6}},
		{0, 44, 0, new(0), []string{}, []int{5, 6}},
		{0, 38, 300, new(0), []string{}, []int{}},
		{},
	}
	check := func(missing ...string) {
		t.Helper()
		nvmltest.Install(t, nvmltest.Driver{GPUs: gpus, Missing: missing})
		for i, g := range mustOpen(t).GPUs {
			if got := g.State(); !reflect.DeepEqual(got, want[i]) {
				t.Errorf("without %v, GPU %d is %+v, want %+v", missing, i, got, want[i])
			}
		}
	}
	check("nvmlDeviceGetTemperature", "nvmlDeviceGetCurrentClocksThrottleReasons", "nvmlDeviceGetComputeRunningProcesses_v2")

	// An old driver counts what it reserves as used.
	want[0].UsedBytes += 256 << 20
	want[3].UsedBytes += 256 << 20
	check("nvmlDeviceGetTemperatureV", "nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetComputeRunningProcesses_v3", "nvmlDeviceGetMemoryInfo_v2")
}

func TestReasonsAreThoseOfTheHeader(t *testing.T) {
	var gpus []nvmltest.GPU
	names := map[string]string{
		"nvmlClocksEventReasonApplicationsClocksSetting": ClockSetting, "nvmlClocksEventReasonDisplayClockSetting": ClockSetting,
		"nvmlClocksEventReasonSwPowerCap": PowerCap, "nvmlClocksThrottleReasonHwSlowdown": HardwareSlowdown,
		"nvmlClocksEventReasonSwThermalSlowdown": Thermal, "nvmlClocksThrottleReasonHwThermalSlowdown": Thermal,
		"nvmlClocksEventReasonSyncBoost": SyncBoost, "nvmlClocksThrottleReasonHwPowerBrakeSlowdown": PowerBrake,
		"nvmlClocksEventReasonBoardLimit": BoardLimit, "nvmlClocksEventReasonReliability": Reliability,
	}
	for name := range names {
		gpus = append(gpus, nvmltest.GPU{Name: name, Reasons: []string{name}})
	}
	nvmltest.Install(t, nvmltest.Driver{GPUs: gpus})
	for _, g := range mustOpen(t).GPUs {
		if got := g.State().Throttled; !slices.Equal(got, []string{names[g.Name]}) {
			t.Errorf("%s reads as %q", g.Name, got)
		}
	}
}
