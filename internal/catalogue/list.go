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
func (c *Catalogue) List(ctx context.Context, q Query) (api.Listing, error) {
	page, _, err := c.ListWithNewest(ctx, q, 0)
	return page, err
}

// ListWithNewest also gives the n newest of the query's matches, whatever its order and cursor. A record that is in both is loaded once.
func (c *Catalogue) ListWithNewest(ctx context.Context, q Query, n int) (page api.Listing, newest []api.Listed, err error) {
	chosen, more := c.choose(q)
	if more {
		page.Next = new(orderOf(q.Sort).cursor(chosen[len(chosen)-1]))
	}
	paged := len(chosen)
	if n > 0 {
		q.Sort, q.After, q.Limit = Newest, Cursor{}, n
		latest, _ := c.choose(q)
		chosen = append(chosen, latest...)
	}
	listed, err := c.listedAt(ctx, chosen)
	if err != nil {
		return api.Listing{}, nil, err
	}
	page.Records = listed[:paged:paged]
	return page, listed[paged:], nil
}

// NewestOfEach gives the newest match of each setup or each experiment, as the filter names it, up to the query's limit.
// Two publishers that use one id have one each.
func (c *Catalogue) NewestOfEach(ctx context.Context, filter string, q Query) ([]api.Listed, error) {
	return c.Listed(ctx, c.newestOfEach(column(slices.Index(filters[:], filter)), q))
}

func (c *Catalogue) newestOfEach(of column, q Query) (places []int64) {
	seen := map[[2]uint32]bool{}
	for r := range c.matches(q) {
		group := [2]uint32{c.dictionaries[of].held[r], c.dictionaries[submitter].held[r]}
		if group[0] == 0 || seen[group] {
			continue
		}
		if seen[group], places = true, append(places, int64(r)); len(places) == q.Limit {
			break
		}
	}
	return places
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
