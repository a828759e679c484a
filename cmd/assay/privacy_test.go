package main

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/dirs"
	"github.com/assaybench/assay/internal/enginetest"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
)

const (
	plantedHost   = "planted-host"
	plantedSerial = "GPU-91a27ed0-5e21-4a10-8bad-c0ffee123456"
)

// underPlantedHostName runs the test again on a machine of that name, where the kernel lets it have one.
func underPlantedHostName(t *testing.T) (ran bool) {
	rename := []string{"--map-root-user", "--uts", "sh", "-c", `hostname $0 && exec "$@"`, plantedHost}
	if must.Get(os.Hostname()) == plantedHost || exec.Command("unshare", append(rename, "true")...).Run() != nil {
		return false
	}
	if out, err := exec.Command("unshare", append(rename, os.Args[0], "-test.run=^"+t.Name()+"$")...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	return true
}

// Everything private says "planted", and every engine and meter repeats all of it.
func TestNothingPrivateEntersARunFolder(t *testing.T) {
	server := must.Get(fetch.Program(t.Context(), "llama-server", fetch.Package{Name: "llama.cpp", Version: "9222", Build: "cpu*"}, nil))
	driver := nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{{Name: "NVIDIA H100", UUID: plantedSerial, Milliwatts: 1000}}})
	if underPlantedHostName(t) {
		return
	}
	lab := newMachine(t)
	lab.dir = lab.path("planted person")
	must.OK(t, os.Mkdir(lab.dir, 0o755))
	lab.env = append(lab.env, "ASSAY_CACHE="+must.Get(dirs.Cache()), "ASSAY_NVML="+driver, "HOME="+lab.dir, "HF_TOKEN=planted1", "OPENAI_API_KEY=planted2")
	gossip := fmt.Sprintf("error on %s with %s at 192.168.77.7 in %s: planted1 planted2", must.Get(os.Hostname()), plantedSerial, lab.path("x.bin"))

	// It starts once, and dies when adaptation starts it again.
	lab.write("engine", fmt.Appendf(nil, `#!/bin/sh
[ "$1" != --model ] || { echo "%s $MY_SECRET $*"; mkdir "$0.started" || exit 1; }
exec '%s' "$@"`, gossip, server))
	must.OK(t, os.Chmod(lab.path("engine"), 0o755))
	lab.write("template.jinja", []byte("{% for m in messages %}{{ m.content }}{% endfor %}"))
	attached := enginetest.Start(t, enginetest.Script{Model: lab.path("served"), Intercept: func(w http.ResponseWriter, r *http.Request, chat enginetest.Chat) bool {
		if chat.MaxTokens == 64 {
			user, password, _ := r.BasicAuth()
			http.Error(w, fmt.Sprintln(gossip, r.Header.Get("Authorization"), user, password, r.URL.RawQuery), http.StatusInternalServerError)
		}
		return chat.MaxTokens == 64
	}})
	address := strings.TrimPrefix(attached.URL, "http://")
	lab.write("metered.yaml", fmt.Appendf(nil, "power: {wall_command: [sh, -c, '! mkdir metered && echo %s >&2 && exit 1 || echo 100']}", strings.ReplaceAll(gossip, ":", "")))

	var everything strings.Builder
	for i, flags := range [][]string{
		{"--model", lab.path(lab.tinyModel()), "--engine-path", lab.path("engine"), "--set", "gpu_layers=0", "--set", "threads=1", "--set", "context=256",
			"--set", "env=MY_SECRET=planted3", "--set", "args=--chat-template-file '" + lab.path("template.jinja") + "'"},
		{"--url", address, "--api-key", "planted4", "metered.yaml"},
		{"--url", "http://planted5:planted6@" + address + "/v1?key=planted7"},
	} {
		out := fmt.Sprint("run", i)
		r := lab.start(append(words("run --users 1 --context 300 --cache cold --samples 1 --output-tokens 64 --out "+out), flags...)...).wait()
		if r.code != 1 || !strings.Contains(r.stdout, "error on") {
			t.Fatalf("the gossip did not reach a record: %+v", r)
		}
		_ = filepath.WalkDir(lab.path(out), func(path string, entry fs.DirEntry, _ error) error {
			if !entry.IsDir() {
				for line := range strings.Lines(string(must.Get(os.ReadFile(path)))) {
					fmt.Fprintln(&everything, strings.TrimPrefix(path, lab.dir), line)
				}
			}
			return nil
		})
	}
	lab.says(everything.String(), `logs/engine-\w+.log error on`, `logs/run.log .*meter failed.*error on`, `artifacts/\w+ .*NVIDIA H100`)
	for line := range strings.Lines(everything.String()) {
		for _, private := range []string{"planted", plantedSerial[4:12], "192.168.77.7", base64.StdEncoding.EncodeToString([]byte("planted5:"))} {
			if at := strings.Index(line, private); at >= 0 {
				t.Errorf("%.40s holds %.200s", line, line[max(0, at-100):])
			}
		}
	}
}
