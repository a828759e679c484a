package postgres

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/shirou/gopsutil/v4/process"

	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/internal/must"
)

func TestKills(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "a name unfit for a socket")
	cluster := filepath.Join(dir, "postgres")
	s := start(t, dir)
	ask(t, s.URL(), "CREATE TABLE kept (name text)")
	must.OK(t, s.Stop())

	for name, strike := range map[string]func(t *testing.T, assay, postmaster int){
		"Assay": func(t *testing.T, assay, _ int) { kill(t, assay, syscall.SIGKILL) },
		"both": func(t *testing.T, assay, postmaster int) {
			kill(t, postmaster, syscall.SIGKILL)
			kill(t, assay, syscall.SIGKILL)
		},
		"Assay and its watchdog": func(t *testing.T, assay, postmaster int) {
			for _, p := range must.Get((&process.Process{Pid: int32(assay)}).Children()) {
				if int(p.Pid) != postmaster {
					kill(t, int(p.Pid), syscall.SIGKILL)
				}
			}
			kill(t, assay, syscall.SIGKILL)
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAssay(t, dir)
			must.OK(t, a.Start())
			url := a.line()
			ask(t, url, "INSERT INTO kept VALUES ('"+name+"')")
			backend := stuckBackend(t, url)
			old, tag := readPidFile(cluster), tagOf(dir)

			strike(t, a.Process.Pid, old.pid)
			expect(t, start(t, dir).URL(), "SELECT count(*) FROM kept WHERE name = '"+name+"'", "1")
			eventually(t, "the old server is gone", func() bool { return !child.Runs(backend) && len(tagged(tag)) == 0 })
			if exists(old.socket) {
				t.Errorf("%s is left", old.socket)
			}
		})
	}

	t.Run("Assay, with no start after", func(t *testing.T) {
		a := newAssay(t, dir)
		must.OK(t, a.Start())
		expect(t, a.line(), "SELECT 1", "1")
		kill(t, a.Process.Pid, syscall.SIGKILL)
		eventually(t, "Postgres follows", func() bool { return len(tagged(tagOf(dir))) == 0 })
		if _, ok := Running(dir); ok {
			t.Error("still Running")
		}
	})

	t.Run("Postgres, whose id is then reused", func(t *testing.T) {
		s := start(t, dir)
		ask(t, s.URL(), "INSERT INTO kept VALUES ('last')")
		backend := stuckBackend(t, s.URL())
		kill(t, s.proc.Pid(), syscall.SIGKILL)
		<-s.Done()
		if err := s.Stop(); err == nil || !strings.Contains(err.Error(), "killed") {
			t.Errorf("Stop: %v, want the cause of death", err)
		}
		eventually(t, "the backend is gone", func() bool { return !child.Runs(backend) })

		other := newAssay(t, t.TempDir())
		other.Path, other.Args = "/bin/cat", nil
		must.OK(t, other.Start())
		path := filepath.Join(cluster, "postmaster.pid")
		_, rest, _ := strings.Cut(string(must.Get(os.ReadFile(path))), "\n")
		must.OK(t, os.WriteFile(path, []byte(strconv.Itoa(other.Process.Pid)+"\n"+rest), 0o600))
		expect(t, start(t, dir).URL(), "SELECT count(*) FROM kept WHERE name = 'last'", "1")
		other.stop(t)
	})
}

// stuckBackend returns a backend that, like one deep in a query, does not notice that its server has died.
func stuckBackend(t *testing.T, url string) int {
	conn, err := pgx.Connect(t.Context(), url)
	must.OK(t, err)
	t.Cleanup(func() { conn.PgConn().Conn().Close() })
	pid := int(conn.PgConn().PID())
	kill(t, pid, syscall.SIGSTOP)
	return pid
}

func TestInterruptedCreation(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	draft := filepath.Join(dir, "postgres.draft")
	underWay := func() bool { return exists(filepath.Join(draft, "PG_VERSION")) }

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failure := make(chan error, 1)
	go func() {
		_, err := Start(ctx, dir, nil)
		failure <- err
	}()
	eventually(t, "initdb is under way", underWay)
	cancel()
	if err := <-failure; !errors.Is(err, context.Canceled) || exists(draft) || exists(filepath.Join(dir, "postgres")) {
		t.Fatalf("a cancelled Start gave %v and left %v", err, must.Get(os.ReadDir(dir)))
	}

	a := newAssay(t, dir)
	must.OK(t, a.Start())
	eventually(t, "initdb is under way", underWay)
	kill(t, a.Process.Pid, syscall.SIGKILL)
	expect(t, start(t, dir).URL(), "SELECT current_database()", "assay")
	if exists(draft) {
		t.Error("the draft is left")
	}
}
