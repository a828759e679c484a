package standard

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/assaybench/assay/records"
)

// deriveSuite completes the record of a cell of compare, batch, tune or rate.
func (e *Evidence) deriveSuite(r *records.Record) {
	cell := e.Outcome.Cell
	users := known(cell.Users)
	if selected := e.Selected(); selected != nil {
		users = known(selected.Trace.Turn.Users)
	}
	r.Workload.Users, r.Settings.Concurrency = users, users
	r.Scenario.Experiment = records.Experiment{
		ID: e.Outcome.RunID, Title: e.Plan.Title, Cell: cell.Workload(),
		Arm: cell.Arm, Baseline: cmp.Or(baselineOf(e.Plan, cell.Arm), cell.Arm), Speculative: e.speculative(),
	}
	r.Caveats, r.Metrics, r.Requests, r.Outcome = e.caveats(), e.suiteMetrics(), e.rows(), e.suiteResult()
	for _, check := range e.checks() {
		r.Quality = append(r.Quality, check)
	}
	if e.holdsVerdict() {
		r.Quality = append(r.Quality, e.verdict())
	}
}

// speculative is unknown where nothing shows drafts and the settings do not tell all.
func (e *Evidence) speculative() *bool {
	engine := e.Setup.Engine
	if drafted, _ := drafts(e.timedWaves()); drafted > 0 || engine.Settings.Speculative != "" || e.Setup.Draft != nil {
		return new(true)
	}
	if engine.Attached || len(engine.Settings.Args)+len(engine.Settings.Env) > 0 {
		return nil
	}
	return new(false)
}

// drafts sums the requests' counts or, for a sample with none, the engine's own.
func drafts(timed []timedWave) (drafted, accepted int) {
	for _, w := range timed {
		made, kept := draftsOf(streams(w.Sample))
		drafted, accepted = drafted+made, accepted+kept
		if l := w.Load; made == 0 && l.Drafted != nil && l.DraftsAccepted != nil && *l.DraftsAccepted <= *l.Drafted {
			drafted, accepted = drafted+*l.Drafted, accepted+*l.DraftsAccepted
		}
	}
	return drafted, accepted
}

// rows has one for every request that the figures rest on, the failed ones among them.
func (e *Evidence) rows() (rows []any) {
	for round, w := range e.timedWaves() {
		for i := range w.Requests {
			row := records.Row{Failed: true}
			if w.Requests[i].Fault == nil {
				row = e.row(w, stream{&w.Requests[i], i})
			}
			row.Round = new(round)
			rows = append(rows, row)
		}
	}
	return rows
}

func (e *Evidence) row(w timedWave, s stream) records.Row {
	row := records.Row{
		PromptTokens: known(s.PromptTokens), OutputTokens: new(s.tokens()),
		TTFT: round(s.ttft()), RequestTime: round(s.requestTime()), Decode: round(s.decodeRate()), Prefill: round(s.coldPrefillRate()),
		EngineDecode: round(s.engineDecodeRate()), EnginePrefill: round(s.enginePrefillRate()),
	}
	drafted, accepted := s.EngineTimings.Drafted, s.EngineTimings.DraftsAccepted
	if InRounds(e.Plan.Suite) {
		row.OutputSHA256, accepted = s.textDigest(), new(int)
		drafted, *accepted = drafts([]timedWave{w}) // the request had the engine to itself
	}
	if drafted > 0 {
		row.Drafted, row.Accepted = &drafted, accepted
	}
	return row
}

// suiteResult fails a measured cell only for a rate plan's gate. Checks and verdicts are the quality's to tell.
func (e *Evidence) suiteResult() records.Result {
	if e.Status() != Measured {
		return e.unmeasured()
	}
	result := records.Result{Status: "pass"}
	if percent := e.goodPercent(); percent > 0 {
		good, sent := e.goodRequests(e.Selected().Trace)
		passed := e.enoughGood(good, sent)
		result.Gates = []any{map[string]any{
			"name": "min_good_share", "threshold": round(share(percent, 100)), "value": round(share(good, sent)), "passed": passed,
		}}
		if !passed {
			result.Status, result.Reasons = "fail", []any{fmt.Sprintf(reasonGood, good, sent, percent)}
		}
	}
	return result
}

// suiteCaveats are those of a cell with figures.
func (e *Evidence) suiteCaveats() (caveats []string) {
	cell, timed := e.Outcome.Cell, e.timedWaves()
	if slices.ContainsFunc(timed, func(w timedWave) bool { return len(w.cacheHits()) > 0 }) {
		caveats = append(caveats, caveatCached)
	}
	if sent, answered := requestsIn(timed), len(e.timedStreams()); answered < sent {
		caveats = append(caveats, fmt.Sprintf(caveatFailures, sent-answered, sent))
	}
	if len(timed) == 1 && !InRounds(cell.Suite) {
		caveats = append(caveats, caveatOneSample)
	}
	if cell.Suite == records.SuiteCompare && e.checksTrace() == nil {
		caveats = append(caveats, fmt.Sprintf(caveatNoChecks, e.Attempts[len(e.Attempts)-1].Cause))
	}
	if baseline := e.Baseline(); baseline != nil && baseline.Selected() == nil {
		caveats = append(caveats, caveatNoBaseline)
	}
	if cell.Search != "" && e.bracket().missed == 0 {
		caveats = append(caveats, caveatCeiling)
	}
	return caveats
}

// cacheHits are the requests that the engine says it served with more than the template's start from its cache.
func (w timedWave) cacheHits() []stream {
	template := w.trace.Prompt.TemplateTokens
	return slices.DeleteFunc(streams(w.Sample), func(s stream) bool {
		return template == 0 || records.OrZero(s.CachedTokens) <= template+coldSlackTokens
	})
}

// decimal writes a plan's number as it was typed.
func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
