package postgres

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	migratepgx "github.com/golang-migrate/migrate/v4/database/pgx/v5"

	"github.com/assaybench/assay/internal/must"
)

func TestLifecycle(t *testing.T) {
	for name, value := range map[string]string{
		"PGDATA": "/nowhere", "PGPORT": "1", "PGHOST": "/nowhere", "PGUSER": "x", "PGDATABASE": "x", "PGDATESTYLE": "bad",
		"PGSSLMODE": "verify-full", "PGSSLNEGOTIATION": "direct", "PGOPTIONS": "-c nonsense=1", "PGREQUIREAUTH": "scram-sha-256",
		"PGCHANNELBINDING": "require", "PGTARGETSESSIONATTRS": "standby", "PGTZ": "Asia/Tokyo",
		"LC_ALL": "xx_XX.ISO-8859-1", "TZ": "Asia/Tokyo",
	} {
		t.Setenv(name, value)
	}
	dir := filepath.Join(openTemp(t), "data")
	if _, ok := Running(dir); ok {
		t.Error("Running before Start")
	}
	s := start(t, dir)
	for sql, want := range map[string]string{
		"SELECT current_database()": "assay",
		"SHOW server_encoding":      "UTF8",
		"SHOW fsync":                "on",
		"SHOW listen_addresses":     "",
		"SHOW is_superuser":         "off",
		"SHOW TimeZone":             "UTC",
		"SELECT datcollate FROM pg_database WHERE datname = 'assay'": "C",
	} {
		expect(t, s.URL(), sql, want)
	}
	ask(t, s.URL(), "CREATE TABLE kept AS SELECT 'é' AS v")
	if mode := must.Get(os.Stat(s.socket)).Mode().Perm(); mode != 0o700 || filepath.Dir(s.socket) != dir {
		t.Errorf("the socket is in %s, of mode %v", s.socket, mode)
	}
	if url, ok := Running(dir); !ok || url != s.URL() {
		t.Errorf("Running = %q, %v, want %q", url, ok, s.URL())
	}

	if _, err := Start(t.Context(), dir, nil); !errors.Is(err, ErrInUse) {
		t.Errorf("second Start: %v, want ErrInUse", err)
	}

	// A copy has the live server's process id and tag in its files.
	ask(t, asSuperuser(s.URL()), "CHECKPOINT")
	copied := filepath.Join(t.TempDir(), "copy")
	must.OK(t, exec.Command("cp", "-R", dir, copied).Run())
	if _, ok := Running(copied); ok {
		t.Error("Running takes the original's server for the copy's")
	}
	expect(t, start(t, copied).URL(), "TABLE kept", "é")
	expect(t, s.URL(), "TABLE kept", "é")

	must.OK(t, s.Stop())
	must.OK(t, s.Stop())
	<-s.Done()
	if _, ok := Running(dir); ok || exists(s.socket) || len(tagged(tagOf(dir))) > 0 {
		t.Error("something is left after Stop")
	}
	expect(t, start(t, dir).URL(), "TABLE kept", "é")
}

func asSuperuser(url string) string { return strings.Replace(url, "assay@", "postgres@", 1) }

func TestOddPaths(t *testing.T) {
	t.Parallel()
	base := t.TempDir()
	dir := filepath.Join(base, `a b, 'c' "d" 100%25 $HOME \ é日本`, strings.Repeat("long", 50), "-data ")
	for _, next := range []string{filepath.Join(base, strings.Repeat("x", 120)), filepath.Join(openTemp(t), "a,b"), filepath.Join(base, "end")} {
		s := start(t, dir)
		driver, err := new(migratepgx.Postgres).Open(strings.Replace(s.URL(), "postgres:", "pgx5:", 1))
		must.OK(t, err)
		must.OK(t, driver.Close())
		if url, ok := Running(dir); ok {
			expect(t, url, "SELECT count(*) FROM schema_migrations", "0")
		} else {
			t.Errorf("not Running in %s", dir)
		}
		if mode := must.Get(os.Stat(s.socket)).Mode().Perm(); mode != 0o700 {
			t.Errorf("the socket's folder has mode %v", mode)
		}
		must.OK(t, s.Stop())
		if exists(s.socket) {
			t.Errorf("%s is left", s.socket)
		}
		must.OK(t, os.Rename(dir, next))
		dir = next
	}
}

func TestUnusableFolders(t *testing.T) {
	dir := t.TempDir()
	refused(t, filepath.Join(dir, "a\nb"), "line break", "--data")

	notes := filepath.Join(dir, "postgres", "notes.txt")
	must.OK(t, os.Mkdir(filepath.Dir(notes), 0o755))
	must.OK(t, os.WriteFile(notes, nil, 0o644))
	refused(t, notes, "not a directory", "--data")
	refused(t, dir, "is not a database", "--data")
	if !exists(notes) {
		t.Error("the user's file is gone")
	}
}

func TestStartErrors(t *testing.T) {
	t.Parallel()
	dir := openTemp(t)
	s := start(t, dir)
	must.OK(t, s.Stop())

	byHand := exec.Command(filepath.Join(s.bin, "postgres"), "-D", s.cluster(), "-h", "", "-k", s.cluster())
	proc, err := s.identity.start(byHand, syscall.SIGINT)
	must.OK(t, err)
	defer proc.Stop(stopGrace)
	eventually(t, "it is ready", func() bool { return readPidFile(s.cluster()).ready })
	refused(t, dir, "Assay did not start", "--database")
	proc.Stop(stopGrace)
	must.OK(t, proc.Err())

	must.OK(t, os.WriteFile(filepath.Join(s.cluster(), "postgresql.conf"), []byte("work_mem = lots\n"), 0o600))
	refused(t, dir, "postgresql.conf\" contains errors", filepath.Join(dir, "postgres.log"))
}
