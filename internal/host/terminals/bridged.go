package terminals

import (
	"context"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/builtin"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
)

// bridgedProcess is the [run.Process] of `reins codex`. The ordinary Codex driver reads the journal of its bridge.
type bridgedProcess struct {
	*run.Kept
	w         *run.Worker
	placement placement
	keyboard  keyboard
}

func newBridged(w *run.Worker) run.Process {
	p := &bridgedProcess{w: w, placement: placement{w}, keyboard: keyboard{w: w}}
	p.Kept = run.NewKept(w, p.claimThreads)
	p.MayExit = true
	w.Turns.Guard(p.placement)
	return p
}

func (p *bridgedProcess) Open(ctx context.Context) error {
	if w := p.w; w.State.Driver == nil {
		if err := new(homeFinder).refresh(w.State, w.Env.Rules); err != nil {
			return err
		}
		w.Step.Report(agent.Report{Found: new(describe(w))})
		w.Sandbox.Announce()
		w.Agent.SetPiped(codex.Attach(w.State.Cwd, w.Hooks, &w.Step.Output))
		if err := w.Commit(); err != nil {
			return err
		}
	}
	return p.Connect(ctx)
}

// claimThreads claims each thread that the terminal has opened in this step. Codex has let it, so nobody else is writing.
func (p *bridgedProcess) claimThreads(ctx context.Context) {
	s, cp := p.w.Step, p.w.State
	for i := 0; i < len(s.Reports); i++ {
		if ev := s.Reports[i].Event; ev != nil && ev.Notice != nil && ev.Notice.Code == "conversation_changed" {
			p.w.Sandbox.Announce() // the new thread knows nothing of it
		}
		if f := s.Reports[i].Facts; f != nil && f.Conversation != "" && f.Conversation != cp.Conversation {
			if why := p.refusal(f.Conversation); why != nil {
				f.Conversation = ""
				s.End(why.Code, why.Message)
				continue
			}
			p.placement.claim(ctx, f.Conversation)
			cp.Conversation = f.Conversation
			s.Reports = slices.Insert(s.Reports, i, agent.Report{Entered: f.Conversation})
		}
	}
}

// refusal keeps a sandbox to the conversations of its own repository, as a script there can speak for the server,
// and keeps those that have been in a sandbox from an agent in the open.
func (p *bridgedProcess) refusal(conversation string) *api.Failure {
	w := p.w
	_, marked := w.Env.Launcher.Sandboxes.Marked(conversation)
	if !w.Sandbox.InUse() {
		if marked {
			return &api.Failure{Code: api.CodeSandboxRequired, Message: staysSandboxed(codex.Name, conversation)}
		}
		return nil
	}
	t, _ := launch.TerminalIn(w.Run.Dir) // without its record, the person has named none
	beganOutside := !marked && builtin.Named(codex.Name).Home.Has(w.Place.Machine(), conversation)
	if conversation != t.Resumes && (beganOutside || markedElsewhere(w, conversation)) {
		return &api.Failure{Code: api.CodeSandboxBroken, Message: "The sandboxed Codex named another project's conversation, and was ended."}
	}
	return nil
}

// Tick tells the hub if a host with other settings has taken over. A run that the hub has lost is left to its person.
func (p *bridgedProcess) Tick() {
	was := *p.w.Run.Terminal()
	if now := describe(p.w); now.Terminal != was {
		p.w.Step.Report(agent.Report{Found: &now})
	}
}

// Settle parks nothing, as the agent is in a terminal.
func (p *bridgedProcess) Settle(bool) { p.keyboard.attend() }

func (p *bridgedProcess) Stage(due bool) (bool, error) {
	p.keyboard.sayLast()
	return p.Kept.Stage(due)
}

func (p *bridgedProcess) Next(more bool) (time.Time, <-chan struct{}) {
	due, sooner := p.Kept.Next(more)
	if look := time.Now().Add(idleLook); p.w.Sandbox.WayOut.Asking() && (due.IsZero() || look.Before(due)) {
		due = look
	}
	return due, sooner
}

func (p *bridgedProcess) leave(last chan<- []string) {
	p.keyboard.last = last
	p.w.State.End(nil)
	p.w.Step.Sync()
}

// Placed implements [run.Placeable].
func (p *bridgedProcess) Placed(placed *link.Placed) {
	if _, awaited := p.placement.take(placed); awaited && placed.Known {
		p.w.Agent.Controls.(agent.Recaller).CatchUp(placed.Tip, &p.w.Step.Output)
	}
}
