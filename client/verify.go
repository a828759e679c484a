package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

// Verified is a published record whose signature and figures have been checked on this machine.
type Verified struct {
	Checked     *standard.Checked
	SHA256      string  // of the record file
	KeyDigest   string  // of the key that signed it
	SubmittedBy string  // whose key that is, by the log, or on the server's word if it keeps none
	Claimed     bool    // the record names a publisher other than SubmittedBy
	Log         *Logged // nil if the server keeps no log
}

// Findings are those of the record, and those that follow from the log.
func (v *Verified) Findings() []standard.Finding {
	findings := v.Checked.Findings()
	if log := v.Log; log != nil && log.Doubted() {
		findings = append(findings, standard.KeyCompromised(log.PublishedAt, log.CompromisedAt))
	}
	if v.Checked.Level == standard.Unavailable {
		findings = append(findings, standard.EvidenceUnavailable())
	}
	return findings
}

// Verify fetches a record by its id or its file's SHA-256, with its signature, key and evidence.
// It verifies the signature, derives the record again, proves it and its key in the pinned log, and checks
// what the server says about it. With [ErrUnavailable] it also returns what it did find.
func (c *Client) Verify(ctx context.Context, id string) (*Verified, error) {
	if err := checkReference(id); err != nil {
		return nil, err
	}
	log, err := c.log(ctx)
	if err != nil {
		return nil, err
	}
	stated, err := c.detail(ctx, id)
	if err != nil {
		return nil, err
	}
	for {
		v, err := c.verifyStated(ctx, log, id, stated)
		if _, untrue := errors.AsType[untruth](err); !untrue && statusOf(err) != http.StatusGone {
			return v, err
		}
		// It is no lie if the record's history moved on between two requests.
		again, failed := c.detail(ctx, id)
		if statusOf(failed) == http.StatusGone {
			return nil, failed
		} else if failed != nil || !movedOn(stated.Row, again.Row) {
			return nil, err
		}
		stated = again
	}
}

// movedOn reports whether a record has gone one of the ways that have no way back.
func movedOn(was, now Row) bool {
	stage := func(r Row) (n int) {
		for _, passed := range []bool{r.State != ledger.Current, r.State == ledger.Withdrawn, r.KeyCompromised, r.Evidence == standard.Unavailable} {
			if passed {
				n++
			}
		}
		return n
	}
	return stage(now) > stage(was)
}

func checkReference(id string) error {
	if !api.IsReference(id) {
		return fmt.Errorf("%.130q is not a record's id; give one as `assay submit` prints it, or the SHA-256 of a record file", id)
	}
	return nil
}

func (c *Client) detail(ctx context.Context, id string) (stated api.Detail, err error) {
	err = c.getJSON(ctx, "/api/v1/records/"+id, records.MaxRecordBytes+maxReplyBytes, &stated)
	return stated, err
}

// verifyStated checks what a server shows of a record against the files that it serves one by one, and those against its log.
func (c *Client) verifyStated(ctx context.Context, log *Log, id string, stated api.Detail) (*Verified, error) {
	if !records.IsDigest(stated.SHA256) {
		return nil, c.notAssay("its reply is no record")
	}
	// A file's hash leaves no room for a substitute, and so is never read as an id, which anyone can choose.
	if records.IsDigest(id) && stated.SHA256 != id {
		return nil, fmt.Errorf("%s has no file with the SHA-256 %s; if that is a record's id, verify the file that it offers, %s", c.shown, id, stated.SHA256)
	}

	data, signer, err := c.fetchSigned(ctx, stated.SHA256)
	if err != nil {
		return nil, err
	}
	checked := &standard.Checked{Level: standard.Unavailable}
	if log != nil && stated.Evidence == standard.Unavailable { // the log has to confirm that
		checked.Record, err = records.Parse(data)
	} else {
		bare := stated.Evidence == standard.Reported && stated.Source == "" && len(stated.Artifacts) == 0
		checked, err = standard.Check(data, heldSource(c.artifacts(ctx), bare))
	}
	if isFault(err) {
		return nil, fmt.Errorf("record %s on %s fails its check: %w", id, c.shown, oneLine{err})
	} else if err != nil {
		return nil, err
	}

	named, own := api.Attribution(checked.Record, signer.Publisher)
	v := &Verified{checked, stated.SHA256, signer.Digest, signer.Publisher, named != "" && !own, nil}
	switch {
	case id != v.SHA256 && id != checked.Record.ID || stated.ID != checked.Record.ID:
		return nil, c.untrue("asked for record %s, it gave record %s", id, checked.Record.ID)
	case !sameJSON(stated.Record, data):
		return nil, c.untrue("it shows other values than the signed file holds")
	case stated.Evidence != checked.Level:
		return nil, c.untrue("it calls the record %.30q, and it is %s", stated.Evidence, checked.Level)
	case stated.Publisher != named:
		return nil, c.untrue("it gives the publisher as %.100q, and the record says %q", stated.Publisher, named)
	case stated.KeyDigest != signer.Digest || stated.SubmittedBy != signer.Publisher:
		return nil, c.untrue("it credits key %.12q of %.100q, and key %.12q of %q signed", stated.KeyDigest, stated.SubmittedBy, signer.Digest, signer.Publisher)
	case stated.Claimed != v.Claimed, checked.Level == standard.Recomputed && !own:
		return nil, c.untrue("it misstates who stands behind the record, which names %q and was signed for %q", named, signer.Publisher)
	case log == nil:
		return v, nil
	}
	return c.verifyLogged(ctx, log, stated.Row)
}

func (c *Client) verifyLogged(ctx context.Context, log *Log, stated Row) (*Verified, error) {
	_, v, err := c.fetchZip(ctx, log, stated.SHA256)
	if err != nil {
		return nil, err
	}
	proved := stated
	proved.SHA256, proved.Evidence, proved.KeyDigest, proved.SubmittedBy = v.SHA256, v.Checked.Level, v.KeyDigest, v.SubmittedBy
	proved.LogIndex, proved.PublishedAt, proved.State, proved.Successor = v.Log.Index, v.Log.PublishedAt, v.Log.State, v.Log.Successor
	proved.KeyCompromised = v.Log.Doubted()
	if err := differ(stated, proved); err != nil {
		return nil, c.untrue("%w", err)
	}
	if v.Checked.Level == standard.Unavailable {
		return v, ErrUnavailable
	}
	return v, nil
}

// fetchSigned returns the record file with a digest, and the enrolled key that signed it.
func (c *Client) fetchSigned(ctx context.Context, digest string) ([]byte, KeyInfo, error) {
	path := "/api/v1/records/" + digest
	data, err := c.get(ctx, path+"/record.json", records.MaxRecordBytes)
	if err != nil {
		return nil, KeyInfo{}, err
	}
	if records.Digest(data) != digest {
		return nil, KeyInfo{}, c.untrue("the file that it gave as %.12s has the SHA-256 %.12s", digest, records.Digest(data))
	}
	signature, err := c.get(ctx, path+"/signature", signing.MaxBundleBytes)
	if err != nil {
		return nil, KeyInfo{}, err
	}
	bundle, err := signing.ParseBundle(signature)
	if err != nil || !records.IsDigest(bundle.KeyDigest()) {
		return nil, KeyInfo{}, c.untrue("the record's signature is not a Sigstore bundle that names a key")
	}
	signer, key, err := c.key(ctx, bundle.KeyDigest())
	if err != nil {
		return nil, KeyInfo{}, err
	}
	if err := bundle.VerifyRecord(key, data); err != nil {
		return nil, KeyInfo{}, c.untrue("%w", err)
	}
	return data, signer, nil
}

// artifacts is the server as a source, for no more evidence than one submission can hold.
func (c *Client) artifacts(ctx context.Context) records.Source {
	left := api.MaxSubmissionBytes
	return func(digest string) ([]byte, error) {
		if !records.IsDigest(digest) {
			return nil, records.ErrNoArtifact
		}
		data, err := c.get(ctx, "/api/v1/artifacts/"+digest, int64(min(left, records.MaxArtifactBytes)))
		switch {
		case isNotFound(err):
			return nil, c.untrue("it lacks the record's artifact %s", digest)
		case err != nil:
			return nil, err
		case records.Digest(data) != digest:
			return nil, c.untrue("it has altered the record's artifact %s", digest)
		}
		left -= len(data)
		return data, nil
	}
}
