package bench

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/drivers"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// BenchmarkAgreement has each tool time one stream from a real llama.cpp.
func BenchmarkAgreement(b *testing.B) {
	// Some peers send the same prompt in every run.
	settings := records.Settings{Threads: 1, Slots: 1, Context: 1024, Args: []string{"--no-cache-prompt"}}
	driver := must.Get(drivers.Open(b.Context(), "llama.cpp", engine.Spec{Model: modelName, Settings: settings}))
	server := must.Get(driver.Start(b.Context(), settings, filepath.Join(b.TempDir(), "log")))
	defer server.Process.Stop()
	c := newContest(b, server.String())

	all := map[string]timings{}
	for b.Loop() {
		for _, t := range c.tools {
			o := c.send(t, 1)
			all[t.name] = timings{append(all[t.name].First, o.First...), append(all[t.name].PerToken, o.PerToken...)}
		}
		slices.Reverse(c.tools)
	}
	rows := []string{"tool\tfirst token, ms\t× Assay's\tper token, ms\t× Assay's"}
	for _, t := range tools {
		if theirs, ran := all[t.name]; ran {
			beside := func(theirs, ours []float64) string {
				return fmt.Sprintf("%.1f (%.1f to %.1f)\t%.2f", median(theirs), slices.Min(theirs), slices.Max(theirs), median(theirs)/median(ours))
			}
			rows = append(rows, t.name+"\t"+beside(theirs.First, all["assay"].First)+"\t"+beside(theirs.PerToken, all["assay"].PerToken))
		}
	}
	printTable(rows)
	b.ReportMetric(0, "ns/op")
}
