package web

import (
	"bytes"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/assaybench/assay/standard/compare"
	"github.com/assaybench/assay/web/internal/chart"
	"github.com/assaybench/assay/web/internal/format"
)

// navigation is what a buyer comes for, and then the grounds for believing it.
var navigation = [][]option{
	{{Value: "/", Label: "Results"}, {Value: "/capacity", Label: "What serves my load?"}, {Value: "/compare", Label: "Compare"}},
	{
		{Value: "/publishers", Label: "Publishers"}, {Value: "/plans", Label: "Plans"}, {Value: "/log", Label: "Log"},
		{Value: "/standard", Label: "Standard"}, {Value: "/api", Label: "API"}, {Value: "/feed.atom", Label: "Feed"},
	},
}

// A heading is what the template "top" takes, if not just a title. Section is an address in the navigation.
type heading struct{ Section, Title string }

func headingOf(v any) heading {
	if h, ok := v.(heading); ok {
		return h
	}
	return heading{Title: fmt.Sprint(v)}
}

// Navigation has the page's own section selected.
func (h heading) Navigation() (groups [][]option) {
	for _, group := range navigation {
		group = slices.Clone(group)
		for i := range group {
			group[i].Selected = group[i].Value == h.Section
		}
		groups = append(groups, group)
	}
	return groups
}

// stylesheets are all on every page, the shared one first so that the others can overrule it.
var stylesheets = sync.OnceValue(func() []string {
	const shared = "page.css"
	names, _ := fs.Glob(Static, "*.css") // fails only on a malformed pattern
	return append([]string{shared}, slices.DeleteFunc(names, func(name string) bool { return name == shared })...)
})

var funcs = template.FuncMap{
	"in":             func(section, title string) heading { return heading{section, title} },
	"head":           headingOf,
	"stylesheets":    stylesheets,
	"word":           word,
	"name":           name,
	"prose":          prose,
	"join":           join,
	"figure":         known(format.Figure),
	"whole":          anyWhole,
	"count":          format.Count,
	"address":        address,
	"setupLink":      setupLink,
	"experimentLink": experimentLink,
	"status":         status,
	"tally":          tally,
	"mark":           chart.MarkOf,
	"plotWidth":      func() int { return chart.Width },
	"capital":        capital,
	"contains":       strings.Contains,
	"offerTitle":     func(o Offer) string { return experimentTitle(o.Title, o.Row.Suite, o.Row.Model) },
	"entryLink":      entryLink,
	"shares":         shares,
	"publisherLink":  publisherLink,
	"shareOf":        known(asPercent),
	"sheetFact":      func(value string) string { return prose(compare.Brief(value)) },
	"sheetExcerpt":   excerpt,
	"sheetPercent":   known(compare.Percent),
}

// anyWhole takes an int or a pointer to one, since a template cannot always make the second of the first.
func anyWhole(n any) string {
	if n, ok := n.(int); ok {
		return whole(n)
	}
	return known(whole)(n.(*int)) // a template turns a panic into its error
}

// render writes a whole page or nothing.
func render(w io.Writer, page string, data any) error {
	var html bytes.Buffer
	if err := pagesFor(w).ExecuteTemplate(&html, page, data); err != nil {
		return err
	}
	_, err := html.WriteTo(w)
	return err
}
