package server

import (
	"bytes"
	"context"
	"crypto/elliptic"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jackc/pgx/v5"
	"github.com/sigstore/sigstore/pkg/cryptoutils"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/server/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// wantError checks that err is one line that holds each of the texts.
func wantError(t testing.TB, err error, texts ...string) {
	t.Helper()
	if err == nil || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got %q, want an error of one line", err)
	}
	wantText(t, err.Error(), texts...)
}

func wantText(t testing.TB, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("%q is not in %.2000q", text, got)
		}
	}
}

func connect(t testing.TB, url string) *pgx.Conn {
	conn := must.Get(pgx.Connect(t.Context(), url))
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

func newDatabase(t testing.TB, options string) (url string) {
	return pgtest.URL(pgtest.Create(t, options))
}

// A site is a running server, with its operator's and its database's side doors.
type site struct {
	url    string
	server *Server
	config Config
	admin  *Admin
	db     *pgx.Conn
}

func newSite(t testing.TB) *site {
	s := start(t, Config{DatabaseURL: pgtest.URL(pgtest.Migrated(t))})
	s.db = connect(t, s.config.DatabaseURL)
	return s
}

func start(t testing.TB, c Config) *site {
	t.Helper()
	c.Listen = "127.0.0.1:0"
	server, err := Start(t.Context(), c)
	must.OK(t, err)
	t.Cleanup(func() { server.Close() })
	admin, err := OpenAdmin(t.Context(), c)
	must.OK(t, err)
	t.Cleanup(func() { admin.Close() })
	return &site{url: server.URL(), server: server, config: c, admin: admin}
}

// newKey skips the encryption that makes a stored key slow to open.
func newKey() *signing.Key {
	private, _, err := cryptoutils.GeneratePEMEncodedECDSAKeyPair(elliptic.P256(), nil)
	return must.Get(signing.ParseKey(must.Get(private, err), ""))
}

func (s *site) publisher(t testing.TB, name string) *signing.Key {
	t.Helper()
	key := newKey()
	must.OK(t, s.admin.Enrol(t.Context(), name, key.Public()))
	return key
}

func (s *site) invite(t testing.TB, name string) string {
	return must.Get(s.admin.Invite(t.Context(), name, time.Hour))
}

func (s *site) tables(t testing.TB) []string {
	rows, _ := s.db.Query(t.Context(), `SELECT tablename::text FROM pg_tables WHERE schemaname = 'public' ORDER BY 1`)
	return must.Get(pgx.CollectRows(rows, pgx.RowTo[string]))
}

// snapshot is a hash of each table's rows.
func (s *site) snapshot(t testing.TB) map[string]string {
	hashes := map[string]string{}
	for _, table := range s.tables(t) {
		var hash string
		must.OK(t, s.db.QueryRow(t.Context(), `SELECT md5(coalesce(string_agg(t::text, ',' ORDER BY t::text), '')) FROM `+table+` t`).Scan(&hash))
		hashes[table] = hash
	}
	return hashes
}

// unchanged returns a function that checks that every table is still as it is now.
func (s *site) unchanged(t testing.TB) func() {
	before := s.snapshot(t)
	return func() {
		t.Helper()
		if after := s.snapshot(t); !maps.Equal(before, after) {
			t.Errorf("the database changed:\nfrom %v\nto   %v", before, after)
		}
	}
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func (s *site) do(t testing.TB, method, path, mediaType string, body io.Reader) reply {
	t.Helper()
	request := must.Get(http.NewRequestWithContext(t.Context(), method, s.url+path, body))
	request.Header.Set("Content-Type", mediaType)
	return exchange(t, request)
}

// exchange holds every reply of the API to the OpenAPI document.
func exchange(t testing.TB, request *http.Request) reply {
	t.Helper()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return reply{}
	}
	defer response.Body.Close()
	r := reply{response.StatusCode, response.Header, must.Get(io.ReadAll(response.Body))}
	conform(t, request, r)
	return r
}

func (s *site) get(t testing.TB, path string) reply {
	t.Helper()
	return s.do(t, http.MethodGet, path, "", nil)
}

func (r reply) want(t testing.TB, status int, texts ...string) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("status %d, want %d: %.1000s", r.status, status, r.body)
	}
	text := string(r.body)
	if r.header.Get("Content-Type") == api.ProblemType {
		text = as[api.Problem](r).Detail
	}
	wantText(t, text, texts...)
	return r
}

func as[T any](r reply) T {
	var v T
	err := json.Unmarshal(r.body, &v)
	return must.Get(v, err)
}

type part struct {
	name string
	data []byte
}

func form(parts ...part) (mediaType string, body *bytes.Buffer) {
	body = new(bytes.Buffer)
	w := multipart.NewWriter(body)
	for _, p := range parts {
		must.Get(must.Get(w.CreateFormField(p.name)).Write(p.data))
	}
	w.Close()
	return w.FormDataContentType(), body
}

func (s *site) post(t testing.TB, path string, parts ...part) reply {
	t.Helper()
	mediaType, body := form(parts...)
	return s.do(t, http.MethodPost, path, mediaType, body)
}

func (s *site) submit(t testing.TB, parts ...part) reply {
	t.Helper()
	return s.post(t, "/api/v1/records", parts...)
}

func (s *site) publish(t testing.TB, key *signing.Key, r result) api.Receipt {
	t.Helper()
	return as[api.Receipt](s.submit(t, r.signed(key)...).want(t, http.StatusCreated))
}

// refuses checks a submission's refusal, and that it left no trace in any table.
func (s *site) refuses(t testing.TB, parts []part, status int, texts ...string) api.Problem {
	t.Helper()
	defer s.unchanged(t)()
	return as[api.Problem](s.submit(t, parts...).want(t, status, texts...))
}

func (s *site) list(t testing.TB, query string) api.Page {
	t.Helper()
	return as[api.Page](s.get(t, "/api/v1/records?"+query).want(t, http.StatusOK))
}

// A result is a record file with its artifacts.
type result struct {
	record    []byte
	artifacts records.Artifacts
}

func resultOf(record []byte, artifacts records.Artifacts) result { return result{record, artifacts} }

func measured(t testing.TB, seed uint64, publisher string) result {
	run := evidencetest.NewRun(t, seed)
	return resultOf(run.Record(run.Cell(evidencetest.Cold(2, 1000)), publisher))
}

func sample() result {
	return result{record: must.Get(os.ReadFile("../examples/samples/olir-record.json"))}
}

func (r result) parsed() *records.Record { return must.Get(records.Parse(r.record)) }

func (r result) digest() string { return records.Digest(r.record) }

func (r result) edited(edit func(*records.Record)) result {
	record := r.parsed()
	edit(record)
	return result{must.Get(record.Encode()), r.artifacts}
}

func (r result) signed(key *signing.Key) []part { return r.with(must.Get(key.SignRecord(r.record))) }

func (r result) with(bundle []byte) []part {
	parts := []part{{"signature", bundle}, {"record", r.record}}
	for _, digest := range slices.Sorted(maps.Keys(r.artifacts)) {
		parts = append(parts, part{"artifact", r.artifacts[digest]})
	}
	return parts
}
