package main

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/internal/enginetest"
	"github.com/assaybench/assay/internal/must"
)

func TestARunSurvivesTheNight(t *testing.T) {
	lab := newMachine(t)
	command := words("run --users 2 --context 300,400,500,600 --cache cold --output-tokens 600 --set slots=2 --set threads=1 --out run --model " + lab.tinyModel())
	finished := func() []string { return must.Get(filepath.Glob(lab.path("run", "records", "*.json"))) }

	run := lab.start(command...)
	run.await(`(?s)\[2/4\].*sample 1 of 3`)
	engine := run.descendants("llama-server")
	if r := run.stop(syscall.SIGINT); r.code != 130 || slices.ContainsFunc(engine, child.Runs) {
		t.Errorf("after Ctrl-C: %+v", r)
	}
	lab.says(lab.ok("report", "run"), `missing`, `cells have no outcome yet`)

	run = lab.start(command...)
	run.await(`(?s)Resuming.*\[3/4\].*sample 1 of 3`)
	engine = run.descendants("llama-server")
	run.stop(syscall.SIGKILL)
	eventually(t, "the engine to end", func() bool { return !slices.ContainsFunc(engine, child.Runs) })

	kept := finished()
	run = lab.start(command...)
	run.await(`Resuming`)
	lab.refuses(2, command, "another run is using run")
	r := run.stop(syscall.SIGHUP)
	if r.code != 0 || len(finished()) != 4 || len(kept) < 2 || strings.Contains(r.stderr, "[1/4]") || strings.ContainsAny(r.stderr, "\r\x1b") ||
		slices.ContainsFunc(kept, func(path string) bool { return !slices.Contains(finished(), path) }) {
		t.Errorf("after losing its terminal: %+v", r)
	}
	lab.says(string(must.Get(os.ReadFile(lab.path("run", "logs", "run.log")))), `\[1/4\] 2x300-cold: measured`, `\[4/4\] 2x600-cold: measured`)
	lab.says(lab.ok("report", "run", "--json"), `"complete": true`)
	lab.refuses(2, append(command, "--set", "slots=3"), `setup.engine.settings.slots was 2 and is now 3`)
}

func TestPlansAndExitCodes(t *testing.T) {
	lab := newMachine(t)
	lab.ok("init")
	lab.refuses(2, words("init"), "plan.yaml exists")
	lab.says(lab.ok(words("run plan.yaml --dry-run")...), `(?s)1x1000-cold +3,000 +384.*64x128000-warm.*total +162,306,000 +487,680`)
	lab.says(lab.ok(words("run plan.yaml --dry-run --users 2 --context 1k --cache warm --document shared --json")...), `"cell": "2x1000-warm-shared"`, `"prompt_tokens": 6000\n}`)

	engine := enginetest.Start(t, enginetest.Script{})
	command := "run --users 1 --context 300 --cache cold --url " + engine.URL + "/v1 --hardware=\x7f"
	lab.refuses(2, words(command+" --out bad"), "--hardware: must be one line")
	command = strings.TrimSuffix(command, "\x7f") + "<b>|GPU"
	lab.says(lab.ok(words(command+" --out passes --json")...), `"cell_status": "measured"`)
	lab.says(lab.ok("report", "passes", "--markdown"), `on \\<b\\>\\\|GPU`)
	if r := lab.start(words(command + " --out fails --gate min_hidden_facts=1")...).wait(); r.code != 1 || !strings.Contains(r.stdout, "missed a gate") {
		t.Errorf("a missed gate: %+v", r)
	}
}

func TestBadInputGetsOneLineAndTheNextStep(t *testing.T) {
	user := newMachine(t)
	taken, dead := must.Get(net.Listen("tcp", "127.0.0.1:0")), must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	dead.Close()
	user.write("typo.yaml", []byte("model: m.gguf\ncontxt: 4k\n"))
	user.write("cut.json", must.Get(os.ReadFile(samplePath))[:5000])
	user.write("text.gguf", []byte("not a model at all, though long enough"))
	for command, says := range map[string]string{
		"run --out o --model ./absent.gguf":                              `absent.gguf.*no such file.*; `,
		"run --out o --model text.gguf":                                  `not a GGUF`,
		"run --out o --engine-path ./absent --model " + user.tinyModel(): `--engine-path`,
		fmt.Sprint("run --out o --url ", dead.Addr()):                    `connection refused.*correct --url`,
		fmt.Sprint("serve --data o --listen ", taken.Addr()):             `in use.*--listen`,
		fmt.Sprint("demo --data o --listen ", taken.Addr()):              `in use.*--listen`,
		"run typo.yaml --out o":                                          `typo.yaml:2: unknown key "contxt"; did you mean "context"\?`,
		"run absent.yaml --out o":                                        `assay init`,
		"run --out o":                                                    `give --model`,
		"run --model m.gguf":                                             `add --out DIR`,
		"run --out o --model m.gguf --context 100":                       `--context: .*256`,
		"run --out o --model m.gguf --set slot=2":                        `did you mean "slots"`,
		"run --out o --model m --set env=LLAMA_ARG_X=1 --set env=B=2":    `cannot hold LLAMA_ARG_X`,
		"run --out o --model m.gguf --set slots":                         `--set slots=VALUE`,
		"run --out o --model m.gguf --users 4096 --samples 9":            `over the limit`,
		"run --user 4":            `did you mean --users\?`,
		"check cut.json":          `cut.json: line \d+, column \d+: the JSON is cut short; copy`,
		"import cut.json --out o": `cut short`,
		"check absent.json":       `absent.json: no such file`,
		"check":                   "assay check PATH",
		"report .":                `not a run folder`,
		"verify " + sampleID:      `--server URL`,
		"join localhost:1":        `--invite TOKEN`,
		"submti run":              `did you mean submit\?`,
		"admin list":              "assay admin --help",
	} {
		user.refuses(2, words(command), says)
	}
	if _, err := os.Stat(user.path("o")); err == nil {
		t.Error("a refused command left a folder behind")
	}

	r := user.start("import", "cut.json", must.Get(filepath.Abs(samplePath)), "--out", "o").wait()
	if r.code != 2 || !strings.Contains(r.stdout, "imported  "+sampleID) {
		t.Errorf("one bad file among good ones: %+v", r)
	}
}
