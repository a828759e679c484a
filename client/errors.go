package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
)

// A Problem is a server's refusal. Its texts are the server's, each made into one printable line.
type Problem struct {
	Status int
	Detail string
	Errors []records.FieldError
}

func (p *Problem) Error() string {
	return fmt.Sprintf("%s (HTTP %d)", cmp.Or(p.Detail, http.StatusText(p.Status)), p.Status)
}

// A foreignError is a refusal that is not a [Problem]: a proxy's, or a page.
type foreignError struct {
	status int
	error
}

// statusOf is the HTTP status of any refusal, and otherwise 0.
func statusOf(err error) int {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p.Status
	}
	foreign, _ := errors.AsType[foreignError](err)
	return foreign.status
}

func isNotFound(err error) bool {
	p, ok := errors.AsType[*Problem](err)
	return ok && p.Status == http.StatusNotFound
}

func (c *Client) notAssay(format string, args ...any) error {
	return fmt.Errorf("%s does not answer as an Assay server: %s; check the address, and any proxy on the way", c.shown, fmt.Sprintf(format, args...))
}

// An untruth is something served that is provably wrong, as opposed to a request that failed.
type untruth struct{ error }

func (u untruth) Unwrap() error { return u.error }

func (c *Client) untrue(format string, args ...any) error {
	return fmt.Errorf("%s cannot be believed: %w; tell its operator", c.shown, untruth{fmt.Errorf(format, args...)})
}

func untruef(format string, args ...any) error { return untruth{fmt.Errorf(format, args...)} }

type oneLine struct{ error }

func (e oneLine) Error() string { return api.Line(e.error.Error(), maxTextRunes) }
func (e oneLine) Unwrap() error { return e.error }
