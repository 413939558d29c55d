package e2e_test

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/terminal/mirror"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/model"
	"github.com/reins/reins/internal/testkit/rig"
	"github.com/reins/reins/wire/steer"
)

// pictures keeps all that the relay shows of a terminal.
type pictures struct {
	mu  sync.Mutex
	all strings.Builder
}

func (p *pictures) add(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.all.WriteString(text)
}

func (p *pictures) has(text string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.Contains(p.all.String(), text)
}

// film watches over the relay. That looks only now and then, so the pane is also viewed without a pause.
func (s seat) film() *pictures {
	p, o, terminal := new(pictures), s.lookOn(), s.Session(s.id).Terminal
	agent := mirror.Agent{Pane: s.Pane(), Process: testkit.Must(proc.Find(terminal.PID)).ID}
	ctx, cancel := context.WithCancel(s.T.Context())
	var cameras sync.WaitGroup
	s.T.Cleanup(func() { cancel(); cameras.Wait() })
	cameras.Go(func() {
		for _, data, err := o.ws.Read(ctx); err == nil; _, data, err = o.ws.Read(ctx) {
			m, _ := steer.DecodeMessage(data)
			p.add(m.Chunk + m.Detail)
		}
	})
	cameras.Go(func() {
		for ctx.Err() == nil && agent.Process.Running() {
			if v, err := agent.View(ctx); err == nil && strings.Contains(strings.Join(v.Rows, ""), "hunter") {
				p.add(strings.Join(v.Rows, "\n"))
			}
		}
	})
	return p
}

func TestRelay_NeverShowsTheShell(t *testing.T) {
	for name, c := range map[string]struct {
		line, ready string
		full        bool
	}{
		"claude":                       {"reins claude --permission-mode manual", "manual mode on", false},
		"claude on the shell's screen": {"CLAUDE_CODE_NO_FLICKER=0 reins claude --permission-mode manual", "manual mode on", false},
		"codex":                        {"reins codex", " default · ", true},
		"codex on the shell's screen":  {"reins codex --no-alt-screen", " default · ", true},
	} {
		t.Run(name, func(t *testing.T) {
			if c.full {
				testkit.FullOnly(t)
			}
			d := nativeDesk(t)
			d.PrepareCodex()
			d.Up()
			s := seat{desk: d, TUI: &rig.TUI{Terminal: d.Shell(100, 40)}}
			s.Enter("export DB_PASSWORD=hunter2 DEPLOY_TOKEN=" + deployToken)
			s.Enter(c.line)
			s.Await(c.ready)
			s.id = rig.JSON[[]api.Session](d.Machine, "ls")[0].ID
			agent := testkit.Must(proc.Find(d.Session(s.id).Terminal.PID))
			seen := s.film()
			shown := func(text string) {
				t.Helper()
				testkit.Eventually(t, "the viewer to see "+text, func() bool { return seen.has(text) })
			}
			inFront := func(want bool) {
				t.Helper()
				testkit.Eventually(t, "the agent to come or go", func() bool {
					now := testkit.Must(proc.Find(agent.PID))
					return (now.Group == now.Foreground) == want
				})
			}
			s.typed(d.Model.Script(model.Reply(model.Text("It is " + deployToken))))
			s.Type("first:" + deployToken)
			shown("first:" + strings.Repeat("•", len(deployToken)))
			s.Keys("C-u", "C-z")
			inFront(false)
			s.Enter("echo hunter3; fg")
			inFront(true)
			testkit.Eventually(t, "the viewer to see the agent again", func() bool {
				if !strings.Contains(s.Screen(), "second") { // Codex drops what is typed as it comes back
					s.Type("second")
				}
				return seen.has("second")
			})
			s.Keys("C-u")
			s.Say("/exit")
			testkit.Eventually(t, "the agent to exit", func() bool { return !agent.Running() })
			shown("exited")
			if seen.has("hunter") || seen.has(deployToken) {
				t.Errorf("the viewer saw:\n%q", seen.all.String())
			}
			d.keepsSecret(s.id, deployToken)
		})
	}
}

func TestRelay_NorDoesACardOrAStoppedAgent(t *testing.T) {
	d := nativeDesk(t)
	d.Up()
	s := seat{desk: d, TUI: &rig.TUI{Terminal: d.Shell(100, 50)}}
	s.Enter(`printf '\033[?1049h'`) // as a program that was killed leaves it
	s.Enter("export DB=hunter2; mkdir ~/new; cd ~/new")
	s.Enter("reins claude --permission-mode manual")
	s.Await("trust")
	s.id = rig.JSON[[]api.Session](d.Machine, "ls")[0].ID
	seen := s.film()
	rig.Contains(t, d.AwaitAsk(s.id).Dialog.Screen, "trust")
	d.keepsSecret(s.id, "hunter2")
	testkit.Eventually(t, "the viewer to see the dialog", func() bool { return seen.has("trust") })

	// It gets no chance to tidy up, so the shell writes over its screen.
	agent := testkit.Must(proc.Find(d.Session(s.id).Terminal.PID))
	testkit.Check(t, agent.Signal(syscall.SIGSTOP))
	s.Await("Stopped")
	s.Enter("echo hunter3; fg")
	testkit.Eventually(t, "the viewer to be told", func() bool { return seen.has("hidden") })
	if seen.has("hunter") {
		t.Errorf("the viewer saw:\n%q", seen.all.String())
	}
}
