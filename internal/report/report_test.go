package report_test

import (
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/report"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func written(t *testing.T, run *evidencetest.Run, edits ...func(*records.Trace)) string {
	t.Helper()
	var r report.Report
	for _, cell := range []records.Cell{evidencetest.Cold(1, 1000), evidencetest.Cold(1, 4000), evidencetest.Cold(2, 1000)} {
		data, artifacts := run.Record(run.Cell(cell, edits...), "")
		checked, err := standard.Check(data, artifacts.Get)
		if err != nil {
			t.Fatal(err)
		}
		r.Add(checked)
	}
	var page strings.Builder
	r.Write(display.Page{Out: &page})
	t.Log(page.String())
	return strings.Join(strings.Fields(page.String()), " ")
}

func TestReportShowsTheMachine(t *testing.T) {
	run := evidencetest.NewRun(t, 1)
	text := written(t, run, run.OnGPUs())
	for _, want := range []string{
		"Declared by the operator, not detected: system.hardware.",
		"98.3 ", "8.14 800 (gpu) 1x4000-cold", "8.53 800 (gpu) The worst",
		"throttled other processes 1x1000-cold 9,000 90 thermal 1 ", "held down (thermal)", "Other processes were using 1 of 2 GPUs",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("want %q", want)
		}
	}
}

func TestReportSaysOnceWhatItCannotShow(t *testing.T) {
	text := written(t, evidencetest.NewRun(t, 1))
	if strings.Count(text, "bandwidth was not measured") != 1 || strings.Contains(text, "GPU") || strings.Contains(text, "Declared") {
		t.Fail()
	}
}
