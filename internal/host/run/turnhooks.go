package run

import (
	"slices"

	"github.com/reins/reins/api"
)

// TurnGuard is a feature that has a say before the agent is given work.
type TurnGuard interface {
	// MayStart is asked before each prompt is handed over, also one that steers, and before peers' messages wake the
	// agent. With false they wait, and it is asked again in the next step. It may add reports, and may fail the prompt.
	MayStart() bool
}

// TurnWatcher is a feature that acts when a turn is over.
type TurnWatcher interface {
	// TurnEnded is called in the step in which a turn ends, before any further prompt is handed over, so what it changes is
	// committed with that end. Failure is nil unless the turn has failed. It is called again if the step fails after that.
	TurnEnded(failure *api.Failure)
}

// turnHooks is where features attach to the start and the end of a turn. They are asked in the order of their adding.
type turnHooks struct {
	guards   []TurnGuard
	watchers []TurnWatcher
}

// Guard adds a guard.
func (h *turnHooks) Guard(g TurnGuard) { h.guards = append(h.guards, g) }

// Watch adds a watcher.
func (h *turnHooks) Watch(w TurnWatcher) { h.watchers = append(h.watchers, w) }

func (h *turnHooks) mayStart() bool {
	return !slices.ContainsFunc(h.guards, func(g TurnGuard) bool { return !g.MayStart() })
}

// turnEnd is what a step says of the end of a turn.
type turnEnd struct {
	ended   bool
	failure *api.Failure // the first
}

// tell passes on what the watchers have yet to hear of a step.
func (h *turnHooks) tell(s *Step) {
	var end turnEnd
	for _, report := range s.Reports {
		if ev := report.Event; ev != nil && ev.Transition != nil && ev.Transition.From == api.StateWorking {
			end.ended = end.ended || ev.Transition.To != api.StateWorking
		} else if report.Failure != nil {
			end = turnEnd{true, report.Failure}
			break
		}
	}
	if !end.ended || s.told.failure != nil || end == s.told {
		return
	}
	s.told = end
	for _, w := range h.watchers {
		w.TurnEnded(end.failure)
	}
	h.tell(s) // a watcher may have failed the turn
}
