package web

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

type recordView struct {
	Row
	Headline  string
	Bandwidth string
	Traced    bool
	SameSetup string // addresses in the list
	LimitCell string

	History      historyView
	Announcement *Announcement
	Peers        []peerView
	Agreeing     int

	Shown    *attempt // the one whose timelines are open
	Attempts []*attempt
	Figures  figures

	Findings                []standard.Finding
	Warnings                int
	Reasons, Gates, Caveats []string

	Facts     []factGroup
	Hashes    []hash
	KeyDigest string
	Verify    string
	Reproduce string
}

// Unavailable reports whether some of the record's evidence has been taken down.
func (v recordView) Unavailable() bool { return v.Evidence == standard.Unavailable }

// Stands reports whether the record has a say in agreement.
func (v recordView) Stands() bool {
	return v.State != ledger.Superseded && v.State != ledger.Withdrawn && !v.KeyCompromised && !v.Unavailable()
}

// Disagreeing is how many of its peers do.
func (v recordView) Disagreeing() int { return len(v.Peers) - v.Agreeing }

func newRecordView(p RecordPage) recordView {
	log := records.OrZero(p.Log)
	r, e := p.Checked.Record, p.Checked.Evidence
	v := recordView{
		Row:       p.Row,
		Headline:  headline(p.Row.Summary, p.Checked),
		Bandwidth: bandwidthSentence(p.Checked.BandwidthShare()),
		Traced:    e != nil,
		Figures:   newFigures(r.Metrics),
		Findings:  slices.Concat(log.Findings, p.Checked.Findings()),
		Reasons:   listed(r.Outcome.Reasons, anything),
		Gates:     listed(r.Outcome.Gates, gate),
		Caveats:   listed(r.Caveats, prose),
		Facts:     facts(p.Checked),
		Hashes:    hashes(p),
		KeyDigest: p.KeyDigest,
		Verify:    "assay verify " + shellWord(address(p.Row)),
	}
	if p.ServerURL != "" {
		v.Verify += " --server " + shellWord(p.ServerURL)
	}
	if e != nil && e.Limit == nil {
		v.Reproduce = "assay reproduce" + strings.TrimPrefix(v.Verify, "assay verify")
	}
	v.History, v.Announcement = newHistoryView(p), log.Announcement
	v.Peers, v.Agreeing = peerViews(log.Peers)
	if setup := p.Row.Setup; setup != "" && len(setup) <= maxChoiceBytes {
		v.SameSetup = listAddress(nil, "setup", setup)
	}

	// Warnings first.
	for i, f := range v.Findings {
		if f.Severity == standard.Warning {
			v.Findings = slices.Insert(slices.Delete(v.Findings, i, i+1), v.Warnings, f)
			v.Warnings++
		}
	}
	if e == nil {
		v.Attempts = reportedAttempts(r)
		return v
	}
	v.Attempts, v.Shown = tracedAttempts(e)
	if e.Limit != nil {
		cell := e.Limit.Outcome.Cell
		query := url.Values{"users": {strconv.Itoa(cell.Users)}, "context": {strconv.Itoa(cell.Context)}, "cache": {cell.Cache}}
		v.LimitCell = listAddress(query, "setup", p.Row.Setup)
	}
	return v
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
	if value, ok := g["value"].(float64); ok {
		worst = format.Plain(value)
	}
	return fmt.Sprintf("%s: %s is %s, and the worst figure was %s.", verdict, name(title), format.Plain(threshold), worst)
}

// A hash links to what it names, if the server holds that.
type hash struct{ Label, Digest, Link string }

func hashes(p RecordPage) []hash {
	r, e, text := p.Checked.Record, p.Checked.Evidence, records.OrZero[string]
	all := []hash{{"Record file", p.Row.SHA256, "/api/v1/records/" + url.PathEscape(p.Row.SHA256) + "/record.json"}}
	if p.KeyDigest != "" {
		all = append(all, hash{"Signing key", p.KeyDigest, "/api/v1/keys/" + url.PathEscape(p.KeyDigest) + "/key.pem"})
	}
	add := func(label, digest string) {
		if _, held := p.Checked.Artifacts[digest]; held {
			all = append(all, hash{label, digest, "/api/v1/artifacts/" + digest})
		} else if digest != "" {
			all = append(all, hash{label, digest, ""})
		}
	}
	addEach := func(label string, digests []string) {
		for i, digest := range digests[:min(len(digests), maxItems)] {
			if len(digests) == 1 {
				add(label, digest)
			} else {
				add(fmt.Sprintf("%s %d of %s", label, i+1, whole(len(digests))), digest)
			}
		}
	}

	cell := records.OrZero(r.AdaptiveCell)
	add("Outcome (the evidence's root)", text(cell.CellOutcomeSHA256))
	for i, a := range cell.Attempts[:min(len(cell.Attempts), maxItems)] {
		add(fmt.Sprintf("Attempt %d: trace", i+1), text(a.SHA256))
		add(fmt.Sprintf("Attempt %d: settings", i+1), text(a.VariantSHA256))
	}
	if e != nil {
		add("Limiting cell: outcome", e.Outcome.LimitOutcomeSHA256)
		if e.Limit != nil {
			for i, a := range e.Limit.Attempts {
				add(fmt.Sprintf("Limiting cell: trace %d", i+1), e.Limit.Outcome.TraceSHA256[i])
				add(fmt.Sprintf("Limiting cell: settings %d", i+1), a.Trace.VariantSHA256)
			}
		}
		add("Plan", e.Outcome.PlanSHA256)
		add("Setup", e.Outcome.SetupSHA256)
	}
	add("Protocol", text(r.Methodology.ProtocolSHA256))
	add("Prompt fixture", text(r.Reproduce.FixtureSHA256))
	addEach("Weight file", r.Model.ArtifactSHA256)
	if e != nil {
		addEach("Converted from file", e.Setup.Model.ConvertedFromSHA256)
		addEach("Draft model's weight file", records.OrZero(e.Setup.Draft).SHA256)
		add("Engine binary", e.Setup.Engine.BinarySHA256)
		add("Engine libraries", e.Setup.Engine.LibrariesSHA256)
		add("Container image", strings.TrimPrefix(e.Setup.Engine.ImageDigest, "sha256:"))
	}
	add("Harness binary", text(r.Reproduce.HarnessSHA256))
	add("Implementation of the standard", text(r.Methodology.ImplementationSHA256))
	return all
}
