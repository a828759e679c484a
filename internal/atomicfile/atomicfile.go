// Package atomicfile writes files that a crash leaves whole or absent, never partial.
package atomicfile

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// PartialPrefix begins the name of a file that is being written, or that a crash left unfinished.
const PartialPrefix = ".partial-"

// Write replaces path with data, creating its folder if need be. On return the file is durable.
func Write(path string, data []byte, perm fs.FileMode) error {
	return WriteFrom(path, writing(data), perm)
}

// WriteFrom is Write for more than fits in memory. If write fails, path stays as it was.
func WriteFrom(path string, write func(io.Writer) error, perm fs.FileMode) error {
	return place(path, write, perm, os.Rename)
}

// Create is Write for a file that must never be replaced, such as a key.
// It fails with [fs.ErrExist] when path is taken.
func Create(path string, data []byte, perm fs.FileMode) error {
	return CreateFrom(path, writing(data), perm)
}

// CreateFrom is Create for more than fits in memory. If write fails, there is no file.
func CreateFrom(path string, write func(io.Writer) error, perm fs.FileMode) error {
	return place(path, write, perm, exclusively(os.Link))
}

// exclusively moves a file to a name that must be free. Where there are no hard links, as on exFAT and some shares,
// it takes the name with an empty file first, which is then what a reader may glimpse or a crash may leave.
func exclusively(link func(from, to string) error) func(from, to string) error {
	return func(from, to string) error {
		if err := link(from, to); !errors.Is(err, fs.ErrPermission) && !errors.Is(err, errors.ErrUnsupported) {
			return err
		}
		taken, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		taken.Close()
		if err = os.Rename(from, to); err != nil {
			os.Remove(to)
		}
		return err
	}
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

func place(path string, write func(io.Writer) error, perm fs.FileMode, move func(from, to string) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	tmp, err := os.CreateTemp(dir, PartialPrefix+"*")
	if err != nil {
		return about(path, err)
	}
	defer os.Remove(tmp.Name())
	if err := cmp.Or(write(tmp), tmp.Chmod(perm), tmp.Sync(), tmp.Close()); err != nil {
		return about(path, err)
	}
	if err := move(tmp.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// about has an error name the file that was asked for, since the unfinished one is gone when anyone reads it.
func about(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(filepath.Base(failure.Path), PartialPrefix) {
		return &fs.PathError{Op: "write", Path: path, Err: failure.Err}
	}
	return err
}
