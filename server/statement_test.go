package server

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

func TestWithdrawalIsAllOrNothing(t *testing.T) {
	s := newSite(t)
	key, other := s.publisher(t, "Lab"), s.publisher(t, "Other")
	a := s.publish(t, key, foreign("a", "Lab")).SHA256
	b := s.publish(t, key, foreign("b", "Lab", "a")).SHA256
	kept := s.publish(t, key, foreign("kept", "Lab")).SHA256
	theirs := s.publish(t, other, foreign("theirs", "Other")).SHA256
	s.publish(t, key, foreign(records.Digest(nil), "Lab")) // an id is no digest, whatever it looks like

	unchanged := s.unchanged(t)
	s.act(t, key, withdrawal(a, theirs)).want(t, 403, `"Other"'s`)
	s.act(t, key, withdrawal(a, records.Digest(nil))).want(t, 404)
	unchanged()

	w := withdrawal(a, b)
	w.Reason = "Throttled\x00."
	signature := signedAct(key, bind(s, key, w))
	receipt := as[api.ActReceipt](s.state(t, signature).want(t, http.StatusCreated))
	if e := s.proved(t, receipt.Proof, receipt.LogIndex+1); receipt.Entries != 2 || e.Subject != b || e.Statement != receipt.Statement || !e.Time.Equal(receipt.Time) {
		t.Errorf("receipt %+v of entry %+v", receipt, e)
	}
	want := api.Notice{LogIndex: receipt.LogIndex, Time: receipt.Time, Subject: a, Reason: "Throttled\ufffd.", Statement: receipt.Statement}
	if d := s.detail(t, "a"); d.State != ledger.Withdrawn || d.Successor != b || records.OrZero(d.Withdrawal) != want {
		t.Errorf("state %s, withdrawal %+v", d.State, d.Withdrawal)
	}
	if got := s.get(t, "/api/v1/statements/"+receipt.Statement).body; !bytes.Equal(got, signature.data) {
		t.Errorf("the statement is served as %s", got)
	}
	s.get(t, "/api/v1/statements/"+receipt.Statement+"/possession").want(t, 404)
	s.get(t, "/api/v1/statements/"+a).want(t, 404)

	s.act(t, key, withdrawal(kept, b)).want(t, 409, "already withdrawn")
	s.refuses(t, foreign("c", "Lab", "b").signed(key), 409, "withdrawn")
	s.submit(t, foreign("b", "Lab", "a").signed(key)...).want(t, http.StatusOK)
	if state := s.audit(t); !state.Records[b].Withdrawn || state.Records[kept].Withdrawn {
		t.Error("a refusal or a repeat changed a state")
	}
}

func TestReplayedAndMisdirectedStatementsChangeNothing(t *testing.T) {
	s, elsewhere := newSite(t), newSite(t)
	key, colleague, r := s.publisher(t, "Lab"), s.publisher(t, "Lab"), foreign("a", "Lab")
	must.OK(t, elsewhere.admin.Enrol(t.Context(), "Lab", key.Public()))
	s.publish(t, key, r)
	elsewhere.publish(t, key, r)

	unchanged := s.unchanged(t)
	for _, c := range []struct {
		spoil  func(*records.Binding)
		signer *signing.Key
		status int
		text   string
	}{
		{func(b *records.Binding) { b.Expires = time.Now().Add(-time.Minute) }, key, 422, "expires"},
		{func(b *records.Binding) { b.Expires = time.Now().Add(records.MaxActLife + time.Hour) }, key, 422, "7 days"},
		{func(*records.Binding) {}, colleague, 401, "to make"},
		{func(*records.Binding) {}, newKey(), 401, "not enrolled"},
	} {
		w := bind(s, key, withdrawal(r.digest()))
		c.spoil(&w.Binding)
		s.state(t, signedAct(c.signer, w)).want(t, c.status, c.text)
	}
	w := bind(s, key, withdrawal(r.digest()))
	signature := signedAct(key, w)
	s.state(t, signature, part{"invitation", []byte("A")}).want(t, 400, "takes no invitation")
	unchanged()

	first := s.state(t, signature).want(t, http.StatusCreated)
	must.Get(s.admin.Revoke(t.Context(), Revocation{Key: key.Public().Digest()}))
	s.tree(t)
	s.tamper(t, "events", `UPDATE events SET happened_at = happened_at + interval '1 day' WHERE kind = 'revoke'`) // so it has expired too
	defer s.unchanged(t)()
	for _, replay := range []part{signature, signedAct(key, w)} { // the second has other signature bytes
		if again := s.state(t, replay).want(t, http.StatusOK); !bytes.Equal(again.body, first.body) {
			t.Errorf("receipt %s, want %s", again.body, first.body)
		}
	}
	defer elsewhere.unchanged(t)()
	elsewhere.state(t, signature).want(t, 422, "origin")
}

func TestRevocation(t *testing.T) {
	s := newSite(t)
	key, colleague, other := s.publisher(t, "Lab"), s.publisher(t, "Lab"), s.publisher(t, "Other")
	digest := key.Public().Digest()
	before, after := s.publish(t, key, foreign("before", "Lab")), s.publish(t, key, foreign("after", "Lab"))
	s.act(t, key, withdrawal(before.SHA256)).want(t, http.StatusCreated)

	s.act(t, other, &records.Revocation{Revoked: digest}).want(t, 403)
	s.act(t, colleague, &records.Revocation{Revoked: records.Digest(nil)}).want(t, 404)
	s.act(t, colleague, &records.Revocation{Revoked: digest, CompromisedAt: time.Now().Add(time.Hour)}).want(t, 409, "future")
	for _, ancient := range []string{"0001-01-01T00:00:00Z", "0000-01-01T00:00:00+01:00"} { // Go's "no time", and one that it cannot write in UTC
		predicate := must.Get(records.Canonical(bind(s, colleague, &records.Revocation{Revoked: digest, Reason: "when"})))
		predicate = bytes.Replace(predicate, []byte(`"reason":"when"`), []byte(`"compromised_at":"`+ancient+`"`), 1)
		statement := signing.Statement{SubjectSHA256: digest, PredicateType: records.RevokePredicate, Predicate: predicate}
		s.state(t, part{"signature", must.Get(colleague.Sign("", statement))}).want(t, 422, "compromised_at")
	}
	s.act(t, key, &records.Revocation{Revoked: digest}).want(t, http.StatusCreated)
	if s.detail(t, "after").KeyCompromised {
		t.Error("a plain revocation put an earlier record in doubt")
	}

	s.refuses(t, foreign("late", "Lab").signed(key), 401, "revoked")
	s.submit(t, foreign("after", "Lab").signed(key)...).want(t, http.StatusOK)
	s.publish(t, other, foreign("copied", "Lab"))
	s.refuses(t, foreign("copied", "Lab").signed(key), 401, "revoked")
	s.act(t, key, withdrawal(after.SHA256)).want(t, 401, "revoked")
	s.act(t, key, &records.Revocation{Revoked: colleague.Public().Digest()}).want(t, 401, "revoked")
	s.join(t, key, s.invite(t, "Lab")).want(t, 409, "revoked")
	wantError(t, s.admin.Enrol(t.Context(), "Lab", key.Public()), "revoked")

	s.act(t, colleague, &records.Revocation{Revoked: digest, CompromisedAt: after.PublishedAt}).want(t, http.StatusCreated)
	early, late := s.detail(t, "before"), s.detail(t, "after")
	if hasFinding(early, "key-compromised") || !early.Withdrawal.KeyCompromised || !hasFinding(late, "key-compromised") || late.State != ledger.Current {
		t.Errorf("before: %+v\nafter: %+v", early.Row, late.Row)
	}
	events := as[api.Events](s.get(t, fmt.Sprintf("/api/v1/events?limit=2&after=%d", before.LogIndex-1))).Events
	if events[0].KeyCompromised || !events[1].KeyCompromised {
		t.Errorf("events %+v", events)
	}
	s.act(t, colleague, &records.Revocation{Revoked: digest, CompromisedAt: time.Now()}).want(t, 409, "earlier time")
	must.Get(s.admin.Revoke(t.Context(), Revocation{Key: digest[:8], CompromisedAt: before.PublishedAt, Reason: "Stolen."}))
	if !s.detail(t, "before").KeyCompromised {
		t.Error("the operator's earlier time had no effect")
	}
	s.audit(t)
}

func TestRotation(t *testing.T) {
	s := newSite(t)
	old, next, taken := s.publisher(t, "Lab"), newKey(), s.publisher(t, "Other")
	s.publish(t, old, foreign("a", "Lab"))
	rotation := func(to, possessor *signing.Key) []part {
		r := bind(s, old, &records.Rotation{New: to.Public().Digest(), PublicKey: string(to.Public().PEM())})
		return []part{signedAct(old, r), {"possession", signedAct(possessor, r).data}}
	}
	parts, unchanged := rotation(next, next), s.unchanged(t)
	s.state(t, parts[0]).want(t, 400, "possession is missing")
	s.state(t, parts[0], part{"possession", []byte("{}")}).want(t, 400, "possession")
	s.state(t, parts[0], rotation(next, next)[1]).want(t, 401, "another statement")
	s.state(t, rotation(next, old)...).want(t, 401)
	s.state(t, rotation(taken, taken)...).want(t, 409, "already enrolled")
	s.state(t, rotation(old, old)...).want(t, 409, "already enrolled")
	unchanged()

	receipt := as[api.ActReceipt](s.state(t, parts...).want(t, http.StatusCreated))
	s.state(t, parts...).want(t, http.StatusOK)
	if got := s.get(t, "/api/v1/statements/"+receipt.Statement+"/possession").body; !bytes.Equal(got, parts[1].data) {
		t.Errorf("the new key's signature is served as %s", got)
	}
	s.refuses(t, foreign("b", "Lab", "a").signed(old), 401, "revoked")
	s.publish(t, next, foreign("b", "Lab", "a"))

	third := newKey()
	for reference, text := range map[string]string{"abc": "too short", records.Digest(nil): "no enrolled key", old.Public().Digest(): "already revoked"} {
		_, err := s.admin.Revoke(t.Context(), Revocation{Key: reference, Successor: third.Public()})
		wantError(t, err, text)
	}
	must.Get(s.admin.Revoke(t.Context(), Revocation{Key: next.Public().Digest(), Successor: third.Public()}))
	s.publish(t, third, foreign("c", "Lab", "b"))

	page := as[api.Keys](s.get(t, "/api/v1/keys?publisher=LAB&limit=2"))
	rest := as[api.Keys](s.get(t, fmt.Sprintf("/api/v1/keys?publisher=LAB&after=%d", *page.Next)))
	if len(page.Keys) != 2 || page.Keys[1].Replaces != old.Public().Digest() || len(rest.Keys) != 1 || rest.Next != nil || !rest.Keys[0].RevokedAt.IsZero() {
		t.Errorf("keys %+v, then %+v", page, rest)
	}
	s.audit(t)
}

func TestAnnouncementIsLogged(t *testing.T) {
	s := newSite(t)
	a := &records.Announcement{RunID: records.NewID(), Plan: standard.DefaultPlan(), ProtocolSHA256: records.Digest(standard.Protocol()), SetupSHA256: records.Digest(nil)}
	receipt := as[api.ActReceipt](s.act(t, s.publisher(t, "Lab"), a).want(t, http.StatusCreated))
	if e := s.proved(t, receipt.Proof, 1); e.Kind != ledger.KindAnnounce || e.Subject != a.Subject() {
		t.Errorf("entry %+v", e)
	}
	s.get(t, "/api/v1/statements/"+receipt.Statement).want(t, http.StatusOK)
	s.audit(t)
}

func TestFiltersForWithdrawingInBulk(t *testing.T) {
	s := newSite(t)
	key, colleague := s.publisher(t, "Lab"), s.publisher(t, "Lab")
	at := func(id, measured string) result {
		return foreign(id, "Lab").edited(func(r *records.Record) { r.MeasuredAt, r.RecordDate = nil, &measured })
	}
	a := s.publish(t, key, foreign("a", "Lab").edited(func(r *records.Record) { r.MeasuredAt = new("2026-03-01T23:30:00-02:00") }))
	b := s.publish(t, colleague, at("b", "2026-03-01"))
	c := s.publish(t, s.publisher(t, "Copier"), at("c", "2026-03-03"))
	stamp := url.QueryEscape(b.PublishedAt.Format(time.RFC3339Nano))
	for query, want := range map[string][]string{
		"key=" + a.KeyDigest: {a.SHA256},
		fmt.Sprint("submitted_by=lab&cursor=", b.LogIndex): {a.SHA256},
		"submitted_by=lab":                         {a.SHA256, b.SHA256},
		"publisher=lab":                            {a.SHA256, b.SHA256, c.SHA256},
		"published_since=" + stamp:                 {b.SHA256, c.SHA256},
		"published_until=" + stamp:                 {a.SHA256, b.SHA256},
		"published_until=2000-01-01":               nil,
		"measured_until=2026-03-01":                {b.SHA256},
		"measured_until=2026-03-02":                {a.SHA256, b.SHA256},
		"measured_since=2026-03-02T02:30:00+01:00": {a.SHA256, c.SHA256},

		"published_until=" + c.PublishedAt.Format(time.DateOnly): {a.SHA256, b.SHA256, c.SHA256},
	} {
		wantSame(t, query, s.digests(t, query), want)
	}
	for _, query := range []string{"key=abc", "published_since=yesterday", "measured_until=2026-02-30"} {
		s.get(t, "/api/v1/records?"+query).want(t, 400)
	}
	var unreadable bool
	must.OK(t, s.db.QueryRow(t.Context(), `SELECT coalesce(instant('2026-02-30'), instant('now'), instant('2026-01-01 x')) IS NULL`).Scan(&unreadable))
	if !unreadable {
		t.Error("text that is no time was read as one")
	}
}
