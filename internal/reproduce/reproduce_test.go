package reproduce

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

var (
	weights = records.Digest(nil)
	commit  = weights[:40]
)

type (
	choices = map[string]string
	edit    = func(*records.Setup)
)

func original(t *testing.T, edits ...edit) *standard.Checked {
	run := evidencetest.NewRun(t, 1)
	run.Setup.Model.Repo, run.Setup.Model.Revision, run.Plan.Gates.MinDecodeTPS = "o/r", commit, 2
	for _, edit := range edits {
		edit(&run.Setup)
	}
	data, artifacts := run.Record(run.Cell(evidencetest.Cold(2, 1000)), "Lab")
	return must.Get(standard.Check(data, artifacts.Get))
}

func TestPlanIsTheOriginalsForOneCell(t *testing.T) {
	settings := records.Settings{
		Slots: 2, Context: 4096, Threads: 3, GPULayers: new(0), KVType: "q8_0", FlashAttention: new(true), Speculative: "draft", DraftModel: "Draft", DraftTokens: 4,
		Args: []string{"--chat-template", "two 'words'", "--prefix", `""`}, Env: []string{`A=""`},
	}
	c := original(t, func(s *records.Setup) {
		s.Engine.Settings, s.Engine.Recipe, s.Declared = settings, "tuned", []string{"system.hardware"}
		s.Draft = &records.Weights{Name: "Draft", Repo: "o/d", Format: "gguf", Quantisation: "f16", SHA256: []string{weights}, ConvertedFromSHA256: []string{weights}}
	})
	r, want := must.Get(New(c, nil)), c.Evidence.Plan
	want.Users, want.Context, want.Cache = []int{2}, []int{1000}, []string{records.Cold}
	settings.DraftModel, settings.Args[3], settings.Env[0] = "hf://o/d:f16", "", "A="
	if p := r.plan; !reflect.DeepEqual(p.Workload, want) || !p.Engine.Settings.Equal(settings) || p.Recipe != "tuned" || p.Hardware != "" ||
		p.Engine.Model != "hf://o/r:"+weights+"@"+commit {
		t.Errorf("the plan is %+v", p)
	}
	if !slices.Equal(r.Borrowed.Args, settings.Args) || !slices.Equal(r.Borrowed.Env, settings.Env) {
		t.Errorf("it shows %q", r.Borrowed.Lines())
	}

	r = must.Get(New(c, choices{"set.threads": "1", "set.kv_type": "", "set.args": "--mine", "set.env": "", "model": "mine.gguf"}))
	if s := r.plan.Engine.Settings; s.Threads != 1 || s.KVType != "" || !slices.Equal(s.Args, []string{"--mine"}) || s.Env != nil || r.Token() != "" {
		t.Errorf("with the user's own choices: %v, and %q", s, r.Borrowed.Lines())
	}
}

func TestWhatCouldRunCodeNeedsItsOwnToken(t *testing.T) {
	image := func(s *records.Setup) { s.Engine.Image, s.Engine.ImageDigest = "o/image:1", "sha256:"+weights }
	seen := []string{""}
	for shown, change := range map[string]edit{
		`"o/image:1@sha256:` + weights + `"`: image,
		`"--flag\u202e\x1b[2K"`:              func(s *records.Setup) { s.Engine.Settings.Args = []string{"--flag\u202e\x1b[2K"} },
		`"LD_PRELOAD=x.so"`:                  func(s *records.Setup) { s.Engine.Settings.Env = []string{"LD_PRELOAD=x.so"} },
		`"hf://o/r@` + commit + `"`:          func(s *records.Setup) { s.Engine.Driver, s.Model.Format = "vllm", "pytorch" },
	} {
		r, dir := must.Get(New(original(t, change), nil)), filepath.Join(t.TempDir(), "run")
		if lines := r.Borrowed.Lines(); len(lines) != 1 || !strings.HasSuffix(lines[0], shown) {
			t.Errorf("it shows %q, not %s", lines, shown)
		}
		for _, token := range seen {
			if _, _, err := r.Open(t.Context(), dir, token, io.Discard); err == nil || !strings.Contains(err.Error(), "not been accepted") {
				t.Errorf("%s with the token %q: %v", shown, token, err)
			}
		}
		seen = append(seen, r.Token())
	}
	for _, own := range []choices{{"image": "mine"}, {"engine_path": "/mine"}, {"engine": "llama.cpp"}, {"url": "http://127.0.0.1:1"}} {
		if r := must.Get(New(original(t, image), own)); r.Token() != "" || r.plan.Engine.Image != own["image"] {
			t.Errorf("with %v, the image is %q", own, r.plan.Engine.Image)
		}
	}
}

func TestEachObstacleHasANextStepThatWorks(t *testing.T) {
	mine := choices{"model": "mine.gguf"}
	for _, c := range []struct {
		change edit
		want   string
		remedy choices
	}{
		{func(s *records.Setup) { s.Engine.Settings.Args = []string{"--lora", "[path]/a.gguf"} }, "--set args=VALUE", choices{"set.args": "--lora a.gguf"}},
		{func(s *records.Setup) { s.Engine.Settings.Env = []string{"TOKEN=[secret]"} }, "--set env=", choices{"set.env": ""}},
		{func(s *records.Setup) { s.Engine.Settings.Env = []string{"no assignment"} }, "--set env=", choices{"set.env": ""}},
		{func(s *records.Setup) { s.Engine.Settings.KVType = "--rpc=host" }, "no plain word", choices{"set.kv_type": "f16"}},
		{func(s *records.Setup) { s.Engine.Settings.Threads = 1 << 20 }, "--set threads=", choices{"set.threads": ""}},
		{func(s *records.Setup) { s.Declared = []string{"engine.name"} }, "--engine-path", choices{"engine_path": "/fork"}},
		{func(s *records.Setup) { s.Declared = []string{"engine.name"} }, "--engine llama.cpp", choices{"engine": "llama.cpp"}},
		{func(s *records.Setup) { s.Engine.Attached = true }, "--url URL", choices{"url": "http://127.0.0.1:1"}},
		{func(s *records.Setup) { s.Engine.Driver = "/bin/sh" }, "--engine", choices{"engine": "llama.cpp"}},
		{func(s *records.Setup) { s.Engine.Recipe = "a\nb" }, "--recipe", choices{"recipe": "mine"}},
		{func(s *records.Setup) { s.Engine.Image, s.Engine.ImageDigest = "[registry]/x", "sha256:"+weights }, "--image", choices{"image": "mine"}},
		{func(s *records.Setup) { s.Engine.Image, s.Engine.ImageDigest = "--privileged", "sha256:"+weights }, "--image", choices{"image": "mine"}},
		{func(s *records.Setup) { s.Model.Name, s.Model.Repo = "models/here.gguf", "" }, "--model", mine},
		{func(s *records.Setup) { s.Model.Repo = "../models" }, "--model", mine},
		{func(s *records.Setup) { s.Model.Repo = "/models/here.gguf" }, "--model", mine},
		{func(s *records.Setup) { s.Model.Revision = "../../x" }, "--model", mine},
		{func(s *records.Setup) { s.Model.SHA256 = nil }, "--model", mine},
		{func(s *records.Setup) {
			s.Engine.Settings.Speculative, s.Engine.Settings.DraftModel, s.Draft = "draft", "/models/d.gguf", &records.Weights{Name: "/models/d.gguf"}
		}, "--set draft_model=", choices{"set.draft_model": "mine.gguf"}},
	} {
		record := original(t, c.change)
		if _, err := New(record, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
		if _, err := New(record, c.remedy); err != nil {
			t.Errorf("with %v: %v", c.remedy, err)
		}
	}
}

func TestAForkKeepsItsNameAndUpstreamDoesNotTakeIt(t *testing.T) {
	fork := original(t, func(s *records.Setup) { s.Declared = []string{"engine.name"} })
	if a, b := must.Get(New(fork, choices{"engine_path": "/fork"})), must.Get(New(fork, choices{"engine": "llama.cpp"})); a.plan.EngineName != "Test engine" || b.plan.EngineName != "" {
		t.Errorf("the names are %q and %q", a.plan.EngineName, b.plan.EngineName)
	}
}

func TestRecordsWithNoRunOfTheirOwn(t *testing.T) {
	reported := must.Get(standard.Check(must.Get(os.ReadFile("../../examples/samples/olir-record.json")), nil))
	if _, err := New(reported, nil); err == nil || !strings.Contains(err.Error(), "--users 32 --context 4000 --cache cold") {
		t.Errorf("a reported record: %v", err)
	}
	run := evidencetest.NewRun(t, 1)
	run.Plan.Adapt = false
	limit := run.Cell(evidencetest.Cold(2, 1000), evidencetest.OneSlot, evidencetest.OneSlot)
	limiting, _ := run.Record(limit, "Lab")
	data, artifacts := run.Record(run.RuledOut(evidencetest.Cold(4, 1000), limit), "Lab")
	if _, err := New(must.Get(standard.Check(data, artifacts.Get)), nil); err == nil || !strings.Contains(err.Error(), must.Get(records.Parse(limiting)).ID) {
		t.Errorf("a cell that was not run: %v", err)
	}
}

func TestACorrectionCanSayWhereTheWeightsAre(t *testing.T) {
	c := original(t, func(s *records.Setup) { s.Model.Repo, s.Model.Revision = "", "" })
	data := must.Get(standard.Correct(must.Get(c.Record.Encode()), c.Record.ID, []records.Change{{Field: "model.publisher_repo", Now: []byte(`"o/found"`)}}, "Known now.", time.Now()))
	if got := must.Get(New(must.Get(standard.Check(data, c.Artifacts.Get)), nil)).plan.Engine.Model; got != "hf://o/found:"+weights {
		t.Errorf("the model is %s", got)
	}
}

func TestWeightsAreChecked(t *testing.T) {
	of := func(format, digest string, sources ...string) records.Weights {
		return records.Weights{Format: format, SHA256: strings.Fields(digest), ConvertedFromSHA256: sources}
	}
	for _, c := range []struct {
		there, here records.Weights
		want        string
	}{
		{of("gguf", "a b"), of("gguf", "a b"), Identical},
		{of("gguf", "a b"), of("gguf", "a c"), ""},
		{of("safetensors", "a"), of("pytorch", "a"), ""},
		{of("gguf", "a", "s"), of("gguf", "b", "s"), SameSource},
		{of("gguf", "a", "s"), of("gguf", "b", "t"), ""},
		{of("gguf", "a"), of("", ""), Unhashed},
	} {
		if got, err := checkWeights("model", c.there, c.here); got != c.want || errors.Is(err, ErrOtherWeights) != (got == "") {
			t.Errorf("%v and %v: %q, %v", c.there, c.here, got, err)
		}
	}
	path := filepath.Join(t.TempDir(), "other.gguf")
	if err := model.WriteRandom(path); err != nil {
		t.Fatal(err)
	}
	if _, err := must.Get(New(original(t), choices{"model": path})).Preview(t.Context(), io.Discard); !errors.Is(err, ErrOtherWeights) {
		t.Errorf("a preview with other weights: %v", err)
	}
}

func suiteOf(t *testing.T, suite string, arms ...string) *evidencetest.Suite {
	s := evidencetest.NewSuite(t, 1, suite, arms...)
	for i := range s.Setups {
		s.Setups[i].Model.Repo = "o/r"
	}
	return s
}

func TestEachCellOfASuiteIsRebuiltAlone(t *testing.T) {
	batch, rate, search := suiteOf(t, records.SuiteBatch, "a", "b"), suiteOf(t, records.SuiteRate, "a"), suiteOf(t, records.SuiteRate, "a")
	batch.Plan.Users, batch.Plan.OutputTokens, batch.Plan.OutputLengths = []int{1, 2}, 8, []int{8, 16}
	rate.Plan.Rates, search.Plan.Rates, search.Plan.Search = []float64{0.1, 0.2}, []float64{0.1, 0.2}, records.SearchRate
	for _, s := range []*evidencetest.Suite{suiteOf(t, records.SuiteCompare, "a", "b"), batch, rate, search} {
		for _, e := range s.Run() {
			w, arms, err := must.Get(New(s.Check(e), nil)).run.Resolve()
			if cells := standard.Cells(w); err != nil || !slices.Equal(cells, []records.Cell{e.Outcome.Cell}) || arms[0].Recipe != e.Setup.Engine.Recipe {
				t.Errorf("%s is rebuilt as %v, %v", e.Outcome.Cell.ID(), cells, err)
			}
		}
	}
}

func TestATuningIsRebuiltWithTwoArms(t *testing.T) {
	s := suiteOf(t, records.SuiteTune, "stock", "private", "small")
	s.Setups[0].Engine.Settings.Args = []string{"--theirs"}
	s.Setups[1].Model.Repo, s.Setups[1].Model.SHA256 = "", []string{records.Digest([]byte("other"))}
	cells := s.Run()
	plans := func(cell int, own choices) (all []string) {
		w, arms, _ := must.Get(New(s.Check(cells[cell]), own)).run.Resolve()
		for i, arm := range arms {
			all = append(all, w.Arms[i].Name, arm.Engine.Model[:4], arm.Engine.Settings.String())
		}
		return all
	}
	for cell, want := range []string{
		"stock mine threads=2 small mine threads=2", // the first candidate's weights are not to be had
		"stock hf:/ threads=2 private mine threads=2",
	} {
		if got := strings.Join(plans(cell, choices{"model": "mine.gguf", "set.threads": "2", "set.args": ""}), " "); got != want {
			t.Errorf("cell %d runs %s", cell, got)
		}
	}

	r := must.Get(New(s.Check(cells[2]), nil))
	if _, _, err := r.Open(t.Context(), t.TempDir(), "", io.Discard); err == nil || !strings.Contains(r.Borrowed.Lines()[0], `other arm's argument         "--theirs"`) {
		t.Errorf("the baseline's arguments need no consent: %v, %q", err, r.Borrowed.Lines())
	}
	if _, err := New(r.Original, choices{"url": "http://127.0.0.1:1"}); err == nil || !strings.Contains(err.Error(), "two engines") {
		t.Errorf("with one URL: %v", err)
	}
}
