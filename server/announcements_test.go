package server

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

// announce logs the run that some evidence is of, after any edits.
func (s *site) announce(t *testing.T, key *signing.Key, e *standard.Evidence, edits ...func(*records.Announcement)) string {
	t.Helper()
	o := e.Outcome
	a := &records.Announcement{RunID: o.RunID, Plan: e.Plan, ProtocolSHA256: o.ProtocolSHA256, SetupSHA256: o.SetupSHA256, Model: "A secret\x00model"}
	for _, edit := range edits {
		edit(a)
	}
	return as[api.ActReceipt](s.act(t, key, a).want(t, http.StatusCreated)).Statement
}

func (s *site) wantAccounts(t *testing.T, statement, want string) api.Announcement {
	t.Helper()
	a := as[api.Announcement](s.get(t, "/api/v1/announcements/"+statement).want(t, http.StatusOK))
	var got []string
	for _, c := range a.Cells {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(c.Status, c.State, len(c.Records))), " "))
	}
	if strings.Join(got, ", ") != want {
		t.Errorf("the cells are\n     %s\nwant %s", strings.Join(got, ", "), want)
	}
	return a
}

func TestEveryAnnouncedCellIsAccountedFor(t *testing.T) {
	s, run, cold := newSite(t), evidencetest.NewRun(t, 1), evidencetest.Cold
	key, fail := s.publisher(t, "Lab"), evidencetest.Fail(records.FaultHTTP)
	run.Plan.Users, run.Plan.Context, run.Plan.Cache, run.Plan.Adapt = []int{1, 2, 3, 4, 5, 6}, []int{1000}, []string{records.Cold}, false
	limit := run.Cell(cold(5, 1000), evidencetest.OneSlot, evidencetest.OneSlot)
	statement := s.announce(t, key, limit)
	s.wantAccounts(t, statement, strings.Repeat("missing 0, ", 5)+"missing 0")

	publish := func(e *standard.Evidence) result {
		r := resultOf(run.Record(e, "Lab"))
		s.publish(t, key, r)
		return r
	}
	corrected, withdrawn, failed := publish(run.Cell(cold(1, 1000))), publish(run.Cell(cold(2, 1000))), publish(run.Cell(cold(3, 1000), fail, fail))
	publish(run.RuledOut(cold(6, 1000), limit))
	publish(limit)
	s.publish(t, key, corrected.corrected("system.hardware", `"Another"`))
	s.act(t, key, withdrawal(withdrawn.digest())).want(t, http.StatusCreated)
	s.publish(t, key, resultOf(run.Record(run.Cell(cold(3, 1000)), "Lab")).superseding(failed.digest()))
	const accounts = "published current 2, published withdrawn 1, failed superseded 2, missing 0, limited current 1, limited current 1"
	a := s.wantAccounts(t, statement, accounts)
	if *a.Tally != (api.Tally{Published: 2, Limited: 2, Failed: 1, Missing: 1, Superseded: 1, Withdrawn: 1}) {
		t.Errorf("tally %+v", a.Tally)
	}
	if d := s.detail(t, withdrawn.digest()); d.Announcement == nil || *d.Announcement != a.Announced || d.Setup != a.Setup {
		t.Errorf("the record gives %+v, of %+v", d.Announcement, a)
	}
	s.get(t, "/records/"+failed.digest()).want(t, http.StatusOK, "2 published, 2 limited, 1 failed and 1 missing", statement)

	s.takeDown(t, failed.digest())
	s.wantAccounts(t, statement, accounts)
	s.takeDown(t, statement)
	s.get(t, "/api/v1/announcements/"+statement).want(t, http.StatusGone, "It held a token.")
	s.get(t, "/api/v1/announcements").want(t, http.StatusOK, `"taken_down":true`)
	s.get(t, "/records/"+withdrawn.digest()).want(t, http.StatusOK, "The plan has been taken down")
	if tables := s.holders(t, "A secret"); len(tables) > 0 {
		t.Errorf("%v still hold what was announced", tables)
	}
	s.get(t, "/api/v1/announcements/"+withdrawn.digest()).want(t, http.StatusNotFound)
	s.audit(t)
}

func TestOnlyLaterRecordsOfTheSameRunCount(t *testing.T) {
	s, run := newSite(t), evidencetest.NewRun(t, 1)
	key, other := s.publisher(t, "Lab"), s.publisher(t, "Other")
	run.Plan.Users, run.Plan.Context, run.Plan.Cache = []int{1, 2}, []int{1000}, []string{records.Cold}
	first, second := run.Cell(evidencetest.Cold(1, 1000)), run.Cell(evidencetest.Cold(2, 1000))
	near := []string{
		s.announce(t, other, first),
		s.announce(t, key, first, func(a *records.Announcement) { a.RunID = records.NewID() }),
		s.announce(t, key, first, func(a *records.Announcement) { a.Plan.Samples++ }),
		s.announce(t, key, first, func(a *records.Announcement) { a.SetupSHA256 = records.Digest(nil) }),
		s.announce(t, key, first, func(a *records.Announcement) { a.ProtocolSHA256 = records.Digest(nil) }),
	}
	early := resultOf(run.Record(first, "Lab"))
	s.publish(t, key, early)
	late := s.announce(t, key, first)
	correction := s.publish(t, key, early.corrected("system.hardware", `"Another"`))
	// Another machine of the publisher's may submit it.
	after := s.publish(t, s.publisher(t, "Lab"), resultOf(run.Record(second, "Lab")))

	for _, statement := range near {
		s.wantAccounts(t, statement, "missing 0, missing 0")
	}
	s.wantAccounts(t, late, "missing 0, published current 1")
	if s.detail(t, early.digest()).Announcement != nil || s.detail(t, correction.ID).Announcement != nil || s.detail(t, after.ID).Announcement == nil {
		t.Error("only the last record was announced")
	}
	s.get(t, "/records/"+correction.ID).want(t, http.StatusOK, "Not announced")

	page := as[api.Announcements](s.get(t, "/api/v1/announcements?publisher=LAB&limit=4").want(t, http.StatusOK))
	rest := as[api.Announcements](s.get(t, fmt.Sprint("/api/v1/announcements?publisher=lab&after=", *page.Next)).want(t, http.StatusOK))
	if last := rest.Announcements; len(page.Announcements) != 4 || len(last) != 1 || last[0].Statement != late || last[0].Tally.Published != 1 || rest.Next != nil {
		t.Errorf("pages %+v and %+v", page, rest)
	}
}
