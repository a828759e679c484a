package server

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assaybench/assay/internal/must"
	"github.com/assaybench/assay/server/internal/pgtest"
)

// issue writes a self-signed certificate for loopback and its key.
func issue(t *testing.T, certFile, keyFile string) *x509.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der := must.Get(x509.CreateCertificate(rand.Reader, template, template, public, private))
	must.OK(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	must.OK(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(private))}), 0o600))
	return must.Get(x509.ParseCertificate(der))
}

func withCertificate(t *testing.T) (Config, *x509.Certificate) {
	dir := t.TempDir()
	c := Config{TLSCertFile: filepath.Join(dir, "chain.pem"), TLSKeyFile: filepath.Join(dir, "key.pem"), Logger: slog.New(slog.DiscardHandler)}
	return c, issue(t, c.TLSCertFile, c.TLSKeyFile)
}

func TestHTTPS(t *testing.T) {
	c, issued := withCertificate(t)
	c.DatabaseURL = pgtest.URL(pgtest.Migrated(t))
	s, roots := start(t, c), x509.NewCertPool()
	roots.AddCert(issued)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	defer transport.CloseIdleConnections()
	response, err := transport.RoundTrip(must.Get(http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/readyz", nil)))
	must.OK(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusOK || response.TLS == nil {
		t.Errorf("status %d from %s", response.StatusCode, s.url)
	}

	other, _ := withCertificate(t)
	for key, text := range map[string]string{"": "both", other.TLSKeyFile: "does not match", c.TLSKeyFile + "x": "no such file"} {
		_, err := Start(t.Context(), Config{TLSCertFile: c.TLSCertFile, TLSKeyFile: key})
		wantError(t, err, text, "--tls-key")
	}
}

func TestRenewedCertificateIsServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, first := withCertificate(t)
		config := must.Get(c.tlsConfig())
		served := func() *x509.Certificate {
			time.Sleep(renewalPoll)
			return must.Get(config.GetCertificate(nil)).Leaf
		}
		if issue(t, c.TLSCertFile, c.TLSKeyFile+".new"); !served().Equal(first) {
			t.Error("a certificate was served before its key was in place")
		}
		if second := issue(t, c.TLSCertFile, c.TLSKeyFile); !served().Equal(second) {
			t.Error("the renewed certificate is not served")
		}
	})
}
