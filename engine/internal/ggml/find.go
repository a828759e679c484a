package ggml

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/fetch"
)

// A Source is where an engine's program comes from.
type Source struct {
	runner.Kind
	// Pinned is the build to install for these GPUs, or for none.
	Pinned func(runner.GPUs) (fetch.Package, error)
	// Otherwise says what to do if it cannot be installed.
	Otherwise string
}

// Find gives inspect the program that the operator named, else one on this machine, else the pinned one with its package.
// An error of inspect's makes a program unusable. Without install, it is no error that the pinned one is not here.
func (s Source) Find(ctx context.Context, spec engine.Spec, gpus runner.GPUs, install bool, inspect func(engine.Spec, *fetch.Package) error) error {
	unusable := inspect(spec, nil)
	if named := cmp.Or(spec.Image, spec.Path, os.Getenv(s.Variable)); unusable == nil || named != "" || ctx.Err() != nil {
		return unusable
	}
	if errors.Is(unusable, runner.ErrNotFound) {
		unusable = nil
	} else {
		fmt.Fprintf(spec.Progress, "Passing over the %s on this machine: %v\n", s.Program, unusable)
	}

	pkg, err := s.Pinned(gpus)
	if err != nil {
		return err
	}
	if !install && fetch.Installed(pkg) == "" {
		return unusable
	}
	prefix, err := fetch.Install(ctx, pkg, spec.Progress)
	if err != nil {
		return fmt.Errorf("%w, or %s", err, s.Otherwise)
	}
	spec.Path = filepath.Join(prefix, "bin", s.Program)
	return inspect(spec, &pkg)
}

// PackageName is how a setup names a build that Assay installed.
func PackageName(p fetch.Package) string {
	return strings.TrimSpace("conda-forge " + p.Name + " " + p.Version + " " + strings.TrimSuffix(p.Build, "*"))
}
