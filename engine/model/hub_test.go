package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

const (
	commit = "0123456789abcdef0123456789abcdef01234567"
	token  = "hf_notARealToken"
)

// A fakeHub serves the repository o/r, with its content on a second host, and injects faults.
type fakeHub struct {
	*httptest.Server
	cache                   string // of o/r
	requests, downloads     atomic.Int64
	authorised, leaked      atomic.Bool
	intercept, interceptCDN func(http.ResponseWriter, *http.Request) bool
}

// newHub also points every setting at the new hub and at empty caches.
func newHub(t *testing.T, files map[string][]byte) *fakeHub {
	h := new(fakeHub)
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.downloads.Add(1)
		h.leaked.CompareAndSwap(false, r.Header.Get("Authorization") != "")
		if h.interceptCDN == nil || !h.interceptCDN(w, r) {
			_, _ = w.Write(files[r.URL.Path[1:]])
		}
	}))
	t.Cleanup(storage.Close)

	mux := http.NewServeMux()
	mux.HandleFunc("/api/models/o/r/revision/{revision}", func(w http.ResponseWriter, r *http.Request) {
		if !slices.Contains([]string{"main", "refs/pr/1", commit}, r.PathValue("revision")) {
			w.Header().Set("X-Error-Code", "RevisionNotFound")
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"sha": %q, "cardData": {"license": "other", "license_name": "own-terms"}}`, commit)
	})
	mux.HandleFunc("/api/models/o/r/tree/"+commit, func(w http.ResponseWriter, r *http.Request) {
		names := slices.Sorted(maps.Keys(files))
		i, _ := strconv.Atoi(r.FormValue("cursor"))
		if i+1 < len(names) {
			w.Header().Set("Link", fmt.Sprintf(`<%s%s?cursor=%d>; rel="next"`, h.URL, r.URL.Path, i+1))
		}
		data := files[names[i]]
		_ = json.NewEncoder(w).Encode([]any{map[string]any{"type": "file", "path": names[i], "size": len(data), "lfs": map[string]any{"oid": sum(data)}}})
	})
	mux.HandleFunc("/o/r/resolve/"+commit+"/{file...}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, storage.URL+"/"+r.PathValue("file"), http.StatusFound)
	})
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.requests.Add(1)
		h.authorised.Store(r.Header.Get("Authorization") == "Bearer "+token)
		if h.intercept == nil || !h.intercept(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(h.Close)

	home := t.TempDir()
	h.cache = filepath.Join(home, "hub", "models--o--r")
	for name, value := range map[string]string{
		"HF_ENDPOINT": h.URL, "HF_HOME": home, "ASSAY_CACHE": t.TempDir(),
		"HF_TOKEN": "", "HF_TOKEN_PATH": "", "HF_HUB_CACHE": "", "HUGGINGFACE_HUB_CACHE": "", "HF_HUB_OFFLINE": "",
	} {
		t.Setenv(name, value)
	}
	return h
}

func TestDownloadThenNoNetwork(t *testing.T) {
	one, two := tiny(t, 8, map[string]any{"split.count": uint32(2)}), tiny(t, 16, map[string]any{"split.count": uint32(2)})
	h := newHub(t, map[string][]byte{"Q8_0/m-00001-of-00002.gguf": one, "Q8_0/m-00002-of-00002.gguf": two, "m-F16.gguf": tiny(t, 32, nil)})
	want := Weights{
		Path: filepath.Join(h.cache, "snapshots", commit, "Q8_0/m-00001-of-00002.gguf"),
		Name: "o/r", Repo: "o/r", Revision: commit, Licence: "own-terms", Format: "gguf",
		Parameters: 24, Bytes: int64(len(one) + len(two)), SHA256: []string{sum(one), sum(two)},
	}
	if got := mustResolve(t, "o/r:q8_0@refs/pr/1"); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	mustResolve(t, "o/r:q8_0")
	if n := h.downloads.Load(); n != 2 {
		t.Errorf("%d downloads for two shards", n)
	}
	if target, _ := os.Readlink(want.Path); target != "../../../blobs/"+sum(one) {
		t.Errorf("the snapshot links to %q", target)
	}
	if ref, _ := os.ReadFile(filepath.Join(h.cache, "refs", "main")); string(ref) != commit {
		t.Errorf("refs/main is %q", ref)
	}

	h.requests.Store(0)
	for _, ref := range []string{"o/r:Q8_0", "o/r:Q8_0@" + commit, "o/r/Q8_0/m-00002-of-00002.gguf", want.Path, filepath.Dir(want.Path)} {
		if got := mustResolve(t, ref); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v", ref, got)
		}
	}
	_ = mustRefuse(t, "o/r", "Q8_0/m-00001-of-00002.gguf, m-F16.gguf")
	t.Setenv("HF_HUB_OFFLINE", "1")
	if err := mustRefuse(t, "o/r:f16", "HF_HUB_OFFLINE"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("offline and not cached: %v", err)
	}
	if n := h.requests.Load(); n != 0 {
		t.Errorf("the hub got %d requests", n)
	}

	put(t, want.Path, tiny(t, 24, map[string]any{"split.count": uint32(2)}))
	_ = mustRefuse(t, "o/r:q8_0", "differs from the published file")
}

func TestMarkedNameIsNeverAPathAndADigestPicksAFile(t *testing.T) {
	wanted := tiny(t, 8, nil)
	h := newHub(t, map[string][]byte{"a-Q8_0.gguf": tiny(t, 16, nil), "b-Q8_0.gguf": wanted})
	t.Chdir(t.TempDir())
	for _, decoy := range []string{"o/r", "hf:/o/r", "hf"} {
		if err := os.MkdirAll(decoy, 0o755); err != nil {
			t.Fatal(err)
		}
		put(t, decoy+"/decoy.gguf", tiny(t, 32, nil))
	}
	for range 2 {
		if got := mustResolve(t, "hf://o/r:"+sum(wanted)+"@"+commit); got.Repo != "o/r" || got.SHA256[0] != sum(wanted) || h.downloads.Load() != 1 {
			t.Errorf("got %+v after %d downloads", got, h.downloads.Load())
		}
	}
	_ = mustRefuse(t, "hf://o/r", "several GGUF models")
	_ = mustRefuse(t, "hf://o/r:"+sum(nil), "has that SHA-256")
	_ = mustRefuse(t, "hf://../o/r", "no repository's name")
	h.requests.Store(0)
	if _, err := ResolveFolder(t.Context(), "hf://o/r@refs/pr/1", nil); err == nil || h.requests.Load() == 0 || Local("hf://o/r") || Missing("hf://o/r") {
		t.Errorf("the name was taken for a path: %v", err)
	}
}

func TestCacheFilledByAnotherTool(t *testing.T) {
	h := newHub(t, nil)
	h.Close()
	put(t, filepath.Join(h.cache, "refs", "main"), []byte(commit))
	put(t, filepath.Join(h.cache, "snapshots", commit, "m.gguf"), tiny(t, 8, nil))
	if w := mustResolve(t, "o/r"); w.Repo != "o/r" || w.Revision != commit || w.Licence != "" {
		t.Errorf("got %+v", w)
	}
}

func TestTokenGoesOnlyToTheHub(t *testing.T) {
	h := newHub(t, map[string][]byte{"m.gguf": tiny(t, 8, nil)})
	put(t, filepath.Join(os.Getenv("HF_HOME"), "token"), []byte(token+"\n"))
	h.interceptCDN = func(w http.ResponseWriter, _ *http.Request) bool {
		expired := h.downloads.Load() == 1
		if expired {
			w.WriteHeader(http.StatusForbidden)
		}
		return expired
	}
	mustResolve(t, "o/r")
	if !h.authorised.Load() || h.leaked.Load() {
		t.Errorf("the hub saw the token: %v; the storage host saw it: %v", h.authorised.Load(), h.leaked.Load())
	}
}

func TestHubFailures(t *testing.T) {
	for _, c := range []struct {
		status      int
		code, token string
		want        string
		unreachable bool
	}{
		{401, "RepoNotFound", "", "no such model", false},
		{404, "RepoNotFound", token, "no such model", false},
		{404, "RevisionNotFound", "", "no such revision", false},
		{401, "", token, "refused the token", false},
		{403, "GatedRepo", token, "gated", false},
		{403, "", token, "403 Forbidden", true},
		{429, "", "", "429", true},
		{503, "", token, "503", true},
		{200, "", token, "did not answer as a model hub", true},
	} {
		h := newHub(t, nil)
		t.Setenv("HF_TOKEN", c.token)
		h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			w.Header().Set("X-Error-Code", c.code)
			http.Error(w, "<html>"+r.Header.Get("Authorization"), c.status)
			return true
		}
		err := mustRefuse(t, "o/r", c.want)
		if errors.Is(err, ErrUnreachable) != c.unreachable || strings.Contains(fmt.Sprint(err), token) {
			t.Errorf("%d %s: %v", c.status, c.code, err)
		}
	}
	newHub(t, nil).Close()
	if err := mustRefuse(t, "o/r", "did not answer"); !errors.Is(err, ErrUnreachable) {
		t.Errorf("no hub: %v", err)
	}
}

func TestAlteredDownloadIsNotKept(t *testing.T) {
	file := tiny(t, 8, nil)
	h := newHub(t, map[string][]byte{"m.gguf": file})
	h.interceptCDN = func(w http.ResponseWriter, _ *http.Request) bool {
		_, _ = w.Write(slices.Concat(file[:len(file)-1], []byte{1}))
		return true
	}
	if err := mustRefuse(t, "o/r", "SHA-256"); errors.Is(err, ErrUnreachable) {
		t.Errorf("the hub answered: %v", err)
	}
	h.interceptCDN = nil
	if w := mustResolve(t, "o/r"); w.SHA256[0] != sum(file) {
		t.Errorf("got %+v", w)
	}
}

func TestUnconvertibleWeightsAreNotDownloaded(t *testing.T) {
	h := newHub(t, map[string][]byte{
		"config.json": []byte(`{"architectures": ["BertModel"]}`), "tokenizer.json": []byte("{}"),
		"tokenizer_config.json": []byte("{ }"), "model.safetensors": []byte("large"),
	})
	_ = mustRefuse(t, "o/r", "name a GGUF repository")
	if n := h.downloads.Load(); n != 3 {
		t.Errorf("%d downloads, want the three small files", n)
	}
}
