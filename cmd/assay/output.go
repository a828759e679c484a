package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/assaybench/assay/internal/display"
)

// stdout remembers a failed write, so that a result which was lost is never a success.
var stdout = &checkedOutput{}

type checkedOutput struct{ err error }

func (o *checkedOutput) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	o.err = cmp.Or(o.err, err)
	return n, err
}

func jsonFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the result as JSON")
}

func printJSON(v any) error {
	data, err := json.Marshal(v, jsontext.WithIndent("  "), json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err == nil {
		fmt.Fprintf(stdout, "%s\n", data)
	}
	return failed(err)
}

// say prints one line of a result, which may hold other people's text.
func say(format string, args ...any) {
	fmt.Fprintln(stdout, display.Text(fmt.Sprintf(format, args...)))
}

// hint prints one line that is not a result.
func hint(format string, args ...any) {
	fmt.Fprintln(os.Stderr, display.Text(fmt.Sprintf(format, args...)))
}

// complain writes an error as the one line that every error is.
func complain(err error) {
	if !strings.Contains(err.Error(), "; ") {
		switch {
		case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
			err = fmt.Errorf("%w; free some space, and run the same command again", err)
		case errors.Is(err, syscall.EROFS), errors.Is(err, os.ErrPermission):
			err = fmt.Errorf("%w; give this user access, or work on a copy", err)
		}
	}
	fmt.Fprintln(os.Stderr, "assay:", display.Text(strings.Join(strings.Fields(err.Error()), " ")))
}

func plural[N int | int64](n N, noun string) string {
	return fmt.Sprintf("%d %s", n, english.PluralWord(int(n), noun, ""))
}
