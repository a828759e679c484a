// Package faulttest kills servers and Postgres under publishers' feet, and then holds the site to every receipt that it gave.
package faulttest

import (
	"bufio"
	"context"
	"crypto/elliptic"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server"
	"github.com/assaybench/assay/server/internal/postgres"
)

// With these set, the test's program is a server.
const (
	databaseVariable = "ASSAY_TEST_DATABASE"
	logKeyVariable   = "ASSAY_TEST_LOG_KEY"
)

func TestMain(m *testing.M) {
	database := os.Getenv(databaseVariable)
	if database == "" {
		m.Run()
		return
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))
	s := must.Get(server.Start(context.Background(), server.Config{DatabaseURL: database, LogKeyFile: os.Getenv(logKeyVariable), Listen: "127.0.0.1:0", Logger: logger}))
	fmt.Println(s.URL())
	log.Fatal(s.Wait(context.Background()))
}

// eventually gives up only where the machine's load cannot be the cause.
func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) || t.Failed() {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// A cluster is a Postgres of one test's own, with fsync on.
type cluster struct {
	*postgres.Server
	t   *testing.T
	dir string
}

func newCluster(t *testing.T) *cluster {
	// Short, so that the socket is in it, and so at the same address after a restart.
	c := &cluster{t: t, dir: must.Get(os.MkdirTemp("/tmp", "assay-fault-"))}
	t.Cleanup(func() {
		if c.Server != nil {
			_ = c.Stop() // it may have been killed
		}
		must.OK(t, os.RemoveAll(c.dir))
	})
	return c
}

func (c *cluster) start() *cluster {
	c.Server = must.Get(postgres.Start(c.t.Context(), c.dir, nil))
	return c
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, "postgres", name) }

func (c *cluster) socket() string { return must.Get(url.Parse(c.URL())).Query().Get("host") }

func (c *cluster) kill() {
	postmaster, _, _ := strings.Cut(string(must.Get(os.ReadFile(c.path("postmaster.pid")))), "\n")
	must.OK(c.t, syscall.Kill(must.Get(strconv.Atoi(postmaster)), syscall.SIGKILL))
	<-c.Done()
	_ = c.Stop() // which says that it was killed
}

// A site is two servers, each a process, that take requests in turn at one address.
type site struct {
	t         *testing.T
	url       string
	config    server.Config
	processes [2]*child.Process
	addresses [2]atomic.Pointer[url.URL]
	log       *os.File // of both
}

func newSite(t *testing.T, databaseURL string) *site {
	dir := t.TempDir()
	s := &site{t: t, config: server.Config{DatabaseURL: databaseURL, LogKeyFile: filepath.Join(dir, "log.key")}, log: must.Get(os.Create(filepath.Join(dir, "log")))}
	// Together, so that they race to make the tables and the log's key.
	first, second := s.launch(0), s.launch(1)
	first()
	second()

	var turn atomic.Uint32
	front := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:  func(r *httputil.ProxyRequest) { r.SetURL(s.addresses[turn.Add(1)%2].Load()) },
		ErrorLog: log.New(io.Discard, "", 0),
	})
	s.url = front.URL
	t.Cleanup(func() {
		front.Close()
		for _, p := range s.processes {
			p.Stop(0)
		}
		for line := range strings.Lines(string(must.Get(os.ReadFile(s.log.Name())))) {
			if !strings.Contains(line, "status=503") {
				t.Errorf("a server logged more than an outage: %s", line)
			}
		}
		must.OK(t, s.log.Close())
	})
	return s
}

// launch starts a server, and returns a function that waits until it serves.
func (s *site) launch(i int) (await func()) {
	read, write, err := os.Pipe()
	must.OK(s.t, err)
	defer write.Close()
	cmd := exec.Command(must.Get(os.Executable()))
	cmd.Env = append(os.Environ(), databaseVariable+"="+s.config.DatabaseURL, logKeyVariable+"="+s.config.LogKeyFile)
	cmd.Stdout, cmd.Stderr = write, s.log
	s.processes[i] = must.Get(child.Start(cmd, syscall.SIGKILL))
	return func() {
		defer read.Close()
		line, err := bufio.NewReader(read).ReadString('\n')
		if err != nil {
			s.t.Fatalf("a server did not start:\n%s", must.Get(os.ReadFile(s.log.Name())))
		}
		s.addresses[i].Store(must.Get(url.Parse(strings.TrimSpace(line))))
	}
}

func (s *site) kill(i int) {
	// Another test's server may take the port that this one leaves. Nothing listens on port 0.
	s.addresses[i].Store(&url.URL{Scheme: "http", Host: "127.0.0.1:0"})
	s.processes[i].Stop(0)
}

// ready asks each server itself.
func (s *site) ready() (statuses [2]int) {
	for i := range statuses {
		reply, err := http.Get(s.addresses[i].Load().String() + "/readyz")
		must.OK(s.t, err)
		reply.Body.Close()
		statuses[i] = reply.StatusCode
	}
	return statuses
}

func (s *site) join(publisher string) *signing.Key {
	private, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	key := must.Get(signing.ParseKey(must.Get(private, err), ""))
	admin := must.Get(server.OpenAdmin(s.t.Context(), s.config))
	defer admin.Close()
	must.Get(must.Get(client.New(s.url)).Enrol(s.t.Context(), key, must.Get(admin.Invite(s.t.Context(), publisher, time.Hour))))
	return key
}
