package ollama

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/drivertest"
	"github.com/assaybench/assay/engine/openai"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

func tinySpec(t *testing.T) engine.Spec {
	nvmltest.None(t)
	return drivertest.TinySpec(t)
}

func TestRealServer(t *testing.T) {
	spec, scratch := tinySpec(t), t.TempDir()
	written := must.Get(os.Stat(spec.Model)).ModTime()
	t.Setenv("OLLAMA_CONTEXT_LENGTH", "777") // must not reach it
	t.Setenv("TMPDIR", scratch)
	driver := must.Get(Open(t.Context(), spec)).(*launcher)
	d := driver.Describe()
	if d.Build.Backend != "cpu" || d.Build.Version == "" || !records.IsDigest(d.Build.LibrariesSHA256) ||
		!driver.program.version.wrapsLlamaServer() && (len(d.Doubts) != 1 || d.Doubts[0].Code != "no-chat-template") {
		t.Errorf("described as %+v", d)
	}

	server := must.Get(drivertest.Start(t, driver, records.Settings{Threads: 1, Slots: 3, Context: 512}))
	if want := (records.Limits{Slots: 3, Context: 512, KVTokens: 1536, Threads: 1}); server.Limits != want {
		t.Errorf("the limits are %+v", server.Limits)
	}
	ask := func(letters int) records.Request {
		return server.Ask(t.Context(), engine.Chat{Prompt: strings.Repeat("x", letters), MaxTokens: 100, Thinking: true}, time.Minute)
	}
	if r := ask(200); r.Fault != nil || r.PromptTokens < 200 || r.OutputTokens != 100 || len(r.TokenMicros) != 100 || r.EngineTimings.OutputMicros == 0 {
		t.Errorf("got %+v", r)
	}
	if r := ask(440); r.FinishReason != "length" || r.PromptTokens+r.OutputTokens > 513 {
		t.Errorf("an answer ran on past the window: %+v", r)
	}
	if r := ask(600); r.Fault == nil || r.Fault.Kind != records.FaultContextExceeded {
		t.Errorf("a long prompt was cut: %+v", r)
	}

	attached := must.Get(Open(t.Context(), engine.Spec{URL: server.String() + "/v1", Model: servedName}))
	a := attached.Describe()
	if m := a.Model; a.Build.Version != d.Build.Version || a.Build.Backend != "cpu" || len(a.Declared) > 0 ||
		m.Parameters != d.Model.Parameters || m.Format != "gguf" || m.SHA256[0] != d.Model.SHA256[0] {
		t.Errorf("attached, it is described as %+v", a)
	}
	if got := must.Get(drivertest.Start(t, attached, records.Settings{})).Limits; got != (records.Limits{Context: 4096}) {
		t.Errorf("attached, the limits are %+v", got)
	}

	if doubts := must.Get(openai.Open(t.Context(), engine.Spec{URL: server.String()})).Describe().Doubts; len(doubts) != 1 {
		t.Errorf("taken for any OpenAI-compatible server, with the doubts %+v", doubts)
	}

	server.Process.Stop()
	if left := must.Get(os.ReadDir(scratch)); len(left) > 0 || !must.Get(os.Stat(spec.Model)).ModTime().Equal(written) {
		t.Errorf("the weights were touched, or %v is left", left)
	}
}

// pulled has the operator's own Ollama hold the tiny model as tiny:1b, of a family that Ollama serves one at a time.
func pulled(t *testing.T, weights string) (models string) {
	models, st := t.TempDir(), &store{texts: map[layer][]byte{}}
	st.manifest = manifest{SchemaVersion: 2, Config: st.hold("config", []byte(`{"model_format": "gguf", "model_family": "qwen35"}`)), Layers: []layer{
		st.hold(mediaPrefix+"model", must.Get(os.ReadFile(weights))),
		st.hold(mediaPrefix+"template", []byte(strings.Repeat("t", 50)+"{{ .Prompt }}")),
		st.hold(mediaPrefix+"params", []byte(`{"num_ctx": 300}`)),
	}}
	library := filepath.Join(models, "manifests/registry.ollama.ai/library")
	if err := errors.Join(st.write(models), os.Mkdir(library+"/tiny", 0o755), os.Rename(filepath.Join(models, manifestPath), library+"/tiny/1b")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("OLLAMA_MODELS", models)
	return models
}

func TestAPulledModel(t *testing.T) {
	spec := tinySpec(t)
	models := pulled(t, spec.Model)
	spec.Model = "tiny:1b"
	driver := must.Get(Open(t.Context(), spec))
	d := driver.Describe()
	if !Pulled("tiny:1b") || Pulled("tiny") || d.Model.Name != "tiny:1b" || len(d.Doubts) > 0 {
		t.Errorf("described as %+v", d)
	}
	server := must.Get(drivertest.Start(t, driver, records.Settings{Threads: 1, Slots: 4, Context: 9000}))
	if want := (records.Limits{Slots: 1, Context: 4096, KVTokens: 4096, Threads: 1}); server.Limits != want {
		t.Errorf("the limits are %+v", server.Limits)
	}
	if r := server.Ask(t.Context(), engine.Chat{Prompt: "A", MaxTokens: 1}, time.Minute); r.PromptTokens < 51 {
		t.Errorf("its template was not used: %+v", r)
	}

	blob := must.Get(os.OpenFile(layer{Digest: d.Model.SHA256[0]}.path(models), os.O_APPEND|os.O_WRONLY, 0))
	must.Get(blob.WriteString("x"))
	blob.Close()
	for name, says := range map[string]string{"tiny:1b": "is damaged", "tiny:2b": "ollama pull tiny:2b"} {
		if _, _, err := resolve(t.Context(), engine.Spec{Model: name, Progress: io.Discard}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNoSilentFallBackToTheCPU(t *testing.T) {
	spec := tinySpec(t)
	spec.Path = must.Get(Open(t.Context(), spec)).(*launcher).program.Path
	nvmltest.Install(t, nvmltest.Driver{CUDAVersion: 13000, GPUs: []nvmltest.GPU{{Name: "NVIDIA H100", ComputeMajor: 9}}})
	if _, err := Open(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "gpu_layers=0") {
		t.Errorf("a build without CUDA: got %v", err)
	}

	// The real server behind a script that logs a GPU, on which it then puts nothing.
	actual, free := spec.Path, filepath.Join(t.TempDir(), "free")
	spec.Path = filepath.Join(t.TempDir(), "ollama")
	script := fmt.Sprintf(`#!/bin/sh
echo 'level=INFO source=types.go:42 msg="inference compute" id=GPU-1 filter_id="" library=CUDA compute=9.0 name=CUDA0 description="NVIDIA H100" `+
		`libdirs=ollama,cuda_v13 driver=13.0 pci_id=0000:01:00.0 type=discrete total="79.6 GiB" available="'$(cat %q)' GiB"'
exec %q "$@"
`, free, actual)
	if err := errors.Join(os.WriteFile(spec.Path, []byte(script), 0o755), os.WriteFile(free, []byte("79.1"), 0o644)); err != nil {
		t.Fatal(err)
	}
	driver := must.Get(Open(t.Context(), spec))
	if d := driver.Describe(); d.Build.Backend != "cuda" || d.GPUs != 1 || d.Devices[0] != "NVIDIA H100" {
		t.Errorf("described as %+v", d)
	}
	_, err := drivertest.Start(t, driver, spec.Settings)
	if fault, ok := errors.AsType[*records.Fault](err); !ok || fault.Kind != records.FaultOutOfMemory {
		t.Errorf("on a free GPU: got %v", err)
	}
	if err := os.WriteFile(free, []byte("7.0"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := drivertest.Start(t, driver, spec.Settings); err == nil || !strings.Contains(err.Error(), "other programs hold") {
		t.Errorf("on a busy GPU: got %v", err)
	}
}
