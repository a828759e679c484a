// Package meter reads power sensors and records their readings over time.
//
// It reports what a sensor said or an error: never an estimate, a partial sum
// or a zero for "unknown". Turning readings into figures is left to the standard.
package meter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"
)

// A Meter measures one boundary, with its devices summed.
type Meter interface {
	Info() Info
	// Read returns within a few seconds, whatever the sensor does.
	Read(ctx context.Context) (Reading, error)
	Close() error
}

// Info describes a meter.
type Info struct {
	Source   string // nvml, rapl, hwmon, command or http
	Boundary string // gpu, cpu-package or wall
	Devices  int
	Period   time.Duration // how often to poll
}

// A Reading is a meter's state at one moment. HasPower and HasEnergy are the
// same in every reading of a meter.
type Reading struct {
	Milliwatts          int64
	Millijoules         int64 // since the meter was opened; never decreases
	HasPower, HasEnergy bool
}

// Config says where the engine runs and which meters the user asked for.
type Config struct {
	GPU  bool // the engine runs on this machine's NVIDIA GPUs: try NVML
	GPUs int  // on how many of the visible ones, counted from the first; 0 is all
	CPU  bool // the engine runs on this machine: try RAPL

	Hwmon         string // a power*_input, power*_average or energy*_input file, or a device name
	HwmonBoundary string // what that sensor measures; required with it

	WallCommand []string // prints watts; run without a shell
	WallURL     string   // serves JSON
	WallField   string   // the dotted path to watts in it, such as "meters.0.power"

	sysfs string // replaces /sys in tests
}

const (
	wall       = "wall"
	gpu        = "gpu"
	cpuPackage = "cpu-package"
)

var widestFirst = []string{wall, gpu, cpuPackage}

// Open returns at most one meter per boundary, widest first, each read once.
// A meter that the user asked for wins its boundary, and is an error if it
// cannot be read. An automatic one is left out: silently if it is absent, and
// with a note for the user if it is present but unreadable.
func Open(ctx context.Context, c Config) (meters []Meter, notes []string, err error) {
	if err := c.Validate(); err != nil {
		return nil, nil, err
	}
	if c.sysfs == "" {
		c.sysfs = "/sys"
	}
	for _, s := range []struct {
		wanted, automatic bool
		boundary          string
		open              func(Config) (*sensor, error) // nil, nil when absent
	}{
		{len(c.WallCommand) > 0, false, wall, openCommand},
		{c.WallURL != "", false, wall, openHTTP},
		{c.Hwmon != "", false, c.HwmonBoundary, openHwmon},
		{c.GPU, true, gpu, openNVML},
		{c.CPU, true, cpuPackage, openRAPL},
	} {
		if !s.wanted || slices.ContainsFunc(meters, func(m Meter) bool { return m.Info().Boundary == s.boundary }) {
			continue
		}
		m, err := s.open(c)
		if m != nil {
			if _, err = m.Read(ctx); err == nil {
				meters = append(meters, m)
				continue
			}
			_ = m.Close()
		}
		switch {
		case err == nil:
		case s.automatic && ctx.Err() == nil:
			notes = append(notes, fmt.Sprintf("%s energy is not measured: %v", s.boundary, err))
		default:
			for _, m := range meters {
				_ = m.Close()
			}
			return nil, nil, err
		}
	}
	slices.SortFunc(meters, func(a, b Meter) int {
		return slices.Index(widestFirst, a.Info().Boundary) - slices.Index(widestFirst, b.Info().Boundary)
	})
	return meters, notes, nil
}

// Validate checks that the settings go together, without reading anything.
func (c Config) Validate() error {
	command, url := len(c.WallCommand) > 0, c.WallURL != ""
	switch {
	case command && url:
		return errors.New("two wall meters are set; keep either power.wall_command (--wall-command) or power.wall_url (--wall-url)")
	case url && c.WallField == "":
		return errors.New("the wall meter's URL needs the JSON field that holds watts; set power.wall_field (--wall-field), such as StatusSNS.ENERGY.Power")
	case !url && c.WallField != "":
		return errors.New("power.wall_field (--wall-field) has no URL to read; set power.wall_url (--wall-url)")
	case c.Hwmon == "" && c.HwmonBoundary != "":
		return errors.New("power.hwmon_boundary (--hwmon-boundary) has no sensor to describe; set power.hwmon (--hwmon)")
	case c.Hwmon != "" && !slices.Contains(widestFirst, c.HwmonBoundary):
		return errors.New("a hwmon sensor does not say what it measures; set power.hwmon_boundary (--hwmon-boundary) to gpu, cpu-package or wall")
	case c.HwmonBoundary == wall && (command || url):
		return errors.New("two wall meters are set; remove power.hwmon (--hwmon) or the other one")
	}
	return nil
}

const readTimeout = 5 * time.Second

var errTimeout = fmt.Errorf("no answer within %v", readTimeout)

// A sensor is a Meter made from a function that need not be safe for
// concurrent use, nor ever return: a driver can block a read for good.
type sensor struct {
	info    Info
	read    func(context.Context) (Reading, error)
	release func() error      // may be nil
	explain func(error) error // adds the meter's name and the next step
	turn    chan struct{}     // held during a read or release; capacity 1
	closed  bool              // guarded by turn
}

func newSensor(info Info, read func(context.Context) (Reading, error), explain func(error) error) *sensor {
	return &sensor{info: info, read: read, explain: explain, turn: make(chan struct{}, 1)}
}

func (s *sensor) Info() Info { return s.info }

func (s *sensor) Read(ctx context.Context) (Reading, error) {
	r, err := s.inTurn(ctx, s.read)
	if err != nil {
		return Reading{}, s.explain(err)
	}
	return r, nil
}

func (s *sensor) Close() error {
	_, err := s.inTurn(context.Background(), func(context.Context) (Reading, error) {
		s.closed = true
		if s.release == nil {
			return Reading{}, nil
		}
		return Reading{}, s.release()
	})
	if errors.Is(err, os.ErrClosed) {
		return nil
	}
	return err
}

// inTurn runs f alone and gives up on it after readTimeout. An abandoned f
// keeps the turn, so a hung sensor costs one thread and no more.
func (s *sensor) inTurn(ctx context.Context, f func(context.Context) (Reading, error)) (Reading, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, readTimeout, errTimeout)
	defer cancel()
	select {
	case s.turn <- struct{}{}:
	case <-ctx.Done():
		return Reading{}, context.Cause(ctx)
	}
	var r Reading
	err := os.ErrClosed
	done := make(chan struct{})
	go func() {
		if !s.closed {
			r, err = f(ctx)
		}
		<-s.turn
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return Reading{}, context.Cause(ctx)
	}
	return r, err
}
