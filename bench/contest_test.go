package bench

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/internal/must"
)

var (
	toolsFlag  = flag.String("tools", "", "only these peers, with commas between")
	peersFlag  = flag.String("peers", "", "the folder that holds each peer, as NAME/bin/NAME")
	budgetFlag = flag.Duration("budget", time.Hour, "a peer sits out a further round that would bring its time above this")
)

// What every tool asks for.
const (
	modelName    = "HuggingFaceTB/SmolLM2-135M-Instruct" // whose tokenizer the peers load
	promptTokens = 256
	shortAnswer  = 64 // any shorter is a tool's probe
	longAnswer   = 256
)

const runLimit = 5 * time.Minute

var engineCores, toolCores = "0", fmt.Sprint("1-", runtime.NumCPU()-1)

func pinned(cores, program string, args ...string) *exec.Cmd {
	return exec.Command("taskset", append([]string{"-c", cores, program}, args...)...)
}

// A contest gives every tool the same engine.
type contest struct {
	*testing.B
	engine, book string                   // addresses
	template     int                      // tokens that the engine adds to a message
	usage        string                   // the program that runs a tool and accounts for it
	tools        []tool                   // Assay is first
	playing      []tool                   // those that are within the budget
	spent        map[string]time.Duration // by each tool
}

func newContest(b *testing.B, engine string) *contest {
	prose := must.Get(os.ReadFile("../docs/standard.md")) // llama-benchy cuts its prompts from a book
	book := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(prose) }))
	b.Cleanup(book.Close)
	c := &contest{B: b, engine: engine, book: book.URL, spent: map[string]time.Duration{}, usage: build(b, "cc", "testdata/usage.c")}
	c.enter(assay, build(b, "go", "build", "../cmd/assay"))
	for _, t := range peers {
		if *toolsFlag != "" && !slices.Contains(strings.Split(*toolsFlag, ","), t.name) {
			continue
		}
		if program := c.find(t); program != "" {
			c.enter(t, program)
		}
	}
	return c
}

func (c *contest) enter(t tool, program string) {
	t.program = program
	c.tools, c.playing = append(c.tools, t), append(c.playing, t)
}

// build runs a compiler, whose last argument is the source.
func build(b *testing.B, compiler string, args ...string) (program string) {
	program = filepath.Join(b.TempDir(), "program")
	run(b, compiler, slices.Insert(args, len(args)-1, "-o", program)...)
	return program
}

// find installs a peer that is on PyPI, in an environment of its own since their requirements conflict.
// Any other must be there already, or on PATH.
func (c *contest) find(t tool) (program string) {
	if *peersFlag == "" {
		c.Fatal("give -peers a folder to install them in, as bench/run does")
	}
	env := filepath.Join(must.Get(filepath.Abs(*peersFlag)), t.name)
	program = filepath.Join(env, "bin", t.name)
	if _, err := os.Stat(program); err == nil {
		return program
	}
	if t.pypi == "" {
		onPath, err := exec.LookPath(t.name)
		if err != nil {
			fmt.Printf("%s is LEFT OUT: it is neither on PATH nor at %s\n", t.name, program)
			return ""
		}
		return onPath
	}
	fmt.Printf("Installing %s in %s\n", t.pypi, env)
	run(c.B, "python3", "-m", "venv", env)
	run(c.B, filepath.Join(env, "bin", "pip"), "install", t.pypi)
	return program
}

func run(b *testing.B, program string, args ...string) {
	if said, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		b.Fatalf("%s %q: %v\n%s", program, args, err, said)
	}
}

// turns is the tools that play a round, in the reverse of the last round's order. Call it once, as the round begins.
func (c *contest) turns(round int) []tool {
	if round > 0 {
		c.playing = slices.DeleteFunc(c.playing, func(t tool) bool {
			return t.name != assay.name && c.spent[t.name]/time.Duration(round)*time.Duration(round+1) > *budgetFlag
		})
	}
	order := slices.Clone(c.playing)
	if round%2 == 1 {
		slices.Reverse(order)
	}
	return order
}

// A load is one request from each stream, all at once.
type load struct{ streams, tokens int }

// An outing is one run of one tool.
type outing struct {
	timings
	cpuMicros float64 // of all its processes
	peakMB    float64 // of the largest
}

// send goes on past a peer's failure, which says something of that peer and nothing of the others.
func (c *contest) send(t tool, l load) (o outing, ok bool) {
	aside, began := c.TempDir(), time.Now()
	o, err := c.try(t, l, aside)
	c.spent[t.name] += time.Since(began)
	fmt.Printf("%s, %d × %d tokens: %.1f s, ", t.name, l.streams, l.tokens, time.Since(began).Seconds())
	if err == nil {
		fmt.Printf("%.2f s of CPU\n", o.cpuMicros/1e6)
		return o, true
	}
	log := must.Get(os.ReadFile(filepath.Join(aside, "log")))
	fmt.Printf("FAILED and left out: %v\n%s\n", err, log[max(0, len(log)-2000):])
	if t.name == assay.name {
		c.FailNow()
	}
	return o, false
}

// try keeps in the folder aside whatever is not the tool's own output.
func (c *contest) try(t tool, l load, aside string) (_ outing, err error) {
	defer func() {
		if cause := recover(); cause != nil { // a tool can exit with 0 and leave no readable results
			err = fmt.Errorf("%v", cause)
		}
	}()
	dir := c.TempDir()
	args := strings.NewReplacer("{url}", c.engine, "{book}", c.book, "{model}", modelName, "{streams}", strconv.Itoa(l.streams),
		"{prompt}", strconv.Itoa(promptTokens), "{message}", strconv.Itoa(promptTokens-c.template),
		"{output}", strconv.Itoa(l.tokens)).Replace(t.args)
	log := must.Get(os.Create(filepath.Join(aside, "log")))
	defer log.Close()
	cmd := pinned(toolCores, c.usage, append([]string{filepath.Join(aside, "usage"), t.program}, strings.Fields(args)...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	// A peer that may not keep its bytecode compiles all that it imports in every run, and would be charged for it.
	cmd.Env = append(os.Environ(), "PYTHONDONTWRITEBYTECODE=", "ASSAY_HOME="+aside, "VLLM_NO_USAGE_STATS=1", "HF_HUB_DISABLE_TELEMETRY=1")
	process := must.Get(child.Start(cmd, syscall.SIGKILL))
	defer time.AfterFunc(runLimit, func() { process.Stop(0) }).Stop()
	if <-process.Done(); process.Err() != nil {
		return outing{}, process.Err()
	}
	used := readJSON[struct{ Micros, PeakKB float64 }](aside, "usage")
	o := outing{cpuMicros: used.Micros, peakMB: used.PeakKB * 1024 / 1e6}
	if t.read == nil {
		return o, nil
	}
	if o.timings = t.read(dir, l.tokens); len(o.First) != l.streams || len(o.PerToken) != l.streams {
		return o, fmt.Errorf("it timed %d of %d streams", len(o.PerToken), l.streams)
	}
	return o, nil
}
