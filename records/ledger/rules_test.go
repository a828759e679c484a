package ledger

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// In these tests a digest is a short name, and a key's first letter is its publisher.

func enrol(key string) Entry {
	return Entry{Kind: KindEnrol, Publisher: key[:1], Operator: true, Subject: key}
}

func by(key, kind, subject string) Entry {
	return Entry{Kind: kind, Publisher: key[:1], Key: key, Subject: subject}
}

func publish(key, file string, supersedes ...string) Entry {
	e := by(key, KindRecord, file)
	e.ID, e.Own, e.Supersedes = "id-"+file, true, supersedes
	return e
}

func takeDown(subject string) Entry {
	return Entry{Kind: KindTakedown, Operator: true, Subject: subject}
}

func (e Entry) with(edit func(*Entry)) Entry {
	edit(&e)
	return e
}

func copied(e *Entry)     { e.Own = false }
func measured(e *Entry)   { e.Outcome, e.Artifacts = "root", []string{"root"} }
func correcting(e *Entry) { e.Correction = true }

func compromised(at time.Time) func(*Entry) { return func(e *Entry) { e.CompromisedAt = at } }
func stated(digest string) func(*Entry)     { return func(e *Entry) { e.Statement = digest } }

// replay applies entries a minute apart after the enrolment of A1, A2 and B1. The error is the first refusal.
func replay(entries ...Entry) (*State, error) {
	s := NewState()
	for i, e := range append([]Entry{enrol("A1"), enrol("A2"), enrol("B1")}, entries...) {
		if e.Time.IsZero() {
			e.Time = noon.Add(time.Duration(i) * time.Minute)
		}
		if err := s.Apply(e); err != nil {
			return s, err
		}
	}
	return s, nil
}

// TestEveryShortHistory states the rules a second way: as what no accepted entry may have done.
func TestEveryShortHistory(t *testing.T) {
	moves := []Entry{
		publish("A1", "x"), publish("B1", "x").with(copied), publish("A2", "y", "x"), publish("B1", "y", "x"), publish("A1", "z", "m", "x"),
		publish("A1", "m").with(measured), publish("B1", "n").with(measured), publish("A2", "n", "m").with(measured).with(correcting),
		by("A1", KindWithdraw, "x"), by("B1", KindWithdraw, "x"), by("A2", KindWithdraw, "m"),
		by("A1", KindRevoke, "A2"), by("B1", KindRevoke, "A1"), by("A2", KindRevoke, "A1").with(compromised(noon)), enrol("A2"),
		takeDown("x"), takeDown("root"),
	}
	accepted := map[int]bool{}
	var explore func(history []Entry)
	explore = func(history []Entry) {
		before := must.Get(replay(history...))
		for i, e := range moves {
			longer := append(slices.Clone(history), e)
			after, err := replay(longer...)
			if err != nil {
				if !reflect.DeepEqual(after, before) {
					t.Fatalf("a refusal changed the state: %+v", longer)
				}
				continue
			}
			if fault := breach(before, after, e); fault != "" {
				t.Fatalf("%s: %+v", fault, longer)
			}
			if accepted[i] = true; len(longer) < 4 {
				explore(longer)
			}
		}
	}
	explore(nil)
	for i, e := range moves {
		if possible := e.Kind != KindEnrol && (e.Key != "B1" || e.Kind != KindRevoke); accepted[i] != possible {
			t.Errorf("accepted in some history: %t, for %+v", accepted[i], e)
		}
	}
}

func breach(before, after *State, e Entry) string {
	if !e.Operator && !before.Keys[e.Key].RevokedAt.IsZero() {
		return "a revoked key acted"
	}
	for name, was := range before.Keys {
		if now := after.Keys[name]; *now != *was && (e.Publisher != was.Publisher || !was.RevokedAt.IsZero() && !now.RevokedAt.Equal(was.RevokedAt)) {
			return "a stranger changed a key, or its revocation moved"
		}
	}
	for name, was := range before.Records {
		switch now := after.Records[name]; {
		case reflect.DeepEqual(now, was), !was.Own && now.Own: // the named publisher begins afresh
		case e.Publisher != was.Publisher:
			return "a stranger changed a record"
		case was.Withdrawn:
			return "a withdrawal was not final"
		case was.Successor != "" && now.Successor != was.Successor:
			return "history forked"
		}
	}
	if e.Kind == KindRecord && after.Unavailable(after.Records[e.Subject]) {
		return "what was taken down came back"
	}
	if m, n := after.Records["m"], after.Records["n"]; m != nil && n != nil && m.Successor != "n" {
		return "one measurement was published twice"
	}
	return ""
}

func TestWhyTheLastEntryIsRefused(t *testing.T) {
	x, revoke := publish("A1", "x"), by("A1", KindRevoke, "A2")
	rotation := ActEntries(&records.Rotation{Binding: records.Binding{KeyDigest: "A1"}, New: "A3"}, "A", "s")
	withdrawals := ActEntries(&records.Withdrawal{Binding: records.Binding{KeyDigest: "A1"}, Records: []string{"x", "y"}}, "A", "s")
	for _, c := range []struct {
		cause   Cause
		text    string
		history []Entry
	}{
		{BadKey, "not enrolled", []Entry{publish("A9", "x")}},
		{BadKey, "not enrolled", []Entry{x.with(func(e *Entry) { e.Publisher = "B" })}},
		{BadKey, "revoked", append(slices.Clone(rotation), publish("A3", "y"), x)},
		{Unknown, "no record file", []Entry{by("A1", KindWithdraw, "x")}},
		{Unknown, "not enrolled", []Entry{by("A1", KindRevoke, "A9")}},
		{Unknown, "no record file, artifact", []Entry{takeDown("A1")}},
		{NotOwner, "supersede", []Entry{x, publish("B1", "y", "x")}},
		{TakenDown, "took down", []Entry{x, takeDown("x"), takeDown("x")}},
		{Conflict, "already published", []Entry{x, publish("B1", "x").with(copied)}},
		{Conflict, "in order", []Entry{x, publish("A1", "y"), publish("A1", "z", "y", "x")}},
		{Conflict, "one predecessor", []Entry{x.with(correcting)}},
		{Conflict, "published once", []Entry{x.with(measured), publish("A1", "y", "x").with(measured)}},
		{Conflict, "future", []Entry{revoke.with(compromised(noon.Add(time.Hour)))}},
		{Conflict, "earlier time", []Entry{revoke, revoke.with(compromised(noon)), revoke.with(compromised(noon))}},
		{Conflict, "earlier time", []Entry{revoke.with(compromised(noon)), revoke}},
		{Conflict, "its time", []Entry{x.with(func(e *Entry) { e.Time = noon })}},
		{Conflict, "did not revoke", []Entry{rotation[0], x}},
		{Conflict, "used before", []Entry{x, publish("A1", "y"), withdrawals[0], withdrawals[1], revoke.with(stated("s"))}},
		{Conflict, "used before", []Entry{x, withdrawals[0], publish("A1", "y"), withdrawals[1]}},
	} {
		s, err := replay(c.history...)
		refusal, ok := errors.AsType[*Refusal](err)
		if !ok || refusal.Cause != c.cause || !strings.Contains(refusal.Detail, c.text) || int(s.Size()) != len(c.history)+2 {
			t.Errorf("want %q of the last entry, got: %v", c.text, err)
		}
	}
}

// Both formats keep members that they do not know, so a publisher can write bytes that are both.
func TestARecordFileMayAlsoBeAStatement(t *testing.T) {
	both, withdrawal := publish("A1", "both"), by("A1", KindWithdraw, "x").with(stated("both"))
	for _, history := range [][]Entry{{both, withdrawal}, {withdrawal, both}, {withdrawal}} {
		if _, err := replay(slices.Concat([]Entry{publish("A1", "x")}, history, []Entry{takeDown("both")})...); err != nil {
			t.Error(err)
		}
	}
}

func TestDoubtBeginsAtTheTimeOfCompromise(t *testing.T) {
	k := Key{CompromisedAt: noon}
	if k.Doubted(noon.Add(-time.Microsecond)) || !k.Doubted(noon) || (Key{RevokedAt: noon}).Doubted(noon.Add(time.Hour)) {
		t.Error("doubt begins at another time")
	}
}

func TestLink(t *testing.T) {
	twin := func(e *Entry) { e.ID = "twin" }
	s := must.Get(replay(publish("A1", "old"), publish("A1", "x", "old"), publish("B1", "theirs"),
		publish("A1", "t1").with(twin), publish("B1", "t2").with(twin), publish("A1", "t3").with(twin)))
	reported := publish("A2", "new")
	for _, c := range []struct {
		e                   Entry
		names, links, fault string
	}{
		{reported, "id-x x", "x", ""},
		{reported, "twin id-x", "t1 t3 x", ""},
		{reported, "absent", "", ""},
		{reported.with(measured), "x absent", "x", "/history/supersedes/1"},
		{reported, "old x", "x", "/history/supersedes/0"},
		{reported, "theirs", "", "/history/supersedes/0"},
		{publish("A1", "x"), "id-x", "", ""},
	} {
		links, err := Link(c.e, strings.Fields(c.names), s.Named)
		refusal, _ := errors.AsType[*Refusal](err)
		if strings.Join(links, " ") != c.links || records.OrZero(refusal).Pointer != c.fault {
			t.Errorf("%s gives %q, %v", c.names, links, err)
		}
	}

	lookups := 0
	if _, err := Link(reported, slices.Repeat([]string{"twin"}, 9), func(name string) []*Record { lookups++; return s.Named(name) }); err != nil || lookups != 1 {
		t.Errorf("a repeated name was looked up %d times: %v", lookups, err)
	}

	var crowd []Entry
	for i := range records.MaxTargets + 1 {
		crowd = append(crowd, publish("A1", fmt.Sprint(i)).with(twin))
	}
	if links, err := Link(reported, []string{"twin"}, must.Get(replay(crowd...)).Named); err == nil {
		t.Errorf("%d links, which no entry can hold", len(links))
	}
}
