package runner

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/records"
)

const (
	testImage     = "localhost/lab/engine:1"
	agentVariable = "RUNNER_TEST_AGENT"
)

// realPodman gives the test a Podman with a store of its own, which holds testImage.
func realPodman(t *testing.T) (podman func(args ...string) string) {
	prefix, err := fetch.Install(t.Context(), fetch.Package{Name: "podman", Version: "5.8.2", Immovable: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "podman") // it takes no long paths
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	t.Setenv("PATH", filepath.Join(prefix, "bin")+":"+os.Getenv("PATH"))
	t.Setenv("ASSAY_CONTAINERS", "podman")
	t.Setenv("CONTAINERS_CONF", write(t, dir, "containers.conf", fmt.Sprintf(`[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
[engine]
runtime = "runc"
tmp_dir = "%s/tmp"
lock_type = "file"
events_logger = "none"
helper_binaries_dir = ["%[1]s"]
[network]
network_config_dir = "%[1]s/networks"
`, dir)))
	write(t, dir, "netavark", "") // looked for, and never run for a container on the host's network
	t.Setenv("CONTAINERS_STORAGE_CONF", write(t, dir, "storage.conf", fmt.Sprintf(`[storage]
driver = "vfs"
graphroot = "%s/store"
rootless_storage_path = "%[1]s/store"
runroot = "%[1]s/run"
[storage.options.vfs]
ignore_chown_errors = "true"
`, dir)))
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.Command(program, args...)
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %q: %v\n%s", program, args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	run("go", "build", "-o", dir+"/image/server", "./testdata/server")
	run("tar", "-C", dir+"/image", "-cf", dir+"/image.tar", ".")
	t.Setenv("HOME", dir) // for the policy, which a machine without Podman lacks
	write(t, dir, ".config/containers/policy.json", `{"default": [{"type": "insecureAcceptAnything"}]}`)
	try := `podman import --change 'ENTRYPOINT ["/server"]' "$1" "$2" && podman run --rm --network host "$2"`
	if out, err := exec.Command("sh", "-c", try, "sh", dir+"/image.tar", testImage).CombinedOutput(); err != nil {
		t.Skipf("this user cannot run containers on this kernel: %s", out)
	}
	t.Cleanup(func() { run("podman", "rm", "--all", "--force", "--time", "0") })
	return func(args ...string) string { return run("podman", args...) }
}

func startContainer(ctx context.Context, logFile string, c Command) (*Program, *engine.Endpoint, *engine.Process, error) {
	spec := engine.Spec{Image: testImage, Settings: records.Settings{Env: []string{"FROM_PLAN=a b"}}}
	p, err := Find(ctx, Kind{Program: "server"}, spec, GPUs{})
	if err != nil {
		return nil, nil, nil, err
	}
	endpoint, process, err := p.Start(ctx, Launch{Ready: "/env", LogFile: logFile, Command: func(port int) (Command, error) {
		c.Args = []string{strconv.Itoa(port)}
		return c, nil
	}})
	return p, endpoint, process, err
}

func TestARealContainer(t *testing.T) {
	if log := os.Getenv(agentVariable); log != "" {
		if _, _, _, err := startContainer(t.Context(), log, Command{}); err != nil {
			t.Fatal(err)
		}
		fmt.Println("started")
		time.Sleep(time.Minute)
		return
	}
	podman := realPodman(t)
	containers := func() string { return podman("ps", "--all", "--quiet", "--log-level", "error") }

	t.Run("sees only its weights, and cannot change them", func(t *testing.T) {
		t.Setenv("HF_TOKEN", "planted")
		hub, scratch := filepath.Join(t.TempDir(), `a "hub", cached`), t.TempDir()
		blob, secret := write(t, hub, "blobs/1234", "weights"), write(t, hub, "token", "secret")
		snapshot := filepath.Dir(write(t, hub, "snapshots/abc/config.json", "{}"))
		if err := os.Symlink("../../blobs/1234", snapshot+"/model.safetensors"); err != nil {
			t.Fatal(err)
		}
		p, endpoint, process, err := startContainer(t.Context(), scratch+"/log", Command{Read: []string{snapshot}, Write: []string{scratch}})
		if err != nil {
			t.Fatal(err)
		}
		for route, want := range map[string]string{
			"/read" + snapshot + "/model.safetensors": "weights <nil>",
			"/read" + secret:                     "no such file",
			"/write" + blob:                      "read-only file system",
			"/write" + snapshot + "/config.json": "read-only file system",
			"/write" + scratch + "/new":          "<nil>",
			"/env":                               "FROM_PLAN=a b",
		} {
			var got []byte
			if err := endpoint.Query(t.Context(), route, nil, &got); err != nil || !strings.Contains(string(got), want) || strings.Contains(string(got), "planted") {
				t.Errorf("%s gave %q, %v", route, got, err)
			}
		}
		if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", process.Pid())); !strings.HasPrefix(string(line), "/server\x00") {
			t.Errorf("the engine's pid is that of %q", line)
		}
		build, _ := p.Identify(t.Context())
		if want := podman("image", "inspect", "--log-level", "error", "--format", "{{.Digest}}", testImage); build.ImageDigest != want || build.Image != "[registry]/lab/engine:1" {
			t.Errorf("the image %s is described as %+v", want, build)
		}
		if process.Stop(); containers() != "" {
			t.Error("the container outlived Stop")
		}
	})

	t.Run("is removed after the agent is killed", func(t *testing.T) {
		agent := exec.Command(os.Args[0], "-test.run=^TestARealContainer$")
		agent.Env = append(os.Environ(), agentVariable+"="+t.TempDir()+"/log")
		out, _ := agent.StdoutPipe()
		if err := agent.Start(); err != nil {
			t.Fatal(err)
		}
		line, _ := bufio.NewReader(out).ReadString('\n')
		running := containers()
		_, _ = agent.Process.Kill(), agent.Wait()
		if line != "started\n" || running == "" {
			t.Fatalf("the agent said %q, with containers %q", line, running)
		}
		for limit := time.Now().Add(time.Minute); containers() != ""; time.Sleep(200 * time.Millisecond) {
			if time.Now().After(limit) {
				t.Fatal("the container outlived the agent")
			}
		}
	})

	t.Run("is carried in the cache, with its digest", func(t *testing.T) {
		before, err := openImage(t.Context(), testImage, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		cache := filepath.Join(t.TempDir(), "cache")
		t.Setenv("ASSAY_CACHE", cache)
		if _, err := SaveImage(t.Context(), testImage, runtime.GOARCH, t.Output()); err != nil {
			t.Fatal(err)
		}
		podman("rmi", "--all")
		t.Setenv("ASSAY_CACHE", cache+" moved")
		if err := os.Rename(cache, cache+" moved"); err != nil {
			t.Fatal(err)
		}
		for _, loads := range []bool{true, false} {
			var said strings.Builder
			after, err := openImage(t.Context(), testImage, &said)
			if err != nil || !reflect.DeepEqual(after, before) || strings.Contains(said.String(), "Loading") != loads {
				t.Fatalf("got %+v, %v, want %+v; it said %s", after, err, before, &said)
			}
		}
	})
}
