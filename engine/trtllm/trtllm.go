// Package trtllm drives TensorRT-LLM's server on its PyTorch backend, from 1.0 on.
package trtllm

import (
	"context"
	"regexp"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/engine/internal/runner"
)

var dialect = pyserver.Dialect{
	Vocabulary:     vocabulary,
	Kind:           runner.Kind{Program: "trtllm-serve", Variable: "ASSAY_TRTLLM_SERVE", Own: []string{"TLLM_", "TRTLLM_"}},
	Package:        "tensorrt_llm",
	Ready:          "/health",
	RequestFields:  pyserver.RequestFields,
	CheckArguments: checkArguments,
	Command:        command,
	Explain:        explain,
	Version:        pyserver.VersionOf("tensorrt_llm"),
	Serve:          serve,
}

var (
	poolTooSmall = regexp.MustCompile(`Impossible to fit in any sequence in kvCache`)
	aftermath    = regexp.MustCompile(`Executor worker returned error`)
	explain      = pyserver.Explainer(poolTooSmall, aftermath)
)

// Validate checks a spec without starting or fetching anything.
func Validate(spec engine.Spec) error { return dialect.Validate(spec) }

// Open finds TensorRT-LLM and its model, or attaches to spec.URL.
func Open(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	return dialect.Open(ctx, spec)
}

// Find is the TensorRT-LLM on this machine, if there is one.
func Find(ctx context.Context) (engine.Installed, error) { return dialect.Find(ctx) }
