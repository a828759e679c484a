package nvml

import (
	"errors"
	"unsafe"
)

// A GPU is a board, or a MIG instance of one.
type GPU struct {
	Index                      int // the board's, as nvidia-smi numbers it
	Name                       string
	MemoryBytes                int64 // 0 where unsupported, as on a GB10
	ComputeMajor, ComputeMinor int   // 0.0 if unknown

	driver *driver
	handle uintptr
	uuid   string
	shared bool // a MIG instance: the board's sensors count other tenants' work too
}

// UUID names the GPU to a container runtime. It is a serial number, and must reach no record or log.
func (g GPU) UUID() string { return g.uuid }

// Milliwatts returns the board's power, which on most recent boards is the
// mean of the last second. The error is [errors.ErrUnsupported] where the board
// or driver has no such reading.
func (g GPU) Milliwatts() (int64, error) {
	if g.shared {
		return 0, errNotSupported
	}
	return patiently(func() (int64, error) {
		var mw uint32
		err := g.driver.call("nvmlDeviceGetPowerUsage", g.handle, uintptr(unsafe.Pointer(&mw)))
		return int64(mw), err
	})
}

// Millijoules returns the board's energy since the driver was loaded. The error
// is [errors.ErrUnsupported] where there is no counter, as before Volta.
func (g GPU) Millijoules() (int64, error) {
	if g.shared {
		return 0, errNotSupported
	}
	return patiently(func() (int64, error) {
		var mj int64
		err := g.driver.call("nvmlDeviceGetTotalEnergyConsumption", g.handle, uintptr(unsafe.Pointer(&mj)))
		return mj, err
	})
}

// DefaultWatts is the power limit that the board boots with, or 0 if that is unknown.
func (g GPU) DefaultWatts() int {
	return orUnknown(func() int { return g.watts("nvmlDeviceGetPowerManagementDefaultLimit") })
}

func (g GPU) watts(function string) int {
	var mw uint32
	if g.driver.call(function, g.handle, uintptr(unsafe.Pointer(&mw))) != nil {
		return 0
	}
	return int(mw+500) / 1000
}

// maxLinks is NVML_NVLINK_MAX_LINKS.
const maxLinks = 36

// NVLinks counts the links that are up. It is nil for a GPU that reports on none.
func (g GPU) NVLinks() *int { return orUnknown(g.linksUp) }

func (g GPU) linksUp() *int {
	up, known := 0, false
	for link := range uintptr(maxLinks) {
		var active int32
		if g.driver.call("nvmlDeviceGetNvLinkState", g.handle, link, uintptr(unsafe.Pointer(&active))) == nil {
			up, known = up+int(active), true
		}
	}
	if !known {
		return nil
	}
	return &up
}

// A device is a GPU with what CUDA_VISIBLE_DEVICES can select it by.
type device struct {
	GPU
	instances []device // MIG
	err       error    // matters only if the device is selected
}

// devices lists the boards in NVML's order, which is that of the PCI bus.
func (c *driver) devices() ([]device, error) {
	var count uint32
	if err := c.call("nvmlDeviceGetCount_v2", uintptr(unsafe.Pointer(&count))); err != nil {
		return nil, err
	}
	var all []device
	for i := range int(count) {
		var handle uintptr
		err := c.call("nvmlDeviceGetHandleByIndex_v2", uintptr(i), uintptr(unsafe.Pointer(&handle)))
		switch {
		case errors.Is(err, errNoPermission):
			// A scheduler has fenced it off, so CUDA does not number it.
		case err != nil:
			all = append(all, device{GPU: GPU{Index: i}, err: err})
		default:
			d := c.device(i, handle)
			d.instances = c.instances(d)
			all = append(all, d)
		}
	}
	if count > 0 && len(all) == 0 {
		return nil, errNoPermission
	}
	return all, nil
}

func (c *driver) device(index int, handle uintptr) device {
	d := device{GPU: GPU{Index: index, driver: c, handle: handle}}
	d.Name, d.err = c.text("nvmlDeviceGetName", handle)
	d.uuid, _ = c.text("nvmlDeviceGetUUID", handle)
	var memory struct{ total, _, _ int64 } // nvmlMemory_t
	if c.call("nvmlDeviceGetMemoryInfo", handle, uintptr(unsafe.Pointer(&memory))) == nil {
		d.MemoryBytes = memory.total
	}
	var major, minor int32
	if c.call("nvmlDeviceGetCudaComputeCapability", handle, uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor))) == nil {
		d.ComputeMajor, d.ComputeMinor = int(major), int(minor)
	}
	return d
}

func (c *driver) instances(board device) []device {
	var slots uint32
	if c.call("nvmlDeviceGetMaxMigDeviceCount", board.handle, uintptr(unsafe.Pointer(&slots))) != nil {
		return nil
	}
	var found []device
	for i := range slots {
		var handle uintptr
		if c.call("nvmlDeviceGetMigDeviceHandleByIndex", board.handle, uintptr(i), uintptr(unsafe.Pointer(&handle))) != nil {
			continue // an empty slot
		}
		d := c.device(board.Index, handle)
		d.ComputeMajor, d.ComputeMinor, d.shared = board.ComputeMajor, board.ComputeMinor, true
		found = append(found, d)
	}
	return found
}
