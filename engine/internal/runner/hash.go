package runner

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/assaybench/assay/internal/filehash"
)

// HashFiles is the SHA-256 of what sha256sum prints for files, sorted and named from root. It is "" for none.
func HashFiles(ctx context.Context, root string, files []string) (string, error) {
	if len(files) == 0 {
		return "", nil
	}
	listing := sha256.New()
	for _, file := range slices.Sorted(slices.Values(files)) {
		sum, err := filehash.SHA256(ctx, filepath.Join(root, file), io.Discard)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(listing, "%s  %s\n", sum, file)
	}
	return hex.EncodeToString(listing.Sum(nil)), nil
}
