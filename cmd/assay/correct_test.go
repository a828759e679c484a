package main

import (
	"archive/zip"
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

func correctMeasured(t *testing.T, s *site) {
	lab, rival := s.lab(t, "Fixer"), s.lab(t, "Meddler")
	ids, _ := lab.madeUp("run", "1", 2)
	lab.ok("submit", "run")
	correct := func(id string, more ...string) []string {
		return append([]string{"correct", id, "--reason", "A slip"}, more...)
	}
	fix := correct(ids[0], "--set", "system.hardware=2× H100, PCIe=5", "--set", "engine.version=1.10", "--set", "model.publisher_revision=1234567", "--set", "system.os=null")

	for set, complaint := range map[string]string{
		"metrics[0].value=9": "cannot be corrected; measure the cell again", "system.hardwre=x": "did you mean system.hardware",
		"system.hardware": "write FIELD=VALUE", "system.hardware=": "null for unknown", "system.hardware=Test machine": "nothing to correct",
	} {
		lab.refuses(2, correct(ids[0], "--set", set), complaint)
	}
	lab.refuses(2, words("correct "+ids[0]+" --set engine.version=2"), "--reason")
	rival.refuses(1, fix, `"Fixer"'s, and only that publisher can correct it`)

	s.fault.Store(new(fault(alterZips)))
	lab.refuses(1, fix, "cannot be believed")
	s.fault.Store(nil)
	preview := lab.ok(append(fix, "--dry-run")...)
	lab.says(preview, `system.hardware\s+was "Test machine"\s+now "2× H100, PCIe=5"`, `now "1.10"`, `was null\s+now "1234567"`, `was "Test OS"\s+now null`)
	s.counts(t, "Fixer", 1, 0, 0)

	s.onPost(1, loseReply)
	lab.refuses(1, fix, "502")
	result := decoded[struct{ ID, State string }]([]byte(lab.ok(append(fix, "--json")...)))
	if row := s.rows(t, "Fixer", "current")[result.ID]; result.State != "already corrected" || row.Hardware != "2× H100, PCIe=5" || row.Evidence != "recomputed" {
		t.Errorf("%+v is listed as %+v", result, row)
	}
	lab.refuses(1, correct(ids[0], "--set", "engine.version=3"), "name the current one instead, which is "+result.ID)
	second := decoded[struct{ ID string }]([]byte(lab.ok(correct(result.ID, "--set", "engine.version=3", "--json")...))).ID
	lab.says(lab.ok("verify", second), "recomputed", "fields that were not corrected follow", "It corrects the record file")
	lab.says(lab.ok("withdraw", ids[0], "--dry-run"), "stays current  "+second)
	lab.ok("withdraw", second, "--reason", "Past saving")
	lab.refuses(1, correct(second, "--set", "engine.version=4"), "withdrawn, which is final")
	s.counts(t, "Fixer", 0, 2, 1)
}

// alterZips is a server that hands out another record than was signed.
func alterZips(w http.ResponseWriter, r *http.Request, pass http.HandlerFunc) {
	if !strings.HasSuffix(r.URL.Path, ".zip") {
		pass(w, r)
		return
	}
	reply, altered := httptest.NewRecorder(), zip.NewWriter(w)
	defer altered.Close()
	r.Header.Del("Accept-Encoding")
	pass(reply, r)
	for _, file := range must.Get(zip.NewReader(bytes.NewReader(reply.Body.Bytes()), int64(reply.Body.Len()))).File {
		data := must.Get(io.ReadAll(must.Get(file.Open())))
		if file.Name == "record.json" {
			data = bytes.Replace(data, []byte("Test model"), []byte("Best model"), 1)
		}
		must.Get(must.Get(altered.Create(file.Name)).Write(data))
	}
}

func correctForeign(t *testing.T, s *site) {
	lab := s.lab(t, "Skilak Keep")
	lab.foreign("run", "theirs", func(r *records.Record) { r.History.Corrections = []any{"a note in a form of their own"} })
	lab.ok("submit", "run")
	fix := words("correct theirs --reason Typos --json")
	lab.refuses(2, append(fix, "--set", "workload.users=1,024"), "takes a number")
	lab.refuses(2, append(fix, "--set", "workload.uesrs=1"), "has no field")
	lab.refuses(2, append(fix, "--set", "id=mine"), "cannot be corrected")
	for _, set := range []string{
		"standard_result.median_decode_tps=.5", "workload.output_tokens=256", "setup_complete=False", "system.driver=580.10", `engine.recipe="null"`, "caveats[1]=42",
	} {
		fix = append(fix, "--set", set)
	}
	id := decoded[struct{ ID string }]([]byte(lab.ok(fix...))).ID
	r := must.Get(records.Parse(get(t, s.url+"/api/v1/records/"+id+"/record.json")))
	if *r.Metrics[0].Value != 0.5 || *r.Workload.OutputTokens != 256 || *r.SetupComplete || *r.System.Driver != "580.10" || *r.Engine.Recipe != "null" || r.Caveats[1] != "42" {
		t.Errorf("the corrections are %v", r.History.Corrections)
	}
	lab.says(lab.ok(fix...), "already corrected")
	lab.says(lab.ok("submit", "run", "--supersedes", *r.SetupID), "already published")
	s.counts(t, "Skilak Keep", 1, 1, 0)
}
