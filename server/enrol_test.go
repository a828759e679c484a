package server

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

// A joining is an enrolment before it is signed, which a test may spoil.
type joining struct {
	records.Enrolment
	signer              *signing.Key
	subject, kind, sent string
}

func (s *site) joining(t *testing.T, key *signing.Key, token string) *joining {
	return &joining{records.Enrolment{
		Origin:           as[api.ServerInfo](s.get(t, "/api/v1/server")).Origin,
		PublicKey:        string(key.Public().PEM()),
		InvitationSHA256: records.Digest([]byte(token)),
		Nonce:            records.NewID(),
		Expires:          time.Now().Add(time.Hour),
	}, key, key.Public().Digest(), records.EnrolPredicate, token}
}

func (j *joining) parts() []part {
	statement := signing.Statement{SubjectSHA256: j.subject, PredicateType: j.kind, Predicate: must.Get(records.Canonical(j.Enrolment))}
	return []part{{"signature", must.Get(j.signer.Sign("key", statement))}, {"invitation", []byte(j.sent)}}
}

func (s *site) join(t *testing.T, key *signing.Key, token string) reply {
	t.Helper()
	return s.post(t, "/api/v1/statements", s.joining(t, key, token).parts()...)
}

func TestInvitationEnrolsOneKey(t *testing.T) {
	s := newSite(t)
	key, token := newKey(), s.invite(t, "  Skilak Keep ")
	if !regexp.MustCompile(`^[A-Z2-7]{26,}$`).MatchString(token) {
		t.Errorf("token %q", token)
	}
	parts := s.joining(t, key, token).parts()
	first := s.post(t, "/api/v1/statements", parts...).want(t, http.StatusCreated)
	if info := as[api.KeyInfo](first); info.Publisher != "Skilak Keep" || info.PublicKey != string(key.Public().PEM()) {
		t.Errorf("enrolled %+v", info)
	}

	var kept []byte
	var rows string
	must.OK(t, s.db.QueryRow(t.Context(), `SELECT bundle, (SELECT i::text FROM invitations i) FROM statements`).Scan(&kept, &rows))
	if !bytes.Equal(kept, parts[0].data) || strings.Contains(rows, token) {
		t.Errorf("the statement must be kept and the token must not: %s, %s", kept, rows)
	}

	// A reply that was lost costs nothing, even once the invitation has run out.
	must.Get(s.db.Exec(t.Context(), `UPDATE invitations SET expires_at = '2000-01-01'`))
	defer s.unchanged(t)()
	for _, again := range []reply{s.post(t, "/api/v1/statements", parts...), s.join(t, key, token), s.get(t, "/api/v1/keys/"+key.Public().Digest())} {
		again.want(t, http.StatusOK, string(first.body))
	}
	s.join(t, newKey(), token).want(t, http.StatusForbidden, "used by another key")
}

func TestEnrolmentRefusals(t *testing.T) {
	s := newSite(t)
	key, taken, token := newKey(), s.publisher(t, "Other"), s.invite(t, "Lab")
	expired := must.Get(s.admin.Invite(t.Context(), "Lab", time.Microsecond))
	elsewhere := as[api.ServerInfo](newSite(t).get(t, "/api/v1/server")).Origin
	unchanged := s.unchanged(t)
	for _, c := range []struct {
		spoil  func(*joining)
		status int
		text   string
	}{
		{func(j *joining) { j.Origin = elsewhere }, 422, elsewhere},
		{func(j *joining) { j.Expires = time.Now().Add(-time.Second) }, 422, "clock"},
		{func(j *joining) { j.sent = expired }, 422, "invitation_sha256"},
		{func(j *joining) { j.Nonce = "" }, 422, "nonce"},
		{func(j *joining) { j.PublicKey = "key" }, 422, "public_key"},
		{func(j *joining) { j.kind = records.RecordPredicate }, 422, "none of enrol"},
		{func(j *joining) { j.signer = newKey() }, 401, "did not sign"},
		{func(j *joining) { j.subject = records.Digest(nil) }, 401, "subject"},
		{func(j *joining) { *j = *s.joining(t, key, "MISTYPED") }, 403, "no such invitation"},
		{func(j *joining) { *j = *s.joining(t, key, expired) }, 403, "expired"},
		{func(j *joining) { *j = *s.joining(t, taken, token) }, 409, `enrolled for "Other"`},
		{func(j *joining) { j.sent = strings.Repeat("A", maxTokenBytes+1) }, 413, "invitation"},
	} {
		j := s.joining(t, key, token)
		c.spoil(j)
		s.post(t, "/api/v1/statements", j.parts()...).want(t, c.status, c.text)
		unchanged()
	}
	parts := s.joining(t, key, token).parts()
	for _, malformed := range [][]part{parts[:1], parts[1:], append(parts, parts[1]), {{"signature", []byte("[]")}, parts[1]}} {
		s.post(t, "/api/v1/statements", malformed...).want(t, http.StatusBadRequest)
		unchanged()
	}
	s.get(t, "/api/v1/keys/"+key.Public().Digest()).want(t, http.StatusNotFound)
	s.join(t, key, token).want(t, http.StatusCreated) // none of that spent the invitation
}

func TestRacingKeysSpendAnInvitationOnce(t *testing.T) {
	s := newSite(t)
	token, statuses := s.invite(t, "Lab"), make([]int, 8)
	var wg sync.WaitGroup
	for i := range statuses {
		wg.Go(func() { statuses[i] = s.join(t, newKey(), token).status })
	}
	wg.Wait()
	got := map[int]int{}
	for _, status := range statuses {
		got[status]++
	}
	if want := map[int]int{201: 1, 403: 7}; !maps.Equal(got, want) {
		t.Errorf("statuses %v, want %v", got, want)
	}
}

func TestEnrolledKeySpendsANewInvitationToo(t *testing.T) {
	s := newSite(t)
	key, token := s.publisher(t, "Lab"), s.invite(t, "lab")
	s.join(t, key, token).want(t, http.StatusOK, `"publisher":"Lab"`)
	s.join(t, newKey(), token).want(t, http.StatusForbidden)
}

func TestPublisherNames(t *testing.T) {
	s := newSite(t)
	for first, variant := range map[string]string{
		"Große Straße":           "GROSSE STRASSE",
		"Caf\u00e9":              "CAFE\u0301",
		"測定\u3000研究所":            " 測定\u3000研究所\n",
		strings.Repeat("é", 100): strings.Repeat("É", 100),
	} {
		s.publisher(t, first)
		s.join(t, newKey(), s.invite(t, variant)).want(t, http.StatusCreated, fmt.Sprintf(`"publisher":"%s"`, first))
	}

	key := s.publisher(t, "Lab")
	defer s.unchanged(t)()
	for name, text := range map[string]string{" ": "empty", "a\nb": "print", "a\x00": "print", "\xff": "print", "a\u202eb": "print", strings.Repeat("a", 101): "shorten"} {
		_, err := s.admin.Invite(t.Context(), name, time.Hour)
		wantError(t, err, text)
		wantError(t, s.admin.Enrol(t.Context(), name, newKey().Public()), text)
	}
	_, err := s.admin.Invite(t.Context(), "Lab", 0)
	wantError(t, err, "--expires")
	must.OK(t, s.admin.Enrol(t.Context(), "LAB", key.Public()))
	wantError(t, s.admin.Enrol(t.Context(), "Other", key.Public()), `enrolled for "Lab"`)
}
