package client

import (
	"context"
	"net/url"
	"strconv"

	"github.com/assaybench/assay/internal/api"
)

// A History is a record with those that led to it and those that followed it, oldest first.
type History = api.History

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

// Keys returns, on the server's word, every key that was ever enrolled for a publisher, oldest first.
func (c *Client) Keys(ctx context.Context, publisher string) ([]KeyInfo, error) {
	keys := []KeyInfo{}
	for after := int64(-1); ; {
		var page api.Keys
		query := url.Values{"publisher": {publisher}, "after": {strconv.FormatInt(after, 10)}}
		if err := c.getJSON(ctx, "/api/v1/keys?"+query.Encode(), maxListBytes, &page); err != nil {
			return nil, err
		}
		for _, info := range page.Keys {
			if _, err := c.checkKey(info, info.Digest); err != nil {
				return nil, err
			}
		}
		if keys = append(keys, page.Keys...); page.Next == nil {
			return keys, nil
		} else if *page.Next <= after {
			return nil, c.notAssay("its list of keys has no end")
		}
		after = *page.Next
	}
}
