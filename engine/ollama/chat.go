package ollama

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/sse"
)

// maxRepeats is how often a token may follow itself before Ollama hangs up without a word.
const maxRepeats = 30

// requestFields names what speak adds to every request.
var requestFields = []string{"repeat_penalty", "shift", "think", "truncate"}

// speak has an endpoint use Ollama's own route. Its OpenAI route cuts a long prompt, drops half
// of the context when an answer reaches the end of the window, and turns an error into an empty chunk.
func speak(endpoint *engine.Endpoint, loading map[string]any, canThink bool) {
	endpoint.Native = &engine.Native{Route: "/api/chat", Chunks: chunks, Body: func(chat engine.Chat) any {
		// Greedy means no penalties, which Ollama and its models turn on by themselves.
		options := map[string]any{"num_predict": chat.MaxTokens, "temperature": 0, "repeat_penalty": 1, "presence_penalty": 0, "frequency_penalty": 0}
		maps.Copy(options, loading)
		return map[string]any{
			"model": endpoint.Model, "messages": engine.Messages(chat), "options": options,
			"stream": true, "truncate": false, "shift": false, "think": chat.Thinking && canThink,
		}
	}}
}

// A line is one event of Ollama's stream. Only the last has counts.
type line struct {
	Message struct {
		Content   string           `json:"content"`
		Thinking  string           `json:"thinking"`
		ToolCalls []jsontext.Value `json:"tool_calls"`
	} `json:"message"`
	Done        bool   `json:"done"`
	DoneReason  string `json:"done_reason"`
	Prompt      int    `json:"prompt_eval_count"`        // cached ones too
	Cached      *int   `json:"prompt_eval_cached_count"` // which 0.33.0 still lacks
	PromptNanos int64  `json:"prompt_eval_duration"`
	Output      int    `json:"eval_count"`
	OutputNanos int64  `json:"eval_duration"`
	Error       any    `json:"error"`
}

type object = map[string]any

func (l *line) chunk() object {
	m := l.Message
	choice := object{"delta": object{"content": m.Content, "reasoning": m.Thinking, "tool_calls": m.ToolCalls}}
	if !l.Done {
		return object{"choices": []object{choice}}
	}
	choice["finish_reason"] = cmp.Or(l.DoneReason, "stop")
	timings := object{"prompt_ms": float64(l.PromptNanos) / 1e6, "predicted_n": l.Output, "predicted_ms": float64(l.OutputNanos) / 1e6}
	if l.Cached != nil { // without it, nobody knows how many tokens that time was for
		timings["prompt_n"] = l.Prompt - *l.Cached
	}
	usage := object{"prompt_tokens": l.Prompt, "completion_tokens": l.Output, "prompt_tokens_details": object{"cached_tokens": l.Cached}}
	return object{"choices": []object{choice}, "usage": usage, "timings": timings}
}

func chunks(reply io.Reader) func() ([]byte, error) {
	lines := bufio.NewScanner(reply)
	lines.Buffer(nil, sse.MaxEventBytes)
	var last string
	var repeats int
	return func() ([]byte, error) {
		if !lines.Scan() {
			if lines.Err() == nil && repeats >= maxRepeats {
				return []byte(`{"error": "Ollama broke off the answer, because the model kept repeating one token"}`), nil
			}
			return nil, cmp.Or(lines.Err(), io.EOF)
		}
		var l line
		if err := json.Unmarshal(lines.Bytes(), &l); err != nil && lines.Err() != nil {
			return nil, lines.Err() // half a line, at a time-out
		} else if err != nil || l.Error != nil {
			return lines.Bytes(), nil // it reads as a broken event or an error, as it is
		}
		token := strings.TrimSpace(l.Message.Content + l.Message.Thinking)
		if repeats++; token != last || l.Done {
			last, repeats = token, 0
		}
		return json.Marshal(l.chunk())
	}
}
