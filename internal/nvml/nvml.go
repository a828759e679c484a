// Package nvml asks the NVIDIA driver which GPUs there are, what they are doing and what they draw.
// It loads the driver's management library at run time, without cgo. No function waits longer than [Patience].
package nvml

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// ErrNoDriver means that this machine has no NVIDIA driver. A driver that is
// present but broken is another error, which must not be taken for "no GPU".
var ErrNoDriver = errors.New("no NVIDIA driver on this machine")

// These are variables so that tests do not depend on the machine they run on.
var (
	defaultLibrary = "libnvidia-ml.so.1"
	controlDevice  = "/dev/nvidiactl"
	pciDevices     = "/sys/bus/pci/devices"
)

// A Library is an open connection to the driver. It is safe for concurrent use.
type Library struct {
	DriverVersion string // such as "580.65.06"
	CUDAVersion   int    // the newest CUDA that the driver runs: 12090 is 12.9; 0 if unknown
	GPUs          []GPU  // those that CUDA_VISIBLE_DEVICES leaves visible, in its order

	close func() error
}

// Open connects to the driver. ASSAY_NVML names another library file, or is
// "none" to behave as on a machine without a driver.
func Open() (*Library, error) {
	path := os.Getenv("ASSAY_NVML")
	if path == "none" || path == "" && runtime.GOOS != "linux" {
		return nil, ErrNoDriver
	}
	return patiently(func() (*Library, error) { return open(path) })
}

func open(path string) (*Library, error) {
	c, err := load(cmp.Or(path, defaultLibrary))
	if err != nil {
		return nil, loadError(path, err)
	}
	if err := c.call("nvmlInit_v2"); err != nil {
		// Machine images ship the library whether or not there is a card.
		if errors.Is(err, errGPUNotFound) || errors.Is(err, errDriverNotLoaded) && !hasCard() {
			return nil, ErrNoDriver
		}
		return nil, fmt.Errorf("cannot use the NVIDIA driver: %w", err)
	}
	l := &Library{close: sync.OnceValue(func() error { return c.call("nvmlShutdown") })}
	if err := l.describe(c); err != nil {
		_ = l.close()
		return nil, err
	}
	return l, nil
}

// First returns that many of the GPUs. With 0, or more than there are, it returns all.
func (l *Library) First(count int) []GPU {
	if count > 0 && count < len(l.GPUs) {
		return l.GPUs[:count]
	}
	return l.GPUs
}

// Close ends the connection. The GPUs' fields stay valid; their methods do not.
func (l *Library) Close() error {
	_, err := patiently(func() (any, error) { return nil, l.close() })
	return err
}

func (l *Library) describe(c *driver) (err error) {
	if l.DriverVersion, err = c.version(); err != nil {
		return fmt.Errorf("cannot read the NVIDIA driver's version: %w", err)
	}
	l.CUDAVersion = c.cudaVersion()
	all, err := c.devices()
	if err != nil {
		return fmt.Errorf("cannot list the NVIDIA GPUs: %w", err)
	}
	chosen, err := visible(all)
	if err != nil {
		return err
	}
	for _, d := range partitioned(chosen) {
		if d.err != nil {
			return fmt.Errorf("cannot use NVIDIA GPU %d: %w", d.Index, d.err)
		}
		l.GPUs = append(l.GPUs, d.GPU)
	}
	return nil
}

func loadError(override string, err error) error {
	if override != "" {
		return fmt.Errorf("cannot load ASSAY_NVML (%w); set it to the path of libnvidia-ml.so.1, or unset it", err)
	}
	if _, statErr := os.Stat(controlDevice); statErr != nil {
		return ErrNoDriver
	}
	return fmt.Errorf("the NVIDIA driver runs but its library does not load (%w); install the package that has nvidia-smi, or set ASSAY_NVML to the library's path", err)
}

// hasCard reports whether an NVIDIA display or 3D controller is on the PCI bus.
func hasCard() bool {
	dirs, _ := filepath.Glob(filepath.Join(pciDevices, "*"))
	for _, dir := range dirs {
		vendor, _ := os.ReadFile(filepath.Join(dir, "vendor"))
		class, _ := os.ReadFile(filepath.Join(dir, "class"))
		if strings.HasPrefix(string(vendor), "0x10de") && strings.HasPrefix(string(class), "0x03") {
			return true
		}
	}
	return false
}

// CUDA is CUDAVersion as people write it: "12.9".
func (l *Library) CUDA() string {
	return fmt.Sprintf("%d.%d", l.CUDAVersion/1000, l.CUDAVersion%1000/10)
}
