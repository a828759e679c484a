package nvml

import (
	"errors"
	"slices"
	"unsafe"
)

// Reasons for which a GPU holds its clocks down. They are written in evidence.
const (
	PowerCap         = "power-cap" // usual under load: the GPU draws all that its limit allows
	Thermal          = "thermal"
	HardwareSlowdown = "hardware-slowdown"
	PowerBrake       = "power-brake"
	ClockSetting     = "clock-setting"
	SyncBoost        = "sync-boost"
	BoardLimit       = "board-limit"
	Reliability      = "reliability"
)

// reasonBits has nvml.h's nvmlClocksEventReason masks, but for idleness, which holds nothing back.
var reasonBits = map[string]uint64{
	ClockSetting: 0x2 | 0x100, PowerCap: 0x4, HardwareSlowdown: 0x8, SyncBoost: 0x10,
	Thermal: 0x20 | 0x40, PowerBrake: 0x80, BoardLimit: 0x200, Reliability: 0x400,
}

// A State is what a GPU is doing at one moment. What it does not report is nil, or 0 where it cannot be 0.
type State struct {
	UsedBytes   int64
	Celsius     int
	LimitWatts  int      // in force, whoever set it
	BusyPercent *int     // of the last second or less, in which a kernel ran
	Throttled   []string // sorted
	// Pids are of the processes that compute on it. In a container, some drivers give them as the host
	// numbers them, and others as the container does, leaving out those beyond it.
	Pids []int
}

// State asks the driver, which can take milliseconds.
func (g GPU) State() State { return orUnknown(g.state) }

func (g GPU) state() State {
	s := State{UsedBytes: g.usedBytes(), Celsius: g.celsius(), LimitWatts: g.watts("nvmlDeviceGetEnforcedPowerLimit"), Throttled: g.throttled()}
	var rates struct{ gpu, _ uint32 } // nvmlUtilization_t
	if g.driver.call("nvmlDeviceGetUtilizationRates", g.handle, uintptr(unsafe.Pointer(&rates))) == nil {
		s.BusyPercent = new(int(rates.gpu))
	}
	if processes, err := g.processes(); err == nil {
		s.Pids = []int{}
		for _, p := range processes {
			s.Pids = append(s.Pids, int(p.pid))
		}
		if s.UsedBytes == 0 {
			s.UsedBytes = heldBy(processes)
		}
	}
	return s
}

// versioned is NVML_STRUCT_VERSION.
func versioned(size uintptr, version uint32) uint32 { return uint32(size) | version<<24 }

// usedBytes prefers the figure that leaves out what the driver reserves, as nvidia-smi does.
func (g GPU) usedBytes() int64 {
	var v2 struct { // nvmlMemory_v2_t
		version       uint32
		_, _, _, used int64
	}
	v2.version = versioned(unsafe.Sizeof(v2), 2)
	if g.driver.call("nvmlDeviceGetMemoryInfo_v2", g.handle, uintptr(unsafe.Pointer(&v2))) == nil {
		return v2.used
	}
	var v1 struct{ _, _, used int64 } // nvmlMemory_t
	if g.driver.call("nvmlDeviceGetMemoryInfo", g.handle, uintptr(unsafe.Pointer(&v1))) == nil {
		return v1.used
	}
	return 0
}

// celsius reads sensor 0, the die's. Old drivers lack the first call, and new ones deprecate the second.
func (g GPU) celsius() int {
	var t struct { // nvmlTemperature_v1_t
		version, _ uint32
		celsius    int32
	}
	t.version = versioned(unsafe.Sizeof(t), 1)
	if g.driver.call("nvmlDeviceGetTemperatureV", g.handle, uintptr(unsafe.Pointer(&t))) != nil &&
		g.driver.call("nvmlDeviceGetTemperature", g.handle, 0, uintptr(unsafe.Pointer(&t.celsius))) != nil {
		return 0
	}
	return max(int(t.celsius), 0)
}

func (g GPU) throttled() []string {
	var active uint64
	if g.driver.call("nvmlDeviceGetCurrentClocksEventReasons", g.handle, uintptr(unsafe.Pointer(&active))) != nil &&
		g.driver.call("nvmlDeviceGetCurrentClocksThrottleReasons", g.handle, uintptr(unsafe.Pointer(&active))) != nil {
		return nil
	}
	reasons := []string{}
	for reason, bits := range reasonBits {
		if active&bits != 0 {
			reasons = append(reasons, reason)
		}
	}
	slices.Sort(reasons)
	return reasons
}

// A process is an nvmlProcessInfo_v2_t.
type process struct {
	pid   uint32
	bytes int64 // -1 where it is not available
	_, _  uint32
}

// maxProcesses is more contexts than a GPU has room for.
const maxProcesses = 512

func (g GPU) processes() ([]process, error) {
	var list [maxProcesses]process
	count := uint32(len(list))
	err := g.driver.call("nvmlDeviceGetComputeRunningProcesses_v3", g.handle, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&list)))
	if errors.Is(err, errFunctionNotFound) {
		err = g.driver.call("nvmlDeviceGetComputeRunningProcesses_v2", g.handle, uintptr(unsafe.Pointer(&count)), uintptr(unsafe.Pointer(&list)))
	}
	return list[:min(count, maxProcesses)], err
}

// heldBy is the memory in use on a GPU that shares the host's, and so has no figure of its own. It is never a partial sum.
func heldBy(processes []process) (bytes int64) {
	for _, p := range processes {
		if p.bytes < 0 {
			return 0
		}
		bytes += p.bytes
	}
	return bytes
}
