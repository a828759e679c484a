package vllm

import (
	"cmp"
	"context"
	"math"
	"strconv"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/gauges"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/records"
)

// Whatever a route does not give, in a fork or another release, stays 0 for unknown.

// readWindow gives an adapter that of its model.
func readWindow(ctx context.Context, endpoint *engine.Endpoint) int {
	cards := map[string]pyserver.Card{}
	for _, c := range pyserver.Cards(ctx, endpoint) {
		cards[c.ID] = c
	}
	c := cards[endpoint.Model]
	return max(0, cmp.Or(c.Context, cards[c.Parent].Context))
}

// readSlots needs vLLM's development routes.
func readSlots(ctx context.Context, endpoint *engine.Endpoint) int {
	var info struct {
		Config struct {
			Scheduler struct {
				Slots  int `json:"max_num_seqs"`
				Active int `json:"max_num_active_seqs"`
			} `json:"scheduler_config"`
			Parallel struct {
				Replicas int `json:"data_parallel_size"`
			} `json:"parallel_config"`
		} `json:"vllm_config"`
	}
	if endpoint.Query(ctx, "/server_info?config_format=json", nil, &info) != nil {
		return 0
	}
	scheduler := info.Config.Scheduler
	return max(0, cmp.Or(scheduler.Active, scheduler.Slots)*max(1, info.Config.Parallel.Replicas))
}

// readCache reads the cache's settings from the labels of one metric, which has a series for each replica.
// Its count of blocks is not used: layers of different kinds share them, so tokens do not follow from it.
func readCache(ctx context.Context, endpoint *engine.Endpoint) (limits records.Limits) {
	families, _ := gauges.Read(ctx, endpoint, counters.Path)
	for _, series := range families["vllm:cache_config_info"].GetMetric() {
		config := map[string]float64{}
		for _, label := range series.GetLabel() {
			if n, err := strconv.ParseFloat(label.GetValue(), 64); err == nil && n > 0 && n < 1<<53 {
				config[label.GetName()] = n
			}
		}
		limits.KVTokens += int(config["kv_cache_size_tokens"])
		limits.CacheBlock = int(cmp.Or(config["prefix_match_unit"], config["block_size"]))
		// A pool that is given in bytes or blocks overrides the share, and adapting that would change nothing.
		if cmp.Or(config["kv_cache_memory_bytes"], config["cpu_kvcache_space_bytes"], config["num_gpu_blocks_override"]) == 0 {
			limits.MemoryPercent = int(math.Round(100 * min(1, config["gpu_memory_utilization"])))
		}
	}
	return limits
}
