package web

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

// maxGPUs is how many an attempt lists.
const maxGPUs = 16

func conditionFacts(c standard.Conditions) []fact {
	var g factGroup
	for i, gpu := range c.GPUs[:min(len(c.GPUs), maxGPUs)] {
		var throttled string
		if gpu.Throttled != nil {
			throttled = "not throttled"
		}
		if len(gpu.Throttled) > 0 {
			throttled = "throttled (" + strings.Join(gpu.Throttled, ", ") + ")"
		}
		g.ifKnown(fmt.Sprintf("GPU %d peak", i+1), join(" · ",
			amount(gpu.PeakMemoryMiB, "MiB in use", "MiB in use"), amount(gpu.PeakCelsius, "°C", "°C"),
			amount(gpu.PowerLimitWatts, "W limit", "W limit"), throttled, counted(gpu.OtherProcesses, "other process", "other processes")))
	}
	var drafts string
	if drafted := records.OrZero(c.Load.Drafted); drafted > 0 {
		drafts = fmt.Sprintf("%s of %s drafted tokens accepted", known(whole)(c.Load.DraftsAccepted), whole(drafted))
	}
	g.ifKnown("Engine saw", join(" · ",
		counted(c.Load.PeakRunning, "request running at most", "requests running at most"),
		counted(c.Load.PeakWaiting, "waiting at most", "waiting at most"),
		counted(c.Load.Preempted, "preempted", "preempted"), drafts))
	return g.Facts
}

func bandwidthSentence(b *standard.BandwidthShare) string {
	switch {
	case b == nil:
		return ""
	case b.Share == nil:
		return "The share of the memory bandwidth limit is unknown: " + b.Unknown + "."
	}
	share, reads := format.Figure(*b.Share*100)+"%", "weights and KV cache"
	if b.AtLeast {
		share, reads = "at least "+share, "weights, and a KV cache of unknown size"
	}
	return fmt.Sprintf("The median speed is %s of the memory bandwidth limit, %s tokens a second: each token reads %s\u00a0GB of %s, and %s memory was measured at %s\u00a0GB/s.",
		share, format.Figure(b.LimitTPS), format.Figure(b.BytesPerToken/1e9), reads,
		cmp.Or(map[string]string{"gpu": "GPU"}[b.Memory], b.Memory), format.Figure(float64(b.MBPerSecond)/1e3))
}
