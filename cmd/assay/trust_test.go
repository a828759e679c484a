package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/assaybench/assay/internal/evidencetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/ledger"
	"github.com/assaybench/assay/records/runfolder"
)

func TestAReaderNeedsNoServer(t *testing.T) {
	t.Parallel()
	operator, lab, reader, stranger := newMachine(t), keyedMachine(t), newMachine(t), newMachine(t)
	server, url := operator.serve("127.0.0.1:0")
	key := strings.TrimSpace(string(get(t, url+"/log/key")))
	otherKey := must.Get(ledger.NewSigner(must.Get(ledger.GenerateKey(must.Get(ledger.KeyOrigin(key)))))).PublicKey()
	run := evidencetest.NewRun(t, 1)
	record, artifacts := run.Record(run.Cell(evidencetest.Cold(2, 1000)), "")
	id := must.Get(records.Parse(record)).ID
	must.OK(t, must.Get(runfolder.Create(lab.path("run"))).Put(id, record, artifacts))

	join := []string{"join", url, "--invite", strings.TrimSpace(operator.ok("admin", "invite", "Test lab", "--data", "data")), "--log-key"}
	lab.refuses(2, append(join, "absent.key"), "neither a log's public key nor a file")
	lab.refuses(1, append(join, otherKey), "not with the one given")
	lab.ok(append(join, key)...)
	lab.ok("submit", "run")
	receipt := must.Get(ledger.ParseProof(must.Get(os.ReadFile(must.Get(filepath.Glob(lab.path("run", "receipts", id+".*")))[0]))))
	if entry, _, err := receipt.Verify(key); err != nil || entry.ID != id {
		t.Errorf("the receipt proves %+v: %v", entry, err)
	}
	lab.says(lab.ok("pin"), "at 2 entries", "because you gave it")

	r := reader.start("get", url+"/records/"+id, "--out", "x.zip").wait()
	reader.says(r.stdout+r.stderr, "saved  "+id+"  recomputed  current  x.zip", "Pinned .* at first use: "+regexp.QuoteMeta(key))
	reader.refuses(2, []string{"get", id, "--server", url, "--out", "."}, "cannot be written as a file")
	reader.says(reader.ok("mirror", url, "--out", "copy"), "audited .* at 2 entries: 1 record, 1 key, 1 statement")
	reader.says(reader.ok("mirror", url, "--out", "copy", "--json"), `"ok": true`, `"files_copied": 0`)
	reader.refuses(2, []string{"mirror", url, "--out", "."}, "holds other files")

	fresh := strings.TrimSpace(operator.ok("admin", "replace-log-key", "--yes", "--data", "data"))
	for _, command := range []string{"submit run", "key rotate", "withdraw --dry-run " + id} {
		lab.refuses(1, words(command), "key has changed", "assay pin "+url+" --log-key KEY`\n")
	}
	lab.ok("pin", "--log-key", fresh)
	lab.says(lab.ok("verify", id), "verified  "+id, regexp.QuoteMeta(fresh))
	server.stop(syscall.SIGINT)

	zip := reader.path("x.zip")
	reader.says(reader.ok("verify", "x.zip"), "verified  "+id+"  recomputed", "Proved:", `enrolled that key for "Test lab"`, "Not proved:", "because "+url+" gave it")
	if r = stranger.start("verify", zip).wait(); r.code != 1 || strings.Contains(r.stdout, "Proved:") {
		t.Errorf("with no key but the zip's: %+v", r)
	}
	stranger.says(r.stdout+r.stderr, "^NOT VERIFIED", "came only from the zip", "add --log-key")
	stranger.says(stranger.start("verify", zip, "--json").wait().stdout, `"ok": false`, `"source": "zip"`)
	stranger.write("log key.txt", []byte("\ufeff"+key+"\r\n"))
	stranger.says(stranger.ok("verify", zip, "--log-key", "log key.txt"), "^verified", "because you gave it")
	stranger.refuses(1, []string{"verify", zip, "--log-key", otherKey}, "forged")
	stranger.fails(1, []string{"verify", zip, "--log-key", otherKey, "--json"}, `"ok": false`, `"error": ".*forged`)
	reader.write("home/logs.json", nil)
	reader.refuses(2, words("verify x.zip"), `^assay: \S+logs.json is damaged`)
	stranger.write("cut.zip", must.Get(os.ReadFile(zip))[:1000])
	stranger.refuses(2, words("verify cut.zip"), "cut short")
	stranger.refuses(2, words("verify absent.zip"), "assay get")
}
