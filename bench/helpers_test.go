// Package bench measures Assay beside its peers and beside a bare database, in alternating rounds of one run.
// bench/run runs it all, and docs/performance.md has the figures.
package bench

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
)

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// printTable takes rows whose cells end at tabs.
func printTable(rows []string) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(table, row)
	}
	table.Flush()
}
