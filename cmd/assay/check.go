package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/inputs"
	"github.com/assaybench/assay/internal/publish"
	"github.com/assaybench/assay/internal/review"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/importer"
	"github.com/assaybench/assay/standard"
)

type checkResult struct {
	File     string               `json:"file"`
	ID       *string              `json:"id"`       // null if the file is no record
	Evidence *string              `json:"evidence"` // null if it failed
	Cell     string               `json:"cell,omitzero"`
	Findings []standard.Finding   `json:"findings"`
	Errors   []records.FieldError `json:"errors"`

	Declared       []string                 `json:"declared"`
	BandwidthShare *standard.BandwidthShare `json:"bandwidth_share"`
	Conditions     *standard.Conditions     `json:"conditions"`
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Check records and result files offline, as the server will, and list findings",
		Long: "Check records and result files offline, as the server will, and list findings.\n\n" +
			"A PATH is a run folder, a record, any file that `assay import` reads, a folder of them, or - for standard input.\n" +
			"A measured record is derived again from its token timings. Findings inform, and fail nothing. Nothing is written.",
		Args: arguments(1, many),
	}
	options, asJSON := declareFlags(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		files, err := inputs.Expand(paths, cmd.InOrStdin())
		if err != nil {
			return err
		}
		var results []checkResult
		var passed review.Review
		code := 0
		refuse := func(file inputs.File, id *string, err error) {
			complain(fmt.Errorf("%s: %w", file.Path, err))
			invalid, wellFormed := errors.AsType[records.Invalid](err)
			if code = max(code, exitFailed); !wellFormed {
				code, invalid = exitBadInput, records.Invalid{{Detail: err.Error()}}
			}
			results = append(results, checkResult{File: file.Path, ID: id, Errors: invalid})
			passed.Failures++
		}
		notes, err := inputs.Each(cmd.Context(), files, *options, func(file inputs.File, found *importer.Result) {
			for _, one := range found.Records {
				c, err := file.Check(found, one.Record)
				if err == nil {
					err = checkSignedCopy(file)
				}
				if err != nil {
					refuse(file, new(one.ID), err)
					continue
				}
				findings := c.Findings()
				results = append(results, checkResult{
					File: file.Path, ID: new(one.ID), Evidence: new(c.Level), Cell: standard.Summarize(c.Record).Cell, Findings: findings,
					Declared: c.Declared(), BandwidthShare: c.BandwidthShare(), Conditions: c.Conditions(),
				})
				passed.Add(c, findings)
			}
			for _, fault := range found.Faults {
				refuse(file, nil, fault)
			}
		})
		switch hintNotes(notes); {
		case err != nil:
		case *asJSON:
			err = printJSON(map[string]any{"ok": code == 0, "records": results, "notes": notes})
		default:
			for _, line := range passed.Lines() {
				say("%s", line)
			}
		}
		if err == nil && code != 0 {
			return exitError{code, errReported}
		}
		return err
	}
	return cmd
}

func checkSignedCopy(file inputs.File) error {
	if file.Folder == nil {
		return nil
	}
	id := strings.TrimSuffix(filepath.Base(file.Path), ".json") // a signed copy with history has another of its own
	if _, _, err := file.Folder.Signed(id); err == nil {
		if _, _, err := publish.Check(file.Folder, id); err != nil {
			return records.Invalidf("", "%v", err)
		}
	}
	return nil
}

func printFindings(findings []standard.Finding) {
	for _, f := range findings {
		say("%s", review.Line(f))
	}
}
