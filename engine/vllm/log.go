package vllm

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/records"
)

var (
	colour = regexp.MustCompile("\x1b\\[[0-9;]*m")
	// prefix is the process and the logger before a line of a traceback.
	prefix   = regexp.MustCompile(`^(\([^()]* pid=\d+\) )*(ERROR [\d-]+ [\d:]+ \[[^\]]*\] )?`)
	fromCore = regexp.MustCompile(`^\((EngineCore|\w*Worker)`)
	// invalid is how pydantic words a ValueError in vLLM's settings, on the line after its own exception.
	invalid = regexp.MustCompile(`^ +Value error, (.*?)(?: \[type=.*)?$`)

	// The last two are a CPU's. With too small a share, 0.32 asks for a negative amount and says that there is less.
	poolTooSmall = regexp.MustCompile(`larger than the available KV cache memory|No available memory for the cache blocks|` +
		`exceeds available Mamba cache blocks|leaving none for the KV cache|less than requested memory for kv \(-`)
	aftermath = regexp.MustCompile(`Engine core initialization failed|WorkerProc (initialization )?failed|Worker failed with error|` +
		`EngineDeadError|RuntimeError: cancelled|\d validation errors? for`)
	explainExceptions = pyserver.Explainer(poolTooSmall, aftermath)

	shareTaken  = regexp.MustCompile(`is less than desired \w+ memory utilization|is less than requested memory for kv`)
	kvCacheSize = regexp.MustCompile(`KV cache size: ([\d,]+) tokens`)
)

// explain finds the exception that ended vLLM, which the processes above it wrap in their own.
func explain(log string) (line, kind string) {
	var tracebacks strings.Builder
	serving := false
	for line := range strings.Lines(colour.ReplaceAllString(log, "")) {
		serving = serving || strings.Contains(line, "Application startup complete")
		if serving && !fromCore.MatchString(line) {
			continue // the API server logs the exceptions of requests that it refuses
		}
		line = prefix.ReplaceAllString(strings.TrimRight(line, "\r\n"), "")
		tracebacks.WriteString(invalid.ReplaceAllString(line, "ValueError: $1") + "\n")
	}
	line, kind = explainExceptions(tracebacks.String())
	if strings.Contains(line, "DefaultCPUAllocator: can't allocate memory") {
		kind = records.FaultOutOfMemory
	}
	return line, kind
}

// judge takes two refusals for limits only where adaptation can answer them. Otherwise they stop the run.
func judge(l pyserver.Launch, fault *records.Fault) {
	switch {
	case fault.Kind != records.FaultStartFailed:
	case l.Adapted && strings.Contains(fault.Message, "is greater than the derived max_model_len"):
		fault.Kind = records.FaultContextExceeded
	case shareTaken.MatchString(fault.Message) && l.Settings.MemoryPercent > 0:
		fault.Kind = records.FaultOutOfMemory
	case shareTaken.MatchString(fault.Message):
		// No share is known to lower, so every cell would be recorded as beyond this machine.
		fault.Message = strings.TrimSuffix(fault.Message, ".") + " (in Assay, --set memory_percent=N)"
	}
}

// kvTokensIn is for releases whose metrics lack the size of the pool. Each stage of a pipeline logs its own.
func kvTokensIn(log string) (tokens int) {
	for _, match := range kvCacheSize.FindAllStringSubmatch(log, -1) {
		if n, err := strconv.Atoi(strings.ReplaceAll(match[1], ",", "")); err == nil && (tokens == 0 || n < tokens) {
			tokens = n
		}
	}
	return tokens
}
