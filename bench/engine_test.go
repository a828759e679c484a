package bench

import (
	"bufio"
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

// What every tool asks for, and how the scripted engine answers.
const (
	modelName    = "HuggingFaceTB/SmolLM2-135M-Instruct" // whose tokenizer the peers load
	promptTokens = 256
	outputTokens = 64
	firstToken   = 500 * time.Millisecond
	tokenGap     = 50 * time.Millisecond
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

// A scriptedEngine logs when it really saw each request and sent its tokens, which under load is later than the script says.
type scriptedEngine struct {
	mu  sync.Mutex
	log timings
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
		e.log = timings{}
	})
	return mux
}

func (e *scriptedEngine) chat(w http.ResponseWriter, r *http.Request) {
	seen := time.Now()
	time.Sleep(firstToken / 2) // parsing now would keep it from seeing the other requests
	var request struct {
		Messages  json.RawMessage
		MaxTokens int `json:"max_tokens"`
		NewerName int `json:"max_completion_tokens"`
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	tokens := max(request.MaxTokens, request.NewerName, 1)

	const chunk = `data: {"id":"c","object":"chat.completion.chunk","created":1,"model":"m","choices":`
	w.Header().Set("Content-Type", "text/event-stream")
	var first, last time.Time
	for i := range tokens {
		time.Sleep(time.Until(seen.Add(firstToken + time.Duration(i)*tokenGap)))
		event := chunk + `[{"index":0,"delta":{"content":" word"},"finish_reason":null}]}` + "\n\n"
		if i == tokens-1 {
			event = strings.Replace(event, "null", `"length"`, 1)
		}
		if last = time.Now(); i == 0 {
			first = last
		}
		if _, err := io.WriteString(w, event); err != nil || http.NewResponseController(w).Flush() != nil {
			return
		}
	}
	if tokens == outputTokens {
		e.mu.Lock()
		e.log.First = append(e.log.First, first.Sub(seen).Seconds()*1000)
		e.log.PerToken = append(e.log.PerToken, last.Sub(first).Seconds()*1000/(outputTokens-1))
		e.mu.Unlock()
	}
	prompt := strings.Count(string(request.Messages), " ") + 1
	fmt.Fprintf(w, chunk+`[],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`+"\n\ndata: [DONE]\n\n", prompt, tokens, prompt+tokens)
}
