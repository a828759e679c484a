package meter

import (
	"errors"
	"fmt"
	"time"

	"github.com/assaybench/assay/internal/nvml"
)

func openNVML(c Config) (*sensor, error) {
	lib, err := nvml.Open()
	if errors.Is(err, nvml.ErrNoDriver) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if len(lib.GPUs) == 0 {
		return nil, lib.Close()
	}
	gpus := lib.First(c.GPUs)
	devices := make([]device, len(gpus))
	for i, g := range gpus {
		if mw, err := g.Milliwatts(); err == nil && mw > 0 {
			devices[i].milliwatts = g.Milliwatts
		}
		if mj, err := g.Millijoules(); err == nil && mj > 0 {
			devices[i].energy = &counter{maxWatts: maxWatts, microjoules: func() (int64, error) {
				mj, err := g.Millijoules()
				return mj * 1000, err
			}}
		}
	}
	read := sum(devices)
	if read == nil {
		_ = lib.Close()
		return nil, errors.New("not every GPU in use reports its power; read a wall meter with --wall-command or --wall-url")
	}
	// Most boards update their sensors every 100 ms.
	info := Info{Source: "nvml", Boundary: gpu, Devices: len(devices), Period: 100 * time.Millisecond}
	s := newSensor(info, read, func(err error) error { return fmt.Errorf("cannot read NVML: %w", err) })
	s.release = lib.Close
	return s, nil
}
