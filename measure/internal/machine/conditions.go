package machine

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"golang.org/x/sys/unix"

	"github.com/assaybench/assay/internal/nvml"
	"github.com/assaybench/assay/records"
)

// Conditions are the state of a machine before a run. The zero value has nothing against one.
type Conditions struct {
	Machine    records.Machine
	Governor   string
	BusyCores  float64 // of those that this process may use
	GPUs       []GPUConditions
	DriverHung bool // so nothing is known of the GPUs
	Disks      []Disk
	// EngineRuns says that the engine has started, and so accounts for processes and memory on a GPU.
	EngineRuns bool
}

// GPUConditions are those of one GPU.
type GPUConditions struct {
	nvml.GPU
	nvml.State
	BootWatts int // its default power limit
}

// A Disk is where something will be written.
type Disk struct {
	Holds, Remedy string
	Free, Needs   uint64 // bytes
}

// loadWindow is twenty of the kernel's ticks.
const loadWindow = 200 * time.Millisecond

// Observe takes a moment, in which this process must be idle.
func Observe(ctx context.Context, m records.Machine, gpus *GPUs) Conditions {
	c := Conditions{Machine: m, Governor: Governor()}
	before, _ := cpu.TimesWithContext(ctx, true)
	time.Sleep(loadWindow)
	after, _ := cpu.TimesWithContext(ctx, true)
	c.BusyCores = busyCores(before, after, allowedCores())
	if gpus != nil {
		for _, card := range gpus.Cards {
			c.GPUs = append(c.GPUs, GPUConditions{card, card.State(), card.DefaultWatts()})
		}
		if c.DriverHung = nvml.Hung(); c.DriverHung {
			c.GPUs = nil
		}
	}
	return c
}

// busyCores counts a core's time as busy when a hypervisor took it, too.
func busyCores(before, after []cpu.TimesStat, allowed func(core int) bool) (busy float64) {
	worked := func(t cpu.TimesStat) float64 { return t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal }
	for i := range min(len(before), len(after)) {
		var core int
		if _, err := fmt.Sscanf(after[i].CPU, "cpu%d", &core); err != nil || !allowed(core) {
			continue
		}
		work := worked(after[i]) - worked(before[i])
		if rest := after[i].Idle + after[i].Iowait - before[i].Idle - before[i].Iowait; work > 0 {
			busy += work / (work + max(rest, 0))
		}
	}
	return busy
}

// AddDisk notes the free space for a folder, which need not exist yet.
func (c *Conditions) AddDisk(folder string, d Disk) {
	var stat unix.Statfs_t
	for folder, _ = filepath.Abs(folder); unix.Statfs(folder, &stat) != nil; folder = filepath.Dir(folder) {
		if folder == filepath.Dir(folder) {
			return
		}
	}
	// Some network file systems report no size at all.
	if d.Free = stat.Bavail * uint64(stat.Bsize); stat.Blocks > 0 {
		c.Disks = append(c.Disks, d)
	}
}
