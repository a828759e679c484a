package sglang

import (
	"cmp"
	"context"
	"math"
	"regexp"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/gauges"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/records"
)

// It has no totals of drafted and accepted tokens, only rates over its own intervals.
var counters = gauges.Names{
	Path:    "/metrics",
	Running: "sglang:num_running_reqs", Waiting: "sglang:num_queue_reqs", Preempted: "sglang:num_retracted_requests_total",
}

// serverInfo is the arguments as SGLang resolved them, and what its schedulers made of them.
type serverInfo struct {
	Version      string  `json:"version"`
	Share        float64 `json:"mem_fraction_static"`
	PageSize     int     `json:"page_size"`
	ReportsCache bool    `json:"enable_cache_report"`
	Pool         int     `json:"max_total_num_tokens"` // of one scheduler
	Schedulers   []struct {
		Slots int `json:"effective_max_running_requests_per_dp"`
	} `json:"internal_states"` // one for each data-parallel rank
}

// readInfo leaves everything unknown for a fork that lacks the route.
func readInfo(ctx context.Context, endpoint *engine.Endpoint) serverInfo {
	for _, route := range []string{"/server_info", "/get_server_info"} { // 0.5.5 has only the second
		var info serverInfo
		if endpoint.Query(ctx, route, nil, &info) == nil && info.Pool > 0 {
			return info
		}
	}
	return serverInfo{}
}

func version(ctx context.Context, endpoint *engine.Endpoint) string {
	return readInfo(ctx, endpoint).Version
}

func serve(ctx context.Context, endpoint *engine.Endpoint, _ *pyserver.Launch, log string) *engine.Server {
	info, window := readInfo(ctx, endpoint), readWindow(ctx, endpoint)
	poolBound := info.Pool > 0 && info.Pool < window
	if poolBound {
		window = info.Pool
	}
	endpoint.Extend, endpoint.Diagnose, endpoint.OmitsZeroCached = pyserver.ExtendGreedy, pyserver.Diagnoser(endpoint, poolBound), info.ReportsCache
	server := &engine.Server{
		Endpoint:    endpoint,
		Limits:      records.Limits{Context: window, MemoryPercent: int(math.Round(100 * info.Share)), CacheBlock: info.PageSize},
		Counters:    counters.IfServed(ctx, endpoint),
		CountTokens: pyserver.Counter(ctx, endpoint, "/v1/tokenize"),
	}
	for _, scheduler := range info.Schedulers {
		server.Limits.Slots += cmp.Or(scheduler.Slots, runner.LastNumber(slotsLine, log))
		server.Limits.KVTokens += info.Pool
	}
	if info.Pool > 0 {
		server.ResetCache = func(ctx context.Context) error { return endpoint.Query(ctx, "/flush_cache", struct{}{}, nil) }
	}
	return server
}

func readWindow(ctx context.Context, endpoint *engine.Endpoint) int {
	if cards := pyserver.Cards(ctx, endpoint); len(cards) > 0 {
		return cards[0].Context
	}
	return 0
}

// slotsLine is the scheduler's, for releases whose routes do not tell. The same name among the arguments is only what was asked for.
var slotsLine = regexp.MustCompile(`max_running_requests=(\d+), context_len=`)
