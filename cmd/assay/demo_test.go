package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/assaybench/assay/engine/llamacpp"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/internal/dirs"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/must"
)

func TestDemoOnTrainedWeights(t *testing.T) {
	user := newMachine(t)
	command := words("demo --listen 127.0.0.1:0")

	demo := user.start(command...)
	demo.await(`sample 1 of 3`)
	children := demo.descendants("postgres", "llama-server")
	if r := demo.stop(syscall.SIGINT); r.code != 130 || slices.ContainsFunc(children, child.Runs) {
		t.Fatalf("after Ctrl-C while measuring: %+v", r)
	}

	demo = user.start(command...)
	url := demo.await(`Open (\S+) to browse`)
	user.says(demo.output().stdout, `SmolLM2-135M-Instruct q8_0`, `1x256-cold +measured`, `2x256-cold +measured`, `4x256-cold +measured`)
	count := func(evidence string) int {
		return len(decoded[api.Page](get(t, url+"/api/v1/records?limit=100&evidence="+evidence)).Records)
	}
	if measured, imported := count("recomputed"), count("reported"); measured != 3 || imported != 59 {
		t.Errorf("%d records are measured and %d imported", measured, imported)
	}
	ids := listed(t, url)
	user.says(string(get(t, url+"/records/"+ids[0])), `SmolLM2`)
	children = demo.descendants("postgres")
	if r := demo.stop(syscall.SIGINT); r.code != 0 || slices.ContainsFunc(children, child.Runs) {
		t.Fatalf("after Ctrl-C while serving %v: %+v", ids, r)
	}

	if r := user.start(append(command, "--once")...).wait(); r.code != 0 || strings.Contains(r.stderr, "attempt") || strings.Count(r.stderr, "already published") != 3 ||
		!strings.Contains(r.stderr, "59 imported records, marked as reported; 0 are new") {
		t.Errorf("the second time: %+v", r)
	}
	if entries := must.Get(os.ReadDir(user.path("home"))); len(entries) != 1 || entries[0].Name() != "demo" {
		t.Errorf("the demo touched the user's own home: %v", entries)
	}
}

func TestDemoWithNoNetworkAndNoModel(t *testing.T) {
	user := newMachine(t)
	// Assay's own cache holds models too, after `assay fetch`, so only its programs are shared.
	// They are installed first, since an installation remembers the path that it was made under.
	must.Get(fetch.Install(t.Context(), llamacpp.Packages(false)[0], nil))
	user.ok(words("admin keys --data data")...)
	cache := t.TempDir()
	must.OK(t, os.Symlink(filepath.Join(must.Get(dirs.Cache()), "conda"), filepath.Join(cache, "conda")))
	user.env = append(user.env, "HF_HUB_OFFLINE=1", "HF_HUB_CACHE="+t.TempDir(), "ASSAY_CACHE="+cache)
	r := user.start(words("demo --once --data data --listen 127.0.0.1:0")...).wait()
	if r.code != 0 {
		t.Fatalf("%+v", r)
	}
	user.says(r.stderr, `cannot be downloaded, so the demo measures a tiny model with random weights`)
	user.says(r.stdout, `^Random weights`, `4x256-cold +measured`, `say nothing about any real model`)
}
