package server

import (
	"context"
	"fmt"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"
)

// guard keeps a browser from running anything that a publisher wrote, and turns a panic into an error.
func guard(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		defer func() {
			if cause := recover(); cause == http.ErrAbortHandler { //nolint:errorlint // net/http wants this very value
				panic(cause)
			} else if cause != nil {
				err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		header := c.Response().Header()
		header.Set(echo.HeaderXContentTypeOptions, "nosniff")
		header.Set(echo.HeaderContentSecurityPolicy, "default-src 'none'; frame-ancestors 'none'")
		return next(c)
	}
}

// takesParameters are the API's reads that judge their own parameters.
var takesParameters = []string{
	"/api/v1/records", "/api/v1/records/:id/signature", "/api/v1/facets", "/api/v1/setups/:id", "/api/v1/capacity",
	"/api/v1/announcements", "/api/v1/events", "/api/v1/keys",
}

// noParameters refuses any parameter on the API's other routes, so that a mistyped one is never silently ignored.
func noParameters(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if strings.HasPrefix(c.Path(), "/api/") && (!isRead(c.Request().Method) || !slices.Contains(takesParameters, c.Path())) {
			if _, err := parseParameters(c.Request().URL.RawQuery, nil); err != nil {
				return err
			}
		}
		return next(c)
	}
}

// timeLimit is for requests with no body. The others begin their own when the body has arrived.
func timeLimit(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request := c.Request()
		ctx, cancel := context.WithTimeout(request.Context(), workTimeout)
		defer cancel()
		c.SetRequest(request.WithContext(ctx))
		defer c.SetRequest(request)
		return next(c)
	}
}

func isRead(method string) bool { return method == http.MethodGet || method == http.MethodHead }

// shareReads lets any site's scripts read the API, which has no cookies and nothing private.
func shareReads(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		request, header := c.Request(), c.Response().Header()
		preflight := request.Method == http.MethodOptions && isRead(request.Header.Get(echo.HeaderAccessControlRequestMethod))
		if !isAPI(request.URL.Path) || request.URL.Path == metricsPath || !isRead(request.Method) && !preflight {
			return next(c)
		}
		header.Set(echo.HeaderAccessControlAllowOrigin, "*")
		if !preflight {
			header.Set(echo.HeaderAccessControlExposeHeaders, "ETag, Retry-After, Content-Disposition")
			return next(c)
		}
		header.Set(echo.HeaderAccessControlAllowMethods, "GET, HEAD")
		header.Set(echo.HeaderAccessControlAllowHeaders, "*")
		header.Set(echo.HeaderAccessControlMaxAge, "86400")
		return c.NoContent(http.StatusNoContent)
	}
}
