package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// issue writes a new certificate for hub.test into the reins home, and returns a client that trusts it alone.
func issue(m *rig.Machine) *http.Client {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Check(m.T, err)
	template := &x509.Certificate{DNSNames: []string{"hub.test", "*.hub.test"}, NotAfter: time.Now().Add(time.Hour)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testkit.Check(m.T, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Check(m.T, err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})
	m.WriteFile(".reins/cert.pem", string(certPEM))
	m.WriteFile(".reins/key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "hub.test"}, ForceAttemptHTTP2: true, DisableKeepAlives: true,
	}}
}

func TestTLS_ServesAndRenews(t *testing.T) {
	m := rig.WithStandIn(t)
	first, hub := issue(m), "https://"+m.Addr
	m.WriteFile(".reins/config.toml", "[hub]\ntls_cert = 'cert.pem'\ntls_key = '~/.reins/key.pem'\n")
	up := m.Up()
	_, port, _ := net.SplitHostPort(m.Addr)
	rig.Contains(t, up.Greeting(), "https://hub.test:"+port+"/#/signin/", "█")
	m.Wait(m.Run("hello"), 0)

	reply := visit(t, first, "POST "+hub+"/api/v1/signin", `{"code":"`+inviteIn(t, up.Greeting())+`","name":"phone"}`, "Host", "a.hub.test")
	testkit.Same(t, "the sign-in", []any{reply.StatusCode, reply.Proto, reply.Cookies()[0].Secure}, []any{201, "HTTP/2.0", true})
	testkit.Same(t, "a name that is not certified", visit(t, first, "GET "+hub+"/", "", "Host", "other.test").StatusCode, 403)

	m.WriteFile(".reins/key.pem", "half written")
	testkit.Same(t, "during a renewal", visit(t, first, "GET "+hub+"/healthz", "").StatusCode, 200)
	testkit.Same(t, "after it", visit(t, issue(m), "GET "+hub+"/healthz", "").StatusCode, 200)

	local := m.Login().URL
	up.Kill()
	m.Up()
	testkit.Same(t, "the CLI's address", []any{m.Login().URL, strings.HasPrefix(local, "http://127.0.0.1:")}, []any{local, true})
}

func TestTLS_PlainHTTPNeedsAFlag(t *testing.T) {
	m := rig.Bare(t)
	refused := func(says string, args ...string) {
		t.Helper()
		rig.Contains(t, m.Expect(1, append([]string{"hub", "--listen", m.Addr}, args...)...).Stderr, says)
	}
	refused("--insecure-http", "--public-url", "http://hub.test")
	refused("go together", "--tls-cert", "cert.pem")
	refused("no such file", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	refused("choose another path", "--public-url", "https://hub.test/api")

	m.Hub("--public-url", "http://hub.test", "--insecure-http").Kill()
	m.Env = append(m.Env, "REINS_INSECURE_HTTP=true")
	m.Hub("--public-url", "http://hub.test").Kill()
	refused("--insecure-http", "--public-url", "http://hub.test", "--insecure-http=false")
}
