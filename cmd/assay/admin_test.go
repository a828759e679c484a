package main

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/must"
)

func TestOperatorEndsKeysAndTakesDown(t *testing.T) {
	operator, lab, spare := newMachine(t), newMachine(t), newMachine(t)
	operator.env = append(operator.env, "ASSAY_LOG_KEY=log.key")
	_, url := operator.serve("127.0.0.1:0")
	admin := func(line string) []string { return words("admin " + line + " --data data") }
	lab.ok("join", url, "--invite", strings.TrimSpace(operator.ok(admin("invite Lab")...)))
	lab.ok("import", must.Get(filepath.Abs(samplePath)), "--out", "run")
	lab.ok("submit", "run")
	key := regexp.MustCompile(`^(\w{12})  "Lab", enrolled \S+\n$`).FindStringSubmatch(operator.ok(admin("keys lab")...))[1]

	operator.write("spare.pem", []byte(spare.ok("key", "show")))
	operator.refuses(2, admin("rotate "+key), "--key")
	operator.says(operator.ok(admin("rotate "+key+" --key spare.pem")...), key+`.*revoked`, `Enrolled the key \w{12} in its place`)
	operator.refuses(2, admin("revoke "+key), "already revoked")
	operator.refuses(2, admin("revoke "+key+" --compromised-at yesterday"), "2026-10-18")
	operator.says(operator.ok(admin("revoke "+key+" --compromised-at 2020-01-02 --json")...), `"compromised_at": "2020-01-02T00:00:00Z"`)
	operator.says(string(get(t, url+"/api/v1/records/"+sampleID)), "key-compromised")

	// A thief who rotates twice leaves no working key that the stolen one enrolled itself.
	thief := newMachine(t)
	thief.ok("join", url, "--invite", strings.TrimSpace(operator.ok(admin("invite Robbed")...)))
	stolen := thief.keyDigest()
	thief.ok("key", "rotate")
	thief.ok("key", "rotate")
	operator.fails(0, admin("revoke "+stolen+" --compromised-at 2020-01-02"), "brought in the key "+thief.keyDigest()[:12])

	operator.refuses(2, admin("takedown "+sampleID), "--reason")
	operator.says(operator.ok(admin("takedown "+sampleID+" --reason Secret --dry-run")...), `^Would take down the record \w{64}`)
	operator.says(operator.ok(admin("takedown "+sampleID+" --reason Secret --json")...), `"kind": "record"`)
	operator.says(string(get(t, url+"/api/v1/records")), `"evidence":"unavailable"`)

	old := string(get(t, url+"/log/key"))
	operator.refuses(2, admin("replace-log-key"), "--yes")
	if now := operator.ok(admin("replace-log-key --yes")...); now == old || now != string(get(t, url+"/log/key")) {
		t.Errorf("the key %s was replaced with %s", old, now)
	}
	if files := must.Get(filepath.Glob(operator.path("log.key*"))); len(files) != 2 {
		t.Errorf("the keys are in %q", files)
	}
}
