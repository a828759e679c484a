// Package catalogue finds, counts, ranks and arranges records. It does no I/O of its own, so a server and an
// offline report give the same answers.
//
// A catalogue keeps only a small index in memory, of what records are selected and ordered by.
// It asks its [Loader] for the few entries that an answer shows. The index is columns, with the rows of each
// value as bits, so a query selects and counts 64 records in a step. No column holds a pointer, which
// the garbage collector would have to follow for every record.
package catalogue

import (
	"context"
	"sync"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/standard/capacity"
	"github.com/assaybench/assay/standard/names"
)

// A Loader gives the entries at some places, in the same order.
type Loader func(ctx context.Context, places []int64) ([]Entry, error)

// A Catalogue is an index of records. It is safe for concurrent use.
type Catalogue struct {
	names  *names.Table
	loader Loader
	groups sync.Map // of spelling to names.Name; only records' spellings, so that readers cannot fill it

	mu           sync.RWMutex
	all, pending posting
	lexicon      lexicon
	idText       []byte

	// Each of these has an item for each row.
	ids          []span
	briefs       []capacity.Brief
	measures     [measureCount][]float64 // NaN is unknown
	dictionaries [columnCount]dictionary
	rankings     [figureCount]dictionary
}

// New returns an empty catalogue.
func New(table *names.Table, loader Loader) *Catalogue {
	c := &Catalogue{names: table, loader: loader, lexicon: lexicon{}}
	for i := range c.dictionaries {
		c.dictionaries[i] = newDictionary()
	}
	for i := range c.rankings {
		c.rankings[i] = newDictionary()
	}
	return c
}

// Of returns a catalogue of records that are in memory, given each one's row.
func Of(checked []*standard.Checked, rows []api.Row) *Catalogue {
	var all []Entry
	c := New(names.Default(), func(_ context.Context, places []int64) (entries []Entry, _ error) {
		for _, place := range places {
			entries = append(entries, all[place])
		}
		return entries, nil
	})
	for i, row := range rows {
		notes, _ := Note(checked[i])
		all = append(all, NewEntry(int64(i), row, &notes, nil))
		c.Put(all[i])
	}
	return c
}

// Put adds a record, or replaces the one at its place.
func (c *Catalogue) Put(e Entry) {
	e.Names = c.Names(e.Summary)
	r, terms, id := row(e.Place), e.terms(), api.Fold(e.ID)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.all.has(r) {
		for rows := range c.postingsOf(r) {
			rows.remove(r)
		}
	}
	c.all.add(r)
	if c.pending.remove(r); e.Pending {
		c.pending.add(r)
	}
	c.putID(r, id)
	put(&c.briefs, r, e.brief())
	for i, value := range e.measures() {
		put(&c.measures[i], r, value)
	}
	for i, t := range terms {
		c.dictionaries[i].put(r, t)
	}
	for i, figure := range figures {
		c.rankings[i].put(r, plain(e.Figures[figure].Ranking))
	}
	for rows := range c.postingsOf(r) {
		rows.add(r)
	}
}

func (c *Catalogue) text(r row, of column) string { return c.dictionaries[of].at(r).first() }

// Names gives the groups of a record's spellings.
func (c *Catalogue) Names(s standard.Summary) api.Names {
	group := func(kind names.Kind, spelling string) names.Name {
		key := [2]string{string(kind), spelling}
		name, known := c.groups.Load(key)
		if !known {
			name, _ = c.groups.LoadOrStore(key, c.names.Group(kind, spelling))
		}
		return name.(names.Name)
	}
	return api.Names{
		Model: group(names.Model, s.Model), Engine: group(names.Engine, s.Engine),
		Hardware: group(names.Hardware, s.Hardware), Quantisation: group(names.Quantisation, s.Quantisation),
	}
}

func (c *Catalogue) load(ctx context.Context, places []int64) ([]Entry, error) {
	if len(places) == 0 {
		return nil, nil
	}
	entries, err := c.loader(ctx, places)
	for i := range entries {
		entries[i].Names = c.Names(entries[i].Summary)
	}
	return entries, err
}

// Listed gives the records at some places, in the same order.
func (c *Catalogue) Listed(ctx context.Context, places []int64) ([]api.Listed, error) {
	entries, err := c.load(ctx, places)
	listed := make([]api.Listed, len(entries))
	for i, e := range entries {
		listed[i] = e.Listed
	}
	return listed, err
}
