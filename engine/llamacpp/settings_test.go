package llamacpp

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/drivertest"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

func TestSpeculation(t *testing.T) {
	for _, method := range []string{"draft", "ngram"} {
		spec := drivertest.TinySpec(t)
		spec.Settings.Speculative, spec.Settings.DraftTokens, spec.Settings.Slots = method, 4, 1
		spec.Settings.Args = []string{"--spec-ngram-simple-size-n", "2", "--spec-draft-p-min", "0"}
		if method == "draft" {
			spec.Settings.DraftModel = spec.Model
		}
		driver := onCPU(t, spec)
		d := driver.Describe()
		if (d.Draft != nil) != (method == "draft") || strings.Contains(fmt.Sprintf("%+v", d.Build), spec.Model) {
			t.Errorf("%s is described as %+v", method, d)
		}
		r := must.Get(drivertest.Start(t, driver, d.Build.Settings)).Ask(t.Context(), engine.Chat{Prompt: "Go on.", MaxTokens: 200}, time.Minute)
		if r.Fault != nil || r.OutputTokens != 200 || records.OrZero(r.EngineTimings.DraftsAccepted) == 0 {
			t.Errorf("%s: got %v with %+v", method, r.Fault, r.EngineTimings)
		}
	}
}

// What the help of each kind of build says of the flags that differ.
var helps = map[string]string{
	"9222": `--device --flash-attn [on|off|auto]
		--split-mode {none,layer,row,tensor} --spec-draft-n-max N --gpu-layers-draft, --model-draft FNAME --spec-ngram-simple-size-m N
		--spec-type none,draft-simple,draft-eagle3,draft-mtp,ngram-simple --draft-max N --spec-ngram-size-m N`,
	"7880": `--device --flash-attn [on|off|auto]
		--split-mode {none,layer,row} --draft-max N --gpu-layers-draft, --model-draft FNAME
		--spec-type [none|ngram-cache|ngram-simple|ngram-map-k] --spec-ngram-size-m N`,
	"fork": "--flash-attn enable Flash Attention\n--device-draft",
}

func TestSettingsBecomeTheFlagsThatABuildHas(t *testing.T) {
	draft := records.Settings{Speculative: "draft", DraftModel: "d", DraftTokens: 5}
	ngram := records.Settings{Speculative: "ngram", DraftTokens: 5}
	for _, c := range []struct {
		build    string
		settings records.Settings
		want     string // the end of the command line, or of the error's cause
	}{
		{"9222", draft, "--spec-type draft-simple --model-draft d --gpu-layers-draft 999 --spec-draft-n-max 5"},
		{"7880", draft, "999 --model-draft d --gpu-layers-draft 999 --draft-max 5"},
		{"9222", ngram, "--spec-type ngram-simple --spec-ngram-simple-size-m 5"},
		{"7880", ngram, "--spec-type ngram-simple --spec-ngram-size-m 5"},
		{"9222", records.Settings{Speculative: "mtp"}, "--spec-type draft-mtp"},
		{"7880", records.Settings{Speculative: "mtp"}, "no flag for speculative=mtp"},
		{"fork", draft, "no flag for speculative=draft"},
		{"9222", records.Settings{Split: "tensor"}, "--device CUDA0,CUDA1 --n-gpu-layers 999 --split-mode tensor"},
		{"7880", records.Settings{Split: "tensor"}, "--split-mode row"},
		{"fork", records.Settings{Split: "layer"}, "no flag for split"},
		{"9222", records.Settings{BatchTokens: 64}, "--batch-size 64 --ubatch-size 64"},
		{"9222", records.Settings{FlashAttention: new(false)}, "--flash-attn off"},
		{"fork", records.Settings{FlashAttention: new(true)}, "--port 1 --n-gpu-layers 999 --flash-attn"},
	} {
		l := launcher{program: &program{help: helps[c.build], devices: []ggml.Device{{ID: "CUDA0"}, {ID: "CUDA1"}}}, draft: model.Weights{Path: c.settings.DraftModel}}
		args, err := l.arguments(c.settings, 1)
		got := strings.Join(args, " ")
		if err != nil {
			got, _, _ = strings.Cut(err.Error(), ";")
		}
		if !strings.HasSuffix(got, c.want) {
			t.Errorf("%s with %s: got %s", c.build, c.settings, got)
		}
	}
}

func TestANewSettingReservesItsFlagsOnlyWhenGiven(t *testing.T) {
	s := records.Settings{Args: []string{"-md", "draft.gguf", "-sm", "row"}}
	if err := checkSettings(s); err != nil {
		t.Errorf("a released plan is refused: %v", err)
	}
	if s.Split = "layer"; checkSettings(s) == nil {
		t.Error("two ways to split were taken")
	}
}
