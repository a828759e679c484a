package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

const mirrorProgressEvery = 5 * time.Second

func mirrorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mirror URL --out DIR",
		Short: "Copy a whole server, and audit it against its log",
		Long: "Copy a whole server, and audit it: the log, every signature and figure, and that what it shows follows from those.\n\n" +
			"Run it again to fetch what is new and audit all of it again. It deletes its copy of what the operator has taken down.",
		Args: arguments(1, 1),
	}
	out := cmd.Flags().String("out", "", "`DIR` of the copy")
	full := cmd.Flags().Bool("full", false, "also download again the records and artifacts that the copy holds")
	logKey, asJSON := trustedKeyFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *out == "" || args[0] == "" {
			return usage(cmd)
		}
		c, err := logKey.connect(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		shown := time.Now()
		m, err := c.Mirror(cmd.Context(), *out, client.MirrorOptions{Full: *full, Progress: func(done, total int64) {
			if time.Since(shown) >= mirrorProgressEvery {
				hint("Audited %d of %s", done, plural(total, "entry"))
				shown = time.Now()
			}
		}})
		if errors.Is(err, client.ErrMirrorFolder) {
			return err
		}
		finished := err == nil
		if finished && len(m.Faults) > 0 {
			err = fmt.Errorf("%s fails its audit, with %s; keep this copy, and tell its operator", c.URL(), plural(len(m.Faults), "fault"))
		}
		if *asJSON {
			return errors.Join(printMirrorJSON(m, err), failed(err))
		}
		for _, fault := range m.Faults {
			say("fault  %s", fault)
		}
		if finished {
			printMirrored(c.URL(), *out, m)
		}
		return failed(err)
	}
	return cmd
}

func printMirrorJSON(m *client.Mirrored, err error) error {
	result := struct {
		OK    bool   `json:"ok"`
		Error string `json:"error,omitzero"`
		*client.Mirrored
	}{OK: err == nil, Mirrored: m}
	if err != nil {
		result.Error = err.Error()
	}
	return printJSON(result)
}

func printMirrored(url, dir string, m *client.Mirrored) {
	verdict, states, levels := "audited", m.States, m.Evidence
	if len(m.Faults) > 0 {
		verdict = "FAILED"
	}
	say("%s  %s  at %s: %s, %s, %s", verdict, url, plural(m.Log.Size, "entry"),
		plural(states[ledger.Current]+states[ledger.Superseded]+states[ledger.Withdrawn], "record"), plural(m.Keys, "key"), plural(m.Statements, "statement"))
	say("  By the log: %d current, %d superseded, %d withdrawn; %d recomputed, %d reported, %d unavailable.",
		states[ledger.Current], states[ledger.Superseded], states[ledger.Withdrawn], levels[standard.Recomputed], levels[standard.Reported], levels[standard.Unavailable])
	say("  Copied %s (%s) into %s.", plural(m.Copied, "file"), humanize.IBytes(uint64(m.Bytes)), dir)
	if m.Removed > 0 {
		say("  Deleted what %s removed.", plural(m.Removed, "takedown"))
	}
	sayTrust(m.Log.Trust)
}
