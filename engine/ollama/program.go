package ollama

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/redact"
)

// A program is an ollama, as it describes itself.
type program struct {
	*runner.Program
	version   version
	pkg       string        // if Assay installed it
	devices   []ggml.Device // that the run will use; none means the CPU
	libraries []string      // its own; none for an image
}

// A server is a private Ollama. Its folder goes when it does.
type server struct {
	*engine.Endpoint
	process *engine.Process
	models  string
}

func (p *program) backend() string { return ggml.Backend(p.devices) }

// inspect starts a server with no model, since only a server says which GPUs it can use.
// With NVIDIA GPUs it sees them, or this is an error: never silently the CPU.
func inspect(ctx context.Context, spec engine.Spec, gpus runner.GPUs) (*program, *server, error) {
	found, err := runner.Find(ctx, kind, spec, gpus)
	if err != nil {
		return nil, nil, err
	}
	p, title := &program{Program: found}, cmp.Or(spec.Image, found.Path)
	idle, err := p.serve(ctx, &store{}, ggml.Variables(spec.Settings), os.DevNull)
	if err != nil {
		// Not wrapped: this is no fault for a trace.
		return nil, nil, cmp.Or(ctx.Err(), fmt.Errorf("%s does not run as Ollama does (%s); repair it, or give another with --engine-path", title, err.Error()))
	}
	p.version = readVersion(ctx, idle.Endpoint)
	if !ggml.OnCPU(spec.Settings) {
		p.devices = devicesIn(idle.process.Log())
	}
	if !p.Contained() {
		p.libraries = librariesOf(p.Path)
	}
	if err = p.version.check(title); err == nil && len(gpus.Cards) > 0 && (p.backend() != "cuda" || len(p.devices) < len(gpus.Cards)) {
		err = fmt.Errorf("%s cannot use this machine's NVIDIA GPUs and would fall back to the CPU; %s, or %s", title, ownBuild, ggml.AskForCPU)
	}
	if err != nil {
		idle.process.Stop()
		return nil, nil, err
	}
	return p, idle, nil
}

// serve starts a server that has only what is in the store, and shares nothing with the operator's own Ollama.
func (p *program) serve(ctx context.Context, st *store, env []string, logFile string) (*server, error) {
	home, err := os.MkdirTemp("", "assay-ollama-")
	if err != nil {
		return nil, err
	}
	s := &server{models: filepath.Join(home, ".ollama", "models")}
	if own, err := os.UserHomeDir(); err == nil && !p.Contained() {
		env = append(env, "CUDA_CACHE_PATH="+cmp.Or(os.Getenv("CUDA_CACHE_PATH"), filepath.Join(own, ".nv", "ComputeCache")))
	}
	env = append(env, "HOME="+home, "OLLAMA_MODELS="+s.models, "OLLAMA_NO_CLOUD=1", "OLLAMA_NOPRUNE=1", "OLLAMA_KEEP_ALIVE=-1")
	if err = st.write(s.models); err == nil {
		s.Endpoint, s.process, err = p.Start(ctx, runner.Launch{
			Ready: "/api/version", LogFile: logFile, Scratch: home,
			Command: func(port int) (runner.Command, error) {
				return runner.Command{Args: []string{"serve"}, Env: append(env, fmt.Sprint("OLLAMA_HOST=127.0.0.1:", port)), Write: []string{home}}, nil
			},
		})
	}
	if err != nil {
		_ = os.RemoveAll(home) // gone already, if the program started at all
		return nil, err
	}
	s.Model = servedName
	return s, nil
}

var deviceLine = regexp.MustCompile(`msg="inference compute" .*library=(\w+) .*description=("[^"]*"|\S*) .*total="([^"]+)" available="([^"]+)"`)

func devicesIn(log string) (all []ggml.Device) {
	for _, match := range deviceLine.FindAllStringSubmatch(log, -1) {
		total, _ := humanize.ParseBytes(match[3])
		free, _ := humanize.ParseBytes(match[4])
		if match[1] != "cpu" {
			all = append(all, ggml.Device{ID: match[1], Name: redact.Message(strings.Trim(match[2], `"`)), Total: total, Free: free})
		}
	}
	return ggml.PreferCUDA(all)
}

// librariesOf looks where Ollama does for the code that computes.
func librariesOf(path string) []string {
	path, _ = filepath.EvalSymlinks(path) // it has just run
	folder := filepath.Dir(path)
	if runtime.GOOS == "darwin" && filepath.Base(folder) != "bin" { // inside the application
		return filesIn(folder)
	}
	if files := filesIn(filepath.Join(folder, "../lib/ollama")); len(files) > 0 {
		return files
	}
	return filesIn(filepath.Join(folder, "build/lib/ollama"))
}

func filesIn(folder string) []string {
	var paths []string
	_ = fs.WalkDir(os.DirFS(folder), ".", func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, filepath.Join(folder, path))
		return nil
	})
	return ggml.Own(paths)
}

func (p *program) doubts() []engine.Doubt {
	tuned := slices.ContainsFunc(p.libraries, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "libggml-cpu") })
	if tuned || p.Contained() || p.backend() != "cpu" || runtime.GOARCH != "amd64" {
		return nil
	}
	return []engine.Doubt{{
		Code:    "unoptimised-build",
		Message: "This Ollama has no lib/ollama folder with code for this CPU, so it may be much slower than it could be.",
		Remedy:  "Give the program of a whole installation with --engine-path.",
	}}
}
