// Package acp drives any agent that speaks version 1 of the Agent Client Protocol.
//
// Updates are logged in the order of the wire, and history that a load replays
// is not logged again. Every request for permission goes through the gate, and a
// yes covers that call alone. The protocol cannot make an agent ask, so the gate is partial.
package acp

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// Protocol names this driver in a host's checkpoints.
const Protocol = "acp"

const stateVersion = 1

// state is the checkpoint. The parts are embedded to keep its JSON flat, and a later driver must read what an earlier one wrote.
type state struct {
	Version int `json:"version"`
	rpc.Core

	peer
	stream
	settings
	turns
	usage
	calls
	handshake
}

// Driver is the state of one agent process. It gives each line and command to the parts that it concerns.
// No part knows the driver, and each knows only parts that are listed before it. It is not safe for concurrent use.
type Driver struct {
	state *state

	core      *rpc.Core
	peer      *peer
	stream    *stream
	settings  *settings
	turns     *turns
	usage     *usage
	calls     *calls
	handshake *handshake
}

// newDriver gives each part of s what it works with.
func newDriver(s *state, hooks agent.Hooks) *Driver {
	core, peer := &s.Core, &s.peer
	d := &Driver{
		state: s, core: core, peer: peer, stream: &s.stream, settings: &s.settings,
		turns: &s.turns, usage: &s.usage, calls: &s.calls, handshake: &s.handshake,
	}
	d.settings.settingsDeps = settingsDeps{core, peer}
	d.turns.turnsDeps = turnsDeps{core, peer}
	d.usage.usageDeps = usageDeps{peer, &d.turns.Current.Usage}
	d.calls.callsDeps = callsDeps{core, peer, d.stream, d.turns}
	d.handshake.handshakeDeps = handshakeDeps{core, peer, d.settings, d.usage}
	core.Hooks, core.Reply = hooks, d.calls.reply
	return d
}

// Restore returns the driver of a process that is already running. It writes nothing.
func Restore(checkpoint []byte, hooks agent.Hooks) (agent.Driver, error) {
	s := new(state)
	if err := json.Unmarshal(checkpoint, s); err != nil {
		return nil, fmt.Errorf("restore acp driver: %w", err)
	}
	if s.Version != stateVersion {
		return nil, fmt.Errorf("restore acp driver: checkpoint version %d is from a newer reins", s.Version)
	}
	return newDriver(s, hooks), nil
}

// Checkpoint returns all that [Restore] needs.
func (d *Driver) Checkpoint() ([]byte, error) { return json.Marshal(d.state) }

// Ready reports whether the handshake is over.
func (d *Driver) Ready() bool { return d.core.Ready() }

// Copying reports whether this is a fork that has not been made yet.
func (d *Driver) Copying() bool { return d.handshake.Fork && !d.Ready() }

// Busy reports whether a prompt must wait, for a turn or for a change of settings.
func (d *Driver) Busy() bool { return d.core.Working() || len(d.settings.Changes) > 0 }

// Idle reports whether nothing is under way, and the agent can resume.
func (d *Driver) Idle() bool {
	stored := d.peer.Resume != "" || d.core.Phase != api.StateReady // it may store a conversation only with its first turn
	return d.core.Settled() && !d.Busy() && len(d.turns.Reasons) == 0 && d.peer.Caps.Can(api.FeatureResume) && stored
}

// Models returns the catalogue from the handshake.
func (d *Driver) Models() ([]api.Model, error) { return d.settings.models(), nil }

// Configure asks for the members of change that are set.
func (d *Driver) Configure(change api.Settings, out *agent.Output) { d.settings.change(change, out) }

// Prompt starts a turn.
func (d *Driver) Prompt(p agent.Prompt, out *agent.Output) {
	if d.peer.checkCoverage(d.core.Restrictions, out) { // the policy may have changed
		d.turns.start(p, out)
	}
}

// Answer writes the one answer to an ask, and reports false if none is wanted any more.
func (d *Driver) Answer(ref string, answer api.Answer, out *agent.Output) bool {
	return d.core.Permit(ref, answer, out)
}

// Deferred reports whether tool calls wait, unjudged, because the run was paused.
func (d *Driver) Deferred() bool { return d.core.Deferred() }

// Proceed lets them go on to the gate.
func (d *Driver) Proceed(out *agent.Output) { d.core.Proceed(out) }

// Cancel interrupts the turn, if there is one.
func (d *Driver) Cancel(out *agent.Output) {
	if d.core.Working() {
		d.turns.cancel(out)
		d.calls.dismissAll(out)
	}
}

// Halt refuses the calls that are deferred, and interrupts the turn.
func (d *Driver) Halt(_ string, out *agent.Output) {
	d.Cancel(out)
	d.calls.dismissAll(out)
}

// Due returns when [Driver.Tick] next has work, or the zero time.
func (d *Driver) Due() time.Time {
	if len(d.calls.Early) > 0 { // there are none while a turn is being cancelled
		return d.calls.Early[0].Until
	}
	return d.turns.Current.CancelAt
}

// Tick lets time pass.
func (d *Driver) Tick(out *agent.Output) {
	d.calls.judgeEarly(out, func(r request) bool { return !out.Now.Before(r.Until) })
	d.turns.tick(out)
}

// Gone takes the end of the process, and keeps what it was saying.
func (d *Driver) Gone(out *agent.Output) {
	d.stream.flush(out)
	d.usage.logTurn(out)
}
