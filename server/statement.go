package server

import (
	"maps"
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server/internal/store"
)

const statementUsage = "send the part signature, with invitation for an enrolment or possession for a rotation"

var statementParts = map[string]int64{"signature": signing.MaxBundleBytes, "possession": signing.MaxBundleBytes, "invitation": maxTokenBytes}

// statement takes a signed statement of any kind.
func (s *service) statement(c echo.Context) error {
	u, err := s.openUpload(c, 2*signing.MaxBundleBytes, statementParts, statementUsage)
	if err != nil {
		return err
	}
	defer u.body.release()
	got, err := u.all()
	if err != nil {
		return err
	}
	if got["signature"] == nil {
		return refuse(http.StatusBadRequest, "the signature is missing; %s", statementUsage)
	}
	bundle, err := signing.ParseBundle(got["signature"])
	if err != nil {
		return refuse(http.StatusBadRequest, "%v", err)
	}
	claimed, err := bundle.Unverified()
	if err != nil {
		return err
	}
	take := s.act
	if claimed.PredicateType == records.EnrolPredicate {
		take = s.enrol
	} else if _, err := records.ParseAct(claimed.PredicateType, claimed.Predicate); err != nil {
		return err
	}
	return timeLimit(func(c echo.Context) error { return take(c, bundle, got) })(c)
}

// wantParts checks that a statement came with these parts beside its signature, and no other.
func wantParts(got map[string][]byte, names ...string) error {
	for _, name := range slices.Sorted(maps.Keys(statementParts)) {
		switch wanted := name == "signature" || slices.Contains(names, name); {
		case wanted && got[name] == nil:
			return refuse(http.StatusBadRequest, "the %s is missing; %s", name, statementUsage)
		case !wanted && got[name] != nil:
			return refuse(http.StatusBadRequest, "this statement takes no %s; %s", name, statementUsage)
		}
	}
	return nil
}

func (s *service) checkOrigin(origin string) error {
	if origin != s.store.Origin() {
		return records.Invalidf("/origin", "is %q, but this server is %q; sign a statement for this one", origin, s.store.Origin())
	}
	return nil
}

// act carries out what an enrolled key asks.
func (s *service) act(c echo.Context, bundle *signing.Bundle, got map[string][]byte) error {
	ctx := c.Request().Context()
	signer, key, err := s.signer(ctx, bundle)
	if err != nil {
		return err
	}
	a, err := verifyAct(bundle, key, got)
	if err == nil {
		err = s.checkOrigin(a.Act.Bound().Origin)
	}
	if err == nil {
		_, err = s.notary.ready(ctx)
	}
	if err != nil {
		return err
	}
	a.Publisher = signer.Publisher
	receipt, created, err := s.store.Perform(ctx, a)
	if err == nil {
		receipt.Proof, err = s.receiptProof(ctx, receipt.LogIndex+int64(receipt.Entries)-1)
	}
	if err != nil {
		return err
	}
	status := http.StatusOK
	if created {
		status = http.StatusCreated
		s.log.Info("statement logged", "sha256", receipt.Statement, "log_index", receipt.LogIndex, "entries", receipt.Entries, "publisher", signer.Publisher)
	}
	c.Response().Header().Set(echo.HeaderLocation, "/api/v1/statements/"+receipt.Statement)
	return s.sendJSON(c, status, receipt)
}

// verifyAct checks that key signed an act, and for a rotation that the new key did too.
func verifyAct(bundle *signing.Bundle, key *signing.PublicKey, got map[string][]byte) (a store.Act, err error) {
	a.Statement = store.Statement{Digest: bundle.StatementDigest(), Bundle: got["signature"], Possession: got["possession"]}
	if a.Act, err = bundle.VerifyAct(key); err != nil {
		return a, err
	}
	rotation, ok := a.Act.(*records.Rotation)
	if !ok {
		return a, wantParts(got)
	}
	if err := wantParts(got, "possession"); err != nil {
		return a, err
	}
	possession, err := signing.ParseBundle(a.Possession)
	if err != nil {
		return a, refuse(http.StatusBadRequest, "possession: %v", err)
	}
	a.NewKey, err = possession.VerifyPossession(rotation, a.Digest)
	return a, err
}

func (s *service) findStatement(c echo.Context) (store.Statement, error) {
	return byDigest(c, s.store.Statement, "this server has no statement %.64q; give the statement_sha256 of a log entry")
}

func (s *service) statementFile(c echo.Context) error {
	statement, err := s.findStatement(c)
	if err != nil {
		return err
	}
	return s.send(c, http.StatusOK, echo.MIMEApplicationJSON, statement.Bundle)
}

func (s *service) possessionFile(c echo.Context) error {
	statement, err := s.findStatement(c)
	switch {
	case err != nil:
		return err
	case statement.Possession == nil:
		return refuse(http.StatusNotFound, "statement %s is no rotation, so it has one signature", statement.Digest)
	}
	return s.send(c, http.StatusOK, echo.MIMEApplicationJSON, statement.Possession)
}
