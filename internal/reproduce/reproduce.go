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
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/standard"
)

// A Reproduction is a record, and the plan that measures its cell here.
type Reproduction struct {
	Original *standard.Checked
	Borrowed Borrowed

	plan   *plan.Plan
	random bool // the weights are those of [model.WriteRandom], and are yet to be written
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
	r := &Reproduction{Original: original, plan: plan.New()}
	cell, w := e.Outcome.Cell, &r.plan.Workload
	*w = e.Plan
	w.Users, w.Context, w.Cache = []int{cell.Users}, []int{cell.Context}, []string{cell.Cache}
	for _, step := range []func(map[string]string) error{r.chooseEngine, r.chooseSettings, r.takeOwn, r.chooseModels} {
		if err := step(own); err != nil {
			return nil, err
		}
	}
	return r, r.plan.Validate()
}

// likeCommand holds nothing of a record's but numbers.
func likeCommand(r *records.Record) string {
	command, s := "assay run --model MODEL", standard.Summarize(r)
	if s.Users != nil && s.Context != nil {
		command += fmt.Sprintf(" --users %d --context %d", *s.Users, *s.Context)
	}
	if s.Cache == records.Cold || s.Cache == records.Warm {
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
}

// Outline describes the plan.
func (r *Reproduction) Outline() Outline {
	p := r.plan
	o := Outline{r.Original.Evidence.Outcome.Cell.ID(), p.Workload, p.DriverName(), cmp.Or(p.Engine.Model, "as served"), p.Recipe, p.Engine.Settings}
	o.Settings.Args, o.Settings.Env = nil, nil
	if p.EngineName != "" {
		o.Engine += ", as " + p.EngineName
	}
	return o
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
	there, here := r.there(), records.Setup{Machine: report.Machine}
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

// there is the original's setup, under the names that corrections have given it.
func (r *Reproduction) there() records.Setup {
	setup, s := r.Original.Evidence.Setup, standard.Summarize(r.Original.Record)
	setup.Machine.Hardware, setup.Engine.Name, setup.Engine.Version = s.Hardware, s.Engine, s.Version
	return setup
}

// Open obtains the engine and the model, and returns the run if the weights are the record's. It starts no engine.
// accepted is the token of what the user has seen and accepted.
func (r *Reproduction) Open(ctx context.Context, dir, accepted string, progress io.Writer) (*measure.Run, Survey, error) {
	if token := r.Token(); token != "" && accepted != token {
		return nil, Survey{}, errors.New("what the record would run has not been accepted")
	}
	if r.random {
		r.plan.Engine.Model = filepath.Join(dir, "random.gguf")
		if err := cmp.Or(os.MkdirAll(dir, 0o755), model.WriteRandom(r.plan.Engine.Model)); err != nil {
			return nil, Survey{}, fmt.Errorf("%w; choose another folder with --out", err)
		}
	}
	run, err := measure.Open(ctx, r.plan, dir, progress)
	if err != nil {
		return nil, Survey{}, err
	}
	there, here := r.there(), run.Setup()
	survey := Survey{Differences: differences(slices.Concat(machineFacts, releaseFacts, buildFacts), there, here)}
	if survey.Weights, err = checkWeights("model", there.Model, here.Model); err == nil && there.Draft != nil && here.Draft != nil {
		_, err = checkWeights("draft model", *there.Draft, *here.Draft)
	}
	if err != nil {
		run.Close()
		return nil, survey, err
	}
	return run, survey, nil
}

// Inconclusive is the verdict on records that are not alike.
const Inconclusive = "inconclusive"

// A Comparison is the reproduction beside the original, by the rule that a server links records by.
type Comparison struct {
	standard.Agreement
	Unlike   []string         `json:"unlike"` // why it is inconclusive
	Original standard.Summary `json:"original"`
	Result   standard.Summary `json:"reproduction"`
}

// Compare reads the finished run in dir.
func (r *Reproduction) Compare(dir string) (Comparison, error) {
	folder, err := runfolder.Open(dir)
	if err != nil {
		return Comparison{}, err
	}
	ids, err := folder.IDs()
	for _, id := range ids {
		data, err := folder.Record(id)
		if err != nil {
			return Comparison{}, err
		}
		result, err := standard.Check(data, folder.Artifact)
		if err != nil {
			return Comparison{}, err
		}
		if result.Evidence == nil { // imported
			continue
		}
		c := Comparison{Unlike: standard.Unlike(result, r.Original), Original: standard.Summarize(r.Original.Record), Result: standard.Summarize(result.Record)}
		if result.Evidence.Outcome.RunID == r.Original.Evidence.Outcome.RunID {
			c.Unlike = append(c.Unlike, "the folder holds the original run itself")
		}
		if c.Agreement = standard.Agree(c.Result, c.Original); len(c.Unlike) > 0 {
			c.Verdict = Inconclusive
		}
		return c, nil
	}
	return Comparison{}, cmp.Or(err, fmt.Errorf("%s holds no measured record; run the command again", dir))
}
