package standard

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard/names"
)

// Severities of a [Finding].
const (
	Info    = "info"    // worth knowing
	Warning = "warning" // a figure may mislead
)

// FindingsVersion changes whenever a record's findings or its [Reading] could, so that stored copies are made again.
const FindingsVersion = 1

// A Finding is what a careful reviewer would point out. Findings inform and never block. They are
// computed on reading and are not signed, so they can improve without a new protocol.
type Finding struct {
	Code     string `json:"code"`
	Severity string `json:"severity"`
	Message  string `json:"message"`
	// Doubts are the figures that it keeps out of rankings. The record's others stay in.
	Doubts FigureSet `json:"doubts,omitzero"`
}

type findings []Finding

// add raises a finding that doubts what its kind always does.
func (f *findings) add(code, severity, format string, args ...any) {
	f.doubt(alwaysDoubted[code], code, severity, format, args...)
}

func (f *findings) doubt(figures FigureSet, code, severity, format string, args ...any) {
	*f = append(*f, Finding{code, severity, fmt.Sprintf(format, args...), figures})
}

var alwaysDoubted = map[string]FigureSet{
	"ttft-equals-latency":   SetOf(TTFT, Prefill, Decode),
	"cache-suspected":       SetOf(TTFT, Prefill, Latency, Throughput),
	"power-window-mismatch": SetOf(Energy),
	"energy-mismatch":       SetOf(Energy),
	"few-power-updates":     SetOf(Energy),
	"beyond-hardware":       SetOf(Decode, Throughput, Latency, Energy),
}

// A review is a record with what its findings read more than once.
type review struct {
	Reading
	record  *records.Record
	rows    []records.Row
	samples []Sampled
}

func newReview(r *records.Record) *review {
	samples := Samples(r)
	return &review{read(r, samples), r, r.Rows(), samples}
}

// Findings reviews a record and its artifacts. The result is never nil.
func (c *Checked) Findings() []Finding {
	found, r := findings{}, newReview(c.Record)
	found.setup(r)
	if e := c.Evidence; e != nil {
		found.attempts(e)
		found.gpus(c.Conditions())
		found.bandwidth(c.BandwidthShare())
		if selected := e.Selected(); selected != nil {
			found.answers(e, selected)
			found.clock(e.timedWaves())
			found.power(e.timedWaves())
			found.bursts(e.timedStreams())
			found.suite(e, r)
		}
	} else {
		// What a trace shows for certain has to be inferred from a reported record's figures.
		found.failures(r)
		found.unstreamed(r)
		found.powerWindow(r)
		found.summaries(r)
		found.siblings(r, c.Artifacts[c.Record.SourceDigest()])
	}
	found.checks(c.Record.Checks())
	found.promptLength(r)
	found.fewSamples(r)
	found.outlier(r)
	found.beyondHardware(r, c.Evidence)
	return found
}

func (f *findings) setup(review *review) {
	r := review.record
	var missing []string
	need := func(name string, present bool) {
		if !present {
			missing = append(missing, name)
		}
	}
	hardware := names.Default().Group(names.Hardware, records.OrZero(r.System.Hardware))
	need("hardware", r.System.Hardware != nil)
	need("operating system", r.System.OS != nil)
	need("GPU driver", r.System.Driver != nil || !strings.Contains(hardware.Label, "NVIDIA"))
	need("engine", r.Engine.Name != nil)
	need("engine version", r.Engine.Version != nil || r.Engine.Name == nil)
	need("model", r.ModelName() != "")
	need("model revision", r.Model.PublisherRevision != nil || r.Model.PublisherRepo == nil)
	need("weight hashes", len(r.Model.ArtifactSHA256) > 0)
	var doubts FigureSet
	if energy, ok := review.Measures[Energy]; ok && energy.Basis == "" {
		missing, doubts = append(missing, "boundary of its power (basis)"), SetOf(Energy)
	}
	if len(missing) > 0 {
		f.doubt(doubts, "setup-incomplete", Info, "The record does not give the %s, so it cannot be reproduced exactly.", strings.Join(missing, ", "))
	}
}

// first is the record's first metric of a name that has a value and one of the statistics, or any if none is given.
func (r *review) first(name string, statistics ...string) (value float64, ok bool) {
	for _, m := range r.record.Metrics {
		if m.Name == name && m.Value != nil && (len(statistics) == 0 || slices.Contains(statistics, m.Statistic)) {
			return *m.Value, true
		}
	}
	return 0, false
}

var figureWords = map[Figure]struct{ name, unit string }{
	Decode: {"decode speed", "tok/s"}, Throughput: {"throughput", "tok/s"}, TTFT: {"first-token time", "s"},
	Latency: {"request time", "s"}, Prefill: {"prefill speed", "tok/s"}, Energy: {"energy efficiency", "tokens/kWh"},
}

// about writes a number with three significant digits, or all of its whole ones.
func about(v float64) string {
	if v >= 100 && v < 1e15 {
		return strconv.FormatFloat(v, 'f', 0, 64)
	}
	return strconv.FormatFloat(v, 'g', 3, 64)
}

// KeyCompromised is the finding for a record that was published at or after the time from which its key is in doubt.
func KeyCompromised(published, compromised time.Time) Finding {
	return Finding{Code: "key-compromised", Severity: Warning, Message: fmt.Sprintf(
		"The key that signed this is reported compromised since %s, and this was published at %s, so it may not be its publisher's.",
		compromised.UTC().Format(time.RFC3339), published.UTC().Format(time.RFC3339))}
}

// EvidenceUnavailable is the finding for a record that relied on artifacts which have been taken down.
func EvidenceUnavailable() Finding {
	return Finding{Code: "evidence-unavailable", Severity: Warning,
		Message: "The server's operator has taken down some of this record's evidence, so its figures can no longer be recomputed."}
}
