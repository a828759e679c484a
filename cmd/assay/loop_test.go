package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/assaybench/assay/internal/browsertest"
	"github.com/assaybench/assay/internal/child"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

func listed(t *testing.T, url string) (ids []string) {
	var page struct{ Records []struct{ ID string } }
	must.OK(t, json.Unmarshal(get(t, url+"/api/v1/records"), &page))
	for _, row := range page.Records {
		ids = append(ids, row.ID)
	}
	return ids
}

// TestTheWholeLoop has an operator, a lab and a stranger use real Postgres, llama.cpp, cosign and Chromium.
func TestTheWholeLoop(t *testing.T) {
	operator, lab, stranger := newMachine(t), newMachine(t), newMachine(t)
	server, url := operator.serve("127.0.0.1:0")

	lab.says(lab.ok(words("run --users 1,3 --context 300,5k,6k --cache cold --output-tokens 64 --set slots=3 --set threads=1 --out run --model "+lab.tinyModel())...),
		`users +300 tokens +5,000 tokens +6,000 tokens`, `\n  3 +[\d.]+ tok/s, [\d.]+ s +limited: context +inferred: context`, `random weights`)
	lab.says(lab.ok("report", "run", "--markdown"), `(?m)^## Random weights`, `\| 3x300-cold \| measured \|`)
	id := regexp.MustCompile(`ok  (\w{24})  3x300-cold  recomputed`).FindStringSubmatch(lab.ok("check", "run"))[1]
	lab.ok("import", must.Get(filepath.Abs(samplePath)), "--out", "run")
	lab.says(lab.ok("check", "run", "--json"), `"ok": true`, `"evidence": "reported"`, `"code": "setup-incomplete"`)

	lab.refuses(2, words("submit run"), "assay join")
	token := strings.TrimSpace(operator.ok("admin", "invite", "Test lab", "--data", "data"))
	lab.says(lab.ok("join", url, "--invite", token), `as "Test lab"`)
	stranger.refuses(1, []string{"join", url, "--invite", token}, "invitation")

	lab.says(lab.ok("submit", "run", "--dry-run"), "would submit  "+id)
	if _, err := os.Stat(lab.path("run", "signed")); err == nil || len(listed(t, url)) > 0 {
		t.Fatal("a dry run signed or sent something")
	}
	if first, again := lab.ok("submit", "run"), lab.ok("submit", "run"); strings.Count("\n"+first, "\npublished") != 7 ||
		strings.Count(again, "already published") != 7 || len(listed(t, url)) != 7 {
		t.Fatalf("submitting twice gave\n%s\n%s", first, again)
	}

	holds := func() {
		t.Helper()
		stranger.says(stranger.ok("verify", id, "--server", url), "verified  "+id+"  recomputed", `"Test lab"`)
		stranger.says(stranger.ok("verify", url+"/records/"+sampleID), "reported", `"Skilak Keep".*unverified claim`)
		if !bytes.Equal(get(t, url+"/api/v1/records/"+sampleID+"/record.json"), must.Get(os.ReadFile(samplePath))) || len(listed(t, url)) != 7 {
			t.Error("the sample has changed, or a record is lost")
		}
	}
	holds()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		postgres := server.descendants("postgres")
		if signal == syscall.SIGKILL {
			for _, pid := range postgres {
				_ = syscall.Kill(pid, signal)
			}
		}
		if r := server.stop(signal); signal == syscall.SIGINT && (r.code != 0 || slices.ContainsFunc(postgres, child.Runs)) {
			t.Errorf("after Ctrl-C: %+v", r)
		}
		server, _ = operator.serve(strings.TrimPrefix(url, "http://"))
		holds()
	}

	t.Run("cosign", func(t *testing.T) {
		stranger.write("key.pem", []byte(lab.ok("key", "show")))
		stranger.write("signature", get(t, url+"/api/v1/records/"+id+"/signature"))
		record := get(t, url+"/api/v1/records/"+id+"/record.json")
		for text, good := range map[string]bool{string(record): true, string(record) + "\n": false} {
			stranger.write("record.json", []byte(text))
			cosign := exec.Command(must.Get(fetch.Program(t.Context(), "cosign", fetch.Package{Name: "cosign", Version: "3.0.4"}, nil)),
				words("verify-blob-attestation --key key.pem --bundle signature --insecure-ignore-tlog record.json --type "+records.RecordPredicate)...)
			cosign.Dir = stranger.dir
			if output, err := cosign.CombinedOutput(); (err == nil) != good {
				t.Errorf("unchanged is %t, and cosign says %v: %s", good, err, output)
			}
		}
	})

	t.Run("browser", func(t *testing.T) {
		ctx := browsertest.New(t)
		for page, want := range map[string]string{"/?users=3&cell_status=measured": `.records a[href$="` + id + `"]:1`, "/records/" + id: "#timeline .lane:9"} {
			selector, _, _ := strings.Cut(want, ":")
			must.OK(t, chromedp.Do(ctx, chromedp.Navigate(url+page)))
			if n := must.Get(chromedp.Run(ctx, chromedp.Evaluate[int]("document.querySelectorAll(`"+selector+"`).length"))); fmt.Sprint(selector, ":", n) != want {
				t.Errorf("%s has %d of %s", page, n, want)
			}
		}
	})

	t.Run("an air gap", func(t *testing.T) {
		offline := newMachine(t)
		offline.ok(words("run --users 1 --context 256 --cache cold --set threads=1 --out run --model " + offline.tinyModel())...)
		operator.write("offline.pem", []byte(offline.ok("key", "show")))
		offline.refuses(2, words("sign run"), "--publisher NAME")
		offline.ok("sign", "run", "--publisher", "Vault")
		stranger.refuses(1, []string{"submit", offline.path("run"), "--server", url}, "401")
		operator.says(operator.ok(words("admin enrol Vault --key offline.pem --data data --json")...), `"key_sha256": "`+offline.keyDigest())
		stranger.says(stranger.ok("submit", offline.path("run"), "--server", url, "--json"), `"state": "published"`, `"submitted_by": "Vault"`)
	})

	t.Run("a changed figure", func(t *testing.T) {
		name := filepath.Join("run", "records", id+".json")
		record := must.Get(records.Parse(must.Get(os.ReadFile(lab.path(name)))))
		truth := *record.Metrics[0].Value
		record.Metrics[0].Value = new(12345.5)
		lab.write(name, must.Get(record.Encode()))
		lab.T = t
		lab.refuses(1, []string{"check", name}, `standard_result.median_decode_tps is 12345.5 in the record, but its evidence gives `+fmt.Sprint(truth))
	})
}

func TestPublishedMeansThatTheServerSaidSo(t *testing.T) {
	lab := newMachine(t)
	lab.ok("import", must.Get(filepath.Abs(samplePath)), "--out", "run")
	lab.ok("key", "show")
	lab.ok("sign", "run", "--publisher", "Test lab")
	for _, reply := range []string{"<html>Welcome to the guest network</html>", "{}", `{"id": "` + sampleID + `"}`} {
		portal := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) }))
		lab.refuses(1, words("submit run --server "+portal.URL))
		portal.Close()
		lab.refuses(1, words("submit run --retry-for 0 --server "+portal.URL), "connection refused")
	}
}
