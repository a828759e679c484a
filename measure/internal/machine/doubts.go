package machine

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/nvml"
)

const (
	busyGPUPercent = 10
	// desktopBytes is more than a display takes of a GPU's memory.
	desktopBytes = 1 << 30
	// contextBytes is less than any program takes. Below it a GPU is busy only with itself, as when it has just woken.
	contextBytes = 64 << 20
)

// The space that a run's evidence and logs may take, and an engine with its CUDA libraries.
var (
	RunFolder = Disk{Holds: "the run folder", Needs: 1 << 30, Remedy: "Free some space, or choose another disk with --out"}
	Cache     = Disk{Holds: "Assay's cache", Needs: 10 << 30, Remedy: "Free some space before installing an engine, or set ASSAY_CACHE"}
)

// throttleRemedies leaves out the reasons that are a sound GPU's usual limits.
var throttleRemedies = map[string]string{
	nvml.Thermal:          "Let it cool, and check its fans and airflow",
	nvml.HardwareSlowdown: "Check its cooling and its power cables",
	nvml.PowerBrake:       "Check the power supply, which is asking it to slow down",
	nvml.ClockSetting:     "Unless that is meant, reset its clocks with `sudo nvidia-smi -rgc` and `-rac`",
	nvml.SyncBoost:        "Take it out of its sync boost group",
}

type doubts []engine.Doubt

func (d *doubts) add(code, remedy, format string, args ...any) {
	*d = append(*d, engine.Doubt{Code: code, Message: fmt.Sprintf(format, args...) + ".", Remedy: remedy + "."})
}

// Doubts are what would spoil a run. They name no path, process or host.
func (c Conditions) Doubts() []engine.Doubt {
	var d doubts
	if c.DriverHung {
		d = append(d, DoubtOf("gpu-driver", nvml.ErrHung.Error()))
	}
	for _, gpu := range c.GPUs {
		d.gpu(gpu, c.EngineRuns)
	}
	if c.Governor == "powersave" || c.Governor == "conservative" {
		d.add("power-saving-governor", "Run `sudo cpupower frequency-set -g performance`",
			"The CPU's governor is %s, which can lengthen short waits", c.Governor)
	}
	m, cores := c.Machine, english.Plural(c.Machine.Cores, "core", "")
	if m.Cores > 0 && c.BusyCores >= max(0.5, float64(m.Cores)/10) {
		d.add("cpu-busy", "Stop what `top` shows, or wait for it", "Other work is keeping %.1f of the %s busy", c.BusyCores, cores)
	}
	if m.CPULimitMillicores > 0 {
		d.add("cpu-limit", fmt.Sprintf("Lift the limit, or give it whole cores with --cpuset-cpus, or use --set threads=%d", max(m.CPULimitMillicores/1000, 1)),
			"This container or cgroup has the time of %g of its %s, and is paused whenever it takes more", float64(m.CPULimitMillicores)/1000, cores)
	}
	if m.MemoryLimitMiB > 0 {
		d.add("memory-limit", "Lift the limit if the model and its KV cache need more",
			"This container or cgroup may use %s of the machine's %d GiB of memory", humanize.IBytes(uint64(m.MemoryLimitMiB)<<20), m.MemoryGiB)
	}
	for _, disk := range c.Disks {
		if disk.Free < disk.Needs {
			d.add("little-disk", disk.Remedy, "The disk of %s has %s free", disk.Holds, humanize.IBytes(disk.Free))
		}
	}
	return d
}

func (d *doubts) gpu(g GPUConditions, engineRuns bool) {
	var signs []string
	if n := len(g.Pids); n > 0 && !engineRuns {
		signs = append(signs, english.Plural(n, "process", "processes")+" computing")
	}
	if g.UsedBytes > desktopBytes && !engineRuns {
		signs = append(signs, humanize.IBytes(uint64(g.UsedBytes))+" of memory taken")
	}
	if g.BusyPercent != nil && *g.BusyPercent >= busyGPUPercent && (g.UsedBytes > contextBytes || g.MemoryBytes == 0) {
		signs = append(signs, fmt.Sprintf("%d%% busy", *g.BusyPercent))
	}
	if len(signs) > 0 {
		d.add("gpu-busy", "Stop what `nvidia-smi` lists, or choose other GPUs with CUDA_VISIBLE_DEVICES", "GPU %d is in use: %s", g.Index, strings.Join(signs, ", "))
	}
	for _, reason := range g.Throttled {
		if remedy, unusual := throttleRemedies[reason]; unusual {
			d.add("gpu-throttled", remedy, "GPU %d is holding its clocks down: %s", g.Index, reason)
		}
	}
	if g.LimitWatts > 0 && g.LimitWatts < g.BootWatts {
		d.add("gpu-power-limit", fmt.Sprintf("Run `sudo nvidia-smi -i %d -pl %d`, or if that is meant, keep the results apart with --recipe", g.Index, g.BootWatts),
			"GPU %d is limited to %d W of its usual %d W", g.Index, g.LimitWatts, g.BootWatts)
	}
}

// DoubtOf makes one of an error's text, which reads "what is wrong; what to do".
func DoubtOf(code, text string) engine.Doubt {
	message, remedy, _ := strings.Cut(text, "; ")
	return engine.Doubt{Code: code, Message: sentence(message), Remedy: sentence(remedy)}
}

// sentence leaves a path as it is, and a command at its end fit to be copied.
func sentence(text string) string {
	if text == "" {
		return ""
	}
	if last := text[strings.LastIndex(text, " ")+1:]; !strings.Contains(last, "/") {
		text += "."
	}
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}
