package model

import (
	"context"
	"io"
)

// ResolveFolder is [Resolve] for engines that load a Hugging Face model as it is published.
func ResolveFolder(ctx context.Context, ref string, progress io.Writer) (Weights, error) {
	return Resolve(ctx, ref, progress)
}
