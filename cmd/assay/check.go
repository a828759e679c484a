package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/inputs"
	"github.com/assaybench/assay/internal/publish"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

type checkResult struct {
	File     string               `json:"file"`
	ID       *string              `json:"id"`       // null if the file is no record
	Evidence *string              `json:"evidence"` // null if it failed
	Findings []standard.Finding   `json:"findings"`
	Errors   []records.FieldError `json:"errors"`

	Declared       []string                 `json:"declared"`
	BandwidthShare *standard.BandwidthShare `json:"bandwidth_share"`
	Conditions     *standard.Conditions     `json:"conditions"`
}

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check PATH...",
		Short: "Check records offline, as the server will, and list findings",
		Long: "Check records offline, as the server will, and list findings.\n\n" +
			"A PATH is a run folder, a record, a folder of records, or - for standard input.\n" +
			"A measured record is derived again from its token timings. Findings inform, and fail nothing.",
		Args: arguments(1, many),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		files, err := inputs.Expand(paths, cmd.InOrStdin())
		if err != nil {
			return err
		}
		results, code := make([]checkResult, len(files)), 0
		for i, file := range files {
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			checked, err := checkFile(file, &results[i])
			if err != nil {
				complain(fmt.Errorf("%s: %w", file.Path, err))
				invalid, wellFormed := errors.AsType[records.Invalid](err)
				if code = max(code, exitFailed); !wellFormed {
					code, invalid = exitBadInput, records.Invalid{{Detail: err.Error()}}
				}
				results[i].Errors = invalid
			} else if !*asJSON {
				say("ok  %s  %s  %s", checked.Record.ID, cmp.Or(standard.Summarize(checked.Record).Cell, "-"), checked.Level)
				printFindings(results[i].Findings)
			}
		}
		if *asJSON {
			if err := printJSON(map[string]any{"ok": code == 0, "records": results}); err != nil {
				return err
			}
		}
		if code != 0 {
			return exitError{code, errReported}
		}
		return nil
	}
	return cmd
}

func checkFile(file inputs.File, result *checkResult) (*standard.Checked, error) {
	result.File = file.Path
	data, err := file.Read()
	if err != nil {
		return nil, err
	}
	checked, err := standard.Check(data, file.Artifact)
	if err != nil {
		if record, err := records.Parse(data); err == nil {
			result.ID = &record.ID
		}
		return nil, err
	}
	result.ID = &checked.Record.ID
	if file.Folder != nil {
		id := strings.TrimSuffix(filepath.Base(file.Path), ".json") // a signed copy with history has another of its own
		if _, _, err := file.Folder.Signed(id); err == nil {
			if _, _, err := publish.Check(file.Folder, id); err != nil {
				return nil, records.Invalidf("", "%v", err)
			}
		}
	}
	result.Evidence, result.Findings = &checked.Level, checked.Findings()
	result.Declared, result.BandwidthShare, result.Conditions = checked.Declared(), checked.BandwidthShare(), checked.Conditions()
	return checked, nil
}

func printFindings(findings []standard.Finding) {
	for _, f := range findings {
		say("    %s %s: %s", f.Severity, f.Code, f.Message)
	}
}
