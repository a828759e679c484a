package server

import (
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/assaybench/assay/internal/browsertest"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/importer"
	"github.com/assaybench/assay/records/signing"
)

// publishExperiment imports one of the samples, and returns the address of its page.
func (s *site) publishExperiment(t *testing.T, key *signing.Key, file string) (path string) {
	found, source := importer.Read(must.Get(os.ReadFile("../examples/samples/"+file)), importer.Options{}), records.Artifacts{}
	source.Add(found.Source)
	for _, r := range found.Records {
		s.publish(t, key, resultOf(r.Record, source))
	}
	return "/experiments/" + must.Get(records.Parse(found.Records[0].Record)).Experiment().ID
}

// twoBuilds are the records of a comparison in which the fork is 12% faster, and answers differently from token 10.
func twoBuilds(t *testing.T, publisher string) (stock, fork result) {
	run := evidencetest.NewSuite(t, 1, records.SuiteCompare, "stock", "fork")
	run.Plan.Context, run.Setups[1].Engine.Version, run.Setups[1].Engine.Name = []int{512}, "2", "Forked engine"
	run.Arms[0].Noise, run.Arms[1] = 0.001, evidencetest.Arm{DecodeTPS: 56, PrefillTPS: 5000, Noise: 0.001, DivergeAt: 10}
	cells := run.Run()
	return resultOf(run.Record(cells[0], publisher)), resultOf(run.Record(cells[1], publisher))
}

func TestComparingInChromium(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	stock, fork := twoBuilds(t, "Lab")
	s.publish(t, key, stock)
	s.publish(t, key, fork)
	test := browsertest.Subtests(t)
	shows := func(b browsertest.Tab, selector string, texts ...string) {
		b.Helper()
		wantText(b.T, strings.Join(b.Texts(selector), "\n"), texts...)
	}

	test("tick two setups by keyboard, and swap them", func(b browsertest.Tab) {
		b.Open(s.url + "/compare")
		for _, r := range []result{fork, stock} { // the newest is first
			b.Reach(`[value="` + *r.parsed().SetupID + `"]`)
			browsertest.Run(b, chromedp.KeyEvent(" "))
		}
		b.Reach(".picks button")
		b.Follow(chromedp.KeyEvent(kb.Enter))
		shows(b, ".verdict", "11% slower, different output from token 10")
		b.Click(".sides li + li .actions a")
		shows(b, ".verdict", "12% faster, different output from token 10")
		shows(b, ".parting mark", " w10 w11", " x10 x11")
		shows(b, ".differences tbody tr", "engine\tTest engine\tForked engine", "engine version\t1\t2")
		b.ExpectContrast()
		b.ExpectFit()
	})

	// The figures are those of the files' own summaries.
	for file, want := range map[string]map[string][]string{
		"three-engines.json": {
			".headline": {"PXA 4.0.1 caf43bd939 decodes 20% to 22% faster", "but not on Qwen3.5-9B", "The outputs differ in 2 of 6 workloads, only on Qwen3.5-9B", "as reported"},
			".family":   {"Qwen3.5-0.8B Q8_0\nQwen3.5-9B Q4_K_M"}, ".checks": {"negation", "recovery", "3 of 3"},
		},
		"speculative-decoding.json": {
			".headline": {"decoding is 0.3% to 18% faster, yet the whole request takes longer in 3 of 8 cases", "changes the output in 4 of 8"},
			".lines":    {"Drafts accepted", "91%"}, ".checks": {"retrieval"},
		},
		"engine-tuning.json": {
			".headline":            {"decodes 29% to 36% faster than “official”, though noise is not ruled out", "Of 2 candidates, none was accepted"},
			".candidates tbody tr": {"fp8\t84.4\t19%\t10\tRejected", "int8\t64.6\t100%\t64\tRejected"},
		},
		"batch-load.json": {".headline": {"2,654 tokens a second", "47 of 630 requests failed"}, ".remarks": {"ttft-equals-latency"}},
	} {
		path := s.publishExperiment(t, key, file)
		test(file, func(b browsertest.Tab) {
			b.Open(s.url + "/compare")
			b.Click(`a[href="` + path + `"]`)
			for selector, texts := range want {
				shows(b, selector, texts...)
			}
			b.ExpectContrast()
			b.ExpectFit()
			b.Click(".lines tbody a")
			if !strings.HasPrefix(b.Address().Path, "/records/") || len(b.Texts(".empty")) > 0 {
				b.Errorf("a line led to %s", b.Address())
			}
		})
	}
}

func TestComparePageSaysWhatItCannotShow(t *testing.T) {
	s := newSite(t)
	s.get(t, "/compare").want(t, http.StatusOK, "no records yet")
	key := s.publisher(t, "Lab")
	stock, fork := twoBuilds(t, "Lab")
	a, b, unlike := s.publish(t, key, stock), s.publish(t, key, fork), s.publish(t, key, sample())

	if page := s.get(t, "/compare?a="+a.ID+"&b="+unlike.ID).want(t, http.StatusOK, "no ratio is given", "users: 1 and 32").body; strings.Contains(string(page), "%</span>") {
		t.Error("unlike records have a ratio")
	}
	s.get(t, "/compare?a="+a.ID).want(t, http.StatusOK, `value="`+b.ID+`"`)
	s.get(t, "/compare?a="+a.ID+"&q="+s.url+"/records/"+b.ID).want(t, http.StatusOK, "12% faster", "assay compare "+a.ID+" "+b.ID+" --server "+s.url)
	s.get(t, "/compare?q=nothing+like+it").want(t, http.StatusOK, "Try fewer words")
	s.get(t, "/compare?"+strings.Join(slices.Repeat([]string{"id=" + a.ID}, 8), "&")).want(t, http.StatusOK, "the last 2 are left out")
	s.get(t, "/compare?id="+a.ID+"&id=nope&id="+b.ID).want(t, http.StatusNotFound, "no record or current setup", "12% faster")
	s.get(t, "/compare?ids="+a.ID).want(t, http.StatusBadRequest, "ids")
	s.get(t, "/experiments/nope").want(t, http.StatusNotFound, "no current record")

	s.act(t, key, withdrawal(b.SHA256)).want(t, http.StatusCreated)
	s.get(t, "/compare?a="+a.ID+"&b="+b.ID).want(t, http.StatusOK, ">withdrawn<")
	s.takeDown(t, unlike.SHA256)
	s.get(t, "/compare?a="+a.ID+"&b="+unlike.ID).want(t, http.StatusGone, "has been taken down")
}

func TestAnExperimentIsItsMeasurersAlone(t *testing.T) {
	s := newSite(t)
	stock, fork := twoBuilds(t, "Lab")
	id, setup := stock.parsed().Experiment().ID, stock.parsed().SetupID
	s.publish(t, s.publisher(t, "Early"), sample().edited(func(r *records.Record) {
		r.SetupID, r.Scenario = setup, stock.parsed().Scenario
	}))
	key := s.publisher(t, "Lab")
	s.publish(t, key, stock)
	s.publish(t, key, fork)

	for path, texts := range map[string][]string{
		"/experiments/" + id: {"“fork” decodes 12% faster than “stock”", "?publisher=Early"},
		"/compare?a=" + *setup + "&b=" + *fork.parsed().SetupID: {"12% faster"},
	} {
		if page, _, _ := strings.Cut(string(s.get(t, path).want(t, http.StatusOK, texts...).body), "Add another"); strings.Contains(page, "GB10") {
			t.Errorf("%s shows another publisher's record", path)
		}
	}
	s.get(t, "/experiments/"+id+"?publisher=Early").want(t, http.StatusOK, "GB10")

	// A setup stays its publisher's on the way to a comparison and back.
	theirs := "/setups/" + *setup + "?submitted_by=Early"
	s.get(t, theirs).want(t, http.StatusOK, `href="/compare?id=`+*setup+`%40Early"`)
	for _, query := range []string{"id=" + *setup + "%40Early", "q=" + url.QueryEscape(s.url+theirs)} {
		s.get(t, "/compare?"+query).want(t, http.StatusOK, `href="`+theirs+`"`)
	}
}
