package e2e_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func (d desk) hostNamed(name string) api.Host {
	d.T.Helper()
	hosts, err := d.Client().Hosts(d.T.Context())
	testkit.Check(d.T, err)
	if i := slices.IndexFunc(hosts, func(h api.Host) bool { return h.Name == name }); i >= 0 {
		return hosts[i]
	}
	return api.Host{}
}

func (d desk) awaitHost(name string, online bool) {
	d.T.Helper()
	testkit.Eventually(d.T, name+" to come or go", func() bool { return d.hostNamed(name).Online == online })
}

// machineFor returns another machine, with the real Claude Code and this one's model.
func (d desk) machineFor() *rig.Machine {
	m := rig.New(d.T)
	m.Env = append(m.Env, "ANTHROPIC_BASE_URL="+d.Model.URL)
	return m
}

// paste runs on m what `reins pair` prints.
func (d desk) paste(m *rig.Machine, name string, flags ...string) *rig.Daemon {
	d.T.Helper()
	daemon := m.Serve(slices.Concat(strings.Fields(d.Must("pair"))[1:], []string{"--name", name}, flags)...)
	d.awaitHost(name, true)
	return daemon
}

func TestFleet_ThreeHosts(t *testing.T) {
	d := desk{rig.Bare(t)}
	d.Hub()
	testkit.Check(t, d.Command("git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--quiet", "--allow-empty", "-m", "first").Run())
	laptop, one, two := d.machineFor(), d.machineFor(), d.machineFor()
	laptop.Allow("roots")
	two.WriteFile(".reins/config.toml", "[host]\nlabels = ['Pool', 'gpu']\nmax_sessions = 1\n")
	laptopHost := d.paste(laptop, "laptop")
	oneHost := d.paste(one, "one", "--root", d.Work, "--label", "pool", "--max-sessions", "2")
	twoHost := d.paste(two, "two", "--root", d.Work)
	d.same("what two says of itself", []any{d.hostNamed("two").Labels, d.hostNamed("two").MaxSessions}, []any{[]string{"pool", "gpu"}, 1})
	rig.Contains(t, d.Expect(1, "run", "-d", "hi").Stderr, "Several hosts", "pool")
	rig.Contains(t, d.Expect(1, "run", "-d", "--host", "laptop", "hi").Stderr, "outside the roots")

	// The least loaded first, and then no more than fit, however many ask at once.
	first := d.Run("--host", "pool", "--worktree", "a", "A "+d.calls(shellCall("touch made")))
	second := d.Run("--host", "pool", "--worktree", "b", "B "+d.calls(shellCall("touch made")))
	var waits []func() rig.Result
	for range 5 {
		waits = append(waits, d.Start("", "run", "-d", "--host", "pool", "C"))
	}
	var third []string
	for _, wait := range waits {
		if r := wait(); r.Code == 0 {
			third = append(third, strings.TrimSpace(r.Stdout))
		} else {
			rig.Contains(t, r.Stderr, "no room", "one takes 2, two takes 1")
		}
	}
	if len(third) != 1 {
		t.Fatalf("%d sessions got the last place", len(third))
	}
	d.same("the hosts", []string{d.Session(first).HostName, d.Session(second).HostName, d.Session(third[0]).HostName}, []string{"one", "two", "one"})
	rig.Contains(t, d.Must("hosts"), "2/2", "1/1", "pool,gpu")
	d.Must("approve", d.AwaitAsk(first).ID)
	d.Wait(first, 0)
	_, err := os.Stat(filepath.Join(d.Session(first).Cwd, "made"))
	d.same("the file is in a worktree of one's", []any{err, strings.HasPrefix(d.Session(first).Cwd, one.Home)}, []any{nil, true})

	// A stop makes room at once, and a resume needs room too.
	d.Must("stop", first)
	fourth := d.finished("--host", "pool", "D")
	d.AwaitStatus(first, api.StatusStopped)
	rig.Contains(t, d.Expect(1, "send", first, "again").Stderr, "no room")

	// Revoking.
	ask, agent := d.AwaitAsk(second), d.AgentProcess(second)
	d.Must("send", second, "QUEUED")
	revoked := rig.JSON[api.Host](d.Machine, "hosts", "revoke", "two")
	s := d.Session(second)
	d.same("the session", []any{s.State, s.Failure.Code, s.OpenAsks, s.HostOnline}, []any{api.StateEnded, api.CodeHostRevoked, 0, false})
	d.same("the prompts", d.promptStates(second), []api.PromptState{api.PromptDelivered, api.PromptFailed})
	rig.Contains(t, d.AwaitAskState(ask.ID, api.AskWithdrawn).Outcome, "revoked the host two")
	d.same("the host's exit", twoHost.Exit(), 1)
	d.same("its agent lives", slices.Contains(two.Processes(), agent.PID), false)
	rig.Contains(t, two.Expect(1, "host").Stderr, "revoked")
	rig.Contains(t, d.Expect(1, "send", second, "more").Stderr, "was revoked")
	rig.Contains(t, d.Must("audit", "--kind", "pairing"), "revoke", "two")
	d.same("revoking again", rig.JSON[api.Host](d.Machine, "hosts", "revoke", "two").RevokedAt, revoked.RevokedAt)
	d.same("it is listed", d.hostNamed("two").ID, "")

	// Paired anew, it brings its conversation back.
	d.paste(two, "two", "--root", d.Work)
	back := rig.JSON[api.Imported](d.Machine, "import", s.AgentSession)
	d.same("the import", []any{back.Host, d.history(back.ID)[0]}, []any{d.hostNamed("two").ID, "prompt B"})

	// Work waits for a host that is away. It comes back with a lower cap, which it holds to by itself.
	d.stopped(fourth)
	oneHost.Kill()
	d.awaitHost("one", false)
	laptopHost.Signal(syscall.SIGTERM)
	d.awaitHost("laptop", false)
	waiting := d.Expect(0, "run", "-d", "--host", "laptop", "--cwd", laptop.Work, "LATER")
	rig.Contains(t, waiting.Stderr, "laptop is offline")
	excess := d.Run("--host", "one", "EXCESS")
	laptop.Serve("host")
	one.Serve("host", "--max-sessions", "1")
	d.Wait(strings.TrimSpace(waiting.Stdout), 0)

	rig.Contains(t, d.Must("hosts", "configure", "laptop", "agent-home=/srv/claude"), "agent_home", "/srv/claude")
	d.awaitHost("one", true)
	rig.Contains(t, d.Expect(1, "hosts", "configure", "one", "agent_home=/srv/claude").Stderr, `"roots"`)
	d.same("what is kept from pairing, and allowed", []any{d.hostNamed("one").Labels, d.hostNamed("laptop").Allow}, []any{[]string{"pool"}, []string{"roots"}})
	d.failed(excess, api.CodeHostFull)
}

func TestFleet_RevokingTheHubsOwnHost(t *testing.T) {
	d := desk{rig.WithStandIn(t)}
	up := d.Up("--name", "own")
	id := d.finished("hello")
	d.Must("hosts", "revoke", "own")
	testkit.Eventually(t, "the host to end", func() bool { return strings.Contains(d.ReadFile("daemon.log"), "the hub goes on") })
	d.same("the session", []any{d.Session(id).Status, len(d.Notices(id, api.CodeHostRevoked)), len(d.Processes())}, []any{api.StatusStopped, 1, 1})
	up.Kill()
	d.Up("--name", "own")
	d.finished("hello")
}

func TestFleet_RevokingAPlainHost(t *testing.T) {
	d := desk{rig.Bare(t)}
	d.Hub()
	h := newPlainHost(d.Machine, "old", oneRepository)
	h.dial()
	s := h.accept(d.Run("--cwd", "/srv/repo", "first"), "/srv/repo")
	s.begin()
	decision := s.call(t.Context(), "t1", "Bash", doc{"command": "make"})
	d.AwaitAsk(s.id)
	d.Must("send", s.id, "second")
	d.Must("hosts", "revoke", "old")
	d.same("the call that waited", decision().text("behavior"), "deny")
	_, status := h.upgrade()
	d.same("afterwards", []any{status, d.Session(s.id).Failure.Code, d.Session(s.id).QueuedPrompts}, []any{401, api.CodeHostRevoked, 0})
}
