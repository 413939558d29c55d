package e2e_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

func networkRule(action, address string) string {
	return fmt.Sprintf("[[rule]]\naction = %q\ntool = 'network'\ndomain = %q\n", action, strings.TrimPrefix(address, "http://"))
}

// linkPrograms puts some of this machine's programs on the PATH.
func (b box) linkPrograms(names ...string) {
	b.T.Helper()
	for _, name := range names {
		path, err := exec.LookPath(name)
		if err != nil {
			testkit.Missing(b.T, name)
		}
		b.Link(name, path)
	}
}

// npmRegistry serves one package, answer, and returns its address.
func (b box) npmRegistry() string {
	b.WriteFile("published/package/package.json", `{"name": "answer", "version": "1.0.0"}`)
	b.WriteFile("published/package/index.js", "module.exports = 42\n")
	b.script(filepath.Join(b.Home, "published"), "tar czf answer.tgz package")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/answer":
			fmt.Fprintf(w, `{"name": "answer", "dist-tags": {"latest": "1.0.0"},
				"versions": {"1.0.0": {"name": "answer", "version": "1.0.0", "dist": {"tarball": "http://%s/answer.tgz"}}}}`, r.Host)
		case "/answer.tgz":
			http.ServeFile(w, r, filepath.Join(b.Home, "published/answer.tgz"))
		default:
			http.NotFound(w, r)
		}
	}))
	b.T.Cleanup(server.Close)
	return server.URL
}

func TestSandbox_AnInstallNeedsOneCardForTheRepository(t *testing.T) {
	withEachAgentAndUser(t, func(b box, becomeUser func()) {
		registry := b.npmRegistry()
		b.linkPrograms("node", "npm")
		b.Env = append(b.Env, "npm_config_offline=false", "npm_config_registry="+registry)
		draft := b.WriteFile("draft.toml", networkRule("deny", registry))
		b.WriteFile("work/package.json", `{"scripts": {"test": "node test.js"}}`)
		b.WriteFile("work/test.js", `console.log("PASSED", require("answer"))`)
		b.script(b.Work, "echo node_modules >.gitignore; git add .; git commit -qm package")
		becomeUser()
		b.Up()
		id := b.sandboxed([]string{"--worktree", "fix"},
			b.shell("npm install answer && npm test && git add -A && git commit -qm 'Depend on answer'"), model.Text("Done."))
		ask := b.AwaitAsk(id)
		b.same("the card", []any{ask.Tool.Kind, ask.Tool.Summary}, []any{api.ToolNetwork, strings.TrimPrefix(registry, "http://")})
		b.Must("approve", ask.ID, "--similar", "repo", "--yes")
		b.AwaitAskState(ask.ID, api.AskDelivered)
		b.Wait(id, 0)
		b.same("the cards, and whether the test has run", []any{b.cards(id), b.heard("PASSED 42")}, []any{1, true})
		b.same("the commit", b.git("show", "--format=%s", "--name-only", "reins/fix"), "Depend on answer\n\npackage-lock.json\npackage.json")
		b.absent(".npm/_cacache")

		next := b.sandboxed([]string{"--worktree", "next"}, b.shell("npm view answer version --prefer-online"))
		b.Wait(next, 0)
		rig.Contains(b.T, b.result().Text, "1.0.0")
		b.same("the next session's cards", b.cards(next), 0)
		rows := strings.Join(b.audited(), "\n")
		rig.Contains(b.T, rows, "ask "+api.RulePrivateAddress, "allow grant ")
		change := rig.JSON[api.Replay](b.Machine, "policy", "replay", draft).Changes[0]
		b.same("what a rule would change", []any{change.Tool, change.Summary, change.To.Action}, []any{"network", ask.Tool.Summary, api.ActionDeny})
	})
}

func TestSandbox_GoBuildsWithAColdCache(t *testing.T) {
	withEachAgentAndUser(t, func(b box, becomeUser func()) {
		b.linkPrograms("go")
		// Compiling the runtime takes long, so only make full builds a program, and with one agent.
		source, build := "package shop\n\nfunc Answer() int { return 42 }\n", "~/bin/go build -v ./..."
		if testkit.Full() && b.name == "claude" {
			source, build = "package main\n\nfunc main() { println(42) }\n", "~/bin/go build -v -o shop . && ./shop"
		}
		b.WriteFile("work/go.mod", "module example.invalid/shop\n\ngo 1.21\n")
		b.WriteFile("work/shop.go", source)
		becomeUser()
		b.Up()
		id := b.sandboxed(nil, b.shell(build+" && echo BUILT-$((6*7))"))
		b.Wait(id, 0)
		rig.Contains(b.T, b.result().Text, "example.invalid/shop", "BUILT-42")
		b.absent(".cache/go-build", "go")

		b.stopped(id)
		again := b.does(id, build+" && echo BUILT-$((6*7))")
		b.same("whether the next sandbox built it, and compiled it again",
			[]bool{strings.Contains(again, "BUILT-42"), strings.Contains(again, "example.invalid/shop")}, []bool{true, false})
		b.same("the cards", b.cards(id), 0)
	})
}

// certificateFor returns one for a name, and the PEM of the authority that has signed it.
func certificateFor(name string) (tls.Certificate, string) {
	key := testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	from, until := time.Now().Add(-time.Hour), time.Now().Add(time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	signed := testkit.Must(x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key))
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotBefore: from, NotAfter: until,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	own := testkit.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	leaf := testkit.Must(x509.CreateCertificate(rand.Reader, server, testkit.Must(x509.ParseCertificate(signed)), own.Public(), key))
	return tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: own}, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}))
}

// The model's name is one that only the proxy can resolve, so nothing but a tunnel leads there.
func TestSandbox_TheModelIsReachedOverTLS(t *testing.T) {
	withEachAgentAndUser(t, func(b box, becomeUser func()) {
		var served atomic.Int64
		certificate, authority := certificateFor("model.localhost")
		scripted := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(b.Model.URL)))
		front := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			served.Add(1)
			scripted.ServeHTTP(w, r)
		}))
		front.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
		front.StartTLS()
		b.T.Cleanup(front.Close)
		b.Model.URL = strings.Replace(front.URL, "127.0.0.1", "model.localhost", 1)
		path := b.WriteFile("authority.pem", authority)
		b.Env = append(b.Env, "ANTHROPIC_BASE_URL="+b.Model.URL, "NODE_EXTRA_CA_CERTS="+path, "SSL_CERT_FILE="+path)
		b.install(b.Machine) // anew, with that address
		becomeUser()
		b.Up()
		id := b.sandboxed(nil, model.Text("Over TLS."))
		b.Wait(id, 0)
		b.same("the reply, the cards, and whether TLS was served",
			[]any{b.Texts(id, api.EventMessage), b.cards(id), served.Load() > 0}, []any{[]string{"Over TLS."}, 0, true})
	})
}

// countingServer returns its address, and how many requests it has had.
func countingServer(t *testing.T) (string, *atomic.Int64) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, "reply-%d;", requests.Add(1)) }))
	t.Cleanup(server.Close)
	return server.URL, &requests
}

func TestSandbox_NothingIsLostWhenHubAndHostAreKilled(t *testing.T) {
	withEachAgentAndUser(t, func(b box, becomeUser func()) {
		ruled, ruledRequests := countingServer(b.T)
		asked, askedRequests := countingServer(b.T)
		unseen, unseenRequests := countingServer(b.T)
		b.WriteFile("work/task.sh", fmt.Sprintf(`curl -fsS %[1]s & echo $! >waiting; wait
			until test -e down; do sleep 0.02; done
			curl -fsS %[2]s; curl -fsS %[3]s & touch reached; wait
			curl -fsS %[1]s; echo done >result; git add result; git commit -qm Result`, asked, ruled, unseen))
		becomeUser()
		machines := startSplit(b.Machine)
		b.enforce(networkRule("allow", ruled))
		id := b.sandboxed(nil, b.shell("sh task.sh"), model.Text("Finished."))

		// The card outlasts hub and host, and so does the connection that waits for it.
		ask := b.AwaitAsk(id)
		machines.kill("both")()
		b.AwaitOnline(true)
		b.same("what has got through", askedRequests.Load(), int64(0))
		b.same("the card", b.allowed(id).ID, ask.ID)
		testkit.Eventually(b.T, "the connection", func() bool { return askedRequests.Load() == 1 })

		restart := machines.kill("both")
		b.WriteFile("work/down", "")
		testkit.Eventually(b.T, "the script to go on without a host", func() bool { return b.Exists("work/reached") })
		b.same("requests to what a rule allows, and to a new address", []int64{ruledRequests.Load(), unseenRequests.Load()}, []int64{1, 0})
		restart()
		b.same("the next card", b.allowed(id).Tool.Summary, strings.TrimPrefix(unseen, "http://"))
		b.Wait(id, 0)
		b.same("the output", strings.Count(strings.Join(b.Texts(id, api.EventToolResult), ""), "reply-1;reply-1;reply-1;reply-2;"), 1)
		b.same("the reply, and the commit", []any{b.Texts(id, api.EventMessage), b.git("log", "-1", "--format=%s")}, []any{[]string{"Finished."}, "Result"})
		b.same("the audit has the connection that no host saw", slices.ContainsFunc(b.audited(), func(row string) bool {
			return strings.Contains(row, "allow line 1")
		}), true)
	})
}

func TestSandbox_ACardOutlastsItsClientAndTheWayOutAHost(t *testing.T) {
	b := newBox(t, subjects[0])
	server, requests := countingServer(t)
	machines := startSplit(b.Machine)
	id := b.sandboxed(nil, b.shell("curl -fsS "+server+" & until test -e tired; do sleep 0.02; done; kill $!"), model.Text("It waits."))
	ask := b.AwaitAsk(id)
	b.WriteFile("work/tired", "")
	testkit.Eventually(t, "the turn to end", func() bool { return b.Session(id).State == api.StateIdle })
	b.Wait(id, 10)
	b.same("what has got through", requests.Load(), int64(0))
	b.same("the card", b.allowed(id).ID, ask.ID)
	rig.Contains(t, b.does(id, "curl -fsS "+server), "reply-")
	b.same("the agent was told", b.heard("A person has allowed connections"), true)

	b.Must("send", id, b.calls(b.outside("echo ran >>~/ran; until test -e ~/go; do sleep 0.02; done; echo OUT$((6*7))")))
	b.allowed(id)
	testkit.Eventually(t, "the command to start", func() bool { return b.Exists("ran") })
	machines.kill("both")()
	b.WriteFile("go", "")
	b.Wait(id, 0)
	rig.Contains(t, b.result().Text, "OUT42", "exited with status 0")
	b.same("how often it ran", b.ReadFile("ran"), "ran\n")

	b.Must("send", id, b.calls(b.outside("touch ~/endless; exec tail -f /dev/null")))
	b.allowed(id)
	testkit.Eventually(t, "the command to start", func() bool { return b.Exists("endless") })
	b.Must("cancel", id)
	testkit.Eventually(t, "the command to be ended", func() bool { return len(b.Notices(id, "ran_outside")) == 2 })
	rig.Contains(t, b.Notices(id, "ran_outside")[1], "ended before it had finished")

	b.Must("send", id, b.calls(b.outside("touch ~/refused")))
	b.refused(id, "-m", "NOT-TODAY")
	b.Wait(id, 0)
	rig.Contains(t, b.result().Text, "NOT-TODAY")
	b.turn(id, b.calls(b.outside("cat ~/.ssh/id_ed25519")))
	rig.Contains(t, b.result().Text, "closed to agents")
	b.absent("refused")
	b.same("the cards", b.cards(id), 4)
}
