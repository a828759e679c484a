package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/server/internal/pgtest"
	"github.com/assaybench/assay/server/internal/postgres"
)

func TestPortIsBoundBeforeAnythingElse(t *testing.T) {
	taken := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	dir := filepath.Join(t.TempDir(), "data")
	_, err := Start(t.Context(), Config{DataDir: dir, Listen: taken.Addr().String()})
	if wantError(t, err, taken.Addr().String(), "--listen"); !errors.Is(err, syscall.EADDRINUSE) {
		t.Errorf("%v is not EADDRINUSE", err)
	}
	_, err = Start(t.Context(), Config{DataDir: dir, Listen: "8417"})
	wantError(t, err, `"8417"`, "--listen")
	_, err = Start(t.Context(), Config{DataDir: dir, Listen: "127.0.0.1:0", MetricsListen: taken.Addr().String()})
	wantError(t, err, taken.Addr().String(), "--metrics-listen")
	if _, err := os.Stat(dir); err == nil {
		t.Error("a server that could not listen made its data folder")
	}
}

func TestMetricsAtTheirOwnAddressLeaveTheSite(t *testing.T) {
	log := must.Get(os.Create(filepath.Join(t.TempDir(), "log")))
	defer log.Close()
	s := start(t, Config{DatabaseURL: pgtest.URL(pgtest.Migrated(t)), MetricsListen: "127.0.0.1:0", Logger: slog.New(slog.NewTextHandler(log, nil))})
	operators := string(regexp.MustCompile(`url=(\S+)/metrics`).FindSubmatch(must.Get(os.ReadFile(log.Name())))[1])
	for _, url := range []string{s.url + "/metrics", operators + "/api/v1/records"} {
		response, err := http.Get(url)
		must.OK(t, err)
		if response.Body.Close(); response.StatusCode != http.StatusNotFound {
			t.Errorf("%s: %s", url, response.Status)
		}
	}
	(&site{url: operators}).get(t, "/metrics").want(t, http.StatusOK, "assay_database_up 1\n", `status="404"} 1`)

	must.OK(t, s.server.Close())
	if conn, err := net.Dial("tcp", strings.TrimPrefix(operators, "http://")); err == nil {
		conn.Close()
		t.Error("the metrics outlived the server")
	}
}

// One test, since each new data folder costs an initdb.
func TestLifeOfADataFolder(t *testing.T) {
	t.Setenv("ASSAY_HOME", t.TempDir())
	dir := filepath.Join(os.Getenv("ASSAY_HOME"), "server")
	wantStopped := func() {
		t.Helper()
		if _, running := postgres.Running(dir); running {
			t.Fatal("Postgres is still running")
		}
	}

	// Before any server, two operators at once: the one who started Postgres keeps it up for the other.
	var progress bytes.Buffer
	first := must.Get(OpenAdmin(t.Context(), Config{Progress: &progress}))
	wantText(t, progress.String(), "new database", dir, "--data")
	progress.Reset()
	second := must.Get(OpenAdmin(t.Context(), Config{Progress: &progress}))
	closed := make(chan error)
	go func() { closed <- first.Close() }()
	token := must.Get(second.Invite(t.Context(), "Lab", time.Hour))
	must.OK(t, errors.Join(second.Close(), <-closed))
	wantStopped()

	s := start(t, Config{Progress: &progress})
	if progress.Len() > 0 {
		t.Errorf("a database that exists was announced: %s", &progress)
	}
	key, r := newKey(), measured(t, 1, "Lab")
	s.join(t, key, token).want(t, http.StatusCreated)
	s.join(t, newKey(), s.invite(t, "Other")).want(t, http.StatusCreated)
	receipt, origin := s.publish(t, key, r), s.get(t, "/api/v1/server").body
	_, err := Start(t.Context(), Config{Listen: "127.0.0.1:0"})
	wantError(t, err, "in use")

	ended, end := context.WithCancel(t.Context())
	end()
	must.OK(t, errors.Join(s.server.Wait(ended), s.server.Close(), s.server.Close(), s.server.Wait(t.Context())))
	wantStopped()

	// After a restart, and again after Postgres is killed.
	for range 2 {
		s = start(t, Config{DataDir: dir})
		s.wantResolves(t, receipt.ID, receipt)
		s.get(t, "/api/v1/server").want(t, http.StatusOK, string(origin))
		s.submit(t, r.signed(key)...).want(t, http.StatusOK)

		pid, _, _ := strings.Cut(string(must.Get(os.ReadFile(filepath.Join(dir, "postgres", "postmaster.pid")))), "\n")
		must.OK(t, syscall.Kill(must.Get(strconv.Atoi(pid)), syscall.SIGKILL))
		wantError(t, s.server.Wait(t.Context()), "Postgres")
		wantError(t, s.server.Close(), "Postgres")
	}
}

func TestCloseLetsASubmissionFinish(t *testing.T) {
	s := newSite(t)
	mediaType, body := form(measured(t, 1, "Lab").signed(s.publisher(t, "Lab"))...)
	reader, writer := io.Pipe()
	request := must.Get(http.NewRequest(http.MethodPost, s.url+"/api/v1/records", reader))
	request.ContentLength = int64(body.Len())
	request.Header.Set("Content-Type", mediaType)
	request.Header.Set("Expect", "100-continue") // so that the body is read only once the handler wants it

	closing := make(chan struct{})
	s.server.site.RegisterOnShutdown(func() { close(closing) })
	go func() {
		_, _ = writer.Write(body.Next(1))
		go s.server.Close()
		<-closing
		_, err := body.WriteTo(writer)
		writer.CloseWithError(err)
	}()
	response, err := (&http.Transport{ExpectContinueTimeout: time.Minute}).RoundTrip(request)
	must.OK(t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusCreated {
		t.Errorf("status %d", response.StatusCode)
	}
}
