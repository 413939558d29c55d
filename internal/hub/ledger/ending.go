package ledger

import (
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/store"
)

// end closes the run and settles all that waited on it. What the agent never
// got is kept for a later run; what it may have acted on is never sent again.
func (life lifecycle) end(end agent.End) {
	life.conclude() // the turn may have finished in the same batch
	s, run := life.s, life.run
	s.Parked, s.Stays, s.Confinement, s.Kept = false, "", s.Lasting(), nil
	if end.Parked && !run.Stopping {
		life.unpark()
		return
	}
	unchecked := slices.ContainsFunc(s.Jobs, func(job *store.Job) bool { return job.By == "" }) // the host has lost the run
	life.jobs().cutOff(end)
	if run.OnlyJob {
		life.endJobRun(end)
		return
	}
	// Whoever stops a session or quits its terminal means to end its background work. reins down does not.
	meant := end.Failure == nil && (run.Stopping || s.Terminal != nil)
	if end.Failure == nil && !meant {
		life.restHost()
	}
	backgroundLost := !meant && (s.BackgroundTasks > 0 || s.Winding && !run.Again)
	midTurn := s.State == api.StateWorking || backgroundLost || unchecked || end.Failure != nil && !run.Ready
	life.noteUnapproved(end)
	life.asks.closeAll(end)

	var next, held []*store.Prompt
	for _, p := range life.prompts.inLine() {
		switch life.prompts.fate(p, end) {
		case staysHeld:
		case startsNextRun:
			next = append(next, p)
		case becomesHeld:
			held, midTurn = append(held, p), true
		case fails:
			why := "The run ended before the agent read it."
			if end.Failure != nil && run.Ready && handedOver(p, end) {
				why = "The run ended before the agent confirmed it. It may have read it."
			}
			life.prompts.Settle(p, api.PromptFailed, why)
			midTurn = true
		}
	}
	if s.Pending != nil {
		life.settings.Settle(agent.SettingsChange{Settings: *s.Pending}) // the next run starts with them
	}
	life.mail.returnLeases("Its run ended before a receipt.")

	if backgroundLost {
		life.log(notice(api.LevelWarning, noticeBackgroundLost, "Work in the background has ended with the run."))
	}
	s.Background = nil
	s.BackgroundTasks, s.Winding, s.Worked, s.Stopped = 0, false, false, end.Failure == nil
	switch {
	case end.Failure != nil && midTurn:
		life.fail(end.Failure)
	case end.Failure != nil:
		life.log(notice(api.LevelWarning, end.Failure.Code, end.Failure.Message))
	case midTurn:
		s.Failure = &api.Failure{
			Code:    agent.CodeStoppedMidTurn,
			Message: "The session was stopped in the middle of a turn. " + agent.ResumeAdvice,
		}
		life.willRetry()
	}
	if end.Failure != nil && end.Failure.Code == agent.CodeConversationMissing {
		s.AgentSession, s.CopyOf = "", ""
	}
	s.ModeAskers, s.Terminal = nil, nil
	life.prompts.Hold(held)
	life.move(api.StateEnded, end.Cause)
	run.Ended = true

	life.goOn(run.Again || run.ResumedAt > end.Taken && !run.Stopping, next)
}

// noteUnapproved remembers the calls that cannot have run, as no answer has let them. At a terminal one may have, unseen.
func (life lifecycle) noteUnapproved(end agent.End) {
	if life.s.Unapproved = nil; end.Failure != nil && end.Failure.Code == agent.CodeHostLostRun { // an answer may have been lost with it
		return
	}
	for _, ask := range life.asks.inState(api.AskOpen) {
		if life.s.Terminal == nil && ask.Tool != nil && ask.Tool.ID != "" && len(life.s.Unapproved) < maxNamedCalls {
			life.s.Unapproved = append(life.s.Unapproved, text.Head(ask.Tool.ID, maxFactBytes))
		}
	}
}

// endJobRun leaves the session as it was before a run that had no agent.
func (life lifecycle) endJobRun(end agent.End) {
	life.asks.closeAll(end)
	if pending := life.s.Pending; pending != nil {
		life.settings.Settle(agent.SettingsChange{Settings: *pending})
	}
	life.run.Ended = true
	life.goOn(life.run.Again, slices.DeleteFunc(life.prompts.inLine(), func(p *store.Prompt) bool { return p.Held }))
}

// goOn starts the next run, if a resume, prompts or a job have waited for this one to end.
func (life lifecycle) goOn(resumed bool, next []*store.Prompt) {
	// A run that is saved as ended stays so, and a terminal's may be about to go on in another session.
	if !resumed && len(next) == 0 && len(life.s.Jobs) == 0 {
		return
	}
	life.tx.SaveRun(life.run)
	if resumed {
		life.tx.Fail(life.resume(life.startOrWait))
	} else if len(next) > 0 {
		life.startOrWait()
	}
	life.dispatchAll()
	for _, p := range next {
		life.prompts.sendWithHeld(p, life.prompts.TextOf(p))
	}
}

// fate is what becomes of a queued prompt when its session's run ends.
type fate int

const (
	fails fate = iota
	staysHeld
	becomesHeld
	startsNextRun
)

func (q promptQueue) fate(p *store.Prompt, end agent.End) fate {
	arrived := p.Command <= end.Taken
	switch {
	case p.Held:
		return staysHeld
	case p.Command == 0: // it was sent after a stop
		return startsNextRun
	case q.run.Stopping, p.Cancelled:
		return fails
	case handedOver(p, end): // the agent may have read it
		return fails
	case !arrived && q.run.Ready: // it was sent to a run that was gone already
		return startsNextRun
	case q.run.Ready, p.WasHeld, end.Failure == nil, end.Failure.Code == agent.CodeKeeperLost, q.failedInSetup():
		return becomesHeld
	default: // the start was refused, and whoever has just sent the prompt is told why
		return fails
	}
}

func handedOver(p *store.Prompt, end agent.End) bool {
	return p.Command != 0 && p.Command <= end.Taken && !slices.Contains(end.Unread, p.ID)
}

// failedInSetup reports whether the run's start got as far as its worktree's set-up. A resume runs that again.
func (q promptQueue) failedInSetup() bool {
	job := q.s.Job
	return job != nil && job.Kind == api.JobSetup && job.State == api.JobFailed
}
