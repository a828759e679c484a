package capacity

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// A Cell is as much of a record as decides a question.
// Each figure is that of its worst sample, and nil if any sample lacks it.
type Cell struct {
	Place int64 `json:"-"` // the caller's number for the record; a newer one has a higher
	// Series is equal in the cells of one setup, and Ranking in those that were measured by the same rules.
	Series     int64 `json:"series"`
	Ranking    int64 `json:"ranking"`
	Recomputed bool  `json:"recomputed,omitzero"`

	Users   int                `json:"users"`
	Context int                `json:"context"`
	Cache   string             `json:"cache"`
	Status  string             `json:"status"`         // [standard.Measured], [standard.Limited], [standard.Failed] or [Inferred]
	Limit   string             `json:"limit,omitzero"` // the kind that a limited cell met
	Doubts  standard.FigureSet `json:"doubts,omitzero"`

	SlowestTPS  *float64 `json:"slowest_tps,omitzero"`
	LongestWait *float64 `json:"longest_wait,omitzero"` // for the first token, in seconds
	Overlap     *int     `json:"overlap,omitzero"`
	Unanswered  int      `json:"unanswered,omitzero"` // people whose request failed
}

// A Brief is a [Cell] with its doubts applied. It is small and holds no pointer, so that every record's can be read for each question.
type Brief struct {
	Place int64

	load
	ranking     int64
	speed, wait float64 // a speed that is unknown or doubted is 0, and so orders as the lowest
	overlap     int

	recomputed, measured, limited, answered bool
	timed, hasSpeed, hasWait, hasOverlap    bool // known, and not doubted
}

// Brief gives the cell as a question weighs it.
func (c *Cell) Brief() Brief {
	// Overlap comes from the times of first and last tokens, so it falls when neither can be believed.
	timed := !c.Doubts.Has(standard.Decode) || !c.Doubts.Has(standard.TTFT)
	b := Brief{
		Place: c.Place, load: c.load(), ranking: c.Ranking, wait: records.OrZero(c.LongestWait), overlap: records.OrZero(c.Overlap),
		recomputed: c.Recomputed, measured: c.Status == standard.Measured, limited: c.Status == standard.Limited, answered: c.Unanswered == 0,
		timed: timed, hasOverlap: timed && c.Overlap != nil, hasWait: c.LongestWait != nil && !c.Doubts.Has(standard.TTFT),
	}
	if c.SlowestTPS != nil && !c.Doubts.Has(standard.Decode) {
		b.speed, b.hasSpeed = *c.SlowestTPS, true
	}
	return b
}

// Inferred is the status of a cell that was not run, because of another's limit.
const Inferred = "inferred"

// A Profile is a cell with what is needed to count its people and price its tokens.
type Profile struct {
	Cell

	// Speeds and Waits run from best to worst, and each has the worst value that any sample has in
	// that place. So whatever the target, as many of them meet it as did people in the worst sample.
	Speeds []float64 `json:"speeds,omitempty"`
	Waits  []float64 `json:"waits,omitempty"`

	// OutputTPS is the machine's output over a whole sample. Where LeadUnknown is set, it leaves out
	// the time before anyone's first token, and is too high.
	OutputTPS    *float64 `json:"output_tps,omitzero"`
	LeadUnknown  bool     `json:"lead_unknown,omitzero"`
	TokensPerKWh *float64 `json:"tokens_per_kwh,omitzero"`
	PowerBasis   string   `json:"power_basis,omitzero"`

	Doubters map[standard.Figure]string `json:"doubters,omitempty"` // the code of a finding that doubts each
}

// ProfileOf reads a record, or reports that it can bear on no question. Only the capacity suite
// times each of a number of people who ask at once, and sharing a document lightens their load.
func ProfileOf(c *standard.Checked, findings []standard.Finding) (Profile, bool) {
	r, reading, summary := c.Record, standard.Read(c.Record), standard.Summarize(c.Record)
	users, context := records.OrZero(reading.Users), records.OrZero(reading.Context)
	switch {
	case reading.Suite != standard.Suite, r.AdaptiveCell == nil,
		users < 1, context < 1, max(users, context) > math.MaxInt32,
		reading.Cache != records.Cold && reading.Cache != records.Warm,
		reading.Document != records.Distinct && users > 1, contradictsItsLoad(r),
		!slices.Contains([]string{standard.Measured, standard.Limited, standard.Failed}, summary.CellStatus):
		return Profile{}, false
	}
	// Prompts that fell short of the cell's name show only what prompts of their own length get.
	if read := r.Workload.InputTokens; read != nil && *read < float64(context-standard.Tolerance(context)) {
		context = max(int(*read), 1)
	}
	// A recomputed setup's id is a digest, which holds it together though one record's names be corrected. Any other id is only a label.
	series := []string{c.Level, reading.Method, cmp.Or(summary.Setup, r.ID)}
	if c.Level != standard.Recomputed {
		series = append(series, summary.Model, summary.Quantisation, summary.Engine, summary.Version, summary.Hardware)
	}
	p := Profile{Cell: Cell{
		Series:     key(series...),
		Ranking:    key(c.Level, reading.Method, fmt.Sprint(records.OrZero(reading.OutputTokens), r.Workload.Thinking)),
		Recomputed: c.Level == standard.Recomputed,
		Users:      users, Context: context, Cache: reading.Cache,
		Status: summary.CellStatus,
		Doubts: standard.Doubted(findings),
	}}
	if _, known := limits[summary.Limit]; known {
		p.Limit = summary.Limit
	}
	if summary.Inferred {
		p.Status = Inferred
	}
	if p.Status == standard.Measured {
		p.measure(everySample(r))
		p.PowerBasis = summary.PowerBasis
		if summary.TokensPerKWh == nil {
			p.TokensPerKWh = nil // of several boundaries
		}
	}
	p.Doubters = map[standard.Figure]string{}
	for _, f := range findings {
		for _, figure := range f.Doubts.List() {
			if p.Doubters[figure] == "" || f.Severity == standard.Warning { // lists show only warnings
				p.Doubters[figure] = f.Code
			}
		}
	}
	return p, true
}

// contradictsItsLoad reports whether a record's workload and its settings, which both give the load, disagree on it.
func contradictsItsLoad(r *records.Record) bool {
	w, s := r.Workload, r.Settings
	return differ(w.Users, s.Concurrency) || differ(w.Cache, s.CacheState) ||
		records.OrZero(s.Scenario) == records.Shared && differ(w.Document, s.Scenario)
}

func differ[T comparable](a, b *T) bool { return a != nil && b != nil && *a != *b }

// everySample gives no samples of a record that counts more than it has figures for, since the worst may be among the others.
func everySample(r *records.Record) []standard.Sampled {
	samples := standard.Samples(r)
	for _, m := range r.Metrics {
		if m.SourceField == "standard_result.n" && records.OrZero(m.Value) > float64(len(samples)) {
			return nil
		}
	}
	return samples
}

func key(parts ...string) int64 {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return int64(binary.BigEndian.Uint64(sum[:]))
}

func (p *Profile) measure(samples []standard.Sampled) {
	higherFirst := func(a, b float64) int { return cmp.Compare(b, a) }
	p.Speeds = worstInEachPlace(samples, "per_person_decode_tps", p.Users, higherFirst)
	p.Waits = worstInEachPlace(samples, "per_person_ttft_seconds", p.Users, cmp.Compare)
	if p.Speeds != nil {
		p.SlowestTPS = new(p.Speeds[p.Users-1])
	}
	if p.LongestWait = worst(samples, longestWait, math.Max); p.Waits != nil {
		p.LongestWait = new(max(p.Waits[p.Users-1], records.OrZero(p.LongestWait)))
	}
	if overlap := worst(samples, metric("decode_overlap"), math.Min); overlap != nil {
		p.Overlap = new(p.people(*overlap))
	}
	for _, s := range samples {
		p.Unanswered = max(p.Unanswered, p.people(records.OrZero(metric("failed_requests")(s))))
	}
	p.TokensPerKWh = worst(samples, metric("tokens_per_kwh"), math.Min)
	p.OutputTPS = worst(samples, p.outputRate, math.Min)
}

// longestWait is nil where it cannot be the longest. Some harnesses write 0 for a wait that they did not time.
func longestWait(s standard.Sampled) *float64 {
	longest := metric("ttft_max_seconds")(s)
	if longest == nil || *longest <= 0 || *longest < records.OrZero(metric("ttft_median_seconds")(s)) {
		return nil
	}
	return longest
}

// people makes a foreign record's number into a count that its cell can have.
func (c Cell) people(n float64) int { return int(min(max(n, 0), float64(c.Users))) }

// outputRate adds the time before the first token to that of machine_decode_tps, since the machine
// is paid for while it reads prompts.
func (p *Profile) outputRate(s standard.Sampled) *float64 {
	rate, tokens, waits := metric("machine_decode_tps")(s), metric("output_tokens")(s), s.People["per_person_ttft_seconds"]
	if rate == nil || *rate <= 0 {
		return nil
	}
	if tokens == nil || *tokens <= float64(p.Users) || len(waits) == 0 {
		p.LeadUnknown = true
		return rate
	}
	decoding := (*tokens - float64(p.Users)) / *rate // the rate leaves out each person's first token
	return finite(*tokens / (max(slices.Min(waits), 0) + decoding))
}

func metric(name string) func(standard.Sampled) *float64 {
	return func(s standard.Sampled) *float64 { return s.Metrics[name].Value }
}

func worst(samples []standard.Sampled, figure func(standard.Sampled) *float64, worse func(a, b float64) float64) *float64 {
	var found *float64
	for _, s := range samples {
		value := figure(s)
		if value == nil {
			return nil
		}
		found = new(worse(*cmp.Or(found, value), *value))
	}
	return found
}

// worstInEachPlace is nil unless every sample has a value for every person.
func worstInEachPlace(samples []standard.Sampled, name string, users int, bestFirst func(a, b float64) int) (places []float64) {
	for _, s := range samples {
		if len(s.People[name]) != users {
			return nil
		}
		sorted := slices.SortedFunc(slices.Values(s.People[name]), bestFirst)
		for i, value := range places {
			if bestFirst(value, sorted[i]) > 0 {
				sorted[i] = value
			}
		}
		places = sorted
	}
	return places
}

// finite keeps out what a foreign record's extremes can lead to, and JSON cannot hold.
func finite(v float64) *float64 {
	if math.IsInf(v, 0) || math.IsNaN(v) {
		return nil
	}
	return &v
}
