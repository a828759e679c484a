package gate

import (
	"bytes"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/joshdk/go-junit"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/standard/compare"
)

const samples = "../../examples/samples/"

// madeUp writes a run folder of the compare suite, and returns it with its records' files.
func madeUp(t *testing.T, seed uint64, arm string, edit func(*evidencetest.Suite), contexts ...int) (dir string, files []string) {
	s, dir := evidencetest.NewSuite(t, seed, records.SuiteCompare, arm), filepath.Join(t.TempDir(), "run")
	if s.Plan.Context = contexts; edit != nil {
		edit(s)
	}
	folder := must.Get(runfolder.Create(dir))
	for _, e := range s.Run() {
		data, artifacts := s.Record(e, "")
		id := must.Get(records.Parse(data)).ID
		must.OK(t, folder.Put(id, data, artifacts))
		files = append(files, filepath.Join(dir, "records", id+".json"))
	}
	return dir, files
}

func compared(t *testing.T, a, b string) Comparison {
	return Compare(must.Get(Load(t.Context(), a, nil)), must.Get(Load(t.Context(), b, nil)), compare.Defaults())
}

func verdicts(c Comparison) (all []string) {
	for _, p := range c.Pairs {
		for _, cell := range p.Cells {
			all = append(all, cell.Verdict)
		}
	}
	return all
}

func TestTheSamplesOutputs(t *testing.T) {
	for file, want := range map[string][]string{
		"three-engines.json":        {"Qwen3.5-9B Q4_K_M 1x512+128", "Qwen3.5-9B Q4_K_M 1x2048+128"},
		"speculative-decoding.json": {"Qwen3.6-35B-A3B Q6_K 1x512+128", "Qwen3.6-35B-A3B Q6_K 1x4096+128", "Qwen3.6-35B-A3B Q6_K 1x512+128", "Qwen3.6-35B-A3B Q6_K 1x4096+128"},
	} {
		var changed []string
		for _, p := range must.Get(CompareArms(must.Get(Load(t.Context(), samples+file, nil)), compare.Defaults())).Pairs {
			for _, cell := range p.Cells {
				if cell.Output.Outcome == compare.Changed {
					changed = append(changed, cell.B.Model+" "+cell.Name)
				}
			}
		}
		if !slices.Equal(changed, want) {
			t.Errorf("%s: the output changed in %q", file, changed)
		}
	}
}

func TestArmsAreChosenByName(t *testing.T) {
	a, b := must.Get(Load(t.Context(), samples+"engine-tuning.json", nil)), must.Get(Load(t.Context(), "-", bytes.NewReader(must.Get(os.ReadFile(samples+"engine-tuning.json")))))
	if err := b.Keep("arm-b", "fast"); err == nil || !strings.Contains(err.Error(), `give --arm-b one of "official", "safe", "speed"`) {
		t.Errorf("an unknown arm gave %v", err)
	}
	must.OK(t, a.Keep("arm-a", "safe"))
	must.OK(t, b.Keep("arm-b", "Official"))
	thresholds := compare.Defaults()
	if c := Compare(a, b, thresholds); c.Status != compare.Undecided || !strings.Contains(c.advice()[0], "--noise") {
		t.Errorf("single samples gave %s, %q", c.Status, c.advice())
	}
	thresholds.Noise = 0.02
	if c := Compare(a, b, thresholds); c.Summary != "4 cells: 4 slower" {
		t.Errorf("with known noise: %s", c.Summary)
	}
}

func TestDamagedSidesNeverPass(t *testing.T) {
	a, filesA := madeUp(t, 1, "main", nil, 512, 1024)
	b, filesB := madeUp(t, 2, "main", nil, 512, 1024)
	if c := compared(t, a, b); c.Status != compare.Pass {
		t.Fatalf("whole runs gave %q", verdicts(c))
	}

	// Both runs were stopped at the same cell.
	must.OK(t, os.Remove(filesA[1]))
	must.OK(t, os.Remove(filesB[1]))
	c := compared(t, a, b)
	if totals := must.Get(junit.Ingest(must.Get(c.JUnit()))); c.Status != compare.Undecided || totals[len(totals)-1].Totals.Error != 1 || !strings.Contains(c.Notes[0], "1 of the 2 cells") {
		t.Errorf("stopped runs gave %s, %q, %+v", c.Status, c.Notes, totals)
	}
	if c := compared(t, filesA[0], filesB[0]); c.Status != compare.Pass {
		t.Errorf("two records gave %q, %q", verdicts(c), c.Notes)
	}

	record := must.Get(records.Parse(must.Get(os.ReadFile(filesB[0]))))
	*record.Metrics[0].Value *= 2
	for what, data := range map[string][]byte{"edited": must.Get(record.Encode()), "cut short": must.Get(record.Encode())[:2000]} {
		must.OK(t, os.WriteFile(filesB[0], data, 0o644))
		if _, err := Load(t.Context(), b, nil); err == nil || !strings.Contains(err.Error(), filepath.Base(filesB[0])) {
			t.Errorf("a record that was %s gave %v", what, err)
		}
	}
}

func TestABaselineNeedsNoEvidence(t *testing.T) {
	a, _ := madeUp(t, 1, "main", nil, 512)
	b, _ := madeUp(t, 2, "main", func(s *evidencetest.Suite) { s.Arms[0].DivergeAt = 10 }, 512)
	must.OK(t, os.RemoveAll(filepath.Join(a, "artifacts")))
	if c := compared(t, a, b); !slices.Equal(verdicts(c), []string{"same speed, different output"}) || !strings.Contains(c.Notes[0], "unchecked") {
		t.Errorf("got %q, %q", verdicts(c), c.Notes)
	}
}

func TestOutsideParsersReadTheReports(t *testing.T) {
	const arm, version = "a|b *c* <i>&amp;]]>", "\x1b[31m|`2`<script>\n# x"
	a, _ := madeUp(t, 1, "main", nil, 256, 512, 1024)
	b, _ := madeUp(t, 2, arm, func(s *evidencetest.Suite) {
		s.Setups[0].Engine.Version = version
		s.Edit = func(task standard.Task, trace *records.Trace) {
			if r := &trace.Samples[0].Requests[0]; task.Cell.Context == 512 && task.Role != standard.RoleChecks {
				r.Output = strings.Replace(r.Output, " w3", " <|", 1)
			}
		}
	}, 256, 512)
	c := compared(t, a, b)
	want := []string{"same speed, same output", "same speed, different output from token 3", "missing from B"}
	if !slices.Equal(verdicts(c), want) {
		t.Fatalf("the verdicts are %q", verdicts(c))
	}

	suites := must.Get(junit.Ingest(must.Get(c.JUnit())))
	for i, status := range []junit.Status{junit.StatusPassed, junit.StatusFailed, junit.StatusError} {
		test := suites[0].Tests[i]
		if test.Status != status || test.Classname != arm || test.Name != c.Pairs[0].Cells[i].Name || !strings.HasPrefix(test.Message+test.SystemOut, want[i]) {
			t.Errorf("JUnit's test %d is %+v", i, test)
		}
	}
	if p := suites[0].Properties; p["tests"] != "3" || p["failures"] != "1" || p["errors"] != "1" {
		t.Errorf("JUnit's counts are %v", p)
	}

	var markdown, rendered, text bytes.Buffer
	c.Write(&markdown, true)
	must.OK(t, goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert(markdown.Bytes(), &rendered))
	var cells []string
	for _, m := range regexp.MustCompile(`<td>([^<]*)</td>`).FindAllStringSubmatch(rendered.String(), -1) {
		cells = append(cells, html.UnescapeString(m[1]))
	}
	for _, cell := range append(want, arm, "[31m|`2`<script> # x") {
		if !slices.Contains(cells, cell) {
			t.Errorf("no table's cell is %q in %s", cell, &rendered)
		}
	}
	if page := rendered.String(); !strings.HasPrefix(page, "<h2>Regression. 3 cells") || regexp.MustCompile(`<(em|code|h1|a |!--)`).MatchString(page) {
		t.Errorf("the Markdown renders as %s", page)
	}

	c.Write(&text, false)
	if got := text.String(); strings.Contains(got, "\x1b") || strings.Contains(got, "\n# x") || !strings.HasSuffix(got, "\nRegression. 3 cells: 1 with different output, 1 missing, 1 no worse.\n") {
		t.Errorf("the text is %q", got)
	}
}
