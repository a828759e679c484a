package drivers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/drivertest"
	"github.com/assaybench/assay/engine/internal/standin"
	"github.com/assaybench/assay/engine/llamacpp"
	"github.com/assaybench/assay/engine/ollama"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/modeltest"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
)

func TestMain(m *testing.M) {
	standin.Main()
	os.Exit(m.Run())
}

// A subject is an engine to hold to the suite, and what it is known to have.
type subject struct {
	name                                        string
	tokenizes, countsCache, resets, countsQueue bool
	ownProtocol                                 bool // not OpenAI's, and each request names its window
	lacks, listensElsewhere                     records.Settings

	// obtain sets spec, which starts it, and the specs that inject a fault, which are nil where none can be.
	obtain        func(*testing.T, *subject)
	spec          engine.Spec
	starved, fork *engine.Spec
}

var (
	hostFlag    = records.Settings{Args: []string{"--host", "0.0.0.0"}}
	memoryShare = records.Settings{MemoryPercent: 50}
	threads     = records.Settings{Threads: 2}
)

// Every driver but openai, which starts nothing.
var subjects = []subject{
	{name: "llama.cpp", tokenizes: true, countsCache: true, resets: true, countsQueue: true, lacks: memoryShare, listensElsewhere: hostFlag,
		obtain: installed("llama-server", llamacpp.Packages(false)[0])},
	{name: "ollama", ownProtocol: true, lacks: memoryShare, listensElsewhere: records.Settings{Env: []string{"OLLAMA_HOST=0.0.0.0"}},
		obtain: installed("ollama", ollama.Packages(false)[0])},
	{name: "sglang", tokenizes: true, countsCache: true, resets: true, countsQueue: true, lacks: threads, listensElsewhere: hostFlag, obtain: standIn("sglang")},
	{name: "trtllm", countsCache: true, countsQueue: true, lacks: threads, listensElsewhere: hostFlag, obtain: standIn("trtllm-serve")},
	{name: "vllm", tokenizes: true, countsCache: true, resets: true, countsQueue: true, lacks: threads, listensElsewhere: hostFlag, obtain: standIn("vllm")},
}

// installed is the real program on the CPU, with a tiny model.
func installed(program string, p fetch.Package) func(*testing.T, *subject) {
	return func(t *testing.T, s *subject) {
		nvmltest.None(t)
		dir := t.TempDir()
		s.spec = drivertest.TinySpec(t)
		path, err := fetch.Program(t.Context(), program, p, nil)
		if err != nil {
			t.Fatal(err)
		}
		s.spec.Path, s.starved = path, new(s.spec)
		// 2 GB of KV cache, in an address space that only the engine knows of.
		s.starved.Path, s.starved.Settings.Slots, s.starved.Settings.Context = filepath.Join(dir, program), 250, 16000
		if err := os.WriteFile(s.starved.Path, fmt.Appendf(nil, "#!/bin/sh\nulimit -d 400000\nexec '%s' \"$@\"\n", path), 0o755); err != nil {
			t.Fatal(err)
		}
	}
}

func standIn(program string) func(*testing.T, *subject) {
	return func(t *testing.T, s *subject) {
		nvmltest.None(t)
		s.spec = engine.Spec{Path: standin.Program(t, program), Model: modeltest.Folder(t)}
		s.starved, s.fork = new(s.spec), new(s.spec)
		s.starved.Settings.Env, s.fork.Settings.Env = []string{standin.OutOfMemory}, []string{standin.Fork}
	}
}

// chosen is every subject or, if ASSAY_CONFORM names a plan, only that plan's engine as the plan starts it.
func chosen(t *testing.T) []subject {
	path := os.Getenv("ASSAY_CONFORM")
	if path == "" {
		return subjects
	}
	p := plan.New()
	if err := p.ReadFile(path); err != nil {
		t.Fatal(err)
	}
	for _, s := range subjects {
		if s.name == p.DriverName() {
			s.obtain = func(_ *testing.T, s *subject) { s.spec = p.Engine }
			return []subject{s}
		}
	}
	t.Fatalf("%s names no engine that Assay starts", path)
	return nil
}
