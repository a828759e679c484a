package server

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/assaybench/assay/client"
	"github.com/assaybench/assay/internal/must"
)

func backedUp(t *testing.T, s *site) (path string) {
	path = filepath.Join(t.TempDir(), "backup.zip")
	must.Get(s.admin.Backup(t.Context(), path))
	return path
}

func emptyConfig(t *testing.T) Config {
	return Config{DatabaseURL: newDatabase(t, ""), DataDir: t.TempDir()}
}

func TestBackupRoundTrip(t *testing.T) {
	ctx, s := t.Context(), newSite(t)
	key, first, secret := s.publisher(t, `Lab\N`), measured(t, 1, `Lab\N`), measured(t, 2, `Lab\N`)
	for _, r := range []result{first, secret, sample()} {
		s.publish(t, key, r)
	}
	must.Get(s.admin.TakeDown(ctx, []string{secret.digest()}, "It held a token, «ü»", false))
	token, checkpoint := s.invite(t, "Later"), s.get(t, "/log/checkpoint").body
	path := backedUp(t, s)
	if mode := must.Get(os.Stat(path)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the backup has the mode %o", mode)
	}
	_, err := s.admin.Backup(ctx, path)
	wantError(t, err, "replaces nothing")

	c := emptyConfig(t)
	if backup := must.Get(Restore(ctx, c, path)); backup.Entries != 5 || backup.Origin != s.server.db.Origin() {
		t.Errorf("restored %+v", backup)
	}
	restored := start(t, c)
	restored.db = connect(t, c.DatabaseURL)
	if before, after := s.snapshot(t), restored.snapshot(t); !maps.Equal(before, after) {
		t.Errorf("the tables differ:\nfrom %v\nto   %v", before, after)
	}
	restored.get(t, "/log/checkpoint").want(t, http.StatusOK, string(checkpoint))
	_, err = restored.db.Exec(ctx, `DELETE FROM records`)
	wantError(t, err, "is refused")
	_, err = restored.db.Exec(ctx, `INSERT INTO record_artifacts VALUES ($1, repeat('0', 64))`, first.digest())
	wantError(t, err, "foreign key")

	// It goes on with the same log, under the same key.
	later := newKey()
	restored.join(t, later, token).want(t, http.StatusCreated)
	restored.publish(t, later, measured(t, 3, "Later"))
	reader := must.Get(client.New(restored.url))
	must.Get(reader.Pin(ctx, client.Accept{Key: string(bytes.TrimSpace(s.get(t, "/log/key").body))}))
	if audit := must.Get(reader.Mirror(ctx, t.TempDir(), client.MirrorOptions{})); len(audit.Faults) > 0 {
		t.Errorf("the audit found %v", audit.Faults)
	}

	defer restored.unchanged(t)()
	_, err = Restore(ctx, c, path)
	wantError(t, err, "not empty")
}

func TestBackupNeedsTheLogAndItsKey(t *testing.T) {
	s, path := newSite(t), filepath.Join(t.TempDir(), "backup.zip")
	_, err := s.admin.Backup(t.Context(), path)
	wantError(t, err, "nothing to back up")
	s.publisher(t, "Lab")
	must.OK(t, os.Remove(must.Get(s.config.logKeyFile(s.server.db.Origin()))))
	_, err = s.admin.Backup(t.Context(), path)
	if wantError(t, err, "--log-key"); len(must.Get(os.ReadDir(filepath.Dir(path)))) > 0 {
		t.Error("a backup that failed left a file")
	}
}

// rezipped is a backup with one of its files changed.
func rezipped(whole []byte, name string, change func([]byte) []byte) []byte {
	var changed bytes.Buffer
	from, to := must.Get(zip.NewReader(bytes.NewReader(whole), int64(len(whole)))), zip.NewWriter(&changed)
	for _, file := range from.File {
		data := must.Get(fs.ReadFile(from, file.Name))
		if file.Name == name {
			data = change(data)
		}
		must.Get(io.Copy(must.Get(to.Create(file.Name)), bytes.NewReader(data)))
	}
	to.Close()
	return changed.Bytes()
}

func TestFailedRestoreCanBeTriedAgain(t *testing.T) {
	s := newSite(t)
	s.publish(t, s.publisher(t, "Lab"), measured(t, 1, "Lab"))
	good := backedUp(t, s)
	whole := must.Get(os.ReadFile(good))
	replace := func(old, with string) func([]byte) []byte {
		return func(data []byte) []byte { return bytes.Replace(data, []byte(old), []byte(with), 1) }
	}
	flipped := bytes.Clone(whole)
	flipped[bytes.Index(whole, []byte(tableFile("files")))+2000] ^= 1

	c, path := emptyConfig(t), filepath.Join(t.TempDir(), "damaged.zip")
	for text, data := range map[string][]byte{
		"not a whole backup":   whole[:len(whole)/2],
		"the table files":      flipped,
		"should have 1":        rezipped(whole, tableFile("records"), func([]byte) []byte { return nil }),
		"foreign key":          rezipped(whole, tableFile("publishers"), replace("1\t", "7\t")),
		"schema version 99":    rezipped(whole, backupManifest, replace(`"schema": `, `"schema": 99, "was": `)),
		`"assay-backup/2"`:     rezipped(whole, backupManifest, replace("backup/1", "backup/2")),
		"key is not its log's": rezipped(whole, backupLogKey, replace("PRIVATE", "PUBLIC")),
	} {
		must.OK(t, os.WriteFile(path, data, 0o600))
		_, err := Restore(t.Context(), c, path)
		wantError(t, err, text)
	}
	taken := c
	taken.LogKeyFile = path
	_, err := Restore(t.Context(), taken, good)
	wantError(t, err, "something other than the backup's key")
	must.Get(Restore(t.Context(), c, good))
}
