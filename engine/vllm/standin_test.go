package vllm

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/engine/internal/standin"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// Other tests trust the stand-in, so it may say less than a real vLLM, and nothing else.
func TestTheStandInSpeaksAsVLLMDid(t *testing.T) {
	for r, s := range map[release]records.Settings{
		newer: {Context: 2048, Speculative: "ngram"},
		older: {Context: 2048, Env: []string{standin.OldVLLM}},
	} {
		server := started(t, s)
		send := func(method, path, body string) string {
			response, err := http.DefaultClient.Do(must.Get(http.NewRequestWithContext(t.Context(), method, server.String()+path, strings.NewReader(body))))
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			return string(must.Get(io.ReadAll(response.Body)))
		}
		chat := func(path string, prompt, answer int) string {
			return send("POST", path, fmt.Sprintf(`{"model":"model","messages":[{"role":"user","content":%q}],"max_tokens":%d,`+
				`"stream":true,"stream_options":{"include_usage":true,"continuous_usage_stats":true}}`, words(prompt), answer))
		}
		const completions = "/v1/chat/completions"
		cut := map[release]string{newer: "answer-too-long.sse", older: "answer-too-long.json"}[r]
		for _, reply := range [][2]string{
			{"version.json", send("GET", "/version", "")},
			{"models.json", send("GET", "/v1/models", "")},
			{"server_info.json", send("GET", "/server_info?config_format=json", "")},
			{"reset.json", send("POST", "/reset_prefix_cache", "{}")},
			{"tokenize.json", chat("/tokenize", 3, 0)},
			{"cold.sse", chat(completions, 300, 8)},
			{"warm.sse", chat(completions, 300, 8)},
			{"prompt-too-long.json", chat(completions, 3000, 8)},
			{cut, chat(completions, 2030, 20)},
		} {
			captured, played := shapes(r.read(reply[0])), shapes(reply[1])
			if !slices.EqualFunc(played, captured, within) {
				t.Errorf("%s, %s:\n  played %q\ncaptured %q", r, reply[0], played, captured)
			}
		}
		if played := send("GET", "/metrics", ""); !within(metricParts.FindAllString(played, -1), metricParts.FindAllString(r.read("metrics.txt"), -1)) {
			t.Errorf("%s has no such metrics:\n%s", r, played)
		}
	}
}

func TestTheStandInFailsAsVLLMDid(t *testing.T) {
	for file, s := range map[string]records.Settings{"start-pool.log": {MemoryPercent: 22}, "start-window.log": {Context: 9000}} {
		_, fault := start(t, s, s)
		_, played, _ := strings.Cut(fault.Message, "ValueError")
		if captured, _ := explain(newer.read(file)); !strings.HasPrefix(numbers.ReplaceAllString(captured, "N"), "ValueError"+numbers.ReplaceAllString(played, "N")) || played == "" {
			t.Errorf("  played %s\ncaptured %s", fault.Message, captured)
		}
	}
}

var (
	numbers     = regexp.MustCompile(`\d+(\.\d+)?`)
	metricParts = regexp.MustCompile(`TYPE .*|\w+="`)
)

func within(part, whole []string) bool {
	return !slices.ContainsFunc(part, func(s string) bool { return !slices.Contains(whole, s) })
}

// shapes lists the members of a reply, or of each kind of event in a stream, with their types. An error's words count too.
func shapes(reply string) (all [][]string) {
	for event := range strings.SplitSeq(strings.TrimSpace(reply), "\n\n") {
		var value any
		if json.Unmarshal([]byte(strings.TrimPrefix(event, "data: ")), &value) != nil {
			value = event
		}
		all = append(all, slices.Compact(slices.Sorted(slices.Values(members("", value)))))
	}
	return slices.CompactFunc(all, slices.Equal)
}

func members(path string, value any) (found []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			found = append(found, members(path+"."+key, member)...)
		}
	case []any:
		for _, member := range value {
			found = append(found, members(path+"[]", member)...)
		}
	default:
		if path == "" || path == ".error.message" {
			return []string{numbers.ReplaceAllString(fmt.Sprint(value), "N")}
		}
		return []string{fmt.Sprintf("%s %T", path, value)}
	}
	return found
}
