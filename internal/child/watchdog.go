package child

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

// watchdogScript reads a process group's id and then blocks on its input, which ends only when our end of the
// pipe is closed: the kernel does that however we die. $1 is the stop signal, $2 the grace in seconds,
// and the rest the command that cleans up.
const watchdogScript = `trap '' HUP INT QUIT TERM
signal=$1 left=$2
shift 2
read -r group || exit
read -r _
kill -"$signal" -"$group" && kill -CONT -"$group"
while kill -0 -"$group"; do
	[ "$left" -gt 0 ] || { kill -KILL -"$group"; break; }
	sleep 1
	left=$((left - 1))
done
exec "$@"`

// cleanUpLimit allows for a container that has much GPU memory to give back.
const cleanUpLimit = 2 * time.Minute

// A watchdog is a shell that ends a process group after our death. Linux's parent-death signal would not do:
// it misses grandchildren, follows the parent's thread and not its process, and macOS has none.
type watchdog struct {
	shell *exec.Cmd
	input io.Writer
	last  []string // the command that cleans up
}

func startWatchdog(stop syscall.Signal, cleanUp []string) (*watchdog, error) {
	shell := exec.Command("/bin/sh", "-c", watchdogScript,
		"assay-watchdog", strconv.Itoa(int(stop)), strconv.Itoa(int(orphanGrace.Seconds())))
	shell.Args = append(shell.Args, cleanUp...)
	shell.Dir = "/"
	shell.Env = append(os.Environ(), "PATH=/usr/bin:/bin:"+os.Getenv("PATH"))
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // out of reach of what kills our group or session
	input, err := shell.StdinPipe()
	if err == nil {
		err = shell.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the shell that cleans up child processes: %w", err)
	}
	return &watchdog{shell, input, cleanUp}, nil
}

func (w *watchdog) watch(group int) error {
	if _, err := fmt.Fprintln(w.input, group); err != nil {
		return fmt.Errorf("the shell that cleans up child processes ended early: %w", err)
	}
	return nil
}

// cleanUp does in our lifetime what the shell would do after it.
func (w *watchdog) cleanUp() {
	if len(w.last) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanUpLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, w.last[0], w.last[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // a second Ctrl-C must not cut it short
	_ = cmd.Run()                                        // usually there is nothing left to remove
}

// dismiss ends the watchdog before its pipe is closed, so that it signals nobody.
func (w *watchdog) dismiss() {
	_ = w.shell.Process.Kill()
	_ = w.shell.Wait()
}
