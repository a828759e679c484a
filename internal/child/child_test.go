package child

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/must"
)

// Each script prints the id of a grandchild once that is ready for signals. $0 is a file for it to write.
const (
	polite   = `sh -c 'trap "sleep 0.2; echo stopped >\"$0\"; exit" TERM; echo $$; while :; do sleep 0.05; done' "$0" & wait`
	stubborn = `trap '' TERM; sleep 600 & echo $!; wait`
)

// TestMain lets the test binary stand in for a parent that gets killed.
func TestMain(m *testing.M) {
	script := os.Getenv("TEST_SCRIPT")
	if script == "" {
		os.Exit(m.Run())
	}
	cmd := exec.Command("sh", "-c", script, os.Args[1])
	cmd.Stdout = os.Stdout
	p, err := Start(cmd, syscall.SIGTERM)
	if err != nil {
		panic(err)
	}
	fmt.Fprintln(os.Stderr, p.Pid())
	<-p.Done()
}

func startScript(t *testing.T, script string) (p *Process, grandchild int, note string) {
	t.Helper()
	note = filepath.Join(t.TempDir(), "note")
	r, w, err := os.Pipe()
	must.OK(t, err)
	defer r.Close()
	defer w.Close()
	cmd := exec.Command("sh", "-c", script, note)
	cmd.Stdout = w
	p, err = Start(cmd, syscall.SIGTERM)
	must.OK(t, err)
	t.Cleanup(func() { p.Stop(0) })
	return p, readPid(t, r), note
}

func TestStopLetsTheWholeGroupFinish(t *testing.T) {
	for _, suspended := range []bool{false, true} {
		p, grandchild, note := startScript(t, polite)
		if group, _ := syscall.Getpgid(grandchild); group != p.Pid() {
			t.Fatalf("the grandchild is in group %d, want %d", group, p.Pid())
		}
		if suspended {
			must.OK(t, syscall.Kill(-p.Pid(), syscall.SIGSTOP))
		}
		p.Stop(time.Minute)
		p.Stop(time.Minute)
		if said, _ := os.ReadFile(note); string(said) != "stopped\n" || Runs(grandchild) {
			t.Errorf("suspended=%v: the grandchild wrote %q; runs: %v", suspended, said, Runs(grandchild))
		}
	}
	noChildren(t)
}

func TestStopKillsAfterGrace(t *testing.T) {
	p, grandchild, _ := startScript(t, stubborn)
	p.Stop(50 * time.Millisecond)
	if err := p.Err(); err == nil || err.Error() != "signal: killed" || Runs(grandchild) {
		t.Errorf("Err = %v; the grandchild runs: %v", err, Runs(grandchild))
	}
	noChildren(t)
}

func TestExitEndsWhatIsLeft(t *testing.T) {
	p, grandchild, _ := startScript(t, `sleep 600 & echo $!; exit 7`)
	<-p.Done()
	if exit, ok := errors.AsType[*exec.ExitError](p.Err()); !ok || exit.ExitCode() != 7 || Runs(grandchild) {
		t.Errorf("Err = %v; the grandchild runs: %v", p.Err(), Runs(grandchild))
	}
	noChildren(t)
}

func TestStartFails(t *testing.T) {
	if _, err := Start(exec.Command("/no/such/program"), syscall.SIGTERM); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
	noChildren(t)
}

func TestKeepsAttributes(t *testing.T) {
	cmd := exec.Command("true")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	p, err := Start(cmd, syscall.SIGTERM)
	must.OK(t, err)
	<-p.Done()
	if p.Err() != nil || !cmd.SysProcAttr.Setsid {
		t.Errorf("Err = %v, attributes %+v", p.Err(), cmd.SysProcAttr)
	}
}

func TestZombieDoesNotRun(t *testing.T) {
	cmd := exec.Command("true")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must.OK(t, cmd.Start())
	eventually(t, "the unreaped group counts as ended", func() bool { return !groupRuns(cmd.Process.Pid) })
	must.OK(t, cmd.Wait())
}

func TestParentsGroupIsKilled(t *testing.T) {
	for script, wantNote := range map[string]string{polite: "stopped\n", stubborn: ""} {
		note := filepath.Join(t.TempDir(), "note")
		parent := exec.Command(os.Args[0], note)
		parent.Env = append(os.Environ(), "TEST_SCRIPT="+script)
		parent.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		stdout, _ := parent.StdoutPipe()
		stderr, _ := parent.StderrPipe()
		must.OK(t, parent.Start())
		child, grandchild := readPid(t, stderr), readPid(t, stdout)

		must.OK(t, syscall.Kill(-parent.Process.Pid, syscall.SIGKILL))
		_ = parent.Wait()
		eventually(t, "the child's group has ended", func() bool { return !Runs(child) && !Runs(grandchild) })
		if said, _ := os.ReadFile(note); string(said) != wantNote {
			t.Errorf("the grandchild wrote %q, want %q", said, wantNote)
		}
	}
}

// noChildren fails if a watchdog or a zombie is left.
func noChildren(t *testing.T) {
	t.Helper()
	if pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil); !errors.Is(err, syscall.ECHILD) {
		t.Errorf("a child is left: wait gave %d, %v", pid, err)
	}
}

func readPid(t *testing.T, r io.Reader) (pid int) {
	t.Helper()
	_, err := fmt.Fscanln(bufio.NewReader(r), &pid)
	must.OK(t, err)
	return pid
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
