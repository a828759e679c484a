package main

import (
	"os"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/assaybench/assay/internal/must"
)

func TestFind(t *testing.T) {
	s := newSite(t)
	lab, buyer := s.lab(t, "Lab"), newMachine(t)
	ids, _ := lab.madeUp("run", "v1\x1b[2J", 4)
	lab.write("sample.json", must.Get(os.ReadFile(samplePath)))
	lab.ok("import", "sample.json", "--out", "run")
	lab.ok("submit", "run")
	find := func(args string) []string { return append(words("find "+args), "--server", s.url) }

	text := buyer.ok(find("--users 32 --context 4k --min-tps 15 --max-ttft 30s --machine-per-hour 2")...)
	buyer.says(text, `misses +Qwen`, `11 of 32 reached 15 tok/s`, `32x4000-cold, reported`, `A million output tokens cost at least`, `unmeasured .*\n.*less demanding`)
	if strings.Contains(text, "\x1b") {
		t.Errorf("a publisher's text can move the cursor: %q", text)
	}
	answer := decoded[struct {
		Meets   []struct{ ID string }
		Command string
		Plan    string
	}]([]byte(buyer.ok(find("--users 3 --context 1000 --min-tps 15 --max-ttft 2.5 --json")...)))
	if len(answer.Meets) != 1 || answer.Meets[0].ID != ids[0] {
		t.Errorf("the answer is %+v", answer)
	}

	// Both forms of the offered plan must be ones that `assay run` takes.
	engine := strings.NewReplacer("assay ", "", "--url http://localhost:8000", "")
	buyer.write("plan.yaml", []byte(answer.Plan))
	for _, args := range [][]string{must.Get(shellquote.Split(engine.Replace(answer.Command))), words("run plan.yaml --out planned")} {
		buyer.says(buyer.ok(append(args, "--url", s.url, "--dry-run")...), "3x1000-cold")
	}

	if list := buyer.ok(find("qwen")...); !strings.Contains(list, "93f3eb0f88f141a897062601") || strings.Contains(list, ids[0]) {
		t.Errorf("a search gave %s", list)
	}
	buyer.says(buyer.ok(find("--users 2 --context 4k --model qwen")...), "take a whole name")
	buyer.fails(exitBadInput, find("--users 2"), "both --users and --context")
	buyer.fails(exitBadInput, find("--users 2 --context 4k --min-tps fast"), `--min-tps is "fast"`)
}
