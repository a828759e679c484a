package main

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/internal/must"
)

const (
	asAssay    = "ASSAY_TEST_AS_COMMAND"
	sampleID   = "93f3eb0f88f141a897062601"
	patience   = 8 * time.Minute // turns a hang into a failure
	samplePath = "../../examples/samples/olir-record.json"
)

// TestMain lets this binary stand as the command, so that tests see its real output, exit codes and signals.
func TestMain(m *testing.M) {
	if os.Getenv(asAssay) != "" {
		main()
	}
	os.Exit(m.Run())
}

// A machine is a user with a home and a working folder. All share the real cache of downloads.
type machine struct {
	*testing.T
	dir string
	env []string
}

func newMachine(t *testing.T) *machine {
	dir := t.TempDir()
	return &machine{t, dir, []string{asAssay + "=1", "ASSAY_HOME=" + filepath.Join(dir, "home"), "ASSAY_NVML=none"}}
}

func (m *machine) path(elem ...string) string {
	return filepath.Join(append([]string{m.dir}, elem...)...)
}

func (m *machine) write(name string, data []byte) {
	must.OK(m, os.WriteFile(m.path(name), data, 0o644))
}

func (m *machine) tinyModel() string {
	must.OK(m, model.WriteRandom(m.path("tiny.gguf")))
	return "tiny.gguf"
}

// A job is the command, running, with its output in files.
type job struct {
	*machine
	cmd            *exec.Cmd
	stdout, stderr string
	done           chan struct{}
}

func (m *machine) command(args ...string) *exec.Cmd {
	cmd := exec.Command(must.Get(os.Executable()), args...)
	cmd.Dir, cmd.Env = m.dir, append(os.Environ(), m.env...)
	return cmd
}

func (m *machine) start(args ...string) *job {
	logs := m.TempDir()
	j := &job{m, m.command(args...), filepath.Join(logs, "out"), filepath.Join(logs, "err"), make(chan struct{})}
	stdout, stderr := must.Get(os.Create(j.stdout)), must.Get(os.Create(j.stderr))
	defer stdout.Close()
	defer stderr.Close()
	j.cmd.Stdout, j.cmd.Stderr = stdout, stderr
	must.OK(m, j.cmd.Start())
	go func() { _ = j.cmd.Wait(); close(j.done) }()
	m.Cleanup(func() { j.stop(syscall.SIGTERM) })
	return j
}

type result struct {
	code           int
	stdout, stderr string
}

func (j *job) output() result {
	return result{-1, string(must.Get(os.ReadFile(j.stdout))), string(must.Get(os.ReadFile(j.stderr)))}
}

func (j *job) wait() result {
	select {
	case <-j.done:
	case <-time.After(patience):
		_ = j.cmd.Process.Kill()
		j.Fatalf("%v hung: %+v", j.cmd.Args[1:], j.output())
	}
	r := j.output()
	r.code = j.cmd.ProcessState.ExitCode()
	return r
}

func (j *job) stop(signal syscall.Signal) result {
	_ = j.cmd.Process.Signal(signal) // it may have ended
	return j.wait()
}

// await returns the first match of a pattern's last group in the job's output.
func (j *job) await(pattern string) string {
	j.Helper()
	var match []string
	eventually(j.T, pattern, func() bool {
		ended := !child.Runs(j.cmd.Process.Pid)
		r := j.output()
		if match = regexp.MustCompile(pattern).FindStringSubmatch(r.stdout + r.stderr); match == nil && ended {
			j.Fatalf("%v ended without saying %s: %+v", j.cmd.Args[1:], pattern, r)
		}
		return match != nil
	})
	return match[len(match)-1]
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// descendants are the job's processes now, which must include the named programs.
func (j *job) descendants(names ...string) (pids []int) {
	j.Helper()
	for queue := []*process.Process{must.Get(process.NewProcess(int32(j.cmd.Process.Pid)))}; len(queue) > 0; queue = queue[1:] {
		children, _ := queue[0].Children()
		for _, p := range children {
			name, _ := p.Name()
			queue, pids, names = append(queue, p), append(pids, int(p.Pid)), slices.DeleteFunc(names, func(n string) bool { return n == name })
		}
	}
	if len(names) > 0 {
		j.Fatalf("%v are not running", names)
	}
	return pids
}

// ok runs the command, which must succeed, and returns its standard output.
func (m *machine) ok(args ...string) string {
	m.Helper()
	r := m.start(args...).wait()
	if r.code != 0 {
		m.Fatalf("%v: %+v", args, r)
	}
	return r.stdout
}

func (m *machine) says(output string, patterns ...string) {
	m.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			m.Errorf("no %s in:\n%s", pattern, output)
		}
	}
}

// refuses expects an exit code, and one line of error that matches the patterns. Nothing may claim success.
func (m *machine) refuses(code int, args []string, patterns ...string) {
	m.Helper()
	r := m.start(args...).wait()
	if r.code != code || strings.Count(r.stderr, "\n") != 1 || !strings.HasPrefix(r.stderr, "assay: ") || r.stdout != "" {
		m.Errorf("%v: want exit %d and one line, got %+v", args, code, r)
	}
	m.says(r.stderr, patterns...)
}

func (m *machine) serve(listen string) (j *job, url string) {
	j = m.start("serve", "--data", "data", "--listen", listen)
	return j, j.await(`Serving on (\S+)\n`)
}

func get(t *testing.T, url string) []byte {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	if err != nil {
		t.Fatalf("%s: %v: %s", url, err, bytes.TrimSpace(body))
	}
	return body
}

var words = strings.Fields
