package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine/drivers"
	"github.com/assaybench/assay/measure/internal/meter"
)

// What one cell's trace and record can hold within their size limits.
const (
	maxRequestsPerAttempt = 20_000
	maxTokensPerAttempt   = 2_000_000
)

// ErrNoEngine is the error of a plan that is sound, but names neither a model nor a URL.
var ErrNoEngine = errors.New("there is nothing to measure; give --model (a path or a Hugging Face name), or --url for a running engine")

// Validate checks what no single key can, without starting or fetching anything.
// An error about a key from a file begins with its line.
func (p *Plan) Validate() error {
	w, most := p.Workload, slices.Max(append([]int{0}, p.Workload.Users...))
	switch {
	case most*w.Samples > maxRequestsPerAttempt:
		return p.at("users", fmt.Errorf("%d users x %d samples is over the limit of %d requests in a cell; lower --users or --samples", most, w.Samples, maxRequestsPerAttempt))
	case most*w.Samples*w.OutputTokens > maxTokensPerAttempt:
		return p.at("output_tokens", fmt.Errorf("%d users x %d samples x %d output tokens is over the limit of %d tokens in a cell; lower one of them",
			most, w.Samples, w.OutputTokens, maxTokensPerAttempt))
	case p.Remote && p.Engine.URL == "":
		return p.at("remote", errors.New("remote is for an engine that is attached to; add --url, or drop it"))
	}
	if err := drivers.Validate(p.DriverName(), p.Engine); err != nil {
		return p.at(p.refusedKey(err), err)
	}
	power := meter.Config{
		Hwmon: p.Power.Hwmon, HwmonBoundary: p.Power.HwmonBoundary, WallCommand: p.Power.WallCommand, WallURL: p.Power.WallURL, WallField: p.Power.WallField,
	}
	if err := power.Validate(); err != nil {
		return p.at("power", err)
	}
	if p.Engine.Model == "" && p.Engine.URL == "" {
		return ErrNoEngine
	}
	return nil
}

// refusedKey finds the setting of the file that gets the same refusal alone.
func (p *Plan) refusedKey(refusal error) string {
	for _, key := range slices.Sorted(maps.Keys(p.fromFile)) {
		alone := New()
		alone.Engine.URL = p.Engine.URL
		if strings.HasPrefix(key, "set.") && alone.Set(key, p.fromFile[key].values...) == nil {
			if err := drivers.Validate(p.DriverName(), alone.Engine); err != nil && err.Error() == refusal.Error() {
				return key
			}
		}
	}
	return "engine"
}

func (p *Plan) at(key string, err error) error {
	if entry, ok := p.fromFile[key]; ok {
		return fmt.Errorf("%s:%d: %w", p.file, entry.line, err)
	}
	return err
}
