package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func correctCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "correct ID --set FIELD=VALUE --reason TEXT",
		Short: "Publish a corrected copy of a record, which supersedes it",
		Long: "Publish a corrected copy of a record, which supersedes it and says what was changed and why.\n\n" +
			"FIELD is a dotted path. VALUE is read as what the field holds, and null is unknown.\n" +
			"Of a measured record, only these can be corrected:\n  " + strings.Join(standard.Correctable(), "\n  "),
		Example: `  assay correct 93f3eb0f88f141a897062601 --set system.hardware="NVIDIA H100 PCIe" --reason "It is not the SXM card"`,
		Args:    arguments(1, 1),
	}
	set := cmd.Flags().StringArray("set", nil, "`FIELD=VALUE` to correct; may be repeated")
	reason := cmd.Flags().String("reason", "", "`TEXT` that tells readers why")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would change, and publish nothing")
	server, key, asJSON := serverFlag(cmd), keyFlag(cmd), jsonFlag(cmd)
	yes := yesFlag(cmd, "correcting a record whose key is compromised")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		p, err := key.at(*server)
		if err != nil {
			return err
		}
		c, err := p.DraftCorrection(ctx, strings.TrimSpace(args[0]), *set, *reason)
		if err != nil {
			return judged(err)
		}
		result := corrected{ID: c.ID, State: "would correct", Corrects: c.Of.Checked.Record.ID, Corrections: c.Changes}
		if c.Of.Log.Doubted() && !c.Done {
			hint("Record %s was signed by the key %.12s after its time of compromise, so it may not be yours.", result.Corrects, c.Of.KeyDigest)
		}
		switch {
		case c.Done:
			result.State = "already corrected"
		case !*dryRun:
			if c.Of.Log.Doubted() {
				if err := yes.to(ctx, "put your signature to all of that record"); err != nil {
					return err
				}
			}
			receipt, err := p.Correct(ctx, c)
			if err != nil {
				return judged(err)
			}
			if result.State, result.Receipt = "corrected", &receipt; !receipt.Created {
				result.State = "already corrected"
			}
		}
		if *asJSON {
			return printJSON(result)
		}
		result.print()
		return nil
	}
	return cmd
}

type corrected struct {
	ID          string               `json:"id"`
	State       string               `json:"state"`
	Corrects    string               `json:"corrects"`
	Corrections []records.Correction `json:"corrections"`
	Receipt     *client.Receipt      `json:"receipt,omitzero"`
}

func (c corrected) print() {
	line := fmt.Sprintf("%s  %s  as %s", c.State, c.Corrects, c.ID)
	if c.Receipt != nil {
		line += "  " + c.Receipt.URL
	}
	say("%s", line)
	for _, change := range c.Corrections {
		say("    %s", change.Field)
		say("        was %s", change.Was)
		say("        now %s", change.Now)
	}
}
