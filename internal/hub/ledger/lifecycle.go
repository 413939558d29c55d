package ledger

import (
	"cmp"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/ids"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// lifecycle starts, stops and replaces a session's runs.
type lifecycle struct {
	*rows
	prompts  promptQueue
	asks     askList
	settings settingChanges
	mail     mailbox
}

// startIfRoom starts a run that a person has asked for. If the host has no room, that is refused, unless the session queues.
func (life lifecycle) startIfRoom() {
	host, err := life.tx.Host(life.s.Host)
	if !life.found(err) || life.s.Waiting != nil {
		return
	}
	start, refusal := life.startOrWait, checkOpen(host)
	if !life.s.Queue {
		start = life.startRun
		_, refusal = leastLoaded(life.tx, Placement{Host: host.ID})
	}
	life.tx.Fail(cmp.Or(checkRunnable(life.s), refusal, problem.Of(cannotConfine(host, life.s.Confinement))))
	start()
}

// startRun replaces the run, which has ended, with a new one.
func (life lifecycle) startRun() {
	life.s.Places = nil
	life.grantAllowed()
	life.beginAttempt()
	life.nextRun(false, nil)
	life.s.Failure, life.s.Stopped, life.s.Member.Shut = nil, false, false
	life.mail.scheduleDelivery()
	life.move(api.StateSpawning, api.Cause{Kind: "control", Event: "create_requested"})
}

// nextRun makes a run that has an agent, or with onlyJob, one that has none.
func (life lifecycle) nextRun(woken bool, onlyJob *link.Job) {
	s := life.s
	told, err := life.tx.Instructions(s.ID)
	life.tx.Fail(err)
	life.run = &store.Run{ID: ids.New(), Session: s.ID, Host: s.Host, OnlyJob: onlyJob != nil}
	life.tx.AddRun(life.run)
	start := &link.Start{
		Session: s.ID, Agent: s.Agent, Cwd: s.Cwd, Worktree: s.Worktree, AskTimeoutMS: s.AskTimeoutMS, Under: s.Under,
		Wish:    link.Wish{WorktreeBase: s.WorktreeBase, WorktreeBranch: s.WorktreeBranch},
		Account: life.account(), Member: s.Mesh, Woken: woken, Tip: s.Import.Tip, AutoCheck: autoCheckOf(s), OnlyJob: onlyJob,
		Launch: agent.Launch{
			Settings: s.Settings, SystemPrompt: told.Replace, AppendSystemPrompt: told.Append, Schema: told.Schema,
			Confinement: s.Confinement, Guest: s.Guest, Resume: cmp.Or(s.AgentSession, s.CopyOf), Fork: s.AgentSession == "" && s.CopyOf != "",
		},
	}
	if start.Launch.Fork {
		start.ForkOf = &link.TurnArgs{Session: s.ForkedFrom, Turn: s.CopyAt}
	}
	host, err := life.tx.Host(s.Host)
	life.tx.Fail(err)
	if err != nil {
		return
	}
	if failure := cannotConfine(host, s.Confinement); failure != nil {
		refuseStart(life.tx, life.run.ID, failure)
	} else {
		dialectOfHost(host).Start(life.commanded(), host, start)
	}
	s.Run = life.run.ID
}

func (life lifecycle) cancel(c Caller, reason string) {
	if life.cancelWaiting() {
		life.log(notice(api.LevelInfo, api.CodeQueueCancelled, c.Name()+" took the session out of the queue."))
		return
	}
	if len(life.s.Jobs) > 0 && life.s.State != api.StateWorking {
		life.cancelJobs(c)
		return
	}
	life.giveUpRetry()
	waitsForPerson := !life.busy() || life.s.HeldPrompts > 0 && life.s.State != api.StateWorking // background work may go on beside that
	if life.s.Failure != nil && waitsForPerson && !life.run.Again {
		life.cancelUnfinished(c)
	}
	life.dialect().CancelPrompt(life.commanded())
	if life.busy() {
		life.tx.Command(life.run, &wire.SessionCancel{})
		life.s.Interrupting, life.s.Worked = life.s.State == api.StateWorking, false
		life.log(notice(api.LevelInfo, noticeCancelRequested, strings.TrimSpace(c.Name()+" cancelled the turn. "+text.Line(reason, 500))))
	}
}

func (life lifecycle) stop() {
	if life.giveUpRetry(); life.cancelWaiting() || life.run.Ended {
		return
	}
	if !life.dialect().Abilities().EndsRuns { // all that can be done is to leave it idle
		if life.busy() {
			life.tx.Command(life.run, &wire.SessionCancel{})
		}
		return
	}
	if !life.run.Stopping {
		life.tx.Command(life.run, &link.Stop{})
	}
	life.run.Stopping, life.run.Again = true, false
	life.jobs().dropUnsent()
	for _, ask := range life.asks.inState(api.AskOpen) {
		life.asks.close(ask, api.AskWithdrawn, "The session was stopped.")
	}
	for _, p := range life.prompts.Queued() {
		if p.Command == 0 {
			life.prompts.Settle(p, api.PromptFailed, "The session was stopped before the agent read it.")
			life.s.Failure = cmp.Or(life.s.Failure, &api.Failure{
				Code:    agent.CodeStoppedMidTurn,
				Message: "The session was stopped before its last prompt reached the agent. Send that again.",
			})
		}
	}
}

func (life lifecycle) cutOff(failure *api.Failure) {
	s, run, why := life.s, life.run, failure.Message
	for _, ask := range life.asks.inState(api.AskOpen) {
		life.asks.close(ask, api.AskWithdrawn, why)
	}
	waiting := life.prompts.Queued()
	for _, p := range waiting {
		life.prompts.Settle(p, api.PromptFailed, why)
	}
	run.Stopping, run.Again = true, false
	life.end(agent.End{Taken: run.Commands, Failure: failure, Cause: api.Cause{Kind: "control", Event: "stop_requested", Detail: failure.Code}})
	if len(waiting) > 0 {
		s.Failure = cmp.Or(s.Failure, failure)
	}
}

// vacate ends the session's run at the hub, and starts no other.
func (life lifecycle) vacate(why string) {
	for _, p := range life.prompts.Queued() {
		if !p.Held {
			life.prompts.Settle(p, api.PromptFailed, why)
		}
	}
	life.run.Again, life.run.ResumedAt = false, 0
	life.end(agent.End{Cause: api.Cause{Kind: "control", Event: "stop_requested"}, Taken: life.run.Commands})
}
