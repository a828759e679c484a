package server

import (
	"io/fs"
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/records"
)

// Values of Cache-Control.
const (
	// cacheNever is for the log's present state, since a client takes a stale checkpoint for a log that has been rolled back.
	cacheNever = "no-store"
	// cacheChecked is the default. Even a file named by its hash can be taken down.
	cacheChecked = "no-cache"
	cacheForever = "public, max-age=31536000, immutable"
)

// visitedURL is the server's address in the visitor's word, so it is shown only to that visitor.
func visitedURL(c echo.Context) string {
	if c.Scheme() == "https" {
		return "https://" + c.Request().Host
	}
	return "http://" + c.Request().Host
}

// unmodified gives a reply its ETag, and reports whether the client has that version already.
func unmodified(c echo.Context, tag string) bool {
	header := c.Response().Header()
	header.Set("ETag", tag)
	if header.Get(echo.HeaderCacheControl) == "" {
		header.Set(echo.HeaderCacheControl, cacheChecked)
	}
	for held := range strings.SplitSeq(strings.Join(c.Request().Header.Values("If-None-Match"), ","), ",") {
		// A proxy that compresses makes a tag weak.
		if held = strings.TrimSpace(held); held == "*" || strings.TrimPrefix(held, "W/") == strings.TrimPrefix(tag, "W/") {
			return true
		}
	}
	return false
}

// send is how every reply but an export leaves: whole, with its length, and within the time that its size allows.
func (s *service) send(c echo.Context, status int, mediaType string, body []byte) error {
	deadline := time.Now().Add(s.pace.allows(int64(len(body))))
	if err := http.NewResponseController(c.Response().Writer).SetWriteDeadline(deadline); err != nil {
		return err
	}
	header := c.Response().Header()
	tagged := status == http.StatusOK && isRead(c.Request().Method) && header.Get(echo.HeaderCacheControl) != cacheNever
	if tagged && unmodified(c, `"`+records.Digest(body)+`"`) {
		return c.NoContent(http.StatusNotModified)
	}
	header.Set(echo.HeaderContentLength, strconv.Itoa(len(body)))
	return c.Blob(status, mediaType, body)
}

func (s *service) sendJSON(c echo.Context, status int, v any) error {
	body, err := json.Marshal(v, json.Deterministic(true))
	if err != nil {
		return err
	}
	return s.send(c, status, echo.MIMEApplicationJSON, append(body, '\n'))
}

func (s *service) sendEmbedded(c echo.Context, files fs.FS, name string) error {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return echo.ErrNotFound
	}
	return s.send(c, http.StatusOK, mime.TypeByExtension(path.Ext(name)), data)
}
