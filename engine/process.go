package engine

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

// A large engine takes ten minutes or more to load weights, compile kernels and capture graphs,
// and prints as it goes. So a start is given up when it falls silent, and otherwise only very late.
const (
	startSilence = 20 * time.Minute
	startLimit   = 2 * time.Hour
	stopGrace    = 3 * time.Second
)

// A Job is an engine to start.
type Job struct {
	Cmd     *exec.Cmd
	LogFile string
	Ready   func() bool
	Secrets []string // to keep out of the log and of faults
	// CleanUp is a command that runs after the engine has ended, even if Assay is killed.
	CleanUp []string
	// Explain picks from the log of an engine that has exited the line that says why, and its kind of fault.
	// With a nil Explain, or no line, the words that all engines use decide.
	Explain func(log string) (line, kind string)
	// Pid finds the engine's first process where that is not Cmd's, as in a container. It returns 0 if it cannot.
	Pid func() int
}

// A Process is an engine that Assay started. It cannot outlive Assay.
type Process struct {
	job   *Job
	child *child.Process
	log   *logPipe
	done  chan struct{} // closed when it has ended and its log is whole
}

// FreePort returns a loopback port that nothing listened on a moment ago.
func FreePort() (int, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}

// Launch is [Job.Start] for a job with nothing more to it.
func Launch(ctx context.Context, cmd *exec.Cmd, logFile string, ready func() bool) (*Process, error) {
	return Job{Cmd: cmd, LogFile: logFile, Ready: ready}.Start(ctx)
}

// Start starts the job and polls until it is ready.
// An engine that exits or never gets there is a [*records.Fault].
func (j Job) Start(ctx context.Context) (*Process, error) {
	log, err := openLog(j.LogFile, j.Secrets)
	if err != nil {
		return nil, err
	}
	j.Cmd.Stdout, j.Cmd.Stderr = log.input, log.input
	started, err := child.Start(j.Cmd, syscall.SIGTERM, j.CleanUp...)
	if err != nil {
		log.close()
		return nil, fmt.Errorf("cannot start the engine: %w; check --engine-path", err)
	}
	p := &Process{&j, started, log, make(chan struct{})}
	go func() {
		<-started.Done()
		log.close()
		close(p.done)
	}()
	switch err := await(ctx, j.Ready, p.done, log.silentFor); {
	case errors.Is(err, errExited):
		return nil, p.exitFault(records.FaultStartFailed)
	case err != nil:
		p.Stop()
		return nil, err
	}
	return p, nil
}

var errExited = errors.New("exited")

func await(ctx context.Context, ready func() bool, exited <-chan struct{}, silentFor func() time.Duration) error {
	for began := time.Now(); !ready(); {
		waited := time.Since(began)
		if silentFor() > startSilence || waited > startLimit {
			return &records.Fault{Kind: records.FaultStartFailed, Message: "the engine was not ready after " + waited.Round(time.Minute).String()}
		}
		select {
		case <-time.After(min(25*time.Millisecond+waited/20, time.Second)):
		case <-exited:
			return errExited
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Stop ends the engine and waits until it has gone. A nil Process is an attached engine, and is left alone.
func (p *Process) Stop() {
	if p != nil {
		p.child.Stop(stopGrace)
		<-p.done
	}
}

// Exited returns why the engine died, if it has or does within wait; else nil.
func (p *Process) Exited(wait time.Duration) *records.Fault {
	if p == nil {
		return nil
	}
	select {
	case <-p.done:
	case <-time.After(wait):
	}
	select {
	case <-p.done:
		return p.exitFault(records.FaultEngineExited)
	default:
		return nil
	}
}

// Pid is the process that all of the engine's descend from, or 0 if that is unknown.
func (p *Process) Pid() int {
	if p.job.Pid != nil {
		return p.job.Pid()
	}
	return p.child.Pid()
}

// Log is the end of what the engine has printed. Unlike its log file, it is not redacted.
func (p *Process) Log() string { return p.log.text() }

// exitFault explains an exit by the engine's last words.
func (p *Process) exitFault(kind string) *records.Fault {
	message := "the engine exited"
	if err := p.child.Err(); err != nil {
		message += " (" + err.Error() + ")"
	}
	var line, limit string
	if p.job.Explain != nil {
		line, limit = p.job.Explain(p.Log())
	}
	if line == "" {
		line, limit = lastWords(p.Log())
	}
	if line != "" {
		message += ": " + line
	}
	if limit != "" {
		kind = limit
	}
	return &records.Fault{Kind: kind, Message: redact.Message(message, p.job.Secrets...)}
}

var complaint = regexp.MustCompile(`(?i)\berror\b|\bfailed\b|\bassert|\bexception\b|must be`)

// stamp begins a line of llama.cpp's log, and would be redacted as an address.
var stamp = regexp.MustCompile(`(?m)^\d+\.\d\d\.\d{3}\.\d{3} [A-Z] `)

func lastWords(log string) (line, kind string) {
	lines := strings.Split(stamp.ReplaceAllString(log, ""), "\n")
	// A backtrace of every thread may follow an abort. What is further back is an older matter.
	lines = lines[max(0, len(lines)-400):]
	if i := slices.IndexFunc(lines, func(line string) bool { return limitIn(line) == records.FaultOutOfMemory }); i >= 0 {
		return lines[i], records.FaultOutOfMemory
	}
	lines = lines[max(0, len(lines)-60):]
	if i := slices.IndexFunc(lines, complaint.MatchString); i >= 0 {
		return lines[i], ""
	}
	return "", ""
}
