package pyserver

import (
	"cmp"
	"context"
	_ "embed" // the probe
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/internal/textfile"
)

// An Install is an engine's Python package, as far as it can be known without importing it.
// A fork that is no such package has at most a version.
type Install struct {
	Version string
	Backend string // "cuda", "rocm", "cpu", or "" if unknown

	folder string
	sha256 string // of its code, unless an image's digest covers that
}

//go:embed probe.py
var probe string

var probeLine = regexp.MustCompile(`(?m)^assay-probe (.+)$`) // an image may print a banner

// Find is the engine on this machine, if there is one.
func (d *Dialect) Find(ctx context.Context) (engine.Installed, error) {
	gpus, _ := runner.ChooseGPUs(0, 0) // a broken driver is no fault of the engine's
	program, err := runner.Find(ctx, d.Kind, engine.Spec{}, gpus)
	if errors.Is(err, runner.ErrNotFound) {
		return engine.Installed{}, nil
	}
	if err != nil {
		return engine.Installed{}, err
	}
	install, err := d.inspect(ctx, program)
	return engine.Installed{Path: program.Path, Version: install.Version, Backend: install.Backend}, err
}

func (d *Dialect) inspect(ctx context.Context, program *runner.Program) (install Install, err error) {
	var found struct {
		Version string `json:"version"`
		Folder  string `json:"folder"`
		CUDA    string `json:"cuda"`
		HIP     string `json:"hip"`
		Torch   bool   `json:"torch"`
	}
	out, _ := program.Output(ctx, runner.Command{Program: interpreter(program), Args: []string{"-c", probe, d.Package}})
	if match := probeLine.FindStringSubmatch(out); match != nil {
		_ = json.Unmarshal([]byte(match[1]), &found) // it stays unknown
	}
	if found.Version == "" {
		found.Version = d.askVersion(ctx, program)
	}
	install.Version, install.folder = redact.Version(found.Version), found.Folder
	switch gpus := program.GPUs; {
	case found.HIP != "":
		install.Backend = "rocm"
	case len(gpus.Cards) == 0:
		install.Backend = "cpu"
	case found.Torch && found.CUDA == "", strings.HasSuffix(found.Version, "cpu"):
		return install, fmt.Errorf("%s is built for the CPU, and this machine has an NVIDIA GPU; give a CUDA build with --engine-path or --image, "+
			"or empty CUDA_VISIBLE_DEVICES to measure the CPU on purpose", program.Path)
	default:
		install.Backend, err = "cuda", gpus.CheckCUDA(found.CUDA, program.Path)
	}
	return install, cmp.Or(ctx.Err(), err)
}

// askVersion is for a program whose package was not found, such as a wrapper script. It is slow: the engine is imported.
func (d *Dialect) askVersion(ctx context.Context, program *runner.Program) string {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	out, _ := program.Output(ctx, runner.Command{Args: []string{cmp.Or(d.AskVersion, "--version")}})
	// Alone on its line or after the engine's name, since banners give the versions of CUDA and PyTorch too.
	name := strings.ReplaceAll(d.Package, "_", ".")
	if match := regexp.MustCompile(`(?mi)(?:^|` + name + ` (?:version:? )?)v?(\d+\.\d+[\w.+-]*)(?: \(.*\))?$`).FindStringSubmatch(out); match != nil {
		return match[1]
	}
	return ""
}

// interpreter is the Python that runs a program: the one on its first line, else the one beside it.
func interpreter(program *runner.Program) string {
	if program.Contained() {
		return "python3"
	}
	script, _ := textfile.Read(program.Path, 64<<10) // a binary has no such line
	first, _, _ := strings.Cut(string(script), "\n")
	for word := range strings.FieldsSeq(strings.TrimPrefix(first, "#!")) {
		if strings.HasPrefix(filepath.Base(word), "python") {
			return word
		}
	}
	path, _ := filepath.EvalSymlinks(program.Path)
	return filepath.Join(filepath.Dir(path), "python3")
}

// hashPackage covers what tells a fork from upstream. The program itself is a few lines that pip wrote.
func hashPackage(ctx context.Context, folder string) (string, error) {
	var code []string
	err := fs.WalkDir(os.DirFS(folder), ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && slices.Contains([]string{".py", ".so", ".cu", ".cuh", ".cubin"}, filepath.Ext(file)) {
			code = append(code, file)
		}
		return err
	})
	if err != nil {
		return "", err
	}
	return runner.HashFiles(ctx, folder, code)
}
