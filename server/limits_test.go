package server

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

// tuned is a second server on the site's database, with other limits.
func (s *site) tuned(t *testing.T, tune func(*service)) *site {
	service := newService(s.server.db.Store, newNotary(s.server.db.Store, must.Get(s.config.withDefaults())), slog.New(slog.DiscardHandler))
	tune(service)
	server := httptest.NewServer(service.routes())
	t.Cleanup(server.Close)
	return &site{url: server.URL, db: s.db}
}

// sendOnly begins a submission of a declared length, sends no more than sent, and reads the reply.
func (s *site) sendOnly(t *testing.T, mediaType string, declared int, sent []byte) reply {
	conn := must.Get(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
	defer conn.Close()
	must.Get(fmt.Fprintf(conn, "POST /api/v1/records HTTP/1.1\r\nHost: test\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n%s", mediaType, declared, sent))
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	must.OK(t, err)
	defer response.Body.Close()
	r := reply{response.StatusCode, response.Header, must.Get(io.ReadAll(response.Body))}
	conform(t, httptest.NewRequest(http.MethodPost, "/api/v1/records", nil), r)
	return r
}

func TestSizeLimits(t *testing.T) {
	s := newSite(t)
	good := measured(t, 1, "Lab").signed(s.publisher(t, "Lab"))
	s.refuses(t, []part{{"signature", make([]byte, signing.MaxBundleBytes+1)}}, 413, "signature", "64 KiB")
	s.refuses(t, []part{good[0], {"record", make([]byte, records.MaxRecordBytes+1)}}, 413, "record", "32 MiB")
	s.refuses(t, []part{good[0], good[1], {"artifact", make([]byte, records.MaxArtifactBytes+1)}}, 413, "artifact", "64 MiB")
	s.refuses(t, slices.Concat(good, slices.Repeat(good[2:3], maxArtifacts)), 413, "256 artifacts")

	defer s.unchanged(t)()
	mediaType, _ := form()
	s.sendOnly(t, mediaType, api.MaxSubmissionBytes+1, nil).want(t, 413, "256 MiB")
	// With no length to go by, the server counts.
	unsized := io.MultiReader(strings.NewReader(strings.Repeat("preamble\r\n", signing.MaxBundleBytes)))
	s.do(t, http.MethodPost, "/api/v1/statements", mediaType, unsized).want(t, 413, "128 KiB")
}

// The limits leave room for the most samples that a plan may give 1,024 users. Sizes grow with the samples, so one is enough to tell.
func TestLimitsAreAboveACellOf1024Users(t *testing.T) {
	const users, mostTokens, mostAttempts = 1024, 2_000_000, 4
	s, run := newSite(t), evidencetest.NewRun(t, 1)
	run.Plan.Users, run.Plan.Samples, run.Plan.OutputTokens = []int{users}, 1, standard.DefaultPlan().OutputTokens
	r := resultOf(run.Record(run.Cell(evidencetest.Cold(users, 1000), func(trace *records.Trace) {
		for i := range users {
			trace.Samples[0].Requests[i].Output = strings.Repeat(" word", run.Plan.OutputTokens)
		}
	}), "Lab"))
	s.publish(t, s.publisher(t, "Lab"), r)

	samples := mostTokens / users / run.Plan.OutputTokens
	record, trace := r.record, r.artifacts[*r.parsed().AdaptiveCell.Attempts[0].SHA256]
	if samples*len(record) > records.MaxRecordBytes || samples*len(trace) > records.MaxArtifactBytes ||
		samples*(len(record)+mostAttempts*len(trace)) > api.MaxSubmissionBytes {
		t.Errorf("each of %d samples takes %d bytes of the record and %d of a trace", samples, len(record), len(trace))
	}
	must.OK(t, bulk{recordBulk.objects / samples, recordBulk.values / samples}.check("a sample's record", record))
	must.OK(t, bulk{artifactBulk.objects / samples, artifactBulk.values / samples}.check("a sample's trace", trace))
}

func TestDeepOrCompressedRecordsAreRefused(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	nested := `"quality": [` + strings.Repeat("[", 63) + strings.Repeat("]", 63) + `], "was": [`
	deep := result{record: bytes.Replace(sample().record, []byte(`"quality": [`), []byte(nested), 1)}
	s.refuses(t, deep.signed(key), http.StatusUnprocessableEntity, "64 levels")

	mediaType, body := form(sample().signed(key)...)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must.Get(body.WriteTo(w))
	must.OK(t, w.Close())
	request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/api/v1/records", &packed))
	request.Header = http.Header{"Content-Type": {mediaType}, "Content-Encoding": {"gzip"}}
	exchange(t, request).want(t, http.StatusBadRequest)
}

// If the server read on, these requests would end in a timeout instead.
func TestSignatureIsCheckedBeforeTheRestIsRead(t *testing.T) {
	s := newSite(t)
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	for next, parts := range map[string][]part{"record": r.signed(newKey()), "artifact": r.with(must.Get(key.SignRecord(nil)))} {
		mediaType, body := form(parts...)
		before, _, _ := bytes.Cut(body.Bytes(), []byte(`name="`+next))
		s.sendOnly(t, mediaType, body.Len(), before).want(t, http.StatusUnauthorized)
	}
}

func TestStalledUploadIsDropped(t *testing.T) {
	s := newSite(t)
	mediaType, body := form(measured(t, 1, "Lab").signed(s.publisher(t, "Lab"))...)
	defer s.unchanged(t)()
	impatient := s.tuned(t, func(s *service) { s.pace.grace = 50 * time.Millisecond })
	impatient.sendOnly(t, mediaType, body.Len(), body.Bytes()[:body.Len()/2]).want(t, http.StatusRequestTimeout, "stalled")
}

func TestMemoryBudgetsAreKeptAndGivenBack(t *testing.T) {
	s := newSite(t)
	const budget = 1 << 20
	uploads, downloads := semaphore.NewWeighted(budget), semaphore.NewWeighted(budget)
	small := s.tuned(t, func(s *service) { s.uploads, s.downloads = uploads, downloads })
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")

	small.refuses(t, append(r.signed(key), part{"artifact", make([]byte, budget)}), http.StatusServiceUnavailable, "busy")
	must.OK(t, uploads.Acquire(t.Context(), budget))
	small.refuses(t, r.signed(key), http.StatusServiceUnavailable, "busy")
	uploads.Release(budget)

	id := small.publish(t, key, r).ID
	for _, path := range []string{"/records/" + id, "/api/v1/records/" + id, "/api/v1/records/" + id + "/record.json"} {
		small.get(t, path).want(t, http.StatusOK)
	}
	must.OK(t, uploads.Acquire(t.Context(), budget))
	must.OK(t, downloads.Acquire(t.Context(), budget))
}
