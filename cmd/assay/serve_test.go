package main

import (
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/assaybench/assay/internal/must"
)

func TestServingAsAService(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	server := m.start(words("serve --data data --listen 127.0.0.1:0 --log-format json --metrics-listen 127.0.0.1:0 --trusted-proxies 127.0.0.1 --rate-limit 1")...)
	url, metrics := server.await(`Serving on (\S+)\n`), server.await(`"url":"(.+?)"`)

	forwarded := must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/healthz", nil))
	forwarded.Header.Set("X-Forwarded-For", "192.0.2.1")
	eventually(t, "the rate limit", func() bool {
		reply, err := http.DefaultClient.Do(forwarded)
		must.OK(t, err)
		defer reply.Body.Close()
		return reply.StatusCode == http.StatusTooManyRequests
	})
	m.says(string(get(t, metrics)), `route="/healthz",status="429"} 1\n`)

	m.ok("join", url, "--invite", strings.TrimSpace(m.ok(words("admin invite Lab --data data")...)))
	r := server.stop(syscall.SIGTERM)
	var messages []string
	for line := range strings.Lines(r.stderr) {
		messages = append(messages, decoded[struct {
			Message string `json:"msg"`
		}]([]byte(line)).Message)
	}
	if r.code != 0 || !slices.Contains(messages, "key enrolled") || !strings.HasPrefix(messages[0], "Creating a database") {
		t.Errorf("%+v", r)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.says(m.ok("--version"), `^assay version \S+\n$`)
	for _, shell := range []string{"bash", "zsh", "fish"} {
		m.says(m.ok("completion", shell), `__complete`)
	}
	// This is what each of those scripts asks.
	m.says(m.ok("__complete", "admin", "res"), `^restore\t`)
	m.says(m.ok("__complete", "serve", "--tls-c"), `^--tls-cert\t`)
}
