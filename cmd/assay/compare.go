package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/gate"
	"github.com/assaybench/assay/standard/compare"
)

func compareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compare A B",
		Short: "Say whether run B is slower than run A, or answers differently",
		Long: "Say whether run B is slower than run A, or answers differently.\n\n" +
			"A side is a run folder, a record, a record's zip, another tool's result file, a folder of such files,\n" +
			"or the id of a published record, setup or experiment. Only an id needs a server.\n" +
			"Exits 0 if every cell passes, 1 if one is slower, broken or changed its output, 2 if a side cannot be read,\n" +
			"and 3 if a cell is inconclusive or missing.",
		Example: "  assay compare main-run branch-run --junit compare.xml\n" +
			"  assay compare --arms run               # each arm of one run against its baseline\n" +
			"  assay compare old.json new.json --noise 2% --tolerance 10%",
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	file := flags.String("thresholds", "", "a YAML `FILE` of thresholds, which the next four flags overrule")
	flags.String("tolerance", "5%", "the slowdown to let through, as a `PERCENT`; off judges only the output")
	flags.String("noise", "", "the `PERCENT` by which a figure is known to vary from run to run")
	flags.String("output", compare.OutputSame, "the `RULE` for the model's output: same, required (it must be comparable, too) or ignore")
	flags.Bool("allow-missing", false, "judge only the cells that are on both sides")
	within := flags.Bool("arms", false, "take one run, and judge each of its arms against its baseline")
	armA, armB := flags.String("arm-a", "", "use only the arm of A with this `NAME`"), flags.String("arm-b", "", "use only the arm of B with this `NAME`")
	asMarkdown, asJSON := flags.Bool("markdown", false, "print the result as Markdown"), jsonFlag(cmd)
	junit := flags.String("junit", "", "also write JUnit XML to `FILE`")
	server, logKey := serverFlag(cmd), trustedKeyFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("json", "markdown")
	cmd.MarkFlagsMutuallyExclusive("arms", "arm-a")
	cmd.MarkFlagsMutuallyExclusive("arms", "arm-b")

	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *within && len(args) != 1 {
			return errors.New("--arms takes one run; write it as `assay compare --arms RUN`")
		} else if !*within && len(args) != 2 {
			return usage(cmd)
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		thresholds, err := thresholdsOf(cmd, *file)
		if err != nil {
			return err
		}
		sides := make([]*gate.Side, len(args))
		for i, arg := range args {
			if sides[i], err = loadSide(cmd.Context(), arg, *server, logKey); err != nil {
				// Exit 1 is for a regression alone, whatever went wrong here.
				return exitError{exitBadInput, err}
			}
		}
		var result gate.Comparison
		if *within {
			result, err = gate.CompareArms(sides[0], thresholds)
		} else if err = errors.Join(sides[0].Keep("arm-a", *armA), sides[1].Keep("arm-b", *armB)); err == nil {
			result = gate.Compare(sides[0], sides[1], thresholds)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			err = printJSON(result)
		} else {
			result.Write(stdout, *asMarkdown)
		}
		if err == nil && *junit != "" {
			err = writeJUnit(*junit, result)
		}
		if code := map[string]int{compare.Regression: exitFailed, compare.Undecided: exitInconclusive}[result.Status]; err == nil && code != 0 {
			return exitError{code, errReported}
		}
		return err
	}
	return cmd
}

func thresholdsOf(cmd *cobra.Command, file string) (t compare.Thresholds, err error) {
	if t = compare.Defaults(); cmd.Flag("thresholds").Changed {
		if t, err = gate.ReadThresholds(file); err != nil {
			return t, err
		}
	}
	for _, key := range gate.Keys {
		if flag := cmd.Flag(strings.ReplaceAll(key, "_", "-")); flag.Changed {
			if err := gate.Set(&t, key, flag.Value.String()); err != nil {
				return t, fmt.Errorf("--%s: %w", flag.Name, err)
			}
		}
	}
	return t, nil
}

var looksLikeID = regexp.MustCompile(`^[0-9a-f]{16,64}(@.+)?$`)

// loadSide asks a server only for what is no file, and could be nothing but an id.
func loadSide(ctx context.Context, arg, server string, logKey trustedKey) (*gate.Side, error) {
	_, err := os.Stat(arg)
	if isID := looksLikeID.MatchString(arg) || strings.Contains(arg, "://") || server != "" && !strings.ContainsAny(arg, "./"); err == nil || !isID || arg == "-" {
		return gate.Load(ctx, arg, os.Stdin)
	}
	c, id, err := logKey.locate(ctx, server, arg)
	if err != nil {
		return nil, err
	}
	return gate.Fetch(ctx, c, id)
}

func writeJUnit(path string, result gate.Comparison) error {
	data, err := result.JUnit()
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	if err != nil {
		return fmt.Errorf("cannot write the JUnit report: %w; give --junit another place", err)
	}
	return nil
}
