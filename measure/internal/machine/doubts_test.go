package machine

import (
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/assaybench/assay/internal/nvml"
	"github.com/assaybench/assay/records"
)

func TestDoubts(t *testing.T) {
	gpu := func(s nvml.State) []GPUConditions {
		return []GPUConditions{{GPU: nvml.GPU{Index: 3, MemoryBytes: 32 << 30}, State: s}}
	}
	serving := gpu(nvml.State{Pids: []int{7}, UsedBytes: 30 << 30, BusyPercent: new(0)})
	for _, c := range []struct {
		Conditions
		want string // in the one doubt; "" for none
	}{
		{Conditions{}, ""},
		{Conditions{Governor: "schedutil", GPUs: gpu(nvml.State{UsedBytes: 400 << 20, BusyPercent: new(2), Throttled: []string{nvml.PowerCap}})}, ""},
		{Conditions{GPUs: serving}, "gpu-busy GPU 3 is in use: 1 process computing, 30 GiB of memory taken. Stop"},
		{Conditions{GPUs: serving, EngineRuns: true}, ""},
		{Conditions{GPUs: gpu(nvml.State{UsedBytes: 30 << 30, BusyPercent: new(80)}), EngineRuns: true}, "gpu-busy GPU 3 is in use: 80% busy."},
		{Conditions{GPUs: gpu(nvml.State{UsedBytes: 1 << 20, BusyPercent: new(100)})}, ""}, // scrubbing its memory, having just woken
		{Conditions{GPUs: []GPUConditions{{State: nvml.State{BusyPercent: new(96)}}}}, "gpu-busy"},
		{Conditions{GPUs: gpu(nvml.State{Throttled: []string{nvml.PowerCap, nvml.Thermal}})}, "gpu-throttled GPU 3 is holding its clocks down: thermal. Let it cool"},
		{Conditions{GPUs: []GPUConditions{{State: nvml.State{LimitWatts: 200}, BootWatts: 300}}}, "-i 0 -pl 300"},
		{Conditions{GPUs: []GPUConditions{{State: nvml.State{LimitWatts: 350}, BootWatts: 300}, {BootWatts: 300}}}, ""},
		{Conditions{Governor: "powersave"}, "power-saving-governor"},
		{Conditions{Machine: records.Machine{Cores: 2}, BusyCores: 1}, "cpu-busy Other work is keeping 1.0 of the 2 cores"},
		{Conditions{Machine: records.Machine{Cores: 1}, BusyCores: 1}, "of the 1 core busy"},
		{Conditions{Machine: records.Machine{Cores: 64}, BusyCores: 2}, ""},
		{Conditions{Machine: records.Machine{Cores: 64, CPULimitMillicores: 4500}}, "--set threads=4"},
		{Conditions{Machine: records.Machine{MemoryGiB: 128, MemoryLimitMiB: 8192}}, "memory-limit This container or cgroup may use 8.0 GiB"},
		{Conditions{Disks: []Disk{{Free: 5 << 20, Needs: 1 << 30}, {Free: 2 << 30, Needs: 1 << 30}}}, "5.0 MiB free"},
	} {
		var got []string
		for _, d := range c.Doubts() {
			got = append(got, d.Code+" "+d.Message+" "+d.Remedy)
		}
		if len(got) != min(len(c.want), 1) || !strings.Contains(strings.Join(got, ""), c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestBusyCores(t *testing.T) {
	before := []cpu.TimesStat{{CPU: "cpu0", User: 50, Idle: 50}, {CPU: "cpu2"}, {CPU: "cpu3"}, {CPU: "cpu4"}, {CPU: "cpu5"}}
	after := []cpu.TimesStat{
		{CPU: "cpu0", User: 51, Idle: 50, Iowait: 3}, {CPU: "cpu2", System: 2, Steal: 2}, {CPU: "cpu3", User: 4}, {CPU: "cpu4", Idle: 4}, {CPU: "cpu5"},
	}
	if got := busyCores(before, after, func(core int) bool { return core != 3 }); got != 1.25 {
		t.Errorf("got %v", got)
	}
}

func TestDiskOfAFolderYetToBeMade(t *testing.T) {
	var c Conditions
	c.AddDisk(filepath.Join(t.TempDir(), "runs", "tonight"), Disk{Needs: math.MaxUint64})
	if len(c.Doubts()) != 1 || c.Disks[0].Free == 0 {
		t.Errorf("got %+v", c.Disks)
	}
}
