package machine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/assaybench/assay/internal/nvml"
	"github.com/assaybench/assay/records"
)

const (
	// pollPeriod is long, since the driver's calls take its lock and the agent's time.
	pollPeriod = 250 * time.Millisecond
	// driverPatience is how long a sample's end waits for a driver, which can block a call for good.
	driverPatience = 5 * time.Second
)

// GPUs are the NVIDIA GPUs that an engine uses. A nil *GPUs is none.
type GPUs struct {
	Cards []nvml.GPU

	driver   *nvml.Library
	patience time.Duration
	turn     sync.Mutex // held while the driver is watched, so that a hung one costs one thread and no more
}

// OpenGPUs takes the first count of those that CUDA_VISIBLE_DEVICES leaves, or with 0 all of them.
// Its error is that of a driver which is there but broken.
func OpenGPUs(count int) (*GPUs, error) {
	driver, err := nvml.Open()
	if errors.Is(err, nvml.ErrNoDriver) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if len(driver.GPUs) == 0 {
		return nil, driver.Close()
	}
	return &GPUs{Cards: driver.First(count), driver: driver, patience: driverPatience}, nil
}

// Close lets go of the driver, unless that has hung.
func (g *GPUs) Close() {
	if g != nil && g.turn.TryLock() {
		_ = g.driver.Close()
	}
}

func (g *GPUs) describe(m *records.Machine) {
	if g == nil {
		return
	}
	for _, card := range g.Cards {
		described := records.GPU{Name: card.Name, MemoryMiB: int(card.MemoryBytes >> 20), DefaultWatts: card.DefaultWatts(), NVLinks: card.NVLinks()}
		if card.ComputeMajor > 0 {
			described.ComputeCapability = fmt.Sprintf("%d.%d", card.ComputeMajor, card.ComputeMinor)
		}
		m.GPUs = append(m.GPUs, described)
	}
	m.Driver = g.driver.DriverVersion
	if g.driver.CUDAVersion > 0 {
		m.CUDA = g.driver.CUDA()
	}
}

// Watch reads the GPUs now, at intervals, and once more in stop, which returns the worst that each reported.
// That is nil if the driver has stopped answering. engine is the pid that the engine's processes descend from, or 0.
func (g *GPUs) Watch(engine int) (stop func() []records.GPUState) {
	if g == nil || !g.turn.TryLock() {
		return func() []records.GPUState { return nil }
	}
	stopped, result := make(chan struct{}), make(chan []records.GPUState, 1)
	go func() {
		worst := make([]records.GPUState, len(g.Cards))
		for last := false; !last; {
			g.observe(worst, engine)
			select {
			case <-stopped:
				last = true
			case <-time.After(pollPeriod):
			}
		}
		g.observe(worst, engine)
		g.turn.Unlock()
		result <- worst
	}()
	return func() []records.GPUState {
		close(stopped)
		select {
		case worst := <-result:
			return worst
		case <-time.After(g.patience):
			return nil
		}
	}
}

func (g *GPUs) observe(worst []records.GPUState, engine int) {
	pids := make([][]int, len(g.Cards))
	for i, card := range g.Cards {
		now, w := card.State(), &worst[i]
		w.PeakMemoryMiB, w.PeakCelsius = max(w.PeakMemoryMiB, int(now.UsedBytes>>20)), max(w.PeakCelsius, now.Celsius)
		if limit := now.LimitWatts; limit > 0 {
			w.PowerLimitWatts = min(cmp.Or(w.PowerLimitWatts, limit), limit)
		}
		if now.Throttled != nil {
			w.Throttled = append(now.Throttled, w.Throttled...) // in this order it is never nil, which would be unknown
			slices.Sort(w.Throttled)
			w.Throttled = slices.Compact(w.Throttled)
		}
		pids[i] = now.Pids
	}
	for i, count := range others(pids, engine, SeesAllProcesses()) {
		if count != nil {
			worst[i].OtherProcesses = new(max(*count, records.OrZero(worst[i].OtherProcesses)))
		}
	}
}
