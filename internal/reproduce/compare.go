package reproduce

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/inputs"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// Inconclusive is the verdict on records that are not alike.
const Inconclusive = "inconclusive"

// A Comparison is the reproduction beside the original, by the rule that a server links records by.
type Comparison struct {
	standard.Agreement
	Unlike   []string         `json:"unlike"` // why it is inconclusive
	Original standard.Summary `json:"original"`
	Result   standard.Summary `json:"reproduction"`
	// Answers are what a suite found beside its figures. They do not enter the verdict.
	Answers []Difference `json:"answers,omitempty"`
}

// Compare reads the finished run in dir.
func (r *Reproduction) Compare(ctx context.Context, dir string) (Comparison, error) {
	var result *standard.Checked
	err := inputs.EachChecked(ctx, dir, func(_ []byte, c *standard.Checked) {
		if result == nil && c.Evidence != nil && c.Evidence.Outcome.Cell.Arm == r.name { // not imported, nor the other arm's
			result = c
		}
	})
	if err != nil || result == nil {
		return Comparison{}, cmp.Or(err, fmt.Errorf("%s holds no measured record; run the command again", dir))
	}
	c := Comparison{Unlike: standard.Unlike(result, r.Original), Original: standard.Summarize(r.Original.Record), Result: standard.Summarize(result.Record)}
	c.Answers = answers(r.Original.Record, result.Record)
	if result.Evidence.Outcome.RunID == r.Original.Evidence.Outcome.RunID {
		c.Unlike = append(c.Unlike, "the folder holds the original run itself")
	}
	if c.Agreement = standard.Agree(c.Result, c.Original); len(c.Unlike) > 0 {
		c.Verdict = Inconclusive
	}
	return c, nil
}

// answers sets side by side what two records of a suite found.
func answers(original, here *records.Record) (all []Difference) {
	metric := func(name string) func(*records.Record) string {
		return func(r *records.Record) string {
			if i := slices.IndexFunc(r.Metrics, func(m records.Metric) bool { return m.Name == name }); i >= 0 {
				return fmt.Sprintf("%.4g", *r.Metrics[i].Value)
			}
			return ""
		}
	}
	for _, answer := range []struct {
		what string
		of   func(*records.Record) string
	}{
		{"most requests a second", metric(records.MetricMaxRate)},
		{"most users", metric(records.MetricMaxUsers)},
		{"share of good requests", metric(records.MetricGoodShare)},
		{"output's SHA-256", func(r *records.Record) string {
			var hashes []string
			for _, row := range r.Rows() {
				hashes = append(hashes, row.OutputSHA256)
			}
			return short(slices.Compact(slices.Sorted(slices.Values(hashes))))
		}},
	} {
		if d := (Difference{answer.what, answer.of(original), answer.of(here)}); strings.TrimSpace(d.Original+d.Here) != "" {
			all = append(all, d)
		}
	}
	return all
}
