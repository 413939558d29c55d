package e2e_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
)

// split is a hub and a host in processes of their own.
type split struct {
	*rig.Machine
	hub, host *rig.Daemon
}

func startSplit(m *rig.Machine) *split {
	s := &split{Machine: m, hub: m.Hub()}
	s.host = m.Join(m.Addr)
	return s
}

// kill kills the hub, the host or both, and returns what starts them again.
func (s *split) kill(victim string) (restart func()) {
	if victim != "host" {
		s.hub.Kill()
	}
	if victim != "hub" {
		s.host.Kill()
	}
	return func() {
		if victim != "host" {
			s.hub = s.Hub()
		}
		if victim != "hub" {
			s.host = s.Serve("host")
		}
	}
}

// S14: a script waits through all of it.
func TestKill_MidTurnAndMidAsk(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"hub", "host", "both"} {
		t.Run(victim, func(t *testing.T) {
			m := startSplit(rig.New(t))
			flow, down, streamed := make(chan struct{}), make(chan struct{}), make(chan struct{})
			var (
				blocks []model.Block
				want   []string
			)
			for i := 1; i <= 200; i++ {
				want = append(want, fmt.Sprintf("message %d", i))
				blocks = append(blocks, model.Chunks("message ", strconv.Itoa(i)))
				switch i {
				case 50:
					blocks = append(blocks, model.Hold(flow))
				case 130:
					blocks = append(blocks, model.Hold(down))
				}
			}
			blocks = append(blocks, model.Tool("Bash", map[string]any{"command": "echo ran >> count"}), model.Call(sync.OnceFunc(func() { close(streamed) })))
			id := m.Run(m.Model.Script(model.Reply(blocks...), model.Reply(model.Text("the end"))))
			agent := m.Agent(id)

			// The kill falls while messages flow, and the last seventy are printed with nobody listening.
			var followed []string
			var restart func()
			for update, err := range m.Client().Follow(t.Context(), id, api.FollowOptions{}) {
				testkit.Check(t, err)
				if update.Session != nil && update.Session.Status == api.StatusNeedsYou {
					break
				}
				if update.Event == nil || update.Event.Kind != api.EventMessage {
					continue
				}
				switch followed = append(followed, update.Event.Text); len(followed) {
				case 50:
					close(flow)
				case 51:
					restart = m.kill(victim)
					close(down)
					<-streamed
					restart()
				}
			}
			testkit.Same(t, "what a follower got", followed, want)

			ask := m.AwaitAsk(id)
			m.kill(victim)()
			testkit.Same(t, "the open ask", m.AwaitAsk(id).ID, ask.ID)
			if m.Exists("work/count") {
				t.Fatal("the command ran with no answer")
			}

			// The last kill races the answer on its way.
			_, err := m.Client().Answer(t.Context(), ask.ID, api.Answer{Decision: api.Allow})
			testkit.Check(t, err)
			m.kill(victim)()
			m.Wait(id, 0)

			testkit.Same(t, "the messages", m.Texts(id, api.EventMessage), append(want, "the end"))
			testkit.Same(t, "the agent's process", m.Agent(id), agent)
			testkit.Same(t, "how often the command ran", m.ReadFile("work/count"), "ran\n")
			testkit.Same(t, "the answers", m.Texts(id, api.EventAnswer), []string{"allowed"})
			testkit.Same(t, "deliveries", len(m.Notices(id, api.NoticeAskDelivered)), 1)
			testkit.Same(t, "requests to the model", len(m.Model.Requests()), 2)
		})
	}
}

// S14: the waiter outlives the hub, and learns the truth.
func TestKill_WaiterIsNotFooled(t *testing.T) {
	m := rig.New(t)
	up := m.Up()
	hold := make(chan struct{})
	proxy := rig.NewProxy(t, m.Addr)
	id := m.Run(m.Model.Script(model.Reply(model.Text("one"), model.Hold(hold), model.Text("two"))))
	testkit.Eventually(t, "the first message", func() bool { return len(m.Texts(id, api.EventMessage)) == 1 })

	waiter := *m
	waiter.Env = slices.Concat(m.Env, []string{"REINS_URL=http://" + proxy.Addr, "REINS_TOKEN=" + m.Login().Token})
	wait := waiter.Start("", "wait", id)
	testkit.Eventually(t, "the waiter to follow the session", func() bool { return proxy.Saw("event: session") })
	up.Kill()
	m.Up()
	testkit.Same(t, "the status after the restart", m.Session(id).Status, api.StatusWorking)
	m.Expect(12, "wait", id, "--timeout", "0")
	close(hold)
	if r := wait(); r.Code != 0 {
		t.Errorf("the waiter ended with %+v", r)
	}
	testkit.Same(t, "the messages", m.Texts(id, api.EventMessage), []string{"one", "two"})
}

func TestKill_AgentOrKeeper(t *testing.T) {
	t.Parallel()
	for victim, code := range map[string]string{"agent": "agent_exited", "keeper": "keeper_lost", "keeper while down": "keeper_lost"} {
		t.Run(victim, func(t *testing.T) {
			m := rig.New(t)
			up := m.Up()
			id := m.Run("first " + m.Model.Script(shellStep("touch ran")))
			ask, agent := m.AwaitAsk(id), m.Agent(id)
			m.Must("send", id, "behind")
			m.AwaitRead(id)

			target := agent
			if victim != "agent" {
				var err error
				target, err = proc.Find(agent.Parent)
				testkit.Check(t, err)
			}
			if victim == "keeper while down" {
				up.Kill()
			}
			testkit.Check(t, target.Signal(syscall.SIGKILL))
			if victim == "keeper while down" {
				m.Up()
			}

			testkit.Same(t, "the failure", m.AwaitStatus(id, api.StatusFailed).Failure.Code, code)
			rig.Contains(t, m.Wait(id, 11).Stderr, "Resume the session to carry on")
			m.AwaitAskState(ask.ID, api.AskWithdrawn)
			rig.Contains(t, m.Expect(1, "approve", ask.ID).Stderr, "withdrawn")
			testkit.Same(t, "held prompts", m.Session(id).HeldPrompts, 1)
			if agent.Running() {
				t.Error("the agent is left as an orphan")
			}

			m.Model.Forget()
			m.Must("send", id, "again "+m.Model.Script(model.Reply(model.Text("back"))))
			m.Wait(id, 0)
			testkit.Same(t, "the resumed conversation", heard(m, "behind", "again"), []string{"behind", "again"})
			if m.Exists("work/ran") {
				t.Error("the command ran with no answer")
			}
		})
	}
}

// A prompt for a run that died unseen was never taken, so it starts the next.
func TestKill_PromptForAnOfflineHostResumes(t *testing.T) {
	m := startSplit(rig.New(t))
	id := m.Run("first")
	m.Wait(id, 0)
	agent := m.Agent(id)
	restart := m.kill("host")
	m.AwaitOnline(false)
	testkit.Check(t, agent.Signal(syscall.SIGTERM))
	testkit.Eventually(t, "the keeper to exit", func() bool { return !proc.Running(agent.Parent) })

	rig.Contains(t, m.Expect(0, "send", id, "second").Stderr, "offline")
	m.Expect(12, "wait", id, "--timeout", "0")
	restart()
	m.Wait(id, 0)
	testkit.Same(t, "the conversation", heard(m.Machine, "first", "second"), []string{"first", "second"})
}

func TestKill_HostLosesItsDatabase(t *testing.T) {
	m := startSplit(rig.New(t))
	id := m.Run(m.Model.Script(shellStep("touch ran")))
	ask, agent := m.AwaitAsk(id), m.Agent(id)
	restart := m.kill("host")
	_, err := m.Client().Answer(t.Context(), ask.ID, api.Answer{Decision: api.Allow})
	testkit.Check(t, err)
	files, _ := filepath.Glob(filepath.Join(m.Home, ".reins", "host.db*"))
	for _, file := range files {
		testkit.Check(t, os.Remove(file))
	}
	restart()

	testkit.Same(t, "the failure", m.AwaitStatus(id, api.StatusFailed).Failure.Code, "host_lost_run")
	m.AwaitAskState(ask.ID, api.AskUncertain)
	testkit.Eventually(t, "the orphan to be ended", func() bool { return !agent.Running() })
	if m.Exists("work/ran") {
		t.Error("an answer in doubt was sent again")
	}
}

// Kills at seeded points, while prompts are accepted and their output flows.
func TestKill_AtAnyMoment(t *testing.T) {
	const prompts, messages = 12, 150
	m := startSplit(rig.WithStandIn(t))
	random := rand.New(rand.NewPCG(1, 2))
	id := m.Run("hello")
	for i := range prompts {
		p, err := m.Client().Send(t.Context(), id, api.NewPrompt{Text: fmt.Sprintf("go %d 1 0", messages)})
		testkit.Check(t, err)
		if left := random.IntN(messages) * (i % 2); left > 0 {
			for update, err := range m.Client().Follow(t.Context(), id, api.FollowOptions{After: p.Seq}) {
				if testkit.Check(t, err); update.Event != nil && update.Event.Seq >= p.Seq+int64(left) {
					break
				}
			}
		}
		m.kill([]string{"hub", "host", "both"}[random.IntN(3)])()
	}
	m.Wait(id, 0)

	texts := m.Texts(id, api.EventMessage)[1:]
	testkit.Same(t, "the number of messages", len(texts), prompts*messages)
	tick := regexp.MustCompile(`^TICK_(\d+)_`)
	for i, text := range texts {
		if match := tick.FindStringSubmatch(text); match == nil || match[1] != strconv.Itoa(i%messages) {
			t.Fatalf("message %d is %q", i, text)
		}
	}
	testkit.Same(t, "delivered prompts", len(m.Notices(id, api.NoticePromptDelivered)), prompts+1)
}
