package reproduce

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assaybench/assay/measure/plan"
	"github.com/assaybench/assay/records"
)

// workloadOf cuts a plan down to one cell. A search keeps its start and its ceiling.
func workloadOf(cell records.Cell, w records.Plan) records.Plan {
	w.Context, w.Cache, w.Arms, w.Title = []int{cell.Context}, []string{cell.Cache}, nil, ""
	w.OutputTokens, w.OutputLengths = cmp.Or(cell.OutputTokens, w.OutputTokens), nil
	if cell.Users > 0 {
		w.Users = []int{cell.Users}
	}
	if cell.Rate > 0 {
		w.Rates = []float64{cell.Rate}
	}
	return w
}

// arms come in the order of the original plan.
func (r *Reproduction) arms() []*arm {
	switch {
	case r.other == nil:
		return []*arm{&r.arm}
	case r.other.name == r.Original.Evidence.Plan.Arms[0].Name:
		return []*arm{r.other, &r.arm}
	}
	return []*arm{&r.arm, r.other}
}

// joinArms makes the plan of a suite, in which the record's arm keeps its name.
func (r *Reproduction) joinArms(own map[string]string) error {
	if r.plan.Workload.Suite == records.SuiteTune {
		if err := r.chooseOther(own); err != nil {
			return err
		}
	}
	r.run = &plan.Plan{Workload: r.plan.Workload}
	for _, a := range r.arms() {
		r.run.AddArm(a.name, a.plan)
	}
	return nil
}

// chooseOther gives a candidate its baseline, and a baseline the first candidate that can be rebuilt: a tuning takes two.
func (r *Reproduction) chooseOther(own map[string]string) (failure error) {
	const instead = "write a plan with `assay init --suite tune`, and read its run beside the record with `assay compare`"
	if own["url"] != "" {
		return errors.New("a tuning takes two engines, and --url gives one; " + instead)
	}
	e := r.Original.Evidence
	for i, named := range e.Plan.Arms {
		if named.Name == r.name || i > 0 && r.name != e.Plan.Arms[0].Name {
			continue
		}
		other := &arm{name: named.Name, setup: e.Setups[i], plan: plan.New()}
		if sameWeights(other.setup.Model, r.setup.Model) {
			other.setup.Model = r.setup.Model // with its corrections
		}
		err := other.rebuild(r.shared(own, other.setup))
		if err == nil {
			if r.other = other; other.Borrowed.Lines() != nil {
				r.Borrowed.Other = &other.Borrowed
			}
			return nil
		}
		cause, _, _ := strings.Cut(err.Error(), "; ")
		failure = cmp.Or(failure, fmt.Errorf("a tuning takes two arms, and %q cannot be rebuilt (%s); %s", named.Name, cause, instead))
	}
	return failure
}

// shared is those of the user's choices that replace something which another arm has in common with the record's.
func (r *Reproduction) shared(own map[string]string, other records.Setup) map[string]string {
	a, b := r.setup.Engine, other.Engine
	own = maps.Clone(own)
	maps.DeleteFunc(own, func(key, _ string) bool {
		switch key {
		case "recipe":
			return true
		case "model":
			return !sameWeights(r.setup.Model, other.Model)
		case "set.draft_model":
			return r.setup.Draft == nil || other.Draft == nil || !sameWeights(*r.setup.Draft, *other.Draft)
		case "engine", "engine_path", "engine_name", "image":
			return a.Driver != b.Driver || a.BinarySHA256 != b.BinarySHA256 || a.ImageDigest != b.ImageDigest
		}
		return false
	})
	return own
}

func sameWeights(a, b records.Weights) bool {
	return len(a.SHA256) > 0 && slices.Equal(a.SHA256, b.SHA256)
}
