//go:build linux

package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

// privateCA gives m's hub a certificate for hub.test, and returns the path of the authority's own.
func privateCA(m *rig.Machine) string {
	write := func(name, kind string, der []byte, err error) string {
		testkit.Check(m.T, err)
		return m.WriteFile(name, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	caKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test CA"}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{DNSNames: []string{"hub.test"}, NotAfter: ca.NotAfter}, ca, key.Public(), caKey)
	write("work/cert.pem", "CERTIFICATE", der, err)
	der, err = x509.MarshalPKCS8PrivateKey(key)
	write("work/key.pem", "PRIVATE KEY", der, err)
	der, err = x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	return write("ca.pem", "CERTIFICATE", der, err)
}

// connectProxy is the only way to hub.test, and leads nowhere else. It wants a password.
func connectProxy(t *testing.T, hub string) (address string, tunnels *atomic.Int64) {
	tunnels = new(atomic.Int64)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect || r.Host != "hub.test:443" || r.Header.Get("Proxy-Authorization") != "Basic bWU6YUBi" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		far, err := net.Dial("tcp", hub)
		if err != nil {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		defer far.Close()
		near, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer near.Close()
		tunnels.Add(1)
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(far, near)
			_ = far.Close()
		}()
		_, _ = io.Copy(near, far)
	}))
	t.Cleanup(proxy.Close)
	return "http://me:a%40b@" + proxy.Listener.Addr().String(), tunnels
}

const unitFile = ".config/systemd/user/reins.service"

// recordSystemctl stands in for the service manager, which no test may touch.
func recordSystemctl(m *rig.Machine) {
	m.WriteFile("bin/systemctl", "#!/bin/sh\necho \"$*\" >>\"$HOME/calls\"\n")
}

// runUnit starts the installed unit's command as systemd would: in the home, with the unit's variables alone.
func runUnit(m *rig.Machine) *rig.Daemon {
	m.T.Helper()
	words := map[string][]string{}
	for line := range strings.Lines(m.ReadFile(unitFile)) {
		key, value, _ := strings.Cut(line, "=")
		for _, quoted := range regexp.MustCompile(`"(\\.|[^"\\])*"`).FindAllString(value, -1) {
			word, err := strconv.Unquote(quoted)
			testkit.Check(m.T, err)
			words[key] = append(words[key], strings.ReplaceAll(word, "%%", "%"))
		}
	}
	unit := *m
	unit.Env = append([]string{"HOME=" + m.Home, "TMPDIR=" + m.Home, "GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(m.Home, "race")}, words["Environment"]...)
	unit.Work, unit.Bin = m.Home, filepath.Dir(words["ExecStart"][0])
	return unit.Serve(words["ExecStart"][1:]...)
}

func TestService_BehindAProxyWithAPrivateCA(t *testing.T) {
	d := desk{rig.Bare(t)}
	ca := privateCA(d.Machine)
	proxy, tunnels := connectProxy(t, d.Addr)
	recordSystemctl(d.Machine)
	installed := d.Must("service", "install", "hub", "--listen", d.Addr, "--public-url", "https://hub.test", "--tls-cert", "cert.pem", "--tls-key", "key.pem")
	rig.Contains(t, installed, "enable-linger", "reins invite")
	d.same("the calls", d.ReadFile("calls"), "--user daemon-reload\n--user enable reins.service\n--user restart reins.service\n")
	d.same("a sign-in link in the log", strings.Contains(runUnit(d.Machine).Greeting(), "signin"), false)
	rig.Contains(t, d.Expect(1, "service", "install", "both").Stderr, "uninstall")

	far := desk{d.machineFor()}
	recordSystemctl(far.Machine)
	far.Env = append(far.Env, "HTTPS_PROXY="+proxy, "NO_PROXY=127.0.0.1")
	rig.Contains(t, far.Expect(1, "service", "install", "host").Stderr, "not paired")
	pasted := strings.Fields(d.Must("pair"))
	install := slices.Concat([]string{"service", "install"}, pasted[1:], []string{"--name", "far", "--label", "gpu"})
	rig.Contains(t, far.Expect(1, install...).Stderr, "SSL_CERT_FILE")
	far.Env = append(far.Env, "SSL_CERT_FILE="+ca)
	rig.Contains(t, far.Expect(0, install...).Stderr, "--env ANTHROPIC_API_KEY")
	d.same("secrets in the unit", regexp.MustCompile("dummy-key|"+pasted[len(pasted)-1]).MatchString(far.ReadFile(unitFile)), false)

	// Again, with the agent's variables, and from a binary that is about to vanish.
	again := []string{"service", "install"}
	for _, entry := range far.Env {
		if name, _, _ := strings.Cut(entry, "="); regexp.MustCompile("^(ANTHROPIC|CLAUDE|DISABLE)_").MatchString(name) {
			again = append(again, "--env", name)
		}
	}
	fleeting := far.WriteFile("go-build1/exe/reins", far.ReadFile("bin/reins"))
	testkit.Check(t, far.Command(fleeting, again...).Run())
	testkit.Check(t, os.Remove(fleeting))
	service := runUnit(far.Machine)
	d.awaitHost("far", true)

	// The CLI, the link, blobs both ways and a bulk delivery all pass through the proxy.
	far.Must("login", rig.JSON[api.Invite](d.Machine, "invite").URL)
	far.WriteFile("work/notes.txt", "ATTACHED")
	id := far.Run("--host", "gpu", "--attach", "notes.txt", d.calls(far.writeCall("work/big", strings.Repeat("x", 100_000))))
	ask, agent := d.AwaitAsk(id), d.AgentProcess(id)
	d.same("the exit on a stop", service.Signal(syscall.SIGTERM), 0)
	service = runUnit(far.Machine)
	far.Must("approve", ask.ID)
	far.Wait(id, 0)
	d.same("the agent after a restart", d.AgentProcess(id).PID, agent.PID)
	input, err := d.Client().Download(t.Context(), d.Events(id, api.EventToolCall)[0].Tool.InputBlob.ID)
	d.same("blobs", []any{d.heard("ATTACHED"), err, len(input) > 100_000}, []any{true, nil, true})
	d.same("the import", d.history(far.imports(far.atDesk("AT-THE-DESK"), 2).ID), []string{"prompt AT-THE-DESK", "message ok"})
	d.same("tunnels", tunnels.Load() > 0, true)

	rig.Contains(t, far.Expect(0, "service", "uninstall").Stderr, "1 agent is still alive")
	rig.Contains(t, far.ReadFile("calls"), "--user disable --now reins.service\n--user daemon-reload\n")
	rig.Contains(t, far.Must("service", "uninstall"), "No service")
	rig.Contains(t, far.Expect(1, "service", "install").Stderr, "already running")
	d.Must("hosts", "revoke", "far")
	d.same("the exit when revoked, which must not bring a restart", service.Exit(), 0)
}
