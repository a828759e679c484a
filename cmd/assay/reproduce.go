package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/reproduce"
)

// reproduceFlags replace what a record gives. Each is named after its key in a plan.
var reproduceFlags = []struct{ name, help string }{
	{"model", "`PATH` or name of your copy of the weights (default: the record's repository, at its revision)"},
	{"engine", "`NAME` of an engine to start as usual, in place of the record's engine, fork or image"},
	{"engine-path", "`PATH` of the engine's program"},
	{"image", "your own container `IMAGE` of the engine"},
	{"url", "attach to the engine at this base `URL`"},
	{"api-key", "`KEY` for --url (default OPENAI_API_KEY)"},
	{"engine-name", "`NAME` of your fork (default: the record's)"},
	{"recipe", "your `NAME` for this way of running the engine (default: the record's)"},
	{"hardware", "`TEXT` to publish in place of the hardware that is detected"},
}

func reproduceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reproduce ID|FILE.zip",
		Short: "Measure a published record's cell on this machine, and compare",
		Long: "Verify a record, rebuild its plan, check the weights, measure its cell here, and compare. The result is a run folder that you can submit.\n\n" +
			"An image, raw argument or variable from the record is used only once you have seen and accepted it.\n" +
			"Exits 0 if the two agree, 1 if they disagree or a check fails, and 3 if they cannot be compared, as on other hardware.",
		Args: arguments(1, 1),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	out := flags.String("out", "", "the run folder `DIR` (default: reproduce-ID)")
	for _, f := range reproduceFlags {
		flags.String(f.name, "", f.help)
	}
	flags.StringArray("set", nil, "an engine `SETTING=VALUE` in place of the record's; with no value, drops it")
	flags.Bool("remote", false, "--url is a tunnel or a proxy: do not describe or meter this machine")
	accepted := flags.String("accept", "", "the `TOKEN` that was shown with what the record would run")
	dryRun := flags.Bool("dry-run", false, "show the plan and how this machine differs; download and measure nothing")
	server, logKey := serverFlag(cmd), trustedKeyFlag(cmd)
	announcer, asJSON := announceFlags(cmd, server), jsonFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		own, err := ownChoices(cmd)
		if err != nil {
			return err
		}
		v, err := verifyRecord(ctx, args[0], *server, logKey)
		if err != nil && !errors.Is(err, client.ErrUnavailable) { // of that, New says what can be done instead
			return err
		}
		r, err := reproduce.New(v.Checked, own)
		if err != nil {
			return err
		}
		warnOfFate(v)
		result := reproduced{ID: v.Checked.Record.ID, SHA256: v.SHA256, Outline: r.Outline(), Borrowed: r.Borrowed, Token: r.Token()}
		if *dryRun {
			if result.Survey, err = r.Preview(ctx, os.Stderr); err != nil {
				return weighed(err)
			}
			return result.printPreview(*asJSON)
		}
		result.printOutline(os.Stderr)
		if *accepted, err = acceptBorrowed(ctx, r, *accepted); err != nil {
			return err
		}
		result.Out = cmp.Or(*out, "reproduce-"+result.ID)
		if err := result.measure(ctx, r, *accepted, announcer); err != nil {
			return err
		}
		return result.printComparison(*asJSON)
	}
	return cmd
}

// ownChoices reads the flags into keys of a plan.
func ownChoices(cmd *cobra.Command) (map[string]string, error) {
	own, key := map[string]string{}, strings.NewReplacer("-", "_").Replace
	for _, f := range append(reproduceFlags, struct{ name, help string }{name: "remote"}) {
		if flag := cmd.Flag(f.name); flag.Changed {
			own[key(f.name)] = flag.Value.String()
		}
	}
	if secret := os.Getenv("OPENAI_API_KEY"); secret != "" && own["api_key"] == "" {
		own["api_key"] = secret
	}
	pairs, _ := cmd.Flags().GetStringArray("set")
	for _, pair := range joinRepeats(pairs) {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("--set %s has no value; write --set %[1]s=VALUE, or --set %[1]s= to drop the record's", pair)
		}
		own["set."+key(name)] = value
	}
	return own, nil
}

func warnOfFate(v *client.Verified) {
	hint("Verified record %s, published by %q.", v.Checked.Record.ID, v.SubmittedBy)
	log := v.Log
	if log == nil {
		return
	}
	if log.Withdrawal != nil {
		hint("Warning: its publisher has withdrawn it: %q", log.Withdrawal.Reason)
	}
	if log.Successor != "" {
		hint("Warning: it has been superseded by %s.", log.SuccessorID)
	}
	if log.Doubted() {
		hint("Warning: its key is reported compromised, so it may not be that publisher's.")
	}
}

// acceptBorrowed follows the showing of what is borrowed, and returns its token if the user accepts it.
func acceptBorrowed(ctx context.Context, r *reproduce.Reproduction, given string) (string, error) {
	switch token := r.Token(); {
	case token == "" || given == token:
		return token, nil
	case given != "":
		return "", fmt.Errorf("--accept is for something other than what is shown above; if you trust this, give --accept %s", token)
	case !atTerminal():
		return "", fmt.Errorf("nothing has been run; if you trust what is shown above, add --accept %s", token)
	}
	if !agrees(ctx, "Run it with these?") {
		return "", failed(errors.New("nothing has been run; --set args=, --set env=, --image and --model replace what the record gives"))
	}
	return r.Token(), nil
}

func (result *reproduced) measure(ctx context.Context, r *reproduce.Reproduction, accepted string, announcer *announcer) error {
	if err := announcer.prepare(ctx, result.Out); err != nil {
		return err
	}
	outlastTerminal()
	run, survey, err := r.Open(ctx, result.Out, accepted, os.Stderr)
	if err != nil {
		return weighed(err)
	}
	result.Survey = survey
	result.printSurvey(os.Stderr)
	if err = announcer.announce(ctx, run, result.Out); err == nil {
		_, err = run.Measure(ctx)
		err = failed(err)
	}
	if run.Close(); err != nil {
		return err
	}
	comparison, err := r.Compare(ctx, result.Out)
	result.Comparison = &comparison
	return failed(err)
}

// weighed makes a failed check of the wrong weights.
func weighed(err error) error {
	if errors.Is(err, reproduce.ErrOtherWeights) {
		return failed(err)
	}
	return err
}
