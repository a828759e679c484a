package standard

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/assaybench/assay/records"
)

// A Summary is a record's line in a list. It is read from the record alone, in the same way for
// Assay's records and foreign ones. "" and nil mean unknown.
type Summary struct {
	ID           string `json:"id"`
	Model        string `json:"model,omitzero"`
	Quantisation string `json:"quantisation,omitzero"`
	Engine       string `json:"engine,omitzero"`
	Version      string `json:"engine_version,omitzero"`
	Hardware     string `json:"hardware,omitzero"`
	Setup        string `json:"setup,omitzero"`
	Suite        string `json:"suite,omitzero"`
	Protocol     string `json:"protocol,omitzero"` // its SHA-256
	Revision     string `json:"revision,omitzero"`
	MeasuredAt   string `json:"measured_at,omitzero"` // as the record writes it

	Cell       string `json:"cell,omitzero"`
	Users      *int   `json:"users"`
	Context    *int   `json:"context"`
	Cache      string `json:"cache,omitzero"`
	CellStatus string `json:"cell_status,omitzero"`
	Status     string `json:"status"`            // outcome.status
	Limit      string `json:"limit,omitzero"`    // the kind that a limited cell met itself
	Inferred   bool   `json:"inferred,omitzero"` // limited without being run

	// Medians over the samples, but for the longest wait and the least overlap.
	DecodeTPS        *float64 `json:"median_decode_tps"` // one person's
	MachineDecodeTPS *float64 `json:"machine_decode_tps"`
	TTFTMedian       *float64 `json:"ttft_median_seconds"`
	TTFTMax          *float64 `json:"ttft_max_seconds"`
	Overlap          *float64 `json:"decode_overlap"`
	TokensPerKWh     *float64 `json:"tokens_per_kwh"`
	PowerBasis       string   `json:"power_basis,omitzero"`
}

// Summarize reads a record's headline.
func Summarize(r *records.Record) Summary {
	s := SummarizeAsListed(r)
	if s.Suite != Suite && r.SourceDigest() != "" && r.Experiment().ID != "" {
		s.fillFrom(Read(r))
	}
	return s
}

// SummarizeAsListed is [Summarize] less what takes a [Reading], which later versions may improve.
// Mirrors of every version hold a server's rows against it, so what it gives for a record never changes.
func SummarizeAsListed(r *records.Record) Summary {
	text := records.OrZero[string]
	s := Summary{
		ID:           r.ID,
		Model:        r.ModelName(),
		Quantisation: text(r.Model.WeightsDtype),
		Engine:       text(r.Engine.Name),
		Version:      text(r.Engine.Version),
		Hardware:     text(r.System.Hardware),
		Setup:        text(r.SetupID),
		Suite:        text(r.Reproduce.WorkloadName),
		Protocol:     text(r.Methodology.ProtocolSHA256),
		Revision:     text(r.Methodology.Revision),
		MeasuredAt:   cmp.Or(text(r.MeasuredAt), text(r.RecordDate)),
		Users:        cmp.Or(r.Workload.Users, r.Settings.Concurrency),
		Context:      r.Settings.ContextTokens,
		Cache:        cmp.Or(text(r.Workload.Cache), text(r.Settings.CacheState)),
		Status:       r.Outcome.Status,
	}
	if cell := r.AdaptiveCell; cell != nil {
		s.Suite, s.Cell, s.CellStatus, s.Inferred = suiteOf(r), cell.CellID, cell.CellStatus, cell.LimitReference != nil
		if n := len(cell.Attempts); n > 0 && cell.CellStatus == Limited {
			s.Limit = text(cell.Attempts[n-1].CapacityKind)
		}
		if isSuite(protocolSuite(s.Protocol)) {
			s.readSuite(r.Metrics)
			return s
		}
	}

	bySample := map[string][]*big.Rat{"machine_decode_tps": nil, "ttft_median_seconds": nil, "ttft_max_seconds": nil, "decode_overlap": nil, "tokens_per_kwh": nil}
	var bases []string
	for _, m := range r.Metrics {
		if m.SourceField == "standard_result.median_decode_tps" {
			s.DecodeTPS = m.Value
		}
		rest, inSample := strings.CutPrefix(m.SourceField, samplePrefix)
		_, name, _ := strings.Cut(rest, "].")
		if values, wanted := bySample[name]; wanted && inSample && m.Value != nil {
			bySample[name] = append(values, new(big.Rat).SetFloat64(*m.Value))
			if name == "tokens_per_kwh" {
				bases = append(bases, text(m.Basis))
			}
		}
	}
	s.MachineDecodeTPS = round(median(bySample["machine_decode_tps"]))
	s.TTFTMedian = round(median(bySample["ttft_median_seconds"]))
	s.TTFTMax = round(highest(bySample["ttft_max_seconds"]))
	s.Overlap = round(lowest(bySample["decode_overlap"]))
	if bases = slices.Compact(bases); len(bases) == 1 {
		s.TokensPerKWh, s.PowerBasis = round(median(bySample["tokens_per_kwh"])), bases[0]
	}
	return s
}

// fillFrom gives an import those of a summary's figures that it has by the same formula.
func (s *Summary) fillFrom(r Reading) {
	s.Cell = cmp.Or(s.Cell, r.Experiment.Cell)
	alike := func(figure Figure, metrics ...string) *float64 {
		if m, ok := r.Measures[figure]; ok && slices.Contains(metrics, m.Metric) && m.Statistic == records.Median {
			return &m.Value
		}
		return nil
	}
	s.DecodeTPS = alike(Decode, records.MetricDecode, records.MetricTokenTime)
	s.MachineDecodeTPS = alike(Throughput, records.MetricMachineRate)
	s.TTFTMedian = alike(TTFT, records.MetricTTFT)
	if longest, ok := r.Measures[TTFT].Stated[records.Max]; ok {
		s.TTFTMax = &longest
	}
	if energy, ok := r.Measures[Energy]; ok {
		s.TokensPerKWh, s.PowerBasis = &energy.Value, energy.Basis
	}
}

// readSuite takes the headline of a record of compare, batch, tune or rate. Its medians are over all requests.
func (s *Summary) readSuite(metrics []records.Metric) {
	for _, m := range metrics {
		switch strings.TrimPrefix(m.SourceField, resultPrefix) {
		case records.MetricDecode + ".median":
			s.DecodeTPS = m.Value
		case records.MetricMachineRate + ".median":
			s.MachineDecodeTPS = m.Value
		case records.MetricTTFT + ".median":
			s.TTFTMedian = m.Value
		case records.MetricTTFT + ".max":
			s.TTFTMax = m.Value
		case records.MetricOverlap + ".min":
			s.Overlap = m.Value
		case records.MetricTokensPerKWh + ".total":
			s.TokensPerKWh, s.PowerBasis = m.Value, records.OrZero(m.Basis)
		}
	}
}
