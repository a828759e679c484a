package runner

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
	"github.com/assaybench/assay/records"
)

const ngc = "nvcr.io/nvidia/vllm:25.11-py3"

var (
	localID  = strings.Repeat("1", 64)
	pulledBy = "sha256:" + strings.Repeat("2", 64)
)

// echoingRuntime stands in for a runtime on a machine with GPUs. It holds one of NVIDIA's images,
// and "runs" it by printing its arguments and then its input.
func echoingRuntime(t *testing.T, name, architecture string) {
	t.Setenv("ASSAY_CONTAINERS", write(t, t.TempDir(), "runtime", fmt.Sprintf(`#!/bin/sh
case $1 in
--version) echo %s version 1 ;;
image) [ "$3" = %s ] && echo '[{"Id": "sha256:%s", "Architecture": %q, "RepoDigests": ["a.lab/mirror@sha256:%[3]s", "nvcr.io/nvidia/vllm@%[5]s"],
	"Config": {"Entrypoint": ["/opt/nvidia/nvidia_entrypoint.sh"], "Env": ["CUDA_VERSION=13.0.2.006"]}}]' ;;
pull) exit 1 ;;
run) echo "$@"; cat ;;
esac
`, name, ngc, localID, architecture, pulledBy)))
}

func TestAContainerGetsTheChosenGPUs(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{h100("GPU-a"), h100("GPU-b"), h100("GPU-c")}})
	for _, c := range []struct {
		runtime, visible string
		count            int
		want             string
	}{
		{"Docker", "0,1,2", 1, "--gpus device=GPU-a --ulimit"},
		{"Docker", "2,1,0", 2, `--gpus "device=GPU-c,GPU-b" --ulimit`},
		{"podman", "1,2", 0, "--device nvidia.com/gpu=GPU-b --device nvidia.com/gpu=GPU-c --security-opt"},
		{"Docker", "", 0, "--env NVIDIA_VISIBLE_DEVICES=void"},
	} {
		echoingRuntime(t, c.runtime, runtime.GOARCH)
		t.Setenv("CUDA_VISIBLE_DEVICES", c.visible)
		gpus, err := ChooseGPUs(c.count, 0)
		if err != nil {
			t.Fatal(err)
		}
		p, err := Find(t.Context(), Kind{Program: "vllm"}, engine.Spec{Image: ngc, Settings: records.Settings{Env: []string{"MY_KEY=planted"}}}, gpus)
		if err != nil {
			t.Fatal(err)
		}
		out, err := p.Output(t.Context(), Command{Args: []string{"serve"}})
		args, input, _ := strings.Cut(out, "\n")
		if err != nil || !strings.Contains(args, c.want) || !strings.HasSuffix(args, localID+" vllm serve") || strings.Contains(args, "--entrypoint") {
			t.Errorf("%+v ran %s: %v", c, args, err)
		}
		if strings.Contains(args, "planted") || !strings.Contains(input, "MY_KEY=planted") {
			t.Errorf("a variable is in the process list, or lost: %s", out)
		}
		if build, _ := p.Identify(t.Context()); build.Image != ngc || build.ImageDigest != pulledBy {
			t.Errorf("got %+v", build)
		}
	}
}

func TestAContainerSeesTheFilesThatItsArgumentsName(t *testing.T) {
	echoingRuntime(t, "Docker", runtime.GOARCH)
	dir := t.TempDir()
	template, adapter, own := write(t, dir, "chat.jinja", ""), write(t, dir, "lora.gguf", ""), write(t, dir, "model/chat.jinja", "")
	args := []string{"--chat-template", template, "--lora=" + adapter, own, "--download-dir", dir, "/only/in/the/image"}
	p, err := Find(t.Context(), Kind{}, engine.Spec{Image: ngc, Settings: records.Settings{Args: args}}, GPUs{})
	if err != nil {
		t.Fatal(err)
	}
	out, _ := p.Output(t.Context(), Command{Read: []string{dir + "/model"}})
	if strings.Count(out, "type=bind") != 3 || !strings.Contains(out, "target="+template+",readonly") || !strings.Contains(out, "target="+adapter+",readonly") {
		t.Errorf("it ran %s", out)
	}
}

func TestAnImageThatCannotRunIsRefused(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{{Name: "Tesla V100", ComputeMajor: 7}}})
	gpus, _ := ChooseGPUs(0, 0)
	for _, c := range []struct{ architecture, image, want string }{
		{runtime.GOARCH, ngc, "the Tesla V100 has 7.0; use a build for CUDA 12"},
		{"s390x", ngc, "is for s390x"},
		{runtime.GOARCH, "nvcr.io/nvidia/vllm:none", "cannot pull"},
	} {
		echoingRuntime(t, "Docker", c.architecture)
		if _, err := Find(t.Context(), Kind{}, engine.Spec{Image: c.image}, gpus); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestAPrivateRegistryIsNotPublished(t *testing.T) {
	for reference, want := range map[string]string{
		ngc + "@" + pulledBy:           ngc,
		"vllm/vllm-openai:v0.11.0":     "vllm/vllm-openai:v0.11.0",
		"10.1.2.3:5000/vllm:2":         "[registry]/vllm:2",
		"images.lab.example/team/vllm": "[registry]/team/vllm",
	} {
		if got := publicName(reference); got != want {
			t.Errorf("%s is published as %s", reference, got)
		}
	}
}

func TestTheDigestIsTheRegistrysHoweverTheImageIsNamed(t *testing.T) {
	for _, typed := range []string{"vllm/vllm-openai:v1", "docker.io/vllm/vllm-openai"} {
		for _, held := range []string{"vllm/vllm-openai", "docker.io/vllm/vllm-openai"} {
			if got := registryDigest(typed, []string{held + "@" + pulledBy}); got != pulledBy {
				t.Errorf("%s, held as %s, has the digest %q", typed, held, got)
			}
		}
	}
}
