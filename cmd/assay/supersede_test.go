package main

import (
	"bytes"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// TestPublishersHistory shares one server among its parts, each of which has a publisher of its own.
func TestPublishersHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	parts := map[string]func(*testing.T, *site){
		"a setup": supersedeASetup, "the same setup": supersedeTheSameSetup, "refusals": supersedeRefusals, "foreign": supersedeForeign,
		"air gap": crossAnAirGap, "correct measured": correctMeasured, "correct foreign": correctForeign,
		"withdraw": withdrawRecords, "rotate": rotateThroughFaults, "revoke": revokeKeys, "cosign": useCosignKeys, "terminal": answerAtATerminal,
		"suites": publishSuites, "imports": publishImports, "archive": publishAnArchive, "compare": comparePublished,
	}
	for _, name := range slices.Sorted(maps.Keys(parts)) {
		t.Run(name, func(t *testing.T) { parts[name](t, s) })
		s.fault.Store(nil)
	}
	newMachine(t).ok("mirror", s.url, "--out", "copy")
}

type submitted struct {
	Records []struct {
		ID, State, Cell string
		FolderID        string `json:"folder_id"`
		Supersedes      []string
	}
	Left []struct{ ID string } `json:"left_current"`
}

func supersedeASetup(t *testing.T, s *site) {
	lab := s.lab(t, "Weekly")
	old, setup := lab.madeUp("old", "1", 1, 2, 3, 4)
	ids, _ := lab.madeUp("new", "2", 2, 3, 4, 8)
	lab.ok("submit", "old")
	supersede := words("submit new --supersedes " + setup)

	preview := lab.ok(append(supersede, "--dry-run")...)
	lab.says(preview, `2x1000-cold \(`+ids[0]+` in the folder\) supersedes `+old[1]+`: Test model, Test engine 1`,
		`8x1000-cold has no partner`, `stays current  `+old[0]+`  1x1000-cold`)
	if _, err := os.Stat(lab.path("new", "signed")); err == nil {
		t.Fatal("the preview signed something")
	}
	s.counts(t, "Weekly", 4, 0, 0)

	lab.ok("sign", "new")
	s.onPost(2, loseReply)
	impatient := append(slices.Clone(supersede), "--retry-for", "0")
	lab.fails(1, impatient, "HTTP 502")
	s.onPost(3, loseRequest)
	lab.fails(1, impatient, "already published")
	s.onPost(4, loseReply)
	result := decoded[submitted]([]byte(lab.ok(append(supersede, "--json")...)))
	s.counts(t, "Weekly", 5, 3, 0)
	current, superseded := s.rows(t, "Weekly", "current"), s.rows(t, "Weekly", "superseded")
	for _, r := range result.Records {
		lab.says(preview, "would submit  "+r.ID)
		if r.Cell == "8x1000-cold" {
			continue
		}
		if was := superseded[r.Supersedes[0]]; was.Cell != r.Cell || was.Successor != current[r.ID].SHA256 {
			t.Errorf("%+v replaced %+v", r, was)
		}
		if !bytes.Equal(must.Get(os.ReadFile(lab.path("new", "signed", r.FolderID+".json"))), get(t, s.url+"/api/v1/records/"+r.ID+"/record.json")) {
			t.Errorf("the folder does not keep %s under %s", r.ID, r.FolderID)
		}
	}
	if len(result.Records) != 4 || len(result.Left) != 1 || result.Left[0].ID != old[0] {
		t.Errorf("got %+v", result)
	}

	for _, again := range [][]string{supersede, words("submit new"), words("submit new --supersedes old"), words("submit old")} {
		if output := lab.ok(again...); strings.Count(output, "already published") != 4 {
			t.Errorf("%v says %s", again, output)
		}
	}
	if checked, report := lab.ok("check", "new"), lab.ok("report", "new", "--json"); strings.Count("\n"+checked, "\nok") != 4 || strings.Count(report, `"cell":`) != 4 {
		t.Errorf("a cell is counted twice:\n%s\n%s", checked, report)
	}
	lab.ok("check", "new/signed")

	// Another copy of the folder has no signatures, and must not make a second record of a measurement.
	must.OK(t, os.RemoveAll(lab.path("new", "signed")))
	if output := lab.ok(supersede...); strings.Count(output, "already published") != 4 {
		t.Errorf("a copy of the folder says %s", output)
	}
	lab.fails(1, words("submit new"), "one measurement is published once")
	s.counts(t, "Weekly", 5, 3, 0)
}

func supersedeTheSameSetup(t *testing.T, s *site) {
	lab := s.lab(t, "Steady")
	_, setup := lab.madeUp("week1", "1", 1, 2)
	lab.madeUp("week2", "1", 1, 2)
	lab.madeUp("week3", "1", 1, 2)
	lab.ok("submit", "week1")
	lab.says(lab.ok("submit", "week1", "--supersedes", setup), "already published")
	s.counts(t, "Steady", 2, 0, 0)
	for _, week := range []string{"week2", "week2", "week3", "week2", "week1"} {
		lab.ok("submit", week, "--supersedes", setup)
	}
	s.counts(t, "Steady", 2, 4, 0)
	for id := range s.rows(t, "Steady", "current") {
		lab.ok("correct", id, "--set", "engine.recipe=tuned", "--reason", "It was")
	}
	lab.says(lab.ok("submit", "week3", "--supersedes", setup), "already published")
	s.counts(t, "Steady", 2, 6, 0)
}

func supersedeRefusals(t *testing.T, s *site) {
	lab, rival := s.lab(t, "Careful"), s.lab(t, "Rival")
	old, setup := lab.madeUp("old", "1", 2)
	ids, _ := lab.madeUp("new", "2", 2)
	lab.madeUp("other cell", "2", 4)
	lab.madeUp("loser", "3", 2)
	lab.madeUp("hasty", "4", 2)
	rival.madeUp("run", "1", 2)
	lab.refuses(2, words("submit new --supersedes old"), "nothing to supersede")
	lab.ok("submit", "old")

	rival.refuses(1, words("submit run --supersedes "+old[0]), `is "Careful"'s, and only that publisher`)
	rival.refuses(1, words("submit run --supersedes "+setup), "no such setup of yours")
	rival.ok("sign", "run", "--supersedes", old[0])
	rival.refuses(1, words("submit run"), `"Careful"'s.*HTTP 403.*delete run/signed`)
	lab.refuses(2, []string{"submit", "other cell", "--supersedes", old[0]}, "no cell of")
	lab.refuses(2, []string{"submit", "new", "--supersedes", ""}, "is empty")
	for _, itself := range []string{"submit new --supersedes " + ids[0], "submit old --supersedes " + old[0], "submit new --supersedes new", "sign new --supersedes " + ids[0]} {
		lab.refuses(2, words(itself), "cannot supersede itself")
	}

	lab.ok("submit", "hasty")
	lab.refuses(1, words("submit hasty --supersedes "+old[0]), "already published.*assay withdraw "+old[0])
	lab.refuses(1, words("sign hasty --supersedes "+old[0]), "already published")
	lab.says(lab.ok("submit", "hasty"), "already published")

	var winner result
	s.onPost(1, func(w http.ResponseWriter, r *http.Request, pass http.HandlerFunc) {
		winner = lab.start("submit", "new", "--supersedes", old[0], "--json").wait()
		pass(w, r)
	})
	lab.refuses(1, words("submit loser --supersedes "+old[0]), "already superseded.*HTTP 409")
	successor := decoded[submitted]([]byte(winner.stdout)).Records[0].ID
	for _, name := range []string{old[0], setup, "old"} {
		lab.refuses(1, words("submit loser --supersedes "+name), "name the current one instead, which is "+successor)
	}
	lab.ok("submit", "loser", "--supersedes", successor)
	s.counts(t, "Careful", 2, 2, 0)
}

func supersedeForeign(t *testing.T, s *site) {
	lab, squatter := s.lab(t, "Importer"), s.lab(t, "Squatter")
	squatter.foreign("run", "kept-id", func(r *records.Record) { r.Caveats = nil })
	squatter.ok("submit", "run")
	lab.foreign("first", "kept-id")
	lab.foreign("second", "kept-id", func(r *records.Record) { r.Metrics[0].Value = new(11.5) })
	lab.ok("submit", "first")
	lab.refuses(2, words("submit first --supersedes kept-id"), "cannot supersede itself")
	lab.says(lab.ok(words("submit second --supersedes kept-id")...), "(?m)^published  kept-id", `supersedes \w{64}`)
	lab.says(lab.ok(words("submit second --supersedes kept-id")...), "already published")
	lab.says(lab.ok("submit", "second"), "already published")
	s.counts(t, "Importer", 1, 1, 0)
	lab.says(lab.ok(words("withdraw kept-id --reason Mistaken")...), "^withdrawn")
	lab.says(lab.ok(words("withdraw kept-id --reason Mistaken")...), "^already withdrawn")
	s.counts(t, "Importer", 0, 1, 1)
	s.counts(t, "Squatter", 1, 0, 0)
}

func crossAnAirGap(t *testing.T, s *site) {
	office, vault, courier := s.lab(t, "Vault"), keyedMachine(t), s.courier(t)
	carry := func(dir string) []string { return []string{"submit", vault.path(dir), "--server", s.url} }
	_, setup := vault.madeUp("week1", "1", 1, 2)
	vault.madeUp("week2", "2", 1, 2)
	vault.madeUp("week3", "3", 1)
	office.write("vault.pem", []byte(vault.ok("key", "show")))
	courier.refuses(2, carry("week1"), "no signing key")
	vault.ok(words("sign week1 --publisher Vault")...)
	courier.fails(1, carry("week1"), "not enrolled")
	s.operator.ok("admin", "enrol", "Vault", "--key", office.path("vault.pem"), "--data", "data")
	courier.ok(carry("week1")...)

	vault.ok(words("sign week2 --publisher Vault")...)
	for _, other := range []*machine{courier, office} {
		other.fails(1, append(carry("week2"), "--supersedes", setup), "another machine's key.*assay sign --supersedes")
		other.fails(1, append(carry("week2"), "--supersedes", setup, "--dry-run"), "another machine's key")
	}
	vault.refuses(2, words("sign week2 --publisher Vault --supersedes "+setup), "earlier run's folder")
	vault.says(vault.ok(words("sign week2 --publisher Vault --supersedes week1")...), `(?m)^signed`, `2x1000-cold .* supersedes \w{24}`)
	vault.says(vault.ok(words("sign week2 --publisher Vault --supersedes week1")...), "already signed")
	courier.says(courier.ok("submit", vault.path("week2"), "--dry-run"), `supersedes \w{24}`)
	courier.ok(append(carry("week2"), "--supersedes", setup)...)
	s.counts(t, "Vault", 2, 2, 0)

	vault.ok(words("sign week3 --publisher Vault --supersedes week2")...)
	office.says(office.ok("key", "revoke", "vault.pem"), "It signed 4 records, and this flags none")
	courier.refuses(1, carry("week3"), "was revoked")
	office.refuses(1, carry("week3"), "was revoked") // its own key would do, and was not asked to
	courier.says(courier.ok(carry("week2")...), "already published")
	s.counts(t, "Vault", 2, 2, 0)
	if _, err := os.Stat(courier.path("home", "assay.key")); err == nil {
		t.Error("the courier has made a key")
	}
}
