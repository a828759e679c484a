package doctor

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/nvml"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
)

func TestAHungDriverIsReportedAndNotWaitedFor(t *testing.T) {
	usual := nvml.Patience
	defer func() { nvml.Patience = usual }()
	for name, hang := range map[string]func(testing.TB) func(){
		"on opening":    nvmltest.HangOpening,
		"on a question": func(t testing.TB) func() { return nvmltest.Hang(t, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{nvmltest.V100()}})
			t.Setenv("PATH", "") // no engine of this machine's is started
			t.Setenv("ASSAY_CACHE", t.TempDir())
			release := hang(t)
			nvml.Patience = 500 * time.Millisecond
			r, err := Examine(t.Context(), Options{})
			told := slices.ContainsFunc(r.Doubts, func(d engine.Doubt) bool { return d.Code == "gpu-driver" && strings.Contains(d.Remedy, "reboot") })
			if err != nil || !told || len(r.GPUs) > 0 || len(r.Engines) == 0 {
				t.Errorf("got %+v, %v", r, err)
			}

			release()
			nvml.Patience = usual
			for nvml.Hung() {
				time.Sleep(time.Millisecond)
			}
			driver, err := nvml.Open()
			if err != nil {
				t.Fatalf("once it answers again: %v", err)
			}
			driver.Close()
		})
	}
}
