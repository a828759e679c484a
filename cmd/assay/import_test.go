package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

func sample(name string) []byte {
	return must.Get(os.ReadFile(filepath.Join(filepath.Dir(samplePath), name)))
}

func (m *machine) mkdir(name string) {
	must.OK(m, os.MkdirAll(m.path(name), 0o755))
}

type checkReport struct {
	OK      bool
	Records []checkResult
}

func (m *machine) findings(args ...string) map[string]string {
	found := map[string]string{}
	for _, r := range decoded[checkReport]([]byte(m.ok(append(words("check --json"), args...)...))).Records {
		found[*r.ID] = string(must.Get(json.Marshal(r.Findings)))
	}
	return found
}

func TestAFolderAsPeopleHaveIt(t *testing.T) {
	t.Parallel()
	lab := newMachine(t)
	lab.mkdir("results/old/.git")
	tuning := sample("engine-tuning.json")
	lab.write("results/a cut.json", tuning[:400])
	lab.write("results/empty.json", nil)
	lab.write("results/README.md", []byte("# Results\n\n| Day | Who | What |\n|---|---|---|\n| Monday | - | - |\n"))
	lab.write("results/old/.git/x.json", []byte("{"))
	lab.write("results/old/tuning.log", slices.Concat([]byte("\ufeffINFO starting\r\n"), bytes.ReplaceAll(tuning, []byte("\n"), []byte("\r\n"))))
	lab.write("results/record", sample("olir-record.json"))

	command := words("import results absent.json --out results/run")
	first := lab.fails(2, command, `a cut.json: line \d+, column \d+: the JSON is cut short`, "empty.json: the file is empty",
		"absent.json: no such file", "README.md: passed over", "13 records in results/run")
	if strings.Contains(first, ".git") {
		t.Errorf("a hidden folder was read:\n%s", first)
	}
	if again := lab.fails(2, command); again != first {
		t.Errorf("the second import differs:\n%s\n%s", first, again)
	}
	if raw, kept := lab.findings("results/old", "results/record"), lab.findings("results/run"); len(kept) != 13 || !maps.Equal(raw, kept) {
		t.Errorf("the files give %v, and their records %v", raw, kept)
	}
	lab.says(lab.ok("check", "results/run"), `Qwen/Qwen3.5-9B \| unknown engine \(safe\) \| NVIDIA RTX PRO.*\nok  \w{24}  1x256\+64  reported\n`,
		`In all 4:\n    info setup-incomplete`, `13 records pass, 1 of them with warnings.\n +1  warning  power-window-mismatch\n +13  info`)
	report := decoded[checkReport]([]byte(lab.start("check", "results", "--json").wait().stdout))
	if report.OK || len(report.Records) != 2+13+13 || report.Records[0].ID != nil || len(report.Records[0].Errors) != 1 {
		t.Errorf("got %+v", report)
	}

	pipe := lab.command("import", "-", "--out", "piped", "--json")
	pipe.Stdin = bytes.NewReader(must.Get(os.ReadFile(lab.path("results/old/tuning.log"))))
	if piped := decoded[struct{ Records []importResult }](must.Get(pipe.Output())).Records; len(piped) != 12 || !strings.Contains(first, piped[11].ID) {
		t.Errorf("standard input gives %+v", piped)
	}

	lab.write("book.xlsx", []byte("PK\x03\x04\x14\x00"))
	lab.refuses(2, words("import book.xlsx --out none"), "save it as CSV")
	lab.refuses(2, words("check results/README.md"), "not a result file")
}

func publishImports(t *testing.T, s *site) {
	lab, reader := s.lab(t, "Converter"), newMachine(t)
	lab.write("load.json", bytes.Replace(sample("batch-load.json"), []byte("{"), []byte(`{"api_key": "hunter2", "data": "/home/hunter2/prompts",`), 1))
	flags := []string{"--hardware", "2x RTX 4090", "--engine", "vLLM 0.29.0", "--model", "Other"}
	lab.fails(0, append(words("import load.json --out run"), flags...), "were taken out", `--model "Other" is ignored`)
	source := filepath.Base(must.Get(filepath.Glob(lab.path("run", "artifacts", "*")))[0])

	// The source travels once, and a courier can carry what the lab has signed.
	lab.ok("sign", "run")
	var sent atomic.Int32
	s.fault.Store(new(fault(func(w http.ResponseWriter, r *http.Request, pass http.HandlerFunc) {
		body := must.Get(io.ReadAll(r.Body))
		if bytes.Contains(body, []byte("hunter2")) {
			t.Error("the secret has left the machine")
		}
		sent.Add(int32(bytes.Count(body, []byte(`; name="artifact"`))))
		r.Body = io.NopCloser(bytes.NewReader(body))
		pass(w, r)
	})))
	s.courier(t).ok("submit", lab.path("run"), "--server", s.url)
	if s.fault.Store(nil); sent.Load() != 1 {
		t.Errorf("the source was sent %d times", sent.Load())
	}
	lab.says(lab.ok("submit", "run"), `^(already published .*\n){12}$`)
	lab.says(string(get(t, s.url+"/api/v1/artifacts/"+source)), `"api_key": "REDACTED", "data": "~/prompts"`)

	offline := lab.findings(append(flags, "load.json")...)
	var id string // of the record whose finding needs the others of its file
	for each := range s.rows(t, "Converter", "current") {
		d := decoded[api.Detail](get(t, s.url+"/api/v1/records/"+each))
		if online := string(must.Get(json.Marshal(d.Findings))); online != offline[each] {
			t.Errorf("the API finds %s, and check %s", online, offline[each])
		} else if strings.Contains(online, "cache-suspected") {
			id = each
		}
		// Mirrors that know nothing of imports expect no artifacts, and a row without what takes a reading.
		if d.Cell != "" || d.TTFTMedian != nil {
			t.Errorf("record %s has the row %+v", each, d.Summary)
		}
		if len(d.Artifacts) > 0 || d.Source != source || !slices.Equal(d.Declared, []string{"engine.name", "system.hardware"}) {
			t.Errorf("record %s has the artifacts %v and the source %q, and declares %v", each, d.Artifacts, d.Source, d.Declared)
		}
	}
	lab.says(string(get(t, s.url+"/records/"+id)), `<title>[^<]*64x10000`, `2x RTX 4090 <em[^>]*>\(declared\)`, "/api/v1/artifacts/"+source)
	reader.ok("get", id, "--server", s.url, "--out", "x.zip")
	reader.says(reader.ok("verify", "x.zip"), "names the file "+source[:12], "declared: engine.name, system.hardware", "cache-suspected")
	reader.ok("mirror", s.url, "--out", "copy")
	copies := func() []string { return must.Get(filepath.Glob(reader.path("copy", "*", source))) }
	if len(copies()) != 1 {
		t.Errorf("the mirror holds the source as %v", copies())
	}

	lab.ok("correct", id, "--set", "system.os=Debian 13", "--reason", "It was left out")
	s.counts(t, "Converter", 12, 1, 0)
	takedown := words("admin takedown --reason Private --data data")
	lab.says(s.operator.ok(append(takedown, id, "--dry-run")...), "artifact "+source+" is the file that it was imported from")
	if relying := strings.Count(s.operator.ok(append(takedown, source)...), "relies on it"); relying != 13 {
		t.Errorf("%d records and corrections rely on the source", relying)
	}
	reader.ok("mirror", s.url, "--out", "copy")
	if len(copies()) != 0 {
		t.Errorf("the mirror still holds %v", copies())
	}
	reader.says(string(get(t, s.url+"/api/v1/events?limit=1000")), `"version": ?2,\s*"kind": ?"takedown"[^}]*"source_sha256": ?"`+source)
	reader.fails(1, []string{"verify", id, "--server", s.url}, "unavailable", "took down its artifact "+source[:12])
	lab.fails(1, words("submit run"), "took down "+source)
}

// publishAnArchive loads another harness's records: chains of five whose ids say nothing of their order.
func publishAnArchive(t *testing.T, s *site) {
	const total, chain = 50, 5
	lab, order := s.lab(t, "Archive"), rand.New(rand.NewPCG(1, 2)).Perm(total)
	lab.mkdir("archive")
	name := func(i int) string { return fmt.Sprintf("kept-%03d", order[i]) }
	r := must.Get(records.Parse(sample("olir-record.json")))
	r.Metrics, r.Publisher.Name = r.Metrics[:2], new("Archive")
	put := func(id string, history records.History) {
		r.ID, r.History = id, history
		lab.write("archive/"+id+".json", must.Get(r.Encode()))
	}
	for i := range total {
		history := records.History{Supersedes: []string{fmt.Sprint("never-published-", i)}}
		if i%chain > 0 {
			history.Supersedes = []string{name(i - 1)}
		}
		if i%chain == 2 {
			history.Corrections = []any{map[string]any{"note": "Measured again with the fans on"}}
		}
		put(name(i), history)
	}
	put("kept-025-fork", records.History{Supersedes: []string{name(1), name(2)}}) // the second has replaced the first
	lab.write("archive/kept-010-cut.json", sample("olir-record.json")[:9000])

	lab.fails(2, words("import archive --out run"), "kept-010-cut.json: line", fmt.Sprint(total+1, " records"))
	if output := lab.fails(1, words("submit run"), "record kept-025-fork: .*superseded"); strings.Count(output, "published  kept-") != total {
		t.Errorf("one refusal stopped others:\n%s", output)
	}
	s.counts(t, "Archive", total/chain, total-total/chain, 0)
	current := s.rows(t, "Archive", "current")
	for i := chain - 1; i < total; i += chain {
		if _, ok := current[name(i)]; !ok {
			t.Errorf("%s ends a chain, and is not current", name(i))
		}
	}
}
