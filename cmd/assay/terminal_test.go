package main

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/assaybench/assay/internal/must"
)

// typed runs the command at a terminal, and types an answer once it is ready for one. It returns all that the screen showed.
func (m *machine) typed(args []string, question, answer string, hidden bool) (code int, screen string) {
	m.Helper()
	cmd := exec.Command(must.Get(os.Executable()), args...)
	cmd.Dir, cmd.Env = m.dir, append(os.Environ(), m.env...)
	terminal := must.Get(pty.Start(cmd))
	defer terminal.Close()
	defer func() { _ = cmd.Process.Kill() }()
	modes := func() term.State { return *must.Get(term.GetState(int(terminal.Fd()))) }
	echoing := usualModes()

	var shown lockedText
	ended := make(chan struct{})
	go func() { _, _ = io.Copy(&shown, terminal); close(ended) }()
	eventually(m.T, question, func() bool { return strings.Contains(shown.String(), question) && hidden == (modes() != echoing) })
	must.Get(terminal.WriteString(answer))
	_ = cmd.Wait()
	<-ended
	if modes() != echoing {
		m.Errorf("%v left the terminal without echo", args)
	}
	return cmd.ProcessState.ExitCode(), shown.String()
}

func usualModes() term.State {
	terminal, line, err := pty.Open()
	defer must.Get(terminal, err).Close()
	defer line.Close()
	return *must.Get(term.GetState(int(terminal.Fd())))
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func answerAtATerminal(t *testing.T, s *site) {
	lab := s.lab(t, "Typist")
	lab.cosign("open sesame", "generate-key-pair")
	for answer, want := range map[string]int{"open sesame\n": 0, "open barley\n": exitBadInput, "open\x03": exitInterrupted} {
		code, screen := lab.typed(words("key show --key cosign.key"), "Password for cosign.key: ", answer, true)
		if code != want || strings.Contains(screen, "PUBLIC KEY") != (want == 0) || strings.Contains(screen, "open") {
			t.Errorf("for %q, exit %d and %s", answer, code, screen)
		}
	}

	_, setup := lab.madeUp("run", "1", 1, 2)
	lab.ok("submit", "run")
	for i, answer := range []string{"\n", "y\n"} {
		code, screen := lab.typed(words("withdraw --reason Throttled --setup "+setup), "withdraw 2 records, which cannot be undone", answer, false)
		if code != 1-i || strings.Count(screen, "would withdraw") != 2 {
			t.Errorf("for %q, exit %d and %s", answer, code, screen)
		}
		s.counts(t, "Typist", 2-2*i, 0, 2*i)
	}
}
