package server

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"

	"github.com/assaybench/assay/internal/catalogue"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

const (
	metricsPath = "/metrics"
	// scrapeTimeout is well within Prometheus's default, so that a database that hangs is reported as down.
	scrapeTimeout = 3 * time.Second
)

// traffic counts one server's requests.
type traffic struct {
	registry *prometheus.Registry
	requests *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
}

func newTraffic() *traffic {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return &traffic{
		registry: registry,
		requests: promauto.With(registry).NewCounterVec(prometheus.CounterOpts{
			Name: "assay_http_requests_total", Help: "Requests answered.",
		}, []string{"method", "route", "status"}),
		seconds: promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{
			Name: "assay_http_request_duration_seconds", Help: "Time from a request's headers to the end of its reply.",
		}, []string{"method", "route"}),
	}
}

// count labels a request only with words of ours, so that no client can add to the series.
func (t *traffic) count(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		began, method, route := time.Now(), c.Request().Method, c.Path()
		if !isRead(method) && method != http.MethodPost {
			method = "other"
		}
		if route == "" {
			route = "other"
		}
		if err := next(c); err != nil {
			c.Error(err) // now, to learn its status
		}
		t.requests.WithLabelValues(method, route, strconv.Itoa(c.Response().Status)).Inc()
		t.seconds.WithLabelValues(method, route).Observe(time.Since(began).Seconds())
		return nil
	}
}

// metricsRoutes are all that is served at an address of the operator's own.
func (s *service) metricsRoutes() *echo.Echo {
	e := echo.New()
	e.Use(guard)
	e.Match([]string{http.MethodGet, http.MethodHead}, metricsPath, s.metrics)
	return e
}

func (s *service) metrics(c echo.Context) error {
	families, err := prometheus.Gatherers{s.traffic.registry, s.holdings(c.Request().Context())}.Gather()
	if err != nil {
		return err
	}
	var body bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&body, family); err != nil {
			return err
		}
	}
	c.Response().Header().Set(echo.HeaderCacheControl, cacheNever)
	return s.send(c, http.StatusOK, "text/plain; version=0.0.4; charset=utf-8", body.Bytes())
}

// holdings are the gauges of the database. While it is down, those that are unknown are absent.
func (s *service) holdings(ctx context.Context) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, value int64, labels prometheus.Labels) {
		promauto.With(registry).NewGauge(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}).Set(float64(value))
	}
	inUse, most := s.store.Connections()
	gauge("assay_database_connections_in_use", "Connections that requests hold.", inUse, nil)
	gauge("assay_database_connections_max", "The size of the pool, which the URL's pool_max_conns sets.", most, nil)

	ctx, cancel := context.WithTimeout(ctx, scrapeTimeout)
	defer cancel()
	const up, upHelp = "assay_database_up", "1 if the database answered."
	cat, err := s.store.Catalogue(ctx)
	if err != nil {
		gauge(up, upHelp, 0, nil)
		return registry
	}
	gauge(up, upHelp, 1, nil)
	gauge("assay_log_entries", "The size of the log.", s.store.Indexed().LogSize, nil)
	gauge("assay_records_pending", "Records whose figures and findings are yet to be read.", int64(cat.Pending()), nil)
	for _, state := range []string{ledger.Current, ledger.Superseded, ledger.Withdrawn} {
		for _, evidence := range []string{standard.Recomputed, standard.Reported, standard.Unavailable} {
			labels := prometheus.Labels{"state": state, "evidence": evidence}
			gauge("assay_records", "Record files.", int64(cat.Count(catalogue.Query{Filters: labels})), labels)
		}
	}
	return registry
}
