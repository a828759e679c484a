// Package cgroup reads the limits that a container, a service or a batch job puts on this process.
package cgroup

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Limits are what this process's cgroup, and those above it, allow. 0 is no limit.
type Limits struct {
	Millicores  int
	MemoryBytes int64
}

// Read reads either version of cgroups, or a mixture of the two.
func Read() Limits { return limitsIn(os.DirFS("/")) }

// noMemoryLimit is below what version 1 writes for none, which depends on the page size.
const noMemoryLimit = 1 << 62

func limitsIn(root fs.FS) (l Limits) {
	// numbers gives 0 for "max", and for what is not there.
	numbers := func(dir string, names ...string) (first, second int64) {
		var words []string
		for _, name := range names {
			data, _ := fs.ReadFile(root, path.Join(dir, name))
			words = append(words, strings.Fields(string(data))...)
		}
		words = append(words, "", "")
		first, _ = strconv.ParseInt(words[0], 10, 64)
		second, _ = strconv.ParseInt(words[1], 10, 64)
		return first, second
	}
	for _, dir := range folders(root, "cpu") {
		if quota, period := numbers(dir, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"); quota > 0 && period > 0 {
			l.Millicores = tighter(l.Millicores, int(1000*quota/period))
		}
	}
	for _, dir := range folders(root, "memory") {
		if bytes, _ := numbers(dir, "memory.max", "memory.limit_in_bytes"); bytes > 0 && bytes < noMemoryLimit {
			l.MemoryBytes = tighter(l.MemoryBytes, bytes)
		}
	}
	return l
}

func tighter[N int | int64](known, limit N) N {
	if known == 0 {
		return limit
	}
	return min(known, limit)
}

// folders lists the folder of this process's cgroup for a controller, and those above it that are mounted.
func folders(root fs.FS, controller string) (found []string) {
	group, system := groupOf(root, controller)
	mounts, _ := fs.ReadFile(root, "proc/self/mountinfo")
	for line := range strings.Lines(string(mounts)) {
		// ID PARENT DEVICE TOP POINT ... - SYSTEM SOURCE OPTIONS
		before, after, _ := strings.Cut(line, " - ")
		mount, kind := strings.Fields(before), strings.Fields(after)
		if len(mount) < 5 || len(kind) < 3 || kind[0] != system || system == "cgroup" && !listed(kind[2], controller) {
			continue
		}
		// A container may be told its group's whole path, and have that group alone mounted.
		below, inside := strings.CutPrefix(group+"/", strings.TrimSuffix(mount[3], "/")+"/")
		if !inside {
			below = ""
		}
		point := strings.TrimPrefix(mount[4], "/")
		for below = path.Clean("/" + below); below != "/"; below = path.Dir(below) {
			found = append(found, path.Join(point, below))
		}
		return append(found, point)
	}
	return nil
}

// groupOf prefers version 1, since a controller that is mounted there is missing from version 2.
func groupOf(root fs.FS, controller string) (group, system string) {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) < 3:
		case listed(fields[1], controller):
			return fields[2], "cgroup"
		case fields[1] == "":
			group, system = fields[2], "cgroup2"
		}
	}
	return group, system
}

func listed(commas, name string) bool { return slices.Contains(strings.Split(commas, ","), name) }
