package main

import (
	"testing"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/runfolder"
)

// madeUpSuite adds a run of two arms to a folder, and returns the baseline's record.
func (m *machine) madeUpSuite(dir, suite string) *records.Record {
	s, folder := evidencetest.NewSuite(m.T, runSeeds.Add(1), suite, "stock", "a fork/of it"), must.Get(runfolder.Create(m.path(dir)))
	s.Plan.Users, s.Plan.Context, s.Plan.Samples, s.Plan.OutputTokens = []int{1}, []int{1000}, 2, 8
	var both []*records.Record
	for _, e := range s.Run() {
		data, artifacts := s.Record(e, "")
		r := must.Get(records.Parse(data))
		must.OK(m, folder.Put(r.ID, data, artifacts))
		both = append(both, r)
	}
	return both[0]
}

func publishSuites(t *testing.T, s *site) {
	lab := s.lab(t, "Suites")
	for _, suite := range []string{"compare", "batch", "tune", "rate"} {
		lab.madeUpSuite(suite, suite)
		lab.ok("sign", suite)
		lab.ok("submit", suite)
	}
	s.counts(t, "Suites", 8, 0, 0)

	// Each arm replaces its own cell, and a setup is one arm.
	stock := lab.madeUpSuite("again", "tune")
	lab.says(lab.ok("submit", "again", "--supersedes", *stock.SetupID, "--dry-run"), `1x1000\+8@stock .* supersedes`, `1x1000\+8@a fork/of it has no partner`)
	result := decoded[submitted]([]byte(lab.ok(words("submit again --supersedes tune --json")...)))
	s.counts(t, "Suites", 8, 2, 0)
	ids, superseded := map[string]string{}, s.rows(t, "Suites", "superseded")
	for _, r := range result.Records {
		if ids[r.Cell] = r.ID; len(r.Supersedes) != 1 || superseded[r.Supersedes[0]].Cell != r.Cell || superseded[r.Supersedes[0]].Suite != "tune" {
			t.Fatalf("%+v replaced %+v", r, superseded)
		}
	}

	// A candidate's record carries its baseline's evidence, and outlives that record.
	fork := ids["1x1000+8@a fork/of it"]
	lab.ok("withdraw", ids["1x1000+8@stock"], "--reason", "Throttled")
	lab.fails(2, []string{"correct", fork, "--set", "quality[0].passed=true", "--reason", "It should have"}, "cannot be corrected")
	lab.ok("correct", fork, "--set", "system.hardware=Another machine", "--reason", "Mislabelled")
	s.counts(t, "Suites", 7, 3, 1)
	stranger := s.courier(t)
	stranger.ok("get", superseded[result.Records[0].Supersedes[0]].ID, "--server", s.url, "--out", "old.zip")
	stranger.ok("get", s.rows(t, "Suites", "superseded")[fork].Successor, "--server", s.url, "--out", "corrected.zip")
	for _, zip := range []string{"old.zip", "corrected.zip"} {
		stranger.says(stranger.ok("verify", zip), "verified .* recomputed")
	}
}
