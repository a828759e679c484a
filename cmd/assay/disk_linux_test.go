package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"github.com/assaybench/assay/internal/must"
)

const (
	mayMount     = "ASSAY_TEST_MAY_MOUNT"
	noNamespaces = "the kernel allows no mounts in a user namespace here"
)

// delegated runs the test again in namespaces where it may mount. It reports false in that second run.
func delegated(t *testing.T) bool {
	if os.Getenv(mayMount) != "" {
		return false
	}
	const nobody = 65534 // Postgres refuses root
	cmd := exec.Command(must.Get(os.Executable()), "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), mayMount+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Geteuid(), nobody), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: cmp.Or(os.Getegid(), nobody), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN},
	}
	said, err := cmd.CombinedOutput()
	if cmd.Process == nil || strings.Contains(string(said), noNamespaces) {
		t.Skip(noNamespaces)
	} else if err != nil || !strings.Contains(string(said), "--- PASS: "+t.Name()) {
		t.Errorf("%v:\n%s", err, said)
	}
	return true
}

// A disk is a real file system, small enough to fill.
type disk struct {
	t      *testing.T
	filler string
}

func mountDisk(t *testing.T, dir, size string) disk {
	must.OK(t, os.MkdirAll(dir, 0o700))
	err := unix.Mount("assay", dir, "tmpfs", 0, "size="+size)
	if errors.Is(err, os.ErrPermission) {
		t.Skip(noNamespaces)
	}
	must.OK(t, err)
	t.Cleanup(func() { must.OK(t, unix.Unmount(dir, unix.MNT_DETACH)) })
	return disk{t, filepath.Join(dir, "filler")}
}

// fill leaves so many bytes free.
func (d disk) fill(free int64) {
	f := must.Get(os.Create(d.filler))
	defer f.Close()
	zeros := must.Get(os.Open("/dev/zero"))
	defer zeros.Close()
	n, err := io.Copy(f, zeros)
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
	must.OK(d.t, f.Truncate(n-free))
}

func (d disk) free() { must.OK(d.t, os.Remove(d.filler)) }

func TestAFullDiskOnEitherSideLosesNothing(t *testing.T) {
	t.Parallel()
	if delegated(t) {
		return
	}
	m := newMachine(t)
	servers, labs := mountDisk(t, m.path("data"), "128m"), mountDisk(t, m.path("run"), "4m")
	must.OK(t, os.CopyFS(m.path("run", "records"), os.DirFS("testdata/stored-1/run/records")))
	must.OK(t, os.CopyFS(m.path("run", "artifacts"), os.DirFS("testdata/stored-1/run/artifacts")))
	submit := words("submit run --retry-for 0")
	const serverFull = "the server's disk is full; tell its operator"

	servers.fill(1 << 20)
	if r := m.start(words("serve --data data --listen 127.0.0.1:0")...).wait(); r.code == 0 || !strings.Contains(r.stderr, "cannot create the database: the disk is full") {
		t.Errorf("the first start: %+v", r)
	}
	servers.free()
	server, url := m.serve("127.0.0.1:0")
	m.ok("join", url, "--invite", strings.TrimSpace(m.ok(words("admin invite Lab --data data")...)))

	// The lab has room for one signed copy and its signature, and none for the receipt.
	labs.fill(roomFor(t, m.path("run", "records", "87b8988384002481a3f09630.json")) + int64(os.Getpagesize()))
	r := m.start(submit...).wait()
	m.says(r.stderr, "is published, but its receipt is not kept", `assay: write run/signed/\w+\.json: no space left on device; free some space`)
	if r.code != exitFailed || strings.Count(r.stdout, "published") != 1 || strings.Count(r.stderr, "\n") != 2 {
		t.Errorf("on the lab's full disk: %+v", r)
	}
	labs.free()

	superuser := superuserOf(t, m.path("data")) // a new session may need room
	servers.fill(0)
	m.refuses(exitFailed, submit, serverFull)
	if ids := listed(t, url); len(ids) != 1 {
		t.Errorf("a server with a full disk lists %v", ids)
	}

	exhaustWriteAheadLog(t, superuser)
	server.await("Postgres has stopped, and will start again when there is room")
	m.refuses(exitFailed, submit, serverFull)
	m.refuses(exitBadInput, words("admin keys --data data"), "the disk is full", "free some space")

	patient := m.start(words("submit run --retry-for 5m")...)
	patient.await(`Trying again in 5\S*s: ` + serverFull) // as Retry-After asks
	servers.free()
	server.await("Postgres had stopped, and has recovered")
	if r := patient.wait(); r.code != 0 || strings.Count(r.stdout, "already published") != 1 || strings.Count(r.stdout, "published") != 4 {
		t.Errorf("with room again: %+v", r)
	}
	if receipts := must.Get(os.ReadDir(m.path("run", "receipts"))); len(receipts) != 4 {
		t.Errorf("the folder has the receipts %v", receipts)
	}
	m.says(m.ok("mirror", url, "--out", "copy"), "at 5 entries", "4 current")
	if r := server.stop(syscall.SIGTERM); r.code != 0 {
		t.Errorf("the server ended with %+v", r)
	}
}

func roomFor(t *testing.T, path string) int64 {
	var stat syscall.Stat_t
	must.OK(t, syscall.Stat(path, &stat))
	return stat.Blocks * 512
}

func superuserOf(t *testing.T, data string) *pgx.Conn {
	socket := strings.Split(string(must.Get(os.ReadFile(filepath.Join(data, "postgres", "postmaster.pid")))), "\n")[4]
	conn := must.Get(pgx.Connect(t.Context(), fmt.Sprintf("host=%s port=5432 user=postgres dbname=postgres", socket)))
	t.Cleanup(func() { conn.Close(t.Context()) })
	return conn
}

// exhaustWriteAheadLog has Postgres begin new files of its log until it cannot make one, and panics.
func exhaustWriteAheadLog(t *testing.T, superuser *pgx.Conn) {
	for range 10 {
		if _, err := superuser.Exec(t.Context(), `SELECT txid_current(), pg_switch_wal()`); err != nil {
			return
		}
	}
	t.Fatal("Postgres found room for ten files of its log")
}
