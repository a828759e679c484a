package standard

import (
	_ "embed"
	"maps"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assaybench/assay/records"
)

// The constants of compare, batch, tune and rate. Each is part of their protocols.
const (
	checkTokens          = 96
	recoveryTokens       = 32
	cancelAfterEvents    = 4
	fullInputSlackTokens = 16 // another nonce and other codes can take a few tokens less
	otherModelPercent    = 25
	minGainPercent       = 1
	searchGoodPercent    = 95
	searchPercent        = 5
	maxProbes            = 24

	maxArms           = 16
	maxArmNameRunes   = 64
	maxRounds         = 50
	maxSuiteCells     = 1024
	maxRate           = 100_000
	maxDurationMicros = 3_600_000_000
	maxWaveRequests   = 4096
	maxTraceRequests  = 20_000
	maxTraceTokens    = 2_000_000
	maxTuneArtifacts  = 250
)

// suites are those beside capacity.
var suites = []string{records.SuiteCompare, records.SuiteBatch, records.SuiteTune, records.SuiteRate}

//go:embed suite_rules.json
var suiteRulesJSON []byte

func isSuite(name string) bool { return slices.Contains(suites, name) }

func revisionOf(suite string) string {
	if isSuite(suite) {
		return suite + revisionMark + "1"
	}
	return Revision
}

// SuiteProtocol is the artifact that states every constant and rule that shapes a record of a suite.
// For any name but compare, batch, tune and rate, it is [Protocol].
func SuiteProtocol(suite string) []byte {
	if !isSuite(suite) {
		return Protocol()
	}
	return slices.Clone(suiteProtocols()[suite])
}

// suiteProtocols are written once, since every cell that is sealed names one.
var suiteProtocols = sync.OnceValue(func() map[string][]byte {
	all := map[string][]byte{}
	for _, suite := range suites {
		all[suite] = writeProtocol(suite)
	}
	return all
})

func writeProtocol(suite string) []byte {
	protocol := map[string]any{
		"format":         "assay/protocol/1",
		"revision":       revisionOf(suite),
		"suite":          suite,
		"fixture_sha256": fixtureDigest(),
		"capacity_rules": sections(rulesJSON, "arithmetic", "quantile", "tolerance", "prompt", "figures", "classification"),
		"rules":          sections(suiteRulesJSON, "attempts", "classification", "figures", "limits", family(suite), suite),
		"metrics":        suiteMetricKinds,
		"wording":        slices.Concat(wording, suiteWording),
		"constants":      suiteConstants(),
	}
	if suite == records.SuiteCompare {
		protocol["checks"] = checkRequests
	}
	return mustCanonical(protocol)
}

func family(suite string) string {
	if InRounds(suite) {
		return "rounds"
	}
	return "loads"
}

func sections(rules []byte, names ...string) (kept map[string]jsontext.Value) {
	if err := json.Unmarshal(rules, &kept); err != nil {
		panic(err) // they are embedded
	}
	maps.DeleteFunc(kept, func(name string, _ jsontext.Value) bool { return !slices.Contains(names, name) })
	return kept
}

func suiteConstants() map[string]any {
	all := constants()
	maps.Copy(all, map[string]any{
		"check_tokens":            checkTokens,
		"full_input_slack_tokens": fullInputSlackTokens,
		"other_model_percent":     otherModelPercent,
		"min_gain_percent":        minGainPercent,
		"search_good_percent":     searchGoodPercent,
		"search_percent":          searchPercent,
		"max_probes":              maxProbes,
		"kept_decimals":           keptDecimals,
		"student_t_billionths":    studentT,
		"max_arms":                maxArms,
		"max_arm_name_characters": maxArmNameRunes,
		"max_rounds":              maxRounds,
		"max_cells":               maxSuiteCells,
		"max_rate":                maxRate,
		"max_duration_us":         int64(maxDurationMicros),
		"max_sample_requests":     maxWaveRequests,
		"max_trace_requests":      maxTraceRequests,
		"max_trace_tokens":        maxTraceTokens,
		"max_tune_artifacts":      maxTuneArtifacts,
	})
	return all
}

var suitesByProtocol = sync.OnceValue(func() map[string]string {
	known := map[string]string{protocolDigest(): Suite}
	for _, suite := range suites {
		known[records.Digest(SuiteProtocol(suite))] = suite
	}
	return known
})

// protocolSuite is "" for a protocol that this version does not know.
func protocolSuite(protocol string) string { return suitesByProtocol()[protocol] }

// IsProtocol reports whether a digest is that of a protocol which this version can derive records of.
func IsProtocol(digest string) bool { return protocolSuite(digest) != "" }
