package web

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/chart"
	"github.com/assaybench/assay/web/internal/format"
)

type recordView struct {
	Row
	Headline  string
	Readout   []readoutGroup
	Bandwidth string
	Traced    bool
	Imported  bool

	Experiment records.Experiment
	SetupLink  string
	LimitCell  string // an address in the list
	LogIndex   *int64

	History      historyView
	Announcement *Announcement
	Peers        []peerView
	Agreeing     int

	Timeline *drawing
	Shown    *attempt // the one in Timeline, unless that has several rounds
	Attempts []*attempt
	Figures  figures

	// Outside the capacity suite:
	InSuite bool
	Probes  chart.Plot
	RanWith []fact // what the attempts behind the figures ran with
	Rounds  *roundTable
	Output  *outputView
	Quality quality

	Warnings, Notes         []standard.Finding
	Reasons, Gates, Caveats []string

	Facts               []factGroup
	Hashes, CitedHashes []hash
	Commands            commands
	Citation            citation
}

// Published is false of a preview.
func (v recordView) Published() bool { return !v.PublishedAt.IsZero() }

// Unavailable reports whether some of the record's evidence has been taken down.
func (v recordView) Unavailable() bool { return v.Evidence == standard.Unavailable }

// Stands reports whether the record has a say in agreement.
func (v recordView) Stands() bool {
	return v.State != ledger.Superseded && v.State != ledger.Withdrawn && !v.KeyCompromised && !v.Unavailable()
}

// Disagreeing is how many of its peers do.
func (v recordView) Disagreeing() int { return len(v.Peers) - v.Agreeing }

// Arm is the part that the record plays in its experiment, less what its engine's name already says.
func (v recordView) Arm() string {
	row := listedRow{new(Listed)}
	row.Summary, row.Experiment = v.Summary, v.Experiment
	return row.Arm()
}

func newRecordView(p RecordPage) recordView {
	log, c := records.OrZero(p.Log), p.Checked
	r, e := c.Record, c.Evidence
	if p.Row.Cell == "" {
		p.Row.Cell = api.Line(r.Experiment().Cell, api.MaxFieldRunes)
	}
	v := recordView{
		Row:        p.Row,
		Bandwidth:  bandwidthSentence(c.BandwidthShare()),
		Traced:     e != nil,
		Imported:   r.SourceDigest() != "",
		Experiment: r.Experiment(),
		SetupLink:  publishersSetup(p.Row.Setup, p.Row.SubmittedBy),
		Reasons:    listed(r.Outcome.Reasons, anything),
		Gates:      listed(r.Outcome.Gates, gate),
		Caveats:    listed(r.Caveats, prose),
		Facts:      facts(c),
		Commands:   commandsFor(p),
		Citation:   cite(p),
	}
	v.Hashes, v.CitedHashes = hashes(p)
	v.History, v.Announcement = newHistoryView(p), log.Announcement
	v.Peers, v.Agreeing = peerViews(log.Peers)
	if v.History.This.SHA256 != "" {
		v.LogIndex = &v.History.This.LogIndex
	}
	findings := slices.Concat(log.Findings, c.Findings())
	for _, f := range findings {
		if f.Severity == standard.Warning {
			v.Warnings = append(v.Warnings, f)
		} else {
			v.Notes = append(v.Notes, f)
		}
	}
	if e == nil {
		v.Attempts = reportedAttempts(r)
	} else {
		v.Attempts = tracedAttempts(e)
		v.Timeline, v.Shown = drawAttempts(e, v.Attempts)
	}

	doubts := standard.Doubted(findings)
	result, inSuite := readSuite(p.Row.Summary, c, doubts)
	if v.InSuite, v.Figures = inSuite, newFigures(r.Metrics, inSuite); inSuite {
		v.addSuite(result)
	} else {
		v.Headline, v.Readout = outcome(p.Row.Summary, c), capacityReadout(p.Row.Summary, doubts)
	}
	v.Headline = join(" ", v.Headline, reservations(c, result.Measures, doubts))
	if e != nil && e.Limit != nil {
		cell := e.Limit.Outcome.Cell
		query := url.Values{"users": {strconv.Itoa(cell.Users)}, "context": {strconv.Itoa(cell.Context)}, "cache": {cell.Cache}}
		v.LimitCell = listAddress(query, "setup", p.Row.Setup)
	}
	return v
}

func (v *recordView) addSuite(r suiteResult) {
	v.Headline, v.Readout, v.Probes = r.headline(), r.readout(), describeTurns(v.Attempts, r)
	v.Quality = newQuality(r.record.Checks())
	if rows := r.record.Rows(); r.alone() {
		v.Rounds, v.Output = newRoundTable(r, rows), newOutputView(r, rows)
	} else {
		v.Figures.spreadRows(rows)
	}
	if !v.Traced {
		return
	}
	lead := v.Attempts[len(v.Attempts)-1]
	if i := slices.IndexFunc(v.Attempts, func(a *attempt) bool { return a.Selected }); i >= 0 {
		lead = v.Attempts[i]
	}
	var g factGroup
	g.ifKnown("Settings", lead.Settings)
	g.ifKnown("Engine had", lead.Limits)
	v.RanWith = slices.Concat(g.Facts, conditionFacts(records.OrZero(r.checked.Conditions())))
}

// gate writes one of Assay's gates as a sentence, and any other as it stands.
func gate(v any) string {
	g, _ := v.(map[string]any)
	title, named := g["name"].(string)
	passed, judged := g["passed"].(bool)
	threshold, bounded := g["threshold"].(float64)
	if !named || !judged || !bounded {
		return anything(v)
	}
	verdict, worst := "Missed", "unknown"
	if passed {
		verdict = "Met"
	}
	if value, ok := g["value"].(float64); ok && title == goodShareGate {
		return fmt.Sprintf("%s: %s of requests must be on target, and %s were.", verdict, asPercent(threshold), asPercent(value))
	} else if ok {
		worst = format.Plain(value)
	}
	return fmt.Sprintf("%s: %s is %s, and the worst figure was %s.", verdict, name(title), format.Plain(threshold), worst)
}
