package main

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/engine/drivers"
	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/internal/redact"
	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// A plannedCell's tokens are those of one attempt, or of a search's first probe.
type plannedCell struct {
	Cell         string `json:"cell"`
	PromptTokens int64  `json:"prompt_tokens"`
	OutputTokens int64  `json:"output_tokens"`
}

type plannedArm struct {
	Name     string `json:"name"`
	Engine   string `json:"engine"`
	Model    string `json:"model"`
	Settings string `json:"settings"`
}

func listCells(p *plan.Plan, asJSON bool) error {
	w, plans, err := p.Resolve()
	if errors.Is(err, plan.ErrNoEngine) {
		hint("Warning: %v.", err)
	} else if err != nil {
		return err
	}
	var arms []plannedArm
	var absent []string
	for i, arm := range plans {
		if spec := arm.Engine; spec.URL == "" && spec.Model != "" && drivers.MissesModel(arm.DriverName(), spec.Model) && !slices.Contains(absent, spec.Model) {
			absent = append(absent, spec.Model)
			hint("Warning: there is no model %s on this machine, and the run will need it.", spec.Model)
		}
		if len(plans) > 1 {
			arms = append(arms, describeArm(w.Arms[i].Name, arm))
		}
	}
	var cells []plannedCell
	total := plannedCell{Cell: "total"}
	for _, cell := range standard.Cells(w) {
		requests := requestsIn(w, cell) * int64(w.Samples)
		c := plannedCell{cell.ID(), requests * int64(cell.Context), requests * int64(cmp.Or(cell.OutputTokens, w.OutputTokens))}
		cells, total.PromptTokens, total.OutputTokens = append(cells, c), total.PromptTokens+c.PromptTokens, total.OutputTokens+c.OutputTokens
	}
	if asJSON {
		return printJSON(struct {
			Arms         []plannedArm  `json:"arms,omitempty"`
			Cells        []plannedCell `json:"cells"`
			OutputTokens int64         `json:"output_tokens"`
			PromptTokens int64         `json:"prompt_tokens"`
		}{arms, cells, total.OutputTokens, total.PromptTokens})
	}
	page, rows := display.Page{Out: stdout}, [][]string{{"arm", "engine", "model", "settings"}}
	for _, a := range arms {
		rows = append(rows, []string{a.Name, a.Engine, a.Model, a.Settings})
	}
	if len(arms) > 0 {
		page.Table(rows)
	}
	rows = [][]string{{"cell", "prompt tokens", "output tokens"}}
	for _, c := range append(cells, total) {
		rows = append(rows, []string{c.Cell, humanize.Comma(c.PromptTokens), humanize.Comma(c.OutputTokens)})
	}
	page.Table(rows)
	hint("%s, with %s. Nothing was started or measured.", plural(len(cells), "cell"), repetitions(w))
	return nil
}

func describeArm(name string, arm *plan.Plan) plannedArm {
	spec := arm.Engine
	spec.Settings.Args, spec.Settings.Env = redact.Args(spec.Settings.Args), redact.Env(spec.Settings.Env)
	a := plannedArm{name, cmp.Or(arm.EngineName, arm.DriverName()), cmp.Or(spec.Model, display.Unknown), spec.Settings.String()}
	if endpoint, err := engine.NewEndpoint(spec.URL, ""); err == nil {
		a.Engine, a.Model, a.Settings = a.Engine+" at "+endpoint.String(), cmp.Or(spec.Model, "as served"), "its own"
	} else if from := cmp.Or(spec.Image, spec.Path); from != "" {
		a.Engine += " from " + from
	}
	return a
}

// requestsIn counts those of one sample.
func requestsIn(w records.Plan, cell records.Cell) int64 {
	switch {
	case cell.Search == records.SearchUsers:
		return int64(w.Users[0])
	case w.Suite == records.SuiteRate:
		return int64(math.Round(cmp.Or(cell.Rate, w.Rates[0])*1000)) * w.DurationMicros / 1e9
	}
	return int64(cell.Users)
}

func repetitions(w records.Plan) string {
	switch w.Suite {
	case records.SuiteCapacity:
		return plural(w.Samples, "sample") + " in one attempt at each"
	case records.SuiteCompare:
		return plural(w.Samples, "round") + " at each, and then its checks"
	case records.SuiteTune:
		return plural(w.Samples, "round") + " at each"
	}
	each := plural(w.Samples, "batch")
	if w.DurationMicros > 0 {
		each = plural(w.Samples, "window") + " of " + display.Duration(time.Duration(w.DurationMicros)*time.Microsecond)
	}
	if w.Search != "" {
		return each + " in every probe. The tokens are the first probe's"
	}
	return each + " at each"
}
