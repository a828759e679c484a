package pyserver

import (
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/settings"
	"github.com/assaybench/assay/records"
)

func TestASplitNeedsACountOfGPUs(t *testing.T) {
	d := Dialect{Vocabulary: settings.Vocabulary{Has: map[string][]string{"split": nil, "gpus": nil}}}
	for gpus := range 3 {
		if err := d.Validate(engine.Spec{Settings: records.Settings{Split: "layer", GPUs: gpus}}); (err != nil) != (gpus == 0) {
			t.Errorf("with gpus=%d: %v", gpus, err)
		}
	}
}
