// Package nvmltest gives a test a stand-in NVIDIA driver: small libraries that it
// compiles with the system's C compiler against NVIDIA's own nvml.h and cuda.h.
package nvmltest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/assaybench/assay/internal/atomicfile"
)

// A Driver describes the machine to pretend.
type Driver struct {
	Version     string // default "580.65.06"
	CUDAVersion int    // default 13000
	GPUs        []GPU
	InitError   string   // a name from nvml.h, such as "NVML_ERROR_LIB_RM_VERSION_MISMATCH"
	Missing     []string // functions that the library lacks, as an old one would
}

// A GPU draws constant power, which its energy counter follows.
type GPU struct {
	Name                       string
	UUID                       string // default "GPU-0000000N-...", N being its index
	MemoryBytes                int64  // 0 makes the query unsupported
	ComputeMajor, ComputeMinor int
	Milliwatts                 int64
	NoPower, NoEnergy          bool   // make those queries unsupported
	HandleError                string // a name from nvml.h, returned on asking for this GPU
	LostAfter                  int    // if not 0, it falls off the bus after so many power readings
	Instance                   *GPU   // a MIG instance; give it a UUID

	UsedBytes          int64
	Limit, BootLimit   int      // watts; 0 makes the query unsupported
	NVLinks, NVLinksUp int      // how many it has, and how many of those are active
	Celsius            int      // 0 makes the query unsupported
	BusyPercent        int      // of the time that kernels run
	Reasons            []string // for its clocks: names from nvml.h, such as "nvmlClocksEventReasonSwPowerCap"
	Processes          []Process
	Silent             bool // it reports no load, reasons or processes

	// MBPerSecond is how fast kernels read its memory. With 0 on every GPU, there is no CUDA library.
	MBPerSecond int
	CUDAFault   string // "CRASH", "HANG", "SHORT_READ" or "NO_JIT"
}

// A Process computes on a GPU.
type Process struct {
	Pid   int
	Bytes int64 // -1 is not available
}

// GB10 is the GPU of a DGX Spark, which has no memory, power limit or NVLink of its own to report.
func GB10() GPU {
	return GPU{Name: "NVIDIA GB10", ComputeMajor: 12, ComputeMinor: 1, Milliwatts: 35_000, Celsius: 44}
}

// V100 is an idle SXM2 board with all of its NVLinks up.
func V100() GPU {
	return GPU{
		Name: "Tesla V100-SXM2-32GB", MemoryBytes: 32 << 30, ComputeMajor: 7, Milliwatts: 45_000, Celsius: 38,
		Limit: 300, BootLimit: 300, NVLinks: 6, NVLinksUp: 6, Reasons: []string{"nvmlClocksEventReasonGpuIdle"},
	}
}

// Install makes d the driver of this process and of those it starts, until the
// test ends. It clears CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER, so set those
// afterwards. It returns the library's path, which is the value of ASSAY_NVML.
func Install(t testing.TB, d Driver) string {
	t.Helper()
	dir := t.TempDir()
	d.GPUs = slices.Clone(d.GPUs)
	for i := range d.GPUs {
		d.GPUs[i].UUID = cmp.Or(d.GPUs[i].UUID, fmt.Sprintf("GPU-%08d-aaaa-bbbb-cccc-dddddddddddd", i))
	}
	library := filepath.Join(dir, "libstandin-ml.so")
	if err := d.buildNVML(library); err != nil {
		t.Fatal(err)
	}
	t.Setenv("ASSAY_NVML", library)
	t.Setenv("ASSAY_BANDWIDTH", "none")
	if slices.ContainsFunc(d.GPUs, func(g GPU) bool { return g.MBPerSecond > 0 }) {
		if err := d.buildCUDA(t.Context(), filepath.Join(dir, "libcuda.so.1")); err != nil {
			t.Fatal(err)
		}
		t.Setenv("ASSAY_BANDWIDTH", "")
	}
	for i, g := range d.GPUs {
		SetProcesses(t, i, g.Processes...)
	}
	for _, name := range []string{"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"} {
		t.Setenv(name, "") // restores it afterwards
		if err := os.Unsetenv(name); err != nil {
			t.Fatal(err)
		}
	}
	return library
}

// None hides any real driver until the test ends, and spares its runs the measuring of bandwidth.
func None(t testing.TB) {
	t.Setenv("ASSAY_NVML", "none")
	t.Setenv("ASSAY_BANDWIDTH", "none")
}

// SetProcesses changes what computes on a GPU of the installed driver, at once.
func SetProcesses(t testing.TB, gpu int, processes ...Process) {
	var lines strings.Builder
	for _, p := range processes {
		fmt.Fprintln(&lines, p.Pid, uint64(p.Bytes))
	}
	if err := atomicfile.Write(processFile(os.Getenv("ASSAY_NVML"), gpu), []byte(lines.String()), 0o600); err != nil {
		t.Error(err)
	}
}

// Hang blocks every call that lists a GPU's processes, until release.
func Hang(t testing.TB, gpu int) (release func()) {
	return block(t, processFile(os.Getenv("ASSAY_NVML"), gpu))
}

// HangOpening blocks every attempt to connect to the driver, until release.
func HangOpening(t testing.TB) (release func()) { return block(t, gateFile(os.Getenv("ASSAY_NVML"))) }

// block puts a FIFO in a file's place, which cannot be opened for reading until it has a writer. release leaves an empty file.
func block(t testing.TB, path string) (release func()) {
	if err := errors.Join(os.RemoveAll(path), syscall.Mkfifo(path, 0o600)); err != nil {
		t.Fatal(err)
	}
	return func() {
		if writer, err := os.OpenFile(path, os.O_RDWR, 0); err == nil {
			defer writer.Close()
		}
		if err := atomicfile.Write(path, nil, 0o600); err != nil {
			t.Error(err)
		}
	}
}

func gateFile(library string) string { return library + ".gate" }

func processFile(library string, gpu int) string { return fmt.Sprintf("%s.processes%d", library, gpu) }
