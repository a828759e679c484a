// Package client signs records, publishes them to an Assay server, and verifies what a server holds.
// It believes nothing from a server that it can check for itself.
package client

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/pins"
)

// A Client talks to one server. It is safe for concurrent use.
type Client struct {
	base  string // with no trailing slash
	shown string // the same without a user and password
	http  *http.Client
	stall time.Duration // how long a request may go without a byte moving

	patience [setbacks]time.Duration // how long one request may wait for each to pass
	answered *atomic.Bool            // something has, at this address

	sources *sync.Map // by digest, the imported files that the log has shown the server to hold

	pins   *pins.Store
	notify *func(message string) // a pointer, so that a Client can be compared
}

// New returns a client of the server at a base URL. It sends nothing.
func New(serverURL string) (*Client, error) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(serverURL), "/"))
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
		// Anything before an "@" may be a password.
		return nil, fmt.Errorf("%q is not a server's address; give one such as http://127.0.0.1:8417", serverURL[strings.LastIndex(serverURL, "@")+1:])
	}
	c := &Client{base: u.String(), stall: stallTimeout, sources: new(sync.Map), pins: new(pins.Store), notify: new(func(string) {}), http: &http.Client{
		// A redirect turns a POST into a GET, whose 200 would say nothing of what was sent.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	c.patience[throttled], c.answered = throttledPatience, new(atomic.Bool)
	u.User = nil
	c.shown = u.String()
	return c, nil
}

// URL is the server's base URL, with no trailing slash and no password.
func (c *Client) URL() string { return c.shown }

// isName reports whether a server's text is safe to print as someone's name.
func isName(text string) bool { return text != "" && text == api.Line(text, api.MaxFieldRunes) }
