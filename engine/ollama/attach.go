package ollama

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/records"
)

// An attached Ollama does not say how many slots it has.
type attached struct {
	endpoint    *engine.Endpoint
	description engine.Description
	timeout     time.Duration
}

func attach(ctx context.Context, spec engine.Spec) (engine.Driver, error) {
	endpoint, err := engine.NewEndpoint(spec.URL, spec.APIKey)
	if err != nil {
		return nil, err
	}
	if spec.Model, err = fullName(ctx, endpoint, spec.Model); err != nil {
		return nil, err
	}
	a := attached{timeout: cmp.Or(spec.Timeout, 10*time.Minute)}
	if a.endpoint, a.description, err = engine.Attach(ctx, spec); err != nil {
		return nil, err
	}
	v := readVersion(ctx, a.endpoint)
	if err := v.check(a.endpoint.String()); err != nil {
		return nil, err
	}
	c, err := show(ctx, a.endpoint)
	if err != nil && v != "" {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("%s does not have the model %q (%s); pull it, or choose one from `ollama list` with --model", a.endpoint, a.endpoint.Model, err.Error()))
	}
	if c.RemoteHost != "" {
		return nil, fmt.Errorf("%q runs in Ollama's cloud, on hardware that no record can describe; choose a local model", a.endpoint.Model)
	}
	speak(a.endpoint, nil, c.canThink())
	r, fault := load(ctx, a.endpoint, a.timeout)
	if fault != nil {
		return nil, cmp.Or(ctx.Err(), a.endpoint.Unreachable(fault))
	}
	a.describe(v, c, r)
	return a, nil
}

// fullName adds the tag that Ollama's users leave out.
func fullName(ctx context.Context, endpoint *engine.Endpoint, typed string) (string, error) {
	var held struct {
		Models []residence `json:"models"`
	}
	err := endpoint.Query(ctx, "/api/tags", nil, &held)
	if fault, ok := errors.AsType[*records.Fault](err); ok && fault.Status == http.StatusNotFound && readVersion(ctx, endpoint) == "" {
		return "", fmt.Errorf("%s does not answer /api/tags as Ollama does; use --engine openai", endpoint)
	}
	if slices.ContainsFunc(held.Models, func(m residence) bool { return m.Name == typed+":latest" }) {
		typed += ":latest"
	}
	return typed, nil
}

// weightsLine is how a Modelfile names the blob of the weights, which comes before any other.
var weightsLine = regexp.MustCompile(`(?m)^FROM .*sha256-([0-9a-f]{64})$`)

func (a *attached) describe(v version, c card, r residence) {
	d := &a.description
	d.Build.Name, d.Build.Version, d.Build.RequestFields = name, string(v), requestFields
	switch {
	case r.Bytes > 0 && r.GPUBytes == 0:
		d.Build.Backend = "cpu"
	case r.GPUBytes < r.Bytes:
		d.Doubts = append(d.Doubts, engine.Doubt{
			Code:    "partly-on-cpu",
			Message: fmt.Sprintf("Ollama has only %d%% of this model on the GPU, and runs the rest on the CPU.", 100*r.GPUBytes/r.Bytes),
			Remedy:  "Free the GPU, or lower OLLAMA_CONTEXT_LENGTH or OLLAMA_NUM_PARALLEL.",
		})
	}
	if len(d.Model.SHA256) > 0 {
		return // the operator gave the file
	}
	m := &d.Model
	licence, _ := c.Header["general.license"].(string)
	m.Format, m.Quantisation, m.Licence = fact(c.Details.Format), fact(c.Details.Quantisation), fact(licence)
	if count, _ := c.Header["general.parameter_count"].(float64); count > 0 && count < 1<<50 {
		m.Parameters = int64(count)
	}
	if match := weightsLine.FindStringSubmatch(c.Modelfile); match != nil {
		m.SHA256 = match[1:]
	}
}

func fact(text string) string {
	if text = strings.ToLower(redact.Message(text)); text == "unknown" {
		return ""
	}
	return text
}

func (a attached) Describe() engine.Description { return a.description }

func (a attached) Start(ctx context.Context, _ records.Settings, _ string) (*engine.Server, error) {
	r, _ := load(ctx, a.endpoint, a.timeout) // an outage is for the warm-up to wait out
	return &engine.Server{Endpoint: a.endpoint, Limits: records.Limits{Context: r.Context}}, nil
}
