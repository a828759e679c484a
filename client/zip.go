package client

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/assaybench/assay/internal/pins"
	"github.com/assaybench/assay/internal/recordzip"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
)

// MaxZipBytes is the size of the largest zip that [Client.Get] returns or [VerifyZip] reads.
const MaxZipBytes = recordzip.MaxBytes

var (
	// ErrNotZip is wrapped by the error for what is no record's zip at all, as opposed to one that fails.
	ErrNotZip = recordzip.ErrNotArchive
	// ErrUntrusted comes with a result that holds only by the log key in the zip itself.
	ErrUntrusted = errors.New("the only key for this log is the zip's own, so it may be a forgery")
	// ErrUnavailable comes with a result whose signature and entry hold, but whose figures cannot be recomputed.
	ErrUnavailable = errors.New("some of the record's evidence has been taken down, so its figures cannot be recomputed")
)

// Get downloads a record with all that is needed to verify it when the server is gone, and verifies that.
// A record that has lost evidence is no error here; its level is [standard.Unavailable].
func (c *Client) Get(ctx context.Context, id string) (zip []byte, v *Verified, err error) {
	if err := checkReference(id); err != nil {
		return nil, nil, err
	}
	log, err := c.Pin(ctx, Accept{})
	if err != nil {
		return nil, nil, err
	}
	if zip, v, err = c.fetchZip(ctx, &log, id); err != nil {
		return nil, nil, err
	}
	if id != v.SHA256 && (id != v.Checked.Record.ID || records.IsDigest(id)) {
		return nil, nil, c.untrue("asked for record %s, it gave the file %s of record %s", id, v.SHA256, v.Checked.Record.ID)
	}
	return zip, v, nil
}

func (c *Client) fetchZip(ctx context.Context, log *Log, id string) (zip []byte, v *Verified, err error) {
	if zip, err = c.get(ctx, "/api/v1/records/"+id+"/bundle.zip", MaxZipBytes); err != nil {
		return nil, nil, err
	}
	contents, err := recordzip.Parse(zip)
	if err == nil {
		v, err = verifyContents(contents, log.Trust)
	}
	if err != nil {
		return nil, nil, c.untrue("the zip of record %s does not verify: %s", id, oneLine{err}.Error())
	}
	return zip, v, c.witness(ctx, log, []byte(v.Log.Checkpoint), v.Log.tree)
}

func verifyContents(contents *recordzip.Contents, trust Trust) (*Verified, error) {
	a, err := openArchive(contents, trust)
	if err != nil {
		return nil, err
	}
	return a.verify()
}

// VerifyZip checks what [Client.Get] returned, with no server: the signature, the key's enrolment,
// the record's place in the log, and every figure.
//
// It trusts logKey, unless that is "", and otherwise the key pinned for the log in dir, the folder of
// [Client.Remember]. With [ErrUntrusted] and [ErrUnavailable] it also returns what it did find.
func VerifyZip(zip []byte, logKey, dir string) (*Verified, error) {
	contents, err := recordzip.Parse(zip)
	if err != nil {
		return nil, oneLine{err}
	}
	var origin string
	if len(contents.Proofs) > 0 {
		origin, _, _ = strings.Cut(string(contents.Proofs[0].Checkpoint), "\n")
	}
	known, err := pins.In(dir).Load()
	if err != nil {
		return nil, err
	}
	pin, pinned := known[origin]
	trust := Trust{Key: contents.LogKey, Source: KeyFromZip}
	if logKey = strings.TrimSpace(logKey); logKey != "" {
		trust = Trust{Key: logKey, Source: KeyGiven}
	} else if pinned {
		trust = trustOf(pin)
	}

	v, err := verifyContents(contents, trust)
	if err != nil && trust.Key != contents.LogKey && len(contents.Proofs) > 0 {
		if _, own := ledger.OpenCheckpoint(contents.Proofs[0].Checkpoint, contents.LogKey); own == nil {
			return nil, oneLine{fmt.Errorf("its log is signed with the key %s, and not with the trusted %s; it is forged, unless the operator confirms that key for --log-key", contents.LogKey, trust.Key)}
		}
	}
	switch {
	case err != nil:
		return nil, oneLine{err}
	case pinned && v.Log.Size == pin.Tree().N && v.Log.tree != pin.Tree():
		return nil, fmt.Errorf("its log of %d entries is not the one of that size that %s showed this machine; keep the zip, and tell that server's operator", v.Log.Size, pin.From)
	case trust.Source == KeyFromZip:
		return v, ErrUntrusted
	case len(v.Log.Takedowns) > 0:
		return v, ErrUnavailable
	}
	return v, nil
}
