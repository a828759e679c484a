package catalogue

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/assaybench/assay/internal/api"
)

// A Query selects records. Its zero value selects all, newest first.
type Query struct {
	Words string // each must appear, in any case
	// Filters has the value that each of some [Filters] must have. A name matches every spelling of its group.
	Filters map[string]string
	// Min and Max bound some [Measures], ends included. An unknown value is within no bound.
	Min, Max map[string]float64
	Ranking  string // one of the record's figures must be in it

	Sort  string // one of [Measures], with "-" before it for the highest first
	After Cursor
	Limit int // 0 is all
}

// Measures lists what records can be bounded and sorted by. The last two are times, as [Instant] gives them.
func Measures() []string { return slices.Clone(measureNames) }

// A selection is a query's masks. The filters' are apart, since each facet leaves out its own.
type selection struct {
	searched mask // by words, bounds and ranking
	filtered [len(filters)]mask
}

func (c *Catalogue) selection(q Query) (s selection) {
	for of, name := range filters {
		if value := q.Filters[name]; value != "" {
			s.filtered[of] = c.holding(&c.dictionaries[of], c.keyOf(column(of), value))
		}
	}
	s.searched = c.maskOf(c.all)
	if q.Ranking != "" {
		clear(s.searched)
		for i := range c.rankings {
			s.searched.includeHolders(&c.rankings[i], q.Ranking)
		}
	}
	for _, word := range slices.Compact(slices.Sorted(strings.FieldsSeq(api.Fold(q.Words)))) {
		if !s.searched.empty() {
			c.search(s.searched, word)
		}
	}
	for of, name := range measureNames {
		least, hasLeast := q.Min[name]
		most, hasMost := q.Max[name]
		if !hasLeast {
			least = math.Inf(-1)
		}
		if !hasMost {
			most = math.Inf(1)
		}
		if hasLeast || hasMost {
			s.searched.bound(c.measures[of], least, most)
		}
	}
	return s
}

// without gives the rows that pass all but one column's filter, or all of them for [columnCount].
func (s *selection) without(spared column) mask {
	m := slices.Clone(s.searched)
	for of, rows := range s.filtered {
		if column(of) != spared {
			m.and(rows)
		}
	}
	return m
}

// selected gives the rows that a query selects. The caller holds the lock.
func (c *Catalogue) selected(q Query) mask {
	s := c.selection(q)
	for _, rows := range s.filtered {
		s.searched.and(rows)
	}
	return s.searched
}

// holding gives the rows whose term has a key.
func (c *Catalogue) holding(d *dictionary, key string) mask {
	m := c.maskOf()
	m.includeHolders(d, key)
	return m
}

func (m mask) includeHolders(d *dictionary, key string) {
	for _, n := range d.holders[key] {
		m.include(d.rows[n])
	}
}

// keyOf is the key that a reader's spelling stands for.
func (c *Catalogue) keyOf(of column, value string) string {
	if kind, grouped := nameKinds[of]; grouped && c.dictionaries[of].holders[value] == nil {
		return c.names.Group(kind, value).Key
	}
	if of == publisher || of == submitter {
		return api.Fold(value)
	}
	return value
}

// matches yields the rows that a query selects, newest first. The catalogue is locked meanwhile, so the loop must not call on it.
func (c *Catalogue) matches(q Query) iter.Seq[row] {
	return func(yield func(row) bool) {
		c.mu.RLock()
		defer c.mu.RUnlock()
		c.all.newest(c.selected(q))(yield)
	}
}
