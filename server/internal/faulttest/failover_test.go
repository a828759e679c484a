package faulttest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/assaybench/assay/internal/must"
)

// replicated is a primary and its synchronous standby, as docs/hosting.md asks for.
func replicated(t *testing.T) (primary, standby *cluster) {
	primary, standby = newCluster(t).start(), newCluster(t)
	socket := primary.socket()
	must.OK(t, primary.Stop())
	must.OK(t, exec.Command("cp", "-Rp", primary.path(""), standby.path("")).Run())
	// The file is there already, so it keeps the owner that Postgres runs as.
	const settings = "postgresql.auto.conf"
	must.OK(t, os.WriteFile(primary.path(settings), []byte("synchronous_standby_names = '*'\n"), 0o600))
	must.OK(t, os.WriteFile(standby.path(settings), fmt.Appendf(nil, "primary_conninfo = 'host=%s user=postgres'\n", socket), 0o600))
	must.OK(t, os.WriteFile(standby.path("standby.signal"), nil, 0o666))
	must.OK(t, os.Chmod(standby.path("standby.signal"), 0o666))
	return primary.start(), standby.start()
}

func TestFailover(t *testing.T) {
	t.Parallel()
	primary, standby := replicated(t)
	l := newSite(t, fmt.Sprintf("host=%s,%s port=5432 user=assay dbname=assay target_session_attrs=read-write", primary.socket(), standby.socket())).publish()
	l.awaitReceipts(5)

	primary.kill()
	if got := l.ready(); got != [2]int{http.StatusServiceUnavailable, http.StatusServiceUnavailable} {
		t.Errorf("with only a standby, /readyz gives %v", got)
	}
	superuser := must.Get(pgx.Connect(t.Context(), strings.Replace(standby.URL(), "assay@", "postgres@", 1)))
	defer superuser.Close(t.Context())
	must.Get(superuser.Exec(t.Context(), `SELECT pg_promote()`))

	eventually(t, "both servers are ready", func() bool { return l.ready() == [2]int{http.StatusOK, http.StatusOK} })
	l.awaitReceipts(5)
	l.settle()
}
