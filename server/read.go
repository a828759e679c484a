package server

import (
	"context"
	"errors"
	"math"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/catalogue"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/server/internal/store"
)

// record looks up anyone's text.
func (s *service) record(ctx context.Context, reference string) (store.Record, error) {
	if !api.IsReference(reference) {
		return store.Record{}, store.ErrNotFound
	}
	return s.store.Record(ctx, reference)
}

func (s *service) findRecord(c echo.Context) (store.Record, error) {
	id := c.Param("id")
	r, err := s.record(c.Request().Context(), id)
	if errors.Is(err, store.ErrNotFound) {
		err = refuse(http.StatusNotFound, "this server has no record %.128q; give a whole id, or the SHA-256 of a record file", id)
	}
	return r, err
}

func (s *service) detail(c echo.Context) error {
	r, err := s.openRecord(c)
	if err != nil {
		return err
	}
	defer r.release()
	ctx := c.Request().Context()
	cat, err := s.store.Catalogue(ctx)
	if err != nil {
		return err
	}
	d := api.Detail{
		Names:    cat.Names(r.Summary),
		Review:   catalogue.Judge(r.Row, catalogue.Review(r.checked), r.LogFindings()),
		Row:      r.Row,
		Declared: r.checked.Declared(),
		Record:   r.data,

		BandwidthShare: r.checked.BandwidthShare(),
		Conditions:     r.checked.Conditions(),
	}
	d.Artifacts, d.Source = api.Files(r.checked)
	if d.Fate, err = s.store.Fate(ctx, r.Record); err != nil {
		return err
	}
	if d.Announcement, err = s.store.Announced(ctx, r.Record); err != nil {
		return err
	}
	if d.Agreement, err = s.store.Peers(ctx, r.Record); err != nil {
		return err
	}
	if r.Successor != "" {
		if d.SupersededBy, err = s.shortestName(ctx, r.Successor); err != nil {
			return err
		}
	}
	return s.sendJSON(c, http.StatusOK, d)
}

// shortestName is a record file's id, or its digest if the id leads to another file.
func (s *service) shortestName(ctx context.Context, digest string) (*string, error) {
	r, err := s.store.Record(ctx, digest)
	if err != nil {
		return nil, err
	}
	if r, err = s.store.Record(ctx, r.ID); r.SHA256 != digest {
		return &digest, err
	}
	return &r.ID, err
}

func (s *service) history(c echo.Context) error {
	record, err := s.findRecord(c)
	if err != nil {
		return err
	}
	history, err := s.store.History(c.Request().Context(), record, maxHistory)
	if err != nil {
		return err
	}
	return s.sendJSON(c, http.StatusOK, history)
}

func (s *service) recordFile(c echo.Context) error {
	record, err := s.findRecord(c)
	if err != nil {
		return err
	}
	file, err := s.store.File(c.Request().Context(), record.SHA256)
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
	index := &record.LogIndex
	if _, err := parseParameters(c.Request().URL.RawQuery, map[string]setter{"index": number(&index, 0, math.MaxInt64)}); err != nil {
		return err
	}
	bundle, err := s.store.Bundle(c.Request().Context(), record.SHA256, *index)
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, "entry %d of the log is no submission of this record; leave out the index for the one that stands", *index)
	} else if err != nil {
		return err
	}
	return s.send(c, http.StatusOK, echo.MIMEApplicationJSON, bundle)
}

func (s *service) artifact(c echo.Context) error {
	file, err := byDigest(c, s.store.Artifact, "this server has no artifact %.64q; only a measured or imported record comes with its artifacts")
	if err != nil {
		return err
	}
	return s.sendFile(c, file)
}

// sendFile serves exact bytes. Every file is JSON but for an imported one, which may be any text.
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
	if !jsontext.Value(data).IsValid() {
		return s.send(c, http.StatusOK, echo.MIMETextPlainCharsetUTF8, data)
	}
	return s.send(c, http.StatusOK, echo.MIMEApplicationJSON, data)
}

// byDigest looks up what the route's sha256 names. absent is the refusal, with a verb for the digest.
func byDigest[T any](c echo.Context, get func(context.Context, string) (T, error), absent string) (found T, err error) {
	digest := c.Param("sha256")
	if err = store.ErrNotFound; records.IsDigest(digest) {
		found, err = get(c.Request().Context(), digest)
	}
	if errors.Is(err, store.ErrNotFound) {
		err = refuse(http.StatusNotFound, absent, digest)
	}
	return found, err
}
