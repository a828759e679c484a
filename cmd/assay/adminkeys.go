package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/server"
)

func adminKeysCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "keys [PUBLISHER]", Short: "List enrolled keys", Args: arguments(0, 1)}
	config, asJSON := databaseFlags(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return administer(cmd, config, func(admin *server.Admin) error {
			keys, err := admin.Keys(cmd.Context(), strings.Join(args, ""))
			switch {
			case err != nil:
				return err
			case *asJSON:
				return printJSON(map[string]any{"keys": keys})
			case len(keys) == 0:
				hint("No such key is enrolled; `assay admin invite` lets one in.")
			}
			for _, k := range keys {
				say("%s", keyLine(k))
			}
			return nil
		})
	}
	return cmd
}

func keyLine(k server.KeyInfo) string {
	line := fmt.Sprintf("%.12s  %q, enrolled %s", k.Digest, k.Publisher, k.EnrolledAt.Format(time.RFC3339))
	if k.Replaces != "" {
		line += fmt.Sprintf(" by %.12s", k.Replaces)
	}
	if !k.RevokedAt.IsZero() {
		line += ", revoked " + k.RevokedAt.Format(time.RFC3339)
	}
	if !k.CompromisedAt.IsZero() {
		line += ", compromised since " + k.CompromisedAt.Format(time.RFC3339)
	}
	return line
}

func adminRevokeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "revoke KEY", Short: "End a key, so that it publishes nothing more", Args: arguments(1, 1)}
	revoke := revocationFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error { return revoke(server.Revocation{Key: args[0]}) }
	return cmd
}

func adminRotateCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "rotate KEY --key FILE", Short: "End a key and enrol another for its publisher, in one step", Args: arguments(1, 1)}
	revoke, readKey := revocationFlags(cmd), publicKeyFlag(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		successor, err := readKey()
		if err != nil {
			return err
		}
		return revoke(server.Revocation{Key: args[0], Successor: successor})
	}
	return cmd
}

// revocationFlags adds the flags of a revocation, and returns the function that makes and reports it.
func revocationFlags(cmd *cobra.Command) func(server.Revocation) error {
	config, asJSON := databaseFlags(cmd), jsonFlag(cmd)
	reason := cmd.Flags().String("reason", "", "`TEXT` for the log, which can never be removed")
	compromised := cmd.Flags().String("compromised-at", "", "flag what the key did from this `TIME` on: RFC 3339, or a date in UTC")
	return func(r server.Revocation) (err error) {
		if r.Reason = *reason; cmd.Flag("compromised-at").Changed {
			if r.CompromisedAt, err = parseMoment("compromised-at", strings.TrimSpace(*compromised)); err != nil {
				return err
			}
		}
		return administer(cmd, config, func(admin *server.Admin) error {
			key, err := admin.Revoke(cmd.Context(), r)
			if err != nil {
				return err
			}
			keys, err := admin.Keys(cmd.Context(), key.Publisher)
			if err != nil {
				return err
			}
			for _, k := range api.Successors(key.Digest, key.CompromisedAt, keys) {
				hint("It brought in the key %.12s after that time; revoke that too, unless its publisher vouches for it.", k.Digest)
			}
			if *asJSON {
				return printJSON(key)
			}
			say("%s", keyLine(key))
			if r.Successor != nil {
				say("Enrolled the key %.12s in its place.", r.Successor.Digest())
			}
			return nil
		})
	}
}
