package standin

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// An object is JSON to send.
type object = map[string]any

// A chat is a request to complete a chat, or to count its tokens.
type chat struct {
	Model    string `json:"model"`
	Messages []struct {
		Content string `json:"content"`
	} `json:"messages"`
	MaxTokens     int  `json:"max_tokens"`
	IgnoreEOS     bool `json:"ignore_eos"`
	StreamOptions struct {
		Usage      bool `json:"include_usage"`
		Continuous bool `json:"continuous_usage_stats"`
	} `json:"stream_options"`

	prompt []string // as tokens
	fields object   // all of the body
}

func readChat(r *http.Request) (c chat, err error) {
	body, err := io.ReadAll(r.Body)
	if err == nil {
		err = json.Unmarshal(body, &c.fields)
	}
	if err == nil {
		err = json.Unmarshal(body, &c)
	}
	for _, message := range c.Messages {
		c.prompt = append(c.prompt, Tokens(message.Content)...)
	}
	return c, err
}

// unknown returns a key that is not among the words of known, or "".
func unknown(fields object, known string) string {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(strings.Fields(known), key) {
			return key
		}
	}
	return ""
}

// usage has the counts that every engine gives.
func (c chat) usage(written int) object {
	return object{"prompt_tokens": len(c.prompt), "completion_tokens": written, "total_tokens": len(c.prompt) + written}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // the client has gone
}

// A stream is a chat's answer, as server-sent events. Its headers go out with the first.
type stream struct {
	w     http.ResponseWriter
	model string
}

// chunk sends one choice, or none if that is nil. A nil usage is left out.
func (s stream) chunk(choice, usage object) {
	event := object{"id": "chatcmpl-0", "object": "chat.completion.chunk", "created": 0, "model": s.model, "choices": []object{}}
	if choice != nil {
		choice["index"], event["choices"] = 0, []object{choice}
	}
	if usage != nil {
		event["usage"] = usage
	}
	s.event(event)
}

func (s stream) event(event object) {
	text, _ := json.Marshal(event) // it holds only plain values
	s.send(string(text))
}

func (s stream) done() { s.send("[DONE]") }

func (s stream) send(data string) {
	s.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
	fmt.Fprintf(s.w, "data: %s\n\n", data)
	_ = http.NewResponseController(s.w).Flush() // the client has gone
}
