package ollama

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

func replay(t *testing.T, stream string) records.Request {
	served := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		must.Get(io.ReadAll(r.Body))
		w.Header().Set("Content-Type", "application/x-ndjson")
		must.Get(io.WriteString(w, stream))
	}))
	defer served.Close()
	endpoint := must.Get(engine.NewEndpoint(served.URL, ""))
	speak(endpoint, nil, true)
	return endpoint.Ask(t.Context(), engine.Chat{Prompt: "Hi", MaxTokens: 64}, time.Minute)
}

// As Ollama 0.24.0 sent them.
const (
	token = `{"model":"m","created_at":"2026-12-25T08:27:27.44348555Z","message":{"role":"assistant","content":"I"},"done":false}` + "\n"
	done  = `{"model":"m","created_at":"2026-12-25T08:27:27.479324409Z","message":{"role":"assistant","content":""},"done":true,"done_reason":"length",` +
		`"total_duration":597920633,"load_duration":500996044,"prompt_eval_count":10,"prompt_eval_duration":58407909,"eval_count":3,"eval_duration":34794651}` + "\n"
)

func TestWhatOllamaDoesNotCountStaysUnknown(t *testing.T) {
	r := replay(t, strings.Replace(token, `"content":"I"`, `"content":"","thinking":"Hm"`, 1)+token+token+done)
	if r.Fault != nil || r.Reasoning != "Hm" || r.Output != "II" || *r.AnswerEvent != 1 || r.PromptTokens != 10 || r.OutputTokens != 3 || r.FinishReason != "length" ||
		r.CachedTokens != nil || r.EventTokens != nil || r.EngineTimings != (records.EngineTimings{PromptMicros: 58408, OutputTokens: 3, OutputMicros: 34795}) {
		t.Errorf("got %+v", r)
	}
	r = replay(t, token+strings.Replace(done, `"eval_count"`, `"prompt_eval_cached_count":4,"eval_count"`, 1))
	if records.OrZero(r.CachedTokens) != 4 || r.EngineTimings.PromptTokens != 6 {
		t.Errorf("with a cached count, got %+v", r)
	}
}

func TestStreamsThatFail(t *testing.T) {
	for stream, want := range map[string]string{
		token:                     "cut-short",
		strings.Repeat(token, 31): "error-event: Ollama broke off",
		`{"error":"{\"error\":{\"code\":400,\"message\":\"request (697 tokens) exceeds the available context size\"}}"}`: "context-exceeded: request (697",
		token + "<html>\n": "broken-event",
		done:               "no-tokens",
		token + `{"error":"an error was encountered while running the model: CUDA error: out of memory"}`: "out-of-memory",
		token + `{"error":"model runner has unexpectedly stopped"}`:                                       "error-event: model runner",
		`{"error":"the prompt is longer than the context length currently available to the model"}`:       "context-exceeded",
	} {
		if r := replay(t, stream); r.Fault == nil || !strings.HasPrefix(r.Fault.Error(), want) {
			t.Errorf("want %s, got %v", want, r.Fault)
		}
	}
}
