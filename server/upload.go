package server

import (
	"bufio"
	"errors"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/labstack/echo/v4"
)

// An upload is a multipart request, read one part at a time so that it can be refused early.
type upload struct {
	body   *meteredBody
	parts  *multipart.Reader
	limit  int64
	limits map[string]int64 // of the parts that it may have, by name
	usage  string           // says which those are
}

// openUpload reads nothing yet. The caller releases the body when it is done with the parts.
func (s *service) openUpload(c echo.Context, limit int64, limits map[string]int64, usage string) (*upload, error) {
	r := c.Request()
	mediaType, params, err := mime.ParseMediaType(r.Header.Get(echo.HeaderContentType))
	if err != nil || mediaType != echo.MIMEMultipartForm || params["boundary"] == "" {
		return nil, refuse(http.StatusBadRequest, "the request is not multipart/form-data; %s", usage)
	}
	if r.ContentLength > limit {
		return nil, tooLarge("the request", limit)
	}
	body := &meteredBody{
		ReadCloser: http.MaxBytesReader(c.Response().Writer, r.Body, limit),
		conn:       http.NewResponseController(c.Response().Writer),
		pace:       s.pace,
		budget:     s.uploads,
		began:      time.Now(),
	}
	buffered := bufio.NewReaderSize(body, 32<<10) // multipart alone would make a system call of every 4 KB
	return &upload{body, multipart.NewReader(buffered, params["boundary"]), limit, limits, usage}, nil
}

// next returns the next part, or the name "" after the last.
func (u *upload) next() (name string, data []byte, err error) {
	part, err := u.parts.NextRawPart()
	if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body that was cut short
		return "", nil, nil
	} else if err != nil {
		return "", nil, u.explain()
	}
	name = part.FormName()
	limit, known := u.limits[name]
	if !known {
		return "", nil, refuse(http.StatusBadRequest, "the request has a part named %.50q; %s", name, u.usage)
	}
	if data, err = io.ReadAll(io.LimitReader(part, limit+1)); err != nil {
		return "", nil, u.explain()
	}
	if int64(len(data)) > limit {
		return "", nil, tooLarge("the "+name, limit)
	}
	return name, data, nil
}

// until reads parts into got until it has the one named want. Only that and other may come, once each.
func (u *upload) until(got map[string][]byte, want, other string) error {
	for got[want] == nil {
		name, data, err := u.next()
		switch {
		case err != nil:
			return err
		case got[name] != nil:
			return refuse(http.StatusBadRequest, "the request has two parts named %s; %s", name, u.usage)
		case name != want && name != other:
			return refuse(http.StatusBadRequest, "the %s is missing or comes too late; %s", want, u.usage)
		}
		got[name] = data
	}
	return nil
}

// all reads every part, each of which may come once.
func (u *upload) all() (map[string][]byte, error) {
	for got := map[string][]byte{}; ; {
		name, data, err := u.next()
		switch {
		case err != nil || name == "":
			return got, err
		case got[name] != nil:
			return nil, refuse(http.StatusBadRequest, "the request has two parts named %s; %s", name, u.usage)
		}
		got[name] = data
	}
}

// explain says why reading failed. The body knows better than the multipart reader.
func (u *upload) explain() error {
	_, large := errors.AsType[*http.MaxBytesError](u.body.err)
	switch {
	case large:
		return tooLarge("the request", u.limit)
	case errors.Is(u.body.err, errBusy):
		return errBusy
	case errors.Is(u.body.err, os.ErrDeadlineExceeded):
		return refuse(http.StatusRequestTimeout, "the request stalled or came slower than %s a second; send it again from a faster connection",
			humanize.IBytes(uint64(u.body.pace.bytesPerSecond)))
	}
	return refuse(http.StatusBadRequest, "the multipart body is malformed or cut short; %s", u.usage)
}

func tooLarge(what string, limit int64) error {
	return refuse(http.StatusRequestEntityTooLarge, "%s is larger than the limit of %s", what, humanize.IBytes(uint64(limit)))
}
