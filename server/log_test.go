package server

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	tessera "github.com/transparency-dev/tessera/api"
	"github.com/transparency-dev/tessera/client"
	"github.com/transparency-dev/tessera/fsck"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/assaybench/assay/internal/api"
	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/records/ledger"
)

// fsck is Tessera's check of every tile, which shares no tree code with Assay.
func (s *site) fsck(t *testing.T) error {
	verifier := must.Get(note.NewVerifier(s.logKey(t)))
	fetcher := must.Get(client.NewHTTPFetcher(must.Get(url.Parse(s.url+"/log/")), nil))
	leaves := func(tile []byte) (hashes [][]byte, err error) {
		var bundle tessera.EntryBundle
		err = bundle.UnmarshalText(tile)
		for _, entry := range bundle.Entries {
			hash := tlog.RecordHash(entry)
			hashes = append(hashes, hash[:])
		}
		return hashes, err
	}
	return fsck.New(verifier.Name(), verifier, fetcher, leaves, fsck.Opts{N: 8}).Check(t.Context())
}

// tamper runs SQL as an owner can, with a table's triggers off.
func (s *site) tamper(t *testing.T, table, sql string) {
	t.Helper()
	_, err := s.db.Exec(t.Context(), fmt.Sprintf("ALTER TABLE %s DISABLE TRIGGER USER; %s; ALTER TABLE %[1]s ENABLE TRIGGER USER", table, sql))
	must.OK(t, err)
}

func TestTesseraPassesTheLogAndCatchesAnEditedRow(t *testing.T) {
	s := newSite(t)
	if tree := s.tree(t); tree.N != 0 || tree.Hash.String() != "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=" {
		t.Errorf("the empty log is %v", tree)
	}
	key := s.publisher(t, "Lab")
	var digests []string
	for i := range 20 {
		digests = append(digests, s.publish(t, key, foreign(fmt.Sprint("r", i), "Lab")).SHA256)
	}
	must.OK(t, s.fsck(t))
	for range 225 {
		s.publisher(t, "Crowd")
	}
	s.act(t, key, withdrawal(digests...)).want(t, http.StatusCreated) // across the end of the first tile
	must.OK(t, s.fsck(t))
	s.audit(t)

	for _, c := range []struct{ edit, undo string }{
		{`entry = entry || ' ' WHERE seq = 7`, `entry = btrim(entry, ' ') WHERE seq = 7`},
		{`hashes = set_bit(hashes, 0, 1 - get_bit(hashes, 0)) WHERE seq = 260`, `hashes = set_bit(hashes, 0, 1 - get_bit(hashes, 0)) WHERE seq = 260`},
	} {
		s.tamper(t, "log", "UPDATE log SET "+c.edit)
		if s.fsck(t) == nil {
			t.Errorf("fsck passed after %s", c.edit)
		}
		s.tamper(t, "log", "UPDATE log SET "+c.undo)
		must.OK(t, s.fsck(t))
	}
}

func TestLogRoutes(t *testing.T) {
	s := newSite(t)
	key, r := s.publisher(t, "Lab"), measured(t, 1, "Lab")
	receipt := s.publish(t, key, r)
	e := s.proved(t, receipt.Proof, 1)
	if e.Subject != r.digest() || e.Key != receipt.KeyDigest || e.Evidence != receipt.Evidence || !e.Time.Equal(receipt.PublishedAt) || len(e.Artifacts) != len(r.artifacts) {
		t.Errorf("entry %+v", e)
	}
	s.publisher(t, "Other") // the operator holds no key, and the next reader has it signed
	proof := must.Get(ledger.ParseProof(s.get(t, "/api/v1/records/"+receipt.ID+"/proof").body))
	if _, tree, err := proof.Verify(s.logKey(t)); err != nil || tree.N != 3 || tree != s.tree(t) {
		t.Errorf("the proof is in %v: %v", tree, err)
	}

	for path, want := range map[string]int{
		"tile/0/000.p/1": 200, "tile/0/000.p/3": 200, "tile/entries/000.p/2": 200,
		"tile/0/000.p/4": 404, "tile/0/000": 404, "tile/1/000.p/1": 404, "tile/entries/001.p/1": 404, "tile/99/000": 404, "tile/data/000.p/1": 404, "tile/": 404,
		"key": 200, "checkpoint": 200,
	} {
		got, cache := s.get(t, "/log/"+path).want(t, want), cacheNever
		if want == 200 && path[0] == 't' {
			cache = cacheForever
		}
		if got.header.Get("Cache-Control") != cache {
			t.Errorf("%s has Cache-Control %q, want %q", path, got.header.Get("Cache-Control"), cache)
		}
	}

	page := as[api.Events](s.get(t, "/api/v1/events?limit=2"))
	rest := as[api.Events](s.get(t, fmt.Sprintf("/api/v1/events?after=%d", *page.Next)))
	if len(page.Events) != 2 || !page.Events[0].Operator || page.Events[1].Subject != r.digest() || len(rest.Events) != 1 || rest.Events[0].Index != 2 || rest.Next != nil {
		t.Errorf("events %+v, then %+v", page, rest)
	}
	s.get(t, "/api/v1/events?after=x").want(t, 400)
}

func TestServerWithoutTheLogKeyOnlyReads(t *testing.T) {
	s := newSite(t)
	key, r := s.publisher(t, "Lab"), foreign("a", "Lab")
	first := s.publish(t, key, r)
	var progress bytes.Buffer
	lost := start(t, Config{DatabaseURL: s.config.DatabaseURL, LogKeyFile: filepath.Join(t.TempDir(), "log.key"), Progress: &progress})
	wantText(t, progress.String(), "refuse writes", lost.config.LogKeyFile, "replace-log-key")

	token, next := s.invite(t, "Lab"), foreign("b", "Lab")
	unchanged := s.unchanged(t)
	lost.submit(t, next.signed(key)...).want(t, 503, "--log-key")
	lost.act(t, key, withdrawal(r.digest())).want(t, 503)
	lost.join(t, newKey(), token).want(t, 503)
	lost.archive(t, "a")
	lost.audit(t)
	unchanged()

	// It cannot vouch for a fate that nobody has signed.
	must.Get(s.admin.Revoke(t.Context(), Revocation{Key: s.publisher(t, "Other").Public().Digest()}))
	s.takeDown(t, s.publish(t, key, foreign("c", "Lab")).ID)
	if size := lost.tree(t).N; size != 5 {
		t.Errorf("the last checkpoint has size %d", size)
	}

	old, tree := s.logKey(t), s.tree(t)
	public, path, err := lost.admin.ReplaceLogKey(t.Context())
	if must.OK(t, err); public == old || s.logKey(t) != public || s.tree(t) != tree || must.Get(os.Stat(path)).Mode() != 0o600 {
		t.Errorf("the key %s was replaced with %s, and %s is served", old, public, s.logKey(t))
	}
	s.refuses(t, next.signed(key), 503, "--log-key")
	lost.publish(t, key, next)
	lost.proved(t, as[api.Receipt](lost.submit(t, r.signed(key)...)).Proof, first.LogIndex)

	// Neither needs a restart.
	must.OK(t, os.WriteFile(must.Get(s.config.logKeyFile(s.server.db.Origin())), append([]byte("\ufeff"), must.Get(os.ReadFile(path))...), 0o600))
	s.publish(t, key, foreign("d", "Lab"))

	must.Get(s.admin.Revoke(t.Context(), Revocation{Key: key.Public().Digest()}))
	start(t, Config{DatabaseURL: s.config.DatabaseURL, DataDir: t.TempDir()}).get(t, "/api/v1/records/a/bundle.zip").want(t, 503)
}

func TestLogKeyFileIsNeverOverwrittenOrShown(t *testing.T) {
	c := Config{DatabaseURL: newDatabase(t, ""), LogKeyFile: filepath.Join(t.TempDir(), "log.key")}
	anothers := must.Get(ledger.GenerateKey("another-log"))
	must.OK(t, os.WriteFile(c.LogKeyFile, []byte(anothers), 0o600))
	s := start(t, c)
	s.get(t, "/log/checkpoint").want(t, 503)
	_, _, err := s.admin.ReplaceLogKey(t.Context())
	if wantError(t, err, "another-log", "new file"); string(must.Get(os.ReadFile(c.LogKeyFile))) != anothers {
		t.Error("another log's key was overwritten")
	}

	must.OK(t, os.Remove(c.LogKeyFile))
	s.tree(t)
	first := must.Get(os.ReadFile(c.LogKeyFile))
	_, _, err = s.admin.ReplaceLogKey(t.Context())
	if must.OK(t, err); !bytes.Equal(must.Get(os.ReadFile(c.LogKeyFile+".old")), first) {
		t.Error("the old key was not kept")
	}

	c.LogKeyFile = anothers
	_, err = Start(t.Context(), c)
	if wantError(t, err, "path of a file"); bytes.Contains([]byte(err.Error()), []byte(anothers)) {
		t.Errorf("the error shows the key: %v", err)
	}
}

func TestConflictingTreeIsNeverSigned(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	s.publish(t, key, foreign("a", "Lab"))
	signed := s.tree(t)
	s.tamper(t, "log", `UPDATE log SET hashes = decode(repeat('00', 64), 'hex') WHERE seq = 1`)
	s.publisher(t, "Other")

	restarted := start(t, s.config) // knows only what the database says was signed
	restarted.submit(t, foreign("b", "Lab").signed(key)...).want(t, 503, "signs nothing more")
	if got := restarted.tree(t); got != signed {
		t.Errorf("the checkpoint is %v, want %v", got, signed)
	}

	s.tamper(t, "checkpoints", `DELETE FROM checkpoints`) // and this one remembers
	s.get(t, "/log/checkpoint").want(t, 503, "signs nothing more")
	s.refuses(t, foreign("b", "Lab").signed(key), 503)
}

func TestDatabaseRolledBackUnderAServerTakesNoWrites(t *testing.T) {
	s := newSite(t)
	key := s.publisher(t, "Lab")
	s.tree(t)
	s.publisher(t, "Lab")
	s.tree(t)
	for _, rows := range [][2]string{{"checkpoints", "size = 2"}, {"keys", "event = 1"}, {"events", "seq = 1"}, {"log", "seq = 1"}} {
		s.tamper(t, rows[0], "DELETE FROM "+rows[0]+" WHERE "+rows[1])
	}
	s.refuses(t, foreign("a", "Lab").signed(key), 503, "signs nothing more")
}

func TestEventWithoutAnEntryIsRefused(t *testing.T) {
	s := newSite(t)
	_, err := s.db.Exec(t.Context(), `INSERT INTO events VALUES (0, 'enrol', now())`) // as a server from before the log would
	wantError(t, err, "events_seq_fkey")
}
