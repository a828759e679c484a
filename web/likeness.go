package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

// A quantity is how lists and charts name a figure.
type quantity struct {
	Figure              standard.Figure
	Name, Heading, Unit string
	axis                string
}

var quantities = map[standard.Figure]quantity{
	standard.Decode:     {standard.Decode, "Speed", "tok/s each", "tok/s", "One person's speed, tok/s"},
	standard.TTFT:       {standard.TTFT, "Wait", "seconds", "s", "Wait for the first token, s"},
	standard.Throughput: {standard.Throughput, "Total", "tok/s in all", "tok/s", "The machine's total, tok/s"},
	standard.Energy:     {standard.Energy, "Energy", "tok/kWh", "tok/kWh", "Tokens for each kWh"},
	standard.Prefill:    {standard.Prefill, "Prefill", "tok/s each", "tok/s", "Reading the prompt, tok/s"},
	standard.Latency:    {standard.Latency, "Request", "seconds", "s", "A whole request, s"},
}

// formulaNotes mark the figures that the capacity suite would have worked out in another way.
var formulaNotes = map[string]string{
	records.MetricEngineDecode:  "engine's clock",
	records.MetricEnginePrefill: "engine's clock",
	records.MetricTokenTime:     "from TPOT",
	records.MetricOutputRate:    "with prefill",
}

// A likeness is all that must be the same before figures may share a chart.
type likeness struct {
	Key      string // short, for addresses
	Evidence string
	Method   string // in words
}

// traitsOf is what a likeness rests on, each in one line. It is nil if the record lacks one of the figures.
func traitsOf(r listedRow, figures ...standard.Figure) []string {
	traits, unknown := []string{r.Evidence, r.Suite, r.Method}, r.Method == ""
	for _, f := range figures {
		v, ok := r.Figures[f]
		if !ok {
			return nil
		}
		traits, unknown = append(traits, v.Metric, v.Basis), unknown || f == standard.Energy && v.Basis == ""
	}
	if unknown { // two unknowns need not be the same one
		traits = append(traits, r.SubmittedBy, cmp.Or(r.Setup, r.SHA256))
	}
	return traits
}

// likenessOf is false if the record lacks one of the figures.
func likenessOf(r listedRow, figures ...standard.Figure) (likeness, bool) {
	traits := traitsOf(r, figures...)
	if traits == nil {
		return likeness{}, false
	}
	method := format.Clip(r.Revision, maxWord)
	if r.Protocol != "" {
		family, _, _ := strings.Cut(method, "/")
		if strings.HasPrefix(family, r.Suite+"+") { // it would say the suite twice
			family = ""
		}
		method = join(" ", cmp.Or(family, "protocol"), format.Clip(fmt.Sprintf("%.8s", r.Protocol), maxWord))
	}
	words := []string{cmp.Or(format.Clip(r.Suite, maxWord), "suite unstated"), cmp.Or(method, "method unstated")}
	for _, f := range figures {
		if note := r.Figure(f).Note; f == standard.Energy && r.Figures[f].Basis != "" {
			words = append(words, note+" power")
		} else if !slices.Contains(words, note) {
			words = append(words, note)
		}
	}
	return likeness{records.Digest(fmt.Appendf(nil, "%q", traits))[:12], r.Evidence, join(" · ", words...)}, true
}

// An alike is records whose figures can share a chart.
type alike struct {
	likeness
	Rows []listedRow
}

// partition sorts the records that have the figures into their kinds: recomputed before reported, then the largest first.
func partition(rows []listedRow, figures ...standard.Figure) (kinds []alike) {
	index := map[string]int{}
	for _, r := range rows {
		traits := strings.Join(traitsOf(r, figures...), "\n")
		if traits == "" {
			continue
		}
		if _, seen := index[traits]; !seen {
			l, _ := likenessOf(r, figures...)
			index[traits], kinds = len(kinds), append(kinds, alike{likeness: l})
		}
		kinds[index[traits]].Rows = append(kinds[index[traits]].Rows, r)
	}
	slices.SortStableFunc(kinds, func(a, b alike) int {
		if first := a.Evidence == standard.Recomputed; first != (b.Evidence == standard.Recomputed) {
			if first {
				return -1
			}
			return 1
		}
		return cmp.Compare(len(b.Rows), len(a.Rows))
	})
	return kinds
}
