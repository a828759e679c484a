package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/report"
	"github.com/assaybench/assay/measure"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [PLAN.yaml] --out DIR",
		Short: "Measure a plan's cells, or resume them",
		Long: "Measure a plan's cells, or resume them. Flags override the plan.\n\n" +
			"Each cell is on disk as soon as it is finished, and the run goes on if its terminal is lost.\n" +
			"Nothing is published until you say `assay submit`, but for the plan if you say --announce.",
		Example: "  assay run --model model.gguf --users 1,8 --context 1000,4k --cache cold --out runs/first\n" +
			"  assay run --url http://localhost:8000 --budget 8h --out runs/tonight\n" +
			"  assay run --suite compare --model model.gguf --arm plain --arm \"ngram speculative=ngram\" --out runs/speculation\n" +
			"  assay run --suite rate --url http://localhost:8000 --search rate --gate max_ttft=2s --out runs/rate",
		Args: arguments(0, 1),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	out := flags.String("out", "", "the run folder `DIR`")
	addPlanFlags(flags)
	dryRun := flags.Bool("dry-run", false, "list the cells and their tokens, and measure nothing")
	announcer, asJSON := announceFlags(cmd, serverFlag(cmd)), jsonFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := readPlan(cmd, args)
		switch {
		case err != nil:
			return err
		case *dryRun:
			return listCells(p, *asJSON)
		case *out == "":
			return errors.New("the results need a folder; add --out DIR")
		case *announcer.server != "" && !*announcer.wanted:
			return errors.New("--server is where to announce the run; add --announce, or for an engine's address use --url")
		}
		if err := cmp.Or(p.Validate(), announcer.prepare(cmd.Context(), *out)); err != nil {
			return err
		}
		outlastTerminal()
		run, err := measure.Open(cmd.Context(), p, *out, os.Stderr)
		if err != nil {
			return err
		}
		if err = announcer.announce(cmd.Context(), run, *out); err == nil {
			_, err = run.Measure(cmd.Context())
			err = failed(err)
		}
		if run.Close(); err != nil {
			return err
		}
		results, err := report.Read(cmd.Context(), *out)
		if err != nil {
			return failed(err)
		}
		hint("")
		if err := printReport(results, *asJSON, false); err != nil {
			return err
		}
		if n := results.Failures(); n > 0 {
			return failed(fmt.Errorf("%s failed or missed a gate; the records say why, and the logs are in %s/logs", plural(n, "cell"), *out))
		}
		if !results.Empty() {
			hintSubmit(*out)
		}
		return nil
	}
	return cmd
}
