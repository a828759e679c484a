package web

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"slices"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

// A SetupPage is one machine, engine and model under every load that it was given.
type SetupPage struct {
	Setup api.Setup
}

// Setup writes a setup's page.
func Setup(w io.Writer, p SetupPage) error { return render(w, "setup", newSetupView(p)) }

type setupView struct {
	api.Setup
	Latest   listedRow
	Headline string
	Counts   []badge
	Others   []option // whose values are addresses
	Records  string   // the address of them all, past ones too
	JSON     string
	Compare  string
	Grids    []grid
	Curves   []curveSet
	History  *releaseHistory
	Table    rowTable
}

func newSetupView(p SetupPage) setupView {
	s := p.Setup
	var rows []listedRow
	for _, c := range s.Cells {
		if c.Record != nil {
			rows = append(rows, listedRow{c.Record})
		}
	}
	slices.SortStableFunc(rows, byLoad)
	v := setupView{
		Setup: s, Latest: listedRow{&s.Latest}, Headline: setupHeadline(rows), Counts: coverageBadges(s.Coverage),
		Records: listAddress(url.Values{"setup": {s.ID}, "submitted_by": {s.Publisher}}, "state", "all"),
		JSON:    "/api/v1" + publishersSetup(s.ID, s.Publisher), Compare: compareSetups(s.Publisher, s.ID),
		Grids: newGrids(s.Cells), Curves: newCurves(rows),
		History: newReleaseHistory(s.ID, rows, s.History), Table: newRowTable(rowGroup{Rows: rows}),
	}
	v.Table.OneSetup = true
	for _, other := range s.Others[:min(len(s.Others), maxItems)] {
		v.Others = append(v.Others, option{Value: publishersSetup(s.ID, other), Label: other})
	}
	return v
}

// Completeness says whether the setup has all that was planned for it.
func (v setupView) Completeness() string {
	switch {
	case v.Complete != nil && *v.Complete:
		return "Every planned cell has a result."
	case v.Complete != nil:
		return "Its plan is not complete."
	case v.DeclaredComplete != nil && *v.DeclaredComplete:
		return "Its harness calls it complete, but no plan shows what that took."
	}
	return "No plan shows what else was meant to be measured."
}

func byLoad(a, b listedRow) int {
	size := records.OrZero[int]
	return cmp.Or(cmp.Compare(size(a.Context), size(b.Context)), byDemand(a, b), cmp.Compare(a.Cache, b.Cache))
}

func coverageBadges(c api.Coverage) (badges []badge) {
	for _, kind := range []struct {
		n           int
		class, word string
	}{
		{c.Measured, "measured", "measured"}, {c.Limited, "limited", "limited"}, {c.Inferred, "inferred", "not run"},
		{c.Failed, "failed", "failed"}, {c.Missing, "missing", "missing"},
	} {
		if kind.n > 0 {
			badges = append(badges, badge{Class: kind.class, Label: whole(kind.n) + " " + kind.word})
		}
	}
	return badges
}

// setupHeadline gives the two ends of what was measured, and the first limit. The rows are in the order of byLoad.
func setupHeadline(rows []listedRow) string {
	if len(rows) == 0 {
		return "None of this setup's records is current."
	}
	var sentences []string
	if kinds := partition(slices.DeleteFunc(slices.Clone(rows), func(r listedRow) bool { return !r.sound(standard.Decode) }), standard.Decode); len(kinds) > 0 {
		measured := kinds[0].Rows
		if cold := slices.DeleteFunc(slices.Clone(measured), func(r listedRow) bool { return r.Cache == records.Warm }); len(cold) > 0 {
			measured = cold
		}
		least, most := slices.MinFunc(measured, byDemand), slices.MaxFunc(measured, byDemand)
		sentences = append(sentences, fmt.Sprintf("With %s, a typical answer came at %s tokens a second.", loadWords(least), least.Figure(standard.Decode).Text))
		if most.SHA256 != least.SHA256 {
			sentences = append(sentences, fmt.Sprintf("With %s, it came at %s.", loadWords(most), most.Figure(standard.Decode).Text))
		}
	}
	if limited := slices.DeleteFunc(slices.Clone(rows), func(r listedRow) bool { return r.CellStatus != standard.Limited || r.Inferred }); len(limited) > 0 {
		first := slices.MinFunc(limited, byDemand)
		why := cmp.Or(limits[first.Limit].clause, limitLabel(first.Limit), "the record does not say which")
		sentences = append(sentences, fmt.Sprintf("It met a limit with %s: %s.", loadWords(first), why))
	}
	return cmp.Or(join(" ", sentences...), format.Count(len(rows), "load was", "loads were")+" tried, and none gives one person's speed beyond doubt.")
}

func byDemand(a, b listedRow) int {
	size := records.OrZero[int]
	return cmp.Or(cmp.Compare(a.arrivals().rate, b.arrivals().rate), cmp.Compare(size(a.Users), size(b.Users)), cmp.Compare(size(a.Context), size(b.Context)))
}

func loadWords(r listedRow) string {
	if a := r.arrivals(); a.rate > 0 {
		return join(" and prompts of ", format.Plain(a.rate)+" req/s", r.Prompt())
	} else if a.pattern != "" {
		return "the load “" + join(", ", r.Load(), r.Prompt()) + "”"
	}
	if r.Cache == records.Warm {
		return load(r.Summary) + " (warm cache)"
	}
	return load(r.Summary)
}
