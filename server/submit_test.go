package server

import (
	"bytes"
	"fmt"
	"maps"
	"net"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
	"github.com/assaybench/assay/standard"
)

func TestPublishedBytesComeBackExactly(t *testing.T) {
	s := newSite(t)
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	parts := r.signed(key)
	created := s.submit(t, parts...).want(t, http.StatusCreated)
	receipt := as[api.Receipt](created)
	want := api.Receipt{ID: r.parsed().ID, Publication: api.Publication{
		SHA256: r.digest(), Evidence: standard.Recomputed, Publisher: "Lab", SubmittedBy: "Lab",
		KeyDigest: key.Public().Digest(), PublishedAt: receipt.PublishedAt, LogIndex: 1,
	}, Proof: receipt.Proof}
	if receipt != want || receipt.PublishedAt.IsZero() {
		t.Fatalf("receipt %+v, want %+v", receipt, want)
	}

	files := map[string][]byte{"/api/v1/keys/" + receipt.KeyDigest + "/key.pem": key.Public().PEM()}
	for _, id := range []string{receipt.ID, receipt.SHA256} {
		files["/api/v1/records/"+id+"/record.json"], files["/api/v1/records/"+id+"/signature"] = r.record, parts[0].data
	}
	for digest, data := range r.artifacts {
		files["/api/v1/artifacts/"+digest] = data
	}
	for path, data := range files {
		got := s.get(t, path).want(t, http.StatusOK)
		if !bytes.Equal(got.body, data) {
			t.Errorf("%s came back changed", path)
		}
		if got.header.Get("X-Content-Type-Options") != "nosniff" || strings.Contains(got.header.Get("Content-Type"), "html") {
			t.Errorf("%s could be taken for a page: %v", path, got.header)
		}
	}

	detail := as[api.Detail](s.get(t, created.header.Get("Location")).want(t, http.StatusOK))
	checked := must.Get(standard.Check(r.record, r.artifacts.Get))
	wantRow := api.Row{Summary: standard.Summarize(checked.Record), State: api.Current, Publication: receipt.Publication}
	if !reflect.DeepEqual(detail.Row, wantRow) || !reflect.DeepEqual(s.list(t, "").Records, []api.Row{wantRow}) {
		t.Errorf("row %+v, want %+v", detail.Row, wantRow)
	}
	if len(detail.Findings) == 0 || !slices.Equal(detail.Findings, checked.Findings()) {
		t.Errorf("findings %v, want %v", detail.Findings, checked.Findings())
	}
	wantSame(t, "artifacts", detail.Artifacts, slices.Collect(maps.Keys(r.artifacts)))
	must.OK(t, records.Contradictions(detail.Record, checked.Record))
	s.get(t, "/api/v1/artifacts/"+r.digest()).want(t, http.StatusNotFound)
}

func TestChangedFigureIsRefusedWithBothValues(t *testing.T) {
	s := newSite(t)
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	i := slices.IndexFunc(r.parsed().Metrics, func(m records.Metric) bool { return m.SourceField == "standard_result.median_decode_tps" })
	truth := fmt.Sprint(*r.parsed().Metrics[i].Value)
	forged := r.edited(func(r *records.Record) {
		r.Metrics[i].Value = new(999.5)
		r.ID = must.Get(r.ContentID())
	})
	problem := s.refuses(t, forged.signed(key), http.StatusUnprocessableEntity, "median_decode_tps", "999.5", truth)
	if want := fmt.Sprintf("/metrics/%d/value", i); len(problem.Errors) != 1 || problem.Errors[0].Pointer != want {
		t.Errorf("errors %v, want one at %s", problem.Errors, want)
	}
}

func TestEvidenceMustComeWithItsRecord(t *testing.T) {
	s := newSite(t)
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	without := func(digest string) []part {
		partial := result{r.record, maps.Clone(r.artifacts)}
		delete(partial.artifacts, digest)
		return partial.signed(key)
	}
	trace := *r.parsed().AdaptiveCell.Attempts[0].SHA256
	s.refuses(t, without(trace), http.StatusUnprocessableEntity, "attempts[0].sha256", "trace", "missing")
	s.refuses(t, append(without(trace), part{"artifact", append(slices.Clone(r.artifacts[trace]), ' ')}), http.StatusUnprocessableEntity, trace)

	// What the server already holds does not count.
	s.publish(t, key, r)
	for digest := range r.artifacts {
		s.refuses(t, without(digest), http.StatusUnprocessableEntity, digest)
	}
}

func TestRefusals(t *testing.T) {
	s := newSite(t)
	key, other, r := s.publisher(t, "Lab"), s.publisher(t, "Other"), measured(t, 1, "Lab")
	good := r.signed(key)
	signature, record, stray := good[0], good[1], part{"artifact", []byte("{}")}
	altered := result{bytes.Replace(r.record, []byte("Test machine"), []byte("Best machine"), 1), r.artifacts}
	hint := regexp.MustCompile(`"hint":"[^"]*"`)
	posing := hint.ReplaceAllLiteral(must.Get(newKey().SignRecord(r.record)), hint.Find(signature.data))
	enrolment := must.Get(key.Sign("record.json", signing.Statement{SubjectSHA256: r.digest(), PredicateType: records.EnrolPredicate, Predicate: []byte("{}")}))

	for name, c := range map[string]struct {
		parts  []part
		status int
		text   string
	}{
		"unknown key":          {r.signed(newKey()), 401, "not enrolled"},
		"another's hint":       {r.with(posing), 401, "did not sign"},
		"altered byte":         {altered.with(signature.data), 401, "changed after it was signed"},
		"other statement":      {r.with(enrolment), 401, records.RecordPredicate},
		"no bundle":            {r.with([]byte("{")), 400, "not a Sigstore bundle"},
		"no parts":             {nil, 400, "signature is missing"},
		"no signature":         {good[1:], 400, "signature is missing"},
		"no record":            {good[:1], 400, "record is missing"},
		"artifact first":       {append([]part{stray}, good...), 400, "in that order"},
		"two signatures":       {[]part{signature, signature, record}, 400, "two parts named signature"},
		"two records":          {append(slices.Clone(good), record), 400, "two parts named record"},
		"unknown part":         {append(slices.Clone(good), part{"artefact", nil}), 400, `"artefact"`},
		"truncated JSON":       {result{record: r.record[:500]}.signed(key), 400, "cut short"},
		"empty record":         {result{record: []byte{}}.signed(key), 400, "empty"},
		"not a record":         {result{record: []byte(`{"format":"olir/0.2"}`)}.signed(key), 422, "adaptive_cell: is missing"},
		"unknown protocol":     {r.edited(func(r *records.Record) { r.Methodology.ProtocolSHA256 = new(records.Digest(nil)) }).signed(key), 422, "does not know the protocol"},
		"stray artifact":       {append(slices.Clone(good), stray), 422, records.Digest(stray.data)},
		"foreign and artifact": {append(sample().signed(key), stray), 422, "does not reach"},
		"another's name":       {r.signed(other), 403, `publisher.name: is "Lab", but the key signs for "Other"`},
		"no name":              {measured(t, 1, "").signed(key), 403, "publisher.name"},
	} {
		t.Run(name, func(t *testing.T) { s.refuses(t, c.parts, c.status, c.text) })
	}

	defer s.unchanged(t)()
	s.do(t, http.MethodPost, "/api/v1/records", "application/json", bytes.NewReader(r.record)).want(t, 400, "multipart/form-data")
	mediaType, body := form(good...)
	for _, length := range []int{0, 10, body.Len() / 2, body.Len() - 4, body.Len() - 70} {
		s.do(t, http.MethodPost, "/api/v1/records", mediaType, bytes.NewReader(body.Bytes()[:length])).want(t, 400)
	}
}

func TestRecordMayComeBeforeItsSignature(t *testing.T) {
	s := newSite(t)
	parts := measured(t, 1, "Lab").signed(s.publisher(t, "Lab"))
	parts[0], parts[1] = parts[1], parts[0]
	s.submit(t, parts...).want(t, http.StatusCreated)
}

func TestSubmittingAgainStoresOnce(t *testing.T) {
	s := newSite(t)
	sites := []*site{s, start(t, s.config)}
	keys, r := []*signing.Key{s.publisher(t, "Lab"), s.publisher(t, "Lab")}, measured(t, 1, "Lab")
	replies := make([]reply, 12)
	var wg sync.WaitGroup
	for i := range replies {
		wg.Go(func() { replies[i] = sites[i%2].submit(t, r.signed(keys[i/2%2])...) })
	}
	wg.Wait()
	defer s.unchanged(t)()
	statuses := map[int]int{}
	for _, got := range append(replies, s.submit(t, r.signed(keys[0])...)) {
		statuses[got.status]++
		if !bytes.Equal(got.body, replies[0].body) {
			t.Errorf("two receipts:\n%s%s", got.body, replies[0].body)
		}
	}
	if want := map[int]int{201: 1, 200: len(replies)}; !maps.Equal(statuses, want) || len(s.list(t, "").Records) != 1 {
		t.Errorf("statuses %v, want %v and one record", statuses, want)
	}
}

// loseACommit returns another address of a database. Once armed, it passes on the next COMMIT and hangs up instead of giving the answer.
func loseACommit(t *testing.T, databaseURL string, armed *atomic.Bool) string {
	config := must.Get(pgx.ParseConfig(databaseURL))
	network, address := pgconn.NetworkAddress(config.Host, config.Port)
	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn, passes func([]byte) bool) {
		defer to.Close()
		for data := make([]byte, 64<<10); ; {
			n, err := from.Read(data)
			if err != nil || !passes(data[:n]) {
				return
			}
			_, _ = to.Write(data[:n]) // the other direction sees the failure
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far := must.Get(net.Dial(network, address))
			go relay(far, near, func([]byte) bool { return true })
			go relay(near, far, func(reply []byte) bool { return !bytes.Contains(reply, []byte("COMMIT\x00")) || !armed.Swap(false) })
		}
	}()
	return fmt.Sprintf("postgres://%s@%s/%s?sslmode=disable", config.User, listener.Addr(), config.Database)
}

func TestCommitOfUnknownOutcomeIsSettledByARetry(t *testing.T) {
	var armed atomic.Bool
	s := newSite(t)
	cut := start(t, Config{DatabaseURL: loseACommit(t, s.config.DatabaseURL, &armed)})
	key, r := s.publisher(t, "Lab"), foreign("a", "Lab")
	statement := signedAct(key, bind(s, key, withdrawal(r.digest())))
	for index, send := range []func() reply{
		func() reply { return cut.submit(t, r.signed(key)...) },
		func() reply { return cut.state(t, statement) },
	} {
		armed.Store(true)
		send().want(t, http.StatusServiceUnavailable)
		s.proved(t, as[api.ActReceipt](send().want(t, http.StatusOK)).Proof, int64(index+1))
	}
	if size := s.audit(t).Size(); size != 3 {
		t.Errorf("the log has %d entries", size)
	}
}

func TestFailureAtTheLastWriteStoresNothing(t *testing.T) {
	s := newSite(t)
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	must.Get(s.db.Exec(t.Context(), `ALTER TABLE submissions ADD CONSTRAINT injected CHECK (false)`))
	if problem := s.refuses(t, r.signed(key), http.StatusInternalServerError); strings.Contains(problem.Detail, "injected") {
		t.Errorf("the client was told the server's business: %s", problem.Detail)
	}
	must.Get(s.db.Exec(t.Context(), `ALTER TABLE submissions DROP CONSTRAINT injected`))
	s.publish(t, key, r)
}

func TestFullDiskIsNamedAndLosesNothing(t *testing.T) {
	s := newSite(t)
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	must.Get(s.db.Exec(t.Context(), `
		CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
		CREATE TRIGGER injected BEFORE INSERT ON submissions EXECUTE FUNCTION no_room()`))
	s.refuses(t, r.signed(key), http.StatusServiceUnavailable, "disk is full")
	s.get(t, "/api/v1/records").want(t, http.StatusOK)
	must.Get(s.db.Exec(t.Context(), `DROP FUNCTION no_room CASCADE`))
	s.publish(t, key, r)
}

func TestEvidenceIsPublishedOnce(t *testing.T) {
	s := newSite(t)
	key, other := s.publisher(t, "Lab"), s.publisher(t, "Other")
	run := evidencetest.NewRun(t, 1)
	cell := run.Cell(evidencetest.Cold(2, 1000))
	r := resultOf(run.Record(cell, "Lab"))
	s.publish(t, key, r)

	s.refuses(t, resultOf(run.Record(cell, "Other")).signed(other), http.StatusConflict, "cell_outcome_sha256", `"Lab"`)
	s.refuses(t, result{append(r.record, '\n'), r.artifacts}.signed(key), http.StatusConflict, r.parsed().ID)

	// A new root gives a new id, around the same trace.
	cell.Outcome.Agent.Version = "copied"
	run.Seal(cell)
	s.refuses(t, resultOf(run.Record(cell, "Lab")).signed(key), http.StatusConflict, "attempts[0].sha256")
	s.refuses(t, resultOf(run.Record(cell, "Other")).signed(other), http.StatusConflict, "attempts[0].sha256")
}

func TestCellsMayCiteTheirOwnersLimit(t *testing.T) {
	s := newSite(t)
	key, other := s.publisher(t, "Lab"), s.publisher(t, "Other")
	for seed, order := range [][]int{{0, 1, 2}, {1, 0, 2}, {1, 2, 0}} {
		run := evidencetest.NewRun(t, uint64(seed))
		run.Plan.Users, run.Plan.Context = []int{1}, []int{1000, 2000, 4000}
		limit := run.Cell(evidencetest.Cold(1, 1000), slices.Repeat([]func(*records.Trace){evidencetest.Fail(records.FaultContextExceeded)}, 10)...)
		cells := []*standard.Evidence{limit, run.RuledOut(evidencetest.Cold(1, 2000), limit), run.RuledOut(evidencetest.Cold(1, 4000), limit)}
		for n, i := range order {
			if n > 0 {
				s.refuses(t, resultOf(run.Record(cells[i], "Other")).signed(other), http.StatusConflict, `"Lab"`)
			}
			receipt := s.publish(t, key, resultOf(run.Record(cells[i], "Lab")))
			s.get(t, "/records/"+receipt.ID).want(t, http.StatusOK)
		}
	}
}
