package vllm

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/gauges"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

// coreDied is all that a request is told when the process that runs the model has failed.
const coreDied = "EngineCore encountered an issue"

var counters = gauges.Names{
	Path:           "/metrics",
	Running:        "vllm:num_requests_running",
	Waiting:        "vllm:num_requests_waiting",
	Preempted:      "vllm:num_preemptions_total",
	Drafted:        "vllm:spec_decode_num_draft_tokens_total",
	DraftsAccepted: "vllm:spec_decode_num_accepted_tokens_total",
}

func serve(ctx context.Context, endpoint *engine.Endpoint, launch *pyserver.Launch, log string) *engine.Server {
	endpoint.Extend = pyserver.ExtendGreedy
	server := &engine.Server{Endpoint: endpoint, Counters: counters.IfServed(ctx, endpoint), CountTokens: pyserver.Counter(ctx, endpoint, "/tokenize")}
	server.Limits = readCache(ctx, endpoint)
	server.Limits.Context = readWindow(ctx, endpoint)
	server.Limits.Slots = readSlots(ctx, endpoint)
	if launch == nil {
		return server
	}
	if server.Limits.KVTokens == 0 {
		server.Limits.KVTokens = kvTokensIn(log)
	}
	if server.Limits.Slots == 0 && server.Limits.Context > 0 {
		server.Limits.Slots = launch.Settings.Slots // vLLM takes the number as it is
	}
	if resetCache(ctx, endpoint) == nil {
		server.ResetCache = func(ctx context.Context) error { return resetCache(ctx, endpoint) }
	}
	// Old releases leave out a count of 0. A fork without vLLM's metrics may not count at all.
	endpoint.OmitsZeroCached = server.Limits.CacheBlock > 0
	endpoint.Diagnose = diagnoser(func() string { return server.Process.Log() }, endpoint.Secrets...)
	return server
}

// diagnoser tells a request that the core ran out of memory. vLLM itself exits seconds later, too late for the attempt.
func diagnoser(log func() string, secrets ...string) func(context.Context, engine.Chat, *records.Request) {
	cause := sync.OnceValues(func() (string, string) { return explain(log()) })
	return func(_ context.Context, _ engine.Chat, failed *records.Request) {
		if !strings.Contains(failed.Fault.Message, coreDied) {
			return
		}
		if line, kind := cause(); kind == records.FaultOutOfMemory {
			failed.Fault.Kind, failed.Fault.Message = kind, redact.Message(line, secrets...)
		}
	}
}

func resetCache(ctx context.Context, endpoint *engine.Endpoint) error {
	var reply []byte // old releases send nothing, even if they failed
	if err := endpoint.Query(ctx, "/reset_prefix_cache", struct{}{}, &reply); err != nil {
		return err
	}
	if strings.Contains(string(reply), "false") {
		return errors.New("vLLM kept its prefix cache, which a request still uses")
	}
	return nil
}
