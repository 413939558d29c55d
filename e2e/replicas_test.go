package e2e_test

import (
	"bufio"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/pg"
	"github.com/reins/reins/internal/testkit/rig"
	"github.com/reins/reins/wire/steer"
)

// apart has two replicas, and the worst of balancers: the host's link ends at the far one, and all else at the desk's.
type apart struct {
	desk
	server  *pg.Server
	db      string
	far     *rig.Machine
	farHub  *rig.Daemon
	host    *rig.Daemon
	linksTo atomic.Pointer[string]
}

func newApart(d desk) *apart {
	a := &apart{desk: d, far: rig.Bare(d.T)}
	a.server, a.db = pg.Start(d.T)
	a.farHub = a.far.Hub("--db", a.db) // first, so it leads
	testkit.Eventually(d.T, "a leader", func() bool { return strings.Contains(a.far.ReadFile("daemon.log"), "leads") })
	d.Hub("--db", a.db)
	a.linksTo.Store(&a.far.Addr)
	balancer := httptest.NewServer(&httputil.ReverseProxy{ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		if r.SetURL(&url.URL{Scheme: "http", Host: d.Addr}); r.In.URL.Path == link.PathSocket {
			r.Out.URL.Host = *a.linksTo.Load()
		}
	}})
	d.T.Cleanup(balancer.Close)
	a.host = d.Join(balancer.Listener.Addr().String())
	return a
}

func TestReplicas_AnyServesAny(t *testing.T) {
	d := newDesk(t)
	conversation := d.atDesk("DESK " + d.Model.Script(model.Reply(d.writeCall("work/big", strings.Repeat("line\n", 150_000))), model.Reply(model.Text("written"))))
	a := newApart(d)

	// Questions for the host, their refusals, and a file that it posts to another replica than the one that waits.
	rig.Contains(t, d.Expect(1, "run", "-d", "--cwd", "/etc", "hi").Stderr, "outside the roots")
	rig.Contains(t, d.Must("transcripts"), conversation, "DESK")
	imported := rig.JSON[api.Imported](a.far, "import", conversation)
	d.same("the history", d.history(imported.ID), []string{"prompt DESK", "tool_call Write", "tool_result Write", "message written"})
	rig.Contains(t, d.Must("search", "writt"), imported.ID)

	// Text as it is written, before it is stored.
	id := d.finished("hello")
	stream := open(d.Machine, d.Login().Token, "GET /api/v1/sessions/"+id+"/events", "", "Accept", "text/event-stream")
	defer stream.Body.Close()
	seen := make(chan struct{})
	d.Must("send", id, d.Model.Script(model.Reply(model.Text("FIRST-PIECE"), model.Hold(seen), shellCall("touch made")), model.Reply(model.Text("done"))))
	lines := bufio.NewScanner(stream.Body)
	for lines.Scan() && !strings.Contains(lines.Text(), `"offset":0,"text":"F`) {
	}
	testkit.Check(t, lines.Err())
	close(seen)

	// Answers race on both.
	ask := d.AwaitAsk(id)
	waits := []func() rig.Result{d.Start("", "approve", ask.ID), a.far.Start("", "approve", ask.ID), d.Start("", "approve", ask.ID)}
	d.same("the losers", waits[0]().Code+waits[1]().Code+waits[2]().Code, 2)
	d.Wait(id, 0)
	d.same("the command", d.Exists("work/made"), true)
	if diff := d.Must("diff", id); strings.Count(diff, "+line") < 5000 {
		t.Errorf("a reply of many notifications came as %.300s", diff)
	}
	rig.Contains(t, d.Must("audit", "--by", "a\xffb", "--json"), "[]")

	// A token that one revokes ends its stream on the other.
	token := rig.JSON[api.Token](d.Machine, "token", "create", "script")
	feed := open(d.Machine, token.Secret, "GET /api/v1/events", "", "Accept", "text/event-stream")
	defer feed.Body.Close()
	a.far.Must("token", "revoke", token.ID)
	for lines = bufio.NewScanner(feed.Body); lines.Scan(); {
	}
	testkit.Check(t, lines.Err())

	// A second process with the host's credential is found out, and revoking cuts the first off.
	twin := rig.Bare(t)
	twin.WriteFile(".reins/host.json", d.ReadFile(".reins/host.json"))
	twin.Serve("host", "--hub", "http://"+d.Addr)
	testkit.Eventually(t, "the refusal", func() bool { return strings.Contains(twin.ReadFile("daemon.log"), "Another process") })
	d.Must("hosts", "revoke", "desk")
	d.same("the host's exit", a.host.Exit(), 1)
}

func TestReplicas_LoseOneAndRestartTheDatabase(t *testing.T) {
	d := newDesk(t)
	a := newApart(d)
	phone := browser(t, "http://"+d.Addr)
	signIn(d.Machine, phone)
	push := subscribe(t, phone, http.StatusCreated)
	id := d.Run(d.Model.Script(shellStep("echo 1 >> ran"), shellStep("echo 2 >> ran"), model.Reply(model.Text("done"))))
	first := d.AwaitAsk(id)
	d.same("the alert", push.alert().Ask, first.ID)
	push.status.Store(mute)
	d.Must("approve", first.ID)
	d.AwaitAskState(first.ID, api.AskDelivered)
	second, unanswered := d.AwaitAsk(id), push.alert()
	d.same("the next alert", unanswered.Ask, second.ID)

	// The leader dies with the link, and an alert under way. The other takes its chores, and sees that the host is away.
	push.status.Store(http.StatusCreated)
	a.farHub.Kill()
	d.same("the repeat", push.alert().ID, unanswered.ID)
	d.AwaitOnline(false)
	d.Must("approve", second.ID)
	testkit.Check(t, a.server.Crash())
	refused := open(d.Machine, d.Login().Token, "GET /api/v1/asks", "")
	d.same("the status", refused.StatusCode, http.StatusServiceUnavailable)
	testkit.Check(t, refused.Body.Close())
	a.linksTo.Store(&d.Addr)
	testkit.Check(t, a.server.Resume())
	d.AwaitOnline(true)
	d.Wait(id, 0)
	d.same("what ran", d.ReadFile("work/ran"), "1\n2\n")
	d.same("the alert after", push.alert().Kind, api.AlertFinished)

	a.far.Hub("--db", a.db)
	for _, m := range []*rig.Machine{a.far, d.Machine} {
		m.Must("send", "--key", "k", id, "AGAIN")
	}
	a.far.Wait(id, 0)
	d.same("the prompts", d.promptStates(id), []api.PromptState{api.PromptDelivered, api.PromptDelivered})
	a.far.Must("audit", "verify")
	if logs := d.ReadFile("daemon.log") + a.far.ReadFile("daemon.log"); strings.Contains(logs, pg.Password) {
		t.Errorf("the password is in the logs:\n%s", logs)
	}
}

func TestReplicas_ShareATerminal(t *testing.T) {
	d := nativeDesk(t)
	d.Allow("keys")
	a := newApart(d)
	s := d.sit()
	near := s.lookOn()
	near.await(steer.OpData, "")
	afar := s
	afar.desk = desk{a.far}
	far := afar.lookOn()
	far.await(steer.OpData, "")
	near.steer("typed")
	near.await(steer.OpData, "typed")
	far.await(steer.OpData, "typed")
}

func TestReplicas_ABadDatabaseIsNamedWithoutItsPassword(t *testing.T) {
	m, db := rig.Bare(t), pg.Database(t)
	m.Hub("--db", db).Kill()
	testkit.Check(t, pg.Exec(db, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, TRUE)`))
	for db, want := range map[string]string{
		db: "newer reins",
		strings.Replace(db, pg.Password, pg.Password+"x", 1):   "password authentication failed",
		strings.Replace(db, pg.Password, pg.Password+"/%", 1):  "percent-encoded",
		"postgres://reins:" + pg.Password + "@" + m.Addr + "x": "percent-encoded",
		"postgres://r:" + pg.Password + "@" + rig.FreeAddr(t):  "connection refused",
		"mysql://reins:" + pg.Password + "@localhost/reins":    "not supported",
	} {
		said := m.Expect(1, "hub", "--listen", m.Addr, "--db", db).Stderr
		if !strings.Contains(said, want) || strings.Contains(said, pg.Password) {
			t.Errorf("want %q and no password, got %s", want, said)
		}
	}
}
