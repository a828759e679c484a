package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/publish"
	"github.com/assaybench/assay/records/ledger"
)

// withdrawFilters are flags, each with the parameter of a list that it sets.
var withdrawFilters = []struct{ flag, parameter, usage string }{
	{"signed-by", "key", "those signed by one machine's `KEY`, as \"assay key list\" shows it"},
	{"setup", "setup", "those of the setup with this `ID`"},
	{"model", "model", "those of the model with this `NAME`"},
	{"engine", "engine", "those of the engine with this `NAME`"},
	{"hardware", "hardware", "those of the hardware with this `NAME`"},
	{"measured-since", "measured_since", "those measured at this `TIME` or later"},
	{"measured-until", "measured_until", "those measured at this `TIME` or earlier"},
	{"published-since", "published_since", "those published at this `TIME` or later"},
	{"published-until", "published_until", "those published at this `TIME` or earlier"},
}

func withdrawCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "withdraw ID... --reason TEXT",
		Short: "Take back published records, by id or by filter",
		Long: "Take back published records, by id or by filter. They leave the lists, and stay readable with the reason. It is final.\n\n" +
			"A record must pass every filter. A TIME is RFC 3339, or a date, which is that whole day in UTC.",
		Example: `  assay withdraw --signed-by 3fa9c1d27b40 --measured-since 2026-10-11 --reason "GPU 0 was throttled" --dry-run`,
	}
	reason := cmd.Flags().String("reason", "", "`TEXT` that tells readers why")
	for _, f := range withdrawFilters {
		cmd.Flags().String(f.flag, "", f.usage)
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "list the records, and withdraw nothing")
	server, key, asJSON, yes := serverFlag(cmd), keyFlag(cmd), jsonFlag(cmd), yesFlag(cmd, "withdrawing by filter")
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		ctx := cmd.Context()
		filters, err := readFilters(cmd, ids)
		if err == nil && !*dryRun {
			err = publish.CheckReason(*reason)
		}
		if err != nil {
			return err
		}
		p, err := key.at(*server)
		if err != nil {
			return err
		}
		var rows []client.Row
		if len(ids) > 0 {
			rows, err = p.Named(ctx, ids)
		} else if rows, err = p.Matching(ctx, filters); err == nil && len(rows) == 0 {
			err = errors.New("none of your records passes every filter; names and a setup's id must be whole, as `assay report DIR --json` shows them")
		}
		if err != nil {
			return judged(err)
		}

		w := withdrawal{before: slices.Clone(rows), after: rows, pending: "would withdraw"}
		if w.outliving, err = p.Outliving(ctx, rows); err != nil {
			return judged(err)
		}
		if n := w.left(); !*dryRun && n > 0 {
			if len(ids) == 0 && !*yes.given {
				w.list(hint)
				if err := yes.to(ctx, "withdraw "+plural(n, "record")); err != nil {
					return err
				}
			}
			w.pending = "not withdrawn"
			if w.receipts, err = p.Withdraw(ctx, rows, *reason); err != nil && len(w.receipts) == 0 {
				return judged(err)
			} else if err != nil {
				err = failed(fmt.Errorf("%w; %s left, and the same command goes on from there", err, plural(w.left(), "record")))
			}
		}
		if *asJSON {
			return cmp.Or(w.printJSON(err == nil), err)
		}
		w.list(say)
		if *dryRun {
			hint("That would withdraw %s.", plural(w.left(), "record"))
		}
		return err
	}
	return cmd
}

func readFilters(cmd *cobra.Command, ids []string) (map[string]string, error) {
	filters := map[string]string{}
	for _, f := range withdrawFilters {
		flag := cmd.Flag(f.flag)
		value := strings.TrimSpace(flag.Value.String())
		switch {
		case !flag.Changed:
			continue
		case value == "":
			return nil, fmt.Errorf("--%s is empty, and an empty filter selects nothing; give it a value", f.flag)
		case strings.HasSuffix(f.flag, "-since") || strings.HasSuffix(f.flag, "-until"):
			if _, err := parseMoment(f.flag, value); err != nil {
				return nil, err
			}
		}
		filters[f.parameter] = value
	}
	if key := cmd.Flag("key"); key.Changed {
		if _, err := os.Stat(key.Value.String()); err != nil {
			return nil, fmt.Errorf("--key is the private key to sign with: %w; to select a key's records, use --signed-by", err)
		}
	}
	switch {
	case len(ids) == 0 && len(filters) == 0:
		return nil, errors.New("nothing is named; give records' ids, or a filter such as --setup ID, --signed-by KEY or --measured-since DATE")
	case len(ids) > 0 && len(filters) > 0:
		return nil, errors.New("both ids and a filter are given; use one or the other")
	}
	return filters, nil
}

// A withdrawal is the same records before the command and now.
type withdrawal struct {
	before, after []client.Row
	outliving     []client.Row
	receipts      []client.ActReceipt
	pending       string // what a record that still stands is called
}

func (w withdrawal) state(i int) string {
	switch {
	case w.before[i].State == ledger.Withdrawn:
		return "already withdrawn"
	case w.after[i].State == ledger.Withdrawn:
		return "withdrawn"
	}
	return w.pending
}

func (w withdrawal) left() (n int) {
	for _, row := range w.after {
		if row.State != ledger.Withdrawn {
			n++
		}
	}
	return n
}

func (w withdrawal) list(line func(string, ...any)) {
	for i, row := range w.before {
		var note string
		if row.State == ledger.Superseded {
			note = "  (superseded)"
		}
		line("%s  %s  %s%s%s", w.state(i), row.ID, cmp.Or(row.Cell, "-"), described(row.Summary, "  "), note)
	}
	for _, row := range w.outliving {
		line("stays current  %s  %s  corrects one of those, and was not selected", row.Reference(row.ID), cmp.Or(row.Cell, "-"))
	}
}

func (w withdrawal) printJSON(ok bool) error {
	var outcomes []map[string]string
	for i, row := range w.before {
		outcomes = append(outcomes, map[string]string{"id": row.ID, "sha256": row.SHA256, "cell": row.Cell, "state": w.state(i)})
	}
	return printJSON(map[string]any{"ok": ok, "records": outcomes, "receipts": w.receipts, "left_current": w.outliving})
}
