package server

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/assaybench/assay/internal/fetch"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records"
	"github.com/assaybench/assay/records/signing"
)

func TestStockCosign(t *testing.T) {
	program, err := fetch.Program(t.Context(), "cosign", fetch.Package{Name: "cosign", Version: "3.0.4"}, nil)
	must.OK(t, err)
	s, dir := newSite(t), t.TempDir()
	write := func(name string, data []byte) { must.OK(t, os.WriteFile(filepath.Join(dir, name), data, 0o600)) }
	read := func(name string) []byte { return must.Get(os.ReadFile(filepath.Join(dir, name))) }
	cosign := func(wantOK bool, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOME="+dir, "COSIGN_PASSWORD=")
		if out, err := cmd.CombinedOutput(); (err == nil) != wantOK {
			t.Fatalf("cosign %v: %v\n%s", args, err, out)
		}
	}

	ours := s.publish(t, s.publisher(t, "Lab"), measured(t, 1, "Lab"))

	r := measured(t, 2, "Lab")
	write("record.json", r.record)
	write("predicate.json", []byte("{}"))
	cosign(true, "generate-key-pair")
	cosign(true, "attest-blob", "--key", "cosign.key", "--predicate", "predicate.json", "--type", records.RecordPredicate,
		"--bundle", "made.json", "--use-signing-config=false", "--tlog-upload=false", "--yes", "record.json")
	s.refuses(t, r.with(read("made.json")), http.StatusUnauthorized, "not enrolled")
	public := must.Get(signing.ParsePublicKey(read("cosign.pub")))
	must.OK(t, s.admin.Enrol(t.Context(), "Lab", public))
	s.submit(t, r.with(read("made.json"))...).want(t, http.StatusCreated)

	verify := []string{"verify-blob-attestation", "--key", "key.pem", "--bundle", "signature.json",
		"--type", records.RecordPredicate, "--insecure-ignore-tlog", "record.json"}
	for id, key := range map[string]string{ours.ID: ours.KeyDigest, r.digest(): public.Digest()} {
		write("record.json", s.get(t, "/api/v1/records/"+id+"/record.json").body)
		write("signature.json", s.get(t, "/api/v1/records/"+id+"/signature").body)
		write("key.pem", s.get(t, "/api/v1/keys/"+key+"/key.pem").body)
		cosign(true, verify...)
	}
	write("record.json", append(read("record.json"), '\n'))
	cosign(false, verify...)
}
