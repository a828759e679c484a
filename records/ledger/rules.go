package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/assaybench/assay/records"
)

// States of a [Record].
const (
	Current    = "current"
	Superseded = "superseded"
	Withdrawn  = "withdrawn"
)

// A Key is what the log says of an enrolled key.
type Key struct {
	Digest, Publisher                    string
	EnrolledAt, RevokedAt, CompromisedAt time.Time // the last two may be zero
}

// Doubted reports whether what the key did at a time, by the log's clock, may be another's doing.
func (k Key) Doubted(at time.Time) bool {
	return !k.CompromisedAt.IsZero() && !at.Before(k.CompromisedAt)
}

// A Record is what the log says of a record file.
//
// A third party's copy has a history only until the publisher that it names submits the file.
// That begins it afresh, or a stranger could withdraw a record before its author had published it.
type Record struct {
	Entry            // of the submission that stands. Its Publisher owns the history
	Index     int64  // of that entry
	Successor string // the record file that replaced it
	Withdrawn bool
}

// State is [Current], [Superseded] or [Withdrawn].
func (r Record) State() string {
	switch {
	case r.Withdrawn:
		return Withdrawn
	case r.Successor != "":
		return Superseded
	}
	return Current
}

// A Cause is the sort of rule that a [Refusal] is for.
type Cause int

// Causes of a [Refusal].
const (
	Conflict  Cause = iota // what has happened rules it out
	Unknown                // its subject is not in the log
	NotOwner               // its subject is another publisher's
	BadKey                 // its signer is not enrolled, or is revoked
	TakenDown              // it would bring back what was removed
)

// A Refusal says why an entry cannot come next.
type Refusal struct {
	Cause   Cause
	Pointer string // to the field of the record or statement, if one is at fault
	Detail  string
}

func (r *Refusal) Error() string { return r.Detail }

func refuse(cause Cause, pointer, format string, args ...any) error {
	return &Refusal{cause, pointer, fmt.Sprintf(format, args...)}
}

// A View is a log's state before an entry, or as much of it as that entry mentions.
// A server fills one from its database and a mirror from its disk. A [State] keeps a whole one.
type View struct {
	Keys      map[string]*Key    // by digest
	Records   map[string]*Record // by the file's digest
	Outcomes  map[string]string  // the latest record file of each root
	Takedowns map[string]Entry   // by what was removed
}

// Check returns a [*Refusal] if an entry cannot come next.
func (v *View) Check(e Entry) error {
	if joining := e.Kind == KindEnrol && e.Key == e.Subject; !e.Operator && !joining {
		if err := v.Keys[e.Key].CheckSigner(e.Key, e.Publisher); err != nil {
			return err
		}
	}
	switch e.Kind {
	case KindEnrol:
		return v.checkEnrol(e)
	case KindRevoke:
		return v.checkRevoke(e)
	case KindRecord:
		return v.checkRecord(e)
	case KindWithdraw:
		return v.checkWithdraw(e)
	case KindTakedown:
		return v.CheckKept(e.Subject)
	}
	return nil
}

// CheckSigner refuses a key, which may be nil, that cannot sign for a publisher now.
func (k *Key) CheckSigner(digest, publisher string) error {
	switch {
	case k == nil || k.Publisher != publisher:
		return refuse(BadKey, "", "key %.12s is not enrolled for %q", digest, publisher)
	case !k.RevokedAt.IsZero():
		return refuse(BadKey, "", "key %.12s was revoked at %s; sign again with another of %q's keys, or ask the operator for an invitation",
			digest, stamp(k.RevokedAt), publisher)
	}
	return nil
}

// CheckKept refuses the first of some digests that has been taken down.
func (v *View) CheckKept(digests ...string) error {
	for _, digest := range digests {
		if e, removed := v.Takedowns[digest]; removed {
			return refuse(TakenDown, "", "the operator took down %s at %s: %s", digest, stamp(e.Time), e.Reason)
		}
	}
	return nil
}

func (v *View) checkEnrol(e Entry) error {
	switch k := v.Keys[e.Subject]; {
	case k == nil:
		return nil
	case !k.RevokedAt.IsZero():
		return refuse(Conflict, "", "key %.12s was revoked at %s, and cannot be enrolled again; make a new one", k.Digest, stamp(k.RevokedAt))
	default:
		return refuse(Conflict, "", "key %.12s is already enrolled for %q; use another key, such as a new ASSAY_HOME makes", k.Digest, k.Publisher)
	}
}

func (v *View) checkRevoke(e Entry) error {
	switch k := v.Keys[e.Subject]; {
	case k == nil:
		return refuse(Unknown, "/revoked_sha256", "key %.12s is not enrolled; `assay key list` shows those that are", e.Subject)
	case k.Publisher != e.Publisher:
		return refuse(NotOwner, "/revoked_sha256", "key %.12s is %q's, and only that publisher or the operator can revoke it", k.Digest, k.Publisher)
	case e.CompromisedAt.After(e.Time):
		return refuse(Conflict, "/compromised_at", "%s is in the future, since the log's clock reads %s; give an earlier time", stamp(e.CompromisedAt), stamp(e.Time))
	case !k.RevokedAt.IsZero() && (e.CompromisedAt.IsZero() || k.Doubted(e.CompromisedAt)):
		return refuse(Conflict, "", "key %.12s was already revoked at %s; a second revocation can only give an earlier time of compromise", k.Digest, stamp(k.RevokedAt))
	}
	return nil
}

func (v *View) checkWithdraw(e Entry) error {
	switch r := v.Records[e.Subject]; {
	case r == nil:
		return refuse(Unknown, "/records", "no record file has the SHA-256 %s", e.Subject)
	case r.Publisher != e.Publisher:
		return refuse(NotOwner, "/records", "record %s is %q's, and only that publisher can withdraw it", r.ID, r.Publisher)
	case r.Withdrawn:
		return refuse(Conflict, "/records", "record %s is already withdrawn; leave it out", r.ID)
	}
	return nil
}

func (v *View) checkRecord(e Entry) error {
	if err := v.CheckKept(append([]string{e.Subject}, e.Files()...)...); err != nil {
		return err
	}
	if held := v.Records[e.Subject]; held != nil && (held.Own || !e.Own || held.Publisher == e.Publisher) {
		return refuse(Conflict, "", "record file %s is already published", e.Subject)
	}
	for i, digest := range e.Supersedes {
		r := v.Records[digest]
		if r == nil || digest == e.Subject || i > 0 && digest <= e.Supersedes[i-1] {
			return refuse(Conflict, "/history/supersedes", "%s is not an earlier record file, listed once and in order", digest)
		}
		if err := r.checkReplaceable(e.Publisher, "/history/supersedes"); err != nil {
			return err
		}
	}
	if e.Correction && len(e.Supersedes) != 1 {
		return refuse(Conflict, "/history/supersedes", "a correction has one predecessor, and this has %d", len(e.Supersedes))
	}
	if holder := v.Records[v.Outcomes[e.Outcome]]; holder != nil && (!e.Correction || e.Supersedes[0] != holder.Subject) {
		return refuse(Conflict, "/adaptive_cell/cell_outcome_sha256",
			"outcome %s is already published by %q, in another file of record %s; one measurement is published once, so measure the cell again",
			e.Outcome, holder.Publisher, holder.ID)
	}
	return nil
}

func (r *Record) checkReplaceable(publisher, pointer string) error {
	switch {
	case r.Publisher != publisher:
		return refuse(NotOwner, pointer, "record %s is %q's, and only that publisher can supersede it", r.ID, r.Publisher)
	case r.Withdrawn:
		return refuse(Conflict, pointer, "record %s is withdrawn, which is final; publish this one without naming it", r.ID)
	case r.Successor != "":
		return refuse(Conflict, pointer, "record %s is already superseded by the file %s; name that one instead", r.ID, r.Successor)
	}
	return nil
}

// Link returns what belongs in the Supersedes of a record's entry: every record that its history names
// and that is held, current and the same publisher's. named gives the records with an id or file digest.
//
// The error, a [*Refusal], is why a server refuses such a record. The links hold even so,
// for records that were published before servers kept a log.
func Link(e Entry, names []string, named func(reference string) []*Record) (links []string, err error) {
	seen := map[string]bool{}
	for i, name := range names {
		if seen[name] {
			continue
		}
		seen[name] = true
		pointer := fmt.Sprintf("/history/supersedes/%d", i)
		var own, other error
		before := len(links)
		for _, r := range named(name) {
			switch refusal := r.checkReplaceable(e.Publisher, pointer); {
			case r.Subject == e.Subject:
			case refusal == nil:
				links = append(links, r.Subject)
			case r.Publisher == e.Publisher:
				own = refusal
			default:
				other = refusal
			}
		}
		if len(links) > before || err != nil {
			continue
		}
		// What another harness's record names may never have been here, and stays an outside reference.
		if err = cmp.Or(own, other); err == nil && e.Outcome != "" {
			err = refuse(Conflict, pointer, "there is no record %.128q here to supersede; publish that first, or leave it out", name)
		}
	}
	slices.Sort(links)
	if links = slices.Compact(links); len(links) > records.MaxTargets {
		return nil, refuse(Conflict, "/history/supersedes", "it names %d records, and the limit is %d; withdraw the rest", len(links), records.MaxTargets)
	}
	return links, err
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
