// Package vllm drives vLLM's OpenAI-compatible server, from release 0.10.
package vllm

import (
	"context"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/engine/internal/runner"
)

var dialect = pyserver.Dialect{
	Vocabulary:    vocabulary,
	Kind:          runner.Kind{Program: "vllm", Variable: "ASSAY_VLLM", Own: []string{"VLLM_"}},
	Package:       "vllm",
	Ready:         "/health",
	RequestFields: pyserver.GreedyFields,

	CheckArguments: checkArguments,
	Command:        command,
	Explain:        explain,
	Judge:          judge,
	Version:        pyserver.VersionOf("vllm"),
	Serve:          serve,
}

// Validate checks a spec without starting or fetching anything.
func Validate(spec engine.Spec) error { return dialect.Validate(spec) }

// Open finds vLLM and its model, or attaches to spec.URL.
func Open(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	return dialect.Open(ctx, spec)
}

// Find is the vLLM on this machine, if there is one.
func Find(ctx context.Context) (engine.Installed, error) { return dialect.Find(ctx) }
