package standard

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/assaybench/assay/records"
)

// A SuiteRun says what to do next in a run of compare, batch, tune or rate, and which cells are final.
// It depends only on the traces that it is given, so giving them again resumes a run.
type SuiteRun struct {
	Plan records.Plan // with the digests of its arms' setups

	cells []*Evidence        // in the order of [Cells]
	open  map[*Evidence]Task // the next of each cell that has one
}

// NewSuiteRun begins a run, given the setup of each of the plan's arms.
func NewSuiteRun(runID string, agent records.Agent, plan records.Plan, setups []records.Setup) (*SuiteRun, error) {
	if err := ValidateSuitePlan(plan); err != nil {
		return nil, err
	}
	if len(setups) != len(plan.Arms) {
		return nil, fmt.Errorf("the plan has %d arms, and %d setups were given", len(plan.Arms), len(setups))
	}
	plan.Arms, setups = slices.Clone(plan.Arms), slices.Clone(setups)
	for i := range setups {
		data, err := records.EncodeArtifact(&setups[i])
		if err != nil {
			return nil, err
		}
		plan.Arms[i].SetupSHA256 = records.Digest(data)
	}
	_, err := records.EncodeArtifact(&plan)
	if err = cmp.Or(err, validateSetups(plan)); err != nil {
		return nil, err
	}
	r := &SuiteRun{Plan: plan, open: map[*Evidence]Task{}}
	for _, cell := range suiteCells(plan) {
		e := &Evidence{Plan: plan, Setups: setups, Setup: setups[armIndex(plan, cell.Arm)], Outcome: records.Outcome{RunID: runID, Cell: cell, Agent: agent}}
		r.cells = append(r.cells, e)
		r.advance(e)
	}
	return r, nil
}

func (r *SuiteRun) advance(e *Evidence) {
	delete(r.open, e)
	if task, more := e.nextTask(); more {
		r.open[e] = task
	}
}

// Next is the attempt to make now; more is false once every cell has its outcome.
//
// In compare and tune, odd rounds take the arms in order and even ones in reverse, so that a machine
// that drifts favours none. An arm's checks follow its last round. The other suites take cells in order.
func (r *SuiteRun) Next() (task Task, more bool) {
	var first []int
	for _, e := range r.cells {
		t, open := r.open[e]
		if !open {
			continue
		}
		if !InRounds(r.Plan.Suite) {
			return t, true
		}
		place := []int{cmp.Or(t.turn.Round, r.Plan.Samples), t.Arm, 0}
		if place[0]%2 == 0 {
			place[1] = -t.Arm
		}
		if t.Role == RoleChecks {
			place[2] = 1
		}
		if !more || slices.Compare(place, first) < 0 {
			task, first, more = t, place, true
		}
	}
	if more {
		task.Words = wordsOf(task.Cell.Context, r.cells)
	}
	return task, more
}

// wordsOf is the length of the document that cells were first given for a context, or 0.
func wordsOf(context int, cells []*Evidence) int {
	for _, e := range cells {
		for _, a := range e.Attempts {
			if e.Outcome.Cell.Context == context && a.Trace.Prompt.Words > 0 {
				return a.Trace.Prompt.Words
			}
		}
	}
	return 0
}

// Append takes the finished or interrupted trace of the task that [SuiteRun.Next] gives.
func (r *SuiteRun) Append(trace *records.Trace) error {
	task, more := r.Next()
	if !more {
		return errors.New("the run was over before this attempt")
	}
	err := task.evidence.validateTurn(trace, task.Settings)
	if err = cmp.Or(err, sameWords(trace, task.Words)); err != nil {
		return fmt.Errorf("the trace of %s, %s: %w", task.Cell.ID(), task.Name, err)
	}
	task.evidence.Append(trace, task.Settings)
	r.advance(task.evidence)
	return nil
}

// Finished lists the cells that are final so far, each after those that it cites, with Root set.
func (r *SuiteRun) Finished() ([]*Evidence, error) {
	final, finished := siblings{}, []*Evidence(nil)
	for _, e := range r.cells {
		if e.Root == "" {
			if _, more := r.open[e]; more {
				continue
			}
			cited, complete := e.cites(final)
			if !complete {
				continue
			}
			e.Cited = cited
			e.Outcome.StartedAt, e.Outcome.FinishedAt = e.Span()
			if _, err := e.Seal(); err != nil {
				e.Root = ""
				return nil, err
			}
		}
		final[e.Outcome.Cell], finished = e, append(finished, e)
	}
	return finished, nil
}

// Winner is the arm of a finished tuning that is best: the last candidate to be accepted, or else the baseline.
// It reports false until the run is over, and if the baseline has no figures.
func (r *SuiteRun) Winner() (arm int, ok bool) {
	if _, more := r.Next(); more || r.Plan.Suite != records.SuiteTune {
		return 0, false
	}
	t := tuning{r.Plan, index(r.cells)}
	return t.bestBefore(len(r.Plan.Arms)), t.unmeasured(0) == nil
}
