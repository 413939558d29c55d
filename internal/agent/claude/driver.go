// Package claude drives Claude Code over its stream-json protocol.
//
// No prompt is sent until Claude has shown that the gate's callback is in
// force, and every tool call is answered only with the gate's verdict or a
// person's. An answer counts as delivered only when Claude echoes it, which it
// does for requests that were still pending.
package claude

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// Name is the agent's name, and its command.
const Name = "claude"

const stateVersion = 1

// state is the checkpoint. The parts are embedded to keep its JSON flat, and a later driver must read what an earlier one wrote.
type state struct {
	Version int `json:"version"`

	folders
	status
	control
	settings
	billing
	guards
	mail
	asks
	calls
	workflows
	gatekeeper
	messages
	turn
	prompts
	handshake
}

func newState(cwd string) *state {
	return &state{
		Version:  stateVersion,
		folders:  folders{Cwd: cwd},
		status:   status{Phase: api.StateSpawning},
		control:  control{Requests: map[string]request{}},
		asks:     asks{Held: map[string]*held{}, Approved: map[string]string{}},
		messages: messages{Streaming: map[string]*block{}},
		prompts:  prompts{Unread: map[string]string{}},
	}
}

// Driver is the state of one Claude Code process. It gives each line and command to the parts that it concerns.
// No part knows the driver, and each knows only parts that are listed before it. It is not safe for concurrent use.
type Driver struct {
	state *state

	folders   *folders
	status    *status
	control   *control
	settings  *settings
	billing   *billing
	guards    *guards
	mail      *mail
	asks      *asks
	calls     *calls
	workflows *workflows
	gate      *gatekeeper
	messages  *messages
	turn      *turn
	prompts   *prompts
	handshake *handshake
}

// newDriver gives each part of s what it works with.
func newDriver(s *state, hooks agent.Hooks) *Driver {
	d := &Driver{
		state: s, folders: &s.folders, status: &s.status, control: &s.control, settings: &s.settings, billing: &s.billing,
		guards: &s.guards, mail: &s.mail, asks: &s.asks, calls: &s.calls, workflows: &s.workflows, gate: &s.gatekeeper,
		messages: &s.messages, turn: &s.turn, prompts: &s.prompts, handshake: &s.handshake,
	}
	d.status.current = d.calls.activity
	d.settings.settingsDeps = settingsDeps{d.control, hooks.ThinkingTokens}
	d.billing.billingDeps = billingDeps{d.control, hooks.Priced}
	d.guards.guardsDeps = guardsDeps{d.control, hooks.Closed}
	d.mail.take = hooks.Mail
	d.asks.asksDeps = asksDeps{hooks, d.folders, d.status, d.settings}
	d.calls.callsDeps = callsDeps{d.folders, d.status, d.guards, d.asks}
	d.workflows.workflowsDeps = workflowsDeps{d.calls, hooks.Transcript}
	d.gate.gatekeeperDeps = gatekeeperDeps{hooks, d.folders, d.guards, d.asks}
	d.messages.messagesDeps = messagesDeps{d.status, d.settings, d.billing, d.calls}
	d.turn.turnDeps = turnDeps{d.status, d.control, d.guards, d.calls, d.workflows, d.messages}
	d.prompts.promptsDeps = promptsDeps{d.gate, d.turn}
	d.handshake.handshakeDeps = handshakeDeps{d.status, d.control, d.settings, d.billing, d.guards}
	d.turn.reported = d.turn.Facts
	return d
}

// Start returns the driver of a new process, and writes the handshake.
func Start(place agent.Place, launch agent.Launch, hooks agent.Hooks, out *agent.Output) agent.Driver {
	d := newDriver(newState(place.Cwd), hooks)
	d.settings.Current = launch.Settings
	d.billing.Resumed = launch.Resume != ""
	d.guards.Imports, d.asks.AskRules = place.Findings.Excluded, place.Findings.AskRules
	d.handshake.start(launch, place.Mesh, out)
	return d
}

// The host finds this by a type assertion, which would fail in silence.
var _ agent.Husher = (*Driver)(nil)

// Restore returns the driver of a process that is already running. It writes
// nothing: a second handshake would cancel the calls that are held.
func Restore(checkpoint []byte, hooks agent.Hooks) (agent.Driver, error) {
	s := new(state)
	if err := json.Unmarshal(checkpoint, s); err != nil {
		return nil, fmt.Errorf("restore claude driver: %w", err)
	}
	if s.Version != stateVersion {
		return nil, fmt.Errorf("restore claude driver: checkpoint version %d is from a newer reins", s.Version)
	}
	return newDriver(s, hooks), nil
}

// Checkpoint returns all that [Restore] needs.
func (d *Driver) Checkpoint() ([]byte, error) { return json.Marshal(d.state) }

// Ready reports whether the handshake is over, so that commands may be given.
func (d *Driver) Ready() bool { return d.status.ready() }

// Copying reports whether this is a fork that would be lost if the process ended now.
func (d *Driver) Copying() bool { return d.handshake.Copying }

// Busy reports whether a turn runs or is about to, so that a queued prompt must wait.
func (d *Driver) Busy() bool { return d.turn.Active || len(d.prompts.Unread) > 0 }

// Idle reports whether nothing is under way. Only the transcript shows whether Claude has stored the conversation.
func (d *Driver) Idle() bool {
	pending := d.turn.Facts.Background + len(d.asks.Held) + len(d.control.Requests) + len(d.gate.Deferred)
	return d.Ready() && !d.Busy() && !d.turn.winding() && pending == 0
}

// Models returns the catalogue that Claude gave in the handshake.
func (d *Driver) Models() ([]api.Model, error) { return d.settings.models() }

// Configure asks Claude to take on the members of change that are set. Each is reported apart.
func (d *Driver) Configure(change api.Settings, out *agent.Output) { d.settings.change(change, out) }

// Prompt hands p to Claude. Unless p steers, the caller waits until the driver
// is not [Driver.Busy]: Claude would merge prompts that wait together.
func (d *Driver) Prompt(p agent.Prompt, out *agent.Output) { d.prompts.send(p, out) }

// Answer writes the answer to an ask, and reports whether it did. It writes at
// most one, and none once Claude has withdrawn the request.
func (d *Driver) Answer(ref string, answer api.Answer, out *agent.Output) bool {
	return d.asks.answer(ref, answer, out)
}

// Allow is [Driver.Answer] with a yes that may replace the call's input. The gate then judges the new one.
func (d *Driver) Allow(ref string, input json.RawMessage, out *agent.Output) bool {
	d.asks.amend(ref, input)
	return d.asks.answer(ref, api.Answer{Decision: api.Allow}, out)
}

// Deferred reports whether tool calls wait because the run was paused. They have not been judged.
func (d *Driver) Deferred() bool { return len(d.gate.Deferred) > 0 }

// Proceed lets the calls that wait go on to the gate.
func (d *Driver) Proceed(out *agent.Output) { d.gate.judgeDeferred(out) }

// Cancel interrupts the turn, with any prompt that was written for it and not
// yet read: left alone, Claude would run that one next.
func (d *Driver) Cancel(out *agent.Output) { d.turn.cancel(out) }

// Halt interrupts the turn, and refuses the calls that wait.
func (d *Driver) Halt(why string, out *agent.Output) {
	d.turn.cancel(out)
	d.gate.refuseDeferred(why, out)
}

// Hush readies Claude to be stopped. If it is writing a reply, that is interrupted: only then does it
// store and price what it has so far. The turn still counts as cut off, and not as cancelled.
func (d *Driver) Hush(out *agent.Output) { d.turn.hush(out) }

// Hushing reports whether a stop should still wait for that.
func (d *Driver) Hushing() bool { return !d.turn.HushUntil.IsZero() }

// Due returns when [Driver.Tick] next has work, or the zero time.
func (d *Driver) Due() time.Time {
	if d.workflows.awaitsResults() { // the soonest by far
		return d.workflows.NextLook
	}
	if d.Hushing() {
		return d.turn.HushUntil
	}
	return d.turn.WindUntil
}

// Tick lets time pass.
func (d *Driver) Tick(out *agent.Output) {
	if d.workflows.awaitsResults() && !out.Now.Before(d.workflows.NextLook) {
		d.workflows.closeCalls(out)
		d.turn.reportFacts(out)
	}
	d.turn.tick(out)
}

// Gone takes the end of the process, and closes the account of a turn that has no result.
func (d *Driver) Gone(out *agent.Output) {
	d.messages.flush(out)
	d.billing.closeUnfinished(out)
}
