package engine

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assaybench/assay/engine/internal/skim"
	"github.com/assaybench/assay/records"
)

// lenient reads what engines send: a token that is half a character is no reason to lose a timing.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// A chunk is one event of a chat stream, with what engines add to OpenAI's.
type chunk struct {
	Choices  []choice  `json:"choices"`
	Usage    usage     `json:"usage"`
	Timings  timings   `json:"timings"`         // llama.cpp
	Progress *struct{} `json:"prompt_progress"` // llama.cpp
	Error    any       `json:"error"`
	Object   string    `json:"object"`
}

type choice struct {
	Delta struct {
		Content          string           `json:"content"`
		Reasoning        string           `json:"reasoning"`
		ReasoningContent string           `json:"reasoning_content"`
		ToolCalls        []jsontext.Value `json:"tool_calls"`
	} `json:"delta"`
	FinishReason string `json:"finish_reason"`
	TokenIDs     []int  `json:"token_ids"`
}

type usage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	PromptDetails struct {
		Cached *int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning *int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

type timings struct {
	Cached      *int    `json:"cache_n"`
	Prompt      int     `json:"prompt_n"`
	PromptMS    float64 `json:"prompt_ms"`
	Predicted   int     `json:"predicted_n"`
	PredictedMS float64 `json:"predicted_ms"`
	Drafted     int     `json:"draft_n"`
	Accepted    *int    `json:"draft_n_accepted"`
}

func (c *chunk) plausible() bool {
	u, t := c.Usage, c.Timings
	for _, n := range [...]int{
		u.Prompt, u.Completion, records.OrZero(u.PromptDetails.Cached), records.OrZero(u.CompletionDetails.Reasoning),
		records.OrZero(t.Cached), t.Prompt, t.Predicted, t.Drafted, records.OrZero(t.Accepted), t.Drafted - records.OrZero(t.Accepted),
	} {
		if n < 0 || n > maxCount {
			return false
		}
	}
	return true
}

// parse replaces c. The tags above define what an event says, and skimming is only a quicker way to the same.
func (c *chunk) parse(event []byte) error {
	if c.skim(event) {
		return nil
	}
	*c = chunk{}
	return json.Unmarshal(event, c, lenient)
}

// skim reads what comes with every token, and reports false for the rest.
func (c *chunk) skim(event []byte) bool {
	*c = chunk{Choices: c.Choices[:0]}
	r := skim.New(event)
	for name := range r.Members("choices", "usage", "timings", "object", "prompt_progress", "error") {
		switch name {
		case "choices":
			for range r.Items {
				c.Choices = append(c.Choices, skimChoice(&r))
			}
		case "usage":
			c.Usage = skimUsage(&r)
		case "timings":
			c.Timings = skimTimings(&r)
		case "object":
			c.Object = r.Text()
		default:
			r.Null()
		}
	}
	return r.Done()
}

func skimChoice(r *skim.Reader) (c choice) {
	for name := range r.Members("delta", "finish_reason", "token_ids") {
		switch name {
		case "delta":
			for name := range r.Members("content", "reasoning", "reasoning_content", "tool_calls") {
				switch name {
				case "content":
					c.Delta.Content = r.Text()
				case "reasoning":
					c.Delta.Reasoning = r.Text()
				case "reasoning_content":
					c.Delta.ReasoningContent = r.Text()
				default:
					r.Null()
				}
			}
		case "finish_reason":
			c.FinishReason = r.Text()
		case "token_ids":
			for range r.Items {
				c.TokenIDs = append(c.TokenIDs, r.Int())
			}
		}
	}
	return c
}

func skimUsage(r *skim.Reader) (u usage) {
	for name := range r.Members("prompt_tokens", "completion_tokens", "prompt_tokens_details", "completion_tokens_details") {
		switch name {
		case "prompt_tokens":
			u.Prompt = r.Int()
		case "completion_tokens":
			u.Completion = r.Int()
		case "prompt_tokens_details":
			for range r.Members("cached_tokens") {
				u.PromptDetails.Cached = r.OptionalInt()
			}
		case "completion_tokens_details":
			for range r.Members("reasoning_tokens") {
				u.CompletionDetails.Reasoning = r.OptionalInt()
			}
		}
	}
	return u
}

func skimTimings(r *skim.Reader) (t timings) {
	for name := range r.Members("cache_n", "prompt_n", "prompt_ms", "predicted_n", "predicted_ms", "draft_n", "draft_n_accepted") {
		switch name {
		case "cache_n":
			t.Cached = r.OptionalInt()
		case "prompt_n":
			t.Prompt = r.Int()
		case "prompt_ms":
			t.PromptMS = r.Float()
		case "predicted_n":
			t.Predicted = r.Int()
		case "predicted_ms":
			t.PredictedMS = r.Float()
		case "draft_n":
			t.Drafted = r.Int()
		case "draft_n_accepted":
			t.Accepted = r.OptionalInt()
		}
	}
	return t
}
