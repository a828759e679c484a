package engine

import (
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

// limitPhrases are the engines' words for running into a limit, in lower case. They are in one table
// because an endpoint that is merely OpenAI-compatible may be any of them.
var limitPhrases = []struct{ phrase, kind string }{
	{"context size has been exceeded", records.FaultKVPoolFull},              // llama.cpp, all slots together
	{"exceeds the available context size", records.FaultContextExceeded},     // llama.cpp
	{"exceed_context_size_error", records.FaultContextExceeded},              // llama.cpp
	{"maximum context length", records.FaultContextExceeded},                 // vLLM, SGLang, OpenAI
	{"context_length_exceeded", records.FaultContextExceeded},                // OpenAI
	{"longer than the model's context length", records.FaultContextExceeded}, // SGLang
	{"longer than the maximum model length", records.FaultContextExceeded},   // vLLM
	{"exceeds the maximum allowed length", records.FaultContextExceeded},     // SGLang
	{"exceeds the kv memory budget", records.FaultKVPoolFull},                // SGLang
	{"`default_max_tokens` (", records.FaultContextExceeded},                 // TensorRT-LLM
	{"greater than `max_seq_len`", records.FaultContextExceeded},             // TensorRT-LLM
	{"should not exceed max_num_tokens", records.FaultContextExceeded},       // TensorRT-LLM
	{"exceeds the context length", records.FaultContextExceeded},             // Ollama
	{"longer than the context length", records.FaultContextExceeded},         // Ollama from 0.30
	{"requires more system memory", records.FaultOutOfMemory},                // Ollama
	{"memory layout cannot be allocated", records.FaultOutOfMemory},          // Ollama
	{"out of memory", records.FaultOutOfMemory},
	{"cudamalloc failed", records.FaultOutOfMemory},
	{"failed to allocate", records.FaultOutOfMemory},
	{"insufficient memory", records.FaultOutOfMemory},
	{"std::bad_alloc", records.FaultOutOfMemory},
}

// limitIn is the kind of limit that an engine's text speaks of, or "".
func limitIn(text string) string {
	text = strings.ToLower(text)
	for _, p := range limitPhrases {
		if strings.Contains(text, p.phrase) {
			return p.kind
		}
	}
	return ""
}

// Unavailable reports whether a fault says that no engine is serving us just now, whatever the request.
func Unavailable(fault *records.Fault) bool {
	switch fault.Status {
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests,
		http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return fault.Kind == records.FaultHTTP
	}
	return fault.Kind == records.FaultConnection || fault.Kind == records.FaultTimeout
}

// refusal reads the fault out of a reply that is not a stream.
func (e *Endpoint) refusal(response *http.Response) *records.Fault {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // the status is enough without it
	fault := e.errorFault(records.FaultHTTP, body)
	if response.StatusCode >= 100 {
		fault.Status = response.StatusCode
	}
	return fault
}

// errorFault reads an error as any engine writes it: {"error": {"message": ...}},
// {"error": "..."}, {"message": ...}, {"detail": ...} or plain text.
func (e *Endpoint) errorFault(kind string, body []byte) *records.Fault {
	if limit := limitIn(string(body)); limit != "" {
		kind = limit
	}
	message := string(body)
	var value any
	_ = json.Unmarshal(body, &value, lenient) // what is not JSON stays as text
	for _, key := range []string{"error", "message", "detail"} {
		if object, ok := value.(map[string]any); ok && object[key] != nil {
			value = object[key]
		}
	}
	if text, ok := value.(string); ok && strings.HasPrefix(text, `{"error":{`) {
		return e.errorFault(kind, []byte(text)) // Ollama passes on its llama-server's reply whole
	} else if ok {
		message = text
	}
	return &records.Fault{Kind: kind, Message: redact.Message(message, e.Secrets...)}
}
