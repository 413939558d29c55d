package rig

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/home"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/testkit"
)

// Login returns the owner's.
func (m *Machine) Login() home.Login {
	m.T.Helper()
	login, err := home.Dir(filepath.Join(m.Home, ".reins")).ReadLogin()
	testkit.Check(m.T, err)
	return login
}

// Client returns the owner's.
func (m *Machine) Client() *api.Client {
	m.T.Helper()
	login := m.Login()
	c, err := api.NewClient(login.URL, login.Token)
	testkit.Check(m.T, err)
	return c
}

// Run starts a session with `reins run --detach`, and returns its id.
func (m *Machine) Run(args ...string) string {
	m.T.Helper()
	return m.Must(append([]string{"run", "--detach"}, args...)...)
}

// Wait runs `reins wait`, and ends the test unless it exits with code.
func (m *Machine) Wait(session string, code int) Result {
	m.T.Helper()
	return m.Expect(code, "wait", session, "--timeout", testkit.Patience.String())
}

// Session returns a session as it is now.
func (m *Machine) Session(id string) api.Session {
	m.T.Helper()
	s, err := m.Client().Session(m.T.Context(), id)
	testkit.Check(m.T, err)
	return s
}

// AwaitStatus returns the session once it has the status.
func (m *Machine) AwaitStatus(id string, status api.Status) (s api.Session) {
	m.T.Helper()
	testkit.Eventually(m.T, "the status "+string(status), func() bool {
		s = m.Session(id)
		return s.Status == status
	})
	return s
}

// AwaitAsks returns a session's open asks once there are n.
func (m *Machine) AwaitAsks(session string, n int) (asks []api.Ask) {
	m.T.Helper()
	testkit.Eventually(m.T, itoa(n)+" open asks", func() bool {
		var err error
		asks, err = m.Client().Asks(m.T.Context(), api.AskQuery{Session: session})
		return err == nil && len(asks) == n
	})
	return asks
}

// AwaitAsk returns a session's one open ask, once it has one.
func (m *Machine) AwaitAsk(session string) api.Ask {
	m.T.Helper()
	return m.AwaitAsks(session, 1)[0]
}

// AwaitAskState returns the ask once it is in that state.
func (m *Machine) AwaitAskState(id string, state api.AskState) (ask api.Ask) {
	m.T.Helper()
	testkit.Eventually(m.T, "the ask to be "+string(state), func() bool {
		var err error
		ask, err = m.Client().Ask(m.T.Context(), id)
		return err == nil && ask.State == state
	})
	return ask
}

// Events returns a session's events of some kinds, or all. It checks that the log has no hole.
func (m *Machine) Events(session string, kinds ...api.EventKind) (events []api.Event) {
	m.T.Helper()
	last := int64(0)
	for ev, err := range m.Client().Events(m.T.Context(), session, api.EventQuery{}) {
		testkit.Check(m.T, err)
		last++
		if ev.Seq != last {
			m.T.Fatalf("event %d of the log has the seq %d", last, ev.Seq)
		}
		if len(kinds) == 0 || slices.Contains(kinds, ev.Kind) {
			events = append(events, ev)
		}
	}
	return events
}

// Texts returns the texts of a session's events of one kind.
func (m *Machine) Texts(session string, kind api.EventKind) (texts []string) {
	m.T.Helper()
	for _, ev := range m.Events(session, kind) {
		texts = append(texts, ev.Text)
	}
	return texts
}

// Notices returns the texts of a session's notices with a code.
func (m *Machine) Notices(session, code string) (texts []string) {
	m.T.Helper()
	for _, ev := range m.Events(session, api.EventNotice) {
		if ev.Notice.Code == code {
			texts = append(texts, ev.Text)
		}
	}
	return texts
}

// Agent returns the process of a session's real Claude Code. Its Parent is the keeper.
func (m *Machine) Agent(session string) (agent proc.Process) {
	m.T.Helper()
	testkit.Eventually(m.T, "Claude Code to list itself", func() bool {
		pids, err := proc.WithEnv(keeper.EnvRun + "=" + m.Session(session).Run)
		testkit.Check(m.T, err)
		return slices.ContainsFunc(pids, func(pid int) bool {
			agent, err = proc.Find(pid)
			return err == nil && json.Valid([]byte(m.ReadFile(".claude/sessions/"+itoa(pid)+".json")))
		})
	})
	return withoutCPU(agent)
}

// withoutCPU lets a test compare two looks at one process.
func withoutCPU(p proc.Process) proc.Process {
	p.CPU = 0
	return p
}

// AgentProcess returns the process that a session's keeper started, whichever agent it is.
func (m *Machine) AgentProcess(session string) proc.Process {
	m.T.Helper()
	pids, err := proc.WithEnv(keeper.EnvRun + "=" + m.Session(session).Run)
	testkit.Check(m.T, err)
	for _, pid := range pids {
		if p, err := proc.Find(pid); err == nil && !slices.Contains(pids, p.Parent) {
			return withoutCPU(p)
		}
	}
	m.T.Fatal("the session has no process")
	return proc.Process{}
}

// AwaitSettled waits until the agent has confirmed every change of settings.
func (m *Machine) AwaitSettled(session string) {
	m.T.Helper()
	testkit.Eventually(m.T, "the agent to confirm its settings", func() bool { return m.Session(session).Pending == nil })
}

// AwaitRead waits until a running agent has read all that its host was to pass on at once. The hub's word
// that it has stored something does not say so. Commands keep their order, so this sets the mode that the session has.
func (m *Machine) AwaitRead(session string) {
	m.T.Helper()
	m.Must("set", session, "--mode", m.Session(session).Mode)
	m.AwaitSettled(session)
}

// AwaitNoRuns waits until the host has ended and forgotten every run.
func (m *Machine) AwaitNoRuns() {
	m.T.Helper()
	testkit.Eventually(m.T, "the host to have no runs", func() bool {
		runs, err := os.ReadDir(filepath.Join(m.Home, ".reins", "runs"))
		return err == nil && len(runs) == 0
	})
}
