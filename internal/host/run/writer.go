package run

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/proc"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/host/launch"
)

// A conversation has one writer. An agent holds it in memory, so one that has missed a turn would branch
// off and lose that turn. An idle agent therefore makes way for a terminal, and is replaced after anyone else.

// MakeWayTime is how long a terminal waits for another run to say whether it makes way.
const MakeWayTime = 5 * time.Second

// Writers finds out who on a host writes to a conversation.
type Writers struct{ Runs *Registry }

// InUse refuses to resume what another process has open, as both would write to one transcript.
// The process own, and any that it has started, is no other.
func (ws Writers) InUse(p agent.Program, machine gate.Gate, conversation string, own proc.ID, advice string) *api.Failure {
	if p.Transcripts == nil {
		return nil
	}
	for _, holder := range p.Transcripts.Holders(machine, conversation) {
		barred := func(r *Run) bool { return r.Standing().Barred == holder.PID }
		if !descends(holder, own) && !slices.ContainsFunc(ws.Runs.All(), barred) {
			return &api.Failure{Code: agent.CodeConversationInUse, Message: fmt.Sprintf(
				"Another %s (pid %d) has this conversation open on %s. %s", p.Capabilities.Title, holder.PID, ws.Runs.env.HostName, advice)}
		}
	}
	for _, r := range ws.Runs.Unended() { // no list outside its sandbox has such an agent
		if s := r.Standing(); s.Sandboxed && s.Conversation == conversation && r.TerminalProcess.Running() {
			return &api.Failure{Code: agent.CodeConversationInUse, Message: fmt.Sprintf(
				"The terminal of session %s has this conversation open on %s. %s", s.Session, ws.Runs.env.HostName, advice)}
		}
	}
	return nil
}

// InUseElsewhere is [Writers.InUse] for a terminal, which passes over this host's own runs: [Writers.MakeWay] deals with those.
func (ws Writers) InUseElsewhere(p agent.Program, machine gate.Gate, conversation string) *api.Failure {
	if slices.ContainsFunc(ws.Runs.Unended(), func(r *Run) bool { return r.Standing().Conversation == conversation }) {
		return nil
	}
	return ws.InUse(p, machine, conversation, proc.ID{}, "Quit it first.")
}

// MakeWay ends the idle runs that have a conversation, but for self. It returns those that are on their way out, or one that is not.
func (ws Writers) MakeWay(ctx context.Context, conversation string, self *Run) (leaving []*Run, holder *Run) {
	ctx, cancel := context.WithTimeout(ctx, MakeWayTime)
	defer cancel()
	for _, other := range ws.Runs.All() {
		if other == self || other.Standing().Conversation != conversation || other.Disowned() {
			continue
		}
		var busy bool
		if other.Terminal() != nil {
			busy = other.TerminalProcess.Running() && !other.HasEnded()
		} else if _, err := other.Do(ctx, func(w *Worker) { busy = w.parking.makeWay() }); err != nil {
			return nil, other
		}
		if busy {
			return nil, other
		}
		leaving = append(leaving, other)
	}
	return leaving, nil
}

// soleWriter lets a turn begin only if no other process has the conversation open or has written to it.
// Otherwise it has the agent replaced: the next run refuses the prompt, or catches up.
type soleWriter struct {
	conversation *Conversation
	keeper       launch.Keeper
	step         *Step
	agent        *Agent
	turns        *Turns
	parking      *parking
}

// MayStart implements [TurnGuard].
func (g soleWriter) MayStart() bool {
	c := g.conversation
	if c.Reader() == nil || c.Conversation == "" || g.agent.Busy() {
		return true
	}
	inUse := c.inUse(c.Conversation, g.keeper.Agent()) // without an agent, the run is about to end
	// An agent that has only just started has read all that there is.
	if inUse == nil && (!g.step.WasReady || !c.Reader().HasOtherTurns(c.Conversation, c.path(c.Conversation), c.Tip)) {
		c.Reader().WarnOfSplit(&g.step.Output)
		return true
	}
	if g.parking.replace() {
		return false
	}
	why := "The conversation has gone on elsewhere, and this agent would not know of it. " +
		"It has work in the background: end that with `reins stop`, and send the prompt again."
	if inUse != nil {
		why = inUse.Message
	}
	g.turns.refuseNext(agent.CodeConversationInUse, why)
	return false
}
