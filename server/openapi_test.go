package server

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/schemas"
	"github.com/assaybench/assay/standard"
	"github.com/assaybench/assay/standard/capacity"
	"github.com/assaybench/assay/standard/names"
)

var (
	document = sync.OnceValue(func() *openapi3.T {
		return must.Get(openapi3.NewLoader().LoadFromData(must.Get(schemas.FS.ReadFile("openapi.json"))))
	})
	// NewRouter validates the document.
	documented = sync.OnceValue(func() routers.Router { return must.Get(legacy.NewRouter(document())) })
)

func conform(t testing.TB, request *http.Request, r reply) {
	t.Helper()
	route, params, err := documented().FindRoute(request)
	if err != nil {
		return // a page, or no route at all
	}
	mediaType, _, _ := strings.Cut(r.header.Get("Content-Type"), ";")
	binary := mediaType == "application/zip" || mediaType == "application/x-ndjson" // it would look inside the one, and cannot read the other
	err = openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, PathParams: params, Route: route},
		Status:                 r.status,
		Header:                 r.header,
		Body:                   io.NopCloser(bytes.NewReader(r.body)),
		Options:                &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: binary},
	})
	if err != nil {
		t.Errorf("%s %s gave a %d that openapi.json does not describe: %.1000v", request.Method, request.URL.Path, r.status, err)
	}
}

func wantSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("%s:\n got %q\nwant %q", what, got, want)
	}
}

func TestDocumentHasEveryRoute(t *testing.T) {
	var served, described []string
	for _, r := range newService(nil, nil, nil).routes().Routes() {
		if r.Method != http.MethodHead && isAPI(r.Path) {
			served = append(served, r.Method+" "+regexp.MustCompile(`:(\w+)`).ReplaceAllString(strings.Replace(r.Path, "*", ":path", 1), "{$1}"))
		}
	}
	for path, item := range document().Paths.Map() {
		for method := range item.Operations() {
			described = append(described, method+" "+path)
			request := must.Get(http.NewRequest(method, strings.NewReplacer("{", "", "}", "").Replace(path), nil))
			if route, _, err := documented().FindRoute(request); err != nil || route.Path != path {
				t.Errorf("replies of %s %s would go unchecked: %v", method, path, err)
			}
		}
	}
	wantSame(t, "routes", described, served)

}

// The refusal lists what a route takes, which must be what the document says.
func TestEveryRouteNamesAnUnknownParameter(t *testing.T) {
	s := newSite(t)
	id := s.publish(t, s.publisher(t, "Lab"), sample()).SHA256
	for path, item := range document().Paths.Map() {
		for method, operation := range item.Operations() {
			if !strings.HasPrefix(path, "/api/") {
				continue
			}
			var described []string
			for _, p := range operation.Parameters {
				if p.Value.In == openapi3.ParameterInQuery {
					described = append(described, p.Value.Name)
				}
			}
			address := regexp.MustCompile(`{\w+}`).ReplaceAllString(path, id) + "?colour=red"
			refused := s.do(t, method, address, "", nil).want(t, http.StatusBadRequest, `"colour"`)
			_, taken, _ := strings.Cut(as[api.Problem](refused).Detail, "; use ")
			wantSame(t, method+" "+path, described, strings.Fields(strings.ReplaceAll(taken, ",", "")))
		}
	}
}

func TestPageShowsTheWholeDocument(t *testing.T) {
	page := string(newSite(t).get(t, "/api").want(t, http.StatusOK).body)
	for path, item := range document().Paths.Map() {
		for method, operation := range item.Operations() {
			wantText(t, page, method+" "+path+"<")
			for _, p := range operation.Parameters {
				wantText(t, page, "<code>"+p.Value.Name+"</code>")
			}
		}
	}
	for name, schema := range document().Components.Schemas {
		wantText(t, page, `id="type-`+name+`"`)
		for member := range schema.Value.Properties {
			wantText(t, page, "<code>"+member+"</code>")
		}
	}
	for _, link := range regexp.MustCompile(`href="#([^"]*)"`).FindAllStringSubmatch(page, -1) {
		if n := strings.Count(page, ` id="`+link[1]+`"`); n != 1 {
			t.Errorf("the link to #%s has %d targets", link[1], n)
		}
	}
}

func TestDocumentHasEveryMember(t *testing.T) {
	var members func(*openapi3.SchemaRef) []string
	members = func(schema *openapi3.SchemaRef) []string {
		all := slices.Collect(maps.Keys(schema.Value.Properties))
		for _, part := range schema.Value.AllOf {
			all = append(all, members(part)...)
		}
		return all
	}
	for name, wire := range map[string]any{
		"Problem": api.Problem{}, "Receipt": api.Receipt{}, "Page": api.Listing{}, "Detail": api.Detail{},
		"Finding": standard.Finding{}, "Key": api.KeyInfo{}, "Keys": api.Keys{}, "Server": api.ServerInfo{},
		"History": api.History{}, "Revision": api.Revision{}, "Notice": api.Notice{},
		"Events": api.Events{}, "Event": api.Event{}, "ActReceipt": api.ActReceipt{},
		"Announcements": api.Announcements{}, "Announcement": api.Announcement{}, "Tally": api.Tally{}, "Account": api.Account{},
		"AccountedRecord": api.AccountedRecord{}, "Peer": api.Peer{}, "Gap": standard.Gap{},
		"Listed": api.Listed{}, "Names": api.Names{}, "Name": names.Name{}, "Value": api.Value{}, "Experiment": records.Experiment{},
		"Facets": api.Facets{}, "Facet": api.Facet{}, "Count": api.Count{},
		"Setup": api.Setup{}, "GridCell": api.GridCell{}, "Coverage": api.Coverage{}, "Release": api.Release{},
		"Capacity": api.Capacity{}, "Judged": api.Judged{}, "Question": capacity.Question{}, "Prices": capacity.Prices{}, "Cost": capacity.Cost{},
	} {
		var written []string
		for _, field := range reflect.VisibleFields(reflect.TypeOf(wire)) {
			if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag != "" {
				written = append(written, tag)
			}
		}
		wantSame(t, name, members(document().Components.Schemas[name]), written)
	}
}
