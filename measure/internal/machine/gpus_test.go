package machine

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"reflect"
	"syscall"
	"testing"

	"github.com/shirou/gopsutil/v4/cpu"

	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

func openStandIns(t *testing.T, count int, cards ...nvmltest.GPU) *GPUs {
	t.Helper()
	nvmltest.Install(t, nvmltest.Driver{GPUs: cards})
	return mustOpen(t, count)
}

func mustOpen(t *testing.T, count int) *GPUs {
	t.Helper()
	gpus, err := OpenGPUs(count)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(gpus.Close)
	return gpus
}

func wantJSON(t *testing.T, got any, want string) {
	t.Helper()
	if data, err := records.Canonical(got); err != nil || string(data) != want {
		t.Errorf("got  %s (%v)\nwant %s", data, err, want)
	}
}

func TestDescribe(t *testing.T) {
	const v100 = `{"compute_capability":"7.0","default_power_limit_w":300,"memory_mib":32768,"name":"Tesla V100-SXM2-32GB","nvlinks":6}`
	capped := nvmltest.V100()
	capped.Limit = 200 // until the next boot
	nvmltest.Install(t, nvmltest.Driver{Version: "575.57.08", CUDAVersion: 12090, GPUs: []nvmltest.GPU{nvmltest.GB10(), nvmltest.V100(), capped}})
	for _, c := range []struct {
		visible        string
		count          int
		hardware, gpus string
	}{
		{"0", 0, "NVIDIA GB10", `[{"compute_capability":"12.1","name":"NVIDIA GB10"}]`},
		{"1,2", 0, "2 x Tesla V100-SXM2-32GB, 32 GB", "[" + v100 + "," + v100 + "]"},
		{"2,0,1", 1, "Tesla V100-SXM2-32GB, 32 GB", "[" + v100 + "]"},
	} {
		t.Setenv("CUDA_VISIBLE_DEVICES", c.visible)
		m := Describe(t.Context(), mustOpen(t, c.count), []string{"as the engine names it"})
		if wantJSON(t, m.GPUs, c.gpus); m.Hardware != c.hardware || m.Driver != "575.57.08" || m.CUDA != "12.9" {
			t.Errorf("with %q visible, got %+v", c.visible, m)
		}
	}

	t.Setenv("CUDA_VISIBLE_DEVICES", "")
	if m := Describe(t.Context(), mustOpen(t, 0), nil); m.GPUs != nil || m.Driver != "" || m.Hardware != fmt.Sprintf("%s, %d cores, %d GB", m.CPU, m.Cores, m.MemoryGiB) {
		t.Errorf("with none visible, got %+v", m)
	}
}

func TestEveryKindOfCoreIsNamed(t *testing.T) {
	small, large := cpu.InfoStat{ModelName: "Cortex-A725"}, cpu.InfoStat{ModelName: "Cortex-X925"}
	if got := cpuName([]cpu.InfoStat{small, small, large, {}, small, large}); got != "Cortex-A725 + Cortex-X925" {
		t.Errorf("got %q", got)
	}
}

// startTree starts a shell with a child, as an engine has workers, and returns the pids of both.
func startTree(t *testing.T) (parent, child int) {
	cmd := exec.Command("sh", "-c", "sleep 600 & echo $!; wait")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})
	if _, err := fmt.Fscan(out, &child); err != nil {
		t.Fatal(err)
	}
	return cmd.Process.Pid, child
}

func TestOthers(t *testing.T) {
	engine, worker := startTree(t)
	stranger, strangersWorker := startTree(t)
	const absent = 1 << 30 // ended, or numbered in another namespace
	for _, c := range []struct {
		name    string
		pids    [][]int
		engine  int
		seesAll bool
		want    string
	}{
		{"alone", [][]int{{engine, worker}}, engine, true, "[0]"},
		{"shared", [][]int{{worker}, {stranger, strangersWorker}, {}, nil}, engine, true, "[0,2,0,null]"},
		{"workers in other groups", [][]int{{worker, strangersWorker, 1}}, os.Getpid(), true, "[1]"},
		{"one has just ended", [][]int{{worker, absent}}, engine, true, "[0]"},
		{"the engine's pid is unknown", [][]int{{worker}}, 0, true, "[null]"},
		{"a server computes for the engine", [][]int{{stranger}}, engine, true, "[null]"},
		{"nothing is listed", [][]int{{}}, engine, true, "[null]"},
		{"in a container, with the host's pids", [][]int{{absent, 1}}, engine, false, "[null]"},
		{"in a container, with its own pids", [][]int{{worker}, {worker, stranger}}, engine, false, "[null,1]"},
	} {
		t.Run(c.name, func(t *testing.T) { wantJSON(t, others(c.pids, c.engine, c.seesAll), c.want) })
	}
}

func TestTheWorstOfASampleIsKept(t *testing.T) {
	engine, worker := startTree(t)
	hot := nvmltest.V100()
	hot.UsedBytes, hot.Celsius, hot.Limit = 30<<30, 88, 250
	hot.Reasons = []string{"nvmlClocksThrottleReasonHwThermalSlowdown", "nvmlClocksEventReasonSwPowerCap"}
	gpus := openStandIns(t, 3, nvmltest.GB10(), hot, nvmltest.GPU{Silent: true}, nvmltest.V100())
	nvmltest.SetProcesses(t, 1, nvmltest.Process{Pid: worker}, nvmltest.Process{Pid: 1})

	worst := make([]records.GPUState, 3)
	for _, moment := range [][]nvmltest.Process{
		{{Pid: worker, Bytes: 1 << 30}},
		{{Pid: worker, Bytes: 60 << 30}, {Pid: 1, Bytes: 1 << 30}},
		{{Pid: worker, Bytes: 2 << 30}},
	} {
		nvmltest.SetProcesses(t, 0, moment...)
		gpus.observe(worst, engine)
	}
	wantJSON(t, worst, `[{"other_processes":1,"peak_celsius":44,"peak_memory_mib":62464,"throttled":[]},`+
		`{"other_processes":1,"peak_celsius":88,"peak_memory_mib":30720,"power_limit_w":250,"throttled":["power-cap","thermal"]},{}]`)

	// However short a sample is, its end is seen.
	stop := gpus.Watch(engine)
	nvmltest.SetProcesses(t, 0, nvmltest.Process{Pid: worker, Bytes: 70 << 30})
	if got := stop(); len(got) != 3 || got[0].PeakMemoryMiB != 70<<10 || !reflect.DeepEqual(got[1:], worst[1:]) {
		t.Errorf("got %+v", got)
	}
}

func TestAHungDriverCostsOnlyItsReadings(t *testing.T) {
	gpus := openStandIns(t, 0, nvmltest.V100())
	release := nvmltest.Hang(t, 0)
	defer release()
	gpus.patience = 0
	for range 2 {
		if got := gpus.Watch(0)(); got != nil {
			t.Errorf("got %+v", got)
		}
	}
	gpus.Close()
}

func TestListener(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if got := Listener(t.Context(), listener.Addr().(*net.TCPAddr).Port); got != os.Getpid() {
		t.Errorf("got %d, want %d", got, os.Getpid())
	}
	if got := Listener(t.Context(), 0); got != 0 {
		t.Errorf("got %d for no port", got)
	}
}
