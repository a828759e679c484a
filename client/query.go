package client

import (
	"context"
	"errors"
	"iter"
	"maps"
	"net/url"

	"github.com/assaybench/assay/internal/api"
)

const pageSize = "250"

// All of these are the server's word. [Client.Verify] checks a record.
type (
	// A Page is part of a list of records. Pass its Next, unless nil, as the parameter "cursor" for more.
	Page = api.Page
	// A Row is a record's line in a list.
	Row = api.Row
	// A Listing is a [Page] whose rows have their figures, rankings and findings.
	Listing = api.Listing
	// Listed is a row of a [Listing].
	Listed = api.Listed
	// Facets count records by the values that filters can take.
	Facets = api.Facets
	// A Setup is the grid of what one publisher has published under a setup's id.
	Setup = api.Setup
	// A History is a record with those that led to it and those that followed it, oldest first.
	History = api.History
	// Capacity sorts a server's setups into those that meet a load, miss it, and were not measured under it.
	Capacity = api.Capacity
	// Judged is one setup's verdict, with the record that it rests on.
	Judged = api.Judged
)

// List returns one page of the records that match a query, newest first.
func (c *Client) List(ctx context.Context, query url.Values) (Page, error) {
	var page Page
	if err := c.getJSON(ctx, "/api/v1/records?"+query.Encode(), maxListBytes, &page); err != nil {
		return Page{}, err
	}
	if page.Records == nil {
		return Page{}, c.notAssay("its reply is no list of records")
	}
	return page, nil
}

// Search returns one page of the records that match a query, which has the parameters of GET /api/v1/records.
func (c *Client) Search(ctx context.Context, query url.Values) (Listing, error) {
	var page Listing
	if err := c.getJSON(ctx, "/api/v1/records?"+query.Encode(), maxListBytes, &page); err != nil {
		return Listing{}, err
	}
	if page.Records == nil {
		return Listing{}, c.notAssay("its reply is no list of records")
	}
	return page, nil
}

// Records yields every record that matches a query, a page at a time. An error is the last thing that it yields.
func (c *Client) Records(ctx context.Context, query url.Values) iter.Seq2[Listed, error] {
	return func(yield func(Listed, error) bool) {
		next := url.Values{"limit": {pageSize}}
		maps.Copy(next, query)
		for cursors := map[string]bool{}; ; {
			page, err := c.Search(ctx, next)
			if err == nil && page.Next != nil && (len(page.Records) == 0 || cursors[*page.Next]) {
				err = c.notAssay("its list of records has no end")
			}
			if err != nil {
				yield(Listed{}, err)
				return
			}
			for _, r := range page.Records {
				if !yield(r, nil) {
					return
				}
			}
			if page.Next == nil {
				return
			}
			next.Set("cursor", *page.Next)
			cursors[*page.Next] = true
		}
	}
}

// Facets counts the records that match a query, which has no parameters that sort or page.
func (c *Client) Facets(ctx context.Context, query url.Values) (Facets, error) {
	var facets Facets
	if err := c.getJSON(ctx, "/api/v1/facets?"+query.Encode(), maxListBytes, &facets); err != nil {
		return Facets{}, err
	}
	if facets.Facets == nil {
		return Facets{}, c.notAssay("its reply has no facets")
	}
	return facets, nil
}

// Setup returns the grid of one publisher's records of a setup, or for "" that of the first to have measured it.
func (c *Client) Setup(ctx context.Context, id, submittedBy string) (Setup, error) {
	if id == "" {
		return Setup{}, errors.New("the setup's id is empty; give the Setup of a row")
	}
	var setup Setup
	route := "/api/v1/setups/" + url.PathEscape(id) + "?" + url.Values{"submitted_by": {submittedBy}}.Encode()
	if err := c.getJSON(ctx, route, maxListBytes, &setup); err != nil {
		return Setup{}, err
	}
	if setup.ID != id {
		return Setup{}, c.notAssay("its reply is not that setup")
	}
	return setup, nil
}

// History returns, on the server's word, the history of the record with an id or a file's SHA-256.
func (c *Client) History(ctx context.Context, id string) (History, error) {
	if err := checkReference(id); err != nil {
		return History{}, err
	}
	var history History
	if err := c.getJSON(ctx, "/api/v1/records/"+id+"/history", maxListBytes, &history); err != nil {
		return History{}, err
	}
	if len(history.Records) == 0 {
		return History{}, c.notAssay("its reply is no history")
	}
	return history, nil
}

// Capacity asks which setups serve a load, and returns the server's word. The query has the
// parameters of GET /api/v1/capacity, of which "users" and "context" are required.
func (c *Client) Capacity(ctx context.Context, query url.Values) (Capacity, error) {
	var answer Capacity
	if err := c.getJSON(ctx, "/api/v1/capacity?"+query.Encode(), maxListBytes, &answer); err != nil {
		return Capacity{}, err
	}
	if answer.Meets == nil || answer.Misses == nil || answer.Unmeasured == nil {
		return Capacity{}, c.notAssay("its reply is no answer to the question")
	}
	return answer, nil
}
