package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/measure/doctor"
)

// bareMachine has an empty cache, a Docker whose daemon is down, and the installed stand-in driver.
func bareMachine(t *testing.T) *machine {
	m := newMachine(t)
	must.OK(t, os.WriteFile(m.path("docker"), []byte("#!/bin/sh\necho Cannot connect to the daemon >&2; exit 1\n"), 0o755))
	m.env = append(m.env, "ASSAY_CACHE="+m.path("cache"), "ASSAY_CONTAINERS="+m.path("docker"), "ASSAY_NVML="+os.Getenv("ASSAY_NVML"), "PATH="+m.dir)
	return m
}

func (m *machine) examine(args ...string) (r doctor.Report) {
	m.Helper()
	got := m.start(append([]string{"doctor", "--json"}, args...)...).wait()
	if err := json.Unmarshal([]byte(got.stdout), &r); err != nil || got.code != 0 {
		m.Fatalf("%v: %+v", err, got)
	}
	return r
}

func hasDoubt(r doctor.Report, code, remedy string) bool {
	return slices.ContainsFunc(r.Doubts, func(d engine.Doubt) bool { return d.Code == code && strings.Contains(d.Remedy, remedy) })
}

func TestDoctorOnGPUsInTrouble(t *testing.T) {
	idle, hot := nvmltest.V100(), nvmltest.V100()
	hot.UsedBytes, hot.Celsius, hot.BusyPercent, hot.Limit = 20<<30, 91, 100, 200
	hot.Reasons, hot.Processes = []string{"nvmlClocksEventReasonSwThermalSlowdown"}, []nvmltest.Process{{Pid: 1}}
	idle.MBPerSecond, hot.MBPerSecond = 850_000, 850_000
	nvmltest.Install(t, nvmltest.Driver{Version: "575.57.08", CUDAVersion: 12090, GPUs: []nvmltest.GPU{idle, hot}})
	m := bareMachine(t)

	got := m.start("doctor", "--bandwidth").wait()
	text := strings.Join(strings.Fields(got.stdout), " ")
	for _, want := range []string{
		"GPUs 2 x Tesla V100-SXM2-32GB, 32 GB; driver 575.57.08, CUDA 12.9", "gpu through nvml", "32768 MiB 0 MiB 0%",
		"1 Tesla V100-SXM2-32GB 7.0 32768 MiB 20480 MiB 100% 91 C 200 W 6", " GB/s", "containers unusable:", "Cannot connect to the daemon",
		"Warning: GPU 1 is in use: 1 process computing, 20 GiB of memory taken, 100% busy. Stop what",
		"Warning: GPU 1 is holding its clocks down: thermal. Let it cool", "nvidia-smi -i 1 -pl 300",
	} {
		if !strings.Contains(text, want) || strings.Contains(text, "GPU 0 is") || got.code != 0 {
			t.Fatalf("want %q and nothing against GPU 0, got %d:\n%s%s", want, got.code, got.stdout, got.stderr)
		}
	}

	m.env = append(m.env, "CUDA_VISIBLE_DEVICES=0")
	if r := m.examine(); len(r.GPUs) != 1 || hasDoubt(r, "gpu-busy", "") || r.Bandwidth.Memory != "" {
		t.Errorf("with the remedy, got %+v", r)
	}
	if entries, _ := os.ReadDir(m.path("cache", "conda")); len(entries) > 0 {
		t.Errorf("it installed %v", entries)
	}
}

func TestDoctorLeavesUnknownWhatAGB10DoesNotReport(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{nvmltest.GB10()}})
	got := bareMachine(t).start("doctor").wait()
	if !strings.Contains(strings.Join(strings.Fields(got.stdout), " "), "0 NVIDIA GB10 12.1 - - 0% 44 C - - ") || strings.Contains(got.stdout, "GPU 0 is") {
		t.Errorf("got %+v", got)
	}
}

func TestDoctorOnABrokenDriverAndEngine(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{InitError: "NVML_ERROR_LIB_RM_VERSION_MISMATCH"})
	m := bareMachine(t)
	m.env = append(m.env, "ASSAY_LLAMA_SERVER="+m.path("absent"))
	r := m.examine()
	broken := func(p doctor.Program) bool {
		return p.Name == "llama.cpp" && strings.Contains(p.Problem, "is not a program")
	}
	if !hasDoubt(r, "gpu-driver", "Reboot") || len(r.GPUs) > 0 || !slices.ContainsFunc(r.Engines, broken) {
		t.Errorf("got %+v", r)
	}
}
