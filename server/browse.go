package server

import (
	"bytes"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/web"
)

// maxCharted is how many of the newest matches the list's chart draws on. Loading and drawing them is most of the page's time.
const maxCharted = 200

func (s *service) browseRoutes(get router) {
	get("/", s.browsePage)
	get("/setups/:id", s.setupPage)
}

func (s *service) browsePage(c echo.Context) error {
	ctx := c.Request().Context()
	query, given, err := parseQuery(c.Request().URL.RawQuery, map[string]setter{"chart": text(new(string))})
	if err != nil {
		return err
	}
	cat, err := s.store.Catalogue(ctx)
	if err != nil {
		return err
	}
	page := web.BrowsePage{Query: given, Facets: cat.Facets(query)}
	// The chart stays as it is while a reader sorts and pages.
	if page.Listing, page.Charted, err = cat.ListWithNewest(ctx, query, maxCharted); err != nil {
		return err
	}
	return s.sendPage(c, http.StatusOK, func(w io.Writer) error { return web.Browse(w, page) })
}

func (s *service) setupPage(c echo.Context) error {
	setup, err := s.findSetup(c)
	if err != nil {
		return err
	}
	return s.sendPage(c, http.StatusOK, func(w io.Writer) error { return web.Setup(w, web.SetupPage{Setup: setup}) })
}

var linkTag = regexp.MustCompile(`^(utm_[a-z_]+|fbclid|gclid|msclkid|mc_[ce]id|ref)=`)

// untagged drops what other sites add to a link to a page, which would else be refused as an unknown parameter.
func untagged(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if address := c.Request().URL; !strings.HasPrefix(c.Path(), "/api/") {
			address.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(address.RawQuery, "&"), linkTag.MatchString), "&")
		}
		return next(c)
	}
}

// sendPage replies with the page that write makes.
func (s *service) sendPage(c echo.Context, status int, write func(io.Writer) error) error {
	var body bytes.Buffer
	if err := write(s.brand.On(&body)); err != nil {
		return err
	}
	return s.send(c, status, asPage(c), body.Bytes())
}
