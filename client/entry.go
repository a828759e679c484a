package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/standard"
)

// A Notice is a withdrawal or a takedown.
type Notice = api.Notice

// An event is an entry that a log is known to hold.
type event struct {
	ledger.Entry
	index int64
}

func (e event) notice() Notice {
	return Notice{LogIndex: e.index, Time: e.Time, Subject: e.Subject, Reason: e.Reason, Statement: e.Statement}
}

// included returns the entry of a proof from the server, if the pinned log holds it.
func (c *Client) included(ctx context.Context, log *Log, text []byte) (ledger.Entry, int64, error) {
	proof, err := ledger.ParseProof(text)
	if err != nil {
		return ledger.Entry{}, 0, c.untrue("it gave no proof that its log holds this")
	}
	entry, tree, err := proof.Verify(log.Trust.Key)
	if err != nil {
		return ledger.Entry{}, 0, c.untrue("%w", oneLine{err})
	}
	return entry, proof.Index, c.witness(ctx, log, proof.Checkpoint, tree)
}

// sameEvent reports whether a logged entry says what want does. The time is the log's to choose.
func sameEvent(logged, want ledger.Entry) bool {
	want.Time = logged.Time
	a, err1 := logged.Encode()
	b, err2 := want.Encode()
	return errors.Join(err1, err2) == nil && bytes.Equal(a, b)
}

// logsRecord reports whether an entry is that of a record file, but for its links, which depend on the log before it.
func logsRecord(entry ledger.Entry, digest string, checked *standard.Checked, keyDigest, publisher string) bool {
	want := api.RecordEntry(digest, checked, keyDigest, publisher)
	want.Supersedes, want.Correction = entry.Supersedes, entry.Correction
	return sameEvent(entry, want)
}

// checkLogged is [standard.Check] of a record file, which must then be what its entry says.
// If some of its evidence has been taken down, it is only parsed, and its level is [standard.Unavailable].
func checkLogged(data []byte, entry ledger.Entry, source records.Source, unavailable bool) (checked *standard.Checked, err error) {
	if checked = (&standard.Checked{Level: standard.Unavailable}); unavailable {
		checked.Record, err = records.Parse(data)
	} else {
		checked, err = standard.Check(data, heldSource(source, entry.Evidence == standard.Reported && entry.Source == ""))
	}
	if isFault(err) {
		return nil, untruth{fmt.Errorf("the record fails its check: %w", oneLine{err})}
	} else if err != nil {
		return nil, err
	}
	_, own := api.Attribution(checked.Record, entry.Publisher)
	if entry.ID != checked.Record.ID || entry.Own != own || !unavailable && !logsRecord(entry, entry.Subject, checked, entry.Key, entry.Publisher) {
		return nil, untruth{errors.New("the record's entry in the log misstates its id, its publisher or its evidence")}
	}
	return checked, nil
}

// heldSource keeps a check from asking for the source of a reported record that was published without it.
func heldSource(source records.Source, without bool) records.Source {
	if without {
		return records.Artifacts(nil).Get
	}
	return source
}

// isFault reports whether an error of [standard.Check] is the record's, and not its source's.
func isFault(err error) bool {
	_, invalid := errors.AsType[records.Invalid](err)
	_, malformed := errors.AsType[*records.SyntaxError](err)
	return invalid || malformed
}
