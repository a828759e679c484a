package web

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

// A PlansPage lists announced plans, newest first.
type PlansPage struct {
	api.Announcements
	Publisher string // "" for everyone's
	Older     bool   // than the first page
}

// Plans writes the list of announced plans.
func Plans(w io.Writer, p PlansPage) error { return render(w, "plans", p) }

// A PlanPage is an announced plan, with what became of each cell.
type PlanPage struct {
	Announcement
	Records map[string]Listed // each cell's first, by SHA-256
}

// Plan writes an announced plan's page.
func Plan(w io.Writer, p PlanPage) error {
	v := planView{PlanPage: p, Plan: records.OrZero(p.Plan)}
	for _, account := range p.Cells {
		row := accountRow{Account: account, Badge: accountBadges[account.Status]}
		if len(account.Records) > 0 {
			row.First, row.Later = &listedRow{new(p.Records[account.Records[0].SHA256])}, account.Records[1:]
			if known := status(row.First.Summary); row.First.CellStatus != "" && known.Class != "measured" {
				row.Badge = known // with its reason
			}
		}
		v.Rows = append(v.Rows, row)
	}
	return render(w, "plan", v)
}

var accountBadges = map[string]badge{
	api.Published:    {"measured", "Published", ""},
	standard.Limited: {"limited", "Limited", ""},
	standard.Failed:  {"failed", "Failed", ""},
	api.Missing:      {"missing", "Missing", ""},
}

type planView struct {
	PlanPage
	Plan records.Plan
	Rows []accountRow
}

type accountRow struct {
	api.Account
	Badge badge
	First *listedRow
	Later []api.AccountedRecord
}

// A share is the part of a plan's cells that have one status. From and Width are percentages of a bar.
type share struct {
	Class, Label string
	Count        int
	From, Width  float64
}

// shares leaves out a status that no cell has.
func shares(t *api.Tally) (all []share) {
	var from float64
	add := func(status string, n int) {
		if b := accountBadges[status]; n > 0 {
			width := 100 * float64(n) / float64(t.Cells())
			all, from = append(all, share{b.Class, strings.ToLower(b.Label), n, from, width}), from+width
		}
	}
	add(api.Published, t.Published)
	add(standard.Limited, t.Limited)
	add(standard.Failed, t.Failed)
	add(api.Missing, t.Missing)
	return all
}

// SetupLink is "" until the setup has a record.
func (v planView) SetupLink() string {
	for _, row := range v.Rows {
		if row.First != nil && row.First.Setup == v.Setup {
			return row.First.SetupLink()
		}
	}
	return ""
}

// Headline says first whether anything is missing, which is what an announcement is for.
func (v planView) Headline() string {
	switch t := v.Tally; {
	case t.Missing == t.Cells():
		return "Nothing of this plan has been published yet."
	case t.Missing == 0:
		return "Every announced cell is accounted for, whatever its result."
	default:
		return "Of " + whole(t.Cells()) + " announced cells, " + format.Count(t.Missing, "has", "have") + " no record here: not measured yet, or held back."
	}
}

// Workload is the plan's terms, without those that its suite leaves unset.
func (v planView) Workload() (facts []option) {
	add := func(label string, values ...string) {
		if text := join(", ", values...); text != "" {
			facts = append(facts, option{Label: label, Value: text})
		}
	}
	counts := func(ns ...int) string {
		return join(" · ", listed(slices.DeleteFunc(slices.Clone(ns), func(n int) bool { return n == 0 }), whole)...)
	}
	p := v.Plan
	add("Suite", p.Suite)
	add("Arms", listed(p.Arms, func(a records.Arm) string { return a.Name })...)
	add("Users", counts(p.Users...))
	add("Requests/s", join(" · ", listed(p.Rates, format.Plain)...), p.Arrivals)
	add("Search for", p.Search)
	add("Prompt tokens", counts(p.Context...))
	add("Answer tokens", cmp.Or(counts(p.OutputLengths...), counts(p.OutputTokens)))
	add("Cache", p.Cache...)
	add("Documents", p.Document)
	add("Samples", counts(p.Samples))
	var gates []string
	if p.Gates.MinDecodeTPS > 0 {
		gates = append(gates, format.Plain(p.Gates.MinDecodeTPS)+" tok/s or more")
	}
	if p.Gates.MaxTTFTMicros > 0 {
		gates = append(gates, "a first token within "+format.Seconds(p.Gates.MaxTTFTMicros))
	}
	add("Targets", append(gates, amount(p.Gates.MinHiddenFacts, "hidden fact found", "hidden facts found"))...)
	return facts
}
