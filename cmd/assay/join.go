package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/home"
)

func joinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join URL --invite TOKEN",
		Short: "Enrol this machine's key with a server, pin its log's key, and make it the default",
		Args:  arguments(1, 1),
	}
	token, asJSON := cmd.Flags().String("invite", "", "the `TOKEN` from the server's operator"), jsonFlag(cmd)
	logKey := trustedKeyFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if strings.TrimSpace(*token) == "" {
			return errors.New("joining needs --invite TOKEN; the server's operator makes one with `assay admin invite PUBLISHER`")
		}
		if args[0] == "" {
			return usage(cmd)
		}
		c, err := logKey.connect(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		h, err := home.Default()
		if err != nil {
			return err
		}
		key, err := h.EnsureKey()
		if err != nil {
			return err
		}
		enrolled, err := c.Enrol(cmd.Context(), key, strings.TrimSpace(*token))
		if err != nil {
			return failed(err)
		}
		if err := h.Save(home.Settings{Server: args[0], Origin: enrolled.Origin, Publisher: enrolled.Publisher}); err != nil {
			return failed(err)
		}
		if *asJSON {
			return printJSON(map[string]string{"server": c.URL(), "publisher": enrolled.Publisher, "key_sha256": key.Public().Digest()})
		}
		say("Joined %s as %q, with the key %.12s.", c.URL(), enrolled.Publisher, key.Public().Digest())
		return nil
	}
	return cmd
}

func keyCommand() *cobra.Command {
	show := &cobra.Command{Use: "show", Short: "Print this machine's public key as PEM, making the key if there is none", Args: arguments(0, 0)}
	asJSON := jsonFlag(show)
	show.RunE = func(*cobra.Command, []string) error {
		h, err := home.Default()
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
	return parent("key", "Show this machine's signing key", show)
}
