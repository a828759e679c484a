package hub

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// ErrUnreachable marks a hub that does not answer or refuses service, as opposed to a model that it lacks.
var ErrUnreachable = errors.New("cannot reach the model hub")

const (
	answerTimeout = 20 * time.Second
	maxAnswer     = 32 << 20
	maxRedirects  = 10
)

// A client is the hub's address and the user's token, which may be empty.
type client struct {
	endpoint *url.URL
	token    string
}

func newClient() (*client, error) {
	if slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv("HF_HUB_OFFLINE"))) {
		return nil, fmt.Errorf("%w: HF_HUB_OFFLINE is set; unset it, or carry the model here with `assay fetch`", ErrUnreachable)
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"))
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("HF_ENDPOINT is not an address; set it to one like https://huggingface.co")
	}
	token := strings.TrimSpace(os.Getenv("HF_TOKEN"))
	if token == "" {
		saved, _ := os.ReadFile(ExpandHome(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home(), "token"))))
		token = strings.TrimSpace(string(saved))
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, errors.New("the Hugging Face token has spaces or unprintable characters; set HF_TOKEN again")
	}
	return &client{endpoint, token}, nil
}

var nextLink = regexp.MustCompile(`<[^>?]*\?([^>]*)>;\s*rel="next"`)

// get decodes one answer, and returns the address of its next page if it has one.
func (c *client) get(ctx context.Context, address string, v any) (next string, err error) {
	resp, body, err := c.ask(ctx, http.MethodGet, address)
	if err != nil {
		return "", err
	}
	if json.Unmarshal(body, v) != nil {
		return "", c.unreachable("did not answer as a model hub does")
	}
	// Only the query is taken: a mirror passes on links that name the hub behind it.
	if m := nextLink.FindStringSubmatch(resp.header.Get("Link")); m != nil {
		base, _, _ := strings.Cut(address, "?")
		next = base + "?" + m[1]
	}
	return next, nil
}

type answer struct {
	header    http.Header
	elsewhere string // where a HEAD request was sent on to, if that is another host
}

// ask makes a request of the hub. The token goes to the hub's own origin and no other:
// left alone, net/http would also send it to subdomains and other ports.
func (c *client) ask(ctx context.Context, method, address string) (answer, []byte, error) {
	var a answer
	req, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return a, nil, c.unreachable("gave an invalid link")
	}
	req.Header = c.header()
	web := http.Client{Timeout: answerTimeout, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		switch {
		case len(via) == maxRedirects:
			return errors.New("too many redirects")
		case next.URL.Scheme == c.endpoint.Scheme && next.URL.Host == c.endpoint.Host:
		case method == http.MethodHead:
			a.elsewhere = next.URL.String()
			return http.ErrUseLastResponse
		default:
			next.Header.Del("Authorization")
		}
		return nil
	}}
	resp, err := web.Do(req)
	if err != nil {
		return a, nil, c.silence(ctx, err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK && a.elsewhere == "" {
		return a, nil, c.refusal(resp.StatusCode, resp.Header.Get("X-Error-Code"))
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return a, nil, c.silence(ctx, err)
	}
	a.header = resp.Header
	return a, body, nil
}

func (c *client) url(parts ...string) string {
	u := *c.endpoint
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/")+"/"+strings.Join(parts, "/"), ""
	return u.String()
}

func (c *client) header() http.Header {
	h := http.Header{"User-Agent": {"assay"}}
	if c.token != "" {
		h.Set("Authorization", "Bearer "+c.token)
	}
	return h
}

var errGated = errors.New("the repository is gated; accept its terms on Hugging Face and set HF_TOKEN")

// refusal explains a status. It repeats none of the server's words, which could quote the token.
func (c *client) refusal(status int, code string) error {
	switch {
	case code == "GatedRepo":
		return errGated
	case code == "RevisionNotFound":
		return errors.New("no such revision; check the branch, tag or commit after the @")
	case status == http.StatusUnauthorized && c.token != "":
		return fmt.Errorf("%s refused the token; check HF_TOKEN or log in again", c.endpoint.Host)
	// The hub answers a stranger alike whether a repository is private or absent.
	case status == http.StatusUnauthorized, status == http.StatusNotFound:
		return fmt.Errorf("no such file here and no such model on %s; check the name, or set HF_TOKEN if it is private", c.endpoint.Host)
	}
	return c.unreachable(strings.TrimSpace(fmt.Sprintf("answered %d %s", status, http.StatusText(status))))
}

func (c *client) silence(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the address, which may hold a credential
	}
	return c.unreachable(fmt.Sprintf("did not answer (%v)", err))
}

func (c *client) unreachable(what string) error {
	return fmt.Errorf("%w: %s %s; check the network or HF_ENDPOINT, or carry the model here with `assay fetch`", ErrUnreachable, c.endpoint.Host, what)
}
