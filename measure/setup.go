package measure

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/filehash"
	"github.com/assaybench/assay/internal/nvml"
	"github.com/assaybench/assay/internal/version"
	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func describeSetup(ctx context.Context, p *plan.Plan, d engine.Description) records.Setup {
	setup := records.Setup{Engine: d.Build, Model: d.Model, Draft: d.Draft, Declared: d.Declared}
	setup.Engine.Driver, setup.Engine.Recipe = p.DriverName(), p.Recipe
	if !d.Remote {
		setup.Machine = describeMachine(ctx, d)
	}
	if p.EngineName != "" {
		setup.Engine.Name, setup.Declared = p.EngineName, append(setup.Declared, "engine.name")
	}
	if p.Hardware != "" {
		setup.Machine.Hardware, setup.Declared = p.Hardware, append(setup.Declared, "system.hardware")
	}
	return setup
}

// describeMachine leaves out what it cannot learn. It rounds memory, and leaves out the kernel,
// because they shift with a reboot, after which a run has to resume.
func describeMachine(ctx context.Context, d engine.Description) records.Machine {
	m := records.Machine{Arch: runtime.GOARCH, Cores: runtime.NumCPU()}
	if platform, _, release, err := host.PlatformInformationWithContext(ctx); err == nil {
		m.OS = strings.TrimSpace(cmp.Or(platform, runtime.GOOS) + " " + release)
	}
	if info, err := cpu.InfoWithContext(ctx); err == nil && len(info) > 0 {
		m.CPU = strings.Join(strings.Fields(info[0].ModelName), " ")
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		m.MemoryGiB = gib(int64(memory.Total))
	}
	// An attached engine does not say what it runs on, and a machine's GPUs are then the best description.
	if d.Build.Backend == "cuda" || d.Build.Attached {
		addGPUs(&m)
	}
	m.Hardware = hardware(m, d.Devices)
	return m
}

func addGPUs(m *records.Machine) {
	driver, err := nvml.Open()
	if err != nil {
		return
	}
	defer driver.Close()
	for _, gpu := range driver.GPUs {
		described := records.GPU{Name: gpu.Name, MemoryMiB: int(gpu.MemoryBytes >> 20)}
		if gpu.ComputeMajor > 0 {
			described.ComputeCapability = fmt.Sprintf("%d.%d", gpu.ComputeMajor, gpu.ComputeMinor)
		}
		m.GPUs, m.Driver = append(m.GPUs, described), driver.DriverVersion
	}
	if len(m.GPUs) > 0 && driver.CUDAVersion > 0 {
		m.CUDA = driver.CUDA()
	}
}

// hardware is the line that people read: "2 x NVIDIA H100, 80 GB", or "AMD EPYC, 2 cores, 24 GB".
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

// cpuGovernor is "" where the kernel has none, as in most virtual machines.
func cpuGovernor() string {
	name, _ := os.ReadFile("/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor")
	return strings.TrimSpace(string(name))
}

// gib rounds up, since firmware and the kernel keep some of what was fitted.
func gib(bytes int64) int { return int((bytes + 1<<30 - 1) >> 30) }

func describeAgent(ctx context.Context) records.Agent {
	agent := records.Agent{Name: "assay", Version: version.String(), ImplementationSHA256: standard.Implementation()}
	if path, err := os.Executable(); err == nil {
		agent.BinarySHA256, _ = filehash.SHA256(ctx, path, io.Discard) // unknown if it cannot be read
	}
	return agent
}
