// Package machine describes the computer that an engine runs on, and watches its GPUs during a sample.
// What it cannot learn stays unknown, and nothing that it returns names the computer or a process.
package machine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/assaybench/assay/internal/cgroup"
	"github.com/assaybench/assay/records"
)

// kernelFeatures are the instructions that inference kernels are chosen by, as Linux names them.
// A CPU's other flags come and go with the kernel and the microcode.
var kernelFeatures = []string{
	"avx", "avx2", "fma", "f16c", "avx_vnni", "avx512f", "avx512_vnni", "avx512_bf16", "avx512_fp16", "amx_int8", "amx_bf16",
	"asimd", "asimddp", "asimdhp", "i8mm", "bf16", "sve", "sve2", "sme",
}

// Describe is this machine with the given GPUs, which may be nil. Without any, its hardware line has the devices that
// the engine named, or else the CPU. It rounds memory, and leaves out the kernel, because they shift with a reboot,
// after which a run has to resume.
func Describe(ctx context.Context, gpus *GPUs, devices []string) records.Machine {
	m := records.Machine{Arch: runtime.GOARCH, Cores: runtime.NumCPU()}
	if platform, _, release, err := host.PlatformInformationWithContext(ctx); err == nil {
		m.OS = strings.TrimSpace(cmp.Or(platform, runtime.GOOS) + " " + release)
	}
	if info, err := cpu.InfoWithContext(ctx); err == nil && len(info) > 0 {
		m.CPU = cpuName(info)
		for _, feature := range kernelFeatures {
			if slices.Contains(info[0].Flags, feature) {
				m.CPUFeatures = append(m.CPUFeatures, feature)
			}
		}
	}
	limits := cgroup.Read()
	if limits.Millicores < 1000*m.Cores {
		m.CPULimitMillicores = limits.Millicores
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		m.MemoryGiB = gib(int64(memory.Total))
		if limits.MemoryBytes < int64(m.MemoryGiB)<<30 {
			m.MemoryLimitMiB = int(limits.MemoryBytes >> 20)
		}
	}
	gpus.describe(&m)
	m.Hardware = hardware(m, devices)
	return m
}

// cpuName has every kind of core, of which a GB10 has two.
func cpuName(cores []cpu.InfoStat) string {
	var kinds []string
	for _, core := range cores {
		if kind := strings.Join(strings.Fields(core.ModelName), " "); kind != "" && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return strings.Join(kinds, " + ")
}

// hardware is the line that people read: "2 x NVIDIA H100, 80 GB", or "AMD EPYC, 2 cores, 24 GB".
// Its wording is fixed, "1 cores" included: a run resumes, and two records confirm each other, only where their lines are equal.
func hardware(m records.Machine, devices []string) string {
	if len(m.GPUs) > 0 {
		devices = nil
	}
	for _, gpu := range m.GPUs {
		if gpu.MemoryMiB > 0 {
			gpu.Name += fmt.Sprintf(", %d GB", gib(int64(gpu.MemoryMiB)<<20))
		}
		devices = append(devices, gpu.Name)
	}
	if len(devices) == 0 {
		line := fmt.Sprintf("%s, %d cores", cmp.Or(m.CPU, m.Arch+" CPU"), m.Cores)
		if m.MemoryGiB > 0 {
			line += fmt.Sprintf(", %d GB", m.MemoryGiB)
		}
		return line
	}
	counts := map[string]int{}
	for _, device := range devices {
		counts[device]++
	}
	kinds := slices.Compact(slices.Sorted(slices.Values(devices)))
	for i, kind := range kinds {
		if counts[kind] > 1 {
			kinds[i] = fmt.Sprintf("%d x %s", counts[kind], kind)
		}
	}
	return strings.Join(kinds, " + ")
}

// Governor is the first CPU's. It is "" where the kernel has none, as in most virtual machines.
func Governor() string {
	name, _ := os.ReadFile("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")
	return strings.TrimSpace(string(name))
}

// gib rounds up, since firmware and the kernel keep some of what was fitted.
func gib(bytes int64) int { return int((bytes + 1<<30 - 1) >> 30) }
