// Package child runs a process that cannot outlive this one.
package child

import (
	"errors"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// orphanGrace is how long a group has between the stop signal and SIGKILL when no call to Stop chose a time.
const orphanGrace = 3 * time.Second

// A Process is a child together with everything that it starts in its process group.
type Process struct {
	pid   int
	stop  syscall.Signal
	asked sync.Once // sends the stop signal; many servers take a second one to mean "abort"
	done  chan struct{}
	err   error // written before done is closed
}

// Start starts cmd in a process group of its own, so that a terminal's Ctrl-C reaches only the caller.
// If the caller dies, even by SIGKILL, the group gets stop and a few seconds later SIGKILL.
// So does whatever the child leaves behind when it exits. The caller must not call cmd.Wait.
//
// cleanUp, if given, is a command that runs once the group has ended, however that came about.
// It is for what the child starts out of any signal's reach, such as a container.
func Start(cmd *exec.Cmd, stop syscall.Signal, cleanUp ...string) (*Process, error) {
	var attr syscall.SysProcAttr
	if cmd.SysProcAttr != nil {
		attr = *cmd.SysProcAttr
	}
	// A session leader has its own group already, and may not ask for one.
	attr.Setpgid, attr.Pgid = !attr.Setsid, 0
	cmd.SysProcAttr = &attr
	if cmd.WaitDelay == 0 {
		// Otherwise a grandchild that holds the output pipes would hide the child's exit.
		cmd.WaitDelay = 2 * time.Second
	}

	dog, err := startWatchdog(stop, cleanUp)
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		dog.dismiss()
		return nil, err
	}
	p := &Process{pid: cmd.Process.Pid, stop: stop, done: make(chan struct{})}
	err = dog.watch(p.pid)
	go p.reap(cmd, dog)
	if err != nil {
		p.Stop(0)
		return nil, err
	}
	return p, nil
}

// Pid is the id of the child, and of its process group.
func (p *Process) Pid() int { return p.pid }

// Done is closed once the child has exited and nothing in its group is running.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err says how the child exited, as [exec.Cmd.Wait] does. It is nil until Done is closed.
func (p *Process) Err() error {
	select {
	case <-p.done:
		return p.err
	default:
		return nil
	}
}

// Stop sends the group the stop signal, then SIGKILL if any of it still runs after grace, and waits for Done.
// It may be called again, and from several goroutines.
func (p *Process) Stop(grace time.Duration) {
	p.asked.Do(p.ask)
	p.killAfter(grace)
}

func (p *Process) ask() {
	p.signal(p.stop)
	p.signal(syscall.SIGCONT) // a suspended process handles no signal until it is woken
}

func (p *Process) killAfter(grace time.Duration) {
	select {
	case <-p.done:
	case <-time.After(grace):
		p.signal(syscall.SIGKILL)
		<-p.done
	}
}

func (p *Process) signal(sig syscall.Signal) {
	select {
	case <-p.done: // the id may be someone else's by now
	default:
		_ = syscall.Kill(-p.pid, sig) // a group that has just ended needs no signal
	}
}

func (p *Process) reap(cmd *exec.Cmd, dog *watchdog) {
	if err := cmd.Wait(); !errors.Is(err, exec.ErrWaitDelay) {
		p.err = err
	}
	for groupRuns(p.pid) {
		p.asked.Do(func() {
			p.ask()
			go p.killAfter(orphanGrace)
		})
		time.Sleep(20 * time.Millisecond)
	}
	dog.cleanUp()
	dog.dismiss()
	close(p.done)
}
