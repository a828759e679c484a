package fetch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assaybench/assay/internal/must"
)

var (
	content = func() []byte {
		b := make([]byte, 1_000_000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(b)
		return b
	}()
	digest = fmt.Sprintf("%x", sha256.Sum256(content))
	brisk  = patience{stall: time.Minute, pause: time.Millisecond, attempts: 3}
)

// A site answers its nth request with its nth handler, and any further ones with the last.
type site struct {
	File
	mu     sync.Mutex
	ranges []string
}

func newSite(t *testing.T, handlers ...http.HandlerFunc) *site {
	s := &site{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		handler := handlers[min(len(s.ranges), len(handlers)-1)]
		s.ranges = append(s.ranges, r.Header.Get("Range"))
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(server.Close)
	s.File = File{URL: server.URL, Path: filepath.Join(t.TempDir(), "new", "model"), SHA256: digest}
	return s
}

func (s *site) expect(t *testing.T, ranges ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.ranges, ranges) {
		t.Errorf("requests had ranges %q, want %q", s.ranges, ranges)
	}
}

func (s *site) expectFile(t *testing.T) {
	t.Helper()
	got, _ := os.ReadFile(s.Path)
	if all, _ := os.ReadDir(filepath.Dir(s.Path)); !bytes.Equal(got, content) || len(all) != 1 {
		t.Errorf("got %d bytes that are not the file, or more files than it: %v", len(got), all)
	}
}

func whole(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", `"1"`)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

// partly promises a file of the right length, sends 400,000 bytes of body, and then does as told.
func partly(tag string, body []byte, then func(*http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", tag)
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(body[:400_000])
		w.(http.Flusher).Flush()
		then(r)
	}
}

func hangUp(*http.Request) {}
func hang(r *http.Request) { <-r.Context().Done() }
func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func TestDownload(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer x" {
			t.Error("the header was not sent")
		}
		whole(w, r)
	})
	s.Name, s.Header = "the model", http.Header{"Authorization": {"Bearer x"}}
	var said strings.Builder
	must.OK(t, Download(t.Context(), s.File, &said))
	must.OK(t, Download(t.Context(), s.File, &said))
	s.expectFile(t)
	s.expect(t, "")
	if text := said.String(); !strings.HasPrefix(text, "Downloading the model (1.0 MB)\n") ||
		!strings.HasSuffix(text, "100% of 1.0 MB\n") || strings.Count(text, "\n") > 5 || strings.ContainsAny(text, "\r\x1b") {
		t.Errorf("progress:\n%s", text)
	}
}

func TestRecovers(t *testing.T) {
	const rest = "bytes=399999-"
	other := make([]byte, len(content))
	ignoreRange := func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) }
	type handlers = []http.HandlerFunc
	for name, c := range map[string]struct {
		digest   string
		handlers handlers
		ranges   []string
	}{
		"broken connection":      {digest, handlers{partly("", content, hangUp), whole}, []string{"", rest}},
		"busy server":            {digest, handlers{status(503), status(429), whole}, []string{"", "", ""}},
		"no ranges":              {digest, handlers{partly("", content, hangUp), ignoreRange}, []string{"", rest}},
		"range refused":          {digest, handlers{partly("", content, hangUp), status(416), whole}, []string{"", rest, ""}},
		"spoiled first part":     {digest, handlers{partly("", other, hangUp), whole}, []string{"", rest, ""}},
		"no digest, same file":   {"", handlers{partly(`"1"`, content, hangUp), whole}, []string{"", rest}},
		"no digest, newer file":  {"", handlers{partly(`"0"`, other, hangUp), whole}, []string{"", rest}},
		"no digest, nor any tag": {"", handlers{partly("", other, hangUp), whole}, []string{"", ""}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, c.handlers...)
			s.SHA256 = c.digest
			must.OK(t, download(t.Context(), s.File, nil, brisk))
			s.expectFile(t)
			s.expect(t, c.ranges...)
		})
	}
}

func TestStall(t *testing.T) {
	s := newSite(t, partly("", content, hang))
	err := download(t.Context(), s.File, nil, patience{stall: 100 * time.Millisecond, attempts: 1})
	expectError(t, err, "sent nothing", "run again")
}

func TestResumesInALaterCall(t *testing.T) {
	s := newSite(t, partly("", content, hang), whole)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		for ctx.Err() == nil {
			if info, err := os.Stat(s.Path + ".partial"); err == nil && info.Size() == 400_000 {
				return
			}
			time.Sleep(time.Millisecond)
		}
	}()
	if err := Download(ctx, s.File, nil); !errors.Is(err, context.Canceled) || s.present() {
		t.Fatalf("got %v; present: %v", err, s.present())
	}
	var said strings.Builder
	must.OK(t, Download(t.Context(), s.File, &said))
	s.expectFile(t)
	s.expect(t, "", "bytes=399999-")
	if !strings.Contains(said.String(), "continuing from 400 kB") {
		t.Errorf("progress:\n%s", &said)
	}
}

func TestWrongContent(t *testing.T) {
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(content)
		}
	}
	for want, c := range map[string]struct {
		handler http.HandlerFunc
		digest  string
		size    int64
	}{
		"its SHA-256 is " + digest: {whole, strings.Repeat("0", 64), 0},
		"1000000 bytes, not 5":     {whole, "", 5},
		"more than 5 bytes":        {endless, "", 5},
	} {
		s := newSite(t, c.handler)
		s.SHA256, s.Size = c.digest, c.size
		expectError(t, Download(t.Context(), s.File, nil), want)
		s.expect(t, "")
		if left, _ := os.ReadDir(filepath.Dir(s.Path)); len(left) != 1 || left[0].Name() != "model.lock" {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestRefusals(t *testing.T) {
	for code, requests := range map[int]int{401: 1, 404: 1, 500: brisk.attempts} {
		s := newSite(t, status(code))
		err := download(t.Context(), s.File, nil, brisk)
		if refusal, ok := errors.AsType[*StatusError](err); !ok || refusal.Code != code {
			t.Errorf("got %v, want status %d", err, code)
		}
		s.expect(t, make([]string, requests)...)
	}
}

func TestErrorHidesSignedAddress(t *testing.T) {
	s := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery != "" {
			panic(http.ErrAbortHandler)
		}
		http.Redirect(w, r, "/?signature=secret", http.StatusFound)
	})
	err := download(t.Context(), s.File, nil, brisk)
	expectError(t, err, "no answer from 127.0.0.1")
	if strings.Contains(err.Error(), "secret") {
		t.Error(err)
	}
}

func TestManyAtOnce(t *testing.T) {
	s := newSite(t, whole)
	var all sync.WaitGroup
	for range 6 {
		all.Go(func() {
			if err := Download(t.Context(), s.File, nil); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	s.expectFile(t)
	s.expect(t, "")
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
			t.Fatalf("got error %v, want one line with %q", err, part)
		}
	}
}
