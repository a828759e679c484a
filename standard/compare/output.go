package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assaybench/assay/standard"
)

// An Output is how B's answers stand to A's.
type Output struct {
	// Outcome is [Same], [Changed], [Inconclusive], or [Unlike] where the baseline has nothing to compare.
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason,omitzero"`
	// FromToken counts from 1. It and the excerpts are known only from evidence.
	FromToken int    `json:"from_token,omitzero"`
	Before    string `json:"before,omitzero"` // the end of what both wrote
	A         string `json:"a,omitzero"`      // how each went on
	B         string `json:"b,omitzero"`
}

const excerptBytes = 48

// answers are one for each round. Without evidence, each has only its hash.
func answers(c *standard.Checked, suite string) (all []standard.Output) {
	if !standard.InRounds(suite) {
		return nil
	}
	if c.Evidence != nil {
		return c.Outputs()
	}
	for _, row := range c.Record.Rows() {
		if row.OutputSHA256 != "" && !row.Failed {
			all = append(all, standard.Output{SHA256: row.OutputSHA256})
		}
	}
	return all
}

// Outputs are the different hashes of the result's answers, sorted.
func (r *Result) Outputs() (hashes []string) {
	for _, answer := range r.answers {
		hashes = append(hashes, answer.SHA256)
	}
	return slices.Compact(slices.Sorted(slices.Values(hashes)))
}

// output is the worst that can be said of any of B's answers, and then the earliest.
func output(a, b *Result) Output {
	switch {
	case !standard.InRounds(a.Suite):
		return Output{Outcome: Unlike, Reason: "only the suites compare and tune repeat their prompts"}
	case len(a.answers) == 0:
		return Output{Outcome: Unlike, Reason: "the baseline has no answers on record"}
	case len(b.answers) == 0:
		return Output{Outcome: Inconclusive, Reason: "no answers are on record"}
	}
	// Where a side does not name its prompt, the cell does.
	named := !slices.ContainsFunc(slices.Concat(a.answers, b.answers), func(o standard.Output) bool { return o.PromptSHA256 == "" })
	byPrompt := map[string]map[string]standard.Output{}
	prompt := func(o standard.Output) string {
		if named {
			return o.PromptSHA256
		}
		return ""
	}
	for _, answer := range a.answers {
		if byPrompt[prompt(answer)] == nil {
			byPrompt[prompt(answer)] = map[string]standard.Output{}
		}
		byPrompt[prompt(answer)][answer.SHA256] = answer
	}
	worst, order := Output{Outcome: Same}, []Outcome{Same, Inconclusive, Changed}
	for _, answer := range b.answers {
		found := against(byPrompt[prompt(answer)], answer, named)
		if cmp.Or(slices.Index(order, found.Outcome)-slices.Index(order, worst.Outcome), worst.FromToken-found.FromToken) > 0 {
			worst = found
		}
	}
	return worst
}

// against holds an answer against the baseline's answers to the same prompt, by their hashes.
func against(baseline map[string]standard.Output, answer standard.Output, hasText bool) Output {
	switch _, same := baseline[answer.SHA256]; {
	case same:
		return Output{Outcome: Same}
	case len(baseline) == 0:
		return Output{Outcome: Inconclusive, Reason: "another seed or tokenizer gave other prompts"}
	case len(baseline) > 1:
		return Output{Outcome: Inconclusive, Reason: "it differs, but so do the baseline's own rounds"}
	case !hasText:
		return Output{Outcome: Changed}
	}
	return divergence(slices.Collect(maps.Values(baseline))[0], answer)
}

func divergence(a, b standard.Output) Output {
	same := 0
	for same < min(len(a.Text), len(b.Text)) && a.Text[same] == b.Text[same] {
		same++
	}
	// The excerpts part where a word begins, if one does nearby, and never inside a character.
	if space := strings.LastIndexAny(a.Text[:same], " \n"); space >= 0 && same-space < excerptBytes/3 {
		same = space
	}
	for same > 0 && same < len(a.Text) && !utf8.RuneStart(a.Text[same]) {
		same--
	}
	excerpt := func(text string, from, to int) string {
		return strings.ToValidUTF8(text[max(from, 0):min(to, len(text))], "")
	}
	return Output{
		Outcome: Changed, FromToken: standard.MatchOutputs(a, b).CommonPrefix + 1,
		Before: excerpt(a.Text, same-excerptBytes, same), A: excerpt(a.Text, same, same+excerptBytes), B: excerpt(b.Text, same, same+excerptBytes),
	}
}

func (o Output) String() string {
	switch {
	case o.Outcome == Same:
		return "same output"
	case o.Outcome == Inconclusive:
		return "output unclear (" + o.Reason + ")"
	case o.Outcome != Changed:
		return "output not compared"
	case o.FromToken > 0:
		return fmt.Sprintf("different output from token %d", o.FromToken)
	}
	return "different output"
}
