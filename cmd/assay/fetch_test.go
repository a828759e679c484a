package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assaybench/assay/engine/llamacpp"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/must"
)

func TestAFetchedCacheRunsElsewhereWithNoNetwork(t *testing.T) {
	m := newMachine(t)
	// The engine and the model are this machine's already, so that fetching them costs the test no download.
	prefix := must.Get(fetch.Install(t.Context(), llamacpp.Packages(false)[0], nil))
	copyTree(t, prefix, m.path("kit", "conda", "envs", filepath.Base(prefix)))
	const commit = "0123456789abcdef0123456789abcdef01234567"
	must.OK(t, model.WriteRandom(m.path("hub", "models--o--r", "snapshots", commit, "m.gguf")))
	var requests atomic.Int64
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(http.StatusBadGateway)
	}))
	defer outside.Close()
	m.env = append(m.env, "HF_ENDPOINT="+outside.URL, "HTTPS_PROXY="+outside.URL, "https_proxy="+outside.URL, "HF_HUB_CACHE=hub", "ASSAY_CACHE=kit")
	m.write("plan.yaml", []byte("model: o/r@"+commit+"\nusers: [1]\ncontext: [600]\ncache: [cold]\nsamples: 1\noutput_tokens: 8\n"))

	for _, c := range []struct {
		args []string
		code int
		want string
	}{
		{[]string{"plan.yaml"}, 0, "models/models--o--r/snapshots/"},
		{[]string{"plan.yaml", "--json"}, 0, `"cuda": false`},
		{[]string{"--model", m.tinyModel(), "--engine-path", "/opt/fork"}, 0, "no: it is named by its path; copy it too"},
		{[]string{"--url", outside.URL}, 0, "downloads nothing"},
		{[]string{"plan.yaml", "--arch", "sparc"}, 2, "choose amd64 or arm64"},
		{nil, 2, "give --model"},
	} {
		if r := m.start(append([]string{"fetch"}, c.args...)...).wait(); r.code != c.code || !strings.Contains(r.stdout+r.stderr, c.want) {
			t.Errorf("%v: got %+v", c.args, r)
		}
	}

	must.OK(t, os.Rename(m.path("kit"), m.path("far away")))
	m.env = append(m.env, "HF_HUB_CACHE=empty", "ASSAY_CACHE=far away")
	if r := m.start("run", "plan.yaml", "--out", "out").wait(); r.code != 0 || !strings.Contains(r.stdout, "o/r f32 with llama.cpp") || requests.Load() != 0 {
		t.Errorf("after %d requests: %+v", requests.Load(), r)
	}
}

// copyTree makes no hard links, which would change the times of files that other tests are hashing.
func copyTree(t *testing.T, from, to string) {
	must.OK(t, os.MkdirAll(to, 0o755))
	if out, err := exec.Command("cp", "-a", from+"/.", to).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}
