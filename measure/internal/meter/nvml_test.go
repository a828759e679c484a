package meter

import (
	"testing"
	"time"

	"github.com/assaybench/assay/internal/nvml/nvmltest"
)

func TestNVMLSumsVisibleGPUs(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{{Milliwatts: 300_000}, {Milliwatts: 70_000}, {Milliwatts: 200_000}}})
	t.Setenv("CUDA_VISIBLE_DEVICES", "2,0")
	start := time.Now()
	m := openOne(t, Config{GPU: true})
	opened := time.Now()
	if got, want := m.Info(), (Info{"nvml", gpu, 2, 100 * time.Millisecond}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	time.Sleep(100 * time.Millisecond)
	// At 500 W a millijoule takes 2 µs. The bounds hold however slow the machine is.
	least := time.Since(opened).Microseconds()/2 - 3
	r := mustRead(t, m)
	most := time.Since(start).Microseconds()/2 + 3
	if r.Milliwatts != 500_000 || !r.HasPower || !r.HasEnergy || r.Millijoules < least || r.Millijoules > most {
		t.Errorf("got %+v, want 500 W and %d to %d mJ", r, least, most)
	}

	if r := mustRead(t, openOne(t, Config{GPU: true, GPUs: 1})); r.Milliwatts != 200_000 {
		t.Errorf("an engine on the first visible GPU alone draws %d mW", r.Milliwatts)
	}
}

func TestNVMLNeverSumsPartially(t *testing.T) {
	install := func(second nvmltest.GPU) {
		second.Milliwatts = 50_000
		nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{{Milliwatts: 100_000}, second}})
	}
	c := Config{GPU: true}

	install(nvmltest.GPU{NoEnergy: true})
	wantReading(t, openOne(t, c), power(150_000))

	install(nvmltest.GPU{NoPower: true})
	if r := mustRead(t, openOne(t, c)); r.HasPower || r.Milliwatts != 0 || !r.HasEnergy {
		t.Errorf("got %+v, want energy alone", r)
	}

	install(nvmltest.GPU{NoPower: true, NoEnergy: true})
	wantNote(t, c, "gpu energy is not measured", "--wall-command")

	install(nvmltest.GPU{LostAfter: 2})
	if r, err := openOne(t, c).Read(t.Context()); err == nil || r != (Reading{}) {
		t.Errorf("with a GPU lost, got %+v and %v", r, err)
	}
}

func TestBrokenDriverIsANote(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{InitError: "NVML_ERROR_LIB_RM_VERSION_MISMATCH"})
	wantNote(t, Config{GPU: true}, "reboot")
}
