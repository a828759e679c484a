package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

const cleanArms = `suite: compare
model: a/b
set: {threads: 4}
rounds: 5
arms:
  - name: plain
  - name: ngram
    set:
      speculative: ngram
      threads: 2
  - name: q4
    model: a/b:Q4_0
    baseline: ngram
`

// armsOf has a line for each arm.
func armsOf(p *Plan) (string, error) {
	w, plans, err := p.Resolve()
	var lines []string
	for i, arm := range plans {
		lines = append(lines, fmt.Sprintf("%s<%s %s%s %s", w.Arms[i].Name, w.Arms[i].Baseline, arm.Engine.Model, arm.Engine.URL, arm.Engine.Settings))
	}
	return strings.Join(lines, "\n"), err
}

func TestArmsAsPeopleWriteThem(t *testing.T) {
	const want = "plain< a/b threads=4\nngram< a/b threads=2 speculative=ngram\nq4<ngram a/b:Q4_0 threads=4"
	top, list, _ := strings.Cut(cleanArms, "arms:\n")
	for name, text := range map[string]string{
		"clean":        cleanArms,
		"suite last":   strings.TrimPrefix(cleanArms, "suite: compare\n") + "suite: Compare",
		"not indented": top + "arms:\n" + strings.ReplaceAll("\n"+list, "\n  ", "\n"),
		"by name":      top + "arms:\n  plain:\n  ngram: {set.speculative: ngram, set.threads: 2}\n  q4: {model: a/b:Q4_0, baseline: ngram}",
		"merged":       top + "arms:\n- &first {name: plain}\n- {<<: *first, name: ngram, set: {speculative: ngram, threads: 2}}\n- {name: q4, model: a/b:Q4_0, baseline: ngram}",
	} {
		p, err := fromText(t, text)
		if got, invalid := armsOf(p); err != nil || got != want || p.Workload.Samples != 5 {
			t.Errorf("%s: %v, %v\n%s", name, err, invalid, got)
		}
	}

	p, _ := fromText(t, top)
	if err := p.Set("arms", "plain", "ngram speculative=ngram threads=2", "q4 model=a/b:Q4_0 baseline=ngram"); err != nil {
		t.Fatal(err)
	}
	if got, err := armsOf(p); got != want {
		t.Errorf("from flags: %v\n%s", err, got)
	}
}

func TestAFlagChangesEveryArmThatDoesNotSayOtherwise(t *testing.T) {
	p, _ := fromText(t, cleanArms+"  - url: http://127.0.0.1:1\n")
	_, _ = p.Set("model", "c/d"), p.Set("set.threads", "8")
	want := "plain< c/d threads=8\nngram< c/d threads=2 speculative=ngram\nq4<ngram a/b:Q4_0 threads=8\narm 4< c/dhttp://127.0.0.1:1 the engine's defaults"
	if got, err := armsOf(p); got != want {
		t.Errorf("%v\n%s", err, got)
	}
}

func TestAKeyGoesOnlyToItsOwnURL(t *testing.T) {
	p, _ := fromText(t, "suite: compare\nurl: http://127.0.0.1:1\napi_key: first\narms: [{name: a}, {name: b, url: 'http://127.0.0.1:2'}]")
	if _, arms, err := p.Resolve(); err != nil || arms[0].Engine.APIKey != "first" || arms[1].Engine.APIKey != "" {
		t.Errorf("got %+v, %v", arms, err)
	}
}

func TestOneTargetReplacesBothDefaults(t *testing.T) {
	for _, text := range []string{"suite: rate\ngates: {max_ttft: 1s}", "gates: {max_ttft: 1s}\nsuite: rate"} {
		if p, err := fromText(t, text); err != nil || p.Workload.Gates != (records.Gates{MaxTTFTMicros: 1e6}) {
			t.Errorf("%q gives %+v, %v", text, p.Workload.Gates, err)
		}
	}
}

func TestAWinnerReadsBackAsItsSetup(t *testing.T) {
	p, _ := fromText(t, "suite: tune\nmodel: a/b\napi_key: hidden\ncontext: 2k\ncandidates:\n- {name: 'no: #1', set: {args: [--a, b c], gpu_layers: 0, flash_attention: false}}")
	_, arms, err := p.Resolve()
	if err != nil {
		t.Fatal(err)
	}
	text, _ := arms[1].Ladder()
	again, err := fromText(t, string(text))
	if arms[1].Engine.APIKey = ""; err != nil || !reflect.DeepEqual(again.Engine, arms[1].Engine) || again.Recipe != "no: #1" || again.Workload.Context[0] != 2000 {
		t.Errorf("%v:\n%s", err, text)
	}
}

func TestASuitesErrorsGiveTheLineAndTheNextStep(t *testing.T) {
	for text, want := range map[string]string{
		"suite: tuning":                                      `p.yaml:2: suite: `,
		"arms: [{name: a}]":                                  `p.yaml:2: the suite capacity does not take arms; drop that, or set suite to compare`,
		"suite: batch\nmin_agreement: 0.9":                   `p.yaml:3: the suite batch does not take min_agreement; drop that, or set suite to tune`,
		"suite: compare\nusers: 8":                           `p.yaml:3: this compare plan takes no number of users but 1`,
		"suite: compare\noutput_tokens: [8, 16]":             `p.yaml:3: the suite compare does not take a list of output_tokens`,
		"suite: compare\nrounds: 2\nsamples: 3":              `p.yaml:4: samples is set on line 3 too`,
		"suite: compare\narms: [plain, fast]":                `p.yaml:3: "plain" says nothing of how this arm differs`,
		"suite: compare\narms:\n  name: a":                   `p.yaml:4: arms is a list; begin each arm with a dash`,
		"suite: compare\narms:\n- name: a\n  threads: 2":     `p.yaml:5: unknown key "threads" here; it belongs under "set"`,
		"suite: compare\narms:\n- name: a\n  rounds: 2":      `p.yaml:5: samples is the same for every arm`,
		"suite: compare\narms:\n- name: a\n- name: a":        `p.yaml:3: two arms are named "a"`,
		"suite: compare\narms:\n- {name: a, baseline: b}":    `p.yaml:3: the baseline of "a" must be an arm listed before it`,
		"suite: compare\narms:\n- &a {<<: *a}":               `p.yaml:4: this << leads back to itself`,
		"suite: tune":                                        `p.yaml:2: a tuning needs something to try`,
		"suite: tune\ncandidates:\n- set:\n    kv_type: q9":  `p.yaml:5: the arm "kv_type=q9": llama.cpp has no kv_type "q9"`,
		"suite: tune\narms: [{name: a}]\ncandidates: [{}]":   `p.yaml:4: a plan has arms or candidates, not both`,
		"suite: tune\nmin_agreement: 95":                     `p.yaml:3: min_agreement: `,
		"suite: rate\nrate: 0,5":                             `p.yaml:3: rate: `,
		"suite: rate\nrate: 0.01":                            `p.yaml:3: at 0.01 requests a second none is due within the duration`,
		"suite: rate\nsearch: users\nrate: 2":                `p.yaml:4: in a search for the most users they all come at once`,
		"suite: batch\narms:" + strings.Repeat("\n- {}", 17): `p.yaml:20: a plan has at most 16 arms`,
	} {
		p, err := fromText(t, "model: m\n"+text)
		if err == nil {
			err = p.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestAListOfRatesMayHoldFractions(t *testing.T) {
	for _, list := range []string{"[0.2, 0.5, 1]", "1,0.5,0.2"} {
		p, err := fromText(t, "suite: rate\nrate: "+list)
		if err != nil || !slices.Equal(p.Workload.Rates, []float64{0.2, 0.5, 1}) {
			t.Errorf("%s gives %v, %v", list, p.Workload.Rates, err)
		}
	}
}

func TestAnArmKeepsEveryVariableAndArgumentThatItRepeats(t *testing.T) {
	p, _ := fromText(t, "suite: compare\nmodel: a/b")
	must.OK(t, p.Set("arms", "plain", `tuned env=A=1 args=--mlock "env=B='x y'" args=--no-mmap`))
	_, arms, err := p.Resolve()
	must.OK(t, err)
	if s := arms[1].Engine.Settings; !slices.Equal(s.Env, []string{"A=1", "B=x y"}) || !slices.Equal(s.Args, []string{"--mlock", "--no-mmap"}) {
		t.Errorf("got %q and %q", s.Env, s.Args)
	}
}
