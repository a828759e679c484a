// Package gauges reads an engine's counters from its Prometheus route.
package gauges

import (
	"bytes"
	"context"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/assaybench/assay/engine"
)

// Names says where an engine has each counter. A name may be "".
type Names struct {
	Path                               string
	Running, Waiting                   string
	Preempted, Drafted, DraftsAccepted string
}

// Reader is an [engine.Server]'s Counters. Series that differ only in their labels are summed.
func (n Names) Reader(endpoint *engine.Endpoint) func(context.Context) (engine.Counters, error) {
	return func(ctx context.Context) (engine.Counters, error) {
		families, err := Read(ctx, endpoint, n.Path)
		total := func(name string) *int { return sum(families[name]) }
		return engine.Counters{
			Running: total(n.Running), Waiting: total(n.Waiting),
			Preempted: total(n.Preempted), Drafted: total(n.Drafted), DraftsAccepted: total(n.DraftsAccepted),
		}, err
	}
}

// IfServed is [Names.Reader], or nil if the route does not answer.
func (n Names) IfServed(ctx context.Context, endpoint *engine.Endpoint) func(context.Context) (engine.Counters, error) {
	if _, err := Read(ctx, endpoint, n.Path); err != nil {
		return nil
	}
	return n.Reader(endpoint)
}

// Read returns every metric at a route, by name.
func Read(ctx context.Context, endpoint *engine.Endpoint, path string) (map[string]*dto.MetricFamily, error) {
	var text []byte
	if err := endpoint.Query(ctx, path, nil, &text); err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	return parser.TextToMetricFamilies(bytes.NewReader(text))
}

// sum is nil for a metric that is absent, or is no count.
func sum(family *dto.MetricFamily) *int {
	var total float64
	for _, m := range family.GetMetric() {
		total += m.GetGauge().GetValue() + m.GetCounter().GetValue() + m.GetUntyped().GetValue() // it has one of them
	}
	if len(family.GetMetric()) == 0 || !(total >= 0 && total < 1<<53) {
		return nil
	}
	return new(int(total))
}
