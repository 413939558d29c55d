package ledger

import (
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
func (e *Edit) enter(conversation string) *Edit {
	if e.s.Terminal == nil || !e.live() {
		return e
	}
	to := e
	if owner := e.ownerOf(conversation); owner != nil && owner.run.Ready && !owner.run.Ended {
		e.log(notice(api.LevelWarning, agent.CodeConversationInUse,
			"Session "+owner.s.ID+" has this conversation too, and was running when this terminal opened it."))
		lasting := e.s.Lasting()
		lasting.Sandboxed = lasting.Sandboxed || owner.s.Lasting().Sandboxed
		e.confineAsTerminal(e.s.Confinement, lasting)
		inherit(e.s, owner.s)
	} else if owner != nil {
		e.handOver(owner)
		to = owner
	}
	s := to.s
	to.tx.Command(to.run, &link.Placed{
		Conversation: conversation, Session: s.ID, Known: s.AgentSession == conversation, Tip: s.Import.Tip, Member: s.Mesh,
		Account: to.account(),
	})
	s.Import.Entered = ""
	if s.AgentSession == conversation {
		s.Import.Entered = s.Import.Tip
	}
	s.AgentSession = conversation
	return to
}

// ownerOf returns the newest other session that has a conversation, unless this one has it.
func (e *Edit) ownerOf(conversation string) (owner *Edit) {
	if e.s.AgentSession == conversation {
		return nil
	}
	sessions, err := e.tx.SessionsWith(e.s.Host, conversation)
	e.tx.Fail(err)
	for _, s := range sessions {
		if s.ID != e.s.ID && s.Agent == e.s.Agent {
			if other, err := Open(e.tx, s.ID); e.found(err) {
				owner = other
			}
		}
	}
	return owner
}

// handOver gives the run to another session. This one stops, and is removed if it was made only for that terminal to start in.
func (e *Edit) handOver(to *Edit) {
	const why = "A terminal has opened the conversation meanwhile. Send it again."
	if to.giveUpRetry(); to.s.Waiting != nil {
		to.life.dropWaiting(why)
	}
	if !to.run.Ended { // it has yet to start
		to.life.vacate(why)
		to.tx.SaveRun(to.run)
	}
	was, run := e.s.Session, e.run
	unused := was.AgentSession == "" && !e.prompts.everHad()

	e.log(notice(api.LevelInfo, "terminal_left", "The terminal has gone on in session "+to.s.ID+", whose conversation it has resumed."))
	e.life.vacate("The terminal has gone to another session's conversation.")
	run.Ended = false
	e.tx.SaveRun(run)
	e.run = &store.Run{ID: ids.New(), Session: e.s.ID, Host: e.s.Host, Ended: true}
	e.tx.AddRun(e.run)
	e.s.Run = e.run.ID
	if unused {
		e.member.leave("Its terminal has gone to another session.")
	}
	e.Save()
	if unused {
		e.tx.RemoveSession(e.s.ID)
	}

	run.Session, to.run = to.s.ID, run
	to.takeTerminal(was)
	to.s.Steered = to.s.Steered || e.s.Steered
	to.confineAsTerminal(was.Confinement, to.s.Lasting())
	if unused && was.Mesh != nil && to.s.Mesh == nil {
		if err := to.member.join(*was.Mesh); !errors.As(err, new(*api.Problem)) {
			e.tx.Fail(err)
		}
	}
	to.mail.scheduleDelivery()
}

// takeTerminal makes the session what the terminal was in the one that it has left.
func (e *Edit) takeTerminal(was api.Session) {
	s := e.s
	s.Run, s.Terminal, s.Capabilities, s.Settings = e.run.ID, was.Terminal, was.Capabilities, was.Settings
	s.Branch, s.Background = was.Branch, was.Background
	if s.Cwd != was.Cwd {
		s.Cwd, s.Worktree, s.WorktreeOf = was.Cwd, was.Worktree, was.WorktreeOf
		s.WorktreeBase, s.WorktreeBranch = was.WorktreeBase, was.WorktreeBranch
	}
	s.Stopped, s.Archived, s.Member.Shut = false, false, false
	if s.HeldPrompts == 0 {
		s.Failure = nil
	}
	e.log(notice(api.LevelInfo, "terminal_entered", "The conversation goes on in a terminal."))
	e.move(was.State, api.Cause{Kind: "process", Event: "process_started"})
}
