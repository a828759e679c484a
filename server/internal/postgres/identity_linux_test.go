package postgres

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/assaybench/assay/internal/must"
)

// A launcher starts Assay as some kind of user.
type launcher func(*assay) error

func launchAs(attr *syscall.SysProcAttr) launcher {
	return func(a *assay) error {
		a.SysProcAttr = attr
		return a.Start()
	}
}

// TestUsers passes data folders from user to user, with them and conda-forge's Postgres under a closed home.
func TestUsers(t *testing.T) {
	base := openTemp(t)
	program, home := filepath.Join(base, "assay"), filepath.Join(base, "home")
	must.OK(t, os.Mkdir(home, 0o700))
	must.OK(t, exec.Command("install", "-m", "755", must.Get(os.Executable()), program).Run())

	// The closed home's cache borrows the usual cache's archives, to save downloading them again.
	usual, cache := filepath.Dir(filepath.Dir(pinnedPrefix(t))), filepath.Join(home, "cache")
	must.OK(t, os.MkdirAll(filepath.Join(cache, "conda"), 0o755))
	for _, name := range []string{"pkgs", "lock"} {
		must.OK(t, os.Symlink(filepath.Join(usual, name), filepath.Join(cache, "conda", name)))
	}
	t.Setenv("ASSAY_CACHE", cache)
	conda := filepath.Join(pinnedPrefix(t), "bin")
	const found = "" // the machine's own Postgres, if it has one

	launch := func(t *testing.T, as launcher, dir, bin string) *assay {
		a := newAssay(t, dir)
		a.Path, a.Env = program, append(a.Env, "ASSAY_POSTGRES="+bin)
		must.OK(t, as(a))
		return a
	}
	// serve checks that the database works, is recovered after a kill, and ends up with the given owner.
	serve := func(t *testing.T, as launcher, name, bin string, owner int) {
		dir := filepath.Join(home, name)
		a := launch(t, as, dir, bin)
		rows := ask(t, a.line(), "CREATE TABLE IF NOT EXISTS kept (); INSERT INTO kept DEFAULT VALUES; SELECT count(*) FROM kept")
		kill(t, a.Process.Pid, syscall.SIGKILL)
		a = launch(t, as, dir, bin)
		expect(t, a.line(), "SELECT count(*) FROM kept", rows)
		a.stop(t)
		if uid, _, _ := ownerOf(filepath.Join(dir, "postgres", "PG_VERSION")); uid != owner {
			t.Errorf("the cluster belongs to %d, want %d", uid, owner)
		}
		for _, folder := range []string{home, dir} {
			if mode := must.Get(os.Stat(folder)).Mode().Perm(); mode != 0o700 {
				t.Errorf("%s now has mode %v", folder, mode)
			}
		}
	}
	self := os.Geteuid()

	t.Run("root of a namespace with no other user", func(t *testing.T) {
		attr := &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: self, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
		probe := exec.Command("unshare", "--map-root-user", "true")
		if probe.SysProcAttr = attr; probe.Run() != nil {
			t.Skip("the kernel allows no user namespaces here")
		}
		serve(t, launchAs(attr), "first", conda, self)
	})
	if self != 0 {
		t.Run("ordinary user", func(t *testing.T) { serve(t, launchAs(nil), "first", conda, self) })
		return
	}

	uid, gid, _ := nobody()
	t.Run("root in a container", func(t *testing.T) {
		serve(t, confined(dockerCapabilities), "first", conda, uid)
		serve(t, confined(dockerCapabilities), "second", found, uid)
	})
	t.Run("root with no capabilities", func(t *testing.T) {
		if said := launch(t, confined(nil), filepath.Join(home, "none"), conda).line(); !strings.Contains(said, "run Assay as an ordinary user") {
			t.Errorf("got %q", said)
		}
	})
	must.OK(t, os.Chown(home, uid, gid))
	must.OK(t, exec.Command("chown", "-R", "nobody", filepath.Join(home, "second")).Run())
	t.Run("ordinary user", func(t *testing.T) {
		serve(t, launchAs(becoming(uid, gid).attr), "second", found, uid)
		serve(t, launchAs(becoming(uid, gid).attr), "third", conda, uid)
	})
	t.Run("root in that user's folder", func(t *testing.T) {
		serve(t, launchAs(nil), "third", conda, uid)
		serve(t, launchAs(becoming(uid, gid).attr), "third", conda, uid)
	})
}

var dockerCapabilities = []int{
	unix.CAP_CHOWN, unix.CAP_DAC_OVERRIDE, unix.CAP_FSETID, unix.CAP_FOWNER, unix.CAP_MKNOD, unix.CAP_NET_RAW, unix.CAP_SETGID,
	unix.CAP_SETUID, unix.CAP_SETFCAP, unix.CAP_SETPCAP, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_CHROOT, unix.CAP_KILL, unix.CAP_AUDIT_WRITE,
}

// confined starts root as Docker does: with only some capabilities, and with user namespaces refused.
func confined(capabilities []int) launcher {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 0}, // the system call
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_CLONE, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: 16}, // its first argument
		{Code: unix.BPF_JMP | unix.BPF_JSET | unix.BPF_K, K: unix.CLONE_NEWUSER, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	return func(a *assay) error {
		result := make(chan error)
		go func() {
			runtime.LockOSThread() // the limits bind this thread, which ends with the goroutine
			for c := range unix.CAP_LAST_CAP + 1 {
				if !slices.Contains(capabilities, c) {
					_ = unix.Prctl(unix.PR_CAPBSET_DROP, uintptr(c), 0, 0, 0) // an older kernel has fewer
				}
			}
			_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // if this fails, so does the next
			program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
			if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(program))); errno != 0 {
				result <- errno
				return
			}
			result <- a.Start()
		}()
		return <-result
	}
}
