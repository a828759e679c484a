// Package reproduce measures a published record's cell again on this machine.
//
// A record is a stranger's text. Its numbers and words from closed lists are used as they are, and its model only as
// the name of a repository. Whatever else would reach a command line or an environment is [Borrowed], and needs consent.
package reproduce

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/assaybench/assay/engine/model"
	"github.com/assaybench/assay/measure"
	"github.com/assaybench/assay/measure/doctor"
	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// A Reproduction is a record, and the plan that measures its cell here.
type Reproduction struct {
	Original *standard.Checked
	arm      // the record's own

	other *arm       // which a tuning needs beside it, or nil
	run   *plan.Plan // of the workload, on the arms
}

// New rebuilds the plan of a record's cell. own holds the user's choices by a plan's keys, such as "model" or "set.threads".
// They replace the record's, and an empty setting drops it. Nothing is fetched or started.
func New(original *standard.Checked, own map[string]string) (*Reproduction, error) {
	e, id := original.Evidence, original.Record.ID
	switch {
	case e == nil:
		return nil, fmt.Errorf("record %s is %s, so it has no plan or setup to rebuild; measure a load like its own with `%s`, and read the two side by side",
			id, original.Level, likeCommand(original.Record))
	case e.Limit != nil:
		limit, err := e.Limit.Derive("")
		return nil, cmp.Or(err, fmt.Errorf("the cell of record %s was never run, since the limit that %s met rules it out; reproduce that cell's record, "+
			"which this one's page links to, and which is %s unless it replaced another", id, e.Limit.Outcome.Cell.ID(), records.OrZero(limit).ID))
	}
	cell := e.Outcome.Cell
	r := &Reproduction{Original: original, arm: arm{name: cell.Arm, setup: corrected(original), plan: plan.New()}}
	r.plan.Workload, r.run = workloadOf(cell, e.Plan), r.plan
	if err := r.rebuild(own); err != nil {
		return nil, err
	}
	if cell.Suite != "" {
		if err := r.joinArms(own); err != nil {
			return nil, err
		}
	}
	return r, r.run.Validate()
}

// corrected is a record's setup under the names that corrections have given it. One may say where the weights are published.
func corrected(c *standard.Checked) records.Setup {
	setup, r, text := c.Evidence.Setup, c.Record, records.OrZero[string]
	setup.Machine.Hardware, setup.Declared = text(r.System.Hardware), c.Declared()
	setup.Engine.Name, setup.Engine.Version, setup.Engine.Recipe = text(r.Engine.Name), text(r.Engine.Version), text(r.Engine.Recipe)
	setup.Model.Repo, setup.Model.Revision = text(r.Model.PublisherRepo), text(r.Model.PublisherRevision)
	return setup
}

// likeCommand holds nothing of a record's but numbers, and words from closed lists.
func likeCommand(r *records.Record) string {
	command, s := "assay run --model MODEL", standard.Read(r)
	add := func(flag string, n *int) {
		if records.OrZero(n) > 0 {
			command += fmt.Sprintf(" --%s %d", flag, *n)
		}
	}
	switch s.Suite {
	case records.SuiteRate:
		command, s.Users = command+" --suite rate --rate RATE", nil
	case records.SuiteBatch:
		command += " --suite batch"
	case records.SuiteCompare, records.SuiteTune:
		command, s.Users = command+" --suite compare", nil
	default:
		s.OutputTokens = nil
	}
	add("users", s.Users)
	add("context", s.Context)
	add("output-tokens", s.OutputTokens)
	if s.Suite == standard.Suite && (s.Cache == records.Cold || s.Cache == records.Warm) {
		command += " --cache " + s.Cache
	}
	return command + " --out DIR"
}

// An Outline is what a reproduction will do.
type Outline struct {
	Cell     string           `json:"cell"`
	Plan     records.Plan     `json:"plan"`
	Engine   string           `json:"engine"`
	Model    string           `json:"model"`
	Recipe   string           `json:"recipe"`
	Settings records.Settings `json:"settings"` // less the raw arguments and variables, which may be the user's secrets
	// Beside describes the other arm of a tuning.
	Beside string `json:"beside,omitzero"`
}

// Outline describes the plan.
func (r *Reproduction) Outline() Outline {
	p := r.plan
	o := Outline{r.Original.Evidence.Outcome.Cell.ID(), p.Workload, p.DriverName(), cmp.Or(p.Engine.Model, "as served"), p.Recipe, named(p.Engine.Settings), ""}
	if other := r.other; other != nil {
		o.Beside = fmt.Sprintf("%s: %s with %s, %s", other.name, other.plan.Engine.Model, other.plan.DriverName(), named(other.plan.Engine.Settings))
	}
	if p.EngineName != "" {
		o.Engine += ", as " + p.EngineName
	}
	return o
}

func named(s records.Settings) records.Settings {
	s.Args, s.Env = nil, nil
	return s
}

// Preview says how this machine differs, as far as that shows without downloading or starting anything.
// It checks weights that the user gave by their path.
func (r *Reproduction) Preview(ctx context.Context, progress io.Writer) (Survey, error) {
	var survey Survey
	if ref := r.plan.Engine.Model; !r.random && model.Local(ref) {
		weights, err := resolveLike(ctx, ref, r.Original.Evidence.Setup.Model, progress)
		if err == nil {
			survey.Weights, err = checkWeights("model", r.Original.Evidence.Setup.Model, weights)
		}
		if err != nil {
			return survey, err
		}
	}
	report, err := doctor.Examine(ctx, doctor.Options{})
	if err != nil {
		return survey, err
	}
	there, here := r.setup, records.Setup{Machine: report.Machine}
	here.Machine.Hardware = cmp.Or(r.plan.Hardware, here.Machine.Hardware)
	if r.plan.Engine.URL == "" {
		survey.Differences = differences(machineFacts, there, here)
	}
	i := slices.IndexFunc(report.Engines, func(p doctor.Program) bool { return p.Name == r.plan.DriverName() && p.Path != "" })
	if spec := r.plan.Engine; i >= 0 && spec.URL+spec.Path+spec.Image == "" {
		here.Engine.Version, here.Engine.Backend = report.Engines[i].Version, report.Engines[i].Backend
		survey.Differences = append(survey.Differences, differences(releaseFacts, there, here)...)
	}
	return survey, nil
}

// Open obtains the engine and the model, and returns the run if the weights are the record's. It starts no engine.
// accepted is the token of what the user has seen and accepted.
func (r *Reproduction) Open(ctx context.Context, dir, accepted string, progress io.Writer) (*measure.Run, Survey, error) {
	if token := r.Token(); token != "" && accepted != token {
		return nil, Survey{}, errors.New("what the record would run has not been accepted")
	}
	for _, a := range r.arms() {
		if a.random {
			a.plan.Engine.Model = filepath.Join(dir, "random.gguf")
			if err := cmp.Or(os.MkdirAll(dir, 0o755), model.WriteRandom(a.plan.Engine.Model)); err != nil {
				return nil, Survey{}, fmt.Errorf("%w; choose another folder with --out", err)
			}
		}
	}
	run, err := measure.Open(ctx, r.run, dir, progress)
	if err != nil {
		return nil, Survey{}, err
	}
	var survey Survey
	for i, a := range r.arms() {
		there, here := a.setup, run.Setups()[i]
		weights, err := checkWeights("model", there.Model, here.Model)
		if err == nil && there.Draft != nil && here.Draft != nil {
			_, err = checkWeights("draft model", *there.Draft, *here.Draft)
		}
		if a != r.other {
			survey = Survey{weights, differences(slices.Concat(machineFacts, releaseFacts, buildFacts), there, here)}
		}
		if err != nil {
			run.Close()
			return nil, survey, err
		}
	}
	return run, survey, nil
}
