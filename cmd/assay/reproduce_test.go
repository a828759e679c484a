package main

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/enginetest"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records/runfolder"
)

func TestAnnouncingAndReproducing(t *testing.T) {
	t.Setenv("ASSAY_BANDWIDTH", "none")
	t.Setenv("ASSAY_CONTAINERS", "no-such-runtime")
	s := newSite(t)
	for name, part := range map[string]func(*testing.T, *site){"announce": announceOnce, "verdicts": reachEachVerdict, "llama.cpp": reproduceOnLlamaCpp, "tuning": reproduceATuning} {
		t.Run(name, func(t *testing.T) { part(t, s) })
	}
	newMachine(t).ok("mirror", s.url, "--out", "copy")
}

func (m *machine) onlyID(dir string) string {
	ids := must.Get(must.Get(runfolder.Open(m.path(dir))).IDs())
	if len(ids) != 1 {
		m.Fatalf("%s holds %v", dir, ids)
	}
	return ids[0]
}

func announceOnce(t *testing.T, s *site) {
	lab, engine := s.lab(t, "Announcer"), enginetest.Start(t, enginetest.Script{Window: 400})
	run := func(more string) []string {
		return words("run --users 1 --context 300,600 --cache cold --samples 1 --output-tokens 16 --url " + engine.URL + " " + more)
	}
	announced := func(want ...api.Tally) {
		t.Helper()
		var got []api.Tally
		for _, a := range decoded[api.Announcements](get(t, s.url+"/api/v1/announcements?publisher=Announcer")).Announcements {
			got = append(got, *a.Tally)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the announcements are %+v", got)
		}
	}
	newMachine(t).refuses(2, run("--announce --out run"), "assay join")
	lab.refuses(2, run("--out run --server "+s.url), "--announce")
	s.onPost(1, loseRequest)
	lab.fails(1, run("--announce --out run"), "measured nothing")
	announced()
	s.onPost(1, loseReply)
	lab.fails(1, run("--announce --out run"), "measured nothing")
	if chats := engine.Chats(16); len(chats) > 0 {
		t.Fatal("it measured before it had a receipt")
	}
	lab.fails(2, run("--announce --out run --thinking"), "different run")
	lab.fails(0, run("--announce --out run"), `Announced at .*/api/v1/announcements/\w{64}`, "plan is public")
	s.onPost(1, loseRequest)
	lab.ok(run("--announce --out run")...)
	s.fault.Store(nil)
	announced(api.Tally{Missing: 2})
	must.Get(os.Stat(lab.path("run", "receipts", "announcement.tlog-proof")))
	lab.ok("submit", "run")
	announced(api.Tally{Published: 1, Limited: 1})

	lab.ok(run("--out quiet")...)
	lab.fails(2, run("--announce --out quiet"), "holds measurements already")
	announced(api.Tally{Published: 1, Limited: 1})
}

// reachEachVerdict turns on limits, since speeds on a busy machine would give any verdict.
func reachEachVerdict(t *testing.T, s *site) {
	first, second := s.lab(t, "First"), s.lab(t, "Second")
	narrow, wide := enginetest.Start(t, enginetest.Script{Window: 400}).URL, enginetest.Start(t, enginetest.Script{}).URL
	first.ok(words("run --users 1 --context 600 --cache cold --samples 1 --output-tokens 16 --engine-name Scripted --out run --url " + narrow)...)
	first.ok("submit", "run")
	id := first.onlyID("run")
	again := func(more string) []string { return words("reproduce " + id + " " + more) }

	second.refuses(2, again(""), "already running", "--url")
	second.fails(0, again("--out same --announce --url "+narrow), `agrees  \w{24} with `+id, "Weights: unchecked", "Announced at")
	second.fails(1, again("--out wider --json --url "+wide), `"verdict": "disagrees"`, `"same_outcome": false`)
	second.fails(3, again("--out elsewhere --hardware Other --url "+narrow), `inconclusive .* the hardware differs`, `hardware .* Other`)
	for _, dir := range []string{"same", "wider", "elsewhere"} {
		second.ok("submit", dir)
	}
	peers := decoded[api.Detail](get(t, s.url+"/api/v1/records/"+id)).Agreement
	if len(peers) != 2 || peers[0].Verdict != "disagrees" || peers[1].Verdict != "agrees" || peers[1].Record.ID != second.onlyID("same") {
		t.Errorf("the server links %+v", peers)
	}
}

func reproduceOnLlamaCpp(t *testing.T, s *site) {
	lab, stranger := s.lab(t, "Original"), newMachine(t)
	lab.ok(words("run --users 1 --context 300 --cache cold --samples 1 --output-tokens 8 --set threads=1 --set args=--no-mmap --hardware Theirs --out run --model " + lab.tinyModel())...)
	lab.ok("submit", "run")
	id := lab.onlyID("run")
	lab.ok("get", id, "--out", stranger.path("record.zip"))
	stranger.refuses(1, words("reproduce record.zip"), "--log-key")
	stranger.write("log.pub", get(t, s.url+"/log/key"))
	again := func(more string) []string { return words("reproduce record.zip --log-key log.pub " + more) }

	token := regexp.MustCompile(`--accept (\w+)`).FindStringSubmatch(stranger.fails(2, again(""), `argument +"--no-mmap"`))[1]
	stranger.fails(2, again("--accept yes"), "something other")
	stranger.says(stranger.ok(again("--dry-run --json")...), `"accept": "`+token, `"original": "Theirs"`)
	if code, screen := stranger.typed(again(""), "[y/N]", "\n", false); code != exitFailed {
		t.Errorf("declined, it exits %d: %s", code, screen)
	}
	if _, err := os.Stat(stranger.path("reproduce-" + id)); err == nil {
		t.Fatal("it began without consent")
	}

	altered := must.Get(os.ReadFile(lab.path("tiny.gguf")))
	altered[len(altered)-100]++
	stranger.write("altered.gguf", altered)
	stranger.fails(1, again("--model altered.gguf --accept "+token), "is not the record's", "SHA-256")
	code, screen := stranger.typed(again(""), "[y/N]", "y\n", false)
	if stranger.says(screen, "Weights: identical", `hardware +Theirs`, `median wait, s +[\d.]+ +[\d.]+`, "inconclusive"); code != exitInconclusive {
		t.Errorf("on other hardware, it exits %d", code)
	}
	stranger.says(stranger.ok("check", "reproduce-"+id), "1x300-cold  recomputed")
	stranger.says(string(must.Get(os.ReadFile(stranger.path("reproduce-"+id, "run.json")))), "--no-mmap", `"threads": 1`)
}

func reproduceATuning(t *testing.T, s *site) {
	lab, other := s.lab(t, "Tuner"), s.lab(t, "Doubter")
	lab.ok(words("run --suite tune --candidate batch_tokens=64 --context 300 --rounds 2 --output-tokens 8 --set threads=1 --hardware Theirs --announce --out run --model " + lab.tinyModel())...)
	lab.ok("submit", "run")
	id := regexp.MustCompile(`(\w{24}) .*@batch_tokens=64`).FindStringSubmatch(lab.ok("check", "run"))[1]
	screen := other.fails(3, words("reproduce "+id+" --out again"), `beside +baseline: random weights`, "Weights: identical", `inconclusive .*`+id+` +the hardware differs\n`)
	if hashes := regexp.MustCompile(`SHA-256 +(\w+) +(\w+)`).FindStringSubmatch(screen); hashes == nil || hashes[1] != hashes[2] {
		t.Errorf("the same prompt on the same engine gave %q", hashes)
	}
	other.ok("submit", "again")
}
