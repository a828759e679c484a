package measure

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// ErrOtherRun is wrapped when a folder holds results of another plan, setup or protocol.
var ErrOtherRun = errors.New("the folder holds a different run")

// The formats differ only in how much of the setup is described: see [asInFirstFormat].
const (
	manifestFormat      = "assay/run/2"
	firstManifestFormat = "assay/run/1"
)

// A manifest says which run a folder belongs to. Plan and Setup are the artifacts themselves.
type manifest struct {
	Format   string         `json:"format"`
	RunID    string         `json:"run_id"`
	Protocol string         `json:"protocol_sha256"`
	Plan     jsontext.Value `json:"plan"`
	Setup    jsontext.Value `json:"setup"`
	// Private has digests of the plan's keys that evidence leaves out or redacts, which may hold secrets.
	Private map[string]string `json:"private"`
}

func newManifest(p *plan.Plan, setup records.Setup) (manifest, error) {
	workload, planErr := records.EncodeArtifact(new(p.Workload))
	described, setupErr := records.EncodeArtifact(&setup)
	private := map[string]string{}
	keep := func(key string, values ...string) {
		if slices.ContainsFunc(values, func(v string) bool { return v != "" }) {
			private[key] = records.Digest(fmt.Appendf(nil, "%q", values))
		}
	}
	if endpoint, err := engine.NewEndpoint(p.Engine.URL, ""); err == nil {
		keep("url", endpoint.String())
	}
	keep("set.args", p.Engine.Settings.Args...)
	keep("set.env", p.Engine.Settings.Env...)
	keep("power", append([]string{p.Power.WallURL, p.Power.WallField, p.Power.Hwmon, p.Power.HwmonBoundary}, p.Power.WallCommand...)...)
	return manifest{manifestFormat, records.NewID(), records.Digest(standard.Protocol()), workload, described, private}, errors.Join(planErr, setupErr)
}

// asInFirstFormat leaves out the facts that a run of that format did not find out, so that its cells keep one setup.
func asInFirstFormat(s records.Setup, begun manifest) records.Setup {
	m, w := &s.Machine, &s.Model
	m.CPUFeatures, m.CPULimitMillicores, m.MemoryLimitMiB, m.GPUs = nil, 0, 0, slices.Clone(m.GPUs)
	for i := range m.GPUs {
		m.GPUs[i].DefaultWatts, m.GPUs[i].NVLinks = 0, nil
	}
	s.Engine.LibrariesSHA256 = ""
	w.Bytes, w.Experts, w.BytesPerToken, w.KVBytesPerToken = 0, 0, 0, 0
	var then records.Setup
	if json.Unmarshal(begun.Setup, &then) != nil {
		return s
	}
	if first := then.Machine.CPU; strings.HasPrefix(m.CPU, first+" + ") {
		m.CPU, m.Hardware = first, strings.Replace(m.Hardware, m.CPU, first, 1) // it named one kind of core
	}
	if then.Model.Licence == "" {
		w.Licence = "" // it read no model's card
	}
	s.Engine.Settings.Args = then.Engine.Settings.Args // it redacted them by other rules; Private shows any change
	return s
}

// changeTo names the first thing that differs, with both values, or is "".
func (m manifest) changeTo(next manifest) string {
	if m.Protocol != next.Protocol {
		return "it was begun by a version of Assay with another protocol"
	}
	tree := func(m manifest) map[string]any {
		var workload, setup any
		_, _ = json.Unmarshal(m.Plan, &workload), json.Unmarshal(m.Setup, &setup) // what is absent then differs
		return map[string]any{"plan": workload, "setup": setup}
	}
	if change := firstChange(nil, tree(m), tree(next)); change != "" {
		return change
	}
	for _, key := range []string{"url", "set.args", "set.env", "power"} {
		if m.Private[key] != next.Private[key] {
			return "the plan's " + key + " has changed"
		}
	}
	return ""
}

func firstChange(path []string, was, now any) string {
	wasObject, ok1 := was.(map[string]any)
	nowObject, ok2 := now.(map[string]any)
	if ok1 && ok2 {
		for _, key := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(wasObject)), maps.Keys(nowObject)))) {
			if change := firstChange(append(path, key), wasObject[key], nowObject[key]); change != "" {
				return change
			}
		}
	}
	if reflect.DeepEqual(was, now) {
		return ""
	}
	show := func(v any) string {
		if v == nil {
			return "unset"
		}
		data, _ := records.Canonical(v) // it came from JSON
		return fmt.Sprintf("%.80s", data)
	}
	return fmt.Sprintf("%s was %s and is now %s", strings.Join(path, "."), show(was), show(now))
}
