package terminals

import (
	"context"
	"slices"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/codex"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/link"
)

// bridgedProcess is the [run.Process] of `reins codex`. The ordinary Codex driver reads the journal of its bridge.
type bridgedProcess struct {
	*run.Kept
	w         *run.Worker
	placement placement
}

func newBridged(w *run.Worker) run.Process {
	p := &bridgedProcess{w: w, placement: placement{w}}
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
		if f := s.Reports[i].Facts; f != nil && f.Conversation != "" && f.Conversation != cp.Conversation {
			p.placement.claim(ctx, f.Conversation)
			cp.Conversation = f.Conversation
			s.Reports = slices.Insert(s.Reports, i, agent.Report{Entered: f.Conversation})
		}
	}
}

// Tick tells the hub if a host with other settings has taken over. A run that the hub has lost is left to its person.
func (p *bridgedProcess) Tick() {
	was := *p.w.Run.Terminal()
	if now := describe(p.w); now.Terminal != was {
		p.w.Step.Report(agent.Report{Found: &now})
	}
}

// Settle has nothing to do, as an agent in a terminal is never parked.
func (*bridgedProcess) Settle(bool) {}

// Placed implements [run.Placeable].
func (p *bridgedProcess) Placed(placed *link.Placed) {
	if _, awaited := p.placement.take(placed); awaited && placed.Known {
		p.w.Agent.Controls.(agent.Recaller).CatchUp(placed.Tip, &p.w.Step.Output)
	}
}
