package run

import (
	"fmt"
	"slices"
	"time"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/host/launch"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/mesh"
	wire "github.com/reins/reins/wire/link"
)

// pressedTime is how often an agent that is in the way of other work is looked at again.
const pressedTime = 3 * time.Second

type parkingState struct {
	Pressed bool   `json:"pressed,omitempty"` // the hub has asked for it, since the last turn
	Stays   string `json:"stays,omitempty"`   // why not, as the hub was last told
}

// parking ends an idle agent and keeps its run.
//
// A parked run has no process, but keeps its lane and its folder. It acts on
// no command: the first that needs an agent ends it, and the hub gives all that it did not
// take to a new run. So a command that races with the parking goes the way of any other.
type parking struct {
	*parkingState
	run          *Run
	life         *Lifecycle
	step         *Step
	agent        *Agent
	turns        *Turns
	conversation *Conversation
	background   *backgroundState

	allowed bool      // the host holds the agent, and the hub can start another
	due     time.Time // zero unless it is idle
}

// idle reports whether nothing is under way, or waits, that the end of the process would lose.
func (p *parking) idle() bool {
	return p.allowed && !p.life.IsEnding() && p.step.Abort == nil && p.agent.idle() && p.turns.nothingWaits()
}

// parkIfDue makes the next commit stop an agent that has been idle for long enough.
func (p *parking) parkIfDue(unread bool) {
	s, env := p.step, p.run.runs.env
	if p.Pressed && p.agent.ready() && p.agent.Busy() {
		*p.parkingState = parkingState{}
	}
	switch {
	case p.Pressed && p.life.Phase() == Live:
		p.parkOrSayWhyNot(unread)
	case env.ParkAfter == 0 || !p.idle():
		p.due = time.Time{}
	case p.due.IsZero() || unread || s.synced || len(s.Reports) > 0:
		p.due = s.Now.Add(env.ParkAfter)
	case !s.Now.Before(p.due):
		p.due = s.Now.Add(env.ParkAfter)
		if why := p.mustStay(); why != "" {
			env.Log.Debug("an idle agent is not parked", "session", p.run.Standing().Session, "cause", why)
		} else {
			p.park()
		}
	}
}

// press takes the hub's request.
func (p *parking) press() { p.Pressed, p.due = true, time.Time{} }

func (p *parking) parkOrSayWhyNot(unread bool) {
	if unread || p.step.Now.Before(p.due) {
		return
	}
	p.due = p.step.Now.Add(pressedTime)
	why := "it has work of its own under way, or could not resume its conversation"
	if p.idle() {
		if why = p.mustStay(); why == "" && p.park() {
			return
		}
	}
	if why != p.Stays {
		p.Stays = why
		p.step.Report(agent.Report{Stays: why})
	}
}

// mustStay names what only the machine can show to be in the way, if anything is.
func (p *parking) mustStay() string {
	if p.hasProcessesLeft() {
		return "it has left a process running"
	}
	switch scheduled, err := p.conversation.scheduled(); {
	case err != nil:
		return fmt.Sprint("its conversation could not be resumed: ", err)
	case scheduled:
		return "it has scheduled work for itself"
	}
	return ""
}

// hasProcessesLeft reports whether commands that the driver knows nothing of would end with the agent.
func (p *parking) hasProcessesLeft() bool {
	return p.background.Summary.Commands > 0 || p.run.Keeper.HasStrays()
}

func (p *parking) park() bool {
	if p.life.Phase() != Live || launch.MarkParked(p.run.Dir) != nil {
		return false
	}
	p.step.Sync()
	return p.life.enter(Parking)
}

// replace parks the agent and wants another at once. It reports false if that would lose the agent's work.
func (p *parking) replace() bool {
	if !p.agent.idle() || p.hasProcessesLeft() || !p.park() {
		return false
	}
	p.life.Wanted = true
	return true
}

// makeWay ends the run for a terminal that has opened its conversation, unless that would lose something.
func (p *parking) makeWay() (busy bool) {
	switch phase := p.life.Phase(); {
	case phase == Parking || phase == Parked:
		launch.StopParked(p.run.Dir)
	case p.life.IsEnding():
	case p.idle() && !p.hasProcessesLeft():
		p.step.Sync()
		p.life.End(nil)
	default:
		return true
	}
	return false
}

// needsAgent reports whether a parked run must end for a command.
func needsAgent(command wire.Payload) bool {
	if _, ok := command.(*link.Park); ok {
		return false
	}
	mail, ok := command.(*link.Mail)
	return !ok || slices.ContainsFunc(mail.Letters, func(l mesh.Letter) bool { return l.Wakes })
}
