package client

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/recordzip"
	"github.com/assaybench/assay/internal/textfile"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
)

// Logged is what a log's proofs show of a record, as of one checkpoint. They show what has happened, never
// that nothing else has: a record that is current here may have a withdrawal whose proof was left out.
type Logged struct {
	Log
	Index         int64     `json:"index"` // of the record's entry
	PublishedAt   time.Time `json:"published_at"`
	EnrolledAt    time.Time `json:"key_enrolled_at"`
	RevokedAt     time.Time `json:"key_revoked_at,omitzero"`
	CompromisedAt time.Time `json:"key_compromised_at,omitzero"`

	State      string   `json:"state"`
	Supersedes []string `json:"supersedes_sha256,omitempty"` // record files
	// Corrects is true if it was compared with its predecessor, and differs only by the corrections that it lists.
	Corrects    bool     `json:"corrects,omitzero"`
	Successor   string   `json:"superseded_by_sha256,omitzero"`
	SuccessorID string   `json:"superseded_by,omitzero"`
	Withdrawal  *Notice  `json:"withdrawal,omitzero"`
	Takedowns   []Notice `json:"takedowns,omitempty"` // of its artifacts
}

// Doubted reports whether the record was published after its key's stated time of compromise.
func (l *Logged) Doubted() bool {
	return ledger.Key{CompromisedAt: l.CompromisedAt}.Doubted(l.PublishedAt)
}

// An archive is a record's zip whose proofs have been verified. Its errors give no next step.
type archive struct {
	*recordzip.Contents
	log    Log
	events []event // in log order
	keys   map[string]*signing.PublicKey
}

func openArchive(contents *recordzip.Contents, trust Trust) (*archive, error) {
	if len(contents.Proofs) == 0 {
		return nil, errors.New("it holds no proof from the log")
	}
	log, err := openLog(contents.Proofs[0].Checkpoint, trust.Key)
	if err != nil {
		return nil, err
	}
	log.Trust = trust
	a := &archive{Contents: contents, log: log, keys: map[string]*signing.PublicKey{}}
	for _, proof := range contents.Proofs {
		var tree tlog.Tree
		e := event{index: proof.Index}
		if e.Entry, tree, err = proof.Verify(trust.Key); err != nil {
			return nil, err
		} else if tree != log.tree {
			return nil, errors.New("its proofs are not all of one checkpoint")
		}
		a.events = append(a.events, e)
	}
	for digest, pem := range contents.Keys {
		if a.keys[digest], err = signing.ParsePublicKey(pem); err != nil || a.keys[digest].Digest() != digest {
			return nil, fmt.Errorf("its key %.12s has been altered", digest)
		}
	}
	for digest, data := range contents.Artifacts {
		if records.Digest(data) != digest {
			return nil, fmt.Errorf("its artifact %s has been altered", digest)
		}
	}
	return a, nil
}

// last returns the latest event of a kind about a subject.
func (a *archive) last(kind, subject string) (event, bool) {
	for _, e := range slices.Backward(a.events) {
		if e.Kind == kind && e.Subject == subject {
			return e, true
		}
	}
	return event{}, false
}

// verify checks the record against its signature, its entry and its evidence.
func (a *archive) verify() (*Verified, error) {
	digest := records.Digest(a.Record)
	bundle, err := signing.ParseBundle(a.Signature)
	if err != nil {
		return nil, err
	}
	key := a.keys[bundle.KeyDigest()]
	if key == nil {
		return nil, fmt.Errorf("it lacks the key %.12s, which the signature names", bundle.KeyDigest())
	}
	if err := bundle.VerifyRecord(key, a.Record); err != nil {
		if bundle.VerifyRecord(key, textfile.Clean(a.Record)) == nil {
			err = errors.New("an editor or an unpacker has changed the line ends or encoding of its record.json, and only the exact bytes are signed")
		}
		return nil, err
	}
	entry, found := a.last(ledger.KindRecord, digest)
	if !found || entry.Key != key.Digest() {
		return nil, fmt.Errorf("it holds no proof that key %.12s published this record in the log", key.Digest())
	}
	signer, err := a.signer(entry)
	if err != nil {
		return nil, err
	}

	logged := &Logged{
		Log: a.log, Index: entry.index, PublishedAt: entry.Time, Supersedes: entry.Supersedes,
		EnrolledAt: signer.EnrolledAt, RevokedAt: signer.RevokedAt, CompromisedAt: signer.CompromisedAt,
	}
	if err := a.fate(entry, logged); err != nil {
		return nil, err
	}
	checked, err := checkLogged(a.Record, entry.Entry, a.Artifacts.Get, len(logged.Takedowns) > 0)
	if err != nil {
		return nil, err
	}
	if logged.Corrects, err = a.corrects(entry); err != nil {
		return nil, err
	}
	named, own := api.Attribution(checked.Record, entry.Publisher)
	return &Verified{checked, digest, entry.Key, entry.Publisher, named != "" && !own, logged}, nil
}

// signer returns the key that made an event, if the log had enrolled it for that publisher and had not revoked it.
func (a *archive) signer(made event) (ledger.Key, error) {
	enrolled, found := a.last(ledger.KindEnrol, made.Key)
	if !found || enrolled.index > made.index || enrolled.Publisher != made.Publisher {
		return ledger.Key{}, fmt.Errorf("it holds no proof that key %.12s was enrolled for %q before it signed", made.Key, made.Publisher)
	}
	key := ledger.Key{Digest: made.Key, Publisher: made.Publisher, EnrolledAt: enrolled.Time}
	for _, e := range a.events {
		if e.Kind != ledger.KindRevoke || e.Subject != made.Key {
			continue
		}
		if e.index < made.index {
			return key, fmt.Errorf("key %.12s was revoked before it signed", made.Key)
		}
		if key.CompromisedAt = e.CompromisedAt; key.RevokedAt.IsZero() {
			key.RevokedAt = e.Time
		}
	}
	return key, nil
}

// fate fills in what became of a record after its entry.
func (a *archive) fate(entry event, logged *Logged) error {
	acts, err := a.statements()
	if err != nil {
		return err
	}
	for _, e := range a.events {
		later := e.index > entry.index && e.Publisher == entry.Publisher
		switch {
		case e.Kind == ledger.KindTakedown && slices.Contains(entry.Files(), e.Subject):
			logged.Takedowns = append(logged.Takedowns, e.notice())
		case e.Kind == ledger.KindRecord && later && slices.Contains(e.Supersedes, entry.Subject):
			logged.Successor, logged.SuccessorID = e.Subject, e.ID
		case e.Kind == ledger.KindWithdraw && later && e.Subject == entry.Subject:
			key, err := a.signer(e)
			if err != nil {
				return err
			}
			logged.Withdrawal = new(e.notice())
			logged.Withdrawal.KeyCompromised = key.Doubted(e.Time)
			if act, held := acts[e.Statement].(*records.Withdrawal); held {
				logged.Withdrawal.Reason = act.Reason
			}
		}
	}
	logged.State = ledger.Record{Successor: logged.Successor, Withdrawn: logged.Withdrawal != nil}.State()
	return nil
}

// statements verifies those that the archive holds, and returns their acts. The key that signed
// a rotation need not be here, and then only the statement's digest is checked.
func (a *archive) statements() (map[string]records.Act, error) {
	acts := map[string]records.Act{}
	for _, digest := range slices.Sorted(maps.Keys(a.Statements)) {
		i := slices.IndexFunc(a.events, func(e event) bool { return e.Statement == digest })
		if i < 0 {
			return nil, fmt.Errorf("it holds the statement %s, and no proof of the entry for that", digest)
		}
		e := a.events[i].Entry
		bundle, err := parseStatement(a.Statements[digest], digest)
		if key := a.keys[e.Key]; err == nil && key != nil {
			acts[digest], err = verifyStatement(bundle, key, e, a.log.Origin)
		}
		if err != nil {
			return nil, fmt.Errorf("statement %s: %w", digest, err)
		}
	}
	return acts, nil
}

func (a *archive) corrects(entry event) (bool, error) {
	if !entry.Correction || len(entry.Supersedes) != 1 {
		return false, nil
	}
	if _, removed := a.last(ledger.KindTakedown, entry.Supersedes[0]); removed {
		return false, nil
	}
	if records.Digest(a.Predecessor) != entry.Supersedes[0] {
		return false, errors.New("the record is a correction, and its predecessor.json is missing or altered")
	}
	_, err := records.Parse(a.Predecessor)
	if err == nil {
		err = records.CheckCorrection(a.Predecessor, a.Record)
	}
	if err != nil {
		return false, fmt.Errorf("the record is no true correction of its predecessor: %w", err)
	}
	return true, nil
}
