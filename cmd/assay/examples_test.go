package main

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/internal/report"
	"github.com/assaybench/assay/records"
)

// runExample runs a plan of the examples on the real llama-server, with the tiny model in place of the plan's.
func (m *machine) runExample(suite string, more ...string) (text string, cells []report.Cell) {
	m.Helper()
	m.env = append(m.env, "ASSAY_BANDWIDTH=none")
	plan := must.Get(filepath.Abs("../../examples/" + suite + ".yaml"))
	text = m.ok(append([]string{"run", plan, "--model", m.tinyModel(), "--set", "threads=1", "--out", "run"}, more...)...)
	results := decoded[struct {
		Complete bool            `json:"complete"`
		Setups   []*report.Setup `json:"setups"`
	}]([]byte(m.ok("report", "run", "--json")))
	for _, setup := range results.Setups {
		cells = append(cells, setup.Cells...)
	}
	if !results.Complete || slices.ContainsFunc(cells, func(c report.Cell) bool { return c.Figures[records.MetricSuccessShare][records.Total] != 1 }) {
		m.Fatalf("not every request was answered:\n%s", text)
	}
	return text, cells
}

func TestTheExampleOfCompare(t *testing.T) {
	lab := newMachine(t)
	text, cells := lab.runExample("compare")
	lab.says(text, `Speculation off and on`, `ngram +threads=1 speculative=ngram`, `(?s)Against plain:.*1x512\+64 +ngram`)
	for _, c := range cells {
		// The tiny model knows nothing, but a sound engine reads all of a prompt, skips its cache and repeats itself.
		retrieval, recovery := c.Checks[4], c.Checks[5]
		if len(slices.Compact(c.Outputs)) != 1 || c.Figures[records.MetricCachedTokens][records.Max] != 0 || !*retrieval.FullInput || !recovery.Passed ||
			c.Figures[records.MetricEngineDecode][records.Median] <= 0 {
			t.Errorf("%s: %+v", c.Cell, c)
		}
	}
}

func TestTheExampleOfBatch(t *testing.T) {
	lab := newMachine(t)
	text, _ := lab.runExample("batch")
	lab.says(text, `4x256\+32 +12 of 12`, `1x256\+64 +3 of 3`, `95% interval`)
	lab.says(lab.ok("report", "run", "--markdown"), `(?m)^\| 4x256\+64 \| 12 of 12 \|`)
}

func TestTheExampleOfTune(t *testing.T) {
	lab := newMachine(t)
	text, _ := lab.runExample("tune")
	lab.says(text, `winner is `, `q8 cache +(accepted|rejected) +[\d.]+%`, `- small steps: \w`)
	lab.says(lab.ok(words("run run/winner.yaml --users 1 --cache cold --samples 1 --out ladder")...), `1x256-cold +measured`)
}

func TestTheExampleOfRate(t *testing.T) {
	lab := newMachine(t)
	// Targets that a busy machine meets too, so that the search climbs to its ceiling.
	// A short answer of the tiny model could arrive in one piece, and have no speed.
	text, cells := lab.runExample("rate", words("--duration 1s --windows 1 --output-tokens 300 --gate max_ttft=1m --gate min_decode_tps=0.1")...)
	lab.says(text, `8 requests a second met the targets`, `8 of 8`)
	if probes := cells[0].Probes; len(probes) != 4 || probes[2].Load != 4 {
		t.Errorf("the probes were %+v", probes)
	}
}

func TestArmsFromFlagsAndTemplates(t *testing.T) {
	lab := newMachine(t)
	lab.ok(words("init --suite tune")...)
	lab.says(lab.ok("run", "plan.yaml", "--dry-run", "--rounds", "2", "--candidate", "q4 model=a/b:Q4_0", "--candidate", "env=HF_TOKEN=hunter2"),
		`q4 +llama.cpp +a/b:Q4_0`, `arm 3 .*HF_TOKEN=\[secret\]`, `1x1000\+64@baseline +2,000 +128`)
	lab.refuses(2, words("init other.yaml --suite tuning"), `--suite: .*compare or batch`)
	lab.refuses(2, words("run plan.yaml --dry-run --arm a --candidate b"), `not both`)
	lab.refuses(2, words("run plan.yaml --dry-run --candidate thread=2"), `--candidate: .*did you mean "threads"`)
}
