package server

import (
	"encoding/hex"
	"net/http"
	"slices"
	"testing"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/server/internal/store"
	"github.com/assaybench/assay/standard"
)

func (s *site) takeDown(t *testing.T, targets ...string) []Removal {
	t.Helper()
	removed, err := s.admin.TakeDown(t.Context(), targets, "It held a token.", false)
	must.OK(t, err)
	return removed
}

// holders are the tables with a text in them, as text or as bytes.
func (s *site) holders(t *testing.T, text string) []string {
	return slices.DeleteFunc(s.tables(t), func(table string) bool {
		var holds bool
		must.OK(t, s.db.QueryRow(t.Context(), `SELECT EXISTS (SELECT FROM `+table+` t WHERE strpos(t::text, $1) + strpos(t::text, $2) > 0)`,
			text, hex.EncodeToString([]byte(text))).Scan(&holds))
		return !holds
	})
}

func TestTakedownOfARecordLeavesNothingButItsPlace(t *testing.T) {
	const secret = "hf_secret"
	s := newSite(t)
	key := s.publisher(t, "Lab")
	leak := foreign("leak", secret).edited(func(r *records.Record) { r.System.Hardware = new(secret) })
	s.publish(t, key, leak)
	w := withdrawal(leak.digest())
	w.Reason = "It shows " + secret
	signature := signedAct(key, bind(s, key, w))
	statement := as[api.ActReceipt](s.state(t, signature).want(t, http.StatusCreated)).Statement
	wantSame(t, "before", s.holders(t, secret), []string{"records", "statements"}) // and files, compressed

	s.takeDown(t, "leak", statement, leak.digest())
	var left int
	must.OK(t, s.db.QueryRow(t.Context(), `
		SELECT (SELECT sum(length(zstd)) FROM files) + (SELECT sum(length(bundle)) FROM submissions) + (SELECT sum(length(bundle)) FROM statements)`).Scan(&left))
	if tables := s.holders(t, secret); left > 0 || len(tables) > 0 {
		t.Errorf("%d bytes are left, and the secret is in %q", left, tables)
	}
	for _, path := range []string{"", "/record.json", "/signature", "/bundle.zip"} {
		s.get(t, "/api/v1/records/leak"+path).want(t, http.StatusGone, "It held a token.")
	}
	s.get(t, "/records/leak").want(t, http.StatusGone, "It held a token.")
	s.get(t, "/").want(t, http.StatusOK)
	s.get(t, "/api/v1/statements/"+statement).want(t, http.StatusGone)
	s.proved(t, string(s.get(t, "/api/v1/records/leak/proof").body), 1)
	if h := s.history(t, "leak")[0]; h.Evidence != standard.Unavailable || h.Withdrawal.Reason != "" || h.Takedowns[0].Reason != "It held a token." {
		t.Errorf("history %+v", h)
	}

	s.refuses(t, leak.signed(key), http.StatusGone)
	s.refuses(t, leak.signed(s.publisher(t, secret)), http.StatusGone)
	s.state(t, signature).want(t, http.StatusGone)
	s.audit(t)
}

func TestTakedownOfAnArtifactMarksEveryRecordThatReliedOnIt(t *testing.T) {
	s := newSite(t)
	key, run := s.publisher(t, "Lab"), evidencetest.NewRun(t, 1)
	run.Setup.Machine.CPU = "one of a kind"
	var cells []result
	for _, users := range []int{1, 2, 4} {
		cells = append(cells, resultOf(run.Record(run.Cell(evidencetest.Cold(users, 1000)), "Lab")))
	}
	a, b := s.publish(t, key, cells[0]), s.publish(t, key, cells[1])
	s.publish(t, key, measured(t, 2, "Lab"))
	setup := must.Get(standard.Check(cells[0].record, cells[0].artifacts.Get)).Evidence.Outcome.SetupSHA256

	unchanged := s.unchanged(t)
	preview := must.Get(s.admin.TakeDown(t.Context(), []string{setup}, "A trial.", true))
	wantSame(t, "reliant", preview[0].Unavailable, []string{a.SHA256, b.SHA256})
	unchanged()

	found := must.Get(s.server.db.Record(t.Context(), a.ID))
	s.takeDown(t, setup)
	if overtaken, err := newService(s.server.db.Store, nil, nil).openFound(t.Context(), found); err != nil || overtaken.Evidence != standard.Unavailable {
		t.Errorf("a reader who found the record just before gets %v", err)
	}
	s.get(t, "/api/v1/artifacts/"+setup).want(t, http.StatusGone, "It held a token.")
	d := s.detail(t, a.ID)
	if !hasFinding(d, "evidence-unavailable") || slices.Contains(d.Artifacts, setup) || len(d.Takedowns) != 1 || d.Takedowns[0].Subject != setup {
		t.Errorf("detail %+v, %+v", d.Findings, d.Fate)
	}
	s.get(t, "/records/"+a.ID).want(t, http.StatusOK)
	s.refuses(t, cells[2].signed(key), http.StatusGone, setup)
	s.publish(t, key, measured(t, 3, "Lab").superseding(a.ID))
	s.audit(t)
}

func TestTakedownNamesTheCorrectionsThatRepeatARecord(t *testing.T) {
	s := newSite(t)
	key, first := s.publisher(t, "Lab"), foreign("first", "Lab")
	second := first.corrected("system.hardware", `"No secret"`)
	third := second.corrected("system.os", `"BSD"`)
	for _, r := range []result{first, second, third, foreign("remeasured", "Lab", third.digest())} {
		s.publish(t, key, r)
	}
	wantSame(t, "both ways", must.Get(s.admin.TakeDown(t.Context(), []string{second.digest()}, "A trial.", true))[0].Repeats, []string{first.digest(), third.digest()})
	wantSame(t, "left", s.takeDown(t, first.digest(), second.digest())[0].Repeats, []string{third.digest()})
	wantSame(t, "none left", s.takeDown(t, third.digest())[0].Repeats, nil)
}

func TestTakedownRefusals(t *testing.T) {
	s := newSite(t)
	key, gone := s.publisher(t, "Lab"), foreign("gone", "Lab")
	twin := s.publish(t, key, foreign("twin", "Lab")).SHA256
	s.publish(t, key, foreign("twin", "Another"))
	s.publish(t, key, gone)
	s.takeDown(t, "gone")
	s.refuses(t, gone.corrected("system.os", `"BSD"`).signed(key), http.StatusGone)
	// The same bytes can be a record and an enrolment.
	_, _, err := s.server.db.Accept(t.Context(), records.Digest([]byte(s.invite(t, "Lab"))), newKey().Public(), store.Statement{Digest: gone.digest(), Bundle: gone.record})
	wantError(t, err, "took down")

	defer s.unchanged(t)()
	for target, text := range map[string]string{
		"twin": twin, "absent": "no record", "gone": "took down", "a\x00": "neither", records.Digest(standard.Protocol()): "part of Assay",
	} {
		_, err := s.admin.TakeDown(t.Context(), []string{twin, target}, "A reason.", false)
		wantError(t, err, text)
	}
	_, err = s.admin.TakeDown(t.Context(), []string{twin}, " ", false)
	wantError(t, err, "--reason")

	// A takedown opens its own rows to blanking, and nothing else.
	for _, sql := range []string{
		`UPDATE files SET size = 0, zstd = ''`,
		`UPDATE files SET zstd = 'back' WHERE size = 0`,
		`UPDATE records SET named = '', named_folded = '', search = '', summary = jsonb_build_object('id', id)`,
		`UPDATE records SET summary = '{"id": "other"}' WHERE id = 'gone'`,
		`UPDATE submissions SET bundle = ''`,
		`UPDATE submissions SET own = NOT own WHERE bundle = ''`,
		`INSERT INTO takedowns VALUES ('` + twin + `', 1, 'Not in the log.'); UPDATE files SET size = 0, zstd = '' WHERE sha256 = '` + twin + `'`,
	} {
		_, err := s.db.Exec(t.Context(), sql)
		wantError(t, err, "is refused")
	}
}
