package standard_test

import (
	"math"
	"testing"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/standard"
)

// What an idle H100 really reported must read as sound: generated sensors lag and jitter less.
func TestARealGPUsRecordsRaiseNoDoubt(t *testing.T) {
	folder, err := runfolder.Open("testdata/assay.1/h100")
	if err != nil {
		t.Fatal(err)
	}
	for id, share := range map[string]float64{"1a62eb0a97080421b1f69e5c": 0.655, "45f212e860e8f754eb11cb8a": 0.405} {
		data, _ := folder.Record(id)
		checked, err := standard.Check(data, folder.Artifact)
		if err != nil {
			t.Fatal(err)
		}
		if got := checked.BandwidthShare(); got == nil || math.Abs(records.OrZero(got.Share)-share) > 0.001 {
			t.Errorf("%s has the share %+v", id, got)
		}
		for _, finding := range checked.Findings() {
			if finding.Code != "facts-missed" { // its weights are random
				t.Errorf("%s: %+v", id, finding)
			}
		}
	}
}
