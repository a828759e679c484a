package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/server/internal/store"
	"github.com/assaybench/assay/standard"
)

func (s *service) list(c echo.Context) error {
	query, _, err := parseQuery(c.Request().URL.RawQuery)
	if err != nil {
		return err
	}
	page, err := s.store.List(c.Request().Context(), query)
	if err != nil {
		return err
	}
	return s.sendJSON(c, http.StatusOK, page)
}

func (s *service) findRecord(c echo.Context) (r store.Record, err error) {
	id := c.Param("id")
	if err = store.ErrNotFound; api.IsReference(id) {
		r, err = s.store.Record(c.Request().Context(), id)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = refuse(http.StatusNotFound, "this server has no record %.128q; give a whole id, or the SHA-256 of a record file", id)
	}
	return r, err
}

// An openRecord is a record with its bytes and its evidence in memory, until it is released.
type openRecord struct {
	store.Record
	data    []byte
	checked *standard.Checked
	release func()
}

// openRecord checks a stored record again, which is what findings and charts are drawn from.
func (s *service) openRecord(c echo.Context) (*openRecord, error) {
	ctx := c.Request().Context()
	record, err := s.findRecord(c)
	if err != nil {
		return nil, err
	}
	file, err := s.store.File(ctx, record)
	if err != nil {
		return nil, err
	}
	artifacts, err := s.store.Artifacts(ctx, record.SHA256)
	if err != nil {
		return nil, err
	}
	size := file.Size
	for _, a := range artifacts {
		size += a.Size
	}
	r := &openRecord{Record: record}
	if r.release, err = acquire(ctx, s.downloads, size); err != nil {
		return nil, err
	}
	if r.data, r.checked, err = s.load(ctx, file, artifacts); err != nil {
		r.release()
		return nil, err
	}
	return r, nil
}

func (s *service) load(ctx context.Context, file store.File, artifacts []store.File) ([]byte, *standard.Checked, error) {
	data, err := s.store.Read(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	evidence := records.Artifacts{}
	for _, a := range artifacts {
		if evidence[a.SHA256], err = s.store.Read(ctx, a); err != nil {
			return nil, nil, err
		}
	}
	release, err := acquire(ctx, s.rechecks, 1)
	if err != nil {
		return nil, nil, err
	}
	defer release()
	checked, err := s.check(ctx, data, evidence.Get)
	if err != nil && !errors.Is(err, errBusy) {
		// Not wrapped, since it is no fault of this request.
		err = fmt.Errorf("stored record %s no longer passes its check: %s", file.SHA256, err.Error())
	}
	return data, checked, err
}

func (s *service) detail(c echo.Context) error {
	r, err := s.openRecord(c)
	if err != nil {
		return err
	}
	defer r.release()
	return s.sendJSON(c, http.StatusOK, api.Detail{
		Row:       r.Row,
		Findings:  r.checked.Findings(),
		Artifacts: slices.Sorted(maps.Keys(r.checked.Artifacts)),
		Record:    r.data,

		BandwidthShare: r.checked.BandwidthShare(),
		Conditions:     r.checked.Conditions(),
	})
}

func (s *service) recordFile(c echo.Context) error {
	record, err := s.findRecord(c)
	if err != nil {
		return err
	}
	file, err := s.store.File(c.Request().Context(), record)
	if err != nil {
		return err
	}
	return s.sendFile(c, file)
}

func (s *service) signature(c echo.Context) error {
	record, err := s.findRecord(c)
	if err != nil {
		return err
	}
	bundle, err := s.store.Bundle(c.Request().Context(), record)
	if err != nil {
		return err
	}
	return s.send(c, http.StatusOK, echo.MIMEApplicationJSON, bundle)
}

func (s *service) artifact(c echo.Context) error {
	digest, file, err := c.Param("sha256"), store.File{}, store.ErrNotFound
	if records.IsDigest(digest) {
		file, err = s.store.Artifact(c.Request().Context(), digest)
	}
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, "this server has no artifact %.64q; only a recomputed record comes with its artifacts", digest)
	} else if err != nil {
		return err
	}
	return s.sendFile(c, file)
}

// sendFile serves exact bytes. Every file is JSON, as it had to parse to be stored.
func (s *service) sendFile(c echo.Context, file store.File) error {
	ctx := c.Request().Context()
	release, err := acquire(ctx, s.downloads, file.Size)
	if err != nil {
		return err
	}
	defer release()
	data, err := s.store.Read(ctx, file)
	if err != nil {
		return err
	}
	return s.send(c, http.StatusOK, echo.MIMEApplicationJSON, data)
}
