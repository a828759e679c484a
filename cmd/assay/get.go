package main

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/assaybench/assay/standard"
)

func getCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get ID --out FILE.zip",
		Short: "Download a record with all that `assay verify` needs when the server is gone",
		Long: "Download a record with its signature, evidence and proofs from the log, which is all that `assay verify` needs when the server is gone.\n\n" +
			"ID is the record's id, its file's SHA-256, or the address of its page. Nothing is written unless it verifies, but for evidence that was taken down.",
		Args: arguments(1, 1),
	}
	out := cmd.Flags().String("out", "", "`FILE` to write (default: the record's id, with .zip)")
	server, logKey, asJSON := serverFlag(cmd), trustedKeyFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, ok := landing(*out); !ok && *out != "" {
			return fmt.Errorf("%s cannot be written as a file; give --out a name such as record.zip", *out)
		}
		c, id, err := logKey.locate(cmd.Context(), *server, args[0])
		if err != nil {
			return err
		}
		zip, v, err := c.Get(cmd.Context(), id)
		if err != nil {
			return failed(err)
		}
		id = v.Checked.Record.ID
		path := cmp.Or(*out, id+".zip")
		if err := save("out", path, zip); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(map[string]any{
				"path": path, "id": id, "sha256": v.SHA256, "evidence": v.Checked.Level, "state": v.Log.State, "log_key": v.Log.Trust.Key, "findings": v.Findings(),
			})
		}
		say("saved  %s  %s  %s  %s  %s", id, v.Checked.Level, v.Log.State, path, humanize.IBytes(uint64(len(zip))))
		printFindings(v.Findings())
		if v.Checked.Level != standard.Unavailable {
			hint("Another machine verifies it with: %s", shellquote.Join("assay", "verify", path, "--log-key", v.Log.Trust.Key))
		}
		return nil
	}
	return cmd
}
