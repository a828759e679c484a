package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
)

const (
	maxReplyBytes = 1 << 20 // a receipt, a key or a problem
	maxListBytes  = 32 << 20
	maxTextRunes  = 1000
	maxFields     = 100

	// stallTimeout is longer than a server allows itself for checking a submission.
	stallTimeout = 3 * time.Minute
)

var errStalled = errors.New("it stopped responding")

// A part is one field of a multipart request.
type part struct {
	name string
	data []byte
}

func (c *Client) get(ctx context.Context, path string, limit int64) ([]byte, error) {
	_, body, err := c.do(ctx, http.MethodGet, path, "", nil, limit)
	return body, err
}

func (c *Client) getJSON(ctx context.Context, path string, limit int64, into any) error {
	body, err := c.get(ctx, path, limit)
	if err != nil {
		return err
	}
	return c.decode(body, into)
}

// post sends parts in order, and reports whether the server made something new of them.
func (c *Client) post(ctx context.Context, path string, parts []part, into any) (created bool, err error) {
	var form bytes.Buffer
	w := multipart.NewWriter(&form)
	for _, p := range parts {
		field, _ := w.CreateFormFile(p.name, p.name) // a buffer takes every write
		_, _ = field.Write(p.data)
	}
	w.Close()
	status, body, err := c.do(ctx, http.MethodPost, path, w.FormDataContentType(), form.Bytes(), maxReplyBytes)
	if err != nil {
		return false, err
	}
	return status == http.StatusCreated, c.decode(body, into)
}

func (c *Client) decode(body []byte, into any) error {
	if json.Unmarshal(body, into) != nil {
		return c.notAssay("its reply is not the JSON expected")
	}
	return nil
}

// once returns the whole body of a 200 or 201, and an error for anything else.
func (c *Client) once(ctx context.Context, method, path, mediaType string, payload []byte, limit int64) (status int, body []byte, err error) {
	// A limit on the whole exchange would end a large upload over a slow line. This one is on silence.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.stall, func() { cancel(errStalled) })
	defer silence.Stop()
	watch := func(r io.Reader) io.Reader { return &watched{r, func() { silence.Reset(c.stall) }} }

	request, err := http.NewRequestWithContext(ctx, method, c.base+path, nil)
	if err != nil {
		return 0, nil, c.unreachable(ctx, err)
	}
	if payload != nil {
		request.Header.Set("Content-Type", mediaType)
		request.Header["Idempotency-Key"] = nil // not sent: it lets net/http retry on a connection that had closed
		request.ContentLength = int64(len(payload))
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(watch(bytes.NewReader(payload))), nil }
		request.Body, _ = request.GetBody()
	}
	reply, err := c.http.Do(request)
	if err != nil {
		return 0, nil, passing{error: c.unreachable(ctx, err), setback: cutOff}
	}
	defer reply.Body.Close()
	c.answered.Store(true)

	if reply.StatusCode != http.StatusOK && reply.StatusCode != http.StatusCreated {
		return 0, nil, mayPass(reply, c.refusal(reply))
	}
	if body, err = io.ReadAll(io.LimitReader(watch(reply.Body), limit+1)); err != nil {
		return 0, nil, passing{error: fmt.Errorf("the reply from %s was cut short: %w; try again", c.shown, cause(ctx, err)), setback: cutOff}
	}
	if int64(len(body)) > limit {
		return 0, nil, c.notAssay("its reply is larger than the limit of %s", humanize.IBytes(uint64(limit)))
	}
	return reply.StatusCode, body, nil
}

// A watched reader tells of each read.
type watched struct {
	r     io.Reader
	moved func()
}

func (w *watched) Read(p []byte) (int, error) {
	defer w.moved()
	return w.r.Read(p)
}

func (c *Client) unreachable(ctx context.Context, err error) error {
	return fmt.Errorf("no answer from %s: %w; check the address, and that `assay serve` is running there", c.shown, cause(ctx, err))
}

// cause is a transport's error without the URL, and as one line: it can quote what the other end sent.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err
	}
	return oneLine{err}
}

// refusal is a [*Problem] if Assay refused, and otherwise says what stands in its place.
func (c *Client) refusal(reply *http.Response) error {
	status := reply.StatusCode
	mediaType, _, _ := mime.ParseMediaType(reply.Header.Get("Content-Type"))
	var wire api.Problem
	if status >= http.StatusBadRequest && mediaType == api.ProblemType && json.UnmarshalRead(io.LimitReader(reply.Body, maxReplyBytes), &wire) == nil {
		p := &Problem{Status: status, Detail: api.Line(wire.Detail, maxTextRunes)}
		for _, e := range wire.Errors[:min(len(wire.Errors), maxFields)] {
			p.Errors = append(p.Errors, records.FieldError{Pointer: api.Line(e.Pointer, maxTextRunes), Detail: api.Line(e.Detail, maxTextRunes)})
		}
		return p
	}
	switch target, err := reply.Location(); {
	case err == nil && status/100 == 3:
		return fmt.Errorf("%s redirects to %s; if that is the server, give its address instead", c.shown, api.Line(target.Scheme+"://"+target.Host, maxTextRunes))
	case status == http.StatusRequestEntityTooLarge:
		return fmt.Errorf("a proxy in front of %s refused the upload as too large (HTTP 413); ask its operator to allow %s",
			c.shown, humanize.IBytes(api.MaxSubmissionBytes))
	case status >= http.StatusBadGateway && status <= http.StatusGatewayTimeout:
		return fmt.Errorf("a proxy could not reach %s (HTTP %d); try again later", c.shown, status)
	}
	return foreignError{status, c.notAssay("it gave HTTP %d", status)}
}
