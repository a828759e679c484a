package audittest

import (
	"html"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func TestAnAnnouncedComparison(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lab, other := s.join("Lab"), s.join("Other")
	suite := evidencetest.NewSuite(t, seeds.Add(1), "compare", "stock", "fork", "unpublished")
	suite.Plan.Context, suite.Plan.Samples = []int{1000}, 1
	cells := suite.Run()
	record := func(arm int, publisher string) file {
		data, artifacts := suite.Record(cells[arm], publisher)
		return file{data, artifacts}
	}
	stock, fork := record(0, "Lab"), record(1, "Lab")
	said := announcement(stock)
	s.act(lab, said)

	// The fork's record brings the baseline's traces, which nobody else can then claim or cite.
	s.publish(lab, fork)
	for _, arm := range []int{0, 2} {
		_, err := s.c.Submit(t.Context(), record(arm, "Other").signed(other))
		wantError(t, err, stock.trace(), `already published by "Lab"`)
	}
	s.publish(lab, stock)

	var listed api.Announcements
	must.OK(t, json.Unmarshal([]byte(s.fetch("/api/v1/announcements")), &listed))
	if tally := *listed.Announcements[0].Tally; tally != (api.Tally{Published: 2, Missing: 1}) {
		t.Errorf("the three arms are accounted for as %+v", tally)
	}
	s.expectPage(fork, "stock, the baseline", stock.trace(), "2 published")
	dir := t.TempDir()
	s.audit(dir)

	_, err := s.admin.TakeDown(t.Context(), []string{records.Digest(standard.SuiteProtocol("compare"))}, "a slip", false)
	wantError(t, err, "part of Assay itself")
	s.takeDown(stock.trace())
	if v, _ := s.reader("").Verify(t.Context(), fork.digest()); v == nil || v.Checked.Level != standard.Unavailable {
		t.Errorf("without its baseline's trace, the fork's record is %+v", v)
	}
	s.expectPage(fork, "Evidence taken down", "can no longer be checked", "Round 1")
	s.audit(dir)
}

// expectPage reads a record's page, and follows its links.
func (s *site) expectPage(f file, texts ...string) {
	s.t.Helper()
	page := s.fetch("/records/" + f.digest())
	for _, text := range texts {
		if !strings.Contains(page, text) {
			s.t.Errorf("the record's page lacks %q", text)
		}
	}
	for _, link := range regexp.MustCompile(`href="(/(?:api/|setups/|experiments/|compare|plans/|publishers/|log)[^"]*)"`).FindAllStringSubmatch(page, -1) {
		s.fetch(html.UnescapeString(link[1]))
	}
}

func (s *site) fetch(path string) string {
	s.t.Helper()
	response, err := http.Get(s.url + path)
	must.OK(s.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		s.t.Errorf("%s gives %s", path, response.Status)
	}
	return string(must.Get(io.ReadAll(response.Body)))
}
