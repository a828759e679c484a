package server

import (
	"context"
	"errors"
	"fmt"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/server/internal/store"
	"github.com/assaybench/assay/standard"
)

// A Removal is one file that a takedown removes.
type Removal = store.Removal

// TakeDown removes record files, artifacts and statements for good, all or none, and logs that with the reason.
// Each target is a SHA-256 or a record's id. A dry run only says what it would remove.
func (a *Admin) TakeDown(ctx context.Context, targets []string, reason string, dryRun bool) ([]Removal, error) {
	reason, err := operatorReason(reason)
	if err != nil {
		return nil, err
	}
	if reason == "" {
		return nil, errors.New("a takedown needs a reason, which is public for good; give --reason one that does not repeat the secret")
	}
	for _, target := range targets {
		switch {
		case !api.IsReference(target):
			return nil, fmt.Errorf("%.130q is neither a record's id nor a SHA-256; give one of those", target)
		case standard.IsProtocol(target), target == records.Digest(standard.Fixture()):
			return nil, fmt.Errorf("%s is part of Assay itself, and no measured record could be published without it; name the file that holds the secret", target)
		}
	}
	return a.db.TakeDown(ctx, targets, reason, dryRun)
}
