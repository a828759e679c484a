package drivers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/ggml"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/internal/dirs"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/records"
)

// needs is what a run of an engine would download.
type needs struct {
	model    func(context.Context, string, io.Writer) (model.Weights, error)
	packages func(cuda bool) []fetch.Package // nil for an engine that Assay does not install
}

// published is the needs of an engine that loads a model as Hugging Face publishes it.
var published = needs{model: model.FetchFolder}

// A Target is the machine that a cache is filled for. Its system is this machine's.
type Target struct {
	Arch string `json:"arch"` // "amd64" or "arm64"
	CUDA bool   `json:"cuda"` // it has NVIDIA GPUs
}

// LikelyTarget is a machine like this one, but with GPUs if the settings call for them.
func LikelyTarget(s records.Settings) Target {
	gpus, _ := runner.ChooseGPUs(0, 0)
	asked := s.GPUs > 0 || s.Split != "" || s.CUDAGraphs != nil || records.OrZero(s.GPULayers) > 0
	return Target{Arch: runtime.GOARCH, CUDA: len(gpus.Cards) > 0 || asked && runtime.GOOS == "linux"}
}

// A Supply is one thing that a run needs.
type Supply struct {
	Kind string `json:"kind"` // "engine", "image", "model" or "draft model"
	Name string `json:"name"`
	// Path is in Assay's cache. Where it is "", Advice says how the other machine gets this.
	Path   string `json:"path,omitzero"`
	Advice string `json:"advice,omitzero"`
}

// Fetch puts into Assay's cache all that a run on the target would download. It starts no engine.
func Fetch(ctx context.Context, name string, spec engine.Spec, target Target) ([]Supply, error) {
	if err := Validate(name, spec); err != nil {
		return nil, err
	}
	if target.Arch != "amd64" && target.Arch != "arm64" {
		return nil, fmt.Errorf("there is no architecture %q; choose amd64 or arm64", target.Arch)
	}
	if spec.URL != "" {
		return nil, nil
	}
	spec.Progress = cmp.Or(spec.Progress, io.Discard)
	// Models come first, so that a mistyped name is not reported after a long installation.
	var supplies []Supply
	for _, s := range []Supply{{Kind: "model", Name: spec.Model}, {Kind: "draft model", Name: spec.Settings.DraftModel}} {
		if s.Name == "" {
			continue
		}
		if err := all[name].needs.fetchModel(ctx, &s, spec.Progress); err != nil {
			return nil, err
		}
		supplies = append(supplies, s)
	}
	engines, err := all[name].needs.fetchEngine(ctx, name, spec, target)
	return append(supplies, engines...), err
}

func (n needs) fetchModel(ctx context.Context, s *Supply, progress io.Writer) error {
	if model.Missing(s.Name) {
		s.Advice = "it is no file here and no Hugging Face name; have it there, at that path or among Ollama's models"
		return nil
	}
	w, err := n.model(ctx, s.Name, progress)
	if err != nil {
		return err
	}
	cache, err := dirs.Cache()
	if s.Path = w.Path; model.Local(s.Name) || !strings.HasPrefix(w.Path, cache+"/") {
		s.Path, s.Advice = "", "it is named by its path; copy it too"
	}
	return err
}

func (n needs) fetchEngine(ctx context.Context, name string, spec engine.Spec, target Target) (supplies []Supply, err error) {
	switch {
	case spec.Image != "":
		archive, err := runner.SaveImage(ctx, spec.Image, target.Arch, spec.Progress)
		return []Supply{{Kind: "image", Name: spec.Image, Path: archive}}, err
	case spec.Path != "":
		return []Supply{{Kind: "engine", Name: spec.Path, Advice: "it is named by its path; have it there"}}, nil
	case n.packages == nil:
		return []Supply{{Kind: "engine", Name: name, Advice: "Assay does not install it; install it there, or name an image with --image"}}, nil
	case runtime.GOOS != "linux" && (target.CUDA || target.Arch != runtime.GOARCH):
		return nil, errors.New("an engine for a Linux machine must be fetched on Linux; do that, or name an image with --image")
	}
	for _, p := range n.packages(target.CUDA && !ggml.OnCPU(spec.Settings)) {
		p.Arch = target.Arch
		prefix, err := fetch.Install(ctx, p, spec.Progress)
		if err != nil {
			return nil, err
		}
		supplies = append(supplies, Supply{Kind: "engine", Name: strings.TrimRight(fmt.Sprint(p.Name, " ", p.Version, " ", p.Build), "_* "), Path: prefix})
	}
	return supplies, nil
}
