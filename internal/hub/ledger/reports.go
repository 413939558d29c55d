package ledger

import (
	"cmp"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

const lastMessageLength = 300

// reportReader turns what a host reports of a run into changes of its session.
type reportReader struct {
	*rows
	prompts  promptQueue
	asks     askList
	settings settingChanges
	mail     mailbox
	life     lifecycle
}

// apply takes one report of the session's current run.
func (rr reportReader) apply(r agent.Report) {
	recordLasting(rr.tx, rr.run, r)
	if r.Sandboxed || r.Found != nil && r.Found.Sandboxed {
		rr.noteSandboxed()
	}
	switch {
	case r.Event != nil:
		rr.event(*r.Event)
	case r.Prompt != nil:
		p, err := rr.tx.Prompt(r.Prompt.ID)
		if rr.found(err) && p.Session == rr.s.ID && p.State == api.PromptQueued && r.Prompt.State != api.PromptQueued {
			rr.prompts.Settle(p, r.Prompt.State, r.Prompt.Reason)
			rr.dialect().PromptSettled(rr.commanded(), p)
		}
	case r.Ask != nil:
		ask, err := rr.tx.Ask(AskID(rr.run.ID, r.Ask.Ref))
		if rr.found(err) && r.Ask.State != api.AskOpen && r.Ask.State != api.AskAnswered {
			outcome := rr.dialect().AskOutcome(ask, *r.Ask)
			rr.asks.close(ask, outcome.State, outcome.Outcome)
		}
	case r.Settings != nil:
		rr.settings.Settle(*r.Settings)
	case r.Facts != nil && r.Facts.Parked:
		rr.life.park()
	case r.Facts != nil:
		rr.s.AgentSession = cmp.Or(r.Facts.Conversation, rr.s.AgentSession)
		rr.s.ActiveModel = cmp.Or(r.Facts.Model, rr.s.ActiveModel)
		rr.s.BackgroundTasks, rr.s.Winding = r.Facts.Background, r.Facts.Winding || rr.run.Again
	case r.Background != nil && rr.s.Parked: // the host saw them as they ended, and no later report would take that back
	case r.Background != nil:
		rr.s.Background = backgroundOf(*r.Background)
	case r.Capabilities != nil:
		rr.s.Capabilities = r.Capabilities
	case r.Mailed != nil:
		rr.mail.settle(*r.Mailed)
	case r.Moved != nil:
		if s := rr.s; s.Cwd != r.Moved.Where.Cwd {
			if s.Worktree != r.Moved.Key {
				s.WorktreeBase, s.WorktreeBranch = "", ""
			}
			s.Cwd, s.Worktree, s.WorktreeOf = r.Moved.Where.Cwd, r.Moved.Key, r.Moved.Of
		}
		rr.s.Branch = r.Moved.Where.Branch
	case r.Recalled != nil:
		rr.recalled(*r.Recalled)
	case r.Unrecalled != "":
		rr.unrecalled(r.Unrecalled)
	case r.Tip != "":
		rr.s.Import.Tip = text.Head(r.Tip, maxFactBytes)
	case r.Found != nil:
		rr.s.Terminal = &r.Found.Terminal
	case r.Failure != nil:
		rr.fail(r.Failure)
		rr.dialect().TurnFailed(rr.commanded())
	case r.Held != nil:
		rr.prompts.takeBack(*r.Held)
	case r.Repair != "":
		rr.life.repair(r.Repair)
	case r.CheckAllowed != "":
		rr.s.CheckAllowed = text.Head(r.CheckAllowed, api.MaxCheckCommandBytes)
	case r.Stays != "":
		rr.s.Stays = printable(r.Stays, 300)
	case r.WorkedMS > 0:
		rr.s.WorkedMS = r.WorkedMS
	case r.Spent != nil:
		rr.spend(r.Spent)
	case r.End != nil:
		rr.life.end(*r.End)
	}
}

// changesMoreThanTail reports whether applying r may change what [store.Tx.SaveTail] does not store.
func (rr reportReader) changesMoreThanTail(r agent.Report) bool {
	ev := r.Event
	if !rr.run.Ready || rr.s.Parked || r != (agent.Report{Event: ev, Judged: r.Judged}) {
		return true
	}
	return ev != nil && (ev.Kind == api.EventPrompt || ev.Ask != nil || ev.Job != nil || denies(ev) || ev.Transition != nil && ev.Transition.To != rr.s.State)
}

func (rr reportReader) event(ev api.Event) {
	// Prompts and answers are people's: a host cannot write them into the log in anyone's name.
	if ev.Kind == api.EventPrompt && rr.s.Terminal != nil {
		rr.typedPrompt(&ev)
	} else {
		ev.Prompt = nil
		if ev.Kind == api.EventPrompt || ev.Kind == api.EventAnswer {
			ev.Kind = api.EventRaw
		}
	}
	ev.Message = nil
	if ev.Kind == api.EventPeer {
		ev.Kind = api.EventRaw
	}
	if ev.Kind != api.EventAsk {
		ev.Ask = nil
	}
	switch {
	case ev.Job != nil:
		rr.jobs().take(*ev.Job)
		return
	case ev.Kind == api.EventMessage && ev.Parent == "":
		rr.s.LastMessage = text.Line(ev.Text, lastMessageLength)
	case denies(&ev):
		rr.s.DeniedCalls++
	case ev.Ask != nil:
		if !rr.asks.open(&ev) {
			return
		}
	case ev.Transition != nil:
		if !rr.transition(ev.Transition) {
			return
		}
	}
	rr.log(ev)
}

// transition reports whether t belongs in the log. A change of activity alone
// does not: the tool calls and asks beside it say the same.
func (rr reportReader) transition(t *api.Transition) bool {
	s := rr.s
	rr.run.Ready = rr.run.Ready || t.To == api.StateReady // a woken session may read so already
	s.Activity = t.Activity
	if t.To == s.State || t.To == api.StateEnded {
		return false
	}
	t.From, s.State, s.Interrupting = s.State, t.To, false
	rr.run.Ready = true
	switch t.To {
	case api.StateWorking:
		// No turn makes up for prompts that still wait for a person, or that a stop has failed.
		if s.HeldPrompts == 0 && !rr.run.Stopping {
			s.Failure = nil
		}
		if s.Concluded {
			s.DeniedCalls = 0
		}
		s.Worked, s.Concluded, s.Stays, rr.run.AskedToPark = true, false, "", false
		s.CheckOwed = false // this turn has its own
		rr.doubtCheck()
	case api.StateInterrupted:
		s.Worked, s.Concluded = false, s.Failure == nil
	}
	if t.Where != nil {
		s.Cwd, s.Branch = t.Where.Cwd, t.Where.Branch
	}
	return true
}
