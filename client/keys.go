package client

import (
	"context"
	"fmt"
	"net/url"
	"strconv"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

// KeyInfo is an enrolled key.
type KeyInfo = api.KeyInfo

// Key returns the enrolled key that has a digest. Whose key it is, is the server's word.
func (c *Client) Key(ctx context.Context, digest string) (KeyInfo, error) {
	info, _, err := c.key(ctx, digest)
	return info, err
}

func (c *Client) key(ctx context.Context, digest string) (info KeyInfo, key *signing.PublicKey, err error) {
	if !records.IsDigest(digest) {
		return KeyInfo{}, nil, fmt.Errorf("%.70q is not a key's digest, which is 64 hex digits", digest)
	}
	if err := c.getJSON(ctx, "/api/v1/keys/"+digest, maxReplyBytes, &info); err != nil {
		return KeyInfo{}, nil, err
	}
	key, err = c.checkKey(info, digest)
	if err != nil {
		return KeyInfo{}, nil, err
	}
	return info, key, nil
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

// checkKey makes sure that a reply is about the key that was asked for, and names someone who can be shown.
func (c *Client) checkKey(info KeyInfo, digest string) (*signing.PublicKey, error) {
	key, err := signing.ParsePublicKey([]byte(info.PublicKey))
	switch {
	case err != nil || !isName(info.Publisher):
		return nil, c.notAssay("its reply is no enrolled key")
	case key.Digest() != digest || info.Digest != digest:
		return nil, c.untrue("it gave another key in place of %.12s", digest)
	}
	return key, nil
}
