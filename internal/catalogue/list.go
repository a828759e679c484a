package catalogue

import (
	"context"
	"iter"
	"slices"

	"github.com/assaybench/assay/internal/api"
)

// A long list is chosen and loaded in parts of these sizes, so its memory does not grow with its length.
const (
	choiceRows = 10_000
	loadRows   = 500
)

// List returns a page of the records that a query selects.
func (c *Catalogue) List(ctx context.Context, q Query) (page api.Listing, err error) {
	chosen, more := c.choose(q)
	if more {
		page.Next = new(orderOf(q.Sort).cursor(chosen[len(chosen)-1]))
	}
	page.Records, err = c.listedAt(ctx, chosen)
	return page, err
}

// All yields every record that a query selects, in its order, whatever its cursor and limit.
func (c *Catalogue) All(ctx context.Context, q Query) iter.Seq2[api.Listed, error] {
	return func(yield func(api.Listed, error) bool) {
		q := q
		q.After, q.Limit = Cursor{}, choiceRows
		for {
			chosen, more := c.choose(q)
			for part := range slices.Chunk(chosen, loadRows) {
				listed, err := c.listedAt(ctx, part)
				if err != nil {
					yield(api.Listed{}, err)
					return
				}
				for _, r := range listed {
					if !yield(r, nil) {
						return
					}
				}
			}
			if !more {
				return
			}
			q.After = Cursor{true, chosen[len(chosen)-1]}
		}
	}
}

func (c *Catalogue) listedAt(ctx context.Context, chosen []position) ([]api.Listed, error) {
	places := make([]int64, len(chosen))
	for i, p := range chosen {
		places[i] = p.place
	}
	listed, err := c.Listed(ctx, places)
	for i := range listed {
		listed[i].Ranking = chosen[i].ranking
	}
	return listed, err
}

// choose finds a page's records, and whether any follow them.
func (c *Catalogue) choose(q Query) (chosen []position, more bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	o, selected := orderOf(q.Sort), c.selected(q)
	page := shortlist[position]{limit: q.Limit, compare: o.compare}
	for _, t := range c.tiers(o) {
		// Meeting the records in about their order leaves few to sort.
		rows, oldestFirst := t.rows.newest(selected), o.measure >= publishedMeasure && !o.descending
		if oldestFirst {
			rows = t.rows.oldest(selected)
		}
		for r := range rows {
			if page.more && t.values == nil {
				break
			}
			if page.more && o.trails(t.values[r], page.last().value, oldestFirst) {
				continue
			}
			if p := t.position(r); !q.After.set || o.compare(p, q.After.position) > 0 {
				page.offer(p)
			}
		}
		if len(page.items) > q.Limit && q.Limit > 0 || page.more {
			break
		}
	}
	chosen = page.sorted()
	return chosen, page.more
}
