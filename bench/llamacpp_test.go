package bench

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/drivers"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// BenchmarkAgreement has each tool time one stream from a real llama.cpp, and sets its figures beside llama.cpp's own
// for that request. The engine's speed drifts from one run to the next by more than the tools differ.
func BenchmarkAgreement(b *testing.B) {
	// Some peers send the same prompt in every run, and one cannot ask for an answer of full length.
	settings := records.Settings{Threads: 1, Slots: 1, Context: 1024, Args: []string{"--no-cache-prompt", "--ignore-eos"}}
	driver := must.Get(drivers.Open(b.Context(), "llama.cpp", engine.Spec{Model: modelName, Settings: settings}))
	server := must.Get(driver.Start(b.Context(), settings, filepath.Join(b.TempDir(), "log")))
	defer server.Process.Stop()
	run(b, "taskset", "--all-tasks", "--pid", "--cpu-list", engineCores, strconv.Itoa(server.Process.Pid()))
	c := newContest(b, server.String())
	c.template = must.Get(server.CountTokens(b.Context(), engine.Chat{Prompt: "A"})) - 1

	type rounds struct{ prompt, first, firstRatio, perToken, perTokenRatio []float64 }
	all := map[string]rounds{}
	for round := 0; b.Loop(); round++ {
		for _, t := range c.turns(round) {
			logged := len(server.Process.Log())
			o, ok := c.send(t, load{1, shortAnswer})
			if !ok {
				continue
			}
			own, r := lastAnswer(b, server.Process.Log()[logged:]), all[t.name]
			all[t.name] = rounds{
				prompt:        append(r.prompt, own.promptTokens),
				first:         append(r.first, o.First[0]),
				firstRatio:    append(r.firstRatio, o.First[0]/own.first),
				perToken:      append(r.perToken, o.PerToken[0]),
				perTokenRatio: append(r.perTokenRatio, o.PerToken[0]/own.perToken),
			}
		}
	}

	rows := []string{"tool\trounds\tprompt tokens read\tfirst token, ms\t× llama.cpp's\tper token, ms\t× llama.cpp's"}
	for _, t := range c.tools {
		r, ran := all[t.name]
		if !ran {
			continue
		}
		rows = append(rows, fmt.Sprintf("%s\t%d\t%s\t%s\t%s\t%s\t%s", t.name, len(r.first), spread(0, r.prompt),
			spread(0, r.first), spread(3, r.firstRatio), spread(1, r.perToken), spread(3, r.perTokenRatio)))
	}
	printTable(rows)
	b.ReportMetric(0, "ns/op")
}

// An account is what llama.cpp logs of a request. Its times are milliseconds.
type account struct{ promptTokens, first, perToken float64 }

var accountLines = regexp.MustCompile(`prompt eval time = +([\d.]+) ms / +(\d+) tokens.*\n.* eval time = +([\d.]+) ms / +(\d+) tokens`)

// lastAnswer passes over a tool's probes, whose answers are shorter. llama.cpp's "prompt eval time" ends with the
// first token and its "eval time" begins there, so that has one gap fewer than it has tokens.
func lastAnswer(b *testing.B, log string) account {
	for _, match := range slices.Backward(accountLines.FindAllStringSubmatch(log, -1)) {
		if number := func(i int) float64 { return must.Get(strconv.ParseFloat(match[i], 64)) }; number(4) == shortAnswer {
			return account{promptTokens: number(2), first: number(1), perToken: number(3) / (number(4) - 1)}
		}
	}
	b.Fatalf("llama.cpp logged no answer of %d tokens:\n%s", shortAnswer, log)
	return account{}
}
