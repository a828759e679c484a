package server

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/migrations"
	"github.com/assaybench/assay/server/internal/pgtest"
)

func TestPostgresRefusesToChangeWhatIsPublished(t *testing.T) {
	s := newSite(t)
	key := newKey()
	s.join(t, key, s.invite(t, "Lab")).want(t, http.StatusCreated)
	s.publish(t, key, measured(t, 1, "Lab"))
	defer s.unchanged(t)()
	for _, table := range s.tables(t) {
		if table == "invitations" || table == "catalogue" || table == "schema_migrations" {
			continue
		}
		var column string
		must.OK(t, s.db.QueryRow(t.Context(), `SELECT attname FROM pg_attribute WHERE attrelid = $1::regclass AND attnum = 1`, table).Scan(&column))
		for _, sql := range []string{"UPDATE %s SET " + column + " = DEFAULT", "DELETE FROM %s", "TRUNCATE %s CASCADE"} {
			_, err := s.db.Exec(t.Context(), fmt.Sprintf(sql, table))
			wantError(t, err, "on "+table+" is refused")
		}
	}
}

func TestEventsHaveOneOrderWithoutGaps(t *testing.T) {
	s := newSite(t)
	sites := []*site{s, start(t, s.config)}
	key, other := s.publisher(t, "Lab"), s.publisher(t, "Other")
	var wg sync.WaitGroup
	for i := range 6 {
		own, copied := measured(t, uint64(i), "Lab").signed(key), measured(t, uint64(i), "Other").signed(other)
		wg.Go(func() { sites[i%2].submit(t, own...) })
		wg.Go(func() { sites[1-i%2].submit(t, copied...) }) // one of the two is a conflict
		wg.Go(func() { sites[i%2].join(t, newKey(), s.invite(t, "Lab")) })
	}
	wg.Wait()
	var events, inOrder, submissions int
	must.OK(t, s.db.QueryRow(t.Context(), `
		SELECT count(*), count(*) FILTER (WHERE seq = place), (SELECT count(*) FROM submissions)
		FROM (SELECT seq, row_number() OVER (ORDER BY happened_at, seq) - 1 AS place FROM events) e`).Scan(&events, &inOrder, &submissions))
	if events != 14 || inOrder != 14 || submissions != 6 {
		t.Errorf("%d events, %d in order, %d submissions; want 14, 14 and 6", events, inOrder, submissions)
	}
}

func TestDamagedBytesAreNeverServed(t *testing.T) {
	s := newSite(t)
	r := measured(t, 1, "Lab")
	id, trace := s.publish(t, s.publisher(t, "Lab"), r).ID, *r.parsed().AdaptiveCell.Attempts[0].SHA256
	must.Get(s.db.Exec(t.Context(), `ALTER TABLE files DISABLE TRIGGER USER`))
	must.Get(s.db.Exec(t.Context(), `UPDATE files SET zstd = (SELECT zstd FROM files WHERE sha256 = $1) WHERE sha256 = $2`, r.digest(), trace))
	s.get(t, "/api/v1/artifacts/"+trace).want(t, http.StatusInternalServerError)
	s.get(t, "/api/v1/records/"+id).want(t, http.StatusInternalServerError)
}

func TestDatabaseOutageIs503AndPasses(t *testing.T) {
	const password = "hunter2secret"
	var log bytes.Buffer
	url := strings.Replace(newDatabase(t, ""), "assay@", "assay:"+password+"@", 1)
	s := start(t, Config{DatabaseURL: url, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	s.get(t, "/readyz").want(t, http.StatusOK)

	cluster, name := connect(t, pgtest.URL("assay")), connect(t, url).Config().Database
	must.Get(cluster.Exec(t.Context(), "ALTER DATABASE "+name+" ALLOW_CONNECTIONS false"))
	must.Get(cluster.Exec(t.Context(), `SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = $1 AND usename = user`, name))
	s.submit(t, r.signed(key)...).want(t, http.StatusServiceUnavailable, "database")
	for _, path := range []string{"/readyz", "/api/v1/records", "/api/v1/records/x", "/"} {
		s.get(t, path).want(t, http.StatusServiceUnavailable, "database")
	}
	s.get(t, "/healthz").want(t, http.StatusOK)

	must.Get(cluster.Exec(t.Context(), "ALTER DATABASE "+name+" ALLOW_CONNECTIONS true"))
	s.publish(t, key, r)
	must.OK(t, s.server.Close())
	if wantText(t, log.String(), "request failed", "record published"); strings.Contains(log.String(), password) {
		t.Errorf("the log has the password:\n%s", &log)
	}
}

func TestBadDatabaseURLKeepsItsPassword(t *testing.T) {
	// A server of the test's own, which hangs up.
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	host, port, _ := net.SplitHostPort(listener.Addr().String())
	for _, url := range []string{
		"postgres://u:hunter2@HOST:PORT/db",
		"postgres://u@HOST:PORT/db?password=hunter2",
		"postgres://u:hunter2@HOST:PORT/db?sslmode=wrong",
		"postgres://u:hunter2%zz@HOST:PORT/db",
		"postgres://HOST:PORT/hunter2@HOST/db",
		"postgres://HOST:PORT?hunter2@HOST/db",
		"mysql://u:hunter2@HOST:PORT/db",
		"host=HOST port=PORT password=hunter2",
		"host=HOST port=PORT password='hunter2",
	} {
		c := Config{Listen: "127.0.0.1:0", DatabaseURL: strings.NewReplacer("HOST", host, "PORT", port).Replace(url)}
		_, err := Start(t.Context(), c)
		if wantError(t, err, "--database"); strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestUnfitDatabasesAreRefused(t *testing.T) {
	refused := func(url string, texts ...string) {
		t.Helper()
		_, err := Start(t.Context(), Config{Listen: "127.0.0.1:0", DatabaseURL: url})
		wantError(t, err, texts...)
		_, err = OpenAdmin(t.Context(), Config{DatabaseURL: url})
		wantError(t, err, texts...)
	}
	s := newSite(t)
	must.Get(s.db.Exec(t.Context(), `UPDATE schema_migrations SET version = version + 1`))
	defer s.unchanged(t)()
	refused(s.config.DatabaseURL, "upgrade Assay")

	refused(newDatabase(t, "ENCODING LATIN1 TEMPLATE template0"), "LATIN1")
	shared := newDatabase(t, "")
	must.Get(connect(t, shared).Exec(t.Context(), `CREATE TABLE events ()`))
	refused(shared, `"events" already exists`, "Assay's alone")
}

func TestInterruptedMigrationIsRunAgainByOneOfManyServers(t *testing.T) {
	files := must.Get(fs.Glob(migrations.FS, "*.sql"))
	for i, name := range files {
		sql := must.Get(fs.ReadFile(migrations.FS, name))
		if !strings.HasPrefix(name, fmt.Sprintf("%04d_", i+1)) || !bytes.HasSuffix(sql, []byte("UPDATE schema_migrations SET dirty = false;\n")) {
			t.Errorf("%s is out of sequence, or does not end by clearing the dirty flag", name)
		}
	}

	// What a kill during the first migration leaves.
	url := newDatabase(t, "")
	must.Get(connect(t, url).Exec(t.Context(), `
		CREATE TABLE schema_migrations (version bigint PRIMARY KEY, dirty boolean NOT NULL);
		INSERT INTO schema_migrations VALUES (1, true)`))
	origins := make([]string, 4)
	var wg sync.WaitGroup
	for i := range origins {
		wg.Go(func() {
			server, err := Start(t.Context(), Config{Listen: "127.0.0.1:0", DatabaseURL: url})
			if err != nil {
				t.Error(err)
				return
			}
			defer server.Close()
			origins[i] = server.db.Origin()
		})
	}
	wg.Wait()
	if len(slices.Compact(origins)) != 1 || origins[0] == "" {
		t.Errorf("origins %q, want one", origins)
	}
}
