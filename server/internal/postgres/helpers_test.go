package postgres

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/must"
)

// TestMain lets the test binary stand in for Assay: it serves the folder it is given until its input ends.
func TestMain(m *testing.M) {
	dir := os.Getenv("TEST_SERVE")
	if dir == "" {
		os.Exit(m.Run())
	}
	s, err := Start(context.Background(), dir, nil)
	if err == nil {
		fmt.Println(s.URL())
		_, _ = io.Copy(io.Discard, os.Stdin)
		err = s.Stop()
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// An assay is the test binary, serving a data folder.
type assay struct {
	*exec.Cmd
	input  io.Closer
	output *bufio.Reader
}

func newAssay(t *testing.T, dir string) *assay {
	t.Helper()
	a := &assay{Cmd: exec.Command(must.Get(os.Executable()))}
	a.Env = append(os.Environ(), "TEST_SERVE="+dir)
	a.Dir, a.Stderr = "/", os.Stderr
	a.input, a.output = must.Get(a.StdinPipe()), bufio.NewReader(must.Get(a.StdoutPipe()))
	t.Cleanup(func() {
		a.input.Close()
		_ = a.Wait()
	})
	return a
}

// line is the URL, or else the error.
func (a *assay) line() string {
	line, _ := a.output.ReadString('\n')
	return strings.TrimSpace(line)
}

func (a *assay) stop(t *testing.T) {
	t.Helper()
	a.input.Close()
	if said, err := a.line(), a.Wait(); err != nil {
		t.Fatalf("stopping: %v: %s", err, said)
	}
}

func start(t *testing.T, dir string) *Server {
	t.Helper()
	s, err := Start(t.Context(), dir, nil)
	must.OK(t, err)
	t.Cleanup(func() { _ = s.Stop() })
	return s
}

// ask runs statements on a new connection, and returns the last value of the last one.
func ask(t *testing.T, url, sql string) (value string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		t.Fatalf("connecting to %q: %v", url, err)
	}
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	must.OK(t, err)
	for _, row := range results[len(results)-1].Rows {
		value = string(row[0])
	}
	return value
}

func expect(t *testing.T, url, sql, want string) {
	t.Helper()
	if got := ask(t, url, sql); got != want {
		t.Errorf("%s: got %q, want %q", sql, got, want)
	}
}

// refused checks that Start fails with one line that holds all of the given parts.
func refused(t *testing.T, dir string, parts ...string) {
	t.Helper()
	s, err := Start(t.Context(), dir, nil)
	if err == nil {
		t.Fatalf("Start succeeded (Stop: %v), want an error with %q", s.Stop(), parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %q, want one line with %q", err, part)
		}
	}
}

// openTemp is a temporary folder with a short path that every user can reach.
func openTemp(t *testing.T) string {
	dir := must.Get(os.MkdirTemp("/tmp", "pg"))
	t.Cleanup(func() { os.RemoveAll(dir) })
	must.OK(t, os.Chmod(dir, 0o755))
	return dir
}

func tagOf(dir string) string {
	return string(must.Get(os.ReadFile(filepath.Join(dir, "postgres.alive"))))
}

func kill(t *testing.T, pid int, sig syscall.Signal) {
	t.Helper()
	if pid <= 1 {
		t.Fatalf("no process to signal: %d", pid)
	}
	must.OK(t, syscall.Kill(pid, sig))
}

func eventually(t *testing.T, what string, ok func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !ok(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
