package client

import (
	"bytes"
	"maps"
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/standard"
)

// A story is what a server says about one record. It starts as the live server's.
type story struct {
	detail         api.Detail
	key            KeyInfo
	record, bundle []byte
	artifacts      records.Artifacts
}

func storyOf(t *testing.T, s *Signed) *story {
	must.Get(live.Submit(t.Context(), s))
	told := &story{key: must.Get(live.Key(t.Context(), s.KeyDigest)), record: s.Record, bundle: s.Bundle, artifacts: maps.Clone(s.Artifacts)}
	must.OK(t, live.getJSON(t.Context(), "/api/v1/records/"+records.Digest(s.Record), maxListBytes, &told.detail))
	return told
}

// replace puts another file in the record's place, in every reply that shows it.
func (s *story) replace(record []byte) {
	s.record, s.detail.Record, s.detail.SHA256 = record, record, records.Digest(record)
}

// verify asks a server that tells this story whatever it is asked for.
func (s *story) verify(t *testing.T, id string) error {
	mux := http.NewServeMux()
	files := map[string][]byte{
		"records/{id}":             must.Get(json.Marshal(s.detail)),
		"records/{id}/record.json": s.record,
		"records/{id}/signature":   s.bundle,
		"keys/{digest}":            must.Get(json.Marshal(s.key)),
	}
	for digest, data := range s.artifacts {
		files["artifacts/"+digest] = data
	}
	for path, data := range files {
		mux.HandleFunc("/api/v1/"+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", api.ProblemType)
		w.WriteHeader(http.StatusNotFound)
		_, _ = w.Write([]byte("{}"))
	})
	_, err := serving(t, mux.ServeHTTP).Verify(t.Context(), id)
	return err
}

func TestVerifyCatchesALyingServer(t *testing.T) {
	key, stranger := joined(t, "Lab"), newKey()
	signed := signedBy(t, key, "Lab")
	trace, forged := signed.Checked.Evidence.Outcome.TraceSHA256[0], withFigure(signed.Record)
	must.OK(t, storyOf(t, signed).verify(t, signed.ID))

	for text, lie := range map[string]func(*story){
		"has the SHA-256":             func(s *story) { s.record = forged },
		"changed after it was signed": func(s *story) { s.replace(forged) },
		"is 999.5 in the record":      func(s *story) { s.replace(forged); s.bundle = must.Get(key.SignRecord(forged)) },
		"shows other values":          func(s *story) { s.detail.Record = forged },
		"not a Sigstore bundle":       func(s *story) { s.bundle = []byte("{}") },
		"another key in place":        func(s *story) { s.key.PublicKey = string(stranger.Public().PEM()) },
		"lacks the record's artifact": func(s *story) { delete(s.artifacts, trace) },
		"altered the record's":        func(s *story) { s.artifacts[trace] = bytes.Replace(s.artifacts[trace], []byte("An"), []byte("No"), 1) },
		"it gave record":              func(s *story) { *s = *storyOf(t, signedBy(t, key, "Lab")); s.detail.ID = signed.ID },
		"and it is recomputed":        func(s *story) { s.detail.Evidence = standard.Reported },
		`publisher as "Famous"`:       func(s *story) { s.detail.Publisher = "Famous" },
		`of "Famous"`:                 func(s *story) { s.detail.SubmittedBy = "Famous" },
		"it credits key":              func(s *story) { s.detail.KeyDigest = stranger.Public().Digest() },
		"who stands behind":           func(s *story) { s.key.Publisher, s.detail.SubmittedBy, s.detail.Claimed = "Other", "Other", true },
	} {
		told := storyOf(t, signed)
		lie(told)
		wantError(t, told.verify(t, signed.ID), text)
	}
}

func TestVerifyCatchesAFlatteredForeignRecord(t *testing.T) {
	key, wanted := joined(t, "Lab"), records.Digest([]byte("another file"))
	folder, id := foreign(t, wanted)
	signed := must.Get(Sign(folder, id, key, "Lab"))
	file := records.Digest(signed.Record)
	must.OK(t, storyOf(t, signed).verify(t, file))

	// Its id poses as the hash of the file that was asked for.
	wantError(t, storyOf(t, signed).verify(t, wanted), "no file with the SHA-256", file)

	told := storyOf(t, signed)
	told.detail.Evidence = standard.Recomputed
	wantError(t, told.verify(t, file), "and it is reported")
	told = storyOf(t, signed)
	told.detail.Claimed = false
	wantError(t, told.verify(t, file), "who stands behind", "Skilak Keep")
}
