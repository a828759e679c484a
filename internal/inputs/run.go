package inputs

import (
	"cmp"
	"context"
	"fmt"

	"github.com/assaybench/assay/records/runfolder"
	"github.com/assaybench/assay/standard"
)

// EachChecked gives use each record of a run folder, with its file's bytes. It stops at one that its evidence contradicts.
func EachChecked(ctx context.Context, dir string, use func(data []byte, checked *standard.Checked)) error {
	folder, err := runfolder.Open(dir)
	if err != nil {
		return err
	}
	ids, err := folder.IDs()
	if err != nil {
		return err
	}
	for _, id := range ids {
		data, err := folder.Record(id)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		checked, err := standard.Check(data, folder.Artifact)
		if err != nil {
			return fmt.Errorf("%s: %w", folder.Path("records", id+".json"), err)
		}
		use(data, checked)
	}
	return nil
}
