package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/assaybench/assay/internal/atomicfile"
)

// landing is the file that a write to path is to replace. The write is a rename, which would put a file in the
// place of a device, or of a link such as /dev/stdout. So it goes where a link leads, and only to a regular file.
func landing(path string) (target string, ok bool) {
	if _, err := os.Lstat(path); err != nil {
		return path, path != "" && path != "-"
	}
	target, _ = filepath.EvalSymlinks(path) // "" for a link that leads nowhere
	info, err := os.Stat(target)
	if err != nil || !info.Mode().IsRegular() {
		return target, false
	}
	for _, stream := range []*os.File{os.Stdout, os.Stderr} {
		if open, err := stream.Stat(); err == nil && os.SameFile(open, info) && target != filepath.Clean(path) {
			return target, false // the shell may be appending to it
		}
	}
	return target, true
}

// save writes a command's result, whole or not at all, to the file that a flag names.
func save(flag, path string, data []byte) error {
	target, ok := landing(path)
	if !ok {
		return fmt.Errorf("%q cannot be written as a file; choose another place with --%s", path, flag)
	}
	if err := atomicfile.Write(target, data, 0o644); err != nil {
		return fmt.Errorf("cannot write %s: %w; choose another place with --%s", path, err, flag)
	}
	return nil
}
