package measure

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/assaybench/assay/engine"
	"github.com/assaybench/assay/internal/atomicfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// takeTurns runs compare, batch, tune or rate. A resumed run goes through the same tasks,
// and takes the trace of each from the folder for as long as there is one.
func (r *Run) takeTurns(ctx context.Context, cells []records.Cell) error {
	suite, err := standard.NewSuiteRun(r.state.RunID, r.agent, r.workload, r.Setups())
	if err != nil {
		return err
	}
	taken := map[records.Cell]int{} // attempts without trouble
	for task, more := suite.Next(); more; task, more = suite.Next() {
		arm, e := r.arms[task.Arm], task.Evidence()
		r.progress.begin(cells, slices.Index(cells, task.Cell))
		trace, err := r.keptTrace(e)
		fresh := trace == nil && err == nil
		if fresh {
			trace, err = r.turn(ctx, task)
		}
		if err == nil {
			err = suite.Append(trace)
		}
		if err != nil {
			return arm.blame(err)
		}
		latest := &e.Attempts[len(e.Attempts)-1]
		if arm.lastFailed = latest.Class == standard.Error && !trace.Interrupted; latest.Class == standard.Measured {
			taken[task.Cell]++
			arm.pace.learn(loadOf(task), r.workload, latest)
		}
		if fresh && task.Role == standard.RoleProbe && latest.Class == standard.Measured {
			r.progress.say("  the targets were met")
		} else if fresh {
			r.progress.verdict(latest.Verdict)
		}
		if err := r.finishNew(suite, cells); err != nil {
			return err
		}
		if fresh {
			r.progress.timeLeft(r.turnsLeft(cells, taken))
		}
	}
	if winner, found := suite.Winner(); found {
		return r.writeWinner(r.arms[winner])
	}
	return nil
}

// keptTrace is the cell's next attempt as an earlier process made it, or nil.
func (r *Run) keptTrace(e *standard.Evidence) (*records.Trace, error) {
	if final := r.finished[e.Outcome.Cell]; final != nil {
		return final.Attempts[len(e.Attempts)].Trace, nil // it was checked to have every attempt that is due
	}
	return r.state.journalled(e)
}

// loadOf is the task's cell, with the load of a search's probe filled in.
func loadOf(task standard.Task) records.Cell {
	cell, turn := task.Cell, task.Begin("", "").Turn
	cell.Users, cell.Rate = turn.Users, turn.Rate
	return cell
}

func (r *Run) turn(ctx context.Context, task standard.Task) (*records.Trace, error) {
	arm := r.arms[task.Arm]
	if err := r.afford(arm.pace.estimate(loadOf(task), r.workload)); err != nil {
		return nil, err
	}
	// The settings are worth a mention only when they bring on a start.
	r.progress.attempt(task.Name, task.Settings, arm.setup.Engine.Attached || r.serves(arm, task.Settings))
	a := &attempt{Run: r, arm: arm, evidence: task.Evidence(), settings: task.Settings, users: task.Users, words: task.Words, origin: time.Now()}
	a.trace = task.Begin(records.NewID(), records.Timestamp(a.origin))
	return a.trace, a.run(ctx, func() (wave, bool) {
		next, more := task.Wave(a.trace)
		w := wave{name: next.Name}
		if len(a.trace.Samples) > 0 && a.server.Process.Exited(0) != nil {
			return w, false
		}
		for _, ask := range next.Asks {
			w.requests = append(w.requests, request{
				Chat: engine.Chat{
					Prompt: ask.Prompt, MaxTokens: ask.MaxTokens, Thinking: ask.Thinking,
					MayStop: ask.MayStop, CancelAfter: ask.CancelAfter, KeepTokens: ask.KeepTokens,
				},
				nonce: ask.Nonce, question: ask.Question, after: time.Duration(ask.AfterMicros) * time.Microsecond,
			})
		}
		return w, more
	})
}

// finishNew writes the cells that have become final.
func (r *Run) finishNew(suite *standard.SuiteRun, cells []records.Cell) error {
	final, err := suite.Finished()
	for _, e := range final {
		if kept := r.finished[e.Outcome.Cell]; kept != nil {
			e.Root = kept.Root // another build of the agent may have written it, and later cells must cite that
			continue
		}
		r.progress.begin(cells, slices.Index(cells, e.Outcome.Cell))
		if err := r.finish(e); err != nil {
			return err
		}
	}
	return err
}

// turnsLeft is 0 where it cannot be told: in a search, and until every arm has shown some speed.
func (r *Run) turnsLeft(cells []records.Cell, taken map[records.Cell]int) (left time.Duration) {
	attempts := 1
	if standard.InRounds(r.workload.Suite) {
		attempts = r.workload.Samples
	}
	if r.workload.Suite == records.SuiteCompare {
		attempts++ // the checks take about as long as a round
	}
	for i, cell := range cells {
		each := r.arms[i*len(r.arms)/len(cells)].pace.estimate(cell, r.workload) // the cells come arm by arm
		switch {
		case r.finished[cell] != nil:
		case each == 0 || cell.Search != "":
			return 0
		default:
			left += time.Duration(attempts-taken[cell]) * each
		}
	}
	return left
}

// WinnerFile is the plan that a tuning leaves in its run folder.
const WinnerFile = "winner.yaml"

// writeWinner leaves alone a file that is there, since its owner may have edited it.
// Only they may read it: raw arguments and variables can hold secrets.
func (r *Run) writeWinner(winner *arm) error {
	path := r.state.folder.Path(WinnerFile)
	text, err := winner.plan.Ladder()
	if err == nil {
		header := fmt.Sprintf("# The winner of a tuning, %q, as a plan that measures how many people it serves.\n"+
			"# Run it with `assay run %s --out DIR`; --users, --context or --suite change the workload.\n\n", winner.name, WinnerFile)
		err = atomicfile.Create(path, append([]byte(header), text...), 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("cannot write the winner's plan: %w", err)
	}
	r.progress.say("The winner is %s. Its plan is %s", winner.name, path)
	return nil
}
