package pyserver

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/nvml/nvmltest"
)

var some = Dialect{Kind: runner.Kind{Program: "some", Variable: "ASSAY_SOME"}, Package: "some"}

// install lays out a package as pip does. Importing it, or its PyTorch, would fail.
func install(t *testing.T, cuda string) (site string) {
	python, err := fetch.Program(t.Context(), "python3", fetch.Package{Name: "python", Version: "3.12"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	site = t.TempDir()
	for name, text := range map[string]string{
		"bin/some":                        "#!" + python + "\n",
		"some/__init__.py":                "raise SystemExit",
		"some-0.9.0.1.dist-info/METADATA": "Metadata-Version: 2.1\nName: some\nVersion: 0.9.0.1\n",
		"torch/__init__.py":               "raise SystemExit",
		"torch/version.py":                fmt.Sprintf("cuda = %s\nhip = None\n", cuda),
	} {
		put(t, filepath.Join(site, name), text)
	}
	t.Setenv("PYTHONPATH", site)
	t.Setenv(some.Variable, site)
	return site
}

func put(t *testing.T, path, text string) {
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o755)); err != nil {
		t.Fatal(err)
	}
}

func TestABuildMustSuitTheGPU(t *testing.T) {
	nvmltest.Install(t, nvmltest.Driver{GPUs: []nvmltest.GPU{{Name: "Tesla V100", ComputeMajor: 7}}})
	for cuda, refusal := range map[string]string{"'12.8'": "", "'13.0'": "use a build for CUDA 12", "None": "is built for the CPU"} {
		install(t, cuda)
		found, err := some.Find(t.Context())
		if found.Version != "0.9.0.1" || (err == nil) != (found.Backend == "cuda" && refusal == "") || !strings.Contains(fmt.Sprint(err), refusal) {
			t.Errorf("CUDA %s: %+v, %v", cuda, found, err)
		}
	}
}

func TestAPackagesHashFollowsItsCodeAlone(t *testing.T) {
	folder := filepath.Join(install(t, "None"), "some")
	hash := func() string {
		sum, err := hashPackage(t.Context(), folder)
		if err != nil {
			t.Fatal(err)
		}
		return sum
	}
	upstream := hash()
	if put(t, folder+"/__pycache__/a.pyc", "compiled on first use"); hash() != upstream {
		t.Error("running it changed its hash")
	}
	if put(t, folder+"/kernels/attention.so", "patched"); hash() == upstream {
		t.Error("a fork has upstream's hash")
	}
}

func TestAWrapperScriptIsAskedForItsVersion(t *testing.T) {
	nvmltest.None(t)
	wrapper := filepath.Join(t.TempDir(), "wrapper")
	t.Setenv(some.Variable, wrapper)
	for said, want := range map[string]string{
		"CUDA Version 12.4.1\nINFO Detected platform cuda.\n0.11.0+cu128": "0.11.0+cu128",
		"[Some] Some version: 1.3.0rc2 (backend: cuda)\nNo such option":   "1.3.0rc2",
		"this needs torch version 2.8.0":                                  "",
	} {
		put(t, wrapper, "#!/bin/sh\necho '"+said+"'\n")
		if found, err := some.Find(t.Context()); found.Version != want || err != nil {
			t.Errorf("%q: got %+v, %v", said, found, err)
		}
	}
}
