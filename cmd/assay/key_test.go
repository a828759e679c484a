package main

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
)

// works checks that a machine can publish, with its publisher's only working key.
func (s *site) works(m *machine) {
	m.Helper()
	dir := records.NewID()
	m.foreign(dir, dir)
	m.says(m.ok("submit", dir), "^published")
	list := decoded[struct {
		Keys []api.KeyInfo
		Own  string `json:"this_machine"`
	}]([]byte(m.ok("key", "list", "--json")))
	for _, k := range list.Keys {
		if k.RevokedAt.IsZero() != (k.Digest == list.Own) {
			m.Errorf("the keys are %+v", list)
		}
	}
}

func rotateThroughFaults(t *testing.T, s *site) {
	lab := s.lab(t, "Rotor")
	first, firstPEM := lab.keyDigest(), must.Get(os.ReadFile(lab.path("home", "assay.key")))
	lab.madeUp("waiting", "1", 1)
	lab.ok("sign", "waiting")
	rotate := func() []string {
		lab.write("next.key", plainKey())
		return words("key rotate --to next.key")
	}

	s.onPost(1, loseRequest)
	lab.refuses(1, rotate(), "both keys are kept")
	if s.works(lab); lab.keyDigest() != first {
		t.Error("a rotation that the server never saw has changed the key")
	}
	s.onPost(1, loseReply)
	lab.refuses(1, words("key rotate"), "both keys are kept")
	lab.says(lab.ok("key", "rotate"), "from the key "+first[:12]+".* to "+lab.keyDigest("--key", "next.key")[:12])
	s.works(lab)
	lab.says(lab.ok("submit", "waiting"), "^published")
	if !bytes.Equal(must.Get(os.ReadFile(lab.path("home", "retired", first+".key"))), firstPEM) {
		t.Error("the old key is not kept")
	}

	// It is killed once the server has acted, and the next command of any kind finishes the job.
	victim := make(chan *job, 1)
	s.onPost(1, func(_ http.ResponseWriter, r *http.Request, pass http.HandlerFunc) {
		pass(httptest.NewRecorder(), r)
		j := <-victim
		_ = j.cmd.Process.Kill()
		<-j.done
	})
	j := lab.start(rotate()...)
	if victim <- j; j.wait().code != -1 {
		t.Fatal("the rotation was not killed")
	}
	s.works(lab)

	// The old key cannot be retired, as on a full disk.
	retired := lab.path("home", "retired", lab.keyDigest()+".key")
	must.OK(t, os.Mkdir(retired, 0o700))
	lab.refuses(1, rotate(), "the server has the new key")
	must.OK(t, os.Remove(retired))
	s.works(lab)

	// It was cut short at its very last step.
	before := lab.keyDigest()
	lab.write("home/assay.key.next", must.Get(os.ReadFile(lab.path("home", "assay.key"))))
	if lab.ok("key", "rotate"); lab.keyDigest() != before {
		t.Error("finishing a rotation made another")
	}

	lab.refuses(1, words("key rotate --to home/retired/"+first+".key"), "cannot be enrolled again")
	lab.refuses(2, words("key rotate --to home/assay.key"), "the one in use")
	a, b := lab.start("key", "rotate"), lab.start("key", "rotate")
	if a, b := a.wait(), b.wait(); a.code != 0 || b.code != 0 {
		t.Errorf("two rotations at once: %+v, %+v", a, b)
	}
	s.works(lab)
	if mode := must.Get(os.Stat(lab.path("home", "assay.key"))).Mode(); mode != 0o600 {
		t.Errorf("the key's mode is %v", mode)
	}
}

func revokeKeys(t *testing.T, s *site) {
	office, laptop, rival := s.lab(t, "Robbed"), s.lab(t, "Robbed"), s.lab(t, "Envious")
	stolen := laptop.keyDigest()
	early, _ := laptop.madeUp("early", "1", 1)
	late, _ := laptop.madeUp("late", "1", 2, 3)
	laptop.madeUp("later", "1", 4)
	laptop.ok("submit", "early")
	laptop.ok("submit", "late")
	laptop.ok("sign", "later")
	laptop.write("next.key", plainKey())
	laptop.ok(words("key rotate --to next.key")...)
	theft := s.rows(t, "Robbed", "current")[early[0]].PublishedAt.Add(time.Microsecond).Format(time.RFC3339Nano)
	revoke := []string{"key", "revoke", stolen[:12], "--compromised-at", theft}

	rival.refuses(1, revoke, `none of "Envious"'s keys`)
	office.refuses(2, words("key revoke abc"), "at least 8 digits")
	office.refuses(2, words("key revoke "+stolen+" --compromised-at 2999-01-01"), "in the future")
	office.refuses(2, []string{"key", "revoke", stolen, "--compromised-at", ""}, "give a date")
	office.fails(0, append(revoke, "--dry-run"), "would revoke", "signed 3 records, and this flags the 2 ", "brought in the key "+laptop.keyDigest()[:12])
	if s.rows(t, "Robbed", "current")[late[0]].KeyCompromised {
		t.Fatal("the preview revoked the key")
	}
	office.says(office.ok(append(revoke, "--json")...), `"state": "revoked"`, `"flagged": 2`)
	office.says(office.ok(revoke...), "already revoked", "flags the 2 ")
	for id, row := range s.rows(t, "Robbed", "current") {
		if row.KeyCompromised != (id != early[0]) {
			t.Errorf("%+v", row)
		}
	}
	laptop.refuses(1, words("submit later"), "was revoked") // what a compromised key signed is not signed again unasked
	office.fails(2, words("correct "+late[0]+" --set engine.version=2 --reason Slip"), "may not be yours", "add --yes")
	office.says(office.ok("key", "list"), stolen[:12]+".*compromised since", office.keyDigest()[:12]+`.*\(this machine\)`)
	rival.says(rival.ok("key", "list", "robbed"), stolen[:12])

	office.ok("key", "revoke", laptop.keyDigest())
	laptop.refuses(1, words("withdraw --reason Mine "+early[0]), "was revoked.*assay join")
	laptop.refuses(1, words("key rotate"), "was revoked.*assay join")
	last := []string{"key", "revoke", office.keyDigest()}
	office.refuses(2, last, "last working key.*--yes")
	office.ok(append(last, "--yes")...)
	office.says(office.ok(last...), "already revoked")
	office.refuses(1, words("join "+s.url+" --invite wrong"), "invitation")
	office.ok("join", s.url, "--invite", s.invitation("Robbed"))
	s.works(office)
}

func (m *machine) cosign(password, args string) {
	m.Helper()
	cosign := exec.Command(must.Get(fetch.Program(m.Context(), "cosign", fetch.Package{Name: "cosign", Version: "3.0.4"}, nil)), words(args)...)
	cosign.Dir, cosign.Env = m.dir, append(os.Environ(), "COSIGN_PASSWORD="+password)
	if output, err := cosign.CombinedOutput(); err != nil {
		m.Fatalf("cosign %s: %v: %s", args, err, output)
	}
}

func useCosignKeys(t *testing.T, s *site) {
	const password = "pässword with spaces "
	lab := newMachine(t)
	lab.cosign(password, "generate-key-pair")
	lab.refuses(2, words("key show --key cosign.key"), "password is missing or wrong; set ASSAY_KEY_PASSWORD or COSIGN_PASSWORD")
	lab.refuses(2, words("key show --key cosign.pub"), "not a private key")
	lab.write("cut.key", must.Get(os.ReadFile(lab.path("cosign.key")))[:200])
	lab.refuses(2, words("key show --key cut.key"), "is damaged")
	lab.refuses(2, words("key show --key absent.key"), "no such file")
	lab.env = append(lab.env, "COSIGN_PASSWORD="+password)
	lab.ok("join", s.url, "--key", "cosign.key", "--invite", s.invitation("Cosigner"))
	id := records.NewID()
	lab.foreign("run", id)
	lab.ok(words("submit run --key cosign.key")...)
	lab.cosign("", "verify-blob-attestation --key cosign.pub --insecure-ignore-tlog --type "+records.RecordPredicate+
		" --bundle run/signed/"+id+".sigstore.json run/signed/"+id+".json")
	lab.refuses(2, words("key rotate --key cosign.key"), "add --to FILE")

	// As the machine's own key it can be rotated, and its successor keeps the password.
	lab.write("home/assay.key", bytes.ReplaceAll(must.Get(os.ReadFile(lab.path("cosign.key"))), []byte("\n"), []byte("\r\n")))
	lab.ok("key", "rotate")
	lab.cosign(password, "public-key --key home/assay.key --outfile new.pub")
	if shown := lab.ok("key", "show"); shown != string(must.Get(os.ReadFile(lab.path("new.pub")))) || shown == string(must.Get(os.ReadFile(lab.path("cosign.pub")))) {
		t.Errorf("after rotation the key is %s", shown)
	}

	lab.write("a.key", plainKey())
	lab.write("b.key", append([]byte("-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n"), plainKey()...)) // as OpenSSL writes one
	lab.ok(words("key rotate --to a.key")...)
	for range 2 {
		if output := lab.ok(words("key rotate --key a.key --to b.key")...); strings.Contains(output, "kept as") {
			t.Errorf("a user's file was moved: %s", output)
		}
	}
	lab.write("home/retired/"+lab.keyDigest("--key", "b.key")+".key", must.Get(os.ReadFile(lab.path("b.key"))))
	lab.refuses(1, words("key rotate"), "was revoked.*earlier key that works there, with --key .*retired")
	lab.env = append(lab.env, "ASSAY_KEY=b.key")
	s.works(lab)
}
