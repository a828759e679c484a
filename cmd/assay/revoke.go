package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/publish"
)

func keyRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "revoke KEY",
		Short: "End one of your keys, so that it publishes nothing more",
		Long: "End one of your keys, so that it publishes nothing more. Its records stay valid, unless it is compromised.\n\n" +
			"KEY is as `assay key list` shows it, or a file with the public key.",
		Args: arguments(1, 1),
	}
	compromised := cmd.Flags().String("compromised-at", "", "flag what the key published from this `TIME` on: RFC 3339, or a date in UTC")
	reason := cmd.Flags().String("reason", "", "`TEXT` that tells readers why")
	dryRun := cmd.Flags().Bool("dry-run", false, "count the records that it would flag, and revoke nothing")
	server, key, asJSON, yes := serverFlag(cmd), keyFlag(cmd), jsonFlag(cmd), yesFlag(cmd, "revoking your last working key")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		var since time.Time
		if cmd.Flag("compromised-at").Changed {
			since, err = parseMoment("compromised-at", strings.TrimSpace(*compromised))
		}
		if err == nil && *reason != "" {
			err = publish.CheckReason(*reason)
		}
		if err != nil {
			return err
		}
		p, err := key.at(*server)
		if err != nil {
			return err
		}
		r, err := p.DraftRevocation(ctx, args[0], since)
		if err != nil {
			return judged(err)
		}
		result := revoked{State: "would revoke", Revocation: *r}
		switch {
		case r.Done:
			result.State = "already revoked"
		case !*dryRun:
			if r.Last {
				if err := yes.to(ctx, "revoke your last working key and leave you in need of an invitation"); err != nil {
					return err
				}
			}
			receipt, err := p.Revoke(ctx, r, *reason)
			if err != nil {
				return judged(err)
			}
			result = revoked{"revoked", *r, &receipt}
		}
		if *asJSON {
			return printJSON(result)
		}
		result.print()
		return nil
	}
	return cmd
}

type revoked struct {
	State string `json:"state"`
	publish.Revocation
	Receipt *client.ActReceipt `json:"receipt,omitzero"`
}

func (r revoked) print() {
	say("%s  %.12s  %q", r.State, r.Key.Digest, r.Key.Publisher)
	if r.CompromisedAt.IsZero() {
		say("    It signed %s, and this flags none.", plural(r.Records, "record"))
	} else {
		say("    It signed %s, and this flags the %d published from %s on.", plural(r.Records, "record"), r.Flagged, moment(r.CompromisedAt))
	}
	if r.Flagged > 0 {
		hint("To list those: assay withdraw --signed-by %.12s --published-since %s --dry-run", r.Key.Digest, r.CompromisedAt.UTC().Format(time.RFC3339Nano))
	}
	for _, k := range r.Successors {
		hint("It brought in the key %.12s after that time; unless you did that, revoke that one too.", k.Digest)
	}
}
