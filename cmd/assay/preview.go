package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/assaybench/assay/internal/preview"
)

func writePreview(ctx context.Context, dir, path string) error {
	if _, ok := landing(path); !ok && path != "-" {
		return fmt.Errorf("%q cannot be written as a file; give --html a name such as report.html, or - for standard output", path)
	}
	file, err := preview.Of(ctx, dir)
	if err != nil {
		return err
	}
	if path == "-" {
		_, err := stdout.Write(file)
		return failed(err)
	}
	if err := save("html", path, file); err != nil {
		return err
	}
	say("wrote  %s  %s", path, humanize.IBytes(uint64(len(file))))
	hint("Open it in a browser. Nothing has left this machine.")
	return nil
}
