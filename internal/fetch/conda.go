package fetch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/assaybench/assay/internal/child"
)

// conda drives micromamba, mamba or conda, through the options that all three share.
type conda struct {
	program string
	root    string // holds envs and pkgs
}

// An archive is a package file that the tool has yet to download.
type archive struct {
	File string `json:"fn"`
	Size int64  `json:"size"`
}

// A report is what the tool prints with --json.
type report struct {
	Actions struct {
		Fetch []archive `json:"FETCH"`
	} `json:"actions"`
	Message string `json:"message"` // conda's account of a failure
	Log     []struct {
		Level   string `json:"level"`
		Message string `json:"message"`
	} `json:"log_history"` // mamba's
}

func (c conda) plan(ctx context.Context, p Package, prefix string) ([]archive, error) {
	r, err := c.create(ctx, p, prefix, "--dry-run")
	return r.Actions.Fetch, err
}

func (c conda) create(ctx context.Context, p Package, prefix string, options ...string) (report, error) {
	// Not --quiet: with it, mamba gives no reason for a failure.
	args := []string{"create", "--yes", "--json", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	cmd := exec.Command(c.program, slices.Concat(args, options, p.specs())...)
	// CONDA_PKGS_DIRS is parsed as a list, so it is relative: the cache's path may hold a comma.
	cmd.Dir = c.root
	cmd.Env = slices.Concat(cmd.Environ(), []string{"CONDA_PKGS_DIRS=pkgs", "MAMBA_ROOT_PREFIX=" + c.root}, p.variables())
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr

	// The tool dies at once with us, as our lock does.
	proc, err := child.Start(cmd, syscall.SIGKILL)
	if err != nil {
		return report{}, fmt.Errorf("%w; install micromamba afresh", err)
	}
	select {
	case <-proc.Done():
	case <-ctx.Done():
		proc.Stop(0)
		return report{}, ctx.Err()
	}
	var r report
	// conda's report follows notes of progress, each ended by a NUL. An unreadable one costs only the size or the reason.
	out := stdout.Bytes()
	_ = json.Unmarshal(out[bytes.LastIndexByte(out, 0)+1:], &r)
	if err := proc.Err(); err != nil {
		reason := cmp.Or(oneLine(r.failure()), oneLine(stderr.String()), err.Error())
		return r, fmt.Errorf("%s: %s; check that this machine can reach conda-forge, or carry a cache here with `assay fetch`", filepath.Base(c.program), reason)
	}
	return r, nil
}

func (r report) failure() string {
	for _, entry := range r.Log {
		if entry.Level == "error" || entry.Level == "critical" {
			return entry.Message
		}
	}
	return r.Message
}

// oneLine flattens and shortens a tool's message, which may be a drawing of a dependency tree.
func oneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r <= ' ' || strings.ContainsRune("│├└─", r) })
	line := []rune(strings.TrimSuffix(strings.Join(words, " "), "."))
	if len(line) > 300 {
		return string(line[:300]) + "..."
	}
	return string(line)
}

// watch shows progress until stop is called. The tools report none to a pipe, so it watches the archives grow.
func (c conda) watch(archives []archive, name string, progress io.Writer) (stop func()) {
	var total int64
	wanted := map[string]int64{}
	for _, a := range archives {
		wanted[a.File] = a.Size
		total += a.Size
	}
	if total == 0 || progress == nil {
		return func() {}
	}
	if len(archives) > 1 {
		name = fmt.Sprintf("%s in %d packages", name, len(archives))
	}
	m := newMeter(progress, name, total, 0)
	quit := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer m.close()
		for last := false; !last; {
			select {
			case <-quit:
				last = true
			case <-time.After(250 * time.Millisecond):
			}
			m.set(min(c.downloaded(wanted), total))
		}
	})
	return func() {
		close(quit)
		watcher.Wait()
	}
}

// downloaded adds up what has arrived of the wanted archives. Some versions of mamba keep them in subfolders.
func (c conda) downloaded(wanted map[string]int64) (sum int64) {
	_ = filepath.WalkDir(filepath.Join(c.root, "pkgs"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		if entry.IsDir() {
			if _, err := os.Stat(filepath.Join(path, "info")); err == nil {
				return fs.SkipDir // an unpacked package
			}
		} else if info, err := entry.Info(); err == nil {
			sum += min(info.Size(), wanted[strings.TrimSuffix(entry.Name(), ".partial")])
		}
		return nil
	})
	return sum
}
