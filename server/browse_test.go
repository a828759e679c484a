package server

import (
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/browsertest"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// A showcase is a site with grids of two versions of an engine, the foreign sample, an experiment, and a hostile publisher's record.
type showcase struct {
	*site
	newer, hostile string // addresses of setups
}

func newShowcase(t *testing.T) showcase {
	s := showcase{site: newSite(t)}
	key := s.publisher(t, "Lab")
	s.publish(t, key, sample())
	for i, version := range []string{"b999", "b1000"} {
		run := evidencetest.NewRun(t, uint64(i))
		run.Setup.Engine.Version, run.Setup.Machine.Hardware = version, []string{"rtx4090", "NVIDIA GeForce RTX 4090"}[i]
		for _, e := range run.Grid(float64(100 + 10*i)) {
			r := resultOf(run.Record(e, "Lab"))
			s.publish(t, key, r)
			s.newer = "/setups/" + *r.parsed().SetupID
		}
	}
	suite := evidencetest.NewSuite(t, 3, records.SuiteCompare, "stock", "fork")
	suite.Plan.Context, suite.Arms[1].DivergeAt = []int{512}, 10
	for _, e := range suite.Run() {
		s.publish(t, key, resultOf(suite.Record(e, "Lab")))
	}

	text := browsertest.Hostile
	odd := sample().edited(func(r *records.Record) {
		r.ID, r.SetupID, r.Publisher.Name = "odd", new(text[:120]), &text
		r.Model.PublisherRepo, r.Model.WeightsDtype, r.Engine.Name, r.Engine.Version, r.System.Hardware = &text, &text, &text, &text, &text
		r.Workload.Cache, r.Methodology.Revision, r.AdaptiveCell.CellID = &text, &text, text
	})
	s.publish(t, s.publisher(t, text[:60]), odd)
	s.hostile = "/setups/" + url.PathEscape(text[:120])
	return s
}

func TestBrowsing(t *testing.T) {
	s := newShowcase(t)
	t.Run("no link is dead", func(t *testing.T) { s.crawl(t) })
	t.Run("a link that another site has tagged still opens", func(t *testing.T) {
		s.get(t, "/?utm_source=news&cache=warm&fbclid=x").want(t, http.StatusOK, "<h2>10 records")
		s.get(t, "/?cash=warm").want(t, http.StatusBadRequest, "cash")
		s.get(t, "/api/v1/records?utm_source=news").want(t, http.StatusBadRequest, "utm_source")
	})

	test := browsertest.Subtests(t)
	want := func(b browsertest.Tab, selector, text string) {
		b.Helper()
		if got := strings.Join(strings.Fields(strings.Join(b.Texts(selector), " | ")), " "); got != text {
			b.Errorf("%s of %s:\n got %.600s\nwant %s", selector, b.Address(), got, text)
		}
	}

	test("a buyer narrows, ranks and pages with scripts off", func(b browsertest.Tab) {
		allowScripts := func(allow bool) {
			must.Get(chromedp.Call(b.Browser, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !allow}))
		}
		allowScripts(false)
		defer allowScripts(true)
		b.Open(s.url + "/?limit=3")
		want(b, "#results h2", "26 records")
		want(b, ".by-hardware li:first-child", "NVIDIA RTX 4090 22 records") // in two spellings
		b.Click(".by-hardware a")
		b.Click(`.by-cache a[href*="cache=cold"]`)
		want(b, ".by-cache li", "cold 12 records | warm 10 records")
		b.Click(`.records thead a[href*="sort=-decode"]`)
		want(b, ".records .lead", "110 | 110 | 100")
		b.Click("[rel=next]")
		want(b, ".records .lead", "100 | 80.0 | 72.7")

		// The address is all the state that there is.
		address := b.Address()
		b.Open(s.url)
		b.Open(address.String())
		want(b, ".records .lead", "100 | 80.0 | 72.7")
		b.Click(`.chip[aria-label*="Cache"]`)
		want(b, "#results h2", "22 records")
		b.Click(".records .open")
		wantText(b.T, b.Texts(".headline")[0], "110 tokens a second")
	})

	test("a search by keyboard finds something or says what to do", func(b browsertest.Tab) {
		b.Open(s.url + "/?cache=warm")
		b.Reach("[name=q]")
		b.Follow(chromedp.KeyEvent("B1000" + kb.Enter))
		want(b, "#results h2", "5 records")
		b.Open(s.url + "/?q=no+such+thing")
		want(b, ".empty h2", "No record matches")
	})

	test("unlike records share no ranking or chart", func(b browsertest.Tab) {
		b.Open(s.url + "/?sort=-decode")
		rankings := browsertest.Eval[[][]string](b, `[...document.querySelectorAll('.records tbody:has(.ranking .level)')].map(
			group => [...new Set([...group.querySelectorAll('.level')].map(e => e.textContent))].concat('' + (group.rows.length - 1)))`)
		if want := [][]string{{"Recomputed", "16"}, {"Recomputed", "2"}, {"Reported", "2"}}; !slices.EqualFunc(rankings, want, slices.Equal) {
			b.Errorf("the rankings have %q", rankings)
		}
		want(b, "#chart .kinds .level", "Recomputed | Reported")

		browsertest.Run(b, chromedp.Focus(chromedp.CSS(".keys a")))
		if lit := browsertest.Eval[int](b, `[...document.querySelectorAll('.spot')].filter(e => getComputedStyle(e.parentNode).opacity == 1).length`); lit != 8 {
			b.Errorf("the legend picks out %d points of a setup's 8", lit)
		}

		b.Open(s.url + "/?sort=-decode&limit=5")
		b.Click(`#results .kinds a:last-child`)
		want(b, ".records .source .level", "Reported | Reported")
		want(b, ".records .finding.warning", "Warning: power-window-mismatch | Warning: power-window-mismatch")
		want(b, ".records .doubted", "6.1M (in doubt) | 6.1M (in doubt)")
	})

	test("a point lies at its figures and opens its record", func(b browsertest.Tab) {
		b.Open(s.url + "/?q=b1000")
		b.Click(`#chart .tabs a[href*="energy"]`)
		want(b, "#chart .xy-x", "Tokens for each kWh →")
		points := browsertest.Eval[map[string]struct{ X, Y float64 }](b, readScatter)
		for id, point := range points {
			figures := as[api.Detail](s.get(b.T, "/api/v1/records/"+id)).Figures
			if math.Abs(point.X/figures["energy"].Value-1) > 0.02 || math.Abs(point.Y/figures["decode"].Value-1) > 0.02 {
				b.Errorf("%s is drawn at %v, and has %v", id, point, figures)
			}
		}
		if len(points) != 8 {
			b.Fatalf("there are %d points", len(points))
		}
		for _, skip := range []string{"#main", "#matches"} {
			b.Reach(`.skip[href="` + skip + `"]`)
			browsertest.Run(b, chromedp.KeyEvent(kb.Enter))
		}
		b.Reach("a.spot")
		b.Follow(chromedp.KeyEvent(kb.Enter))
		if _, drawn := points[strings.TrimPrefix(b.Address().Path, "/records/")]; !drawn {
			b.Errorf("a point led to %s", b.Address())
		}
	})

	test("a setup shows every status, cold beside warm, and its versions", func(b browsertest.Tab) {
		b.Open(s.url + "/?q=b1000")
		b.Click(".records .what small a")
		want(b, ".coverage li", "8 measured | 1 limited | 1 not run | 1 failed | 1 missing | Its plan is not complete.")
		want(b, ".tiles td:nth-child(2) b", "110 | 80.0 | 58.7 | 110 | 80.0 | 58.7")
		want(b, ".tile:not(.measured)", "Limited out of memory | Not run out of memory at 4 × 4,000 | Failed the engine refused a request | Missing no result")
		if !browsertest.Eval[bool](b, `(([cold, warm]) => cold.top == warm.top && cold.right < warm.left)([...document.querySelectorAll('.tiles')].map(e => e.getBoundingClientRect()))`) {
			b.Error("cold is not beside warm")
		}
		want(b, ".curves h2", "As users are added | As prompts grow")
		want(b, "#versions tbody :is(th, td:nth-child(2))", "b999 | 100 | b1000 | 110 +10.0%")
		b.Click("#versions .online")
		wantText(b.T, b.Texts("main")[0], "10% faster")
		b.Open(s.url + s.newer)
		b.Click(".tile.limited")
		wantText(b.T, b.Texts(".headline")[0], "ran out of memory")
	})

	test("a phone folds the filters away, and compares ticked records", func(b browsertest.Tab) {
		b.Resize(browsertest.Phone)
		b.Open(s.url)
		if browsertest.Eval[bool](b, `document.querySelector('.by-model').checkVisibility()`) {
			b.Error("the filters come before the results")
		}
		browsertest.Run(b, chromedp.Click(chromedp.CSS(".drawer > summary")))
		b.Click(`.by-context a[href*="512"]`)
		for _, row := range []string{"first", "last"} {
			browsertest.Run(b, chromedp.Click(chromedp.CSS(".records tr:"+row+"-child input")))
		}
		b.Click(".chosen button")
		wantText(b.T, b.Texts("main")[0], "from token 10")
	})

	test("hostile text stays text, and pages fit and can be read", func(b browsertest.Tab) {
		for i, address := range []string{"/?sort=-decode", s.newer, s.hostile, "/?evidence=reported&chart=throughput", "/?model=" + url.QueryEscape(browsertest.Hostile[:200])} {
			b.Open(s.url + address)
			b.ExpectInert()
			if b.ExpectFit(); i < 3 {
				b.ExpectContrast()
			}
			if address != s.newer {
				wantText(b.T, b.Texts("main")[0], browsertest.Hostile[:60])
			}
		}
	})
}

// readScatter reads each point's figures from the screen, against the first and last labels of the axes.
const readScatter = `(() => {
	const middle = (e, axis) => (box => axis == 'x' ? box.left + box.width / 2 : box.top + box.height / 2)(e.getBoundingClientRect())
	const value = label => parseFloat(label.textContent) * ({k: 1e3, M: 1e6}[label.textContent.at(-1)] ?? 1)
	const scale = axis => {
		const lines = [...document.querySelectorAll('#chart .grid[' + axis + '1]')], [from, to] = [lines[0], lines.at(-1)].map(line => [middle(line, axis), value(line.nextSibling)])
		return e => from[1] + (middle(e, axis) - from[0]) / (to[0] - from[0]) * (to[1] - from[1])
	}
	return Object.fromEntries([...document.querySelectorAll('#chart a.spot')].map(a =>
		[a.getAttribute('href').split('/').pop(), {X: scale('x')(a.querySelector('circle')), Y: scale('y')(a.querySelector('circle'))}]))
})()`
