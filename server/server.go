// Package server is the Assay server: an HTTP API and pages over Postgres. It publishes a record
// only after verifying its signature and deriving it again from its evidence.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/assaybench/assay/internal/dirs"
	"github.com/assaybench/assay/web"
)

// DefaultListen is the address of a server whose [Config] names none.
const DefaultListen = "127.0.0.1:8417"

// shutdownGrace is how long requests in progress get to finish.
const shutdownGrace = 10 * time.Second

// Config says where a server keeps its data and takes requests.
type Config struct {
	DataDir     string       // for embedded Postgres; by default the folder "server" in Assay's home
	DatabaseURL string       // a Postgres to use instead of the embedded one
	Listen      string       // host:port; port 0 takes any that is free
	Progress    io.Writer    // nil is silent
	Logger      *slog.Logger // nil is silent
	// LogKeyFile holds the log's private key, and is made if the log has none yet.
	// By default it is in DataDir, or that folder's default, and is named after the log's origin.
	LogKeyFile string
	// NamesFile has an operator's own groups of names, as docs/names.md describes. It is read at the start.
	NamesFile string

	TLSCertFile, TLSKeyFile string // in PEM; with them, the server speaks HTTPS
	RateLimit               int    // requests a second from each client that is not on loopback; 0 is no limit
	MetricsListen           string // host:port; with it, /metrics is there in plain HTTP, and not on the site
	TrustedProxies          string // the addresses or ranges whose X-Forwarded-For is believed, with commas between

	SiteName    string // on every page, in place of "Assay"
	Contact     string // the operator's email or web address
	DataLicence string // an SPDX identifier or a web address
}

func (c Config) withDefaults() (Config, error) {
	c.Listen = cmp.Or(c.Listen, DefaultListen)
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	if c.Progress == nil {
		c.Progress = io.Discard
	}
	if strings.Contains(c.LogKeyFile, "PRIVATE+KEY+") {
		return c, errors.New("--log-key and ASSAY_LOG_KEY take the path of a file; put the key in one")
	}
	var err error
	if c.DatabaseURL == "" {
		c.DataDir, err = c.dataDir()
	}
	return c, err
}

func (c Config) dataDir() (string, error) {
	if c.DataDir != "" {
		return c.DataDir, nil
	}
	home, err := dirs.Home()
	return filepath.Join(home, "server"), err
}

// A Server is serving in the background.
type Server struct {
	url     string
	db      *database
	site    *http.Server
	metrics *http.Server // nil unless they have an address of their own
	failed  chan error   // why serving ended, unless it was asked to

	closing  chan struct{}
	closed   sync.Once
	closeErr error
}

// Start binds the address, opens and migrates the database, and serves until [Server.Close].
// The context bounds only the start.
func Start(ctx context.Context, c Config) (*Server, error) {
	c, err := c.withDefaults()
	if err != nil {
		return nil, err
	}
	table, err := readNames(c.NamesFile)
	if err != nil {
		return nil, err
	}
	about, err := c.about()
	if err != nil {
		return nil, err
	}
	secure, err := c.tlsConfig()
	if err != nil {
		return nil, err
	}
	addressOf, err := clientAddress(c.TrustedProxies)
	if err != nil {
		return nil, err
	}
	// Before the database, because it fails at once, where Postgres may have to be installed.
	at, err := c.listen(ctx)
	if err != nil {
		return nil, err
	}
	db, err := openDatabase(ctx, c)
	if err == nil {
		err = db.keepCatalogue(ctx, c, table)
	}
	if err != nil {
		at.close()
		return nil, err
	}
	notary := newNotary(db.Store, c)
	if _, err := notary.ready(ctx); err != nil {
		fmt.Fprintf(c.Progress, "This server will serve reads and refuse writes: %v\n", err)
	}
	s := &Server{url: "http://" + reachable(at.site), db: db, failed: make(chan error, 2), closing: make(chan struct{})}
	if secure != nil {
		s.url, at.site = "https://"+reachable(at.site), tls.NewListener(at.site, secure)
	}
	service := newService(db.Store, notary, c.Logger)
	service.about, service.brand, service.metricsApart = about, web.NewBrand(about), at.metrics != nil
	routes := service.routes()
	if routes.IPExtractor = addressOf; c.RateLimit > 0 {
		routes.Use((&throttle{perSecond: c.RateLimit}).limit)
	}
	if db.embedded != nil {
		db.keepPostgres(c.Logger)
		routes.Use(mindDisk(c.DataDir))
	}
	s.site = s.serve(at.site, routes, c.Logger)
	if at.metrics != nil {
		s.metrics = s.serve(at.metrics, service.metricsRoutes(), c.Logger)
		c.Logger.Info("serving metrics", "url", "http://"+reachable(at.metrics)+metricsPath)
	}
	return s, nil
}

func (s *Server) serve(listener net.Listener, routes http.Handler, log *slog.Logger) *http.Server {
	server := &http.Server{
		Handler:           routes,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       defaultPace.grace,
		IdleTimeout:       idleTimeout,
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	}()
	return server
}

// URL is where this machine reaches the server, with no trailing slash.
func (s *Server) URL() string { return s.url }

// Wait returns nil when the context ends or the server is closed, and an error if serving or
// embedded Postgres fails first. A full disk is no failure: the server waits for room. Call [Server.Close] in either case.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-s.closing:
		return nil
	case err := <-s.failed:
		return fmt.Errorf("the server stopped taking requests: %w; start it again", err)
	case <-s.db.ended:
	}
	select {
	case <-s.closing:
		return nil
	default:
		return cmp.Or(s.db.embedded.Stop(), errors.New("the embedded Postgres was shut down from outside; start Assay again"))
	}
}

// Close lets requests in progress finish, then stops serving and stops embedded Postgres.
// It may be called again.
func (s *Server) Close() error {
	s.closed.Do(func() {
		close(s.closing)
		ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
		defer cancel()
		for _, server := range []*http.Server{s.site, s.metrics} {
			if server != nil && server.Shutdown(ctx) != nil {
				server.Close() // a submission that is cut off is stored whole or not at all
			}
		}
		s.closeErr = s.db.close()
	})
	return s.closeErr
}
