package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/server/internal/pgtest"
)

func TestForwardedAddressesAreBelievedOnlyFromNamedProxies(t *testing.T) {
	for _, c := range []struct{ proxies, peer, forwarded, want string }{
		{"", "127.0.0.1:1", "192.0.2.7", "127.0.0.1"},
		{"", "10.0.0.1:1", "192.0.2.7", "10.0.0.1"},
		{"10.0.0.1", "10.0.0.2:1", "192.0.2.7", "10.0.0.2"},
		{"10.0.0.1", "10.0.0.1:1", "127.0.0.1, 192.0.2.7", "192.0.2.7"},
		{"::1, 10.0.0.0/8", "[::1]:1", "198.51.100.1, 192.0.2.7, 10.9.9.9", "192.0.2.7"},
	} {
		request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)
		request.RemoteAddr = c.peer
		request.Header.Set("X-Forwarded-For", c.forwarded)
		if got := must.Get(clientAddress(c.proxies))(request); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
	_, err := clientAddress("proxy.example.org")
	wantError(t, err, "--trusted-proxies", "10.0.0.0/8")
}

func TestEachClientHasItsOwnRate(t *testing.T) {
	s := start(t, Config{DatabaseURL: pgtest.URL(pgtest.Migrated(t)), RateLimit: 1, TrustedProxies: "127.0.0.1"})
	// served is how many of a hundred requests pass before one is refused.
	served := func(from func(i int) string) int {
		for i := range 100 {
			request := must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/api/v1/server", nil))
			request.Header.Set("X-Forwarded-For", from(i))
			response, err := http.DefaultClient.Do(request)
			must.OK(t, err)
			response.Body.Close()
			if response.StatusCode != http.StatusOK {
				if response.StatusCode != http.StatusTooManyRequests || response.Header.Get("Retry-After") != "1" {
					t.Errorf("status %d, with %v", response.StatusCode, response.Header)
				}
				return i
			}
		}
		return 100
	}
	for name, from := range map[string]func(int) string{
		"one address":           func(int) string { return "192.0.2.1" },
		"another":               func(int) string { return "192.0.2.2" },
		"all of an IPv6 subnet": func(i int) string { return fmt.Sprintf("2001:db8::%x", i) },
	} {
		if n := served(from); n < burstSeconds || n == 100 {
			t.Errorf("%s was served %d requests", name, n)
		}
	}
	if n := served(func(int) string { return "" }); n != 100 {
		t.Errorf("loopback was served %d requests", n)
	}
}

func TestThrottleForgetsOnlyTheIdle(t *testing.T) {
	limits, steady := &throttle{perSecond: 1}, netip.MustParseAddr("192.0.2.1")
	first, next := limits.limiter(steady), netip.MustParseAddr("10.0.0.0")
	for i := range 3 * maxClients {
		next = next.Next()
		if limits.limiter(next); i%1000 == 0 && limits.limiter(steady) != first {
			t.Fatalf("a steady client was forgotten after %d others", i)
		}
	}
	if n := len(limits.recent) + len(limits.older); n > 2*maxClients {
		t.Errorf("%d clients are remembered", n)
	}
}
