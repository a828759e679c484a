package fetch

import (
	"context"
	"debug/elf"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/must"
)

// TestInstall uses the real conda-forge, and the package that the pinned micromamba was copied from.
func TestInstall(t *testing.T) {
	cache := filepath.Join(t.TempDir(), "a cache, é")
	t.Setenv("ASSAY_CACHE", cache)
	platform := runtime.GOOS + "/" + runtime.GOARCH
	version, build, _ := strings.Cut(micromambaBuilds[platform].tag, "-")
	p := Package{Name: "micromamba", Version: version, Build: build}

	// What an interrupted install left must not survive.
	debris := filepath.Join(cache, "conda", "envs", p.folder(), "conda-meta", "debris")
	must.OK(t, os.MkdirAll(debris, 0o755))

	var said strings.Builder
	prefix, err := Install(t.Context(), p, &said)
	must.OK(t, err)
	if text := said.String(); !strings.Contains(text, "Downloading micromamba "+version) || !strings.Contains(text, "100% of") {
		t.Errorf("progress:\n%s", text)
	}
	if _, err := os.Stat(debris); err == nil {
		t.Error("the debris is still there")
	}
	if archives, _ := os.ReadDir(filepath.Join(cache, "conda", "pkgs")); len(archives) == 0 {
		t.Error("the archives are not in Assay's cache")
	}

	t.Run("unknown version", func(t *testing.T) {
		_, err := Program(t.Context(), "no-such-program", Package{Name: "micromamba", Version: "999"}, nil)
		expectError(t, err, "cannot install micromamba 999", "put no-such-program on PATH")
		if strings.Contains(err.Error(), "exit status") {
			t.Errorf("the tool's reason is missing: %v", err)
		}
	})

	t.Run("for another architecture", func(t *testing.T) {
		if runtime.GOOS != "linux" {
			return
		}
		t.Setenv("ASSAY_CACHE", t.TempDir())
		other, want := p, elf.EM_AARCH64
		if other.Arch = "arm64"; runtime.GOARCH == other.Arch {
			other.Arch, want = "amd64", elf.EM_X86_64
		}
		prefix, err := Install(t.Context(), other, nil)
		must.OK(t, err)
		program, err := elf.Open(filepath.Join(prefix, "bin", "micromamba"))
		must.OK(t, err)
		defer program.Close()
		if program.Machine != want || other.folder() == p.folder() {
			t.Errorf("%s holds a program for %v", prefix, program.Machine)
		}
	})

	t.Run("pinned micromamba", func(t *testing.T) {
		// The release copies the program as it was unpacked, before an install writes its prefix into it.
		unpacked, err := exec.Command("find", filepath.Join(cache, "conda", "pkgs"), "-path", "*/bin/micromamba").Output()
		must.OK(t, err)
		releases := newSite(t, func(w http.ResponseWriter, r *http.Request) {
			http.ServeFile(w, r, strings.TrimSpace(string(unpacked)))
		})
		path, err := fetchMicromamba(t.Context(), releases.URL, platform, t.TempDir(), nil)
		must.OK(t, err)
		if out, err := exec.Command(path, "--version").Output(); strings.TrimSpace(string(out)) != version {
			t.Errorf("it says %q, %v", out, err)
		}
	})

	t.Run("installed already", func(t *testing.T) {
		fakeConda(t, "exit 1")
		said.Reset()
		path, err := Program(t.Context(), "sh", p, &said)
		if want, _ := exec.LookPath("sh"); path != want {
			t.Errorf("got %q, %v, want the program on PATH", path, err)
		}
		_, err = Program(t.Context(), "no-such-program", p, &said)
		expectError(t, err, "has no program no-such-program")
		t.Setenv("PATH", "")
		if path, err := Program(t.Context(), "micromamba", p, &said); path != filepath.Join(prefix, "bin", "micromamba") || said.Len() > 0 {
			t.Errorf("got %q, %v, and progress %q", path, err, &said)
		}
	})
}

// fakeConda puts a script in the place of micromamba, to inject faults.
func fakeConda(t *testing.T, script string) {
	bin := t.TempDir()
	must.OK(t, os.WriteFile(filepath.Join(bin, "micromamba"), []byte("#!/bin/sh\n"+script), 0o755))
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func TestInterruptedInstallIsNotComplete(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("ASSAY_CACHE", cache)
	p := Package{Name: "tool", Version: "1"}
	fakeConda(t, `case "$*" in *--dry-run*) exit; esac; mkdir -p "$5/bin"; sleep 600`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil {
			if _, err := os.Stat(filepath.Join(cache, "conda", "envs", p.folder(), "bin")); err == nil {
				return
			}
			time.Sleep(time.Millisecond)
		}
	}()
	if _, err := Install(ctx, p, nil); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	fakeConda(t, `printf 'no route\n  to host\n' >&2; exit 1`)
	_, err := Install(t.Context(), p, nil)
	expectError(t, err, "cannot install tool 1", "no route to host")
}

func TestMovedCache(t *testing.T) {
	before, after := filepath.Join(t.TempDir(), "a"), filepath.Join(t.TempDir(), "b")
	p := Package{Name: "tool", Version: "1", Build: "cuda*", With: []string{"extra>=2"}, Env: []string{"CONDA_OVERRIDE_CUDA=12.9"}}
	t.Setenv("ASSAY_CACHE", before)
	fakeConda(t, `case "$CONDA_OVERRIDE_CUDA $*" in "12.9 "*" tool=1=cuda* extra>=2") ;; *) exit 1; esac`)
	_, err := Install(t.Context(), p, nil)
	must.OK(t, err)

	must.OK(t, os.Rename(before, after))
	t.Setenv("ASSAY_CACHE", after)
	fakeConda(t, `echo installing again >&2; exit 1`)
	_, err = Install(t.Context(), p, nil)
	must.OK(t, err)
	p.Immovable = true
	_, err = Install(t.Context(), p, nil)
	expectError(t, err, "installing again")
}

func TestNoMicromamba(t *testing.T) {
	releases := newSite(t, whole)
	for platform, cause := range map[string]string{"plan9/386": "found no micromamba", "linux/amd64": "a different file"} {
		_, err := fetchMicromamba(t.Context(), releases.URL, platform, t.TempDir(), nil)
		expectError(t, err, cause, "install.sh")
	}
}
