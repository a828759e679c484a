// Package drivers lists the engines that Assay can drive.
package drivers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/engine/llamacpp"
	"github.com/assaybench/assay/engine/openai"
)

type driver struct {
	open     func(context.Context, engine.Spec) (engine.Driver, error)
	validate func(engine.Spec) error
}

var all = map[string]driver{
	"llama.cpp": {llamacpp.Open, llamacpp.Validate},
	"openai":    {openai.Open, openai.Validate},
}

// Names lists the engines, sorted.
func Names() []string { return slices.Sorted(maps.Keys(all)) }

// Known returns an error that lists the engines unless name is one of them.
func Known(name string) error {
	if _, ok := all[name]; !ok {
		return fmt.Errorf("there is no engine %q; choose one of %s; openai attaches to any compatible URL", name, strings.Join(Names(), ", "))
	}
	return nil
}

// Validate checks that an engine takes what the spec asks of it, without starting or fetching anything.
func Validate(name string, spec engine.Spec) error {
	if err := Known(name); err != nil {
		return err
	}
	return cmp.Or(all[name].validate(spec), settings.CheckTogether(spec.Settings))
}

// Open finds and identifies an engine and its model, downloading what is missing.
func Open(ctx context.Context, name string, spec engine.Spec) (engine.Driver, error) {
	if err := Validate(name, spec); err != nil {
		return nil, err
	}
	return all[name].open(ctx, spec)
}
