package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/internal/inputs"
	"github.com/assaybench/assay/records/importer"
)

type importResult struct {
	File     string `json:"file"`
	ID       string `json:"id,omitzero"`
	Evidence string `json:"evidence,omitzero"`
	Source   string `json:"source_sha256,omitzero"`
	Error    string `json:"error,omitzero"`
}

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE... --out DIR",
		Short: "Turn other tools' result files into records",
		Long: "Turn other tools' result files into records in a run folder, ready to check and submit.\n\n" +
			"A FILE may be a folder, or - for standard input. It is kept beside its records, without secrets and home\n" +
			"paths. An olir/0.2 record keeps its id and its bytes. One bad file stops no others.\n\n" +
			"These are recognised by their content:\n  " + strings.Join(importer.Formats(), "\n  "),
		Example: "  assay import results/ --out runs/imported\n" +
			`  llama-bench -o json | assay import - --out runs/today` + "\n" +
			`  assay import serve.json --hardware "2x RTX 4090" --engine "vLLM 0.29.0" --out runs/today`,
		Args: arguments(1, many),
	}
	out, options, asJSON := cmd.Flags().String("out", "", "the run folder `DIR`"), declareFlags(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if *out == "" {
			return errors.New("the records need a folder; add --out DIR")
		}
		files, err := inputs.ExpandBeside(*out, paths, cmd.InOrStdin())
		if err != nil {
			return err
		}
		var results []importResult
		var imported, faults int
		notes, err := inputs.Each(cmd.Context(), files, *options, func(file inputs.File, found *importer.Result) {
			for _, checked := range file.Keep(found, *out) {
				imported, results = imported+1, append(results, importResult{File: file.Path, ID: checked.Record.ID, Evidence: checked.Level, Source: checked.Record.SourceDigest()})
				if !*asJSON {
					say("imported  %s  %s  from %s", checked.Record.ID, checked.Level, file.Path)
				}
			}
			for _, fault := range found.Faults {
				complain(fmt.Errorf("%s: %w", file.Path, fault))
				faults, results = faults+1, append(results, importResult{File: file.Path, Error: fault.Error()})
			}
		})
		if hintNotes(notes); err == nil && *asJSON {
			err = printJSON(map[string]any{"ok": faults == 0, "records": results, "notes": notes})
		}
		if err != nil {
			return err
		}
		if imported > 0 {
			hint("%s in %s. Nothing has left this machine. To review: assay check %[2]s. To publish: assay submit %[2]s", plural(imported, "record"), shellquote.Join(*out))
		}
		if faults > 0 {
			return errReported
		}
		return nil
	}
	return cmd
}

func declareFlags(cmd *cobra.Command) *importer.Options {
	var o importer.Options
	cmd.Flags().StringVar(&o.Hardware, "hardware", "", "the machine's `NAME`, where a file gives none, as in \"2x RTX 4090\"")
	cmd.Flags().StringVar(&o.Engine, "engine", "", "the engine's `NAME` and version, where a file gives none, as in \"vLLM 0.29.0\"")
	cmd.Flags().StringVar(&o.Model, "model", "", "the model's `NAME` and quantisation, where a file gives none, as in \"Qwen3.5-9B Q4_K_M\"")
	return &o
}

func hintNotes(notes []inputs.Note) {
	var grouped display.Notes
	for _, n := range notes {
		grouped.Add(n.File, n.Text)
	}
	for _, line := range grouped.Lines() {
		hint("%s", line)
	}
}
