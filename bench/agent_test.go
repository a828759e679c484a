package bench

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math"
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
	streamsFlag = flag.String("streams", "1,64,512,2048", "the loads to compare the tools at; the first is the baseline for CPU")
	toolsFlag   = flag.String("tools", "", "only these peers, with commas between")
	peersFlag   = flag.String("peers", "", "the folder that holds each peer's Python environment")
)

const runLimit = 5 * time.Minute

var engineCores, toolCores = "0", fmt.Sprint("1-", runtime.NumCPU()-1)

func pinned(cores, program string, args ...string) *exec.Cmd {
	return exec.Command("taskset", append([]string{"-c", cores, program}, args...)...)
}

// A contest gives every tool the same engine.
type contest struct {
	*testing.B
	engine, book string // addresses
	programs     map[string]string
	tools        []tool
}

func newContest(b *testing.B, engine string) *contest {
	prose := must.Get(os.ReadFile("../docs/standard.md")) // llama-benchy cuts its prompts from a book
	book := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(prose) }))
	b.Cleanup(book.Close)
	c := &contest{B: b, engine: engine, book: book.URL, programs: map[string]string{"assay": filepath.Join(b.TempDir(), "assay")}}
	run(b, "go", "build", "-o", c.programs["assay"], "../cmd/assay")
	for i, t := range tools {
		if i > 0 && *toolsFlag != "" && !slices.Contains(strings.Split(*toolsFlag, ","), t.name) {
			continue
		}
		if c.tools = append(c.tools, t); i > 0 {
			c.programs[t.name] = install(b, t)
		}
	}
	return c
}

// install gives each peer an environment of its own, since their requirements conflict.
func install(b *testing.B, t tool) (program string) {
	if *peersFlag == "" {
		b.Fatal("give -peers a folder to install them in, as bench/run does")
	}
	env := filepath.Join(must.Get(filepath.Abs(*peersFlag)), t.name)
	program = filepath.Join(env, "bin", t.name)
	if _, err := os.Stat(program); err != nil {
		fmt.Printf("Installing %s in %s\n", t.install, env)
		run(b, "python3", "-m", "venv", env)
		run(b, filepath.Join(env, "bin", "pip"), "install", t.install)
	}
	return program
}

func run(b *testing.B, program string, args ...string) {
	if said, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		b.Fatalf("%s %q: %v\n%s", program, args, err, said)
	}
}

// An outing is one run of one tool.
type outing struct {
	timings
	cpu    time.Duration // of the program and the children that it waited for
	peakMB float64       // of the largest of them
}

func (c *contest) send(t tool, streams int) outing {
	dir := c.TempDir()
	args := strings.NewReplacer("{url}", c.engine, "{book}", c.book, "{model}", modelName, "{streams}", strconv.Itoa(streams),
		"{prompt}", strconv.Itoa(promptTokens), "{output}", strconv.Itoa(outputTokens)).Replace(t.args)
	log := must.Get(os.Create(filepath.Join(c.TempDir(), "log")))
	defer log.Close()
	cmd := pinned(toolCores, c.programs[t.name], strings.Fields(args)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	cmd.Env = append(os.Environ(), "ASSAY_HOME="+c.TempDir(), "VLLM_NO_USAGE_STATS=1", "HF_HUB_DISABLE_TELEMETRY=1")
	process := must.Get(child.Start(cmd, syscall.SIGKILL))
	defer time.AfterFunc(runLimit, func() { process.Stop(0) }).Stop()
	if <-process.Done(); process.Err() != nil {
		c.Fatalf("%s %s: %v\n%s", t.name, args, process.Err(), must.Get(os.ReadFile(log.Name())))
	}
	state := cmd.ProcessState
	o := outing{t.read(dir), state.UserTime() + state.SystemTime(), float64(state.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6}
	if len(o.First) != streams || len(o.PerToken) != streams {
		c.Fatalf("%s timed %d of %d streams\n%s", t.name, len(o.PerToken), streams, must.Get(os.ReadFile(log.Name())))
	}
	return o
}

// truth is the engine's log of the last streams. Any before them were a tool's probes.
func (c *contest) truth(streams int) (t timings) {
	reply, err := http.Get(c.engine + "/timings")
	must.OK(c, err)
	defer reply.Body.Close()
	must.OK(c, json.Unmarshal(must.Get(io.ReadAll(reply.Body)), &t))
	return timings{t.First[len(t.First)-streams:], t.PerToken[len(t.PerToken)-streams:]}
}

// meanError pairs the values by rank, since no peer says which request was which. No other pairing gives a smaller error.
func meanError(reported, actual []float64) (mean float64) {
	actual = slices.Sorted(slices.Values(actual))
	for i, value := range slices.Sorted(slices.Values(reported)) {
		mean += math.Abs(value-actual[i]) / float64(len(actual))
	}
	return mean
}

// BenchmarkTimingError compares what each tool reports with what an engine really did.
func BenchmarkTimingError(b *testing.B) {
	c := newContest(b, startEngine(b))
	var levels []int
	for level := range strings.SplitSeq(*streamsFlag, ",") {
		levels = append(levels, must.Get(strconv.Atoi(level)))
	}
	type cell struct {
		tool    string
		streams int
	}
	type rounds struct{ first, perToken, cpu, peak []float64 }
	all := map[cell]rounds{}
	for b.Loop() {
		baseline := map[string]time.Duration{}
		for i, streams := range levels {
			for _, t := range c.tools {
				o := c.send(t, streams)
				actual, r := c.truth(streams), all[cell{t.name, streams}]
				if i == 0 {
					baseline[t.name] = o.cpu // nearly all of it is start-up
				}
				all[cell{t.name, streams}] = rounds{
					first:    append(r.first, meanError(o.First, actual.First)),
					perToken: append(r.perToken, 1000*meanError(o.PerToken, actual.PerToken)),
					cpu:      append(r.cpu, float64((o.cpu-baseline[t.name]).Microseconds())/float64((streams-levels[0])*outputTokens)),
					peak:     append(r.peak, o.peakMB),
				}
			}
		}
		slices.Reverse(c.tools)
	}

	rows := []string{"streams\ttool\tfirst token, ms\t× Assay's\tper token, µs\t× Assay's\tCPU a token, µs\t× Assay's\tpeak MB"}
	for _, streams := range levels {
		own := all[cell{"assay", streams}]
		for _, t := range tools {
			if r, ran := all[cell{t.name, streams}]; ran {
				beside := func(theirs, ours []float64) string {
					if math.IsNaN(theirs[0]) {
						return "–\t–"
					}
					return fmt.Sprintf("%.2f\t%.1f", median(theirs), median(theirs)/median(ours))
				}
				rows = append(rows, fmt.Sprintf("%d\t%s\t%s\t%s\t%s\t%.0f", streams, t.name,
					beside(r.first, own.first), beside(r.perToken, own.perToken), beside(r.cpu, own.cpu), median(r.peak)))
			}
		}
	}
	printTable(rows)
	b.ReportMetric(0, "ns/op")
}
