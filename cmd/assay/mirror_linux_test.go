package main

import (
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/assaybench/assay/internal/must"
)

func filesIn(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must.OK(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, f fs.DirEntry, err error) error {
		if err == nil && !f.IsDir() {
			files[name] = string(must.Get(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
	return files
}

func TestAMirrorOutlastsAFullDiskAndAKill(t *testing.T) {
	t.Parallel()
	if delegated(t) {
		return
	}
	m := newMachine(t)
	small := mountDisk(t, m.path("disk"), "4m")
	m.ok("admin", "restore", must.Get(filepath.Abs("testdata/stored-1/site.zip")), "--data", "data")
	_, site := m.serve("127.0.0.1:0")
	m.ok("mirror", site, "--out", "whole")
	whole, held := filesIn(t, m.path("whole")), map[string]string{}

	// The disk fills at one write after another, of the scratch file and of the copy.
	const step = 32 << 10
	stoppedAt := map[bool]int{}
	for free := int64(0); len(held) < len(whole)/2; free += step {
		small.fill(free)
		r := m.start("mirror", site, "--out", "disk/copy").wait()
		small.free()
		m.says(r.stderr, "^assay: .*no space left on device; free some space, and run the same command again\n$")
		now := filesIn(t, m.path("disk", "copy"))
		if r.code != exitFailed || r.stdout != "" || len(now) < len(held) {
			t.Fatalf("with %d bytes free, %d files became %d: %+v", free, len(held), len(now), r)
		}
		for name, data := range now {
			if want, due := whole[name]; !due || data != want {
				t.Fatalf("with %d bytes free, it left a wrong %s", free, name)
			}
		}
		held = now
		stoppedAt[strings.Contains(r.stderr, "scratch")]++
	}
	if stoppedAt[true] == 0 || stoppedAt[false] == 0 {
		t.Errorf("%d runs stopped at the scratch file, and %d at another", stoppedAt[true], stoppedAt[false])
	}

	reached, proxy := make(chan bool, 1), httputil.NewSingleHostReverseProxy(must.Get(url.Parse(site)))
	stalling := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/api/v1/events" {
			proxy.ServeHTTP(w, r)
			return
		}
		reached <- true
		<-r.Context().Done()
	}))
	defer stalling.Close()
	killed := m.start("mirror", stalling.URL, "--out", "disk/copy")
	select {
	case <-reached:
	case <-killed.done:
	}
	if r := killed.stop(syscall.SIGKILL); filesIn(t, m.path("disk", "copy"))["mirror.scratch"] == "" {
		t.Fatalf("the kill left no scratch file: %+v", r)
	}

	m.says(m.ok("mirror", site, "--out", "disk/copy"), "^audited", "Copied 0 files")
	if !maps.Equal(filesIn(t, m.path("disk", "copy")), whole) {
		t.Error("the copy differs from one that was never stopped")
	}

	// A copy that is up to date can be audited where it cannot be written.
	must.OK(t, unix.Mount("", m.path("disk"), "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	m.says(m.ok("mirror", site, "--out", "disk/copy"), "^audited")
}
