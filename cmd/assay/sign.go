package main

import (
	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/publish"
	"github.com/assaybench/assay/records/runfolder"
)

func signCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sign DIR",
		Short: "Check and sign a run folder's records, offline",
		Long:  "Check and sign a run folder's records, offline. Any machine can then submit the folder.",
		Args:  arguments(1, 1),
	}
	name := cmd.Flags().String("publisher", "", "the `NAME` that this machine's key is enrolled under (default: as joined)")
	key, job := keyFlag(cmd), folderFlags(cmd, "the record's `ID`, or the earlier run folder, that these replace")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		p, err := key.offline()
		if err != nil {
			return err
		}
		p.Name = *name
		return job.each(cmd.Context(), p, args[0], func(folder *runfolder.Folder, id string, pair *publish.Pair) (outcome, error) {
			signed, err := p.Sign(cmd.Context(), folder, id, pair)
			if err != nil {
				return outcome{}, err
			}
			o := outcomeOf(signed.Checked, "signed", folder.Path("signed", id+".json"))
			if signed.Reused {
				o.State = "already signed"
			}
			return o, nil
		})
	}
	return cmd
}
