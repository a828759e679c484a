package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/assaybench/assay/internal/must"
)

func wantOnly(t *testing.T, path, text string) {
	t.Helper()
	if got, files := string(must.Get(os.ReadFile(path))), must.Get(os.ReadDir(filepath.Dir(path))); got != text || len(files) != 1 {
		t.Errorf("the file has %q, and its folder %v", got, files)
	}
}

func TestCreateNeverReplacesWithOrWithoutHardLinks(t *testing.T) {
	failing := func(cause error) func(string, string) error {
		return func(from, to string) error { return &os.LinkError{Op: "link", Old: from, New: to, Err: cause} }
	}
	for _, link := range []func(string, string) error{os.Link, failing(syscall.EPERM), failing(syscall.ENOTSUP)} {
		path := filepath.Join(t.TempDir(), "key")
		must.OK(t, place(path, writing([]byte("first")), 0o600, exclusively(link)))
		if err := place(path, writing([]byte("second")), 0o600, exclusively(link)); !errors.Is(err, fs.ErrExist) {
			t.Errorf("the second time: %v", err)
		}
		wantOnly(t, path, "first")
	}
}

func TestFailedWriteLeavesWhatWasThere(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	must.OK(t, Write(path, []byte("whole"), 0o644))
	err := WriteFrom(path, func(w io.Writer) error {
		must.Get(io.WriteString(w, "half"))
		return syscall.ENOSPC
	}, 0o644)
	if !errors.Is(err, syscall.ENOSPC) {
		t.Errorf("got %v", err)
	}
	wantOnly(t, path, "whole")
}
