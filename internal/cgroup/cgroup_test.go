package cgroup

import (
	"testing"
	"testing/fstest"
)

func TestLimits(t *testing.T) {
	const (
		unified = "25 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n"
		hybrid  = "30 25 0:26 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n" +
			"31 25 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n" +
			"32 25 0:28 / /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n" +
			"33 25 0:29 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n"
	)
	for _, c := range []struct {
		name, groups, mounts string
		files                map[string]string // under /sys/fs/cgroup
		want                 Limits
	}{
		{name: "no cgroups"},
		{"no limits", "0::/user.slice\n", unified, map[string]string{"user.slice/cpu.max": "max 100000", "user.slice/memory.max": "max"}, Limits{}},
		{"a container", "0::/\n", unified, map[string]string{"cpu.max": "150000 100000", "memory.max": "8589934592"}, Limits{1500, 8 << 30}},
		{"the tightest ancestor", "0::/jobs/a:b/step\n", unified, map[string]string{
			"jobs/memory.max": "3000", "jobs/a:b/memory.max": "2000", "jobs/a:b/step/memory.max": "max", "jobs/other/memory.max": "1",
			"jobs/cpu.max": "100000 50000", "jobs/a:b/step/cpu.max": "400000 100000",
		}, Limits{2000, 2000}},
		{"version 1", "4:memory:/job\n3:cpuset:/\n2:cpu,cpuacct:/job\n0::/\n", hybrid, map[string]string{
			"cpu,cpuacct/job/cpu.cfs_quota_us": "50000", "cpu,cpuacct/job/cpu.cfs_period_us": "100000", "memory/job/memory.limit_in_bytes": "4096",
		}, Limits{500, 4096}},
		{"version 1 with no limits", "4:memory:/\n2:cpu,cpuacct:/\n", hybrid, map[string]string{
			"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100000", "memory/memory.limit_in_bytes": "9223372036854771712",
		}, Limits{}},
		{"a container with only its own group mounted", "4:memory:/docker/abc/inner\n", "33 25 0:29 /docker/abc /sys/fs/cgroup/memory ro - cgroup cgroup rw,memory\n",
			map[string]string{"memory/memory.limit_in_bytes": "8192", "memory/inner/memory.limit_in_bytes": "4096"}, Limits{0, 4096}},
		{"garbage", "what\n0::/\n", "1 2\n" + unified, map[string]string{"cpu.max": "5 0", "memory.max": "lots"}, Limits{}},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.groups)}, "proc/self/mountinfo": {Data: []byte(c.mounts)}}
		for name, text := range c.files {
			root["sys/fs/cgroup/"+name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		if got := limitsIn(root); got != c.want {
			t.Errorf("%s: got %+v, want %+v", c.name, got, c.want)
		}
	}
}
