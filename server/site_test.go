package server

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/browsertest"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// markup tries to leave text, an attribute, a path and a feed.
const markup = `"'/></title>]]><img id=injected src=x>&amp; 100%?#`

// A chronicle is a site where everything has happened once, in this order.
type chronicle struct {
	*site
	plan                                                      string
	superseded, correction, withdrawn, limited, reported, odd api.Receipt
	removed                                                   api.Receipt
}

func newChronicle(t *testing.T) chronicle {
	c, run, cold := chronicle{site: newSite(t)}, evidencetest.NewRun(t, 1), evidencetest.Cold
	lab, other := c.publisher(t, "Lab"), c.publisher(t, markup)
	run.Plan.Users, run.Plan.Context, run.Plan.Cache, run.Plan.Adapt = []int{1, 2, 4, 8}, []int{1000}, []string{records.Cold}, false
	limit := run.Cell(cold(4, 1000), evidencetest.OneSlot, evidencetest.OneSlot)
	c.plan = c.announce(t, lab, limit, func(a *records.Announcement) { a.Model = markup })

	first := resultOf(run.Record(run.Cell(cold(2, 1000)), "Lab"))
	c.superseded, c.correction = c.publish(t, lab, first), c.publish(t, lab, first.corrected("system.hardware", `"The right machine"`))
	c.withdrawn = c.publish(t, lab, resultOf(run.Record(run.Cell(cold(1, 1000)), "Lab")))
	c.act(t, lab, &records.Withdrawal{Records: []string{c.withdrawn.SHA256}, Reason: markup}).want(t, http.StatusCreated)
	c.limited, c.reported = c.publish(t, lab, resultOf(run.Record(limit, "Lab"))), c.publish(t, lab, sample())

	run = evidencetest.NewRun(t, 2)
	run.Setup.Model.Name, run.Setup.Machine.Hardware = markup+"\x00\u202e", markup+strings.Repeat("W", 200)
	c.odd = c.publish(t, other, resultOf(run.Record(run.Cell(cold(2, 1000)), markup)))
	c.removed = c.publish(t, other, foreign("removed", "A secret"))
	c.takeDown(t, c.removed.SHA256)
	return c
}

type feedLinks []struct {
	Href string `xml:"href,attr"`
}

type feedRead struct {
	XMLName xml.Name  `xml:"http://www.w3.org/2005/Atom feed"`
	ID      string    `xml:"id"`
	Updated time.Time `xml:"updated"`
	Links   feedLinks `xml:"link"`
	Entries []struct {
		ID       string    `xml:"id"`
		Updated  time.Time `xml:"updated"`
		Author   string    `xml:"author>name"`
		Summary  string    `xml:"summary"`
		Links    feedLinks `xml:"link"`
		Category struct {
			Term string `xml:"term,attr"`
		} `xml:"category"`
	} `xml:"entry"`
	Whole string `xml:",innerxml"`
}

func (s *site) feed(t *testing.T, address string) (feed feedRead, happened []string) {
	t.Helper()
	r := s.get(t, strings.TrimPrefix(address, s.url)).want(t, http.StatusOK)
	wantText(t, r.header.Get("Content-Type"), "application/atom+xml")
	must.OK(t, xml.Unmarshal(r.body, &feed))
	for _, e := range feed.Entries {
		if !strings.HasPrefix(e.ID, "urn:uuid:") || e.Updated.IsZero() || e.Updated.After(feed.Updated) || e.Author == "" {
			t.Errorf("an entry lacks what Atom requires: %+v", e)
		}
		happened = append(happened, e.Category.Term+" "+strings.TrimPrefix(e.Links[0].Href, s.url+"/records/"))
	}
	return feed, happened
}

func TestTheSiteTellsWhatHappened(t *testing.T) {
	c := newChronicle(t)

	t.Run("feed", func(t *testing.T) {
		feed, got := c.feed(t, "/feed.atom")
		want := []string{
			"taken-down " + c.removed.SHA256, "new " + c.removed.SHA256, "new " + c.odd.ID, "new " + c.reported.SHA256, "new " + c.limited.ID,
			"withdrawn " + c.withdrawn.ID, "new " + c.withdrawn.ID, "corrected " + c.correction.ID, "new " + c.superseded.ID,
		}
		if !slices.Equal(got, want) {
			t.Fatalf("\n got %q\nwant %q", got, want)
		}
		for i, text := range map[int]string{0: "It held a token.", 2: "tok/s for one person", 3: "as reported", 4: "Limited", 5: markup, 6: "since been withdrawn"} {
			wantText(t, feed.Entries[i].Summary, text)
		}
		if text := feed.Whole; strings.Contains(text, "A secret") || strings.Contains(feed.Entries[6].Summary, "tok/s") {
			t.Errorf("the feed repeats what was taken down or withdrawn: %s", text)
		}
		own, got := c.feed(t, "/feed.atom?publisher=lab")
		if !slices.Equal(got, want[3:]) || own.ID == feed.ID || own.Entries[0].ID != feed.Entries[3].ID {
			t.Errorf("the publisher's feed is %s", own.Whole)
		}
		c.get(t, "/feed.atom?publisher=nobody").want(t, http.StatusNotFound, "/publishers")
	})

	b := browsertest.Subtests(t)
	wantTexts := func(b browsertest.Tab, selector string, texts ...string) {
		b.Helper()
		wantText(b.T, strings.Join(strings.Fields(strings.Join(b.Texts(selector), " | ")), " "), texts...)
	}

	b("a buyer asks by keyboard, prices it and opens the record", func(b browsertest.Tab) {
		b.Open(c.url + "/capacity")
		wantTexts(b, "#examples a", "Can 32 people get 15 tok/s on 4,000-token prompts?")
		b.Reach("[name=users]")
		b.Follow(chromedp.KeyEvent("32\t4k\t15" + kb.Enter))
		wantTexts(b, "#answer .headline", "no setup is known to meet it; 1 misses")
		wantTexts(b, "#misses .judged", "11 of 32 reached 15 tok/s.", "Reported")
		wantTexts(b, "#plan pre", "--users 32 --context 4000 --cache cold --gate min_decode_tps=15")
		if drawn := browsertest.Eval[float64](b, `(p => p.querySelector('.met').getBBox().width / p.querySelector('.all').getBBox().width)(document.querySelector('#misses .people'))`); drawn != 11.0/32 {
			b.Errorf("%v of the people are drawn as served", drawn)
		}

		b.Reach(".load-form summary")
		b.Follow(chromedp.KeyEvent(kb.Enter + "\tcheap" + kb.Enter))
		wantTexts(b, "[role=alert]", `“Rent for an hour” is "cheap"`)
		b.Reach("[name=machine_per_hour]")
		b.Follow(chromedp.KeyEvent("2" + kb.Enter))
		wantTexts(b, "#misses .cost", "A million output tokens cost at least", "No price was given for electricity")
		b.Click("#misses a.record")
		if got := b.Address().Path; got != "/records/"+c.reported.SHA256 {
			b.Errorf("the answer led to %s", got)
		}
	})

	b("a reader goes from the log to a publisher and its plan", func(b browsertest.Tab) {
		b.Open(c.url + "/log")
		wantTexts(b, "#entries .event", "Taken down | New record | New record | New record | New record | Withdrawn | New record | Corrected | New record | Plan announced | Key enrolled | Key enrolled")
		wantTexts(b, "#entries .subject", "Reason: "+markup, "Reason: It held a token.", "Since superseded")
		if got, want := b.Texts("#checkpoint pre")[0], string(c.get(b.T, "/log/checkpoint").body); got != want {
			b.Errorf("the checkpoint is shown as %q, and is %q", got, want)
		}
		b.Click("#entry-1 .by a")
		wantTexts(b, "h1", markup)
		b.Click(".crumbs a")
		wantTexts(b, "tbody tr:first-child td", "3 | 2 | 1 | 1 | 1 |")
		b.Click("tbody a")
		wantTexts(b, ".headline", "3 current records, 2 of them recomputed")
		b.Click("#plans tbody a")
		wantTexts(b, ".headline", "Of 4 announced cells, 1 has no record")
		wantTexts(b, "#cells tbody td:nth-child(2)", "Published | Published | Limited users queued | Missing")
		wantTexts(b, "#cells .since", "Withdrawn | Later record "+c.correction.ID[:12])
	})

	b("a badge follows its record's fate", func(b browsertest.Tab) {
		for id, want := range map[string]string{
			c.superseded.ID: "superseded", c.withdrawn.ID: "withdrawn", c.removed.ID: "taken down",
			c.limited.ID:    "limited · 4 users × 1,000 tokens · recomputed",
			c.correction.ID: fmt.Sprintf("%.1f tok/s per person · 2 users × 1,000 tokens · recomputed", *c.detail(b.T, c.correction.ID).DecodeTPS),
			c.reported.ID:   "9.77 tok/s per person · 32 users × 4,000 tokens · reported",
		} {
			address := "/records/" + id + "/badge.svg"
			b.Open(c.url + address)
			if got, cache := b.Texts("text"), c.get(b.T, address).header.Get("Cache-Control"); !slices.Equal(got, []string{"assay", want}) || cache != cacheChecked {
				b.Errorf("the badge reads %q, and may be cached as %q; want %q", got, cache, want)
			}
		}
	})

	b("another XML parser finds only Atom in the feed", func(b browsertest.Tab) {
		b.Open(c.url + "/plans")
		parse := fmt.Sprintf(`[...new Set([...new DOMParser().parseFromString(%q, 'application/xml').querySelectorAll('*')].map(e => e.localName))].sort().join(' ')`, c.get(b.T, "/feed.atom").body)
		if got := browsertest.Eval[string](b, parse); got != "author category entry feed id link name subtitle summary title updated" {
			b.Errorf("its elements are %s", got)
		}
	})

	b("every finding has its place in the standard", func(b browsertest.Tab) {
		b.Open(c.url + "/standard")
		for _, kind := range append(standard.FindingKinds(), standard.FindingKind{Code: "key-compromised"}, standard.FindingKind{Code: "evidence-unavailable"}) {
			if len(b.Texts("#"+kind.Code+" + dd")) != 1 {
				b.Errorf("%s is not explained", kind.Code)
			}
		}
	})

	b("every page is inert, fits and can be read", func(b browsertest.Tab) {
		odd := url.QueryEscape(markup)
		for _, address := range []string{
			"/capacity?users=2&context=1000&min_tps=15&max_ttft=2&machine_per_hour=1", "/capacity?users=64&context=1k&model=" + odd + "&q=" + odd, "/capacity?users=" + odd + "&context=1",
			"/publishers", "/publishers/Lab", "/publishers/" + url.PathEscape(markup), "/plans", "/plans/" + c.plan, "/log", "/standard",
		} {
			b.Open(c.url + address)
			if len(b.Texts("script, style, [style], #injected")) > 0 || len(b.Texts("header [aria-current]")) != 1 || strings.Contains(b.Texts("body")[0], "\u202e") {
				b.Errorf("%s holds a publisher's markup, or is an error", address)
			}
			b.ExpectFit()
			b.ExpectContrast()
		}
	})

	t.Run("a plan that is taken down keeps only its place", func(t *testing.T) {
		c.takeDown(t, c.plan)
		c.get(t, "/plans/"+c.plan).want(t, http.StatusGone, "It held a token.")
		for _, address := range []string{"/plans", "/publishers/Lab"} {
			if page := c.get(t, address).want(t, http.StatusOK, "Taken down").body; bytes.Contains(page, []byte("injected")) {
				t.Errorf("%s still shows it", address)
			}
		}
	})
}

func TestAnEmptySiteSaysWhatToDo(t *testing.T) {
	s := newSite(t)
	for address, text := range map[string]string{
		"/capacity": "no capacity records yet", "/capacity?users=2&context=1k": "assay run", "/publishers": "assay admin invite", "/plans": "--announce", "/log": "Nothing has happened yet",
	} {
		s.get(t, address).want(t, http.StatusOK, text)
	}
	if feed, _ := s.feed(t, "/feed.atom"); feed.Updated.IsZero() || len(feed.Entries) > 0 {
		t.Errorf("the feed is %s", feed.Whole)
	}
	for _, address := range []string{"/publishers/nobody", "/publishers/%00%ff", "/plans/none", "/records/none/badge.svg"} {
		s.get(t, address).want(t, http.StatusNotFound)
	}
	s.get(t, "/log?before=-1").want(t, http.StatusBadRequest, "before")
}

func TestACopiersWithdrawalIsNoNews(t *testing.T) {
	s, record := newSite(t), foreign("one", "Lab")
	copier := s.publisher(t, "Copier")
	s.publish(t, copier, record)
	s.act(t, copier, withdrawal(record.digest())).want(t, http.StatusCreated)
	key := s.publisher(t, "Lab")
	s.get(t, "/publishers/Lab").want(t, http.StatusOK, "published nothing yet")
	s.publish(t, key, record)
	if _, got := s.feed(t, "/feed.atom"); !slices.Equal(got, []string{"new " + record.digest()}) {
		t.Errorf("the feed has %q", got)
	}
	s.get(t, "/log").want(t, http.StatusOK, "A copy. The record stands")
}

func TestFeedAndLogPageBackToTheStart(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	var digests []string
	for i := range entriesListed/2 + 1 {
		digests = append(digests, s.publish(t, key, foreign(fmt.Sprint("r", i), "Lab")).SHA256)
	}
	s.act(t, key, withdrawal(digests...)).want(t, http.StatusCreated)

	ids := map[string]bool{}
	for next := "/feed.atom?publisher=Lab"; next != ""; {
		feed, _ := s.feed(t, next)
		for _, e := range feed.Entries {
			if ids[e.ID] {
				t.Fatalf("%s came twice", e.ID)
			}
			ids[e.ID] = true
		}
		if next = ""; len(feed.Links) > 2 {
			next = feed.Links[2].Href
		}
	}
	if len(ids) != 2*len(digests) {
		t.Errorf("the feed's pages have %d entries, of %d", len(ids), 2*len(digests))
	}
	s.get(t, "/log").want(t, http.StatusOK, `id="entry-102"`, `id="entry-3"`, `rel="next" href="/log?before=3#entries"`)
	s.get(t, "/log?before=3").want(t, http.StatusOK, `id="entry-2"`, `id="entry-0"`, `rel="prev" href="/log?before=103#entries"`)
}
