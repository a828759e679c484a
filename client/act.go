package client

import (
	"context"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

// An ActReceipt is the log's proof that a statement has taken effect.
type ActReceipt struct {
	Statement string    `json:"statement_sha256"`
	Publisher string    `json:"publisher"`
	Time      time.Time `json:"time"`      // by the log's clock
	LogIndex  int64     `json:"log_index"` // of its first entry
	Entries   int       `json:"entries"`
	Proof     string    `json:"proof"`   // a C2SP tlog-proof of its last entry
	Created   bool      `json:"created"` // false if the server had it already
}

// Act binds an act to this server and a key, signs it, and posts it. successor is the new key of a
// [records.Rotation], and otherwise nil. An act that is bound already is sent as it is, so calling again
// with the same act is safe. A server's refusal is a [*Problem].
func (c *Client) Act(ctx context.Context, act records.Act, key, successor *signing.Key) (ActReceipt, error) {
	log, err := c.Pin(ctx, Accept{})
	if err != nil {
		return ActReceipt{}, err
	}
	if act.Bound().Nonce == "" {
		*act.Bound() = records.Binding{Origin: log.Origin, KeyDigest: key.Public().Digest(), Nonce: records.NewID(), Expires: expiry()}
	}
	var possession []byte
	signature, err := key.SignAct(act)
	if err == nil && successor != nil {
		possession, err = successor.SignAct(act)
	}
	if err != nil {
		return ActReceipt{}, err
	}
	return c.postAct(ctx, &log, signature, possession)
}

// PostAct is [Client.Act] for a statement that was signed earlier or elsewhere.
// possession is the new key's signature of a rotation, and otherwise nil.
func (c *Client) PostAct(ctx context.Context, signature, possession []byte) (ActReceipt, error) {
	log, err := c.Pin(ctx, Accept{})
	if err != nil {
		return ActReceipt{}, err
	}
	return c.postAct(ctx, &log, signature, possession)
}

func (c *Client) postAct(ctx context.Context, log *Log, signature, possession []byte) (ActReceipt, error) {
	bundle, err := signing.ParseBundle(signature)
	if err != nil {
		return ActReceipt{}, err
	}
	statement, err := bundle.Unverified()
	if err != nil {
		return ActReceipt{}, err
	}
	act, err := records.ParseAct(statement.PredicateType, statement.Predicate)
	if err != nil {
		return ActReceipt{}, err
	}
	parts := []part{{"signature", signature}}
	if possession != nil {
		parts = append(parts, part{"possession", possession})
	}
	var r api.ActReceipt
	created, err := c.post(ctx, "/api/v1/statements", parts, &r)
	if err != nil {
		return ActReceipt{}, err
	}
	last, index, err := c.included(ctx, log, []byte(r.Proof))
	if err != nil {
		return ActReceipt{}, err
	}
	want := ledger.ActEntries(act, last.Publisher, bundle.StatementDigest())
	if !sameEvent(last, want[len(want)-1]) || !isName(last.Publisher) {
		return ActReceipt{}, c.untrue("its receipt proves another entry than this statement's")
	}
	return ActReceipt{last.Statement, last.Publisher, last.Time, index + 1 - int64(len(want)), len(want), r.Proof, created}, nil
}
