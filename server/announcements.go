package server

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/internal/api"
)

// maxAnnouncements is fewer than other pages hold, since each is accounted for as it is read.
const maxAnnouncements = 50

func (s *service) announcements(c echo.Context) error {
	var publisher string
	after, limit, err := parseRange(c.Request().URL.RawQuery, map[string]setter{"publisher": text(&publisher)})
	if err != nil {
		return err
	}
	page, err := s.store.Announcements(c.Request().Context(), publisher, after, min(limit, maxAnnouncements))
	if err != nil {
		return err
	}
	return s.sendJSON(c, http.StatusOK, page)
}

func (s *service) announcement(c echo.Context) error {
	announcement, err := s.findAnnouncement(c)
	if err != nil {
		return err
	}
	return s.sendJSON(c, http.StatusOK, announcement)
}

func (s *service) findAnnouncement(c echo.Context) (api.Announcement, error) {
	return byDigest(c, s.store.Announcement, "this server has no announcement %.64q; give a statement_sha256 from /api/v1/announcements")
}
