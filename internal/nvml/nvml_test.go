package nvml

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/nvml/nvmltest"
)

func mustOpen(t *testing.T) *Library {
	t.Helper()
	l, err := Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := l.Close(); err != nil {
			t.Error(err)
		}
	})
	return l
}

func wantGPUs(t *testing.T, want string) {
	t.Helper()
	var got strings.Builder
	for _, g := range mustOpen(t).GPUs {
		got.WriteString(g.Name)
	}
	if got.String() != want {
		t.Errorf("CUDA_VISIBLE_DEVICES=%q: got GPUs %q, want %q", os.Getenv("CUDA_VISIBLE_DEVICES"), got.String(), want)
	}
}

func wantBroken(t *testing.T, remedy string) {
	t.Helper()
	if _, err := Open(); err == nil || errors.Is(err, ErrNoDriver) || !strings.Contains(err.Error(), remedy) {
		t.Errorf("got %v, want a broken driver and %q", err, remedy)
	}
}

func wantNoDriver(t *testing.T) {
	t.Helper()
	if _, err := Open(); !errors.Is(err, ErrNoDriver) {
		t.Errorf("got %v, want ErrNoDriver", err)
	}
}

func replace(t *testing.T, v *string, value string) {
	old := *v
	*v = value
	t.Cleanup(func() { *v = old })
}

func TestOpen(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{Version: "575.57.08", CUDAVersion: 12090, GPUs: []nvmltest.GPU{
		{Name: "NVIDIA H200", MemoryBytes: 141 << 30, ComputeMajor: 9, Milliwatts: 650_250},
		{Name: "NVIDIA GB10", ComputeMajor: 12, ComputeMinor: 1, NoPower: true, NoEnergy: true},
	}})
	l := mustOpen(t)
	if l.DriverVersion != "575.57.08" || l.CUDAVersion != 12090 || len(l.GPUs) != 2 {
		t.Fatalf("got %+v", l)
	}
	a, b := l.GPUs[0], l.GPUs[1]
	if a.Name != "NVIDIA H200" || a.MemoryBytes != 141<<30 || a.ComputeMajor != 9 || a.ComputeMinor != 0 ||
		b.Name != "NVIDIA GB10" || b.MemoryBytes != 0 || b.ComputeMajor != 12 || b.ComputeMinor != 1 {
		t.Errorf("got %+v", l.GPUs)
	}

	// Closing another connection, even twice, leaves this one open.
	other := mustOpen(t)
	if err := errors.Join(other.Close(), other.Close()); err != nil {
		t.Error(err)
	}
	if mw, err := a.Milliwatts(); mw != 650_250 || err != nil {
		t.Errorf("got %d mW and %v", mw, err)
	}
	if mj, err := a.Millijoules(); mj < 1<<40 || err != nil {
		t.Errorf("got %d mJ and %v, want all 64 bits", mj, err)
	}
	wantNoSensors(t, b)
}

func wantNoSensors(t *testing.T, g GPU) {
	t.Helper()
	for _, read := range []func() (int64, error){g.Milliwatts, g.Millijoules} {
		if _, err := read(); !errors.Is(err, errors.ErrUnsupported) {
			t.Errorf("got %v, want ErrUnsupported", err)
		}
	}
}

func TestOldLibrary(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{{Milliwatts: 1}}, Missing: []string{
		"nvmlDeviceGetPowerUsage", "nvmlDeviceGetTotalEnergyConsumption", "nvmlDeviceGetMaxMigDeviceCount", "nvmlSystemGetCudaDriverVersion",
	}})
	l := mustOpen(t)
	if l.CUDAVersion != 0 {
		t.Errorf("got CUDA %d", l.CUDAVersion)
	}
	wantNoSensors(t, l.GPUs[0])
}

func TestVisibleDevices(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{
		{Name: "a", UUID: "GPU-8932f937"},
		{Name: "b", UUID: "GPU-89ff0000"},
		{Name: "c", UUID: "GPU-c0000000"},
	}})
	wantGPUs(t, "abc")
	for list, want := range map[string]string{
		"": "", "-1": "", "none": "", "3": "", "99999999999999999999": "", "0,0": "",
		"2,1": "cb", "0,2,-1,1": "ac", "1,7,0": "b", "1,,0": "b", "1, 0,": "ba", "1gpu,2x": "bc",
		"GPU-c,GPU-8932f937": "ca", "GPU-c,GPU-89,GPU-893": "c", "GPU-d": "", "GPU-c,GPU-c0": "",
	} {
		t.Setenv("CUDA_VISIBLE_DEVICES", list)
		wantGPUs(t, want)
	}

	t.Setenv("CUDA_DEVICE_ORDER", "FASTEST_FIRST")
	t.Setenv("CUDA_VISIBLE_DEVICES", "GPU-c")
	wantGPUs(t, "c")
	t.Setenv("CUDA_VISIBLE_DEVICES", "0")
	wantBroken(t, "nvidia-smi -L")
}

func TestAPartitionedBoardIsItsInstance(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{
		{Name: "a", UUID: "GPU-a0000000"},
		{Name: "b", UUID: "GPU-b0000000", MemoryBytes: 80 << 30, ComputeMajor: 9, Milliwatts: 1,
			Instance: &nvmltest.GPU{Name: "m", UUID: "MIG-12345678", MemoryBytes: 10 << 30, Milliwatts: 1}},
	}})
	wantGPUs(t, "m")
	m := mustOpen(t).GPUs[0]
	if m.MemoryBytes != 10<<30 || m.ComputeMajor != 9 {
		t.Errorf("got %+v", m)
	}
	wantNoSensors(t, m)
	for list, want := range map[string]string{"MIG-1234": "m", "MIG-9": "", "GPU-a,GPU-b": "m", "GPU-a": "a"} {
		t.Setenv("CUDA_VISIBLE_DEVICES", list)
		wantGPUs(t, want)
	}
}

func TestUnusableGPUs(t *testing.T) {
	denied := nvmltest.GPU{HandleError: "NVML_ERROR_NO_PERMISSION"}
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{denied, {Name: "b"}, {HandleError: "NVML_ERROR_GPU_IS_LOST"}}})
	wantBroken(t, "GPU 2: the GPU has stopped answering")
	t.Setenv("CUDA_VISIBLE_DEVICES", "0")
	wantGPUs(t, "b")

	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{denied}})
	wantBroken(t, "permission denied")
}

func TestBrokenDriver(t *testing.T) {
	for code, remedy := range map[string]string{
		"NVML_ERROR_LIB_RM_VERSION_MISMATCH": "reboot to finish",
		"NVML_ERROR_NO_PERMISSION":           "video group",
		"NVML_ERROR_OPERATING_SYSTEM":        "restart the container",
		"NVML_ERROR_RESET_REQUIRED":          "stopped answering",
		"NVML_ERROR_UNKNOWN":                 "error 999",
	} {
		nvmltest.Install(t, nvmltest.Driver{InitError: code})
		wantBroken(t, remedy)
	}
	t.Setenv("ASSAY_NVML", filepath.Join(t.TempDir(), "absent.so"))
	wantBroken(t, "ASSAY_NVML")
}

func TestLibraryWithoutKernelModule(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{InitError: "NVML_ERROR_GPU_NOT_FOUND"})
	wantNoDriver(t)

	nvmltest.Install(t, nvmltest.Driver{InitError: "NVML_ERROR_DRIVER_NOT_LOADED"})
	replace(t, &pciDevices, t.TempDir())
	plug := func(slot, vendor, class string) {
		dir := filepath.Join(pciDevices, slot)
		if err := errors.Join(os.Mkdir(dir, 0o700),
			os.WriteFile(filepath.Join(dir, "vendor"), []byte(vendor+"\n"), 0o600),
			os.WriteFile(filepath.Join(dir, "class"), []byte(class+"\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	plug("other-gpu", "0x8086", "0x030000")
	plug("nvidia-bridge", "0x10de", "0x060400")
	wantNoDriver(t)
	plug("nvidia-gpu", "0x10de", "0x030200")
	wantBroken(t, "modprobe")
}

func TestNoLibrary(t *testing.T) {
	nvmltest.None(t)
	wantNoDriver(t)

	t.Setenv("ASSAY_NVML", "")
	dir := t.TempDir()
	replace(t, &defaultLibrary, filepath.Join(dir, "absent.so"))
	replace(t, &controlDevice, filepath.Join(dir, "absent"))
	wantNoDriver(t)

	replace(t, &controlDevice, dir)
	if err := loadError("", os.ErrNotExist); errors.Is(err, ErrNoDriver) {
		t.Errorf("with the driver's device present, got %v", err)
	}
}
