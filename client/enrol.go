package client

import (
	"context"
	"errors"
	"strings"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

const maxLicenceRunes = 200

// Enrolled is what a key has become on a server.
type Enrolled struct {
	Publisher string // whom it signs for
	Origin    string // the server's lasting name
	// DataLicence is the server's word on the terms of what is published there, or "".
	DataLicence string
}

// Enrol accepts an invitation with a key. It is safe to repeat with the same key and token.
//
// It pins the server's log. Since an invitation is the operator's word, a wholly new log may take the
// place of the one that was at this address; one that has changed its key or its history is refused.
func (c *Client) Enrol(ctx context.Context, key *signing.Key, token string) (Enrolled, error) {
	if token = strings.TrimSpace(token); token == "" {
		return Enrolled{}, errors.New("the invitation is empty; ask the server's operator for one")
	}
	var server api.ServerInfo
	if err := c.getJSON(ctx, "/api/v1/server", maxReplyBytes, &server); isNotFound(err) {
		return Enrolled{}, c.notAssay("it has no /api/v1/server")
	} else if err != nil {
		return Enrolled{}, err
	}
	if !isName(server.Origin) {
		return Enrolled{}, c.notAssay("it names no origin")
	}
	// A log that has gone bad costs no invitation, and an invitation that fails pins nothing.
	known, err := c.pins.Load()
	if _, met := known[server.Origin]; met {
		_, err = c.Pin(ctx, Accept{})
	}
	if err != nil && !errors.Is(err, errOtherLog) {
		return Enrolled{}, err
	}

	public := key.Public()
	predicate, err := records.Canonical(records.Enrolment{
		Origin:           server.Origin,
		PublicKey:        string(public.PEM()),
		InvitationSHA256: records.Digest([]byte(token)),
		Nonce:            records.NewID(),
		Expires:          expiry(),
	})
	if err != nil {
		return Enrolled{}, err
	}
	bundle, err := key.Sign("key.der", signing.Statement{SubjectSHA256: public.Digest(), PredicateType: records.EnrolPredicate, Predicate: predicate})
	if err != nil {
		return Enrolled{}, err
	}

	var info KeyInfo
	if _, err := c.post(ctx, "/api/v1/statements", []part{{"signature", bundle}, {"invitation", []byte(token)}}, &info); err != nil {
		return Enrolled{}, err
	}
	if _, err := c.checkKey(info, public.Digest()); err != nil {
		return Enrolled{}, err
	}
	log, err := c.Pin(ctx, Accept{otherLog: true})
	if err == nil {
		err = c.checkEnrolled(ctx, log, info)
	}
	if err != nil && !errors.Is(err, errNoLog) {
		return Enrolled{}, err
	}
	return Enrolled{info.Publisher, server.Origin, api.Line(server.DataLicence, maxLicenceRunes)}, nil
}

// checkEnrolled makes sure that the log holds a key to be the publisher's that the server says.
func (c *Client) checkEnrolled(ctx context.Context, log Log, info KeyInfo) error {
	entry, err := c.entry(ctx, log.tree, info.LogIndex)
	if err == nil && (entry.Kind != ledger.KindEnrol || entry.Subject != info.Digest || entry.Publisher != info.Publisher) {
		err = c.untrue("entry %d of its log does not enrol key %.12s for %q", info.LogIndex, info.Digest, info.Publisher)
	}
	return err
}
