package machine

import (
	"context"
	"errors"
	"os"
	"syscall"

	"github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
)

// others counts, for each GPU, the pids that are not the engine's. A count is nil where it cannot be told.
func others(pids [][]int, engine int, seesAll bool) []*int {
	counts, found := make([]*int, len(pids)), false
	for gpu, list := range pids {
		count := 0
		for _, pid := range list {
			if belongsTo(engine, pid) {
				found = true
			} else if exists(pid) {
				count++
			}
		}
		// In a container the driver may be hiding some, so none is not known to be none.
		if list != nil && (count > 0 || seesAll) {
			counts[gpu] = &count
		}
	}
	// The engine is on some GPU. If none of these is it, they are numbered in another namespace, or work on its behalf.
	if !found {
		clear(counts)
	}
	return counts
}

// belongsTo reports whether pid descends from the engine's first process, or was orphaned in its group.
func belongsTo(engine, pid int) bool {
	const deepest = 64 // reused pids could make a loop
	for depth := 0; engine > 0 && pid > 0 && depth < deepest; depth++ {
		if group, _ := syscall.Getpgid(pid); pid == engine || group == engine {
			return true
		}
		parent, _ := (&process.Process{Pid: int32(pid)}).Ppid()
		pid = int(parent)
	}
	return false
}

// exists is false for a process that has ended since the driver listed it, which may have been the engine's.
func exists(pid int) bool { return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

// SeesAllProcesses reports whether this is the first pid namespace, which Linux gives a fixed number.
func SeesAllProcesses() bool {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return namespace == "pid:[4026531836]"
}

// Listener is the pid of the process that listens on a TCP port of this machine, or 0 if this user may not know.
func Listener(ctx context.Context, port int) int {
	sockets, _ := net.ConnectionsWithoutUidsWithContext(ctx, "tcp")
	for _, s := range sockets {
		// Init may hold a socket for a service, and everything descends from it.
		if s.Status == "LISTEN" && int(s.Laddr.Port) == port && s.Pid > 1 {
			return int(s.Pid)
		}
	}
	return 0
}
