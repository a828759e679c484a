// Package sglang drives SGLang, from 0.5.5 on.
package sglang

import (
	"context"
	"regexp"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/internal/pyserver"
	"github.com/assaybench/assay/engine/internal/runner"
	"github.com/assaybench/assay/records"
)

var dialect = pyserver.Dialect{
	Vocabulary: vocabulary,
	Kind:       runner.Kind{Program: "sglang", Variable: "ASSAY_SGLANG", Own: []string{"SGLANG_", "SGL_"}},
	Package:    "sglang",
	AskVersion: "version",
	// It generates a token, which proves that the scheduler works. So nothing asks it after the start.
	Ready:          "/health",
	RequestFields:  pyserver.GreedyFields,
	CheckArguments: checkArguments,
	Command:        command,
	Explain:        pyserver.Explainer(poolTooSmall, aftermath),
	Judge:          judge,
	Version:        version,
	Serve:          serve,
}

var (
	poolTooSmall = regexp.MustCompile(`(increase|Raise) --mem-fraction-static|of memory\. Try to lower your batch size|alloc_req_slots runs out`)
	aftermath    = regexp.MustCompile(`EOFError|scheduler died during initialization|Connection (closed|reset) by peer`)
)

// judge is for a model whose context Assay could not read. A window that the operator typed stops the run instead.
func judge(l pyserver.Launch, fault *records.Fault) {
	if l.Adapted && strings.Contains(fault.Message, "is greater than the derived context_length") {
		fault.Kind = records.FaultContextExceeded
	}
}

// Validate checks a spec without starting or fetching anything.
func Validate(spec engine.Spec) error { return dialect.Validate(spec) }

// Open finds SGLang and its model, or attaches to spec.URL.
func Open(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	return dialect.Open(ctx, spec)
}

// Find is the SGLang on this machine, if there is one.
func Find(ctx context.Context) (engine.Installed, error) { return dialect.Find(ctx) }
