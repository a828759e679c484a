package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/must"
)

// How the scripted engine answers.
const (
	firstToken = 500 * time.Millisecond
	tokenGap   = 50 * time.Millisecond
)

const engineVariable = "ASSAY_BENCH_AS_ENGINE"

func TestMain(m *testing.M) {
	if os.Getenv(engineVariable) == "" {
		m.Run()
		return
	}
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Printf("http://%s\n", listener.Addr())
	go func() { log.Fatal(http.Serve(listener, new(scriptedEngine).routes())) }()
	_, _ = io.Copy(io.Discard, os.Stdin) // until the benchmark ends
}

// startEngine runs the scripted engine in a process of its own, on a core of its own.
func startEngine(b *testing.B) (url string) {
	cmd := pinned(engineCores, must.Get(os.Executable()))
	cmd.Env = append(os.Environ(), engineVariable+"=1")
	stdin, stdout := must.Get(cmd.StdinPipe()), must.Get(cmd.StdoutPipe())
	must.OK(b, cmd.Start())
	b.Cleanup(func() { stdin.Close(); _ = cmd.Wait() })
	return strings.TrimSpace(must.Get(bufio.NewReader(stdout).ReadString('\n')))
}

// timings are each stream's, in milliseconds: from its request to its first token, and the mean between its tokens.
type timings struct{ First, PerToken []float64 }

// An engineLog has the answers of full length, in the order in which they ended.
type engineLog struct {
	timings
	AtOnce int // the most that were under way together
}

// takeLog empties the engine's log.
func takeLog(b *testing.B, engine string) (l engineLog) {
	reply, err := http.Get(engine + "/timings")
	must.OK(b, err)
	defer reply.Body.Close()
	must.OK(b, json.NewDecoder(reply.Body).Decode(&l))
	return l
}

// keepLast leaves out what came before the measured streams, which was a tool's warm-up.
func (l *engineLog) keepLast(b *testing.B, streams int) {
	extra := len(l.First) - streams
	if extra < 0 {
		b.Fatalf("the engine finished %d of %d answers", len(l.First), streams)
	}
	l.timings = timings{l.First[extra:], l.PerToken[extra:]}
}

// A scriptedEngine logs when it really saw each request and sent its tokens, which under load is later than the script says.
type scriptedEngine struct {
	mu   sync.Mutex
	log  engineLog
	open int // answers of full length
}

func (e *scriptedEngine) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", e.chat)
	mux.HandleFunc("GET /health", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"object": "list", "data": [{"id": %q, "object": "model"}]}`, modelName)
	})
	mux.HandleFunc("GET /timings", func(w http.ResponseWriter, _ *http.Request) {
		e.mu.Lock()
		defer e.mu.Unlock()
		_ = json.NewEncoder(w).Encode(e.log)
		e.log = engineLog{}
	})
	return mux
}

func (e *scriptedEngine) count(step int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.open += step
	e.log.AtOnce = max(e.log.AtOnce, e.open)
}

// The events have the form of vLLM's, as engine/vllm/testdata holds them.
const (
	eventHead  = `data: {"id":"chatcmpl-%016x","object":"chat.completion.chunk","created":%d,"model":%q,"choices":`
	tokenEvent = `[{"index":0,"delta":{"content":" %s"},"logprobs":null,"finish_reason":%s,"token_ids":null}]`
	usageField = `,"usage":{"prompt_tokens":%d,"total_tokens":%d,"completion_tokens":%d}`
)

var vocabulary = strings.Fields("the river had risen over a low bridge by morning and nobody in town could remember when it last did")

func (e *scriptedEngine) chat(w http.ResponseWriter, r *http.Request) {
	seen := time.Now()
	time.Sleep(firstToken / 2) // parsing now would keep it from seeing the other requests
	var request struct {
		Messages  json.RawMessage
		MaxTokens int `json:"max_tokens"`
		NewerName int `json:"max_completion_tokens"`
		Options   struct {
			RunningUsage bool `json:"continuous_usage_stats"`
		} `json:"stream_options"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	prompt, tokens := bytes.Count(request.Messages, []byte(" "))+1, max(request.MaxTokens, request.NewerName, 1)
	start := seen // a probe need not wait
	if tokens >= shortAnswer {
		start = seen.Add(firstToken)
		e.count(+1)
		defer e.count(-1)
	}

	w.Header().Set("Content-Type", "text/event-stream")
	head := fmt.Appendf(make([]byte, 0, 512), eventHead, seen.UnixNano(), seen.Unix(), modelName)
	var first, last time.Time
	for i := range tokens {
		time.Sleep(time.Until(start.Add(time.Duration(i) * tokenGap)))
		reason := "null"
		if i == tokens-1 {
			reason = `"length"`
		}
		event := fmt.Appendf(head, tokenEvent, vocabulary[i%len(vocabulary)], reason)
		if request.Options.RunningUsage {
			event = fmt.Appendf(event, usageField, prompt, prompt+i+1, i+1)
		}
		if last = time.Now(); i == 0 {
			first = last
		}
		if _, err := w.Write(append(event, "}\n\n"...)); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
	if tokens >= shortAnswer {
		e.mu.Lock()
		e.log.First = append(e.log.First, first.Sub(seen).Seconds()*1000)
		e.log.PerToken = append(e.log.PerToken, last.Sub(first).Seconds()*1000/float64(tokens-1))
		e.mu.Unlock()
	}
	fmt.Fprintf(w, "%s[]"+usageField+"}\n\ndata: [DONE]\n\n", head, prompt, prompt+tokens, tokens)
}
