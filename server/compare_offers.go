package server

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/catalogue"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/web"
)

const maxOffers = 20

// offer suggests what to compare: setups, or records beside a record. Unless the reader searches, they are like the first side.
func (s *service) offer(ctx context.Context, page *web.ComparePage, first []api.Listed) error {
	cat, err := s.store.Catalogue(ctx)
	if err != nil {
		return err
	}
	q := catalogue.Query{Words: page.Search, Filters: map[string]string{"state": ledger.Current}, Limit: maxOffers + len(page.Sides)}
	setups := first == nil || page.Sides[0].IsSetup
	if first != nil && page.Search == "" {
		q.Filters["suite"], q.Filters["evidence"] = first[0].Suite, first[0].Evidence
		for filter, n := range map[string]*int{"users": first[0].Users, "context": first[0].Context} {
			if n != nil && !setups {
				q.Filters[filter] = strconv.Itoa(*n)
			}
		}
	}
	if setups {
		page.Offers, err = setupOffers(ctx, cat, q, page.Sides)
	} else {
		page.Offers, err = recordOffers(ctx, cat, q, page.Sides)
	}
	if err == nil && first == nil {
		page.Experiments, err = experimentOffers(ctx, cat, page.Search)
	}
	return err
}

func recordOffers(ctx context.Context, cat *catalogue.Catalogue, q catalogue.Query, chosen []web.Side) (offers []web.Offer, err error) {
	found, err := cat.List(ctx, q)
	for _, r := range found.Records {
		if len(offers) < maxOffers && !slices.ContainsFunc(chosen, func(s web.Side) bool { return s.Entries[0].Row.SHA256 == r.SHA256 }) {
			r.Cell = cmp.Or(r.Cell, r.Experiment.Cell)
			offers = append(offers, web.Offer{ID: r.Reference(r.ID), Title: r.Experiment.Arm, Row: pageRow(r.Row)})
		}
	}
	return offers, err
}

func setupOffers(ctx context.Context, cat *catalogue.Catalogue, q catalogue.Query, chosen []web.Side) (offers []web.Offer, err error) {
	found, err := cat.NewestOfEach(ctx, "setup", q)
	for _, r := range found {
		if len(offers) == maxOffers || slices.ContainsFunc(chosen, func(s web.Side) bool {
			return s.IsSetup && s.Entries[0].Row.Setup == r.Setup && s.Entries[0].Row.SubmittedBy == r.SubmittedBy
		}) {
			continue
		}
		offer, filters := web.Offer{ID: r.Setup, Title: r.Experiment.Arm, Row: pageRow(r.Row), IsSetup: true}, map[string]string{"setup": r.Setup}
		all := cat.Count(catalogue.Query{Filters: filters})
		if filters["submitted_by"] = r.SubmittedBy; cat.Count(catalogue.Query{Filters: filters}) < all {
			offer.ID += "@" + r.SubmittedBy
		}
		offers = append(offers, offer)
	}
	return offers, err
}

// experimentOffers takes each suite by itself, so that a large run of one does not crowd out the others.
func experimentOffers(ctx context.Context, cat *catalogue.Catalogue, search string) (offers []web.Offer, err error) {
	seen := map[string]bool{}
	for _, suite := range []string{records.SuiteCompare, records.SuiteTune, records.SuiteBatch, records.SuiteRate} {
		found, err := cat.NewestOfEach(ctx, "experiment", catalogue.Query{Words: search, Filters: map[string]string{"state": ledger.Current, "suite": suite}, Limit: maxOffers})
		if err != nil {
			return nil, err
		}
		for _, r := range found {
			if !seen[r.Experiment.ID] {
				seen[r.Experiment.ID], offers = true, append(offers, web.Offer{ID: r.Experiment.ID, Title: r.Experiment.Title, Row: pageRow(r.Row)})
			}
		}
	}
	slices.SortStableFunc(offers, func(a, b web.Offer) int { return b.Row.PublishedAt.Compare(a.Row.PublishedAt) })
	return offers[:min(len(offers), maxOffers)], nil
}
