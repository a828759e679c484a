package bandwidth

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/measure/internal/machine"
	"github.com/assaybench/assay/records"
)

func measureVisible(ctx context.Context, t *testing.T, visible string) (records.Bandwidth, error) {
	t.Setenv("CUDA_VISIBLE_DEVICES", visible)
	gpus, err := machine.OpenGPUs(0)
	if err != nil {
		t.Fatal(err)
	}
	defer gpus.Close()
	return Measure(ctx, gpus)
}

// A pass cannot end before the stand-in lets it. It is so long that a late wake-up does not halve the figure.
func TestEachGPUIsMeasured(t *testing.T) {
	spark, nearlyFull := nvmltest.GB10(), nvmltest.V100()
	spark.MBPerSecond, nearlyFull.MBPerSecond, nearlyFull.UsedBytes = 240_000, 50_000, 31<<30
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{nearlyFull, nvmltest.V100(), spark}})
	b, err := measureVisible(t.Context(), t, "2,0")
	if err != nil || b.Memory != "gpu" || len(b.MBPerSecond) != 2 {
		t.Fatalf("got %+v and %v", b, err)
	}
	for i, want := range []int{spark.MBPerSecond, nearlyFull.MBPerSecond} {
		if got := b.MBPerSecond[i]; got > want || got <= want/2 {
			t.Errorf("measured %d MB/s of %d", got, want)
		}
	}
}

func TestAFaultIsAnErrorAndNoFigure(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{
		{MBPerSecond: 1e7, CUDAFault: "CRASH"},
		{MBPerSecond: 1e7, CUDAFault: "SHORT_READ"},
		{MBPerSecond: 1e7, CUDAFault: "NO_JIT"},
		{MBPerSecond: 1e7, MemoryBytes: 1 << 30, UsedBytes: 700 << 20},
		{}, // which CUDA does not see
		{MBPerSecond: 1e7, CUDAFault: "HANG"},
		{MBPerSecond: 1e7},
	}})
	wantError := func(visible, want string) {
		t.Helper()
		if b, err := measureVisible(t.Context(), t, visible); err == nil || !strings.Contains(err.Error(), want) || b.MBPerSecond != nil {
			t.Errorf("got %+v and %v, want %q", b, err, want)
		}
	}
	wantError("0", "GPU 0: SIGABRT")
	wantError("1", "GPU 1: the sum of what was read is wrong")
	wantError("2", "cuModuleLoadData gave CUDA_ERROR_JIT_COMPILER_NOT_FOUND")
	wantError("3", "too little of its memory is free")
	wantError("6,4", "GPU 4: cuInit gave CUDA error 100")

	ctx, cancel := context.WithCancel(t.Context())
	time.AfterFunc(100*time.Millisecond, cancel)
	if _, err := measureVisible(ctx, t, "5"); !errors.Is(err, context.Canceled) {
		t.Errorf("interrupted, got %v", err)
	}
	usual := timeLimit
	timeLimit = 100 * time.Millisecond
	wantError("5", "no result within 100ms")
	timeLimit = usual

	if err := os.Remove(filepath.Join(filepath.Dir(os.Getenv("ASSAY_NVML")), "libcuda.so.1")); err != nil {
		t.Fatal(err)
	}
	wantError("6", "libcuda.so.1")
}

// No memory is as slow as 10 MB/s, and no host's as fast as 10 TB/s, however busy the machine.
func TestHost(t *testing.T) {
	b, err := Measure(t.Context(), nil)
	if err != nil || b.Memory != "host" || len(b.MBPerSecond) != 1 || b.MBPerSecond[0] < 10 || b.MBPerSecond[0] > 1e7 {
		t.Errorf("got %+v and %v", b, err)
	}
}

func TestHostIsReadPastItsCachesOrNotAtAll(t *testing.T) {
	cpus := fstest.MapFS{}
	for cache, text := range map[string]string{
		"cpu0/cache/index0": "32K 0", "cpu0/cache/index1": "32K 0", "cpu0/cache/index3": "1024K 0-1",
		"cpu1/cache/index0": "32K 1", "cpu1/cache/index3": "1024K 0-1", "cpu10/cache/index3": "1024K 10", "cpu10/cache/index4": " 10",
	} {
		size, sharers, _ := strings.Cut(text, " ")
		cpus[cache+"/size"], cpus[cache+"/shared_cpu_list"] = &fstest.MapFile{Data: []byte(size + "\n")}, &fstest.MapFile{Data: []byte(sharers + "\n")}
	}
	if got := cacheBytes(cpus); got != (3*32+2*1024)<<10 {
		t.Errorf("the caches hold %d bytes", got)
	}
	for _, c := range []struct{ cacheMiB, freeMiB, wantMiB int64 }{
		{0, 64_000, 512}, {256, 64_000, 2048}, {1200, 1_000_000, 8192}, {16, 1024, 256}, {16, 400, 0}, {256, 2048, 0},
	} {
		if got, err := hostBytes(c.cacheMiB<<20, c.freeMiB<<20); got != c.wantMiB<<20 || (err == nil) != (got > 0) {
			t.Errorf("%+v: got %d and %v", c, got>>20, err)
		}
	}
}
