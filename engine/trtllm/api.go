package trtllm

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/gauges"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

// Not /metrics, which is JSON, waits for the next step and empties the list that it gives.
var counters = gauges.Names{
	Path:    "/prometheus/metrics",
	Running: "trtllm_num_requests_running", Waiting: "trtllm_num_requests_waiting",
	Drafted: "trtllm_spec_decode_num_draft_tokens_total", DraftsAccepted: "trtllm_spec_decode_num_accepted_tokens_total",
}

// serve has no route to count a chat's tokens or to empty the cache, and limits only from the log.
func serve(ctx context.Context, endpoint *engine.Endpoint, launch *pyserver.Launch, log string) *engine.Server {
	server, poolBound := &engine.Server{Endpoint: endpoint, Counters: counters.IfServed(ctx, endpoint)}, false
	if launch != nil {
		server.Limits, poolBound = limitsIn(log, launch.Settings)
	}
	askAgain := pyserver.Diagnoser(endpoint, poolBound)
	endpoint.Extend = pyserver.Extend
	endpoint.Diagnose = func(ctx context.Context, chat engine.Chat, failed *records.Request) {
		// A step that runs out of memory drops its streams too. The engine lives on, and only its log says why.
		if failed.Fault.Kind == records.FaultCutShort && server.Process != nil {
			if line, kind := explain(strings.TrimPrefix(server.Process.Log(), log)); kind == records.FaultOutOfMemory {
				failed.Fault = &records.Fault{Kind: kind, Message: redact.Message(line, endpoint.Secrets...)}
			}
		}
		askAgain(ctx, chat, failed)
	}
	return server
}

var (
	windowLine = regexp.MustCompile(`max_seq_len=(\d+), max_num_requests=`)
	slotsLine  = regexp.MustCompile(`, max_num_requests=(\d+)`)
	poolLine   = regexp.MustCompile(`for max tokens in paged KV cache \((\d+)\)`)
	blockLine  = regexp.MustCompile(`Number of tokens per block: (\d+)`)
)

// limitsIn takes the last of each line, since the engine first runs with a small pool to see how much memory is left.
func limitsIn(log string, s records.Settings) (limits records.Limits, poolBound bool) {
	last := func(line *regexp.Regexp) int { return runner.LastNumber(line, log) }
	ranks := 1
	if strings.Contains(log, "enable_attention_dp=True") && s.Split != "layer" { // each then has slots and a pool of its own
		ranks = max(1, s.GPUs)
	}
	window, pool := last(windowLine), last(poolLine)
	return records.Limits{
		Slots: ranks * last(slotsLine), KVTokens: ranks * pool, CacheBlock: last(blockLine),
		Context:       min(window, cmp.Or(s.Context, window)), // the log's includes room for its own extra tokens
		MemoryPercent: cmp.Or(s.MemoryPercent, usualPercent),
	}, pool > 0 && pool <= window
}
