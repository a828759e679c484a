package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/catalogue"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/server/internal/store"
	"github.com/assaybench/assay/web"
)

// These bound the work of one page, which checks each of its records again.
const (
	maxSheetRecords = 240
	maxSheetBytes   = 96 << 20
	maxClaims       = 1000 // records read to learn who uses an id
)

func (s *service) compareRoutes(get router) {
	get("/compare", s.comparePage)
	get("/experiments/:id", s.experimentPage)
}

func (s *service) experimentPage(c echo.Context) error {
	ctx, id := c.Request().Context(), pathParameter(c, "id")
	var publisher string
	if _, err := parseParameters(c.Request().URL.RawQuery, map[string]setter{"publisher": text(&publisher)}); err != nil {
		return err
	}
	rows, others, err := s.claimed(ctx, "experiment", id, publisher)
	if err != nil {
		return err
	}
	if len(rows) == 0 {
		return refuse(http.StatusNotFound, "this server has no current record of an experiment %.128q; the Compare page lists those that it has", id)
	}
	page := web.ExperimentPage{Others: others}
	if page.Entries, page.Partial, err = s.entries(ctx, rows, 1); err != nil {
		return err
	}
	return s.sendPage(c, http.StatusOK, func(w io.Writer) error { return web.Experiment(w, page) })
}

// claimed lists one publisher's current records of a setup or an experiment, newest first, and names the others who use its id.
// Anyone can write any id in a record, so without a publisher it is [api.FirstClaimant]'s.
func (s *service) claimed(ctx context.Context, filter, id, publisher string) (own []api.Listed, others []string, err error) {
	cat, err := s.store.Catalogue(ctx)
	if err != nil || id == "" {
		return nil, nil, err
	}
	filters := map[string]string{filter: id, "state": ledger.Current}
	all, err := cat.List(ctx, catalogue.Query{Filters: filters, Sort: "published", Limit: maxClaims})
	if err != nil || len(all.Records) == 0 {
		return nil, nil, err
	}
	rows := make([]api.Row, len(all.Records))
	for i, r := range all.Records {
		rows[i] = r.Row
	}
	publisher = cmp.Or(publisher, api.FirstClaimant(rows))
	for _, r := range rows {
		if api.Fold(r.SubmittedBy) != api.Fold(publisher) && !slices.Contains(others, r.SubmittedBy) {
			others = append(others, r.SubmittedBy)
		}
	}
	filters["submitted_by"] = publisher
	all, err = cat.List(ctx, catalogue.Query{Filters: filters, Limit: maxSheetRecords + 1})
	return all.Records, others, err
}

// entries reads records one at a time, until they have used their share of a page that has several sides.
func (s *service) entries(ctx context.Context, rows []api.Listed, sides int) (entries []web.Entry, partial bool, err error) {
	var size int64
	for i, row := range rows {
		if i == maxSheetRecords/sides || size > maxSheetBytes/int64(sides) {
			return entries, true, nil
		}
		record, err := s.store.Record(ctx, row.SHA256)
		if err != nil {
			return nil, false, err
		}
		r, err := s.openFound(ctx, record)
		if store.TakenDown(err) && len(rows) > 1 {
			partial = true
			continue
		} else if err != nil {
			return nil, false, err
		}
		entries, size = append(entries, web.EntryOf(pageRow(r.Row), r.checked)), size+r.size()
		r.release()
	}
	return entries, partial, nil
}

func (s *service) comparePage(c echo.Context) error {
	ctx, status := c.Request().Context(), http.StatusOK
	ids, search, err := parseSides(c.Request().URL.RawQuery)
	if err != nil {
		return err
	}
	page := web.ComparePage{Search: search, ServerURL: visitedURL(c)}
	// What was pasted into the search box may be an id.
	_, pasted := api.SplitAddress(search)
	if rows, _, err := s.sideRows(ctx, pasted); err == nil && len(rows) > 0 {
		return c.Redirect(http.StatusSeeOther, "/compare?"+url.Values{"id": append(ids, pasted)}.Encode())
	}
	if len(ids) > web.MaxSides {
		page.Problems = append(page.Problems, fmt.Sprintf("A page compares up to %d, so the last %d are left out.", web.MaxSides, len(ids)-web.MaxSides))
		ids = ids[:web.MaxSides]
	}
	var first []api.Listed
	for _, id := range ids {
		side := web.Side{ID: id}
		rows, isSetup, err := s.sideRows(ctx, id)
		if side.IsSetup = isSetup; err == nil {
			side.Entries, side.Partial, err = s.entries(ctx, rows, len(ids))
		}
		switch {
		case store.TakenDown(err):
			status, page.Problems = http.StatusGone, append(page.Problems, fmt.Sprintf("The record %.128q has been taken down.", id))
		case err != nil:
			return err
		case len(side.Entries) == 0:
			status, page.Problems = http.StatusNotFound, append(page.Problems, fmt.Sprintf("This server has no record or current setup %.128q. Give a whole id, or choose below.", id))
		default:
			if page.Sides = append(page.Sides, side); first == nil {
				first = rows
			}
		}
	}
	if err := s.offer(ctx, &page, first); err != nil {
		return err
	}
	return s.sendPage(c, status, func(w io.Writer) error { return web.Compare(w, page) })
}

// parseSides reads a, b and any number of id, in that order.
func parseSides(raw string) (ids []string, search string, err error) {
	values, err := url.ParseQuery(raw)
	if err != nil {
		return nil, "", refuse(http.StatusBadRequest, "the query is malformed: %v; percent-encode its values", err)
	}
	for _, name := range []string{"a", "b", "id"} {
		for _, value := range values[name] {
			if wanted := text(new(string))(value); wanted != "" {
				return nil, "", badValue(name, value, wanted)
			}
			if value = strings.TrimSpace(value); value != "" {
				ids = append(ids, value)
			}
		}
		delete(values, name)
	}
	_, err = parseParameters(values.Encode(), map[string]setter{"q": text(&search), "a": nil, "b": nil, "id": nil})
	return ids, search, err
}

// sideRows finds a record, or else a setup, which may be followed by "@" and its publisher.
func (s *service) sideRows(ctx context.Context, id string) (rows []api.Listed, isSetup bool, err error) {
	record, err := s.record(ctx, id)
	if !errors.Is(err, store.ErrNotFound) {
		return []api.Listed{{Row: record.Row}}, false, err
	}
	rows, _, err = s.claimed(ctx, "setup", id, "")
	if setup, publisher, named := strings.Cut(id, "@"); err == nil && len(rows) == 0 && named {
		rows, _, err = s.claimed(ctx, "setup", setup, publisher)
	}
	return rows, true, err
}
