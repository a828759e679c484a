package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server"
)

func adminCommand() *cobra.Command {
	return parent("admin", "Let publishers in, end keys, take down secrets and back up; works while the server runs",
		inviteCommand(), enrolCommand(), adminKeysCommand(), adminRevokeCommand(), adminRotateCommand(), takedownCommand(), replaceLogKeyCommand(),
		backupCommand(), restoreCommand())
}

// administer runs work on the server's database.
func administer(cmd *cobra.Command, config *server.Config, work func(*server.Admin) error) error {
	admin, err := server.OpenAdmin(cmd.Context(), *config)
	if err != nil {
		return err
	}
	defer admin.Close()
	return work(admin)
}

func inviteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "invite PUBLISHER", Short: "Print a one-time token with which one machine can join", Args: arguments(1, 1)}
	config, asJSON := databaseFlags(cmd), jsonFlag(cmd)
	expires := cmd.Flags().Duration("expires", 7*24*time.Hour, "`TIME` for which the token works")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return administer(cmd, config, func(admin *server.Admin) error {
			token, err := admin.Invite(cmd.Context(), args[0], *expires)
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(map[string]string{"token": token})
			}
			fmt.Fprintln(stdout, token)
			return nil
		})
	}
	return cmd
}

// publicKeyFlag adds --key, and returns the function that reads its file.
func publicKeyFlag(cmd *cobra.Command) func() (*signing.PublicKey, error) {
	path := cmd.Flags().String("key", "", "`FILE` with what assay key show printed")
	return func() (*signing.PublicKey, error) {
		if *path == "" {
			return nil, errors.New("enrolling needs --key FILE, with what `assay key show` printed on that machine")
		}
		pem, err := textfile.Read(*path, 1<<20)
		if err != nil {
			return nil, fmt.Errorf("%w; check --key", err)
		}
		key, err := signing.ParsePublicKey(pem)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", *path, err)
		}
		return key, nil
	}
}

func enrolCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "enrol PUBLISHER --key FILE", Short: "Enrol a public key, for a machine that cannot reach the server", Args: arguments(1, 1)}
	config, readKey, asJSON := databaseFlags(cmd), publicKeyFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := readKey()
		if err != nil {
			return err
		}
		return administer(cmd, config, func(admin *server.Admin) error {
			if err := admin.Enrol(cmd.Context(), args[0], key); err != nil {
				return err
			}
			if *asJSON {
				return printJSON(map[string]string{"publisher": args[0], "key_sha256": key.Digest()})
			}
			say("Enrolled the key %.12s as %q.", key.Digest(), args[0])
			return nil
		})
	}
	return cmd
}

func takedownCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "takedown ID|SHA256... --reason TEXT",
		Short: "Remove record files, artifacts or statements that hold a secret, for good",
		Args:  arguments(1, many),
	}
	config, asJSON := databaseFlags(cmd), jsonFlag(cmd)
	reason := cmd.Flags().String("reason", "", "`TEXT` for the log, which can never be removed")
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would be removed, and which records rely on it")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return administer(cmd, config, func(admin *server.Admin) error {
			removed, err := admin.TakeDown(cmd.Context(), args, *reason, *dryRun)
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(map[string]any{"dry_run": *dryRun, "removed": removed})
			}
			verb := "Took down"
			if *dryRun {
				verb = "Would take down"
			}
			for _, r := range removed {
				say("%s the %s %s.", verb, r.Kind, r.SHA256)
				for _, record := range r.Unavailable {
					if record != r.SHA256 {
						say("  record %s relies on it, and may repeat what it holds", record)
					}
				}
				for _, record := range r.Repeats {
					say("  record %s is tied to it by a correction, and may repeat what it holds", record)
				}
				if r.Source != "" {
					say("  artifact %s is the file that it was imported from, and may repeat what it holds", r.Source)
				}
			}
			if !*dryRun {
				hint("Backups and earlier downloads still hold these bytes, so change the secret too.")
			}
			return nil
		})
	}
	return cmd
}

func replaceLogKeyCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "replace-log-key --yes", Short: "Give the log a new key, if the old one is lost or has leaked", Args: arguments(0, 0)}
	config, asJSON := databaseFlags(cmd), jsonFlag(cmd)
	logKeyFlag(cmd, config)
	yes := cmd.Flags().Bool("yes", false, "accept that every client must pin the new key")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*yes {
			return errors.New("every client will refuse this server until it pins the new key; if the old one cannot be restored, add --yes")
		}
		return administer(cmd, config, func(admin *server.Admin) error {
			public, path, err := admin.ReplaceLogKey(cmd.Context())
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(map[string]string{"log_key": public, "file": path})
			}
			say("%s", public)
			hint("The private key is in %s. Copy it to every other server of this database, and tell users to run `assay pin` with the key above.", path)
			return nil
		})
	}
	return cmd
}
