package measure

import (
	"context"
	"math"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

const (
	firstGuessWords = 16
	maxGrowth       = 8 // of one guess over the last, so that a prompt too long to count has a countable one below it
	maxGuesses      = 12
	probeTries      = 3
	probePause      = 200 * time.Millisecond
	// A count this far below what the last one predicts means that the engine cut the prompt.
	truncatedShare = 0.7
	// wordsPerToken is typical of this prose, for an engine that counts nothing.
	wordsPerToken = 0.85
)

// A counter gives a message's length as the engine counts it, template included, or 0 if it will not say.
type counter func(message string) int

// prompt is the attempt's prompt as this arm's engine counts it.
func (a *attempt) prompt(ctx context.Context) records.Prompt {
	prompt, sized := a.prompts[a.cell().Context]
	if !sized {
		var exact bool
		if prompt, exact = a.sizePrompt(ctx); exact {
			a.prompts[a.cell().Context] = prompt
		}
	}
	if a.words == 0 || a.words == prompt.Words {
		return prompt
	}
	// Another tokenizer settled the document. A probe could not tell its length from the place where it was cut.
	own := prompt
	prompt.Words, prompt.Tokens = a.words, a.tokenize(ctx, standard.NewProse(a.words).Prompt(standard.SizingNonce(0), 0))
	if prompt.Tokens == 0 && own.Tokens > 0 && own.Words > 0 {
		prompt.Tokens = own.FrameTokens + (own.Tokens-own.FrameTokens)*a.words/own.Words
	}
	return prompt
}

func (a *attempt) probe(message string) engine.Chat {
	return engine.Chat{Prompt: message, MaxTokens: 1, Thinking: a.workload.Thinking}
}

// tokenize is a [counter] that runs nothing.
func (a *attempt) tokenize(ctx context.Context, message string) (tokens int) {
	if a.server.CountTokens != nil {
		tokens, _ = a.server.CountTokens(ctx, a.probe(message)) // a fork may lack the routes
	}
	return tokens
}

// sizePrompt finds how many words make a prompt of the cell's length. exact is false when the
// engine never confirmed that length, as when it is more than the engine takes.
func (a *attempt) sizePrompt(ctx context.Context) (prompt records.Prompt, exact bool) {
	target, nonce := a.cell().Context, func(int) string { return newNonce() }
	if standard.InRounds(a.workload.Suite) {
		nonce = standard.SizingNonce
	}
	if prompt, exact = size(target, "tokenizer", 0, nonce, func(message string) int { return a.tokenize(ctx, message) }); exact {
		return prompt, true
	}
	// A probe is a real request, so settle for near enough.
	return size(target, "probes", standard.Tolerance(target)/4, nonce, func(message string) int {
		for try := 1; ; try++ {
			r := a.server.Ask(ctx, a.probe(message), a.timeout())
			// No count reads as a prompt too long, which a passing fault must not be taken for.
			if r.PromptTokens > 0 || r.Fault == nil || try == probeTries || r.Fault.Kind == records.FaultContextExceeded || r.Fault.Kind == records.FaultTimeout {
				return r.PromptTokens
			}
			sleep(ctx, probePause)
		}
	})
}

type guess struct{ words, tokens int }

// size counts documents with nonces of their own, so that it warms nothing that will be measured.
func size(target int, method string, slack int, nonce func(words int) string, count counter) (prompt records.Prompt, exact bool) {
	estimate := records.Prompt{Words: int(float64(target) * wordsPerToken), SizedBy: "estimate"}
	if estimate.TemplateTokens = count("A"); estimate.TemplateTokens == 0 {
		return estimate, false
	}
	estimate.FrameTokens = count(standard.Question(0))
	measure := func(words int) guess { return guess{words, count(standard.NewProse(words).Prompt(nonce(words), 0))} }
	miss := func(g guess) int { return max(g.tokens-target, target-g.tokens) }

	empty := measure(0)
	if empty.tokens <= estimate.TemplateTokens { // no count, or one that does not depend on the prompt
		return estimate, false
	}
	prompt = estimate
	prompt.SizedBy = method
	// along follows the line from the empty document through g.
	along := func(g guess) (wordsForTarget int, tokensPerWord float64) {
		tokensPerWord = float64(g.tokens-empty.tokens) / float64(g.words)
		return max(0, g.words+int(math.Round(float64(target-g.tokens)/tokensPerWord))), tokensPerWord
	}
	sound, best, tried := []guess{empty}, empty, map[int]bool{0: true}
	for words := firstGuessWords; !tried[words] && len(tried) <= maxGuesses && miss(best) > slack && empty.tokens < target; {
		g, last := measure(words), sound[len(sound)-1]
		tried[words] = true
		cut := g.tokens <= empty.tokens
		if last.words > 0 {
			_, slope := along(last)
			cut = cut || float64(g.tokens) < truncatedShare*(float64(last.tokens)+slope*float64(g.words-last.words))
			// More words gave no more tokens: the last count was the engine's ceiling too.
			if !cut && g.tokens <= last.tokens && g.words > last.words+standard.Tolerance(target) {
				cut, sound = true, sound[:len(sound)-1]
			}
		}
		if cut {
			if last = sound[len(sound)-1]; last.words == 0 {
				return estimate, false
			}
			prompt.Words, _ = along(last)
			prompt.Tokens = target
			return prompt, false
		}
		if sound = append(sound, g); miss(g) < miss(best) {
			best = g
		}
		words, _ = along(g)
		words = min(words, maxGrowth*g.words)
		// Stuck short of the target: one longer step tells a coarse tokenizer from a ceiling.
		if miss(best) > standard.Tolerance(target) && g.tokens < target && words > g.words {
			words = max(words, g.words+standard.Tolerance(target)+1)
		}
	}
	prompt.Words, prompt.Tokens = best.words, best.tokens
	return prompt, true
}
