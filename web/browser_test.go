package web_test

import (
	"context"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/assaybench/assay/internal/browsertest"
	"github.com/assaybench/assay/records"
)

const (
	phone  = 320
	tablet = 1000 // just wide enough for the list to be a table
	laptop = 1280
)

type tab struct {
	*testing.T
	ctx context.Context
}

func run[T any](b tab, action chromedp.Action[T]) T {
	b.Helper()
	result, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.Fatal(err)
	}
	return result
}

func eval[T any](b tab, script string) T {
	b.Helper()
	return run(b, chromedp.Evaluate[T](script))
}

func (b tab) open(address string) {
	b.Helper()
	run(b, chromedp.Navigate(address))
}

// follow does something that loads another page.
func (b tab) follow(action chromedp.Action[chromedp.Void]) {
	b.Helper()
	run(b, chromedp.WaitEvent(page.LoadEventFired, nil, action))
}

func (b tab) texts(selector string) []string {
	b.Helper()
	return eval[[]string](b, "[...document.querySelectorAll(`"+selector+"`)].map(e => e.innerText)")
}

func (b tab) query() url.Values {
	b.Helper()
	address, err := url.Parse(run(b, chromedp.Location()))
	if err != nil {
		b.Fatal(err)
	}
	return address.Query()
}

func TestInChromium(t *testing.T) {
	pages := states(t)
	pages["crowd"] = crowd(t, 1024, 64)
	site, ctx := serve(t, pages).URL, browsertest.New(t)
	addressOf := func(state string) string { return site + "/records/" + pages[state].Row.SHA256 }
	test := func(name string, body func(tab)) {
		t.Run(name, func(t *testing.T) {
			b := tab{t, ctx}
			run(b, chromedp.EmulateViewport(laptop, 900))
			body(b)
		})
	}

	test("filter by the form and open a record", func(b tab) {
		setup := pages["alone"].Row.Setup
		b.open(site + "/?cursor=old&setup=" + setup)
		run(b, chromedp.SendKeys(chromedp.CSS("[name=q]"), "Other"))
		run(b, chromedp.SetValue(chromedp.CSS("[name=cell_status]"), "failed"))
		b.follow(chromedp.Click(chromedp.CSS(".filters button")))
		if q := b.query(); q.Get("q") != "Other" || q.Get("setup") != setup || q.Has("cursor") {
			b.Errorf("the form sent %v", q)
		}
		if got := b.texts(".records .state"); !slices.Equal(got, []string{"Failed", "Failed"}) {
			b.Errorf("the statuses shown are %q", got)
		}

		b.follow(chromedp.Click(chromedp.CSS(`.chip[aria-label*=Setup]`)))
		if got := b.query().Encode(); got != "cell_status=failed&q=Other" {
			b.Errorf("removing the setup left %s", got)
		}
		b.follow(chromedp.Click(chromedp.CSS(".records a")))
		if got := run(b, chromedp.Location()); got != site+"/records/"+pages["failed"].Row.ID {
			b.Errorf("the first row led to %s", got)
		}
	})

	test("by keyboard", func(b tab) {
		b.open(site + "/?model=Test+model&users=4")
		reach := func(selector string) {
			for range 40 {
				run(b, chromedp.KeyEvent(kb.Tab))
				if eval[bool](b, "document.activeElement.matches('"+selector+":focus-visible')") {
					return
				}
			}
			b.Fatalf("Tab never reached %s", selector)
		}
		reach(".records a")
		b.follow(chromedp.KeyEvent(kb.Enter))
		const visible = "document.querySelector('details .lanes').checkVisibility()"
		reach("summary")
		folded := !eval[bool](b, visible)
		run(b, chromedp.KeyEvent(kb.Enter))
		if !folded || !eval[bool](b, visible) {
			b.Error("Enter did not unfold the first attempt")
		}
	})

	test("a record's fate comes first, and points forward", func(b tab) {
		b.open(addressOf("withdrawn"))
		if got := b.texts(".banner strong"); !slices.Equal(got, []string{"Withdrawn", "Superseded", "Key compromised.", "Evidence taken down"}) {
			b.Errorf("the banners are %q", got)
		}
		if !eval[bool](b, `document.querySelector('#withdrawn').getBoundingClientRect().bottom < document.querySelector('h1').getBoundingClientRect().top`) ||
			!strings.Contains(b.texts("#withdrawn")[0], "Reason: "+hostile[:60]) {
			b.Error("the reason is not above the result")
		}
		b.follow(chromedp.Click(chromedp.CSS("#superseded a")))
		if got := run(b, chromedp.Location()); got != site+"/records/next" {
			b.Errorf("the banner led to %s", got)
		}
	})

	test("the choice of state keeps the filters, and they keep it", func(b tab) {
		b.open(site + "/?users=2")
		b.follow(chromedp.Click(chromedp.CSS(".states a:nth-child(3)")))
		b.follow(chromedp.Click(chromedp.CSS(".filters button")))
		if q := b.query(); q.Get("state") != "withdrawn" || q.Get("users") != "2" || b.texts(".states [aria-current]")[0] != "Withdrawn" {
			b.Errorf("the list is of %v", q)
		}
	})

	test("lanes match the trace", func(b tab) {
		b.open(addressOf("adapted"))
		run(b, chromedp.Click(chromedp.CSS("summary")))
		attempts := pages["adapted"].Checked.Evidence.Attempts
		b.expectLanes("#attempts", attempts[0].Trace, true)
		b.expectLanes("#timeline", attempts[1].Trace, true)
		for _, state := range []string{"alone", "failed", "crowd"} {
			b.open(addressOf(state))
			attempts := pages[state].Checked.Evidence.Attempts
			b.expectLanes("#timeline", attempts[len(attempts)-1].Trace, state != "crowd")
		}
	})

	test("every page is inert and fits", func(b tab) {
		addresses := []string{
			site, serve(b, nil).URL, site + "/records/" + url.PathEscape(hostile),
			site + "/?" + url.Values{"q": {hostile}, "model": {hostile}, "suite": {hostile}, "cursor": {hostile}}.Encode(),
		}
		for state := range pages {
			addresses = append(addresses, addressOf(state))
		}
		console := chromedp.Console(ctx)
		for _, address := range addresses {
			b.open(address)
			if eval[bool](b, `'ran' in window || !!document.querySelector('script, style, [style], #injected')`) {
				b.Errorf("%.100s holds a script, a style or injected markup", address)
			}
			for _, loaded := range eval[[]string](b, `performance.getEntriesByType('resource').map(r => r.name.replace(location.origin, ''))`) {
				if !strings.HasPrefix(loaded, "/static/") {
					b.Errorf("%.100s asked for %s", address, loaded)
				}
			}
			eval[chromedp.Void](b, `document.querySelectorAll('details').forEach(d => d.open = true)`)
			for _, width := range []int64{phone, tablet} {
				run(b, chromedp.EmulateViewport(width, 900))
				if over := eval[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`); over > 0 {
					b.Errorf("%.100s is %d pixels too wide for %d", address, over, width)
				}
			}
		}

		// The first complaint must be this one, which also shows that the policy was in force.
		eval[chromedp.Void](b, `document.body.setAttribute('style', 'color: red'); console.log('done')`)
		var complaints []string
		for message, err := range console {
			if err != nil || message.Text == "done" {
				break
			}
			complaints = append(complaints, message.Text)
		}
		if len(complaints) != 1 || !strings.Contains(complaints[0], "inline style") {
			b.Errorf("the console holds %q", complaints)
		}
	})

	test("hostile text is shown as text", func(b tab) {
		for _, state := range []string{"hostile trace", "hostile report"} {
			b.open(addressOf(state))
			if got := b.texts("h1")[0]; !strings.HasPrefix(got, hostile[:60]) || strings.Contains(b.texts("body")[0], "\u202e") {
				b.Errorf("%s: the heading is %q, or the text can be reversed", state, got)
			}
		}
	})

	test("a phone's list labels its figures and keeps words whole", func(b tab) {
		run(b, chromedp.EmulateViewport(phone, 900))
		b.open(site + "/?users=1")
		if got := eval[string](b, `getComputedStyle(document.querySelector('.records .lead'), '::before').content`); !strings.Contains(got, "One person") {
			b.Errorf("the speed is labelled %s", got)
		}
		if !eval[bool](b, `[...document.querySelectorAll('.badge, .level')].every(e => e.getClientRects().length == 1)`) {
			b.Error("a badge is broken over lines")
		}
	})

	test("text has contrast in light and dark", func(b tab) {
		b.open(site)
		for scheme, dark := range map[string]bool{"light": false, "dark": true} {
			features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
			if _, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
				b.Fatal(err)
			}
			levels := eval[[]float64](b, luminances)
			paper := levels[0]
			if (paper < 0.5) != dark {
				b.Errorf("the %s page has luminance %.2f", scheme, paper)
			}
			for _, ink := range levels[1:] {
				if ratio := (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05); ratio < 4.5 {
					b.Fatalf("%s: some text has contrast %.1f, below WCAG's 4.5", scheme, ratio)
				}
			}
		}
	})
}

// luminances is that of the page, and then of all text in the list.
const luminances = `[getComputedStyle(document.body).backgroundColor,
	...[...document.querySelectorAll('.records *')].map(e => getComputedStyle(e).color)]
	.map(colour => colour.match(/\d+/g).map(c => c / 255).map(c => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
	.map(([r, g, b]) => 0.2126 * r + 0.7152 * g + 0.0722 * b)`

// readCharts reads charts as a person does: where marks fall on the screen, against the axis' labels.
const readCharts = `section => [...document.querySelectorAll(section + ' .wave')].map(wave => {
	const middle = e => { const box = e.getBoundingClientRect(); return box.left + box.width / 2 }
	const ticks = [...wave.querySelectorAll('.axis line[x1]')], label = wave.querySelector('.axis text:last-child').textContent
	const pixel = parseFloat(label) / (label.endsWith('ms') ? 1000 : 1) / (middle(ticks.at(-1)) - middle(ticks[0]))
	const seconds = x => (x - middle(ticks[0])) * pixel
	const strokes = path => !path ? [] : (m => [...path.getAttribute('d').matchAll(/M(\d+) (\d+)h(\d+)/g)].map(([, x, y, length]) =>
		({From: seconds(m.e + m.a * x), To: seconds(m.e + m.a * (+x + +length)), Y: m.f + m.d * y})))(path.getScreenCTM())
	return {
		Pixel: pixel,
		Height: wave.querySelector('.lanes').height.baseVal.value,
		Failures: [...wave.querySelectorAll('.failure')].map(e => seconds(middle(e))),
		Lanes: [...wave.querySelectorAll('.lane')].map(lane =>
			({Wait: strokes(lane.querySelector('.wait'))[0], Tokens: strokes(lane.querySelector('.tokens')), Stalls: strokes(lane.querySelector('.stall'))})),
	}
})`

type stroke struct{ From, To, Y float64 }

type drawnWave struct {
	Pixel, Height float64 // Pixel is in seconds
	Failures      []float64
	Lanes         []struct {
		Wait           stroke
		Tokens, Stalls []stroke
	}
}

// expectLanes holds a section's charts to a trace, within two pixels.
func (b tab) expectLanes(section string, trace *records.Trace, markPerToken bool) {
	b.Helper()
	waves := eval[[]drawnWave](b, "("+readCharts+")('"+section+"')")
	if len(waves) != len(trace.Samples) {
		b.Fatalf("%s of %s has %d charts for %d samples", section, trace.CellID, len(waves), len(trace.Samples))
	}
	for i, wave := range waves {
		sample := trace.Samples[i]
		if len(wave.Lanes) != len(sample.Requests) || wave.Height > 512 {
			b.Fatalf("%s has %d lanes in %.0f pixels", trace.CellID, len(wave.Lanes), wave.Height)
		}
		var failures int
		for user, lane := range wave.Lanes {
			r := sample.Requests[user]
			expect := func(what string, drawn float64, at int64) {
				if want := float64(at-sample.ReleaseMicros) / 1e6; math.Abs(drawn-want) > 2*wave.Pixel {
					b.Fatalf("%s, sample %d, user %d: %s reads %.4f s, and was at %.4f s", trace.CellID, i, user, what, drawn, want)
				}
			}
			if user > 0 && lane.Wait.Y <= wave.Lanes[user-1].Wait.Y {
				b.Fatalf("lane %d is not below the one before", user)
			}
			expect("the start of the wait", lane.Wait.From, r.DueMicros)
			expect("the end of the wait", lane.Wait.To, r.TokenMicros[0])
			expect("the last token", lane.Tokens[len(lane.Tokens)-1].To-wave.Pixel, r.TokenMicros[len(r.TokenMicros)-1])
			if markPerToken {
				if len(lane.Tokens) != len(r.TokenMicros) {
					b.Fatalf("user %d has %d marks for %d tokens", user, len(lane.Tokens), len(r.TokenMicros))
				}
				for j, at := range r.TokenMicros {
					expect("a token", lane.Tokens[j].From, at)
				}
			}

			times, stalls := append(slices.Clone(r.TokenMicros), r.EndMicros), lane.Stalls
			for j := 1; j < len(times); j++ {
				if times[j]-times[j-1] > 250_000 {
					if len(stalls) == 0 {
						b.Fatalf("user %d's stall is not drawn", user)
					}
					expect("the start of a stall", stalls[0].From, times[j-1])
					expect("the end of a stall", stalls[0].To, times[j])
					stalls = stalls[1:]
				}
			}
			if len(stalls) > 0 {
				b.Fatalf("user %d is shown a stall that never was", user)
			}
			if r.Fault != nil {
				if failures++; failures <= len(wave.Failures) {
					expect("the failure", wave.Failures[failures-1], r.EndMicros)
				}
			}
		}
		if failures != len(wave.Failures) {
			b.Errorf("%d failures are marked, of %d", len(wave.Failures), failures)
		}
	}
}
