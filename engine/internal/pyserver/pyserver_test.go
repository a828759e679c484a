package pyserver

import (
	"regexp"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/records"
)

func TestASplitNeedsACountOfGPUs(t *testing.T) {
	d := Dialect{Vocabulary: settings.Vocabulary{Has: map[string][]string{"split": nil, "gpus": nil}}}
	d.CheckArguments = func(records.Settings) error { return nil }
	for gpus := range 3 {
		if err := d.Validate(engine.Spec{Settings: records.Settings{Split: "layer", GPUs: gpus}}); (err != nil) != (gpus == 0) {
			t.Errorf("with gpus=%d: %v", gpus, err)
		}
	}
}

func TestAnExceptionIsFoundBehindAnUnknownPrefix(t *testing.T) {
	explain := Explainer(regexp.MustCompile(`raise the share`), regexp.MustCompile(`a worker died`))
	for log, want := range map[string]string{
		"12:00:01 rank0 | RuntimeError: out of memory; raise the share\nRuntimeError: a worker died": records.FaultKVPoolFull,
		"12:00:01 rank0 | torch.OutOfMemoryError: CUDA out of memory":                                records.FaultOutOfMemory,
		"12:00:01 WARNING | RuntimeError: out of memory, so a smaller workspace is used":             "",
	} {
		if line, kind := explain(log); kind != want {
			t.Errorf("%q is %q: %s", log, kind, line)
		}
	}
}
