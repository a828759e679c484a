package server

import (
	"bytes"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

func (s *site) wantResolves(t *testing.T, id string, want api.Receipt) {
	t.Helper()
	if got := as[api.Detail](s.get(t, "/api/v1/records/"+id).want(t, http.StatusOK)); got.Publication != want.Publication {
		t.Errorf("%s gives %+v, want %+v", id, got.Publication, want.Publication)
	}
}

func TestSampleComesBackAsReported(t *testing.T) {
	s := newSite(t)
	r := sample()
	receipt := s.publish(t, s.publisher(t, "Lab"), r)
	if receipt.ID != "93f3eb0f88f141a897062601" || receipt.Evidence != standard.Reported ||
		receipt.Publisher != "Skilak Keep" || receipt.SubmittedBy != "Lab" || !receipt.Claimed {
		t.Errorf("receipt %+v", receipt)
	}
	if !bytes.Equal(s.get(t, "/api/v1/records/"+receipt.ID+"/record.json").body, r.record) {
		t.Error("the sample came back changed")
	}
	if got, want := s.list(t, "").Records[0].Summary, standard.Summarize(r.parsed()); !reflect.DeepEqual(got, want) {
		t.Errorf("row %+v, want %+v", got, want)
	}
	var stored int
	must.OK(t, s.db.QueryRow(t.Context(), `SELECT length(zstd) FROM files`).Scan(&stored))
	if stored > len(r.record)/5 {
		t.Errorf("%d bytes are stored as %d", len(r.record), stored)
	}
}

func TestNamedPublisherOutranksAnEarlierCopyOfTheSameBytes(t *testing.T) {
	s := newSite(t)
	copier, late, owner, r := s.publisher(t, "Copier"), s.publisher(t, "Late"), s.publisher(t, "SKILAK keep"), sample()
	copied := s.publish(t, copier, r)
	again := func(parts []part, want api.Receipt) {
		t.Helper()
		defer s.unchanged(t)()
		if got := as[api.Receipt](s.submit(t, parts...).want(t, http.StatusOK)); got != want {
			t.Errorf("receipt %+v, want %+v", got, want)
		}
	}
	again(r.signed(late), copied)

	parts := r.signed(owner)
	own := as[api.Receipt](s.submit(t, parts...).want(t, http.StatusCreated))
	if own.Claimed || own.SubmittedBy != "SKILAK keep" || own.KeyDigest != owner.Public().Digest() {
		t.Errorf("receipt %+v", own)
	}
	s.wantResolves(t, own.ID, own)
	s.wantResolves(t, own.SHA256, own)
	if !bytes.Equal(s.get(t, "/api/v1/records/"+own.ID+"/signature").body, parts[0].data) {
		t.Error("the signature is not the named publisher's")
	}
	if rows := s.list(t, "").Records; len(rows) != 1 || rows[0].Publication != own.Publication {
		t.Errorf("rows %+v, want only the named publisher's", rows)
	}
	again(r.signed(owner), own)
	again(r.signed(late), own)
	again(r.signed(copier), copied)
}

func TestWhoGetsAContestedID(t *testing.T) {
	s := newSite(t)
	lab, other, recomputed := s.publisher(t, "Lab"), s.publisher(t, "Other"), measured(t, 1, "Lab")
	id := recomputed.parsed().ID
	claim := func(id, publisher, hardware string) result {
		return sample().edited(func(r *records.Record) { r.ID, r.Publisher.Name, r.System.Hardware = id, &publisher, &hardware })
	}
	first := s.publish(t, other, claim(id, "Lab", "first"))
	second := s.publish(t, other, claim(id, "Lab", "second"))
	s.wantResolves(t, id, first)
	own := s.publish(t, lab, claim(id, "Lab", "own"))
	s.publish(t, other, claim(id, "Other", "own, but later"))
	s.wantResolves(t, id, own)
	best := s.publish(t, lab, recomputed)
	s.wantResolves(t, id, best)

	// No id can take a file's hash from it.
	s.publish(t, other, claim(second.SHA256, "Other", "posing"))
	for _, receipt := range []api.Receipt{first, second, own, best} {
		s.wantResolves(t, receipt.SHA256, receipt)
	}
}

func TestForeignHistoryMayNameWhatIsNotHere(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Skilak Keep")
	old := s.publish(t, key, sample())
	next := s.publish(t, key, sample().edited(func(r *records.Record) {
		r.ID, r.Publisher.Name, r.History.Supersedes = "next", nil, []string{old.ID, "elsewhere"}
	}))
	if next.Claimed || next.Publisher != "" {
		t.Errorf("a record that names nobody claims nothing: %+v", next)
	}
	s.get(t, "/api/v1/records/next/record.json").want(t, http.StatusOK, old.ID, "elsewhere")
	if rows := s.list(t, "state=current").Records; len(rows) != 1 || rows[0].ID != "next" {
		t.Errorf("current records %+v, want the successor alone", rows)
	}
}

func TestForeignRecordsMayHoldAnyText(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	var noise strings.Builder // that does not compress to fit an index
	for i := range 20_000 {
		noise.WriteRune(rune(0x20000 + i*7919%40_000))
	}
	for _, text := range []string{"a\x00b", "", " \n\x1b[2J\u202e", `<script>alert(1)</script>'"%_\`, noise.String(), strings.Repeat("\ufb2c", 5000)} {
		r := sample().edited(func(r *records.Record) {
			r.Model.PublisherRepo, r.Model.WeightsDtype, r.Engine.Name, r.Engine.Version = &text, &text, &text, &text
			r.System.Hardware, r.SetupID, r.Methodology.Revision, r.MeasuredAt, r.Workload.Cache = &text, &text, &text, &text, &text
			r.Publisher.Name, r.Outcome.Status, r.AdaptiveCell.CellID, r.AdaptiveCell.CellStatus = &text, text, text, text
			r.Workload.Users = new(math.MaxInt32)
			for i := range r.Metrics {
				r.Metrics[i].Basis, r.Metrics[i].Value = &text, new([]float64{math.MaxFloat64, -math.SmallestNonzeroFloat64}[i%2])
			}
		})
		path := "/records/" + s.publish(t, key, r).SHA256
		if !bytes.Equal(s.get(t, "/api/v1"+path+"/record.json").body, r.record) {
			t.Errorf("%.20q came back changed", text)
		}
		row := as[api.Detail](s.get(t, "/api/v1"+path).want(t, http.StatusOK)).Row
		if found := s.list(t, "hardware="+url.QueryEscape(row.Hardware)).Records; len(found) == 0 || found[0].SHA256 != row.SHA256 {
			t.Errorf("%.20q does not find its own record", row.Hardware)
		}
		for _, page := range []string{path, "/"} {
			if bytes.Contains(s.get(t, page).want(t, http.StatusOK).body, []byte("<script")) {
				t.Errorf("%s runs a publisher's text", page)
			}
		}
	}
}
