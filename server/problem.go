package server

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server/internal/postgres"
	"github.com/assaybench/assay/server/internal/store"
	"github.com/assaybench/assay/web"
)

// maxDetailRunes bounds a message, which may quote whatever was sent.
const maxDetailRunes = 1000

// A refusal is an error whose text is meant for the client.
type refusal struct {
	status int
	detail string
	fields []records.FieldError
}

func (r *refusal) Error() string { return r.detail }

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, detail: fmt.Sprintf(format, args...)}
}

func refuseFields(status int, fields records.Invalid) *refusal {
	return &refusal{status, fields.Error(), fields}
}

func refuseField(status int, pointer, format string, args ...any) *refusal {
	return refuseFields(status, records.Invalid{{Pointer: pointer, Detail: fmt.Sprintf(format, args...)}})
}

var ruleStatus = map[ledger.Cause]int{
	ledger.Conflict:  http.StatusConflict,
	ledger.Unknown:   http.StatusNotFound,
	ledger.NotOwner:  http.StatusForbidden,
	ledger.BadKey:    http.StatusUnauthorized,
	ledger.TakenDown: http.StatusGone,
}

// refusalFor is the one place where errors get their status. What it does not know stays in the log.
func refusalFor(err error, request *http.Request) *refusal {
	if r, ok := errors.AsType[*refusal](err); ok {
		return r
	}
	if invalid, ok := errors.AsType[records.Invalid](err); ok {
		return refuseFields(http.StatusUnprocessableEntity, invalid)
	}
	if syntax, ok := errors.AsType[*records.SyntaxError](err); ok {
		return refuse(http.StatusBadRequest, "the signed document is not valid JSON: %v", syntax)
	}
	if rule, ok := errors.AsType[*ledger.Refusal](err); ok {
		if rule.Pointer == "" {
			return refuse(ruleStatus[rule.Cause], "%s", rule.Detail)
		}
		return refuseField(ruleStatus[rule.Cause], rule.Pointer, "%s", rule.Detail)
	}
	if router, ok := errors.AsType[*echo.HTTPError](err); ok && router.Code < http.StatusInternalServerError {
		return refuse(router.Code, "this server has no %s %.200s; its API is described at /api/v1/openapi.json", request.Method, request.URL.Path)
	}
	switch {
	case errors.Is(err, signing.ErrBadSignature):
		return refuse(http.StatusUnauthorized, "%v", err)
	case errors.Is(err, store.ErrInvitation):
		return refuse(http.StatusForbidden, "%v", err)
	case errors.Is(err, errNoLogKey):
		return refuse(http.StatusServiceUnavailable, "%v; its operator must give it the key with --log-key, or run `assay admin replace-log-key` if that is lost", errNoLogKey)
	case errors.Is(err, store.ErrDiverged):
		return refuse(http.StatusServiceUnavailable, "%v, so this server signs nothing more; its operator must restore the database", store.ErrDiverged)
	case errors.Is(err, errBusy), request.Context().Err() != nil && !store.Unavailable(err):
		return refuse(http.StatusServiceUnavailable, "%v", errBusy)
	case store.DiskFull(err), errors.Is(err, postgres.ErrNoRoom):
		return refuse(http.StatusServiceUnavailable, "the server's disk is full; tell its operator, and try again when there is room")
	case store.Unavailable(err):
		return refuse(http.StatusServiceUnavailable, "the server's database is not available; try again in a moment")
	}
	return refuse(http.StatusInternalServerError, "the server failed; its operator will find the cause in its log")
}

// fail answers with a problem on the API's routes, and with a page on all others.
func (s *service) fail(err error, c echo.Context) {
	if c.Response().Committed {
		return // the client went away, or read too slowly
	}
	request := c.Request()
	r := refusalFor(err, request)
	detail := api.Line(r.detail, maxDetailRunes)
	switch {
	case r.status >= http.StatusInternalServerError:
		s.log.Error("request failed", "method", request.Method, "route", c.Path(), "status", r.status, "error", err)
	case request.Method == http.MethodPost:
		s.log.Info("request refused", "route", c.Path(), "status", r.status, "detail", detail)
	}

	header := c.Response().Header()
	header.Set(echo.HeaderCacheControl, cacheNever) // a record or tile that is absent now may be here in a moment
	header.Del("ETag")
	header.Del(echo.HeaderContentDisposition)
	header.Del(echo.HeaderContentType)
	switch r.status {
	case http.StatusUnauthorized:
		header.Set(echo.HeaderWWWAuthenticate, "Sigstore")
	case http.StatusServiceUnavailable:
		header.Set(echo.HeaderRetryAfter, "5")
	}
	if request.Method == http.MethodPost {
		// Or net/http would wait for the rest of the body before it sent the refusal.
		header.Set(echo.HeaderConnection, "close")
	}

	var body bytes.Buffer
	mediaType := api.ProblemType
	if isAPI(request.URL.Path) {
		problem := api.Problem{Type: "about:blank", Title: http.StatusText(r.status), Status: r.status, Detail: detail}
		for _, f := range r.fields {
			problem.Errors = append(problem.Errors, records.FieldError{Pointer: f.Pointer, Detail: api.Line(f.Detail, maxDetailRunes)})
		}
		err = json.MarshalWrite(&body, problem, jsontext.AllowInvalidUTF8(true))
	} else {
		mediaType, err = asPage(c), web.Problem(s.brand.On(&body), r.status, detail)
	}
	if err != nil {
		s.log.Error("cannot write a refusal", "error", err)
	}
	_ = s.send(c, r.status, mediaType, body.Bytes()) // nobody is left to tell
}

func isAPI(path string) bool {
	return strings.HasPrefix(path, "/api/") || strings.HasPrefix(path, "/log/") || path == "/healthz" || path == "/readyz" || path == metricsPath
}
