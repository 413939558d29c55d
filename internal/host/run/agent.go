package run

import (
	"github.com/reins/reins/internal/agent"
)

// Agent is a run's driver, of either kind. It has none before the agent has started, nor after it has been parked.
type Agent struct {
	agent.Controls
	// Piped is the same driver, unless the agent is in a terminal whose hooks the host follows.
	Piped agent.Driver
}

// SetPiped takes the driver of an agent whose pipes a keeper holds.
func (a *Agent) SetPiped(d agent.Driver) { a.Controls, a.Piped = d, d }

func (a *Agent) started() bool { return a.Controls != nil }

// ready is so from the first in a terminal, where there is no handshake.
func (a *Agent) ready() bool { return a.started() && (a.Piped == nil || a.Piped.Ready()) }

// idle is never so in a terminal, whose person may be typing.
func (a *Agent) idle() bool { return a.Piped != nil && a.Piped.Idle() }

// deferred reports whether tool calls wait for the budget. In a terminal they cannot.
func (a *Agent) deferred() bool { return a.Piped != nil && a.Piped.Deferred() }

// hushing reports whether a stop waits for the reply that it has interrupted.
func (a *Agent) hushing() bool {
	husher, ok := a.Controls.(agent.Husher)
	return ok && husher.Hushing()
}

// prepareToStop reports whether the agent needs time first, to store a reply or a fork.
func (a *Agent) prepareToStop(out *agent.Output) (wait bool) {
	if husher, ok := a.Controls.(agent.Husher); ok {
		husher.Hush(out)
	}
	return a.Piped != nil && a.Piped.Copying() || a.hushing()
}
