package web

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/web/internal/format"
)

// maxChoiceBytes leaves out of the page a value too long to travel in an address.
const maxChoiceBytes = 1000

// maxOpenChoices is how many of a facet's commonest values show before the rest are folded away.
const maxOpenChoices = 6

// facetNames are the filters whose values are offered, in the order shown. A minor one is folded away until it is used.
var facetNames = []struct {
	name           string
	numeric, minor bool
}{
	{name: "model"}, {name: "hardware"}, {name: "engine"}, {name: "users", numeric: true}, {name: "context", numeric: true},
	{name: "cache"}, {name: "evidence"}, {name: "state"},
	{name: "suite", minor: true}, {name: "cell_status", minor: true}, {name: "quantisation", minor: true}, {name: "publisher", minor: true},
	{name: "finding", minor: true}, {name: "power_basis", minor: true}, {name: "protocol", minor: true},
}

// filterLabels are for the parameters whose own names would not do.
var filterLabels = map[string]string{
	"q": "Search", "context": "Prompt length", "cell_status": "Status", "power_basis": "Power metered at",
	"min_decode": "Speed at least", "max_ttft": "Wait at most",
}

func filterLabel(parameter string) string {
	return cmp.Or(filterLabels[parameter], capital(strings.ReplaceAll(parameter, "_", " ")))
}

// A filterView is the ways to narrow a list, and those in use.
type filterView struct {
	Search, MinSpeed, MaxWait string
	Facets                    []facetView
	Applied                   []applied
	query                     url.Values
}

type facetView struct {
	Name, Label     string
	Numeric, Open   bool
	Choices, Folded []choice
	Truncated       bool
}

// A choice is a value of a filter. Its link removes the filter if it is selected.
type choice struct {
	option
	Count int // 0 is unknown
}

type option struct {
	Value, Label string
	Selected     bool
}

// An applied filter can be removed by following Without.
type applied struct{ Label, Value, Without string }

func newFilterView(query url.Values, facets api.Facets, rows []listedRow) filterView {
	v := filterView{Search: query.Get("q"), MinSpeed: query.Get("min_decode"), MaxWait: query.Get("max_ttft"), query: changed(query)}
	labels := map[string]string{}
	if len(rows) > 0 {
		labels["setup"], labels["experiment"] = rows[0].setupName(), experimentItem{First: rows[0]}.Title()
		for _, f := range standard.Figures() {
			if l, known := likenessOf(rows[0], f); known && rows[0].Figures[f].Ranking == query.Get("ranking") {
				labels["ranking"] = l.Evidence + " · " + l.Method
				break
			}
		}
	}
	for _, f := range facetNames {
		facet := facetView{Name: f.name, Label: filterLabel(f.name), Numeric: f.numeric, Truncated: facets.Facets[f.name].Truncated}
		facet.Open = !f.minor || query.Get(f.name) != ""
		all := choices(query, f.name, facets.Facets[f.name].Values)
		if f.name == "state" {
			all = stateChoices(query, facets.Facets[f.name].Values)
		}
		most := maxOpenChoices
		if f.numeric { // which are short
			most *= 2
		}
		commonest := slices.SortedStableFunc(slices.Values(all), func(a, b choice) int { return cmp.Compare(b.Count, a.Count) })[:min(len(all), most)]
		for _, c := range all {
			if c.Selected {
				labels[f.name] = c.Label
			}
			if slices.Contains(commonest, c) || c.Selected || len(all) == most+1 {
				facet.Choices = append(facet.Choices, c)
			} else {
				facet.Folded = append(facet.Folded, c)
			}
		}
		if len(all) > 0 {
			v.Facets = append(v.Facets, facet)
		}
	}
	for _, parameter := range slices.Sorted(maps.Keys(v.query)) {
		if !slices.Contains([]string{"sort", "chart", "limit"}, parameter) {
			v.Applied = append(v.Applied, applied{filterLabel(parameter), cmp.Or(labels[parameter], query.Get(parameter)), listAddress(query, parameter, "")})
		}
	}
	return v
}

// Kept are the parameters that a form must carry along, since it has fields only for the others.
func (v filterView) Kept(fields ...string) (kept []option) {
	for _, parameter := range slices.Sorted(maps.Keys(v.query)) {
		if !slices.Contains(fields, parameter) {
			kept = append(kept, option{Label: parameter, Value: v.query.Get(parameter)})
		}
	}
	return kept
}

func choices(query url.Values, filter string, counts []api.Count) (all []choice) {
	chosen := query.Get(filter)
	for _, c := range counts {
		if c.Value == "" || len(c.Value) > maxChoiceBytes {
			continue
		}
		o := option{listAddress(query, filter, c.Value), format.Clip(cmp.Or(c.Label, c.Value), maxName), false}
		if n, err := strconv.Atoi(c.Value); err == nil && (filter == "users" || filter == "context") {
			o.Label = whole(n)
		}
		if chosen != "" && (strings.EqualFold(chosen, c.Value) || strings.EqualFold(chosen, c.Label)) {
			o.Value, o.Selected = listAddress(query, filter, ""), true
		}
		all = append(all, choice{o, c.Count})
	}
	return all
}

// stateChoices differ from other filters' in that no parameter means current records, and "all" means no filter.
func stateChoices(query url.Values, counts []api.Count) (all []choice) {
	chosen, byState := cmp.Or(query.Get("state"), ledger.Current), map[string]int{}
	for _, c := range counts {
		byState[c.Value], byState["all"] = c.Count, byState["all"]+c.Count
	}
	for _, state := range []string{ledger.Current, ledger.Superseded, ledger.Withdrawn, "all"} {
		if byState[state] > 0 || len(counts) == 0 || state == chosen {
			link := listAddress(query, "state", strings.TrimPrefix(state, ledger.Current))
			all = append(all, choice{option{link, state, state == chosen}, byState[state]})
		}
	}
	if len(counts) > 0 && byState["all"] == byState[ledger.Current] && query.Get("state") == "" {
		return nil // there is nothing to choose
	}
	return all
}
