package main

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/server"
)

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup --out FILE.zip", Short: "Copy the whole database and the log's key to one file", Args: arguments(0, 0)}
	config, asJSON := databaseFlags(cmd), jsonFlag(cmd)
	logKeyFlag(cmd, config)
	out := cmd.Flags().String("out", "", "the new `FILE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *out == "" {
			return errors.New("a backup needs a name; add --out FILE.zip")
		}
		return administer(cmd, config, func(admin *server.Admin) error {
			backup, err := admin.Backup(cmd.Context(), *out)
			if err != nil {
				return err
			} else if *asJSON {
				return printJSON(backup)
			}
			say("Backed up %s, with %s, to %s.", backup.Origin, plural(backup.Entries, "event"), *out)
			hint("The file holds the log's private key, so keep it as you would a password.")
			return nil
		})
	}
	return cmd
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "restore FILE.zip", Short: "Fill a new data folder or an empty database from a backup", Args: arguments(1, 1)}
	config, asJSON := databaseFlags(cmd), jsonFlag(cmd)
	logKeyFlag(cmd, config)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		backup, err := server.Restore(cmd.Context(), *config, args[0])
		if err != nil {
			return err
		} else if *asJSON {
			return printJSON(backup)
		}
		say("Restored %s, with %s, as it was at %s.", backup.Origin, plural(backup.Entries, "event"), backup.MadeAt.Format(time.RFC3339))
		hint("Clients that have seen later events will refuse this log until they accept the loss. Repeat any later takedown or revocation before you serve it.")
		return nil
	}
	return cmd
}
