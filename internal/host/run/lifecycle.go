package run

import (
	"slices"

	"github.com/reins/reins/api"
)

// Phase is where a run stands between its start and its end.
type Phase string

// The phases.
const (
	Live     Phase = "live"     // the agent starts, works or waits
	Stopping Phase = "stopping" // a stop waits for the agent to store a fork or a reply
	Ending   Phase = "ending"   // the agent is to be ended, and is sent nothing more
	Dying    Phase = "dying"    // the journal has been read up to where its keeper began to end it
	Parking  Phase = "parking"  // the agent is being ended, but the run is to stay
	Parked   Phase = "parked"   // the agent has gone, and the run waits for a command that needs one
	Ended    Phase = "ended"    // the end is in the outbox
)

// transitions has the phases that may follow each. A run stays where it is if asked for any other.
var transitions = map[Phase][]Phase{
	Live:     {Stopping, Ending, Parking},
	Stopping: {Ending},
	Ending:   {Dying, Ended},
	Dying:    {Ended},
	Parking:  {Parked, Ended},
	Parked:   {Ended},
}

// Lifecycle is a run's phase, with what is known of its end.
type Lifecycle struct {
	phaseMarks
	Failure *api.Failure `json:"failure,omitempty"` // why it ends, unless it was asked to stop
	Wanted  bool         `json:"roused,omitempty"`  // a command that was not taken needs an agent
}

// phaseMarks is how a checkpoint stores the phase: each that the run has entered leaves a mark.
type phaseMarks struct {
	MarkStopping bool `json:"stopping,omitempty"`
	MarkEnding   bool `json:"ending,omitempty"`
	MarkDying    bool `json:"dying,omitempty"`
	MarkParking  bool `json:"parking,omitempty"` // never without the mark of ending
	MarkParked   bool `json:"parked,omitempty"`
	MarkEnded    bool `json:"ended,omitempty"`
}

// Phase returns the run's phase.
func (l *Lifecycle) Phase() Phase {
	switch {
	case l.MarkEnded:
		return Ended
	case l.MarkParked:
		return Parked
	case l.MarkParking:
		return Parking
	case l.MarkDying:
		return Dying
	case l.MarkEnding:
		return Ending
	case l.MarkStopping:
		return Stopping
	}
	return Live
}

// enter moves on to a phase, and reports false if that may not follow the present one.
func (l *Lifecycle) enter(next Phase) bool {
	if !slices.Contains(transitions[l.Phase()], next) {
		return false
	}
	switch next {
	case Stopping:
		l.MarkStopping = true
	case Ending:
		l.MarkEnding = true
	case Dying:
		l.MarkDying = true
	case Parking:
		l.MarkEnding, l.MarkParking = true, true
	case Parked:
		l.MarkParked = true
	case Ended:
		l.MarkEnded = true
	}
	return true
}

// End makes the next commit stop the agent. A nil failure means that someone asked for it. The first cause stands.
func (l *Lifecycle) End(failure *api.Failure) {
	if l.enter(Ending) {
		l.Failure = failure
	}
}

// IsEnding reports whether the agent has been given up, or has gone already.
func (l *Lifecycle) IsEnding() bool { return l.Phase() != Live && l.Phase() != Stopping }

// HasProcess reports whether a process of the agent may be left.
func (l *Lifecycle) HasProcess() bool { return l.Phase() != Parked && l.Phase() != Ended }
