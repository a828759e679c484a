package server

import (
	"bytes"
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server/internal/store"
)

// enrol lets a key in on an invitation.
func (s *service) enrol(c echo.Context, bundle *signing.Bundle, got map[string][]byte) error {
	enrolment, public, err := verifyEnrolment(bundle)
	if err == nil {
		err = wantParts(got, "invitation")
	}
	if err == nil {
		err = s.checkOrigin(enrolment.Origin)
	}
	if err != nil {
		return err
	}
	token, now := records.Digest(bytes.TrimSpace(got["invitation"])), time.Now().UTC()
	switch {
	case !enrolment.Expires.After(now):
		return records.Invalidf("/expires", "is %s, and it is now %s; check the signing machine's clock, and join again",
			enrolment.Expires.UTC().Format(time.RFC3339), now.Format(time.RFC3339))
	case enrolment.InvitationSHA256 != token:
		return records.Invalidf("/invitation_sha256", "is not the SHA-256 of the invitation that came with the statement")
	}

	ctx := c.Request().Context()
	if _, err := s.notary.ready(ctx); err != nil {
		return err
	}
	key, created, err := s.store.Accept(ctx, token, public, store.Statement{Digest: bundle.StatementDigest(), Bundle: got["signature"]})
	if err != nil {
		return err
	}
	status := http.StatusOK
	if created {
		status = http.StatusCreated
		s.log.Info("key enrolled", "key_sha256", key.Digest, "publisher", key.Publisher)
	}
	return s.sendJSON(c, status, key.KeyInfo)
}

// verifyEnrolment checks that the key which a statement carries is its subject and its signer.
func verifyEnrolment(bundle *signing.Bundle) (*records.Enrolment, *signing.PublicKey, error) {
	statement, err := bundle.Unverified()
	if err != nil {
		return nil, nil, err
	}
	enrolment, err := records.ParseEnrolment(statement.Predicate)
	if err != nil {
		return nil, nil, err
	}
	public, err := signing.ParsePublicKey([]byte(enrolment.PublicKey))
	if err != nil {
		return nil, nil, records.Invalidf("/public_key", "%v", err)
	}
	if _, err := bundle.Verify(public); err != nil {
		return nil, nil, err
	}
	if statement.SubjectSHA256 != public.Digest() {
		return nil, nil, fmt.Errorf("%w: an enrolment's subject is the digest of its key, %s", signing.ErrBadSignature, public.Digest())
	}
	return enrolment, public, nil
}
