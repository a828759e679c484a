package main

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

func withdrawRecords(t *testing.T, s *site) {
	lab, hot, rival := s.lab(t, "Two GPUs"), s.lab(t, "Two GPUs"), s.lab(t, "Bystander")
	ids, setup := lab.madeUp("run", "1", 1, 2, 3)
	hot.madeUp("run", "1", 1, 2)
	theirs, _ := rival.madeUp("run", "1", 1)
	for _, m := range []*machine{lab, hot, rival} {
		m.ok("submit", "run")
	}
	withdraw := func(more ...string) []string { return append(words("withdraw --reason Throttled"), more...) }

	lab.refuses(2, withdraw("--yes"), "nothing is named")
	lab.refuses(2, withdraw("--yes", "--setup", " ", "--measured-since", "2020-01-01"), "--setup is empty")
	lab.refuses(2, withdraw("--yes", ""), "not a record's id")
	lab.refuses(2, withdraw("--yes", "--setup", setup, ids[0]), "one or the other")
	lab.refuses(2, withdraw("--yes", "--measured-since", "2026-01-02 03:00"), "with its zone")
	lab.refuses(2, withdraw("--yes", "--key", hot.keyDigest()), "use --signed-by")
	lab.refuses(2, words("withdraw "+ids[0]), "--reason")
	lab.refuses(1, withdraw(ids[0], theirs[0]), `"Bystander"'s, and only that publisher can withdraw it`)
	lab.refuses(1, withdraw(ids[0], "0123456789abcdef01234567"), "has no record")
	lab.refuses(1, withdraw("--yes", "--signed-by", rival.keyDigest()), `none of "Two GPUs"'s keys`)
	lab.refuses(1, withdraw("--yes", "--measured-since", "2026-01-03"), "none of your records")
	lab.refuses(1, withdraw("--yes", "--published-until", time.Now().AddDate(0, 0, -2).Format(time.DateOnly)), "none of your records")
	for flag, name := range map[string]string{"--model": "Test model", "--engine": "Test engine", "--hardware": "Test machine"} {
		lab.says(lab.ok(withdraw("--dry-run", flag, name)...), "would withdraw")
		lab.refuses(1, withdraw("--yes", flag, strings.ToUpper(name)), "none of your records") // though it is of the same group
	}
	throttled := withdraw("--signed-by", hot.keyDigest()[:12], "--measured-until", "2026-01-02")
	if preview := lab.ok(append(throttled, "--dry-run", "--yes")...); strings.Count(preview, "would withdraw") != 2 {
		t.Errorf("the preview is %s", preview)
	}
	lab.fails(2, throttled, "would withdraw .* 2x1000-cold", "withdraw 2 records.*add --yes")
	s.counts(t, "Two GPUs", 5, 0, 0)

	lab.ok(append(throttled, "--yes")...)
	lab.says(lab.ok(throttled...), "already withdrawn")
	lab.says(lab.ok(withdraw(ids[0], ids[0])...), "^withdrawn  "+ids[0]+".*\n$")
	lab.says(lab.ok("verify", ids[0]), "WITHDRAWN", "Throttled")
	s.counts(t, "Two GPUs", 2, 0, 3)

	// Another machine gets to one of them first.
	s.onPost(1, func(w http.ResponseWriter, r *http.Request, pass http.HandlerFunc) {
		hot.start(withdraw(ids[1])...).wait()
		pass(w, r)
	})
	lab.ok(withdraw("--setup", setup, "--yes")...)
	s.counts(t, "Two GPUs", 0, 0, 5)
	s.counts(t, "Bystander", 1, 0, 0)

	// A server from before there were logs has the record, and none of these routes.
	must.OK(t, os.Remove(rival.path("home", "logs.json")))
	s.fault.Store(new(fault(func(w http.ResponseWriter, r *http.Request, pass http.HandlerFunc) {
		if strings.HasPrefix(r.URL.Path, "/log/") || strings.HasSuffix(r.URL.Path, "/history") {
			r.URL.Path = "/api/v1/absent"
		}
		pass(w, r)
	})))
	rival.refuses(1, withdraw(theirs[0]), "upgrade Assay")
}

func TestAWithdrawalOfMoreThanOneStatementResumes(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	lab := s.lab(t, "Prolific")
	const n = records.MaxTargets + 1
	// Not through a run folder, whose files would each be synced to disk.
	c, key := must.Get(client.New(s.url)), must.Get(signing.ParseKey(must.Get(os.ReadFile(lab.path("home", "assay.key"))), ""))
	r := must.Get(records.Parse(must.Get(os.ReadFile(samplePath))))
	r.Metrics = r.Metrics[:1]
	for i := range n {
		r.ID = fmt.Sprint("bulk-", i)
		data := must.Get(r.Encode())
		must.Get(c.Submit(t.Context(), &client.Signed{ID: r.ID, Record: data, Bundle: must.Get(key.SignRecord(data))}))
	}
	all := []string{"withdraw", "--signed-by", lab.keyDigest(), "--reason", strings.Repeat("\U0001F525", records.MaxReasonRunes), "--yes"}
	s.onPost(2, loseRequest)
	lab.fails(1, all, "not withdrawn", "1 record left")
	s.counts(t, "Prolific", 1, 0, n-1)
	if output := lab.ok(all...); strings.Count(output, "already withdrawn") != n-1 {
		t.Errorf("the repeat says %s", output)
	}
	s.counts(t, "Prolific", 0, 0, n)
}
