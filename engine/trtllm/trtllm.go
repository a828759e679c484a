// Package trtllm drives TensorRT-LLM's server on its PyTorch backend, from 1.0 on.
package trtllm

import (
	"cmp"
	"context"
	"regexp"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/engine/internal/runner"
)

var dialect = pyserver.Dialect{
	Vocabulary:    vocabulary,
	Kind:          runner.Kind{Program: "trtllm-serve", Variable: "ASSAY_TRTLLM_SERVE", Own: []string{"TLLM_", "TRTLLM_"}},
	Package:       "tensorrt_llm",
	Ready:         "/health",
	RequestFields: pyserver.RequestFields,
	Command:       command,
	Explain:       explain,
	Version:       version,
	Serve:         serve,
}

var (
	poolTooSmall = regexp.MustCompile(`Impossible to fit in any sequence in kvCache`)
	aftermath    = regexp.MustCompile(`Executor worker returned error`)
	explain      = pyserver.Explainer(poolTooSmall, aftermath)
)

// Validate checks a spec without starting or fetching anything.
func Validate(spec engine.Spec) error {
	_, _, err := split(pyserver.Launch{Settings: spec.Settings})
	return cmp.Or(dialect.Validate(spec), err)
}

// Open finds TensorRT-LLM and its model, or attaches to spec.URL.
func Open(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	if err := Validate(spec); err != nil {
		return nil, err
	}
	return dialect.Open(ctx, spec)
}

// Find is the TensorRT-LLM on this machine, if there is one.
func Find(ctx context.Context) (engine.Installed, error) { return dialect.Find(ctx) }
