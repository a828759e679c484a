package runner

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

func write(t *testing.T, dir, name, text string) (path string) {
	path = filepath.Join(dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

func h100(uuid string) nvmltest.GPU { return nvmltest.GPU{Name: "H100", UUID: uuid, ComputeMajor: 9} }

var someEngine = Kind{Program: "some-engine", Variable: "ASSAY_SOME_ENGINE", Own: []string{"SOME_"}}

func TestFindTakesAProgramAFolderOrAnEnvironment(t *testing.T) {
	dir := t.TempDir()
	program := write(t, dir, "bin/some-engine", "#!/bin/sh\n")
	for _, named := range []string{program, dir + "/bin", dir} {
		if p, err := Find(t.Context(), someEngine, engine.Spec{Path: named}, GPUs{}); err != nil || p.Path != program {
			t.Errorf("%s: %v", named, err)
		}
	}
	if _, err := Find(t.Context(), someEngine, engine.Spec{}, GPUs{}); !errors.Is(err, ErrNotFound) {
		t.Errorf("with none: %v", err)
	}
	t.Setenv("PATH", dir+"/bin")
	if _, err := Find(t.Context(), someEngine, engine.Spec{Path: dir + "/typo"}, GPUs{}); err == nil || errors.Is(err, ErrNotFound) {
		t.Errorf("a wrong path may not give way to another program: %v", err)
	}
}

func TestAProgramGetsOnlyThePlansSettingsAndTheChosenGPUs(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{h100("GPU-a"), h100("GPU-b"), h100("GPU-c")}})
	for name, value := range map[string]string{"CUDA_VISIBLE_DEVICES": "2,GPU-a,1", "SOME_TRICK": "planted", "HF_TOKEN": "planted", "OTHER": "kept"} {
		t.Setenv(name, value)
	}
	if _, err := ChooseGPUs(4, 1); err == nil || !strings.Contains(err.Error(), "more than the 3") {
		t.Errorf("four of three GPUs: %v", err)
	}
	gpus, _ := ChooseGPUs(2, 1)
	p, err := Find(t.Context(), someEngine, engine.Spec{Path: "env", Settings: records.Settings{Env: []string{"SOME_MODE=plan"}}}, gpus)
	if err != nil {
		t.Fatal(err)
	}
	out, _ := p.Output(t.Context(), Command{Env: []string{"SOME_MODE=driver"}})
	for _, want := range []string{"CUDA_VISIBLE_DEVICES=2,GPU-a", "CUDA_DEVICE_ORDER=PCI_BUS_ID", "SOME_MODE=plan", "OTHER=kept"} {
		if !slices.Contains(strings.Split(out, "\n"), want) {
			t.Errorf("it did not get %s", want)
		}
	}
	if strings.Contains(out, "=planted") {
		t.Error("it inherited a key or a setting")
	}
	var note strings.Builder
	t.Setenv("SOME_MODE", "shell")
	if someEngine.NoteIgnored(engine.Spec{Progress: &note, Settings: p.settings}); !strings.Contains(note.String(), "inherit SOME_TRICK, which") {
		t.Errorf("the operator is told %q", &note)
	}
}

func TestAProbeThatIsGivenUpLeavesNothingRunning(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mkfifo(dir+"/held", 0o600); err != nil {
		t.Fatal(err)
	}
	p := &Program{Path: write(t, dir, "wrapper", "#!/bin/sh\nsleep 600 >\"$1\" 2>&1 &\nwait\n")}
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = p.Output(ctx, Command{Args: []string{dir + "/held"}}) }()
	held, err := os.Open(dir + "/held") // returns once the wrapper's child has it open
	if cancel(); err != nil {
		t.Fatal(err)
	}
	defer held.Close()
	_ = held.SetReadDeadline(time.Now().Add(time.Minute))
	if _, err := io.ReadAll(held); err != nil {
		t.Errorf("the wrapper's child lives on: %v", err)
	}
}

func TestAForkIsReadyWithoutUpstreamsRoutes(t *testing.T) {
	for _, c := range []struct {
		health, models int
		want           bool
	}{{200, 503, true}, {503, 200, false}, {404, 200, true}, {404, 503, false}, {501, 404, true}} {
		fork := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(map[string]int{"/health": c.health, "/v1/models": c.models}[r.URL.Path])
		}))
		endpoint, _ := engine.NewEndpoint(fork.URL, "")
		if ready(t.Context(), endpoint, "/health") != c.want {
			t.Errorf("%+v", c)
		}
		if fork.Close(); ready(t.Context(), endpoint, "/health") {
			t.Error("nobody listens, and it is ready")
		}
	}
}

func TestHashFilesAgreesWithSha256sum(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "b.so", "1")
	write(t, dir, "a/c.py", "2")
	judge := exec.Command("sh", "-c", `sum=$(command -v sha256sum || echo shasum -a 256); $sum a/c.py b.so | $sum`)
	judge.Dir = dir
	want, _ := judge.Output()
	if got, err := HashFiles(t.Context(), dir, []string{"b.so", "a/c.py"}); err != nil || got+"  -\n" != string(want) {
		t.Errorf("got %s, %v, not %s", got, err, want)
	}
}
