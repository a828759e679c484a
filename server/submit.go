package server

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server/internal/store"
	"github.com/assaybench/assay/standard"
)

const submitUsage = "send the parts signature, record and any number of artifact, in that order"

var submitParts = map[string]int64{
	"signature": signing.MaxBundleBytes,
	"record":    records.MaxRecordBytes,
	"artifact":  records.MaxArtifactBytes,
}

// submit publishes a record. Each step costs more than the last, and runs only if that one passed.
func (s *service) submit(c echo.Context) error {
	u, err := s.openUpload(c, api.MaxSubmissionBytes, submitParts, submitUsage)
	if err != nil {
		return err
	}
	defer u.body.release()
	sub, err := s.readSigned(c.Request().Context(), u)
	if err != nil {
		return err
	}
	artifacts, err := readArtifacts(u)
	if err == nil {
		err = checkBulk(sub.Record, artifacts)
	}
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(c.Request().Context(), workTimeout)
	defer cancel()
	// Only what came with it counts, so that whether a record is valid never depends on what else is here.
	if sub.Checked, err = s.check(ctx, sub.Record, artifacts.Get); err != nil {
		return err
	}
	if err := admit(sub, artifacts); err != nil {
		return err
	}
	release, err := s.attachSource(ctx, sub.Checked)
	if err != nil {
		return err
	}
	defer release()
	receipt, created, err := s.publish(ctx, sub)
	if err != nil {
		return err
	}
	status := http.StatusOK
	if created {
		status = http.StatusCreated
		s.log.Info("record published", "id", receipt.ID, "sha256", receipt.SHA256, "evidence", receipt.Evidence, "submitted_by", receipt.SubmittedBy)
	}
	c.Response().Header().Set(echo.HeaderLocation, "/api/v1/records/"+receipt.Reference(receipt.ID))
	return s.sendJSON(c, status, receipt)
}

func (s *service) publish(ctx context.Context, sub store.Submission) (receipt api.Receipt, created bool, err error) {
	draft, err := s.store.Draft(ctx, sub)
	if err != nil {
		return receipt, false, err
	}
	v := s.intake.publish(ctx, draft)
	if v.Err == nil && v.Receipt.Proof == "" {
		v.Receipt.Proof, v.Err = s.receiptProof(ctx, v.Receipt.LogIndex)
	}
	return v.Receipt, v.Created, v.Err
}

// readSigned reads the signature and the record, and verifies that an enrolled key signed those bytes.
func (s *service) readSigned(ctx context.Context, u *upload) (sub store.Submission, err error) {
	got := map[string][]byte{}
	if err := u.until(got, "signature", "record"); err != nil {
		return sub, err
	}
	bundle, err := signing.ParseBundle(got["signature"])
	if err != nil {
		return sub, refuse(http.StatusBadRequest, "%v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	signer, key, err := s.signer(ctx, bundle)
	if err != nil {
		return sub, err
	}
	statement, err := bundle.Verify(key)
	if err != nil {
		return sub, err
	}
	// A revoked key's signature is still good for asking whether its record arrived.
	if revoked := signer.Logged().CheckSigner(signer.Digest, signer.Publisher); revoked != nil {
		if _, err := s.record(ctx, statement.SubjectSHA256); errors.Is(err, store.ErrNotFound) {
			return sub, revoked
		}
	}

	if err := u.until(got, "record", "signature"); err != nil {
		return sub, err
	}
	sub = store.Submission{Record: got["record"], SHA256: statement.SubjectSHA256, Bundle: got["signature"], Signer: signer}
	return sub, statement.CheckRecord(sub.Record)
}

func readArtifacts(u *upload) (records.Artifacts, error) {
	artifacts := records.Artifacts{}
	for count := 1; ; count++ {
		name, data, err := u.next()
		switch {
		case err != nil || name == "":
			return artifacts, err
		case name != "artifact":
			return nil, refuse(http.StatusBadRequest, "the request has two parts named %s; %s", name, submitUsage)
		case count > maxArtifacts:
			return nil, refuse(http.StatusRequestEntityTooLarge, "the request has more than the limit of %d artifacts; send only those of one record", maxArtifacts)
		}
		artifacts.Add(data)
	}
}

// check is [standard.Check] in its turn, since parsing takes several times a trace's size in memory.
func (s *service) check(ctx context.Context, record []byte, source records.Source) (*standard.Checked, error) {
	release, err := acquire(ctx, s.checks, 1)
	if err != nil {
		return nil, err
	}
	defer release()
	return standard.Check(record, source)
}

// attachSource gives an imported record that came alone the source that an earlier one brought.
// A file of a thousand results then travels once.
func (s *service) attachSource(ctx context.Context, checked *standard.Checked) (release func(), err error) {
	digest, nothing := checked.Record.SourceDigest(), func() {}
	if digest == "" || len(checked.Artifacts) > 0 {
		return nothing, nil
	}
	file, err := s.store.Artifact(ctx, digest)
	if errors.Is(err, store.ErrNotFound) {
		return nothing, nil
	} else if err != nil {
		return nil, err
	}
	if release, err = acquire(ctx, s.downloads, file.Size); err != nil {
		return nil, err
	}
	source, err := s.store.Read(ctx, file)
	if err != nil {
		release()
		return nil, err
	}
	checked.Artifacts = records.Artifacts{digest: source}
	return release, nil
}

// admit applies the rules that tie a valid record to the rest of its request.
func admit(sub store.Submission, sent records.Artifacts) error {
	for _, digest := range slices.Sorted(maps.Keys(sent)) {
		if sub.Checked.Artifacts[digest] == nil {
			return records.Invalidf("", "this %s record does not reach the artifact %s that came with it; leave that out", sub.Checked.Level, digest)
		}
	}
	named, signer := records.OrZero(sub.Checked.Record.Publisher.Name), sub.Signer.Publisher
	if sub.Checked.Level == standard.Recomputed && named != signer {
		return refuseField(http.StatusForbidden, "/publisher/name",
			"is %.100q, but the key signs for %q; a measured record is signed by its own publisher, so sign it again under that name", named, signer)
	}
	return nil
}
