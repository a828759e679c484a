package records

import (
	"fmt"
	"time"
)

// Cache states and document modes of a [Cell].
const (
	Cold     = "cold"
	Warm     = "warm"
	Distinct = "distinct"
	Shared   = "shared"
)

// A Cell is one point of the workload.
type Cell struct {
	Users    int    `json:"users"`
	Context  int    `json:"context"` // prompt tokens, chat template included
	Cache    string `json:"cache"`
	Document string `json:"document"`

	// The rest is zero in the capacity suite. In the rate suite, Users is.
	Suite        string  `json:"suite,omitzero"`
	Arm          string  `json:"arm,omitzero"`
	OutputTokens int     `json:"output_tokens,omitzero"`
	Arrivals     string  `json:"arrivals,omitzero"`
	Rate         float64 `json:"rate,omitzero"` // requests a second
	Search       string  `json:"search,omitzero"`
}

// ID is the cell's name: "32x4000-cold" or "32x4000-cold-shared", and outside the capacity suite
// its [Cell.Workload] and its arm, as in "1x512+128@fork".
func (c Cell) ID() string {
	if c.Suite != "" {
		return c.Workload() + "@" + c.Arm
	}
	id := fmt.Sprintf("%dx%d-%s", c.Users, c.Context, c.Cache)
	if c.Document == Shared {
		id += "-shared"
	}
	return id
}

// An Outcome is the root of a cell's evidence. Its record is a pure function of it.
type Outcome struct {
	Format         string   `json:"format"`
	RunID          string   `json:"run_id"`
	Cell           Cell     `json:"cell"`
	ProtocolSHA256 string   `json:"protocol_sha256"`
	PlanSHA256     string   `json:"plan_sha256"`
	SetupSHA256    string   `json:"setup_sha256"`
	Agent          Agent    `json:"agent"`
	StartedAt      string   `json:"started_at"`
	FinishedAt     string   `json:"finished_at"`
	TraceSHA256    []string `json:"trace_sha256"` // one for each attempt, in order
	// LimitOutcomeSHA256 is, for a cell that was not run, the outcome whose limit rules it out.
	LimitOutcomeSHA256 string `json:"limit_outcome_sha256,omitzero"`
	// CitedSHA256 is the outcomes of the same run that this cell is judged against, such as its baseline's.
	CitedSHA256 []string `json:"cited_sha256,omitempty"`
}

// Agent identifies the program that measured.
type Agent struct {
	Name                 string `json:"name"`
	Version              string `json:"version,omitzero"`
	BinarySHA256         string `json:"binary_sha256,omitzero"`
	ImplementationSHA256 string `json:"implementation_sha256"`
}

// A Plan is the workload of a run. Paths and addresses from the plan as typed never enter it.
type Plan struct {
	Format        string   `json:"format"`
	Suite         string   `json:"suite"`
	Users         []int    `json:"users"`
	Context       []int    `json:"context"`
	Cache         []string `json:"cache"`
	Document      string   `json:"document"`
	Samples       int      `json:"samples"`
	OutputTokens  int      `json:"output_tokens"`
	Thinking      bool     `json:"thinking"`
	TimeoutMicros int64    `json:"timeout_us"` // for one sample
	Adapt         bool     `json:"adapt"`
	Gates         Gates    `json:"gates,omitzero"`

	// The rest is zero in the capacity suite. In the others, Samples counts rounds, batches or windows of arrivals.
	Title string `json:"title,omitzero"`
	Arms  []Arm  `json:"arms,omitempty"` // the first is the baseline
	Seed  int    `json:"seed,omitzero"`  // of prompts that every run repeats, and of Poisson arrivals

	OutputLengths []int `json:"output_lengths,omitempty"` // of a batch plan, in place of OutputTokens

	MinAgreement *float64 `json:"min_agreement,omitzero"`
	Objective    string   `json:"objective,omitzero"` // what a tuning's candidates must be faster at

	Arrivals       string    `json:"arrivals,omitzero"`
	Rates          []float64 `json:"rates,omitempty"`      // requests a second, to three decimals
	DurationMicros int64     `json:"duration_us,omitzero"` // of one window of arrivals
	// Search varies the rate or the users. It starts at their first value, and a second is its ceiling.
	Search string `json:"search,omitzero"`
}

// Gates are what every person in every sample must get for a measured cell to pass.
// In the rate suite they are the targets of each request, and MinGoodPercent of the requests must meet them.
type Gates struct {
	MinHiddenFacts int     `json:"min_hidden_facts,omitzero"`
	MinDecodeTPS   float64 `json:"min_decode_tps,omitzero"`
	MaxTTFTMicros  int64   `json:"max_ttft_us,omitzero"`
	MinGoodPercent int     `json:"min_good_percent,omitzero"`
}

// Timestamp writes a wall-clock time as records and artifacts hold it.
func Timestamp(t time.Time) string {
	return t.UTC().Format("2006-01-02T15:04:05.000000-07:00")
}

func (o *Outcome) header() (*string, string, *schema) {
	return &o.Format, "assay/outcome/1", outcomeSchema()
}

func (p *Plan) header() (*string, string, *schema) {
	return &p.Format, "assay/plan/1", planSchema()
}
