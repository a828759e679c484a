package server

import (
	"context"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/internal/recordzip"
	"github.com/assaybench/assay/server/internal/store"
)

// archive serves a record with all that is needed to verify it offline.
func (s *service) archive(c echo.Context) error {
	ctx := c.Request().Context()
	record, dossier, checkpoint, err := s.settle(c)
	if err != nil {
		return err
	}
	held, err := s.holding(ctx, record)
	if err != nil {
		return err
	}
	var predecessor store.File
	if dossier.Predecessor != "" {
		if predecessor, err = s.store.File(ctx, dossier.Predecessor); err != nil {
			return err
		}
	}
	release, err := acquire(ctx, s.downloads, min(2*(held.size()+predecessor.Size), downloadBudget)) // once as read, and once packed
	if err != nil {
		return err
	}
	defer release()

	contents := &recordzip.Contents{LogKey: checkpoint.Key}
	if contents.Record, contents.Artifacts, err = s.read(ctx, held); err != nil {
		return err
	}
	if contents.Signature, err = s.store.Bundle(ctx, record.SHA256, record.LogIndex); err != nil {
		return err
	}
	if dossier.Predecessor != "" {
		if contents.Predecessor, err = s.store.Read(ctx, predecessor); err != nil && !store.TakenDown(err) {
			return err
		}
	}
	if err := s.gather(ctx, contents, dossier, checkpoint); err != nil {
		return err
	}
	archive, err := s.pack(ctx, contents)
	if err != nil {
		return err
	}
	c.Response().Header().Set(echo.HeaderContentDisposition, fmt.Sprintf(`attachment; filename="%s.zip"`, record.ID))
	c.Response().Header().Set(echo.HeaderCacheControl, cacheNever)
	return s.send(c, http.StatusOK, "application/zip", archive)
}

// settle finds a record and its dossier exactly as they were at a checkpoint: they are
// read after it, so nothing in it is missed, and read again if they go beyond it.
func (s *service) settle(c echo.Context) (r store.Record, d store.Dossier, checkpoint store.Checkpoint, err error) {
	ctx := c.Request().Context()
	checkpoint, err = s.notary.latest(ctx)
	for err == nil {
		if r, err = s.findRecord(c); err == nil {
			d, err = s.store.Dossier(ctx, r)
		}
		if err != nil || d.Entries[len(d.Entries)-1] < checkpoint.N {
			break
		}
		checkpoint, err = s.notary.covering(ctx, d.Entries[len(d.Entries)-1])
	}
	return r, d, checkpoint, err
}

// gather adds a dossier's keys, statements and proofs.
func (s *service) gather(ctx context.Context, contents *recordzip.Contents, d store.Dossier, checkpoint store.Checkpoint) error {
	contents.Keys, contents.Statements = map[string][]byte{}, map[string][]byte{}
	for _, digest := range d.Keys {
		key, err := s.store.Key(ctx, digest)
		if err != nil {
			return err
		}
		contents.Keys[digest] = []byte(key.PublicKey)
	}
	for _, digest := range d.Statements {
		if statement, err := s.store.Statement(ctx, digest); err == nil {
			contents.Statements[digest] = statement.Bundle
		} else if !store.TakenDown(err) {
			return err
		}
	}
	for _, index := range d.Entries {
		proof, err := s.store.Prove(ctx, index, checkpoint)
		if err != nil {
			return err
		}
		contents.Proofs = append(contents.Proofs, proof)
	}
	return nil
}

// pack compresses in a reader's turn, since it costs about as much as a derivation.
func (s *service) pack(ctx context.Context, contents *recordzip.Contents) ([]byte, error) {
	release, err := acquire(ctx, s.rechecks, 1)
	if err != nil {
		return nil, err
	}
	defer release()
	return contents.Encode()
}
