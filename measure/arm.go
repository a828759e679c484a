package measure

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/drivers"
	"github.com/assaybench/assay/measure/internal/meter"
	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// An arm is one setup of a run, and what the run has learnt of it.
type arm struct {
	name   string // "" if it is the only one
	plan   *plan.Plan
	setup  records.Setup
	driver engine.Driver
	host   *host
	meters []meter.Meter
	notes  []string

	lastFailed bool                   // its latest cell did
	prompts    map[int]records.Prompt // by context, once sized
	pace       pace
}

// openArms identifies every arm before any is measured, so that a mistake in the last costs no time.
func (r *Run) openArms(ctx context.Context, plans []*plan.Plan, progress io.Writer) error {
	for i, p := range plans {
		a := &arm{plan: p, prompts: map[int]records.Prompt{}}
		if r.arms = append(r.arms, a); len(plans) > 1 {
			a.name = r.workload.Arms[i].Name
		}
		if err := a.open(ctx, r.workload, progress); err != nil {
			return a.blame(err)
		}
		if first := slices.IndexFunc(r.arms, func(o *arm) bool { return o.host.sameMemory(a.host) }); first < i {
			a.host.twin = r.arms[first].host
		}
		if i < len(r.workload.Arms) {
			described, err := records.EncodeArtifact(new(a.setup))
			if err != nil {
				return a.blame(err)
			}
			r.workload.Arms[i].SetupSHA256 = records.Digest(described)
		}
	}
	return nil
}

func (a *arm) open(ctx context.Context, workload records.Plan, progress io.Writer) (err error) {
	p, spec := a.plan, a.plan.Engine
	spec.Progress, spec.Timeout, spec.Uncached = progress, time.Duration(workload.TimeoutMicros)*time.Microsecond, standard.InRounds(workload.Suite)
	if a.driver, err = drivers.Open(ctx, p.DriverName(), spec); err != nil {
		return err
	}
	description := a.driver.Describe()
	description.Remote = description.Remote || p.Remote
	if fields := description.Build.RequestFields; spec.Uncached && !slices.Contains(fields, engine.CachePrompt) && !slices.Contains(fields, engine.CacheSalt) {
		description.Doubts = append(description.Doubts, engine.Doubt{
			Code:    "cache-stays-on",
			Message: fmt.Sprintf("%s cannot be asked to skip its prompt cache, and every round repeats the prompts.", description.Build.Name),
			Remedy:  "If later rounds answer much sooner than the first, turn its cache off, or use --suite batch --users 1.",
		})
	}
	a.host = openHost(ctx, description)
	a.setup = describeSetup(p, description, a.host.machine)
	a.meters, a.notes, err = meter.Open(ctx, meter.Config{
		GPU: len(a.setup.Machine.GPUs) > 0, GPUs: description.GPUs, CPU: !description.Remote,
		Hwmon: p.Power.Hwmon, HwmonBoundary: p.Power.HwmonBoundary,
		WallCommand: p.Power.WallCommand, WallURL: p.Power.WallURL, WallField: p.Power.WallField,
	})
	return err
}

// blame names the arm in an error, where there are several.
func (a *arm) blame(err error) error {
	if a.name == "" {
		return err
	}
	return fmt.Errorf("the arm %q: %w", a.name, err)
}

func (a *arm) close() {
	for _, m := range a.meters {
		m.Close()
	}
	a.host.close()
}
