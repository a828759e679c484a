package standard_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func TestWhichRecordsAreAlike(t *testing.T) {
	cell := evidencetest.Cold(2, 1000)
	made := func(change func(*evidencetest.Run), cell records.Cell, edits ...func(*records.Trace)) *standard.Checked {
		run := evidencetest.NewRun(t, 2)
		change(run)
		data, artifacts := run.Record(run.Cell(cell, edits...), "Lab")
		return sure(standard.Check(data, artifacts.Get))
	}
	same := func(*evidencetest.Run) {}
	edited := func(edit func(*standard.Checked)) *standard.Checked {
		c := made(same, cell)
		edit(c)
		return c
	}
	original, fail := made(same, cell), evidencetest.Fail(records.FaultHTTP)
	for _, c := range []struct {
		other *standard.Checked
		want  string
	}{
		{made(func(r *evidencetest.Run) { r.Setup.Machine.Hardware, r.Setup.Machine.OS = " test  MACHINE", "Other" }, cell), ""},
		{made(func(r *evidencetest.Run) {
			r.Setup.Model.Name, r.Setup.Engine.Version, r.Plan.Samples = "Renamed", "2", 1
		}, cell), ""},
		{made(func(r *evidencetest.Run) { r.Setup.Model.SHA256[0] = records.Digest([]byte("other")) }, cell), "the model differs"},
		{made(func(r *evidencetest.Run) { r.Setup.Model.SHA256 = nil }, cell), "the model differs"},
		{made(func(r *evidencetest.Run) { r.Setup.Engine.Name = "A fork" }, cell), "the engine differs"},
		{made(func(r *evidencetest.Run) { r.Setup.Machine.Hardware = "Other" }, cell), "the hardware differs"},
		{made(func(r *evidencetest.Run) { r.Setup.Machine.Hardware = "" }, cell), "does not give its hardware"},
		{made(func(r *evidencetest.Run) { r.Plan.OutputTokens = 65 }, cell), "the workload differs"},
		{made(func(r *evidencetest.Run) { r.Plan.Thinking = true }, cell), "the workload differs"},
		{made(same, evidencetest.Cold(4, 1000)), "the cell differs"},
		{made(same, records.Cell{Users: 2, Context: 1000, Cache: records.Warm, Document: records.Distinct}), "the cell differs"},
		{made(same, cell, fail, fail), "failed"},
		{edited(func(c *standard.Checked) { c.Level = standard.Reported }), "the evidence differs"},
		{edited(func(c *standard.Checked) { c.Level = standard.Unavailable }), "does not give its evidence"},
		{edited(func(c *standard.Checked) { c.Record.Methodology.ProtocolSHA256 = new(records.Digest(nil)) }), "the protocol differs"},
		{edited(func(c *standard.Checked) { c.Record.AdaptiveCell.LimitReference = "another" }), "was not run"},
	} {
		got := strings.Join(standard.Unlike(original, c.other), "; ")
		if !strings.HasSuffix(got, c.want) || strings.Contains(got, ";") || (got == "") != (c.want == "") {
			t.Errorf("got %q, want %q", got, c.want)
		}
		if alike := c.other.Likeness() == original.Likeness(); alike != (got == "") {
			t.Errorf("%q, and their likenesses are equal: %v", got, alike)
		}
	}
	const stored = "224fb311dd225a1c4b238d8e4f6c225044f3d17daa95187f85fe5f5128bd7a9e bded140a0e7d87fc6c08d9714325dbd99807263ddf309583d5d89d5c8de216f2"
	if got := original.Likeness() + " " + original.Tuning(); got != stored {
		t.Errorf("databases hold these digests, which are now %s", got)
	}
}

func TestTolerances(t *testing.T) {
	at := func(speed, total, wait float64) standard.Summary {
		return standard.Summary{CellStatus: standard.Measured, DecodeTPS: &speed, MachineDecodeTPS: &total, TTFTMedian: &wait}
	}
	limited := func(kind string) standard.Summary { return standard.Summary{CellStatus: standard.Limited, Limit: kind} }
	for _, c := range []struct {
		a, b    standard.Summary
		outside string
	}{
		{at(100, 400, 5), at(90, 320, 4), ""},
		{at(100, 400, 5), at(89.9, 400, 5), "median_decode_tps"},
		{at(100, 400, 5), at(100, 319, 5), "machine_decode_tps"},
		{at(100, 400, 5), at(100, 400, 3.99), "ttft_median_seconds"},
		{at(100, 400, 0.010), at(100, 400, 0.059), ""},
		{at(100, 400, 0.010), at(100, 400, 0.061), "ttft_median_seconds"},
		{limited(standard.ContextLimit), limited(standard.ContextLimit), ""},
		{limited(standard.ContextLimit), limited(standard.MemoryLimit), "outcome"},
		{limited(""), at(100, 400, 5), "outcome"},
	} {
		for _, got := range []standard.Agreement{standard.Agree(c.a, c.b), standard.Agree(c.b, c.a)} {
			outside := map[bool]string{false: "outcome"}[got.SameOutcome]
			if i := slices.IndexFunc(got.Gaps, func(g standard.Gap) bool { return !g.Within }); i >= 0 {
				outside += got.Gaps[i].Figure
			}
			if outside != c.outside || (got.Verdict == standard.Agrees) != (outside == "") {
				t.Errorf("got %+v, want %q outside", got, c.outside)
			}
		}
	}
}
