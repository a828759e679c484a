package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/home"
	"github.com/assaybench/assay/internal/pins"
	"github.com/assaybench/assay/internal/textfile"
)

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify ID|FILE.zip",
		Short: "Verify a published record's signature and place in the log, and recompute its figures",
		Long: "Verify a published record's signature and place in the log, and recompute its figures from its token timings.\n\n" +
			"ID is the record's id, its file's SHA-256, or the address of its page. FILE.zip is what `assay get` wrote, and needs no server.",
		Args: arguments(1, 1),
	}
	server, logKey, asJSON := serverFlag(cmd), trustedKeyFlag(cmd), jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		v, err := verifyRecord(cmd.Context(), args[0], *server, logKey)
		if v != nil {
			return printVerified(v, err, *asJSON)
		}
		if _, checked := errors.AsType[exitError](err); checked && *asJSON {
			return errors.Join(printJSON(map[string]any{"ok": false, "error": err.Error()}), err)
		}
		return err
	}
	return cmd
}

// verifyRecord verifies a zip, or a record on its server. What it found may come with an error, which has its exit code.
func verifyRecord(ctx context.Context, arg, server string, logKey trustedKey) (*client.Verified, error) {
	if namesFile(arg) {
		return openZip(arg, logKey)
	}
	c, id, err := logKey.locate(ctx, server, arg)
	if err != nil {
		return nil, err
	}
	v, err := c.Verify(ctx, id)
	return v, failed(err)
}

func namesFile(arg string) bool {
	if strings.Contains(arg, "://") {
		return false
	}
	info, err := os.Stat(arg)
	// A folder named after an id is most likely its unpacked zip, and the id is meant.
	return err == nil && !info.IsDir() || strings.HasSuffix(strings.ToLower(arg), ".zip") || err == nil && strings.Contains(arg, "/")
}

func openZip(path string, logKey trustedKey) (*client.Verified, error) {
	key, err := logKey.read()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; give the zip, or pack the folder as one again", path)
	} else if err == nil && info.Size() > client.MaxZipBytes {
		return nil, fmt.Errorf("%s is larger than any record's zip; check that it is the right file", path)
	}
	zip, err := textfile.ReadExact(path, client.MaxZipBytes)
	if errors.Is(err, os.ErrNotExist) {
		return nil, fmt.Errorf("%w; `assay get ID --out %s` downloads one", err, path)
	} else if err != nil {
		return nil, err
	}
	h, _ := home.Default() // with none, nothing is pinned
	v, err := client.VerifyZip(zip, key, h.Dir)
	switch {
	case errors.Is(err, pins.ErrDamaged):
		return nil, err
	case errors.Is(err, client.ErrNotZip):
		return nil, fmt.Errorf("%s is %w; download it again with `assay get`, or use `assay check` for a record file", path, err)
	case errors.Is(err, client.ErrUntrusted):
		err = fmt.Errorf("%w; get the log's key from its operator or another source that you trust, and add --log-key KEY", err)
	case err != nil && v == nil && strings.Contains(err.Error(), "; "):
		err = fmt.Errorf("%s does not verify: %w", path, err)
	case err != nil && v == nil:
		err = fmt.Errorf("%s does not verify: %w; do not rely on it, and get the record again", path, err)
	}
	return v, failed(err)
}
