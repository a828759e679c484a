package gate

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/standard/compare"
)

func thresholdsIn(t *testing.T, text string) (compare.Thresholds, error) {
	path := filepath.Join(t.TempDir(), "gate.yaml")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return ReadThresholds(path)
}

func TestThresholdsAsPeopleWriteThem(t *testing.T) {
	want := compare.Thresholds{
		Tolerance: map[standard.Figure]float64{standard.Decode: 0.075, standard.Throughput: 0.075, standard.Latency: 0.075, standard.TTFT: 0.2, standard.Energy: 0.1},
		Noise:     0.02, Output: compare.OutputIgnored, AllowMissing: true,
	}
	for _, text := range []string{
		"tolerance: 7.5%\nnoise: 2%\noutput: ignore\nallow_missing: true\nfigures:\n  ttft: 20%\n  prefill: off\n  energy: 10%\n",
		"\ufeffFigures:\r\n  TTFT: 20 %\r\n  prefill: No\r\n  energy: '10%'\r\nAllow-missing: yes\r\nOutput: Ignore\r\nnoise: 2%\r\ntolerance: 7,5% # last\r\n",
		`{"tolerance": "7.5%", "noise": "2%", "output": "ignore", "allow_missing": true, "figures": {"ttft": "20%", "prefill": false, "energy": "10%"}}`,
	} {
		if got, err := thresholdsIn(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestToleranceOff(t *testing.T) {
	if got, err := thresholdsIn(t, "figures: {decode: 10%}\ntolerance: off"); err != nil || len(got.Tolerance) != 1 || got.Tolerance[standard.Decode] != 0.1 {
		t.Errorf("with one figure named: %+v, %v", got, err)
	}
	got := must.Get(thresholdsIn(t, "tolerance: off"))
	if must.OK(t, Set(&got, "tolerance", "5%")); !reflect.DeepEqual(got, compare.Defaults()) {
		t.Errorf("a flag did not overrule it: %+v", got)
	}
}

func TestBadThresholdsNameTheLineAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"noise: 1%\ntolerance: 0.05":      `gate.yaml:2: "0.05" is not a percentage; write it with its sign`,
		"tolerance: -5%":                  `:1: "-5%" is not a percentage`,
		"tolerance: 1,000%":               `is not a percentage`,
		"tolerance: 100%":                 `from deciding, write off`,
		"tolernce: 5%":                    `did you mean tolerance?`,
		"figures:\n  decod: 5%":           `:2: unknown figure "decod"; did you mean decode?`,
		"decode: 5%":                      `:1: decode is a figure; indent it under`,
		"figures:\n  noise: 5%":           `take away its indentation`,
		"figures: 5%":                     "expected lines such as",
		"tolerance:\n  decode: 5%":        "goes under `figures:`",
		"noise: 1%\nNoise: 2%":            `:2: noise is set on line 1 too`,
		"output: json":                    `write same, required or ignore`,
		"allow_missing: perhaps":          `neither true nor false`,
		"tolerance:5%":                    `a space after the colon`,
		"# nothing yet":                   `the file sets nothing`,
		strings.Repeat("#\n", 64<<10/2+1): `cannot read the thresholds`,
	} {
		if _, err := thresholdsIn(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", text, err, want)
		}
	}
}
