package e2e_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/link/tunnel"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/pg"
	"github.com/reins/reins/internal/testkit/rig"
)

// webServer answers with its argument and the path, or with as many bytes as the path says.
const webServer = `const name = process.argv[2];
require("http").createServer((request, response) => {
	console.log("\x1b[32m" + name + " serves\x1b[0m " + request.url + " with " + process.env.SHOP_TOKEN);
	response.end(Number(request.url.slice(1)) ? "x".repeat(request.url.slice(1)) : name + " " + request.url);
}).listen(0, "127.0.0.1", () => console.log(name + " is ready"));
`

// addWebServer comes before reins starts, and returns the command, which takes a name.
func (d desk) addWebServer() string {
	node, err := exec.LookPath("node")
	if err != nil {
		testkit.Missing(d.T, "node")
	}
	d.WriteFile("work/server.js", webServer)
	d.claudeAllows("Bash")
	d.Env = append(d.Env, "SHOP_TOKEN=a-secret-of-the-shop")
	return node + " server.js "
}

// inBackground is the agent's own way to leave a command running.
func (s subject) inBackground(command string) model.Block {
	switch s.name {
	case "claude":
		return namedCall("Bash", "command", command, "run_in_background", true)
	case "codex":
		return namedCall("exec_command", "cmd", command, "yield_time_ms", 250)
	case "gemini":
		return namedCall("run_shell_command", "command", command, "is_background", true)
	}
	return s.shell(command + " >/dev/null 2>&1 &")
}

// allowUntil approves whatever a session asks until cond holds.
func (d desk) allowUntil(id, what string, cond func(api.Session) bool) {
	d.T.Helper()
	testkit.Eventually(d.T, what, func() bool {
		s := d.Session(id)
		if s.OpenAsks > 0 {
			d.allowed(id)
		}
		return cond(s)
	})
}

func hasInBackground(status api.Status, commands, ports int) func(api.Session) bool {
	return func(s api.Session) bool {
		b := s.Background
		return s.Status == status && s.State == api.StateIdle && b != nil && b.Commands == commands && len(b.Ports) == ports
	}
}

func (d desk) backgroundCommand(id, ending string) api.BackgroundCommand {
	d.T.Helper()
	commands := rig.JSON[[]api.BackgroundCommand](d.Machine, "background", id)
	i := slices.IndexFunc(commands, func(c api.BackgroundCommand) bool { return strings.HasSuffix(c.Command, ending) })
	if i < 0 {
		d.T.Fatalf("%q is not among %+v", ending, commands)
	}
	return commands[i]
}

// openPreview opens a link as a browser does, and returns a function that fetches a path from it.
func openPreview(t *testing.T, link string) func(path string) string {
	u := testkit.Must(url.Parse(strings.TrimSpace(link)))
	client := &http.Client{Jar: testkit.Must(cookiejar.New(nil)), Timeout: testkit.Patience, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, "127.0.0.1:"+u.Port())
		},
	}}
	get := func(path string) string {
		resp, err := client.Get("http://" + u.Host + path)
		testkit.Check(t, err)
		defer resp.Body.Close()
		return string(testkit.Must(io.ReadAll(resp.Body)))
	}
	get(u.RequestURI())
	return get
}

func TestPreview_ServersAreListedReachedAndStopped(t *testing.T) {
	t.Parallel()
	for i, s := range append(slices.Clip(subjects), geminiSubject) {
		for _, sandboxed := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s sandboxed %v", s.name, sandboxed), func(t *testing.T) {
				if i > 0 || !sandboxed {
					testkit.FullOnly(t)
				}
				previewStory(newBox(t, s), sandboxed, func() {})
			})
		}
		t.Run(s.name+" as another user", func(t *testing.T) {
			testkit.FullOnly(t)
			b := newBox(t, s)
			previewStory(b, true, b.DropRoot)
		})
	}
}

func previewStory(b box, sandboxed bool, becomeUser func()) {
	t, server := b.T, b.addWebServer()
	tracks := b.name == "claude" || b.name == "codex"
	b.Env = append(b.Env, "REINS_PREVIEW_LISTEN="+rig.FreeAddr(t))
	becomeUser()
	daemon := b.Up()
	leave := "nohup " + server + "left >left.log 2>&1 &"
	if b.name == "codex" { // which ends the process group of a command that has finished
		leave = "setsid " + leave + " sleep 0.5"
	}
	id := b.Run("--agent", b.name, "--sandboxed="+strconv.FormatBool(sandboxed),
		b.calls(b.inBackground(server+"shop"), b.inBackground("sleep 613"), b.shell(leave)))

	// Work in the background keeps the session working, and a server does not.
	b.allowUntil(id, "the commands", hasInBackground(map[bool]api.Status{true: api.StatusWorking, false: api.StatusDone}[tracks], 3, 2))
	shop, left, job := b.backgroundCommand(id, "shop"), b.backgroundCommand(id, "left"), b.backgroundCommand(id, "sleep 613")
	b.same("which are tracked", []bool{shop.Tracked, job.Tracked, left.Tracked}, []bool{tracks, tracks, false})
	testkit.Eventually(t, "the server to count as one", func() bool { return b.Session(id).BackgroundTasks <= 1 })
	b.same("it is working", b.Session(id).Status == api.StatusWorking, tracks)
	rig.Contains(t, b.Must("background", "stop", id, job.ID[:6]), "Stopped sleep 613")
	b.same("the job runs", proc.Running(job.PID), false)
	b.Wait(id, 0)
	b.same("the agent was told that the job has failed", b.name == "claude" && b.heard("<status>failed"), false)

	rig.Contains(t, b.Expect(1, "preview", id).Stderr, "several ports")
	_, hubPort, _ := strings.Cut(b.Addr, ":")
	rig.Contains(t, b.Expect(1, "preview", id, hubPort).Stderr, "No command of this session listens on port "+hubPort)
	getShop := openPreview(t, b.Must("preview", id, strconv.Itoa(shop.Ports[0])))
	getLeft := openPreview(t, b.Must("preview", id, strconv.Itoa(left.Ports[0])))
	b.same("the pages", []string{getShop("/cart?a=1;b"), getLeft("/")}, []string{"shop /cart?a=1;b", "left /"})

	output := b.Must("background", "output", id, left.ID)
	rig.Contains(t, output, "left is ready\nleft serves / with ")
	b.same("it shows a secret", strings.Contains(output, "a-secret-of-the-shop"), false)
	if tracks {
		testkit.Eventually(t, "the output", func() bool { return strings.Contains(b.Must("background", "output", id, shop.ID), "shop serves /cart") })
	} else {
		rig.Contains(t, b.Expect(1, "background", "output", id, shop.ID).Stderr, "goes to no file")
	}

	daemon.Kill()
	b.Up()
	b.AwaitOnline(true)
	b.same("after a crash", []any{getShop("/again"), b.Session(id).Status}, []any{"shop /again", api.StatusDone})

	// The port is no longer the session's, whoever has it next.
	b.Must("background", "stop", id, left.ID)
	if !sandboxed {
		stranger := httptest.NewUnstartedServer(http.NotFoundHandler())
		testkit.Check(t, stranger.Listener.Close())
		stranger.Listener = testkit.Must(net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(left.Ports[0])))
		stranger.Start()
		defer stranger.Close()
	}
	rig.Contains(t, getLeft("/"), "No command of this session listens")
	b.allowUntil(id, "only the shop", hasInBackground(api.StatusDone, 1, 1))
	b.stopped(id)
	b.same("once it is stopped", b.Session(id).Background, (*api.Background)(nil))
	rig.Contains(t, getShop("/"), "No command of this session listens")
}

func TestPreview_FromATerminal(t *testing.T) {
	testkit.FullOnly(t)
	withEachTerminal(t, func(b box) {
		server := b.addWebServer()
		b.Up()
		s := b.sitSandboxed()
		s.Say(b.calls(b.inBackground(server + "shop")))
		b.allowUntil(s.id, "the server", hasInBackground(api.StatusDone, 1, 1))
		b.same("the page", openPreview(b.T, b.Must("preview", s.id))("/"), "shop /")
	})
	t.Run("with no sandbox", func(t *testing.T) {
		d := nativeDesk(t)
		server := d.addWebServer()
		d.Up()
		s := d.sit()
		s.Say(d.calls(subjects[0].inBackground(server + "shop")))
		d.allowUntil(s.id, "the server", hasInBackground(api.StatusDone, 1, 1))
		d.same("the page", openPreview(t, d.Must("preview", s.id))("/"), "shop /")
	})
}

// The host's link ends at the far replica, and the browser is at the desk's.
func TestPreview_BehindReplicas(t *testing.T) {
	testkit.FullOnly(t)
	d, far := newDesk(t), rig.Bare(t)
	server := d.addWebServer()
	_, db := pg.Start(t)
	far.Hub("--db", db)
	d.Hub("--db", db)
	var misses, dials atomic.Int64 // how many of a tunnel's dials go to the far one too
	balancer := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: far.Addr})
		if strings.HasPrefix(r.In.URL.Path, tunnel.Path) && dials.Add(1) > misses.Load() {
			r.Out.URL.Host = d.Addr
		}
	}})
	t.Cleanup(balancer.Close)
	host := d.Join(balancer.Listener.Addr().String())
	id := d.Run(d.calls(subjects[0].inBackground(server + "shop")))
	d.allowUntil(id, "the server", hasInBackground(api.StatusDone, 1, 1))

	misses.Store(2)
	get := openPreview(t, d.Must("preview", id))
	d.same("once the balancer has chosen well", []any{get("/"), dials.Load()}, []any{"shop /", int64(3)})

	host.Kill()
	d.AwaitOnline(false)
	rig.Contains(t, get("/"), "is offline")
	misses.Store(1000)
	d.Serve("host")
	d.AwaitOnline(true)
	d.same("by way of the far replica", []any{get("/"), len(get("/5000000"))}, []any{"shop /", 5_000_000})
}

// Its driver knows of no command, and calls the agent idle.
func TestPreview_AnACPAgentsServerKeepsItFromBeingParked(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, geminiSubject)
	server := b.addWebServer()
	b.Env = append(b.Env, "REINS_PARK_AFTER=3s", "REINS_LOG_LEVEL=debug")
	b.Up()
	id := b.Run("--agent", b.name, b.calls(b.inBackground(server+"shop")))
	b.allowUntil(id, "the server", hasInBackground(api.StatusDone, 1, 1))
	testkit.Eventually(t, "its time to be parked", func() bool { return strings.Contains(b.ReadFile("daemon.log"), "is not parked") })
	b.Must("background", "stop", id, b.backgroundCommand(id, "shop").ID)
	testkit.Eventually(t, "the parking", func() bool { s := b.Session(id); return s.Parked && s.Background == nil })
}

func TestPreview_OnlyFromASandboxWhereTheOwnerInsists(t *testing.T) {
	testkit.FullOnly(t)
	b := newBox(t, subjects[0])
	server := b.addWebServer()
	daemon := b.Up()
	id := b.Run(b.calls(b.inBackground(server + "shop")))
	b.allowUntil(id, "the server", hasInBackground(api.StatusDone, 1, 1))
	daemon.Kill()
	b.WriteFile(".reins/config.toml", "[host]\nsandbox = \"always\"\n")
	b.Up()
	rig.Contains(t, openPreview(t, b.Must("preview", id))("/"), "only of sandboxed sessions")
}

func TestPreview_OverTheHubsOwnTLS(t *testing.T) {
	testkit.FullOnly(t)
	d := newDesk(t)
	server, client, listen := d.addWebServer(), issue(d.Machine), rig.FreeAddr(t)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	d.WriteFile(".reins/config.toml",
		"[hub]\ntls_cert = 'cert.pem'\ntls_key = 'key.pem'\npreview_listen = '"+listen+"'\npreview_url = 'https://*.hub.test:8443'\n")
	d.Up()
	id := d.Run(d.calls(subjects[0].inBackground(server + "shop")))
	d.allowUntil(id, "the server", hasInBackground(api.StatusDone, 1, 1))

	link := testkit.Must(url.Parse(d.Must("preview", id)))
	cookie := visit(t, client, "GET https://"+listen+link.RequestURI(), "", "Host", link.Host).Cookies()[0]
	page := visit(t, client, "GET https://"+listen+"/cart", "", "Host", link.Host, "Cookie", cookie.Name+"="+cookie.Value)
	d.same("the cookie and the page", []any{cookie.Name, cookie.Secure, page.Proto, page.Text}, []any{"__Host-reins_preview", true, "HTTP/2.0", "shop /cart"})
}

// busyTests holds a port while it works for 7 s, as a suite with a server of its own does.
const busyTests = `require("http").createServer().listen(0, "127.0.0.1", () => {
	for (const end = Date.now() + 7000; Date.now() < end; );
	require("fs").writeFileSync("report", "passed");
	process.exit();
});
`

func TestPreview_ATestRunWithAPortIsNoServer(t *testing.T) {
	testkit.FullOnly(t)
	d := newDesk(t)
	command := d.addWebServer()
	d.WriteFile("work/server.js", busyTests)
	d.Up()
	id := d.Run(d.calls(subjects[0].inBackground(command)))
	d.allowUntil(id, "the end", func(s api.Session) bool { return s.Status == api.StatusDone })
	d.same("what it has written when it is done", d.ReadFile("work/report"), "passed")
}
