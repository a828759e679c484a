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
	for m.statement < len(m.events) {
		// A statement's entries are consecutive, and one transaction's, so no checkpoint parts them.
		first, end := m.events[m.statement], m.statement+1
		for first.Statement != "" && end < len(m.events) && m.events[end].Statement == first.Statement {
			end++
		}
		entries := m.events[m.statement:end]
		m.statement = end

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
			m.keys[digest] = key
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
	m.keys[digest] = key
	return m.keep(mirrordir.Key(digest), key.PEM())
}

// copyStatement checks that a statement asks for exactly the entries that name it.
// It asks the server every time, since no digest covers a bundle's signature.
func (m *mirror) copyStatement(entries []event) error {
	first := entries[0].Entry
	digest, key := first.Statement, m.keys[first.Key]
	if m.removed(digest) || key == nil { // a missing key is a fault already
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
		m.reasons[digest] = api.Line(act.Reason, records.MaxReasonRunes)
	case *records.Announcement:
		of := run{first.Publisher, act.RunID, act.ProtocolSHA256, first.Subject, act.SetupSHA256}
		m.promises[digest] = promise{of, act}
		if _, again := m.announced[of]; !again {
			m.announced[of] = entries[0]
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
