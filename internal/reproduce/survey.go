package reproduce

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/records"
)

// What a check of weights can find, short of [ErrOtherWeights].
const (
	Identical  = "identical"
	SameSource = "converted from identical files"
	Unhashed   = "unchecked" // one side has no hashes, as of an attached engine
)

// ErrOtherWeights is wrapped when the weights here are not the record's.
var ErrOtherWeights = errors.New("is not the record's")

// A Survey is how this side stands to the record's.
type Survey struct {
	Weights     string       `json:"weights,omitzero"` // "" until they have been checked
	Differences []Difference `json:"differences"`
}

// A Difference is one fact of the setup. "" is unknown, or none.
type Difference struct {
	What     string `json:"what"`
	Original string `json:"original"`
	Here     string `json:"here"`
}

func resolveLike(ctx context.Context, ref string, like records.Weights, progress io.Writer) (records.Weights, error) {
	resolve := model.Resolve
	if like.Format == "safetensors" || like.Format == "pytorch" {
		resolve = model.ResolveFolder
	}
	weights, err := resolve(ctx, ref, progress)
	return engine.DescribeWeights(weights), err
}

func checkWeights(what string, there, here records.Weights) (string, error) {
	switch {
	case len(there.SHA256) == 0 || len(here.SHA256) == 0:
		return Unhashed, nil
	case there.Format != here.Format: // or a pickle could pass for what needs no consent
		return "", fmt.Errorf("the %s here %w: its format is %s, and not %+.30q; give the same weights with --model", what, ErrOtherWeights, here.Format, there.Format)
	case slices.Equal(there.SHA256, here.SHA256):
		return Identical, nil
	case len(here.ConvertedFromSHA256) > 0 && slices.Equal(there.ConvertedFromSHA256, here.ConvertedFromSHA256) && there.Quantisation == here.Quantisation:
		return SameSource, nil
	}
	return "", fmt.Errorf("the %s here %w: its files have the SHA-256 %s, and not %s; give the same weights, or measure these with `assay run`",
		what, ErrOtherWeights, short(here.SHA256), short(there.SHA256))
}

func short(digests []string) string {
	var starts []string
	for _, digest := range digests[:min(len(digests), 4)] {
		starts = append(starts, fmt.Sprintf("%.12s", digest))
	}
	if len(digests) > len(starts) {
		starts = append(starts, "…")
	}
	return strings.Join(starts, " ")
}

type fact struct {
	name string
	of   func(records.Setup) any
}

var (
	machineFacts = []fact{
		{"hardware", func(s records.Setup) any { return s.Machine.Hardware }},
		{"system", func(s records.Setup) any { return s.Machine.OS }},
		{"architecture", func(s records.Setup) any { return s.Machine.Arch }},
		{"CPU", func(s records.Setup) any { return s.Machine.CPU }},
		{"CPU features", func(s records.Setup) any { return strings.Join(s.Machine.CPUFeatures, " ") }},
		{"cores", func(s records.Setup) any { return s.Machine.Cores }},
		{"memory, GiB", func(s records.Setup) any { return s.Machine.MemoryGiB }},
		{"CPU limit, millicores", func(s records.Setup) any { return s.Machine.CPULimitMillicores }},
		{"memory limit, MiB", func(s records.Setup) any { return s.Machine.MemoryLimitMiB }},
		{"GPUs", func(s records.Setup) any { return gpus(s.Machine.GPUs) }},
		{"driver", func(s records.Setup) any { return s.Machine.Driver }},
		{"CUDA", func(s records.Setup) any { return s.Machine.CUDA }},
	}
	releaseFacts = []fact{
		{"engine version", func(s records.Setup) any { return s.Engine.Version }},
		{"engine backend", func(s records.Setup) any { return s.Engine.Backend }},
	}
	buildFacts = []fact{
		{"engine", func(s records.Setup) any { return s.Engine.Name }},
		{"engine attached", func(s records.Setup) any { return s.Engine.Attached }},
		{"engine binary", func(s records.Setup) any { return short([]string{s.Engine.BinarySHA256}) }},
		{"engine libraries", func(s records.Setup) any { return short([]string{s.Engine.LibrariesSHA256}) }},
		{"image", func(s records.Setup) any { return s.Engine.ImageDigest }},
		{"settings", func(s records.Setup) any { s.Engine.Settings.DraftModel = ""; return s.Engine.Settings.String() }},
		{"weights", func(s records.Setup) any { return short(s.Model.SHA256) }},
		{"draft weights", func(s records.Setup) any { return short(records.OrZero(s.Draft).SHA256) }},
	}
)

func gpus(all []records.GPU) string {
	var kinds []string
	for _, gpu := range all {
		kind := gpu.Name
		if gpu.MemoryMiB > 0 {
			kind += fmt.Sprintf(" %d MiB", gpu.MemoryMiB)
		}
		if gpu.DefaultWatts > 0 {
			kind += fmt.Sprintf(" %d W", gpu.DefaultWatts)
		}
		kinds = append(kinds, kind)
	}
	if distinct := slices.Compact(slices.Clone(kinds)); len(distinct) == 1 {
		return fmt.Sprintf("%d x %s", len(all), distinct[0])
	}
	return strings.Join(kinds, ", ")
}

func differences(facts []fact, there, here records.Setup) (found []Difference) {
	text := func(v any) string {
		if v == 0 {
			return ""
		}
		return fmt.Sprint(v)
	}
	for _, f := range facts {
		if a, b := text(f.of(there)), text(f.of(here)); a != b {
			found = append(found, Difference{f.name, a, b})
		}
	}
	return found
}
