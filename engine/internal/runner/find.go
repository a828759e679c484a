package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/filehash"
	"github.com/assaybench/assay/records"
)

// ErrNotFound is wrapped by [Find] when nobody named a program and there is none on this machine.
var ErrNotFound = errors.New("it is not on PATH")

// usualFolders are searched after PATH, which a service or a bare SSH command may have cut short.
var usualFolders = []string{"/usr/local/bin", "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/opt/llama.cpp/bin"}

// A Kind is what a driver knows of its program before finding it.
type Kind struct {
	Program  string // such as "llama-server"
	Variable string // may hold its path, such as ASSAY_LLAMA_SERVER
	// Own has the prefixes of the engine's own variables. They are not inherited,
	// since they would be settings that no record shows.
	Own []string
}

// NoteIgnored names the engine's own variables that the operator has exported in vain.
func (k Kind) NoteIgnored(spec engine.Spec) {
	var names []string
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); hasPrefix(name, k.Own) && !slices.ContainsFunc(spec.Settings.Env, func(v string) bool { return strings.HasPrefix(v, name+"=") }) {
			names = append(names, name)
		}
	}
	if len(names) > 0 && spec.Progress != nil {
		fmt.Fprintf(spec.Progress, "Note: the engine does not inherit %s, which no record would show. Give its settings with --set.\n", strings.Join(names, ", "))
	}
}

// Find takes the image or the program that the operator named, else one on this machine.
func Find(ctx context.Context, kind Kind, spec engine.Spec, gpus GPUs) (*Program, error) {
	p := &Program{GPUs: gpus, kind: kind, settings: spec.Settings, secrets: spec.Secrets()}
	if spec.Image != "" {
		var err error
		if p.image, err = openImage(ctx, spec.Image, cmp.Or[io.Writer](spec.Progress, io.Discard)); err != nil {
			return nil, err
		}
		p.Path = cmp.Or(spec.Path, p.image.pathOf(kind.Program))
		return p, p.GPUs.CheckCUDA(p.image.cuda, "the image "+p.image.name)
	}
	named := cmp.Or(spec.Path, os.Getenv(kind.Variable))
	places := []string{named, filepath.Join(named, kind.Program), filepath.Join(named, "bin", kind.Program)}
	if named == "" {
		places = []string{kind.Program}
		for _, folder := range usualFolders {
			places = append(places, filepath.Join(folder, kind.Program))
		}
	}
	for _, place := range places {
		if path, err := exec.LookPath(place); err == nil {
			p.Path, err = filepath.Abs(path)
			return p, err
		}
	}
	if named == "" {
		return nil, fmt.Errorf("there is no %s: %w", kind.Program, ErrNotFound)
	}
	return nil, fmt.Errorf("%s is not a program; give the path of %s with --engine-path", named, kind.Program)
}

// Contained reports whether the program is in an image.
func (p *Program) Contained() bool { return p.image != nil }

// Identify returns a build with the image's digest, or else the program's hash.
func (p *Program) Identify(ctx context.Context) (build records.EngineBuild, err error) {
	if p.image != nil {
		return records.EngineBuild{Image: p.image.name, ImageDigest: p.image.digest}, nil
	}
	build.BinarySHA256, err = filehash.SHA256(ctx, p.Path, io.Discard)
	return build, err
}
