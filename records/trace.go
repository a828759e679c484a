package records

import (
	"fmt"
)

// A Trace is everything observed in one attempt. It holds observations and no verdicts.
// Times are microseconds on a monotonic clock, counted from StartedAt.
type Trace struct {
	Format        string `json:"format"`
	ID            string `json:"id"`
	RunID         string `json:"run_id"`
	CellID        string `json:"cell_id"`
	Role          string `json:"role"`
	VariantSHA256 string `json:"variant_sha256"`
	StartedAt     string `json:"started_at"`
	CPUGovernor   string `json:"cpu_governor,omitzero"` // of the agent's machine
	// Interrupted marks an attempt that the agent began and did not live to finish.
	Interrupted bool     `json:"interrupted,omitzero"`
	Limits      Limits   `json:"limits,omitzero"`
	Prompt      Prompt   `json:"prompt,omitzero"`
	Events      []Event  `json:"events,omitempty"`
	Idle        *Window  `json:"idle,omitzero"`    // when the engine was loaded and left alone
	Priming     *Sample  `json:"priming,omitzero"` // of a warm cell's documents
	Samples     []Sample `json:"samples"`
	Meters      []Meter  `json:"meters,omitempty"`

	Bandwidth Bandwidth `json:"bandwidth,omitzero"`
	Turn      Turn      `json:"turn,omitzero"` // outside the capacity suite
}

// Bandwidth is how fast the memory that holds the weights could be read, measured before the engine started.
type Bandwidth struct {
	Memory      string `json:"memory"`   // "gpu" or "host"
	MBPerSecond []int  `json:"mb_per_s"` // of each of the setup's GPUs, or of the host
}

// Limits is what the running engine said that it had.
type Limits struct {
	Slots         int  `json:"slots,omitzero"`
	Context       int  `json:"context,omitzero"`   // one request's window
	KVTokens      int  `json:"kv_tokens,omitzero"` // over all slots
	MemoryPercent int  `json:"memory_percent,omitzero"`
	CacheBlock    int  `json:"cache_block,omitzero"` // tokens, where the prefix cache holds only whole blocks
	Threads       int  `json:"threads,omitzero"`
	GPULayers     *int `json:"gpu_layers,omitzero"`
}

// Prompt says how an attempt's prompts were sized. With a request's nonce and question,
// Words is all that is needed to write its prompt again.
type Prompt struct {
	Words          int    `json:"words"`
	SizedBy        string `json:"sized_by"`                 // "tokenizer", "probes" or "estimate"
	Tokens         int    `json:"tokens,omitzero"`          // expected of a whole prompt
	TemplateTokens int    `json:"template_tokens,omitzero"` // of a one-letter message
	FrameTokens    int    `json:"frame_tokens,omitzero"`    // of the question with no document
}

// An Event is a fault of the engine itself, outside any request.
type Event struct {
	AtMicros int64 `json:"at_us"`
	Fault    Fault `json:"fault"`
}

// A Window is a span of a trace's time.
type Window struct {
	FromMicros int64 `json:"from_us"`
	ToMicros   int64 `json:"to_us"`
}

// A Sample is one wave of requests, indexed by user.
type Sample struct {
	ReleaseMicros int64 `json:"release_us"`
	// AgentStallMicros is the longest that the agent itself was kept from running.
	AgentStallMicros int64     `json:"agent_stall_us"`
	Requests         []Request `json:"requests"`

	GPUs []GPUState `json:"gpus,omitempty"` // in the order of the setup's
	Load Load       `json:"load,omitzero"`
}

// GPUState is the worst that one GPU reported during a sample.
type GPUState struct {
	PeakMemoryMiB   int `json:"peak_memory_mib,omitzero"`
	PeakCelsius     int `json:"peak_celsius,omitzero"`
	PowerLimitWatts int `json:"power_limit_w,omitzero"` // the lowest in force
	// Throttled names every reason that held its clocks down. It is empty for none, and nil for unknown.
	Throttled []string `json:"throttled,omitzero"`
	// OtherProcesses is the most that computed on it beside the engine.
	OtherProcesses *int `json:"other_processes,omitzero"`
}

// Load is the engine's own count of its work during a sample. Its gauges are polled, and miss short peaks.
type Load struct {
	PeakRunning    *int `json:"peak_running,omitzero"`
	PeakWaiting    *int `json:"peak_waiting,omitzero"`
	Preempted      *int `json:"preempted,omitzero"`
	Drafted        *int `json:"drafted,omitzero"`
	DraftsAccepted *int `json:"drafts_accepted,omitzero"`
}

// A Request is one user's streamed request. It succeeded if it has no Fault.
type Request struct {
	Nonce          string `json:"nonce"`
	Question       int    `json:"question"`
	DueMicros      int64  `json:"due_us"`
	SentMicros     int64  `json:"sent_us,omitzero"` // when writing it began
	EndMicros      int64  `json:"end_us"`
	ProgressMicros int64  `json:"progress_us,omitzero"` // the last report on reading the prompt

	TokenMicros []int64 `json:"token_us"`               // when each token event arrived
	EventTokens []int   `json:"event_tokens,omitempty"` // tokens in each event, where the engine said
	AnswerEvent *int    `json:"answer_event,omitzero"`  // index of the first event that is not reasoning

	PromptTokens    int  `json:"prompt_tokens,omitzero"`
	CachedTokens    *int `json:"cached_tokens,omitzero"`
	OutputTokens    int  `json:"output_tokens,omitzero"`
	ReasoningTokens *int `json:"reasoning_tokens,omitzero"`

	FinishReason  string        `json:"finish_reason,omitzero"`
	Output        string        `json:"output,omitzero"`
	Reasoning     string        `json:"reasoning,omitzero"`
	EngineTimings EngineTimings `json:"engine_timings,omitzero"`
	Fault         *Fault        `json:"fault,omitzero"`

	// The rest is zero in the capacity suite.
	Cancelled  bool  `json:"cancelled,omitzero"`    // the agent hung up in mid-stream, as it was told to
	EventBytes []int `json:"event_bytes,omitempty"` // of each event's text; together they are Reasoning, then Output
	TokenIDs   []int `json:"token_ids,omitempty"`
}

// EngineTimings is the engine's own account of a request.
type EngineTimings struct {
	PromptTokens   int   `json:"prompt_tokens,omitzero"` // computed, so without cached ones
	PromptMicros   int64 `json:"prompt_us,omitzero"`
	OutputTokens   int   `json:"output_tokens,omitzero"`
	OutputMicros   int64 `json:"output_us,omitzero"`
	Drafted        int   `json:"drafted,omitzero"`
	DraftsAccepted *int  `json:"drafts_accepted,omitzero"`
}

// Kinds of [Fault].
const (
	FaultContextExceeded = "context-exceeded"
	FaultOutOfMemory     = "out-of-memory"
	FaultKVPoolFull      = "kv-pool-full"
	FaultTimeout         = "timeout"
	FaultHTTP            = "http-error"
	FaultErrorEvent      = "error-event"
	FaultBrokenEvent     = "broken-event"
	FaultCutShort        = "cut-short"
	FaultNoTokens        = "no-tokens"
	FaultConnection      = "connection"
	FaultEngineExited    = "engine-exited"
	FaultStartFailed     = "start-failed"
)

// A Fault is why a request or an engine failed.
type Fault struct {
	Kind    string `json:"kind"`
	Status  int    `json:"status,omitzero"`  // HTTP
	Message string `json:"message,omitzero"` // redacted
}

func (f *Fault) Error() string {
	text := f.Kind
	if f.Status != 0 {
		text += fmt.Sprintf(" (HTTP %d)", f.Status)
	}
	if f.Message != "" {
		text += ": " + f.Message
	}
	return text
}

// A Meter is the readings at one power boundary, its devices summed. The slices run in parallel.
type Meter struct {
	Source         string  `json:"source"`
	Boundary       string  `json:"boundary"`
	Devices        int     `json:"devices"`
	AtMicros       []int64 `json:"at_us"`
	Milliwatts     []int64 `json:"milliwatts,omitempty"`
	Millijoules    []int64 `json:"millijoules,omitempty"` // cumulative
	FailedReadings int     `json:"failed_readings,omitzero"`
}

func (t *Trace) header() (*string, string, *schema) {
	return &t.Format, "assay/trace/1", traceSchema()
}
