package web

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/assaybench/assay/standard"
)

// address is how to name a record to the server. Only a recomputed record's id follows from its
// content; any other can be claimed twice.
func address(r Row) string {
	if r.Evidence == standard.Recomputed {
		return r.ID
	}
	return r.SHA256
}

func recordLink(r Row) string { return "/records/" + url.PathEscape(address(r)) }

func setupLink(id string) string { return linkTo("/setups/", id) }

func publishersSetup(id, publisher string) string {
	link := setupLink(id)
	if link == "" || publisher == "" {
		return link
	}
	return link + "?" + url.Values{"submitted_by": {publisher}}.Encode()
}

func experimentLink(id string) string { return linkTo("/experiments/", id) }

func publisherLink(name string) string { return linkTo("/publishers/", name) }

// linkTo is "" for an id that no address can hold. A foreign record's ids are any text.
func linkTo(prefix, id string) string {
	if id == "" || id == "." || id == ".." || len(id) > maxChoiceBytes {
		return ""
	}
	return prefix + url.PathEscape(id)
}

func entryLink(index int64) string { return fmt.Sprintf("/log?before=%d#entry-%d", index+1, index) }

func artifactLink(digest string) string { return "/api/v1/artifacts/" + digest }

func compareLink(ids []string) string {
	if len(ids) == 0 {
		return "/compare"
	}
	return "/compare?" + url.Values{"id": ids}.Encode()
}

// compareSetups names their publisher, since every lab that measures one setup has the same id for it.
func compareSetups(publisher string, setups ...string) string {
	var ids []string
	for _, id := range setups {
		ids = append(ids, join("@", id, publisher))
	}
	return compareLink(ids)
}

// listAddress is the first page of a query with one parameter changed, or removed by "".
func listAddress(query url.Values, parameter, value string) string {
	return strings.TrimSuffix("/?"+changed(query, parameter, value).Encode(), "?")
}

// changed is a query without its cursor and its empty parameters, after setting each pair of a name and a value.
func changed(query url.Values, pairs ...string) url.Values {
	next := url.Values{}
	for parameter := range query {
		if parameter != "cursor" {
			next.Set(parameter, query.Get(parameter))
		}
	}
	for pair := range slices.Chunk(pairs, 2) {
		next.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(next, func(_ string, values []string) bool { return values[0] == "" })
	return next
}
