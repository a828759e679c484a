package web

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard/capacity"
	"github.com/assaybench/assay/web/internal/format"
)

// A CapacityPage is the buyer's form, with the answer or the complaint if it has been filled in.
type CapacityPage struct {
	Query   url.Values
	Facets  api.Facets // of the records that can answer
	Recent  []Listed   // measured cells, whose loads are offered as examples
	Answer  *api.Capacity
	Problem string

	ServerURL string // for the command that asks the same
}

// Capacity writes "What serves my load?".
func Capacity(w io.Writer, p CapacityPage) error { return render(w, "capacity", capacityView{p}) }

const maxExampleLoads = 4

// The form has a field for each of these parameters.
var (
	loadFields  = []string{"users", "context", "cache", "min_tps", "max_ttft", "model", "hardware"}
	priceFields = []string{"machine_per_hour", "machine_price", "machine_years", "electricity_per_kwh"}
)

var fieldLabels = map[string]string{
	"users": "People at once", "context": "Prompt tokens", "min_tps": "Least speed", "max_ttft": "Longest wait",
	"machine_per_hour": "Rent for an hour", "machine_price": "Purchase price", "machine_years": "Spread over years", "electricity_per_kwh": "Electricity",
}

type capacityView struct{ CapacityPage }

// Priced is whether the reader has typed any price.
func (v capacityView) Priced() bool {
	return slices.ContainsFunc(priceFields, func(field string) bool { return v.Query.Get(field) != "" })
}

// Options are a filter's values. What was asked for is always among them, or the form would drop it unseen.
func (v capacityView) Options(filter string) (all []option) {
	asked, offered := v.Query.Get(filter), false
	for _, c := range v.Facets.Facets[filter].Values {
		if len(c.Value) <= maxChoiceBytes {
			all, offered = append(all, option{c.Value, c.Label, c.Value == asked}), offered || c.Value == asked
		}
	}
	slices.SortFunc(all, func(a, b option) int { return cmp.Compare(api.Fold(a.Label), api.Fold(b.Label)) })
	if asked != "" && !offered {
		all = append(all, option{asked, asked, true})
	}
	return all
}

// Others are the parameters that came in the address and have no field.
func (v capacityView) Others() []option {
	if v.Answer == nil {
		return nil
	}
	return filterView{query: v.Query}.Kept(slices.Concat(loadFields, priceFields)...)
}

// Without is this question's address, less some parameters.
func (v capacityView) Without(parameters ...string) string {
	query := changed(v.Query)
	for _, parameter := range parameters {
		query.Del(parameter)
	}
	return "/capacity?" + query.Encode()
}

func (v capacityView) JSON() string { return "/api/v1" + v.Without() }

// Command asks the same of `assay find`.
func (v capacityView) Command() string {
	words := []string{"assay find --server", shellWord(v.ServerURL)}
	quote := func(value string) string { return shellWord(format.Clip(value, maxChoiceBytes)) }
	for _, field := range slices.Concat(loadFields, priceFields) {
		if value := v.Query.Get(field); value != "" {
			words = append(words, "--"+strings.ReplaceAll(field, "_", "-"), quote(value))
		}
	}
	for _, other := range v.Others() {
		if other.Label != "q" {
			words = append(words, "--"+other.Label, quote(other.Value))
		}
	}
	if search := v.Query.Get("q"); search != "" {
		words = append(words, "--", quote(search))
	}
	return strings.Join(words, " ")
}

// Complaint is the problem, with each parameter called what the form calls it.
func (v capacityView) Complaint() string {
	text := strings.TrimPrefix(v.Problem, "the parameter ")
	for parameter, label := range fieldLabels {
		text = strings.Replace(text, `"`+parameter+`"`, "“"+label+"”", 1)
	}
	return prose(capital(text))
}

// Label names a parameter.
func (capacityView) Label(parameter string) string {
	return cmp.Or(fieldLabels[parameter], filterLabel(parameter))
}

// Examples are questions that have an answer, with the most people first.
func (v capacityView) Examples() (all []option) {
	for _, r := range slices.SortedStableFunc(slices.Values(v.Recent), func(a, b Listed) int { return cmp.Compare(records.OrZero(b.Users), records.OrZero(a.Users)) }) {
		if r.Users == nil || r.Context == nil || *r.Users < 1 || *r.Context < 1 || r.Cache != records.Cold {
			continue
		}
		example := option{
			Value: "/capacity?users=" + strconv.Itoa(*r.Users) + "&context=" + strconv.Itoa(*r.Context) + "&min_tps=15",
			Label: "Can " + format.Count(*r.Users, "person", "people") + " get 15 tok/s on " + whole(*r.Context) + "-token prompts?",
		}
		if len(all) < maxExampleLoads && !slices.Contains(all, example) {
			all = append(all, example)
		}
	}
	return all
}

// A verdictGroup is one of the answer's three lists.
type verdictGroup struct {
	Verdict        capacity.Verdict
	Class, Meaning string // Class is a badge's
	Count          int
	Setups         []judgedView
}

// Groups leaves out those that are empty.
func (v capacityView) Groups() (groups []verdictGroup) {
	add := func(verdict capacity.Verdict, class, meaning string, list []api.Judged) {
		g := verdictGroup{Verdict: verdict, Class: class, Meaning: meaning, Count: v.Answer.Counts[verdict]}
		for _, j := range list {
			g.Setups = append(g.Setups, judgedView{j, listedRow{&j.Listed}, v.Answer.Question})
		}
		if len(list) > 0 {
			groups = append(groups, g)
		}
	}
	add(capacity.Meets, "measured", "Everyone got what you ask, in every sample, under this load or a heavier one.", v.Answer.Meets)
	add(capacity.Misses, "failed", "Someone did not, in the worst sample. A miss under a heavier load does not rule yours out.", v.Answer.Misses)
	add(capacity.Unmeasured, "missing", "No record decides it either way, and nothing is estimated.", v.Answer.Unmeasured)
	return groups
}

type judgedView struct {
	api.Judged
	Row   listedRow
	asked capacity.Question
}

// A headcount is a worst figure, with how many of the cell's people met its target if there is one.
type headcount struct {
	Label, Figure, Unit string
	Met                 *int
	People              int
}

// Width gives each person a mark of their own, until there are too many to tell apart.
func (h headcount) Width() int { return min(h.People*12, 240) }

func (h headcount) Dense() bool { return h.People > 64 }

func (j judgedView) Headcounts() (all []headcount) {
	if j.SlowestTPS != nil {
		all = append(all, headcount{"Slowest person", apartFrom(*j.SlowestTPS, j.asked.MinTPS), "tok/s", j.Reached, j.People})
	}
	if j.LongestWait != nil {
		all = append(all, headcount{"Longest wait", apartFrom(*j.LongestWait, j.asked.MaxTTFT), "s", j.InTime, j.People})
	}
	if j.AtOnce != nil && j.People > 1 {
		all = append(all, headcount{"Answered at once", whole(*j.AtOnce), "of " + whole(j.People), j.AtOnce, j.People})
	}
	return all
}

// apartFrom keeps more digits of a figure that would be rounded onto its target.
func apartFrom(v, target float64) string {
	if v != target && format.Figure(v) == format.Figure(target) {
		return strconv.FormatFloat(v, 'g', 6, 64)
	}
	return format.Figure(v)
}
