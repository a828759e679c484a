package model

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/must"
)

// serve starts a real llama-server and returns its address.
func serve(t *testing.T, path string) string {
	program, err := fetch.Program(t.Context(), "llama-server", fetch.Package{Name: "llama.cpp", Version: "9222", Build: "cpu*"}, nil)
	must.OK(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.OK(t, err)
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	must.OK(t, listener.Close())

	var log bytes.Buffer
	cmd := exec.Command(program, "-m", path, "--host", "127.0.0.1", "--port", port, "-t", "1", "-np", "1", "-c", "1024")
	cmd.Stderr = &log
	process, err := child.Start(cmd, syscall.SIGTERM)
	must.OK(t, err)
	t.Cleanup(func() { process.Stop(5 * time.Second) })
	for url := "http://127.0.0.1:" + port; ; {
		if resp, err := http.Get(url + "/health"); err == nil {
			if resp.Body.Close(); resp.StatusCode == http.StatusOK {
				return url
			}
		}
		select {
		case <-process.Done():
			t.Fatalf("llama-server exited: %v\n%s", process.Err(), &log)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func post(t *testing.T, url, body string) []byte {
	t.Helper()
	// llama-server closes a connection after a stream, without saying that it will.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	resp, err := client.Post(url, "application/json", strings.NewReader(body))
	must.OK(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		t.Fatalf("%s: %v: %s", resp.Status, err, answer)
	}
	return answer
}

func tokenize(t *testing.T, url, text string) []int {
	var answer struct{ Tokens []int }
	must.OK(t, json.Unmarshal(post(t, url+"/tokenize", fmt.Sprintf(`{"content": %q}`, text)), &answer))
	return answer.Tokens
}

// chat returns the text of each streamed event that has any, and why the stream ended.
func chat(t *testing.T, url, question, settings string) (pieces []string, finish string) {
	body := fmt.Sprintf(`{"messages": [{"role": "user", "content": %q}], "stream": true, %s}`, question, settings)
	for line := range bytes.Lines(post(t, url+"/v1/chat/completions", body)) {
		if !bytes.HasPrefix(line, []byte("data: {")) {
			continue
		}
		var event struct {
			Choices [1]struct {
				Delta  struct{ Content string }
				Finish string `json:"finish_reason"`
			}
		}
		must.OK(t, json.Unmarshal(line[len("data: "):], &event))
		if piece := event.Choices[0].Delta.Content; piece != "" {
			pieces = append(pieces, piece)
		}
		finish = event.Choices[0].Finish
	}
	return pieces, finish
}

func TestRandomModelOnLlamaServer(t *testing.T) {
	path := filepath.Join(t.TempDir(), "random.gguf")
	must.OK(t, WriteRandom(path))
	url := serve(t, path)
	const text = " Every  byte, é too,\nis one token. "
	if n := len(tokenize(t, url, text)); n != len(text) {
		t.Errorf("%d bytes took %d tokens", len(text), n)
	}
	for _, sampling := range []string{`"temperature": 0`, `"temperature": 5, "top_k": 0, "top_p": 1, "min_p": 0, "seed": 1`} {
		pieces, finish := chat(t, url, text, `"max_tokens": 500, `+sampling)
		answer := strings.Join(pieces, "")
		if len(pieces) != 500 || finish != "length" || !regexp.MustCompile(`^[a-z]{500}$`).MatchString(answer) {
			t.Errorf("%s: %d events, ending in %q: %q", sampling, len(pieces), finish, answer)
		}
		if changes := len(slices.Compact(pieces)); changes < 450 {
			t.Errorf("%s: the answer repeats letters: %q", sampling, answer)
		}
	}
}

// This test uses the real hub and the usual caches, so that the model is downloaded once.
func TestConvertedModelOnLlamaServer(t *testing.T) {
	const repo = "HuggingFaceTB/SmolLM2-135M-Instruct"
	weights := mustResolve(t, repo)
	if weights.Name != repo || len(weights.Revision) != 40 || weights.Quantisation != "q8_0" ||
		weights.Parameters != 134_515_008 || weights.TrainedContext != 8192 || weights.KVBytesPerToken != 23040 ||
		!slices.Equal(weights.ConvertedFrom, []string{"5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"}) {
		t.Errorf("got %+v", weights)
	}

	// Convert afresh, so that the engine judges this code and not a cached file.
	t.Run("convert", func(inner *testing.T) {
		inner.Setenv("ASSAY_CACHE", t.TempDir())
		inner.Setenv("HF_HUB_OFFLINE", "1")
		fresh := mustResolve(inner, repo)
		if !slices.Equal(fresh.SHA256, weights.SHA256) {
			inner.Errorf("converting again gave %s, not %s; raise convert.Version", fresh.SHA256, weights.SHA256)
		}
		var progress strings.Builder
		if _, err := Resolve(t.Context(), repo, &progress); err != nil || progress.Len() > 0 {
			inner.Errorf("a second time: %v, with progress %q", err, &progress)
		}
		weights = fresh
	})
	url := serve(t, weights.Path)

	// The ids are those of Hugging Face's tokenizers library.
	if got := tokenize(t, url, "<|im_start|>It's  2048 naïve\n\n 日本"); !slices.Equal(got, []int{1, 1589, 506, 256, 34, 32, 36, 40, 15486, 46494, 1116, 17097, 241, 115, 40993}) {
		t.Errorf("tokens are %v", got)
	}
	pieces, finish := chat(t, url, "What is the capital of France? Answer in one short sentence.", `"max_tokens": 64, "temperature": 0`)
	if answer := strings.Join(pieces, ""); !strings.HasPrefix(answer, "The capital of France is Paris") || finish != "stop" {
		t.Errorf("the answer is %q, ending in %q", answer, finish)
	}
}
