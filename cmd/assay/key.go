package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/publish"
)

func keyCommand() *cobra.Command {
	return parent("key", "Show, list, rotate and revoke signing keys", keyShowCommand(), keyListCommand(), keyRotateCommand(), keyRevokeCommand())
}

func keyShowCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Print this machine's public key as PEM, making the key if there is none", Args: arguments(0, 0)}
	file, asJSON := keyFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		h, err := file.home()
		if err != nil {
			return err
		}
		key, err := h.EnsureKey()
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(map[string]string{"public_key": string(key.Public().PEM()), "sha256": key.Public().Digest()})
		}
		fmt.Fprint(stdout, string(key.Public().PEM()))
		return nil
	}
	return cmd
}

func keyListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list [PUBLISHER]", Short: "List the keys of this machine's publisher, or another's", Args: arguments(0, 1)}
	server, key, asJSON := serverFlag(cmd), keyFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := key.at(*server)
		if err != nil {
			return err
		}
		own := client.KeyInfo{Publisher: strings.TrimSpace(strings.Join(args, ""))}
		if own.Publisher == "" {
			if own, err = p.Identity(cmd.Context()); err != nil {
				return judged(err)
			}
		}
		keys, err := p.Client.Keys(cmd.Context(), own.Publisher)
		switch {
		case err != nil:
			return failed(err)
		case len(keys) == 0:
			return failed(fmt.Errorf("%s has no publisher %q; check the name", p.Client.URL(), own.Publisher))
		case *asJSON:
			return printJSON(struct {
				Keys []client.KeyInfo `json:"keys"`
				Own  string           `json:"this_machine,omitzero"`
			}{keys, own.Digest})
		}
		for _, k := range keys {
			if k.Digest == own.Digest {
				say("%s  (this machine)", adminKeyLine(k))
			} else {
				say("%s", adminKeyLine(k))
			}
		}
		return nil
	}
	return cmd
}

func keyRotateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate",
		Short: "Replace this machine's key with a new one, and revoke the old",
		Long: "Replace this machine's key with a new one, and revoke the old, whose records stay valid.\n\n" +
			"No key is ever deleted. If this is cut short, run it again.",
		Args: arguments(0, 0),
	}
	to := cmd.Flags().String("to", "", "`FILE` of the new private key (default: make one, with the old key's password)")
	server, key, asJSON := serverFlag(cmd), keyFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cmd.Flag("to").Changed && *to == "" {
			return errors.New("--to is empty; give a private key's file, or leave it out")
		}
		p, err := key.at(*server)
		if err != nil {
			return err
		}
		rotated, err := p.Rotate(cmd.Context(), *to)
		if err != nil {
			return judged(err)
		}
		if *asJSON {
			return printJSON(rotated)
		}
		say("Rotated from the key %.12s, whose records stay valid, to %.12s.", rotated.Old, rotated.New)
		if rotated.Retired != "" {
			say("The old key is kept as %s", rotated.Retired)
		}
		return nil
	}
	return cmd
}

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
