package client

import (
	"fmt"
	"slices"

	"github.com/assaybench/assay/client/internal/mirrordir"
	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

// auditStatements copies and checks the keys and statements of the entries that it has not seen.
func (m *mirror) auditStatements() error {
	for m.statement < m.state.Size() {
		// A statement's entries are consecutive, and one transaction's, so no checkpoint parts them.
		first := m.event(m.statement)
		entries := []event{first}
		for m.statement++; first.Statement != ""; m.statement++ {
			e := m.event(m.statement)
			if e.Statement != first.Statement {
				break
			}
			if len(entries) <= records.MaxTargets { // one more than any statement asks for shows the fault
				entries = append(entries, e)
			}
		}

		if first.Kind == ledger.KindEnrol {
			check := func() error { return m.copyKey(first.Subject) }
			if err := m.audit(fmt.Sprintf("key %.12s", first.Subject), m.readLog, check, func() []string { return nil }); err != nil {
				return err
			}
		}
		if first.Statement != "" {
			what := fmt.Sprintf("statement %s, of entry %d", first.Statement, first.index)
			check := func() error { return m.copyStatement(entries) }
			if err := m.audit(what, m.readLog, check, func() []string { return []string{first.Statement} }); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *mirror) copyKey(digest string) error {
	pem, err := m.dir.Read(mirrordir.Key(digest))
	if err == nil {
		if key, err := signing.ParsePublicKey(pem); err == nil && key.Digest() == digest {
			m.keys.Put(digest, pem)
			return nil
		}
	}
	if pem, err = m.c.get(m.ctx, "/api/v1/keys/"+digest+"/key.pem", maxReplyBytes); err != nil {
		return err
	}
	key, err := signing.ParsePublicKey(pem)
	if err != nil || key.Digest() != digest {
		return untruef("the server gives another key in its place")
	}
	m.keys.Put(digest, pem)
	return m.keep(mirrordir.Key(digest), key.PEM())
}

// key returns a key that has been copied, or nil.
func (m *mirror) key(digest string) *signing.PublicKey {
	key, _ := signing.ParsePublicKey(m.keys.At(digest))
	return key
}

// copyStatement checks that a statement asks for exactly the entries that name it.
// It asks the server every time, since no digest covers a bundle's signature.
func (m *mirror) copyStatement(entries []event) error {
	first := entries[0].Entry
	digest, key := first.Statement, m.key(first.Key)
	if m.state.Removed(digest) || key == nil { // a missing key is a fault already
		return nil
	}
	data, bundle, err := m.bundle(digest, "")
	if err != nil {
		return err
	}
	act, err := verifyStatement(bundle, key, first, m.result.Log.Origin)
	if err != nil {
		return untruth{err}
	}
	if act != nil && !slices.EqualFunc(entries, ledger.ActEntries(act, first.Publisher, digest), func(e event, want ledger.Entry) bool { return sameEvent(e.Entry, want) }) {
		return untruef("the log has other entries for it than those that it asks for")
	}
	switch act := act.(type) {
	case *records.Withdrawal:
		m.reasons.Put(digest, api.Line(act.Reason, records.MaxReasonRunes))
	case *records.Announcement:
		statement, _ := bundle.Unverified() // verified above
		m.promises.Put(digest, statement.Predicate)
		if run := announcedRun(first, act); !m.announced.Has(run) {
			m.announced.Put(run, entries[0].index)
		}
	case *records.Rotation:
		second, possession, err := m.bundle(digest, "/possession")
		if err != nil {
			return err
		}
		if _, err := possession.VerifyPossession(act, digest); err != nil {
			return untruth{err}
		}
		if err := m.keep(mirrordir.Possession(digest), second); err != nil {
			return err
		}
	}
	m.result.Statements++
	return m.keep(mirrordir.Statement(digest), data)
}

func (m *mirror) bundle(digest, suffix string) ([]byte, *signing.Bundle, error) {
	data, err := m.c.get(m.ctx, "/api/v1/statements/"+digest+suffix, signing.MaxBundleBytes)
	if err != nil {
		return nil, nil, err
	}
	bundle, err := parseStatement(data, digest)
	if err != nil {
		return nil, nil, untruth{err}
	}
	return data, bundle, nil
}
