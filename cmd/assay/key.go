package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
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
				say("%s  (this machine)", keyLine(k))
			} else {
				say("%s", keyLine(k))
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
