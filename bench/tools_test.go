package bench

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// A tool is a load generator, asked for one request from each of {streams} at once. It runs in an empty folder.
// Assay's length is that of the whole {prompt}, chat template included, and each peer's that of the {message} alone.
type tool struct {
	name    string // of its program
	pypi    string // its requirement, if it is there
	program string // where a contest found it
	args    string
	read    func(dir string, tokens int) timings // what it reports, if anything
}

var assay = tool{
	name: "assay",
	args: "run --url {url} --model {model} --users {streams} --context {prompt} --output-tokens {output} --cache cold --samples 1 --out .",
	read: func(dir string, _ int) (t timings) {
		record := must.Get(records.Parse(must.Get(os.ReadFile(must.Get(filepath.Glob(filepath.Join(dir, "records", "*.json")))[0]))))
		for _, m := range record.Metrics {
			if strings.Contains(m.SourceField, "samples[0].per_person_ttft_seconds[") {
				t.First = append(t.First, *m.Value*1000)
			} else if strings.Contains(m.SourceField, "samples[0].per_person_decode_tps[") {
				t.PerToken = append(t.PerToken, 1000 / *m.Value)
			}
		}
		return t
	},
}

// bare only reads, which shows how much of a tool's CPU time is the kernel's price for any reader.
var bare = tool{name: "bare", args: "{url} {streams} {prompt} {output}"}

// The peers are as they come, but for whatever would reach beyond the engine or draw on the terminal.
var peers = []tool{
	{
		name: "vllm", pypi: "vllm==0.36.0",
		args: "bench serve --base-url {url} --backend openai-chat --endpoint /v1/chat/completions --model {model} --dataset-name random " +
			"--random-input-len {message} --random-output-len {output} --num-prompts {streams} --ignore-eos --disable-tqdm --save-result --save-detailed --result-filename out.json",
		read: func(dir string, tokens int) (t timings) {
			result := readJSON[struct {
				TTFTs []float64
				ITLs  [][]float64
			}](dir, "out.json")
			for i, gaps := range result.ITLs {
				if len(gaps) > 0 {
					t.First, t.PerToken = append(t.First, result.TTFTs[i]*1000), append(t.PerToken, sum(gaps)*1000/float64(tokens-1))
				}
			}
			return t
		},
	},
	{
		name: "guidellm", pypi: "guidellm==0.8.1",
		args: "run --backend kind=openai_http,target={url},model={model} --profile kind=concurrent,streams={streams} --constraint kind=max_requests,count={streams} " +
			"--data kind=synthetic_text,prompt_tokens={message},output_tokens={output} --disable-console",
		read: func(dir string, _ int) (t timings) {
			type request struct {
				First    float64 `json:"time_to_first_token_ms"`
				PerToken float64 `json:"inter_token_latency_ms"`
			}
			type benchmark struct {
				Requests struct{ Successful []request }
			}
			for _, r := range readJSON[struct{ Benchmarks []benchmark }](dir, "benchmarks.json").Benchmarks[0].Requests.Successful {
				t.First, t.PerToken = append(t.First, r.First), append(t.PerToken, r.PerToken)
			}
			return t
		},
	},
	{
		name: "aiperf", pypi: "aiperf==0.13.0",
		args: "profile --url {url} --model {model} --endpoint-type chat --streaming --isl {message} --osl {output} --concurrency {streams} --request-count {streams} " +
			"--extra-inputs ignore_eos:true --no-gpu-telemetry --no-server-metrics --ui none --artifact-dir .",
		read: func(dir string, _ int) (t timings) {
			for line := range bytes.Lines(must.Get(os.ReadFile(filepath.Join(dir, "profile_export.jsonl")))) {
				var request struct {
					Metrics struct {
						First    *struct{ Value float64 } `json:"time_to_first_token"`
						PerToken *struct{ Value float64 } `json:"inter_token_latency"`
					}
				}
				if m := &request.Metrics; json.Unmarshal(line, &request) == nil && m.First != nil && m.PerToken != nil {
					t.First, t.PerToken = append(t.First, m.First.Value), append(t.PerToken, m.PerToken.Value)
				}
			}
			return t
		},
	},
	{
		name: "llama-benchy", pypi: "llama-benchy==0.4.0",
		args: "--base-url {url}/v1 --model {model} --book-url {book} --pp {message} --tg {output} --exact-tg --concurrency {streams} --runs 1 " +
			"--no-cache --no-warmup --no-adapt-prompt --skip-coherence --format json --save-result out.json",
		read: func(dir string, _ int) (t timings) {
			type benchmark struct {
				First struct{ Values []float64 } `json:"e2e_ttft"`
				Rate  struct{ Values []float64 } `json:"tg_req_throughput"`
			}
			result := readJSON[struct{ Benchmarks []benchmark }](dir, "out.json").Benchmarks[0]
			for _, rate := range result.Rate.Values {
				t.PerToken = append(t.PerToken, 1000/rate)
			}
			t.First = result.First.Values
			return t
		},
	},
	{
		// In its default mode a stream claims its next request early, so that some would send two and others none.
		name: "nyann-bench",
		args: `generate --target {url}/v1 --model {model} --stream-usage --output-dir . --config {"load":{"mode":"conversation_pool"},` +
			`"stages":[{"concurrency":{streams},"max_requests":{streams},"duration":"5m"}],"workload":{"type":"synthetic","isl":{message},"osl":{output}}}`,
		read: func(dir string, tokens int) (t timings) {
			for line := range bytes.Lines(must.Get(os.ReadFile(filepath.Join(dir, "requests_0.jsonl")))) {
				var request struct {
					First float64   `json:"ttft_ms"`
					Gaps  []float64 `json:"itls_ms"`
				}
				if json.Unmarshal(line, &request) == nil && len(request.Gaps) > 0 {
					t.First, t.PerToken = append(t.First, request.First), append(t.PerToken, sum(request.Gaps)/float64(tokens-1))
				}
			}
			return t
		},
	},
}

func readJSON[T any](dir, name string) (v T) {
	if err := json.Unmarshal(must.Get(os.ReadFile(filepath.Join(dir, name))), &v); err != nil {
		panic(err)
	}
	return v
}

func sum(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}
