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
	"syscall"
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
	url    string
	db     *database
	http   *http.Server
	failed chan error // why serving ended, unless it was asked to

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
	listener, err := listen(ctx, c.Listen)
	if err != nil {
		return nil, err
	}
	db, err := openDatabase(ctx, c)
	if err == nil {
		err = db.keepCatalogue(ctx, c, table)
	}
	if err != nil {
		listener.Close()
		return nil, err
	}
	notary := newNotary(db.Store, c)
	if _, err := notary.ready(ctx); err != nil {
		fmt.Fprintf(c.Progress, "This server will serve reads and refuse writes: %v\n", err)
	}
	s := &Server{url: "http://" + reachable(listener), db: db, failed: make(chan error, 1), closing: make(chan struct{})}
	if secure != nil {
		s.url, listener = "https://"+reachable(listener), tls.NewListener(listener, secure)
	}
	service := newService(db.Store, notary, c.Logger)
	service.about, service.brand = about, web.NewBrand(about)
	routes := service.routes()
	if routes.IPExtractor = addressOf; c.RateLimit > 0 {
		routes.Use((&throttle{perSecond: c.RateLimit}).limit)
	}
	if db.embedded != nil {
		db.keepPostgres(c.Logger)
		routes.Use(mindDisk(c.DataDir))
	}
	s.http = &http.Server{
		Handler:           routes,
		ErrorLog:          slog.NewLogLogger(c.Logger.Handler(), slog.LevelWarn),
		MaxHeaderBytes:    maxHeaderBytes,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       defaultPace.grace,
		IdleTimeout:       idleTimeout,
	}
	go func() {
		if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.failed <- err
		}
	}()
	return s, nil
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err == nil {
		return listener, nil
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("cannot listen on %s: %w; choose another port with --listen", address, syscall.EADDRINUSE)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		err = op.Err
	}
	return nil, fmt.Errorf("cannot listen on %q: %w; give --listen a host and port of this machine, such as %s", address, err, DefaultListen)
}

func reachable(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return address.String()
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
		if s.http.Shutdown(ctx) != nil {
			s.http.Close() // a submission that is cut off is stored whole or not at all
		}
		s.closeErr = s.db.close()
	})
	return s.closeErr
}
