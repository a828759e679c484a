package catalogue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/assaybench/assay/internal/api"
)

// maxFacetValues is how many values a facet lists.
const maxFacetValues = 200

// Facets counts the records that a query selects, and those that it would with another value of any one filter.
func (c *Catalogue) Facets(q Query) api.Facets {
	c.mu.RLock()
	defer c.mu.RUnlock()
	s := c.selection(q)
	whole := s.without(columnCount)
	facets := api.Facets{Total: c.all.count(whole), Facets: make(map[string]api.Facet, facetCount)}
	for of := range facetCount {
		counted := whole
		if s.filtered[of] != nil {
			counted = s.without(of)
		}
		facets.Facets[filters[of]] = c.facet(of, counted, q.Filters[filters[of]])
	}
	return facets
}

// facet always has the value that the query chose, though it be rare or have no records.
func (c *Catalogue) facet(of column, counted mask, chosen string) (f api.Facet) {
	byKey, labelled := map[string]api.Count{}, map[string]int{}
	for n, t := range c.dictionaries[of].terms {
		if len(t) == 0 {
			continue
		}
		count := c.dictionaries[of].rows[n].count(counted)
		for _, value := range t {
			if count == 0 {
				break
			}
			sum := byKey[value.Key]
			// The commonest spelling is the label.
			if label := cmp.Or(value.Label, value.Key); cmp.Or(cmp.Compare(count, labelled[value.Key]), cmp.Compare(sum.Label, label)) > 0 {
				sum.Label, labelled[value.Key] = label, count
			}
			byKey[value.Key] = api.Count{Value: value.Key, Label: sum.Label, Count: sum.Count + count}
		}
	}
	key := c.keyOf(of, chosen)
	if _, counted := byKey[key]; chosen != "" && !counted {
		byKey[key] = api.Count{Value: key, Label: chosen}
	}

	f.Values = slices.SortedFunc(maps.Values(byKey), func(a, b api.Count) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Label, b.Label), cmp.Compare(a.Value, b.Value))
	})
	if f.Truncated = len(f.Values) > maxFacetValues; f.Truncated {
		if f.Values = f.Values[:maxFacetValues]; chosen != "" && !slices.Contains(f.Values, byKey[key]) {
			f.Values[maxFacetValues-1] = byKey[key]
		}
	}
	if of == users || of == contextTokens {
		slices.SortFunc(f.Values, func(a, b api.Count) int { return compareNumerals(a.Value, b.Value) })
	}
	return f
}
