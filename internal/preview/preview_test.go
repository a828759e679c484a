package preview

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"golang.org/x/net/html"

	"github.com/assaybench/assay/examples"
	"github.com/assaybench/assay/internal/browsertest"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/importer"
	"github.com/assaybench/assay/records/runfolder"
)

type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T) folder { return folder{t, t.TempDir()} }

func (f folder) put(data []byte, artifacts records.Artifacts) {
	if err := must.Get(runfolder.Create(f.dir)).Put(must.Get(records.Parse(data)).ID, data, artifacts); err != nil {
		f.Fatal(err)
	}
}

func (f folder) withGrid(model string) folder {
	run := evidencetest.NewRun(f, 1)
	run.Setup.Model.Name = model
	for _, e := range run.Grid(100) {
		f.put(run.Record(e, ""))
	}
	return f
}

func (f folder) withSamples(names ...string) folder {
	for _, name := range names {
		found, source := importer.Read(must.Get(examples.Samples.ReadFile("samples/"+name+".json")), importer.Options{}), records.Artifacts{}
		if found.Source != nil {
			source.Add(found.Source)
		}
		for _, r := range found.Records {
			f.put(r.Record, source)
		}
	}
	return f
}

func (f folder) withForeign(id string, edit func(*records.Record)) folder {
	r := must.Get(records.Parse(must.Get(examples.Samples.ReadFile("samples/olir-record.json"))))
	r.ID = id
	edit(r)
	f.put(must.Get(r.Encode()), nil)
	return f
}

func (f folder) document() *html.Node {
	return must.Get(html.Parse(bytes.NewReader(must.Get(Of(f.Context(), f.dir)))))
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for d := range n.Descendants() {
		if d.Type == html.TextNode {
			text.WriteString(d.Data)
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func ofClass(root *html.Node, class string) []*html.Node {
	return elements(root, func(n *html.Node) bool { return hasClass(n, class) })
}

func TestEveryViewIsReachedAndNoLinkLeavesTheFile(t *testing.T) {
	f := newFolder(t).withGrid("A model").withSamples("olir-record", "three-engines", "speculative-decoding", "batch-load", "engine-tuning")
	document := f.document()
	ids, linked := map[string]bool{}, map[string]bool{}
	for n := range document.Descendants() {
		for _, a := range n.Attr {
			switch {
			case a.Key == "id" && ids[a.Val]:
				t.Errorf("two elements have the id %s", a.Val)
			case a.Key == "id":
				ids[a.Val] = true
			case a.Key == "href" && strings.HasPrefix(a.Val, "#"):
				linked[a.Val[1:]] = true
			case slices.Contains([]string{"href", "src", "action"}, a.Key) && !strings.HasPrefix(a.Val, "data:"):
				t.Errorf("<%s> leads to %s", n.Data, a.Val)
			}
		}
	}
	for id := range linked {
		if !ids[id] {
			t.Errorf("a link leads to #%s, which is not there", id)
		}
	}
	kinds := map[string]int{}
	for _, view := range ofClass(document, "view") {
		id := attribute(view, "id").Val
		kind, _, _ := strings.Cut(id, "-")
		if kinds[kind]++; !linked[id] {
			t.Errorf("nothing leads to %s", id)
		}
	}
	if kinds["record"] != 11+59 || kinds["setup"] != 1+15 || kinds["experiment"] != 4 {
		t.Errorf("the views are %v", kinds)
	}
	if text := textOf(document); strings.Contains(text, "Published by") || strings.Contains(text, "assay verify") {
		t.Error("the preview speaks as if it were published")
	}
}

func TestTheSameRecordsGiveTheSameFile(t *testing.T) {
	a, b := newFolder(t).withGrid("A model"), newFolder(t).withGrid("A model")
	file := must.Get(Of(t.Context(), a.dir))
	if !bytes.Equal(file, must.Get(Of(t.Context(), b.dir))) || bytes.Contains(file, []byte(a.dir)) {
		t.Error("the file depends on where its folder is")
	}
}

func TestALoneExperimentIsOnTheFirstPage(t *testing.T) {
	overview := textOf(ofClass(newFolder(t).withSamples("engine-tuning").document(), "view")[0])
	for _, want := range []string{"none was accepted", "fp8", "int8", "12 records"} {
		if !strings.Contains(overview, want) {
			t.Errorf("no %q in %.1000s", want, overview)
		}
	}
}

func TestHistoryWithinTheFolder(t *testing.T) {
	id := func(digit string) string { return strings.Repeat(digit, 24) }
	for name, c := range map[string]struct {
		supersedes map[string]string
		banners    int
	}{
		"a chain out of order":   {map[string]string{"1": "2", "2": "3", "3": "9"}, 2},
		"a loop keeps its head":  {map[string]string{"1": "2", "2": "1"}, 1},
		"a fork takes the first": {map[string]string{"1": "9", "2": "1", "3": "1"}, 1},
	} {
		f := newFolder(t)
		for own, named := range c.supersedes {
			f.withForeign(id(own), func(r *records.Record) { r.History.Supersedes = []string{id(named)} })
		}
		document := f.document()
		banners := elements(document, func(n *html.Node) bool { return hasClass(n, "banner") && strings.HasPrefix(textOf(n), "Superseded") })
		if rows := strings.Count(textOf(ofClass(document, "view")[0]), "Superseded"); len(banners) != c.banners || rows != c.banners {
			t.Errorf("%s: %d banners, and %d marked rows", name, len(banners), rows)
		}
		for _, banner := range banners {
			if text := textOf(banner); !strings.HasPrefix(text, "Superseded by a newer result, ") {
				t.Errorf("%s: a banner says %q", name, text)
			}
		}
	}
}

func TestAFigureThatItsEvidenceContradictsIsNeverShown(t *testing.T) {
	f := newFolder(t).withGrid("A model")
	path := must.Get(filepath.Glob(filepath.Join(f.dir, "records", "*.json")))[0]
	if err := os.WriteFile(path, bytes.ReplaceAll(must.Get(os.ReadFile(path)), []byte("A model"), []byte("B model")), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Of(t.Context(), f.dir); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

func TestInChromium(t *testing.T) {
	f := newFolder(t).withGrid(browsertest.Hostile).withForeign(strings.Repeat("1", 24), func(r *records.Record) {
		r.SetupID, r.System.Hardware, r.Caveats = &browsertest.Hostile, &browsertest.Hostile, []string{browsertest.Hostile}
	})
	path := filepath.Join(t.TempDir(), "a report.html")
	if err := os.WriteFile(path, must.Get(Of(t.Context(), f.dir)), 0o600); err != nil {
		t.Fatal(err)
	}
	b := browsertest.Tab{T: t, Browser: browsertest.New(t)}
	b.Open((&url.URL{Scheme: "file", Path: path}).String())
	expectView := func(kind, says string) {
		t.Helper()
		shown := browsertest.Eval[[]string](b, `[...document.querySelectorAll('.view')].filter(v => v.checkVisibility()).map(v => v.id)`)
		if len(shown) != 1 || !strings.HasPrefix(shown[0], kind) || !strings.Contains(b.Texts("main")[0], says) {
			t.Fatalf("want one %s that says %q; got %q: %.600s", kind, says, shown, b.Texts("main")[0])
		}
		b.ExpectInert()
		b.ExpectFit()
	}
	click := func(selector string) {
		browsertest.Eval[chromedp.Void](b, "[...document.querySelectorAll('"+selector+"')].find(e => e.checkVisibility()).click()")
	}

	expectView("overview", "1 missing")
	b.ExpectContrast()
	click("h2 a")
	expectView("setup", "Users and prompt length")
	click(".brand")
	b.Reach("#overview .tile.limited")
	browsertest.Run(b, chromedp.KeyEvent(kb.Enter))
	expectView("record", "ran out of memory")
	click(".brand")
	click(".records .notes[title*=setup-incomplete]")
	expectView("record", "setup-incomplete")

	// The file carries its own policy.
	const restyled = `document.body.setAttribute('style', 'display: none'); !document.body.checkVisibility()`
	if browsertest.Eval[bool](b, restyled) {
		t.Error("a style that is not the file's own took effect")
	}
}
