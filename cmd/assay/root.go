package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/assaybench/assay/internal/suggest"
	"github.com/assaybench/assay/internal/version"
)

func newRoot() *cobra.Command {
	root := parent("assay", "Measure LLM serving setups, and publish records that anyone can recompute")
	root.Version = cmp.Or(version.String(), "unknown")
	root.SilenceErrors, root.SilenceUsage = true, true
	root.SetFlagErrorFunc(flagError)
	cobra.EnableCommandSorting = false

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	group("Try it", demoCommand())
	group("Measure", doctorCommand(), initCommand(), fetchCommand(), runCommand(), importCommand(), checkCommand(), reportCommand(), compareCommand())
	group("Publish", joinCommand(), keyCommand(), signCommand(), submitCommand(), correctCommand(), withdrawCommand())
	group("Find and verify", findCommand(), getCommand(), verifyCommand(), reproduceCommand(), mirrorCommand(), pinCommand())
	group("Host", serveCommand(), adminCommand())
	return root
}

// parent is a command that only holds others. Left to cobra, a mistyped one would print help and succeed.
func parent(name, short string, children ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.ArbitraryArgs, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, child := range cmd.Commands() {
			names = append(names, child.Name())
		}
		return fmt.Errorf("unknown command %q; %s", args[0], nextStep(cmd, "", suggest.Closest(args[0], names)))
	}}
	cmd.AddCommand(children...)
	return cmd
}

func flagError(cmd *cobra.Command, err error) error {
	var names []string
	if typed, unknown := strings.CutPrefix(err.Error(), "unknown flag: --"); unknown {
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		return fmt.Errorf("%w; %s", err, nextStep(cmd, "--", suggest.Closest(typed, names)))
	}
	return fmt.Errorf("%w; %s", err, nextStep(cmd, "", ""))
}

func nextStep(cmd *cobra.Command, prefix, guess string) string {
	if guess != "" {
		return fmt.Sprintf("did you mean %s%s?", prefix, guess)
	}
	return fmt.Sprintf("see `%s --help`", cmd.CommandPath())
}

const many = 1 << 30

// arguments shows the command's own form when it is given too few or too many.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return usage(cmd)
		}
		return nil
	}
}

func usage(cmd *cobra.Command) error {
	return fmt.Errorf("write it as `%s %s`, or %s", cmd.Parent().CommandPath(), cmd.Use, nextStep(cmd, "", ""))
}
