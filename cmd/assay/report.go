package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/display"
	"github.com/assaybench/assay/internal/report"
)

func reportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "report DIR", Short: "Show a run folder's results", Args: arguments(1, 1)}
	markdown, asJSON := cmd.Flags().Bool("markdown", false, "print Markdown"), jsonFlag(cmd)
	html := cmd.Flags().String("html", "", "write the pages that a server would show to one `FILE`; - is standard output")
	cmd.MarkFlagsMutuallyExclusive("markdown", "json", "html")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("html") {
			return writePreview(cmd.Context(), args[0], *html)
		}
		results, err := report.Read(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		if results.Empty() && !*asJSON {
			return fmt.Errorf("%s has no finished cell yet; `assay run` goes on with it", args[0])
		}
		return printReport(results, *asJSON, *markdown)
	}
	return cmd
}

func printReport(results *report.Report, asJSON, markdown bool) error {
	if asJSON {
		return printJSON(map[string]any{"complete": results.Complete(), "setups": results.Setups, "experiments": results.Experiments})
	}
	results.Write(display.Page{Out: stdout, Markdown: markdown})
	return nil
}
