package ledger

import (
	"cmp"
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
)

// One conversation is one session. So when a terminal opens the conversation of another session, its run goes
// over to that one. Its host has seen to it that the hub has the end of that session's own run by then.

// enter takes a terminal's new conversation, and returns the session that its run belongs to from now on.
func (e *edit) enter(conversation string) *edit {
	if e.s.Terminal == nil || !e.live() {
		return e
	}
	to := e
	if owner := e.ownerOf(conversation); owner != nil && owner.run.Ready && !owner.run.Ended {
		e.log(notice(api.LevelWarning, agent.CodeConversationInUse, "Session "+owner.s.ID+" has this conversation too, and was running when this terminal opened it."))
	} else if owner != nil {
		e.handOver(owner)
		to = owner
	}
	s := to.s
	to.tx.Command(to.run, &link.Placed{
		Conversation: conversation, Session: s.ID, Known: s.AgentSession == conversation, Tip: s.Import.Tip, Member: s.Mesh, Account: to.account(),
	})
	if s.Import.Entered = ""; s.AgentSession == conversation {
		s.Import.Entered = s.Import.Tip
	}
	s.AgentSession = conversation
	return to
}

// ownerOf returns the newest other session that has a conversation, unless this one has it.
func (e *edit) ownerOf(conversation string) (owner *edit) {
	if e.s.AgentSession == conversation {
		return nil
	}
	sessions, err := e.tx.SessionsOn(e.s.Host)
	e.tx.Fail(err)
	for _, s := range sessions {
		if s.ID != e.s.ID && s.Agent == e.s.Agent && s.AgentSession == conversation {
			if other, err := open(e.tx, s.ID); e.found(err) {
				owner = other
			}
		}
	}
	return owner
}

// handOver gives the run to another session. This one stops, and is removed if it was made only for that terminal to start in.
func (e *edit) handOver(to *edit) {
	if !to.run.Ended { // it has yet to start
		to.vacate("A terminal has opened the conversation meanwhile. Send it again.")
		to.tx.SaveRun(to.run)
	}
	was, run := e.s.Session, e.run
	unused := was.AgentSession == "" && !e.hasPrompts()

	e.log(notice(api.LevelInfo, "terminal_left", "The terminal has gone on in session "+to.s.ID+", whose conversation it has resumed."))
	e.vacate("The terminal has gone to another session's conversation.")
	run.Ended = false
	e.tx.SaveRun(run)
	e.run = &store.Run{ID: ids.New(), Session: e.s.ID, Host: e.s.Host, Ended: true}
	e.tx.AddRun(e.run)
	if e.s.Run = e.run.ID; unused {
		e.leaveMesh("Its terminal has gone to another session.")
	}
	if e.save(); unused {
		e.tx.RemoveSession(e.s.ID)
	}

	run.Session, to.run = to.s.ID, run
	to.takeTerminal(was)
	if unused && was.Mesh != nil && to.s.Mesh == nil {
		if err := to.join(*was.Mesh); !errors.As(err, new(*api.Problem)) {
			e.tx.Fail(err)
		}
	}
	to.wantMail()
}

func (e *edit) hasPrompts() bool {
	for _, state := range []api.PromptState{api.PromptQueued, api.PromptDelivered, api.PromptFailed} {
		prompts, err := e.tx.Prompts(e.s.ID, state, 0, 1)
		if e.tx.Fail(err); len(prompts) > 0 {
			return true
		}
	}
	return false
}

// vacate ends the session's run at the hub, and starts no other.
func (e *edit) vacate(why string) {
	for _, p := range e.queued() {
		if !p.Held {
			e.settlePrompt(p, api.PromptFailed, why)
		}
	}
	e.run.Again, e.run.ResumedAt = false, 0
	e.end(agent.End{Cause: api.Cause{Kind: "control", Event: "stop_requested"}, Taken: e.run.Commands})
}

// takeTerminal makes the session what the terminal was in the one that it has left.
func (e *edit) takeTerminal(was api.Session) {
	s := e.s
	s.Run, s.Terminal, s.Capabilities, s.Settings = e.run.ID, was.Terminal, was.Capabilities, was.Settings
	if s.Branch = was.Branch; s.Cwd != was.Cwd {
		s.Cwd, s.Worktree, s.WorktreeOf = was.Cwd, was.Worktree, was.WorktreeOf
	}
	if s.Stopped, s.Archived, s.Member.Shut = false, false, false; s.HeldPrompts == 0 {
		s.Failure = nil
	}
	e.log(notice(api.LevelInfo, "terminal_entered", "The conversation goes on in a terminal."))
	e.move(was.State, api.Cause{Kind: "process", Event: "process_started"})
}

// unrecalled marks the hole, if a terminal has found the conversation further on than the log had it.
func (e *edit) unrecalled(last string) {
	if tip := e.s.Import.Entered; tip != "" && tip != last {
		e.log(notice(api.LevelWarning, "turns_missing", "The log lacks turns that the conversation had without reins before this terminal, which left it while the hub was away. The agent remembers them."))
	}
}

// recalled logs an event of a turn that the conversation had without reins.
func (e *edit) recalled(ev api.Event) {
	switch ev.Kind {
	case api.EventPrompt:
		reported := cmp.Or(ev.Prompt, new(api.Prompt))
		ev.Prompt = &api.Prompt{Delivery: cmp.Or(reported.Delivery, api.DeliveryQueue), Attachments: reported.Attachments}
	case api.EventMessage, api.EventThinking, api.EventToolCall, api.EventToolResult, api.EventNotice:
		ev.Prompt = nil
	default:
		return
	}
	ev.Ask, ev.Message, ev.Transition = nil, nil, nil
	e.recall(Entry{Events: []api.Event{ev}})
}
