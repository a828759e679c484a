package postgres

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/must"
)

func pinnedPrefix(t *testing.T) string {
	prefix, err := fetch.Install(t.Context(), pinned, t.Output())
	must.OK(t, err)
	return prefix
}

// impostor makes programs that claim a version and can do nothing else.
func impostor(t *testing.T, version string) string {
	bin := t.TempDir()
	for _, name := range []string{"postgres", "initdb"} {
		must.OK(t, os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\necho 'postgres (PostgreSQL) "+version+"'\n"), 0o755))
	}
	return bin
}

func TestClusterKeepsItsVersion(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("ASSAY_POSTGRES", filepath.Join(pinnedPrefix(t), "bin", "postgres"))
	must.OK(t, start(t, dir).Stop())

	newer := impostor(t, "99.1")
	t.Setenv("ASSAY_POSTGRES", newer)
	refused(t, dir, "names Postgres 99", "needs Postgres "+strconv.Itoa(pinnedMajor))

	t.Setenv("ASSAY_POSTGRES", "")
	t.Setenv("PATH", newer+":"+os.Getenv("PATH"))
	expect(t, start(t, dir).URL(), "SELECT current_setting('server_version_num')::int / 10000", strconv.Itoa(pinnedMajor))
}

func TestUnfitPrograms(t *testing.T) {
	t.Setenv("ASSAY_POSTGRES", t.TempDir())
	refused(t, t.TempDir(), "ASSAY_POSTGRES names no usable Postgres", "bin folder")

	old := impostor(t, "13.4")
	t.Setenv("ASSAY_POSTGRES", old)
	refused(t, t.TempDir(), "names Postgres 13", "14 or later")

	t.Setenv("ASSAY_POSTGRES", "")
	t.Setenv("PATH", old+":"+os.Getenv("PATH"))
	bin, err := findPrograms(t.Context(), 0, nil)
	must.OK(t, err)
	if _, major, err := inspect(t.Context(), bin); err != nil || major < oldestMajor {
		t.Errorf("chose %s, version %d: %v", bin, major, err)
	}
}
