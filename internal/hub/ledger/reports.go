package ledger

import (
	"cmp"
	"errors"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link/protocol9"
)

const lastMessageLength = 300

// apply takes one report of the session's current run.
func (e *edit) apply(r agent.Report) {
	account(e.tx, e.run, r)
	switch {
	case r.Event != nil:
		e.event(*r.Event)
	case r.Prompt != nil:
		p, err := e.tx.Prompt(r.Prompt.ID)
		if e.found(err) && p.Session == e.s.ID && p.State == api.PromptQueued && r.Prompt.State != api.PromptQueued {
			if e.settlePrompt(p, r.Prompt.State, r.Prompt.Reason); e.run.Plain != nil {
				e.tx.AckCommands(e.run, p.Command) // a plain host acknowledges nothing
			}
		}
	case r.Ask != nil:
		ask, err := e.tx.Ask(askID(e.run.ID, r.Ask.Ref))
		switch {
		case !e.found(err) || r.Ask.State == api.AskOpen || r.Ask.State == api.AskAnswered:
		case e.run.Plain != nil && (ask.State == api.AskOpen || ask.Command == uncollected): // its call is over, and had no answer of ours
			e.closeAsk(ask, api.AskWithdrawn, protocol9.GaveUp)
		default:
			e.closeAsk(ask, r.Ask.State, r.Ask.Outcome)
		}
	case r.Settings != nil:
		e.settle(*r.Settings)
	case r.Facts != nil && r.Facts.Parked:
		e.park()
	case r.Facts != nil:
		e.s.AgentSession = cmp.Or(r.Facts.Conversation, e.s.AgentSession)
		e.s.ActiveModel = cmp.Or(r.Facts.Model, e.s.ActiveModel)
		e.s.BackgroundTasks, e.s.Winding = r.Facts.Background, r.Facts.Winding || e.run.Again
	case r.Capabilities != nil:
		e.s.Capabilities = r.Capabilities
	case r.Mailed != nil:
		e.mailed(*r.Mailed)
	case r.Moved != nil:
		if s := e.s; s.Cwd != r.Moved.Where.Cwd {
			s.Cwd, s.Worktree, s.WorktreeOf = r.Moved.Where.Cwd, r.Moved.Key, r.Moved.Of
		}
		e.s.Branch = r.Moved.Where.Branch
	case r.Recalled != nil:
		e.recalled(*r.Recalled)
	case r.Unrecalled != "":
		e.unrecalled(r.Unrecalled)
	case r.Tip != "":
		e.s.Import.Tip = text.Head(r.Tip, maxFactBytes)
	case r.Found != nil:
		e.s.Terminal = &r.Found.Terminal
	case r.Failure != nil:
		e.fail(r.Failure)
		e.holdForPlainHost()
	case r.Held != nil:
		e.takeBack(*r.Held)
	case r.Spent != nil:
		e.spend(r.Spent)
	case r.End != nil:
		e.end(*r.End)
	}
}

// changesMoreThanTail reports whether applying r may change what [store.Tx.SaveTail] does not store.
func (e *edit) changesMoreThanTail(r agent.Report) bool {
	ev := r.Event
	if !e.run.Ready || e.s.Parked || r != (agent.Report{Event: ev, Judged: r.Judged}) {
		return true
	}
	return ev != nil && (ev.Kind == api.EventPrompt || ev.Ask != nil || denies(ev) || ev.Transition != nil && ev.Transition.To != e.s.State)
}

func (e *edit) found(err error) bool {
	if !errors.Is(err, store.ErrNotFound) {
		e.tx.Fail(err)
	}
	return err == nil
}

func (e *edit) event(ev api.Event) {
	// Prompts and answers are people's: a host cannot write them into the log in anyone's name.
	if ev.Kind == api.EventPrompt && e.s.Terminal != nil {
		e.typedPrompt(&ev)
	} else if ev.Prompt = nil; ev.Kind == api.EventPrompt || ev.Kind == api.EventAnswer {
		ev.Kind = api.EventRaw
	}
	if ev.Message = nil; ev.Kind == api.EventPeer {
		ev.Kind = api.EventRaw
	}
	if ev.Kind != api.EventAsk {
		ev.Ask = nil
	}
	switch {
	case ev.Kind == api.EventMessage && ev.Parent == "":
		e.s.LastMessage = text.Line(ev.Text, lastMessageLength)
	case denies(&ev):
		e.s.DeniedCalls++
	case ev.Ask != nil:
		if !e.openAsk(&ev) {
			return
		}
	case ev.Transition != nil:
		if !e.transition(ev.Transition) {
			return
		}
	}
	e.log(ev)
}

// transition reports whether t belongs in the log. A change of activity alone
// does not: the tool calls and asks beside it say the same.
func (e *edit) transition(t *api.Transition) bool {
	s := e.s
	e.run.Ready = e.run.Ready || t.To == api.StateReady // a woken session may read so already
	if s.Activity = t.Activity; t.To == s.State || t.To == api.StateEnded {
		return false
	}
	t.From, s.State, s.Interrupting = s.State, t.To, false
	e.run.Ready = true
	switch t.To {
	case api.StateWorking:
		// No turn makes up for prompts that still wait for a person, or that a stop has failed.
		if s.HeldPrompts == 0 && !e.run.Stopping {
			s.Failure = nil
		}
		if s.Concluded {
			s.DeniedCalls = 0
		}
		s.Worked, s.Concluded = true, false
	case api.StateInterrupted:
		s.Worked, s.Concluded = false, s.Failure == nil
	}
	if t.Where != nil {
		s.Cwd, s.Branch = t.Where.Cwd, t.Where.Branch
	}
	return true
}
