package run

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/sandboxes"
)

// NoticeSandboxBlocked is the code of a notice about a write or a connection that a sandbox has stopped.
const NoticeSandboxBlocked = "sandbox_blocked"

type sandboxState struct {
	Confinement api.Confinement `json:"confinement,omitzero"` // its folders have no symlinks
	Network     networkState    `json:"network,omitzero"`
	WayOut      wayOutState     `json:"way_out,omitzero"`
	Notes       []string        `json:"notes,omitempty"`
	Stranded    string          `json:"stranded,omitempty"` // the commit that a turn has last failed for
}

// Sandbox joins the features that a run has if its agent is in one. For any other run it does nothing.
type Sandbox struct {
	Network *Network
	WayOut  *WayOut

	state  *sandboxState
	step   *Step
	agent  *Agent
	box    sandboxes.Box
	notes  *notes
	upkeep *upkeep
	mark   func(conversation string) // as one that stays in a sandbox
	wayOut bool                      // the host has one
}

func newSandbox(r *Run, cp *Checkpoint, step *Step, driver *Agent, place *Place) *Sandbox {
	all := r.runs.env.Launcher.Sandboxes
	s := &Sandbox{state: &cp.sandboxState, step: step, agent: driver, box: all.Of(r.Dir), notes: &notes{&cp.Notes}, wayOut: all.HasWayOut()}
	s.upkeep = &upkeep{life: r.runs.life, box: s.box, step: step, notes: s.notes, stranded: &cp.Stranded}
	s.Network = &Network{networkState: &cp.Network, step: step, place: place, notes: s.notes, box: s.box, settledAt: map[string]time.Time{}}
	s.WayOut = &WayOut{wayOutState: &cp.WayOut, run: r, step: step, place: place, notes: s.notes, upkeep: s.upkeep}
	s.mark = func(conversation string) {
		if err := all.Mark(conversation, place.repo()); err != nil {
			r.runs.env.Log.Warn("could not mark a conversation as sandboxed", "run", r.ID, "error", err)
		}
	}
	return s
}

// InUse reports whether the agent is in a sandbox.
func (s *Sandbox) InUse() bool { return s.state.Confinement.Sandboxed }

// Announce tells the hub and the agent of the sandbox, as the agent starts.
func (s *Sandbox) Announce() {
	if !s.InUse() {
		return
	}
	s.step.Report(agent.Report{Sandboxed: true})
	s.notes.add(introduction(s.state.Confinement.AddDirs, s.wayOut))
}

func introduction(addDirs []string, wayOut bool) string {
	writable := "your workspace"
	if len(addDirs) > 0 {
		writable += ", " + strings.Join(addDirs, ", ") + ","
	}
	return "You run in a sandbox, so your commands need no approval. You can write in " + writable + " and a private /tmp. " +
		"The rest of the machine is read-only, and so are agents' settings in the workspace; empty folders with such names are placeholders. " +
		"Credentials are hidden. Commit on the branch that you are on: no other branch leaves the sandbox. " +
		"The network is reached only through the proxy in HTTP_PROXY, and a connection to a new domain waits until a person allows it. " +
		adviceFor(wayOut)
}

func adviceFor(wayOut bool) string {
	if wayOut {
		return "If the task needs something that the sandbox stops, such as a push, " +
			"use the tool `outside` of the MCP server `reins`: it asks a person to run one command outside."
	}
	return "If the task needs something that the sandbox stops, leave that undone and say so."
}

// tick comes before a step's command.
func (s *Sandbox) tick(ctx context.Context) {
	if s.InUse() {
		s.Network.review()
		s.WayOut.follow(ctx)
	}
}

func (s *Sandbox) due() time.Time {
	switch {
	case !s.InUse():
		return time.Time{}
	case s.WayOut.toFollow():
		return time.Now()
	}
	return s.Network.due()
}

// TurnEnded implements [TurnWatcher].
func (s *Sandbox) TurnEnded(failure *api.Failure) {
	if s.InUse() {
		s.WayOut.TurnEnded(failure)
		s.upkeep.TurnEnded(failure)
	}
}

// followReports acts on those of the step that it has not seen yet.
func (s *Sandbox) followReports() {
	if !s.InUse() {
		return
	}
	unseen := slices.Clone(s.step.Reports[min(s.step.followed, len(s.step.Reports)):])
	for _, report := range unseen {
		if f := report.Facts; f != nil && f.Conversation != "" {
			s.mark(f.Conversation)
		}
		switch ev := report.Event; {
		case ev == nil:
		case ev.Transition != nil && ev.Transition.To == api.StateWorking && ev.Transition.From != api.StateWorking:
			s.Network.turnBegan()
			s.upkeep.refresh()
		case ev.Transition != nil && ev.Transition.To == api.StateInterrupted:
			s.WayOut.interrupt()
		case ev.Kind == api.EventToolResult:
			for _, message := range wallsMet(ev.Text) {
				s.step.Notice(api.LevelWarning, NoticeSandboxBlocked, message)
				s.notes.add(message + "\n" + adviceFor(s.wayOut))
			}
		}
	}
	s.step.followed = len(s.step.Reports)
}

// AskAnew forgets the cards that wait, which the hub has closed with the session that a terminal has left. Their callers ask again.
func (s *Sandbox) AskAnew() {
	s.Network.Asks = nil
	if s.WayOut.Asking() {
		s.WayOut.Current = nil
	}
}

// takeNotes returns what the agent is to be told now, or "".
func (s *Sandbox) takeNotes() string {
	s.followReports()
	return s.notes.take()
}

// tellInTurn passes notes to an agent that has no hook to take them by, and can be told in the middle of a turn.
func (s *Sandbox) tellInTurn() {
	s.followReports()
	if teller, ok := s.agent.Controls.(agent.Teller); ok && len(s.state.Notes) > 0 && teller.CanBeTold() {
		teller.Tell(s.notes.take(), &s.step.Output)
	}
}

// close takes out what is left, once no process of the sandbox is. It returns why commits have been left behind, if any have.
func (s *Sandbox) close() *api.Failure {
	if !s.InUse() {
		return nil
	}
	failure := s.upkeep.conclude()
	if s.step.cutShort == nil {
		s.box.Close()
	}
	return failure
}
