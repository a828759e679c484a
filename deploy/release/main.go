// Command release builds an archive of Assay for each supported system, and their checksums.
// The same commit and Go version give the same bytes, so anyone can check a release by building it.
package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"debug/buildinfo"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"time"
)

var targets = []string{"linux/amd64", "linux/arm64", "darwin/arm64"}

// companions go beside the binary. They are what a manual's reader needs without the source.
var companions = []string{"README.md", "docs", "examples/*.yaml", "deploy/assay.service", "deploy/Containerfile"}

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "the `folder` for the archives")
	flag.Parse()
	if err := release(*out); err != nil {
		log.Fatalln("release:", err)
	}
}

func release(out string) error {
	if _, err := os.Stat("cmd/assay"); err != nil {
		return errors.New("run this at the top of a clone")
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range targets {
		binary, err := build(target)
		if err != nil {
			return fmt.Errorf("cannot build for %s: %w", target, err)
		}
		info, err := buildinfo.Read(bytes.NewReader(binary))
		if err != nil {
			return err
		}
		version := info.Main.Version
		if version == "(devel)" || strings.HasSuffix(version, "+dirty") {
			return errors.New("a release is made from a commit; commit or remove what `git status` lists")
		}
		name := fmt.Sprintf("assay_%s_%s", version, strings.ReplaceAll(target, "/", "_"))
		archive, err := pack(name, binary, os.DirFS("."))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, name+".tar.gz"), archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s.tar.gz\n", sha256.Sum256(archive), name)
	}
	fmt.Print(&sums)
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o644)
}

func build(target string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "assay-release-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, "assay")
	system, processor, _ := strings.Cut(target, "/")
	cmd := exec.Command("go", "build", "-buildvcs=true", "-trimpath", "-ldflags=-s -w", "-o", file, "./cmd/assay")
	// An empty GOFLAGS would leave in force what `go env -w` has set.
	cmd.Env = append(os.Environ(), "GOFLAGS=-mod=readonly", "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor, "GOAMD64=v1", "GOARM64=v8.0")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(file)
}

// pack puts everything in one folder, with no owner or time that could differ between builders.
func pack(folder string, binary []byte, source fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	add := func(name string, mode int64, data []byte) error {
		err := archive.WriteHeader(&tar.Header{Name: path.Join(folder, name), Mode: mode, Size: int64(len(data)), ModTime: time.Unix(0, 0)})
		if err == nil {
			_, err = archive.Write(data)
		}
		return err
	}
	addFile := func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(source, name)
		if err != nil {
			return err
		}
		return add(name, 0o644, data)
	}

	err := add("assay", 0o755, binary)
	for _, pattern := range companions {
		roots, _ := fs.Glob(source, pattern) // fails only on a malformed pattern
		if len(roots) == 0 {
			return nil, fmt.Errorf("the clone has no %s", pattern)
		}
		for _, root := range roots {
			err = errors.Join(err, fs.WalkDir(source, root, addFile))
		}
	}
	err = errors.Join(err, archive.Close(), compressed.Close())
	return packed.Bytes(), err
}
