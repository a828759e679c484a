package standin

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// tokenGap is long enough for requests that are released together to overlap on a busy machine.
const tokenGap = 4 * time.Millisecond

// template is what a chat adds before its message. Every word is a token.
var template = strings.Fields("<s> system You are helpful. </s> user")

// A Core is what all engines do alike: queue requests for slots, cache prefixes and write tokens.
type Core struct {
	Block      int  // the cache holds whole blocks of this many tokens; 0 caches nothing
	Speculates bool // each step drafts two tokens, and one is accepted

	Running, Waiting, Drafted, Accepted atomic.Int64

	slots chan struct{}
	mu    sync.Mutex
	seen  [][]string
}

// NewCore returns a core that serves so many requests at once.
func NewCore(slots, block int) *Core { return &Core{Block: block, slots: make(chan struct{}, slots)} }

// Tokens returns a chat's prompt as tokens.
func Tokens(message string) []string { return slices.Concat(template, strings.Fields(message)) }

// A Step is the tokens that an engine sends in one event.
type Step struct {
	Text   string
	Tokens int // in this step
	Total  int // so far, with this step's
	Cached int // of the prompt
}

// Generate waits for a slot, then calls emit for each step until maxTokens are written or ctx ends.
func (c *Core) Generate(ctx context.Context, prompt []string, maxTokens int, emit func(Step)) {
	c.Waiting.Add(1)
	c.slots <- struct{}{}
	c.Waiting.Add(-1)
	c.Running.Add(1)
	defer func() { c.Running.Add(-1); <-c.slots }()
	for step := (Step{Cached: c.read(prompt)}); step.Total < maxTokens && ctx.Err() == nil; {
		if step.Tokens = 1; c.Speculates && step.Total > 0 && step.Total+2 <= maxTokens {
			step.Tokens = 2
			c.Drafted.Add(2)
			c.Accepted.Add(1)
		}
		time.Sleep(tokenGap)
		step.Text, step.Total = strings.Repeat(" word", step.Tokens), step.Total+step.Tokens
		emit(step)
	}
}

// read returns how much of a prompt was cached. Its last token is always computed.
func (c *Core) read(prompt []string) (cached int) {
	if c.Block == 0 {
		return 0
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, earlier := range c.seen {
		n := 0
		for n < min(len(prompt)-1, len(earlier)) && prompt[n] == earlier[n] {
			n++
		}
		cached = max(cached, n-n%c.Block)
	}
	c.seen = append(c.seen, prompt)
	return cached
}

// ResetCache forgets every prompt.
func (c *Core) ResetCache() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.seen = nil
}
