package main

import (
	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/home"
)

func pinCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pin [URL]",
		Short: "Check a server's log against what this machine remembers, or accept a change",
		Long: "Check that a server's log has the pinned key and holds all that it held before, and show both.\n\n" +
			"Every command that relies on the log checks the same. This one can accept what they refuse:\n" +
			"a new key with --log-key, and a log that has lost or changed entries with --accept-rewrite.",
		Args: arguments(0, 1),
	}
	key, asJSON := trustedKeyFlag(cmd), jsonFlag(cmd)
	rewrite := cmd.Flags().Bool("accept-rewrite", false, "accept a log that was rolled back or rewritten, as after the restore of a backup")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		given, err := key.read()
		if err != nil {
			return err
		}
		if _, err := home.Default(); err != nil {
			return err
		}
		c, err := connect(append(args, "")[0])
		if err != nil {
			return err
		}
		log, err := c.Pin(cmd.Context(), client.Accept{Key: given, Rewrite: *rewrite})
		if err != nil {
			return failed(err)
		}
		if *asJSON {
			return printJSON(log)
		}
		say("pinned  %s  at %s", c.URL(), plural(log.Size, "entry"))
		sayTrust(log.Trust)
		return nil
	}
	return cmd
}

func sayTrust(t client.Trust) {
	say("  Log key: %s", t.Key)
	switch {
	case t.Source == client.KeyFromZip:
		say("  Not trusted: it came only from the zip, and anyone can make a zip with a key of their own.")
	case t.Source == client.KeyFirstUse:
		say("  Trusted because %s gave it when this machine first met that log, at %s.", t.From, moment(t.Since))
	case t.Since.IsZero():
		say("  Trusted because you gave it with --log-key.")
	default:
		say("  Trusted because you gave it with --log-key, for %s, at %s.", t.From, moment(t.Since))
	}
}
