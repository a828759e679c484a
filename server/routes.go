package server

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"runtime"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/semaphore"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/schemas"
	"github.com/assaybench/assay/server/internal/store"
	"github.com/assaybench/assay/web"
)

// A service answers requests. All that it knows is in the store or the log's key, so any number can share one.
type service struct {
	store   *store.Store
	notary  *notary
	intake  *intake
	log     *slog.Logger
	pace    pace
	traffic *traffic
	about   api.ServerInfo
	brand   *web.Brand
	// metricsApart leaves /metrics to [service.metricsRoutes].
	metricsApart bool

	uploads, downloads *semaphore.Weighted // bytes
	checks             *semaphore.Weighted // derivations
	rechecks           *semaphore.Weighted // those of them that readers may have, so that a crowd cannot keep publishers out
	exports            *semaphore.Weighted
}

func newService(s *store.Store, n *notary, log *slog.Logger) *service {
	checks := int64(min(runtime.GOMAXPROCS(0), maxChecks))
	return &service{
		store:     s,
		notary:    n,
		intake:    newIntake(s, n),
		log:       log,
		pace:      defaultPace,
		traffic:   newTraffic(),
		brand:     web.NewBrand(api.ServerInfo{}),
		exports:   semaphore.NewWeighted(maxExports),
		uploads:   semaphore.NewWeighted(uploadBudget),
		downloads: semaphore.NewWeighted(downloadBudget),
		checks:    semaphore.NewWeighted(checks),
		rechecks:  semaphore.NewWeighted(max(1, checks/2)),
	}
}

// A router adds a route for GET and HEAD.
type router func(path string, handler echo.HandlerFunc)

func (s *service) routes() *echo.Echo {
	e := echo.New()
	e.HTTPErrorHandler = s.fail
	e.Use(s.traffic.count, shareReads, guard)
	get := func(path string, handler echo.HandlerFunc) {
		e.Match([]string{http.MethodGet, http.MethodHead}, path, handler, untagged, noParameters, timeLimit)
	}

	e.POST("/api/v1/records", s.submit, noParameters)
	get("/api/v1/records", s.list)
	get("/api/v1/records/:id", s.detail)
	get("/api/v1/records/:id/record.json", s.recordFile)
	get("/api/v1/records/:id/signature", s.signature)
	get("/api/v1/records/:id/history", s.history)
	get("/api/v1/records/:id/proof", s.proof)
	get("/api/v1/records/:id/bundle.zip", s.archive)
	get("/api/v1/facets", s.facets)
	get("/api/v1/setups/:id", s.setup)
	get("/api/v1/artifacts/:sha256", s.artifact)
	e.POST("/api/v1/statements", s.statement, noParameters)
	get("/api/v1/statements/:sha256", s.statementFile)
	get("/api/v1/statements/:sha256/possession", s.possessionFile)
	get("/api/v1/announcements", s.announcements)
	get("/api/v1/announcements/:sha256", s.announcement)
	get("/api/v1/events", s.events)
	get("/api/v1/keys", s.keys)
	get("/api/v1/keys/:sha256", s.keyInfo)
	get("/api/v1/keys/:sha256/key.pem", s.keyFile)
	get("/api/v1/server", s.serverInfo)
	get("/api/v1/openapi.json", func(c echo.Context) error { return s.sendEmbedded(c, schemas.FS, "openapi.json") })
	get("/api", func(c echo.Context) error {
		return s.sendPage(c, http.StatusOK, func(w io.Writer) error { return web.API(w, visitedURL(c)) })
	})
	get("/log/key", s.logKey)
	get("/log/checkpoint", s.checkpoint)
	get("/log/tile/*", s.tile)
	get("/healthz", s.alive)
	get("/readyz", s.ready)
	if !s.metricsApart {
		get(metricsPath, s.metrics)
	}

	s.browseRoutes(get)
	s.recordRoutes(get)
	s.siteRoutes(get)
	s.compareRoutes(get)
	s.capacityRoutes(get)
	get("/static/*", func(c echo.Context) error { return s.sendEmbedded(c, web.Static, c.Param("*")) })
	return e
}

func (s *service) alive(c echo.Context) error {
	return s.send(c, http.StatusOK, echo.MIMETextPlainCharsetUTF8, []byte("ok\n"))
}

func (s *service) ready(c echo.Context) error {
	ctx, cancel := context.WithTimeout(c.Request().Context(), lookupTimeout)
	defer cancel()
	if err := s.store.Ping(ctx); err != nil {
		return err
	}
	return s.alive(c)
}
