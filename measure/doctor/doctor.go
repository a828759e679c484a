// Package doctor says what this machine offers a run, and what would spoil one. It installs and downloads nothing.
package doctor

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/drivers"
	"github.com/assaybench/assay/internal/dirs"
	"github.com/assaybench/assay/measure/internal/bandwidth"
	"github.com/assaybench/assay/measure/internal/machine"
	"github.com/assaybench/assay/measure/internal/meter"
	"github.com/assaybench/assay/records"
)

// A Report is for the operator. Unlike evidence, it holds paths. What is unknown is left out.
type Report struct {
	Machine    records.Machine   `json:"machine"` // with every visible GPU
	Governor   string            `json:"cpu_governor,omitzero"`
	GPUs       []GPU             `json:"gpus"` // in the order of the machine's
	Bandwidth  records.Bandwidth `json:"bandwidth,omitzero"`
	Meters     []Meter           `json:"meters"` // those that need no setting
	Engines    []Program         `json:"engines"`
	Containers Program           `json:"container_runtime"`
	Doubts     []engine.Doubt    `json:"doubts"`
}

// GPU is what one is doing now.
type GPU struct {
	Index       int      `json:"index"` // as nvidia-smi numbers it
	UsedMiB     *int     `json:"used_memory_mib,omitzero"`
	Celsius     int      `json:"celsius,omitzero"`
	LimitWatts  int      `json:"power_limit_w,omitzero"`
	BusyPercent *int     `json:"busy_percent,omitzero"`
	Throttled   []string `json:"throttled,omitzero"`
}

// A Meter can be read.
type Meter struct {
	Source   string `json:"source"`
	Boundary string `json:"boundary"`
	Devices  int    `json:"devices"`
}

// A Program has neither a path nor a problem if this machine lacks it.
type Program struct {
	Name        string `json:"name,omitzero"`
	Path        string `json:"path,omitzero"`
	Version     string `json:"version,omitzero"`
	Backend     string `json:"backend,omitzero"`
	Problem     string `json:"problem,omitzero"`     // why it cannot be used
	Installable bool   `json:"installable,omitzero"` // by a run that needs it
}

// Options add to an examination.
type Options struct {
	// Bandwidth has it measured, which takes memory and loads every GPU for a moment.
	Bandwidth bool
}

// Examine takes the working folder for that of the run. Its only error is that of ctx.
func Examine(ctx context.Context, o Options) (*Report, error) {
	r := &Report{}
	gpus, err := machine.OpenGPUs(0)
	if err != nil {
		r.Doubts = append(r.Doubts, machine.DoubtOf("gpu-driver", err.Error()))
	}
	defer gpus.Close()
	// The load comes first, since all that follows adds to it.
	r.observe(ctx, gpus)
	if o.Bandwidth {
		if r.Bandwidth, err = bandwidth.Measure(ctx, gpus); err != nil {
			r.Doubts = append(r.Doubts, engine.Doubt{
				Code: "no-bandwidth", Message: "Memory bandwidth cannot be measured: " + err.Error() + ".", Remedy: "A run goes on without it.",
			})
		}
	}
	r.findMeters(ctx, gpus != nil)
	r.findPrograms(ctx)
	return r, ctx.Err()
}

func (r *Report) observe(ctx context.Context, gpus *machine.GPUs) {
	now := machine.Observe(ctx, machine.Describe(ctx, gpus, nil), gpus)
	now.AddDisk(".", machine.RunFolder)
	if cache, err := dirs.Cache(); err == nil {
		now.AddDisk(cache, machine.Cache)
	}
	r.Machine, r.Governor, r.Doubts = now.Machine, now.Governor, append(r.Doubts, now.Doubts()...)
	for _, g := range now.GPUs {
		gpu := GPU{Index: g.Index, Celsius: g.Celsius, LimitWatts: g.LimitWatts, BusyPercent: g.BusyPercent, Throttled: g.Throttled}
		// The call that gave its total a moment ago also gives its use, so with a total 0 is a reading.
		if g.UsedBytes > 0 || g.MemoryBytes > 0 {
			gpu.UsedMiB = new(int(g.UsedBytes >> 20))
		}
		r.GPUs = append(r.GPUs, gpu)
	}
}

func (r *Report) findMeters(ctx context.Context, gpu bool) {
	meters, notes, _ := meter.Open(ctx, meter.Config{GPU: gpu, CPU: true}) // only a meter that was named can fail it
	for _, m := range meters {
		info := m.Info()
		r.Meters = append(r.Meters, Meter{info.Source, info.Boundary, info.Devices})
		_ = m.Close()
	}
	for _, note := range notes {
		r.Doubts = append(r.Doubts, machine.DoubtOf("meter-unreadable", "the "+note))
	}
}

// findPrograms asks all at once, since each may take seconds to answer.
func (r *Report) findPrograms(ctx context.Context) {
	names := drivers.Names()
	found, errs := make([]engine.Installed, len(names)), make([]error, len(names))
	var finding sync.WaitGroup
	for i, name := range names {
		finding.Go(func() { found[i], errs[i] = drivers.Find(ctx, name) })
	}
	path, err := drivers.FindContainerRuntime(ctx)
	r.Containers = Program{Path: path, Problem: problem(err)}
	finding.Wait()
	for i, e := range found {
		if !errors.Is(errs[i], errors.ErrUnsupported) {
			r.Engines = append(r.Engines, Program{names[i], e.Path, e.Version, e.Backend, problem(errs[i]), drivers.Installs(names[i])})
			r.Doubts = slices.Concat(r.Doubts, e.Doubts)
		}
	}
}

func problem(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
