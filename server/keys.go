package server

import (
	"context"
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server/internal/store"
)

// signer finds the key that a bundle claims, which may be revoked. It verifies nothing.
func (s *service) signer(ctx context.Context, bundle *signing.Bundle) (store.Key, *signing.PublicKey, error) {
	signer, err := s.store.Key(ctx, bundle.KeyDigest())
	if errors.Is(err, store.ErrNotFound) {
		err = refuse(http.StatusUnauthorized, "key %.64q is not enrolled on this server; ask its operator for an invitation, then run `assay join`", bundle.KeyDigest())
	}
	if err != nil {
		return signer, nil, err
	}
	public, err := signing.ParsePublicKey([]byte(signer.PublicKey))
	return signer, public, err
}

func (s *service) keys(c echo.Context) error {
	var publisher string
	after, limit, err := parseRange(c.Request().URL.RawQuery, map[string]setter{"publisher": text(&publisher)})
	if err != nil {
		return err
	}
	page, err := s.store.Keys(c.Request().Context(), publisher, after, limit)
	if err != nil {
		return err
	}
	return s.sendJSON(c, http.StatusOK, page)
}

func (s *service) findKey(c echo.Context) (store.Key, error) {
	return byDigest(c, s.store.Key, "key %.64q is not enrolled on this server")
}

func (s *service) keyInfo(c echo.Context) error {
	key, err := s.findKey(c)
	if err != nil {
		return err
	}
	return s.sendJSON(c, http.StatusOK, key.KeyInfo)
}

func (s *service) keyFile(c echo.Context) error {
	key, err := s.findKey(c)
	if err != nil {
		return err
	}
	return s.send(c, http.StatusOK, echo.MIMETextPlainCharsetUTF8, []byte(key.PublicKey))
}
