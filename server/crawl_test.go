package server

import (
	"bytes"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/assaybench/assay/internal/must"
)

var hexRun = regexp.MustCompile(`[0-9a-f]{16,}`)

// crawl follows links from the first page: a few of each form, since lists have no end of them.
func (s *site) crawl(t *testing.T) {
	type link struct {
		to   *url.URL
		from string
	}
	const eachForm = 4
	queue, followed, anchors := []link{{must.Get(url.Parse(s.url + "/")), "the start"}}, map[string]int{}, map[string]map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		to, from := queue[0].to, queue[0].from
		address, form := to.RequestURI(), hexRun.ReplaceAllString(to.Path, "ID")
		if names := slices.Sorted(maps.Keys(to.Query())); to.Path != "/" || len(names) < 2 {
			form += "?" + strings.Join(names, "&")
		}
		if "http://"+to.Host != s.url {
			t.Errorf("%s leads outside, to %s", from, to)
			continue
		}
		if anchors[address] == nil {
			if followed[form+to.Fragment]++; followed[form+to.Fragment] > eachForm {
				continue
			}
			anchors[address] = map[string]bool{"": true}
			reply := s.get(t, address)
			if reply.status != http.StatusOK {
				t.Errorf("%.200s leads to %.200s, which gives %d", from, address, reply.status)
			}
			if !strings.HasPrefix(reply.header.Get("Content-Type"), "text/html") {
				continue
			}
			wantText(t, reply.header.Get("Content-Security-Policy"), "default-src 'none'; style-src 'self';")
			for n := range must.Get(html.Parse(bytes.NewReader(reply.body))).Descendants() {
				for _, a := range n.Attr {
					switch a.Key {
					case "id":
						anchors[address][a.Val] = true
					case "action": // its fragment is of the page that answers
						a.Val, _, _ = strings.Cut(a.Val, "#")
						fallthrough
					case "href", "src":
						queue = append(queue, link{must.Get(to.Parse(a.Val)), address})
					}
				}
			}
		}
		if !anchors[address][to.Fragment] {
			anchors[address][to.Fragment] = true // so that it is said once
			t.Errorf("%.200s leads to %.200s, which has no #%s", from, address, to.Fragment)
		}
	}
	for _, page := range []string{"/records/ID?", "/setups/ID?submitted_by", "/experiments/ID?", "/capacity?", "/compare?", "/log?", "/standard?", "/api?"} {
		if followed[page] == 0 {
			t.Errorf("no link leads to %s", page)
		}
	}
}
