package catalogue

import (
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// Count is how many records a query selects.
func (c *Catalogue) Count(q Query) int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.all.count(c.selected(q))
}

// Pending is how many records have no notes yet.
func (c *Catalogue) Pending() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.pending.count(c.maskOf(c.all))
}

// Holdings counts each submitter's records. The keys are names as [api.Fold] gives them.
func (c *Catalogue) Holdings() map[string]api.Holdings {
	c.mu.RLock()
	defer c.mu.RUnlock()
	having := func(of column, key string) mask { return c.holding(&c.dictionaries[of], key) }
	every, current, superseded, withdrawn := c.maskOf(c.all), having(state, ledger.Current), having(state, ledger.Superseded), having(state, ledger.Withdrawn)
	recomputed, published := having(evidence, standard.Recomputed).and(current), c.measures[publishedMeasure]

	all := map[string]api.Holdings{}
	for n, rows := range c.dictionaries[submitter].rows {
		if rows.count(every) == 0 {
			continue
		}
		name := c.dictionaries[submitter].terms[n].first()
		h := all[name]
		h.Current += rows.count(current)
		h.Recomputed += rows.count(recomputed)
		h.Superseded += rows.count(superseded)
		h.Withdrawn += rows.count(withdrawn)
		latest := Instant(h.Latest)
		for r := range rows.newest(every) {
			if published[r] > latest {
				latest, h.Latest = published[r], time.UnixMicro(int64(published[r]))
			}
		}
		all[name] = h
	}
	return all
}
