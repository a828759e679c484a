package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/home"
	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

func submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit DIR",
		Short: "Sign what is unsigned, and publish a run folder's records",
		Long: "Sign what is unsigned, and publish a run folder's records with their evidence.\n\n" +
			"Publishing is permanent. It is safe to repeat: a record is stored once.",
		Args: arguments(1, 1),
	}
	server, asJSON := serverFlag(cmd), jsonFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "check the records and list what would be sent; sign nothing, and ask the server nothing")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if *dryRun {
			return eachRecord(ctx, args[0], *asJSON, preview)
		}
		c, err := connect(*server)
		if err != nil {
			return err
		}
		sign := signer(func(_ home.Home, key *signing.Key) (string, error) { return enrolledAs(ctx, c, key) })
		return eachRecord(ctx, args[0], *asJSON, func(folder *runfolder.Folder, id string) (outcome, error) {
			signed, err := sign(folder, id)
			if err != nil {
				return outcome{}, err
			}
			receipt, err := c.Submit(ctx, signed)
			if problem, refused := errors.AsType[*client.Problem](err); err != nil && (!refused || problem.Status >= http.StatusInternalServerError) {
				return outcome{}, stopError{failed(err)}
			} else if err != nil {
				return outcome{}, err
			}
			if _, err := receipt.Keep(folder); err != nil {
				hint("Record %s is published, but its receipt is not kept: %v. Submitting again fetches it.", id, err)
			}
			o := outcome{State: "published", Receipt: &receipt, detail: receipt.Evidence + "  " + receipt.URL}
			if !receipt.Created {
				o.State = "already published"
			}
			return o, nil
		})
	}
	return cmd
}

// enrolledAs asks the server, since the name goes into the signed record and has to be the one that it knows.
func enrolledAs(ctx context.Context, c *client.Client, key *signing.Key) (string, error) {
	info, err := c.Key(ctx, key.Public().Digest())
	if problem, ok := errors.AsType[*client.Problem](err); ok && problem.Status == http.StatusNotFound {
		err = fmt.Errorf("%s does not know this machine's key; run `assay join %[1]s --invite TOKEN`", c.URL())
	}
	return info.Publisher, failed(err)
}

func preview(folder *runfolder.Folder, id string) (outcome, error) {
	data, err := folder.Record(id)
	if err != nil {
		return outcome{}, err
	}
	checked, err := standard.Check(data, folder.Artifact)
	if err != nil {
		return outcome{}, err
	}
	if _, err := signedCopy(folder, id); err != nil && !errors.Is(err, client.ErrUnsigned) {
		return outcome{}, err
	}
	s := standard.Summarize(checked.Record)
	return outcome{State: "would submit", detail: fmt.Sprintf("%s  %s of %s on %s, with %s",
		checked.Level, s.Cell, s.Model, s.Hardware, plural(len(checked.Artifacts), "artifact"))}, nil
}
