// Package codex drives Codex over the JSON-RPC of `codex app-server`.
//
// Codex's hooks fail open, so the gate works through its approvals. No prompt is
// sent until Codex has shown that it will ask about every command and patch, and
// that no command can be given a terminal to type further ones into.
//
// The desk is Codex's own terminal interface, where a person shares the process with reins.
package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/mesh"
)

// Name is the agent's name, and its command.
const Name = "codex"

const stateVersion = 1

// state is the checkpoint. The parts are embedded to keep its JSON flat, and a later driver must read what an earlier one wrote.
type state struct {
	Version int `json:"version"`
	rpc.Core
	Desk *desk `json:"desk,omitempty"`

	threads
	settings
	coverage
	handshake
	catchUp
	usage
	blocks
	calls
	inputs
	plans
	turns
}

func newState(core rpc.Core) *state {
	return &state{
		Core:    core,
		threads: threads{ByID: map[string]*thread{}},
		calls:   calls{Open: map[string]*call{}},
		blocks:  blocks{Streaming: map[string]*block{}},
	}
}

// Driver is the state of one Codex process. It gives each line and command to the parts that it concerns.
// No part knows the driver, and each knows only parts that are listed before it.
type Driver struct {
	state *state

	core      *rpc.Core
	desk      *desk // nil unless Codex is shared with its own terminal
	threads   *threads
	settings  *settings
	coverage  *coverage
	handshake *handshake
	catchUp   *catchUp
	usage     *usage
	blocks    *blocks
	calls     *calls
	inputs    *inputs
	plans     *plans
	turns     *turns
	approvals *approvals
	questions *questions
	follower  *follower // nil without a desk
}

// newDriver gives each part of s what it works with.
func newDriver(s *state, hooks agent.Hooks) *Driver {
	core, desk, threads, atDesk := &s.Core, s.Desk, &s.threads, s.Desk != nil
	d := &Driver{
		state: s, core: core, desk: desk, threads: threads, settings: &s.settings, coverage: &s.coverage, handshake: &s.handshake,
		catchUp: &s.catchUp, usage: &s.usage, blocks: &s.blocks, calls: &s.calls, inputs: &s.inputs, plans: &s.plans, turns: &s.turns,
	}
	d.settings.settingsDeps = settingsDeps{core, threads, atDesk}
	d.coverage.coverageDeps = coverageDeps{core, atDesk}
	d.handshake.handshakeDeps = handshakeDeps{core, threads, d.settings, d.coverage}
	d.catchUp.catchUpDeps = catchUpDeps{&core.Conn, threads}
	d.blocks.threads = threads
	d.calls.callsDeps = callsDeps{core, threads, d.coverage}
	d.inputs.inputsDeps = inputsDeps{core, threads, d.settings}
	d.plans.plansDeps = plansDeps{core, atDesk}
	d.turns.turnsDeps = turnsDeps{core, threads, d.settings, d.usage, d.blocks, d.calls, d.inputs, d.plans, atDesk}
	d.approvals = &approvals{core, desk, threads, d.coverage, d.calls}
	d.questions = &questions{core, desk, threads}

	core.Hooks, core.Reply = hooks, d.approvals.reply
	if atDesk {
		desk.core, core.Opening = core, desk.show
		d.follower = &follower{core, desk, threads, d.settings, d.coverage, d.catchUp, d.blocks, d.calls, d.inputs, d.turns, d.questions}
	}
	return d
}

// The host finds this by a type assertion, which would fail in silence.
var _ agent.Recaller = (*Driver)(nil)

// Restore returns the driver of a process that is already running.
func Restore(checkpoint []byte, hooks agent.Hooks) (agent.Driver, error) {
	s := newState(rpc.Core{})
	if err := json.Unmarshal(checkpoint, s); err != nil {
		return nil, fmt.Errorf("restore codex driver: %w", err)
	}
	if s.Version != stateVersion {
		return nil, fmt.Errorf("restore codex driver: checkpoint version %d is from a newer reins", s.Version)
	}
	return newDriver(s, hooks), nil
}

// Checkpoint returns all that [Restore] needs.
func (d *Driver) Checkpoint() ([]byte, error) { return json.Marshal(d.state) }

// Ready reports whether the handshake is over.
func (d *Driver) Ready() bool { return d.core.Ready() }

// Copying reports whether a fork has yet to be made. Codex stores one at once.
func (d *Driver) Copying() bool { return d.handshake.Launch.Fork }

// Busy reports whether a turn runs or is about to. An open plan holds the queue, as it does with Claude Code.
func (d *Driver) Busy() bool {
	return d.threads.inTurn() || d.catchUp.Backlog != nil || len(d.inputs.Unread) > 0 || len(d.plans.unanswered()) > 0
}

// Idle reports whether nothing is under way, and Codex pursues no goal.
func (d *Driver) Idle() bool {
	return d.core.Settled() && !d.Busy() && !d.turns.Goal && d.turns.WindUntil.IsZero()
}

// Models returns the catalogue that Codex gave in the handshake.
func (d *Driver) Models() ([]api.Model, error) {
	return append([]api.Model{}, d.settings.Catalogue...), nil
}

// Configure takes on a change. The gate follows a mode at once; Codex hears of it, and of the rest, with the next turn.
func (d *Driver) Configure(change api.Settings, out *agent.Output) { d.settings.change(change, out) }

// CatchUp logs the turns that the thread has had after tip, once it is open.
func (d *Driver) CatchUp(tip string, out *agent.Output) {
	if d.catchUp.start(tip) && d.Ready() {
		d.catchUp.listIDs(out)
	}
}

// Prompt hands p to Codex.
func (d *Driver) Prompt(p agent.Prompt, out *agent.Output) {
	if !d.coverage.check(out) { // the policy may have changed
		return
	}
	d.plans.closeAtDesk(out)
	d.plans.withdraw("A prompt was sent instead.", out)
	d.inputs.sendPrompt(p, out)
}

// CanBeTold implements [agent.Teller].
func (d *Driver) CanBeTold() bool {
	if d.desk != nil {
		return d.threads.Main != ""
	}
	return d.threads.inTurn() && !d.threads.Cancelling
}

// Tell implements [agent.Teller]. Codex refuses a steer for a turn that has ended.
func (d *Driver) Tell(note string, out *agent.Output) {
	if d.desk != nil { // where a steer would show as the person's own words
		item := rpc.Object{"type": "message", "role": "user", "content": []rpc.Object{{"type": "input_text", "text": note}}}
		d.core.Request(out, rpc.Sent{Method: "thread/inject_items"}, rpc.Object{"threadId": d.threads.Main, "items": []rpc.Object{item}})
		return
	}
	explainRefusal(&d.core.Conn, false, nil, origin{Thread: d.threads.Main, Turn: d.threads.main().Turn}, mesh.NoSkills(note), out)
}

// Answer passes on the one answer to an ask, and reports whether it did.
func (d *Driver) Answer(ref string, answer api.Answer, out *agent.Output) bool {
	h := d.core.Asks[ref]
	if h != nil && h.Kind == api.AskPlan {
		d.plans.closeAtDesk(out)
	}
	sendMessage := func(message string, held bool) {
		d.inputs.sendAnswer(&input{Ask: ref, Text: message, Held: held}, out)
		d.turns.reportFacts(out)
	}
	switch {
	case h == nil || h.Answered || h.Kind == api.AskPermission && h.Permission == nil:
		return false
	case h.Permission != nil:
		return d.core.Permit(ref, answer, out)
	case h.Request != nil:
		d.questions.answerBlocking(h, answer, out)
	case h.Kind == api.AskPlan && answer.Decision == api.Allow:
		d.settings.change(api.Settings{Mode: cmp.Or(answer.Mode, api.ModeDefault)}, out)
		sendMessage("The plan is approved. Carry it out.", false)
	case h.Kind == api.AskPlan:
		sendMessage("The plan is not approved. "+cmp.Or(answer.Message, "Ask what should change."), false)
	case answer.Decision == api.Deny && answer.Message == "" && !d.threads.inTurn():
		d.core.Close(out, ref, api.AskWithdrawn, "Codex was not waiting, so no turn was started to tell it.")
		return false
	default:
		sendMessage(asyncReply(h, answer), answer.Delivery == api.DeliveryQueue && d.Busy())
	}
	h.Answered = true
	return true
}

// Deferred reports whether tool calls wait, unjudged, because the run was paused.
func (d *Driver) Deferred() bool { return d.core.Deferred() }

// Proceed lets them go on to the gate.
func (d *Driver) Proceed(out *agent.Output) { d.core.Proceed(out) }

// Cancel interrupts the turn and the subagents, and ends every command that they left running.
func (d *Driver) Cancel(out *agent.Output) {
	d.catchUp.abandon()
	d.turns.cancel(out)
}

// Halt refuses the deferred calls, and interrupts the turn.
func (d *Driver) Halt(_ string, out *agent.Output) { d.Cancel(out) }

// Due returns when [Driver.Tick] next has work, or the zero time.
func (d *Driver) Due() time.Time {
	if d.desk != nil && !d.Ready() {
		return d.desk.CallAt
	}
	return d.turns.WindUntil
}

// Tick lets time pass.
func (d *Driver) Tick(out *agent.Output) {
	if d.desk != nil {
		d.desk.tick(out)
	}
	d.turns.tick(out)
}

// Gone logs what was being written when the process ended.
func (d *Driver) Gone(out *agent.Output) {
	for _, id := range sortedKeys(d.threads.ByID) {
		d.blocks.logUnfinished(id, out)
	}
	d.usage.report(out)
}
