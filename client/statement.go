package client

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

// statementLife is long enough for a clock that is set to the wrong time zone.
const statementLife = 24 * time.Hour

// clockSlack is how far the log's clock, which is the database's, may be ahead of the server's that judged an expiry.
const clockSlack = time.Hour

func expiry() time.Time { return time.Now().UTC().Add(statementLife).Truncate(time.Second) }

func parseStatement(data []byte, digest string) (*signing.Bundle, error) {
	bundle, err := signing.ParseBundle(data)
	if err != nil || bundle.StatementDigest() != digest {
		return nil, errors.New("it is not the statement that the log names")
	}
	return bundle, nil
}

// verifyStatement checks that an entry's key signed a statement which asked this log, in time, for that entry.
// It returns the act, or nil for an enrolment.
func verifyStatement(bundle *signing.Bundle, key *signing.PublicKey, e ledger.Entry, origin string) (act records.Act, err error) {
	var bound records.Binding
	if e.Kind == ledger.KindEnrol && e.Key == e.Subject {
		bound, err = verifyEnrolment(bundle, key)
	} else if act, err = bundle.VerifyAct(key); err == nil {
		bound = *act.Bound()
		if !slices.ContainsFunc(ledger.ActEntries(act, e.Publisher, e.Statement), func(want ledger.Entry) bool {
			return want.Subject == e.Subject && sameEvent(e, want)
		}) {
			err = errors.New("it does not ask for the entry that names it")
		}
	}
	switch {
	case err != nil:
		return nil, oneLine{err}
	case bound.Origin != origin:
		return nil, fmt.Errorf("it was signed for another server, %.100q", bound.Origin)
	case e.Time.After(bound.Expires.Add(clockSlack)):
		return nil, errors.New("it had expired when it was logged")
	}
	return act, nil
}

func verifyEnrolment(bundle *signing.Bundle, key *signing.PublicKey) (records.Binding, error) {
	statement, err := bundle.Verify(key)
	if err != nil {
		return records.Binding{}, err
	}
	enrolment, err := records.ParseEnrolment(statement.Predicate)
	if err != nil || statement.PredicateType != records.EnrolPredicate || statement.SubjectSHA256 != key.Digest() {
		return records.Binding{}, errors.New("it is not the enrolment of the key that signed it")
	}
	return records.Binding{Origin: enrolment.Origin, Expires: enrolment.Expires}, nil
}
