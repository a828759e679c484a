package fetch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/internal/dirs"
)

// A Package is a conda-forge package, with whatever else decides what gets installed.
type Package struct {
	Name, Version string
	Build         string   // a glob, such as "cpu_*"; optional
	With          []string // further specs to install beside it
	Env           []string // for the solver, such as CONDA_OVERRIDE_CUDA=12.9
	Immovable     bool     // it works only where it was installed, so a cache that has moved installs it again
	Arch          string   // as Go names it, for a Linux machine of another architecture
}

// completeMark is written into a prefix last, and holds its path.
// A prefix cannot be built aside and renamed, since that path may be in its files too.
const completeMark = ".assay-complete"

// Program returns the path of the program name: the one on PATH, or else the one that p installs.
func Program(ctx context.Context, name string, p Package, progress io.Writer) (path string, err error) {
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	prefix, err := Install(ctx, p, progress)
	if err != nil {
		return "", fmt.Errorf("%w, or put %s on PATH", err, name)
	}
	if path, err = exec.LookPath(filepath.Join(prefix, "bin", name)); err != nil {
		return "", fmt.Errorf("%s in %s has no program %s; delete that folder, or put %[3]s on PATH", p.title(), prefix, name)
	}
	return path, nil
}

// Install installs p into Assay's cache, and returns the folder that holds its bin and lib.
// Once it has succeeded it needs neither the network nor a conda tool.
func Install(ctx context.Context, p Package, progress io.Writer) (prefix string, err error) {
	cache, err := dirs.Cache()
	if err != nil {
		return "", err
	}
	root := filepath.Join(cache, "conda")
	prefix = filepath.Join(root, "envs", p.folder())
	if !p.installedIn(prefix) {
		if err := install(ctx, p, root, prefix, progress); err != nil {
			return "", fmt.Errorf("cannot install %s from conda-forge: %w", p.title(), err)
		}
	}
	return prefix, nil
}

// Installed returns what [Install] would if p is in the cache already, and else "".
func Installed(p Package) (prefix string) {
	cache, err := dirs.Cache()
	if prefix = filepath.Join(cache, "conda", "envs", p.folder()); err != nil || !p.installedIn(prefix) {
		return ""
	}
	return prefix
}

func (p Package) installedIn(prefix string) bool {
	origin, err := os.ReadFile(filepath.Join(prefix, completeMark))
	if err != nil || !p.Immovable {
		return err == nil
	}
	then, errThen := os.Stat(string(origin))
	now, errNow := os.Stat(prefix)
	return errThen == nil && errNow == nil && os.SameFile(then, now)
}

func install(ctx context.Context, p Package, root, prefix string, progress io.Writer) error {
	// One lock serves all packages, since they share the tool's cache of archives.
	held, err := lock(ctx, filepath.Join(root, "lock"), p.title(), progress)
	if err != nil {
		return err
	}
	defer held.Close()
	if p.installedIn(prefix) {
		return nil
	}
	// The mark goes first, so that a half-deleted prefix does not bear it.
	_ = os.Remove(filepath.Join(prefix, completeMark))
	if err := os.RemoveAll(prefix); err != nil {
		return err
	}
	program, err := findConda(ctx, root, progress)
	if err != nil {
		return err
	}
	say(progress, "Installing %s from conda-forge into %s", p.title(), prefix)
	tool := conda{program: program, root: root}
	archives, err := tool.plan(ctx, p, prefix)
	if err != nil {
		return err
	}
	stop := tool.watch(archives, p.title(), progress)
	_, err = tool.create(ctx, p, prefix)
	stop()
	if err != nil {
		return err
	}
	syscall.Sync() // the mark must not reach the disk before the files do
	return atomicfile.Write(filepath.Join(prefix, completeMark), []byte(prefix), 0o644)
}

func (p Package) title() string { return strings.TrimSpace(p.Name + " " + p.Version) }

func (p Package) variables() []string {
	if p.Arch == "" || p.Arch == runtime.GOARCH {
		return p.Env
	}
	return append([]string{"CONDA_SUBDIR=" + map[string]string{"amd64": "linux-64", "arm64": "linux-aarch64"}[p.Arch]}, p.Env...)
}

func (p Package) specs() []string {
	spec := p.Name
	if p.Build != "" {
		spec += "=" + cmp.Or(p.Version, "*") + "=" + p.Build
	} else if p.Version != "" {
		spec += "=" + p.Version
	}
	return append([]string{spec}, p.With...)
}

// folder differs whenever the files might, so that unlike machines can share a cache.
func (p Package) folder() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %s/%s", p.specs(), p.Env, runtime.GOOS, cmp.Or(p.Arch, runtime.GOARCH)))
	return fmt.Sprintf("%s-%s-%x", p.Name, strings.Trim(p.Version, ".*"), sum[:4])
}
