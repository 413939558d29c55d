package e2e_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/pg"
	"github.com/reins/reins/internal/testkit/rig"
)

// scrape returns the hub's samples, by their names and labels.
func scrape(m *rig.Machine, token string) map[string]float64 {
	resp := open(m, token, "GET /metrics", "")
	defer resp.Body.Close()
	samples := map[string]float64{}
	for line := range strings.Lines(string(testkit.Must(io.ReadAll(resp.Body)))) {
		if at := strings.LastIndex(line, " "); line[0] != '#' {
			samples[line[:at]] = testkit.Must(strconv.ParseFloat(strings.TrimSpace(line[at:]), 64))
		}
	}
	return samples
}

func TestOperating_MetricsAndLogs(t *testing.T) {
	d, alerts := newDesk(t), newReceiver(t, http.StatusGone)
	d.WriteFile(".reins/config.toml", fmt.Sprintf(`log = {format = "json", level = "debug"}
notify = [{webhook = "%s/SECRET-PATH", secret = "whsec_SECRETAAAAAAAAAAAAAAAAAAAAAAAAAA"}, {ntfy = "http://%s/SECRET-TOPIC", token = "SECRET-NTFY"}]`, alerts.url, rig.FreeAddr(t)))
	database, address := pg.Start(t)
	hub := d.Hub("--db", address)
	pairing := rig.JSON[api.PairCode](d.Machine, "pair")
	host := d.Serve("host", "--hub", pairing.URL, "--code", pairing.Code)
	d.AwaitOnline(true)
	viewer := d.Must("token", "create", "prometheus", "--role", "viewer")
	await := func(name string, least float64) {
		t.Helper()
		testkit.Eventually(t, name, func() bool { return scrape(d.Machine, viewer)[name] >= least })
	}

	id := d.Run("SECRET-PROMPT " + d.calls(shellCall("touch SECRET-COMMAND")))
	d.AwaitAsk(id)
	stream := open(d.Machine, viewer, "GET /api/v1/events", "")
	defer stream.Body.Close()
	now := scrape(d.Machine, viewer)
	for name, want := range map[string]float64{
		`reins_hosts{state="online"}`: 1, `reins_hosts{state="offline"}`: 0, `reins_sessions{status="needs_you"}`: 1, `reins_sessions{status="done"}`: 0,
		`reins_open_asks`: 1, `reins_streams{kind="link"}`: 1, `reins_streams{kind="events"}`: 1,
		`reins_http_requests_total{code="201",route="POST /api/v1/sessions"}`: 1,
	} {
		got, there := now[name]
		d.same(name, []any{got, there}, []any{want, true})
	}
	await("reins_oldest_open_ask_age_seconds", 0.001)
	await("reins_notification_failures_total", 2)
	await("reins_notifications_dropped_total", 1)
	d.allowed(id)
	d.Wait(id, 0)
	now = scrape(d.Machine, viewer)
	d.same("events, the oldest ask and sessions that are done",
		[]float64{now["reins_events_stored_total"], now["reins_oldest_open_ask_age_seconds"], now[`reins_sessions{status="done"}`]},
		[]float64{float64(d.Session(id).LastSeq), 0, 1})
	await("reins_commit_duration_seconds_count", 1)

	invite := testkit.Must(d.Client().CreateInvite(t.Context(), api.NewInvite{}))
	device := testkit.Must(holding(d.Machine, "").LogIn(t.Context(), api.SignIn{Code: invite.Code, Name: "phone"}))
	knock(d.Machine, "SECRET-WRONG", "GET /api/v1/sessions")
	knock(d.Machine, device.Secret, "GET /api/v1/SECRET-ROUTE?token=SECRET-QUERY")
	fetch[api.Problem](d.Machine, "", "POST /api/v1/signin", `{"code":"SECRET-GUESS","name":"x"}`, http.StatusUnauthorized)
	d.same("a caller's text is in a label", strings.Contains(fmt.Sprint(scrape(d.Machine, viewer)), "SECRET"), false)

	ready := func(want int) {
		t.Helper()
		testkit.Eventually(t, "readiness to be "+http.StatusText(want), func() bool {
			status, _ := knock(d.Machine, "", "GET /readyz")
			return status == want
		})
	}
	ready(http.StatusOK)
	testkit.Check(t, database.Stop())
	ready(http.StatusServiceUnavailable)
	alive, _ := knock(d.Machine, "", "GET /healthz")
	d.same("health without a database", alive, http.StatusOK)
	testkit.Check(t, database.Resume())
	ready(http.StatusOK)
	hub.Signal(syscall.SIGTERM)
	testkit.Eventually(t, "the host to miss the hub", func() bool { return strings.Contains(d.ReadFile("daemon.log"), "no link") })
	host.Signal(syscall.SIGTERM)
	noDatabase := d.Expect(1, "hub", "--listen", d.Addr, "--db", "postgres://reins:SECRET-PASSWORD@"+rig.FreeAddr(t)+"/reins?sslpassword=SECRET-TOO").Stderr

	log := d.ReadFile("daemon.log") + noDatabase
	rig.Contains(t, log, `"msg":"a host connected"`, `"route":"POST /api/v1/login"`, `"msg":"gave up on an alert"`, `"msg":"the database does not answer"`, `"level":"ERROR"`)
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) {
			t.Errorf("not JSON: %s", line)
		}
	}
	credential := regexp.MustCompile(`"p1\.\w+\.([^"]+)"`).FindStringSubmatch(d.ReadFile(".reins/host.json"))[1]
	for _, secret := range []string{
		"SECRET", "#/signin", "dummy-key", pg.Password, pairing.Code, invite.Code, viewer, device.Secret, d.Login().Token, credential, d.ReadFile(".reins/hooks/key"),
	} {
		if all := log + hub.Greeting() + host.Greeting(); strings.Contains(all, secret) {
			t.Errorf("%q is in the logs:\n%s", secret, all)
		}
	}
}

func TestOperating_Drain(t *testing.T) {
	m := rig.Bare(t)
	m.Env = append(m.Env, "REINS_DRAIN_DELAY=5s")
	s, token := startSplit(m), m.Login().Token
	status := func(route string) int {
		status, _ := knock(m, token, route)
		return status
	}
	testkit.Same(t, "readiness", status("GET /readyz"), http.StatusOK)
	stream := open(m, token, "GET /api/v1/events", "")
	defer stream.Body.Close()
	slow, body := testkit.Must(net.Dial("tcp", m.Addr)), `{"name":"in flight"}`
	defer slow.Close()
	replies := bufio.NewReader(slow)
	reply := func() int {
		resp, err := http.ReadResponse(replies, nil)
		testkit.Check(t, err)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	fmt.Fprintf(slow, "POST /api/v1/tokens HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\n"+
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", token, len(body))
	testkit.Same(t, "a request that has begun", reply(), http.StatusContinue)

	exited := make(chan int, 1)
	go func() { exited <- s.hub.Signal(syscall.SIGTERM) }()
	testkit.Eventually(t, "readiness to fail", func() bool { return status("GET /readyz") == http.StatusServiceUnavailable })
	testkit.Same(t, "a request during the delay", status("GET /api/v1/hosts"), http.StatusOK)
	testkit.Must(io.ReadAll(stream.Body)) // it is ended, and not cut
	testkit.Eventually(t, "the port to close", func() bool {
		conn, err := net.Dial("tcp", m.Addr)
		return err != nil || conn.Close() != nil
	})
	fmt.Fprint(slow, body)
	testkit.Same(t, "the request in flight", reply(), http.StatusCreated)
	testkit.Same(t, "the exit status", <-exited, 0)
	testkit.Eventually(t, "the host to be told", func() bool { return strings.Contains(m.ReadFile("daemon.log"), "the hub is shutting down") })
}
