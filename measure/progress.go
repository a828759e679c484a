package measure

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// progress tells the operator what is happening, in plain lines. They also go to a file,
// for whoever comes back after the terminal has gone. Failing to write them never stops a run.
type progress struct {
	out      *outlet
	terminal bool
	log      *os.File
	clean    func(string) string // for the log
	cell     string              // the label of the cell in hand
	said     map[string]bool
}

func newProgress(out io.Writer) *progress {
	file, ok := out.(*os.File)
	return &progress{out: newOutlet(out), terminal: ok && term.IsTerminal(int(file.Fd())), said: map[string]bool{}}
}

func (p *progress) keepIn(path string, secrets []string) {
	p.clean = redact.Log(secrets...)
	if os.MkdirAll(filepath.Dir(path), 0o755) == nil {
		p.log, _ = os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	}
}

func (p *progress) close() {
	p.out.close()
	if p.log != nil {
		p.log.Close()
	}
}

func (p *progress) say(format string, args ...any) {
	line := display.Text(fmt.Sprintf(format, args...))
	p.out.write(line + "\n")
	if p.log != nil {
		fmt.Fprintln(p.log, time.Now().Format(time.DateTime), p.clean(line))
	}
}

// once is for what several arms may have to say.
func (p *progress) once(format string, args ...any) {
	if line := fmt.Sprintf(format, args...); !p.said[line] {
		p.said[line] = true
		p.say("%s", line)
	}
}

func (p *progress) opening(arms []*arm, finished, cells int) {
	if finished == cells {
		p.say("Every cell already has an outcome.")
		return
	}
	for _, a := range arms {
		s, name := a.setup, ""
		if a.name != "" {
			name = a.name + ": "
		}
		p.say("Measuring %s%s with %s on %s.", name, strings.TrimSpace(s.Model.Name+" "+s.Model.Quantisation),
			strings.TrimSpace(s.Engine.Name+" "+s.Engine.Version), cmp.Or(s.Machine.Hardware, "another machine (name it with --hardware)"))
	}
	if !slices.ContainsFunc(arms, func(a *arm) bool { return len(a.meters) > 0 }) {
		p.say("No power meter was found, so there will be no energy figures.")
	}
	for _, a := range arms {
		for _, m := range a.meters {
			p.once("Metering power at the boundary %s, through %s.", m.Info().Boundary, m.Info().Source)
		}
	}
	if finished > 0 {
		p.say("Resuming: %d of %d cells already have an outcome.", finished, cells)
	}
}

// begin labels what follows with a cell.
func (p *progress) begin(cells []records.Cell, i int) {
	p.cell = fmt.Sprintf("[%d/%d] %s", i+1, len(cells), cells[i].ID())
}

func (p *progress) attempt(name string, settings records.Settings, withoutSettings bool) {
	if !withoutSettings {
		name += " with " + settings.String()
	}
	p.say("%s: %s", p.cell, name)
}

func (p *progress) sample(name string, sample records.Sample) {
	failed := 0
	for _, r := range sample.Requests {
		if r.Fault != nil {
			failed++
		}
	}
	line := fmt.Sprintf("  %s took %s", name, display.Duration(time.Duration(sampleEnd(sample)-sample.ReleaseMicros)*time.Microsecond))
	if failed > 0 {
		line += fmt.Sprintf("; %d of %d requests failed", failed, len(sample.Requests))
	}
	p.say("%s", line)
}

func (p *progress) verdict(v standard.Verdict) {
	if v.Class != standard.Measured {
		p.say("  %s: %s", cmp.Or(v.Kind, v.Class), v.Cause)
	}
}

func (p *progress) outcome(e *standard.Evidence, record *records.Record) {
	switch s := standard.Summarize(record); {
	case e.Limit != nil:
		p.say("%s: not run, ruled out by the %s of %s", p.cell, e.Verdict().Kind, e.Limit.Outcome.Cell.ID())
	case e.Status() == standard.Measured:
		p.say("%s: measured, %s tok/s a person after a wait of %s s", p.cell, display.Figure(s.DecodeTPS), display.Figure(s.TTFTMedian))
	default:
		p.say("%s: %s", p.cell, e.Status())
	}
	for _, check := range record.Checks() {
		if check.Case == records.CaseCandidate {
			p.say("  %s is %s: %s", check.Candidate, map[bool]string{true: "accepted", false: "rejected"}[check.Passed], check.Reason)
		}
	}
}

func (p *progress) timeLeft(left time.Duration) {
	if left >= time.Second {
		p.say("  about %s left", display.Duration(left))
	}
}

// watch shows that a wave is alive: on one changing line of a terminal, or in a line a minute.
func (p *progress) watch(name string, calls []*engine.Call) (stop func()) {
	const clearLine = "\r\x1b[K"
	began, every := time.Now(), time.Minute
	if p.terminal {
		every = 500 * time.Millisecond
	}
	done, gone := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(gone)
		ticker := time.NewTicker(every)
		defer ticker.Stop()
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			answered := 0
			for _, call := range calls {
				answered += min(call.Events(), 1)
			}
			line := fmt.Sprintf("  %s: %s so far, %d of %d users have a first token", name, display.Duration(time.Since(began)), answered, len(calls))
			if p.terminal {
				p.out.write(clearLine + line)
			} else {
				p.say("%s", line)
			}
		}
	}()
	return func() {
		close(done)
		<-gone
		if p.terminal {
			p.out.write(clearLine)
		}
	}
}
