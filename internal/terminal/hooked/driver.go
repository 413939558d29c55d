// Package hooked is the driver of an agent that runs in a terminal of its own.
//
// One dialog is one ask, whether hooks or the screen show it, and it closes when
// either side answers. Like any driver it does no I/O: the host tells it what
// hooks, the transcript, Claude's list of sessions and the screen say, stores its
// state, and only then carries out its [Effect]s. No effect is ever given twice,
// so keys that a crash has left in doubt are reported as that and not pressed again.
package hooked

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// Protocol names this driver in a checkpoint.
const Protocol = "terminal"

const stateVersion = 1

// state is the checkpoint. The parts are embedded to keep its JSON flat, and a later driver must read what an earlier one wrote.
type state struct {
	Version int `json:"version"`

	terminal
	view
	conversation
	usage
	calls
	asks
	turns
	prompts
}

// Driver is the state of one agent in a terminal. It weighs what the hooks, the transcript and the screen say
// against each other, and tells the parts. A part knows only parts that are listed before it. It is not safe for concurrent use.
type Driver struct {
	hooks agent.Hooks
	state *state

	effects      *effects
	terminal     *terminal
	view         *view
	conversation *conversation
	usage        *usage
	calls        *calls
	asks         *asks
	turns        *turns
	prompts      *prompts

	requests []request // that wait for their calls to be in the log
	waking   waking
}

// newDriver gives each part of s what it works with.
func newDriver(s *state, hooks agent.Hooks) *Driver {
	d := &Driver{
		hooks: hooks, state: s, effects: new(effects), terminal: &s.terminal, view: &s.view, conversation: &s.conversation,
		usage: &s.usage, calls: &s.calls, asks: &s.asks, turns: &s.turns, prompts: &s.prompts,
	}
	d.asks.asksDeps = asksDeps{d.effects, d.view}
	d.turns.turnsDeps = turnsDeps{d.terminal, d.view, d.calls, d.asks}
	d.prompts.promptsDeps = promptsDeps{d.effects, d.terminal, d.view, d.asks, d.turns}
	d.turns.reported = d.turns.Facts
	return d
}

// Effect is something for the host to do once the state is stored. One member is set, besides Ref.
type Effect struct {
	Ref string // the hook's process for a reply; else to be given to [Driver.Typed]

	Reply     json.RawMessage
	Prompt    string
	Answer    *Keys
	Interrupt bool
	Hint      string // for Claude's own inbox
}

// effects are those that the host has not taken yet.
type effects []Effect

func (es *effects) add(e Effect) { *es = append(*es, e) }

// Keys is an answer for the dialog with this fingerprint.
type Keys struct {
	Fingerprint string
	Answer      api.Answer
}

// The reasons of ours why an ask can be answered only at the terminal.
const (
	NoPane     = "no_pane"
	NotifyOnly = "notify_only"
	uncertain  = "response_uncertain"
)

// Start returns the driver of an agent that has just been found.
func Start(name, cwd string, hooks agent.Hooks, out *agent.Output) *Driver {
	d := newDriver(&state{
		Version:  stateVersion,
		terminal: terminal{Agent: name, Cwd: cwd, Mode: api.ModeDefault},
		turns:    turns{Phase: api.StateSpawning},
	}, hooks)
	d.turns.move(out, api.StateReady, api.Cause{Kind: "process", Event: "process_started"})
	return d
}

// The host finds this by a type assertion, which would fail in silence.
var _ agent.Waker = (*Driver)(nil)

// Restore returns the driver that a checkpoint was made of. The caller then calls [Driver.Restarted].
func Restore(checkpoint []byte, hooks agent.Hooks) (*Driver, error) {
	s := new(state)
	if err := json.Unmarshal(checkpoint, s); err != nil {
		return nil, fmt.Errorf("restore terminal driver: %w", err)
	}
	if s.Version != stateVersion {
		return nil, fmt.Errorf("restore terminal driver: checkpoint version %d is from a newer reins", s.Version)
	}
	return newDriver(s, hooks), nil
}

// Restarted says that the effects of the driver before may or may not have happened, and that no hook is connected.
func (d *Driver) Restarted(out *agent.Output) {
	for _, h := range slices.Clone(d.asks.Held) {
		if h.Reserved {
			d.Typed(h.Ref, errors.New("the host stopped while it was typing"), out)
		} else if h.Relay != "" {
			h.AwaySince = out.Now
		}
	}
	if t := d.turns.Current; t != nil {
		t.Prompted = false // its Stop may have found no host
	}
	if t := d.prompts.Typing; t != nil && t.Reserved {
		t.Reserved, t.Due, t.Doubt = false, out.Now.Add(receiptTime), "the host stopped while it was typing"
	}
}

// Checkpoint returns all that [Restore] needs.
func (d *Driver) Checkpoint() ([]byte, error) { return json.Marshal(d.state) }

// Effects returns those that have come up, and forgets them.
func (d *Driver) Effects() []Effect {
	taken := *d.effects
	*d.effects = nil
	return taken
}

// WillType reports whether any of those presses keys.
func (d *Driver) WillType() bool {
	return slices.ContainsFunc(*d.effects, func(e Effect) bool { return e.Reply == nil && e.Hint == "" })
}

// Hooked reports whether a hook has spoken.
func (d *Driver) Hooked() bool { return d.terminal.Hooked }

// Active reports whether something is under way that is worth looking at often.
func (d *Driver) Active() bool {
	return d.turns.Current != nil || d.prompts.Typing != nil || len(d.asks.Held)+len(d.requests) > 0
}

// Tick lets time pass. The host calls it each time that it has looked.
func (d *Driver) Tick(out *agent.Output) {
	d.tickAsks(out)
	d.prompts.tick(out)
	d.turns.tick(out)
	d.turns.reportFacts(out)
}

// Busy reports whether a prompt must wait.
func (d *Driver) Busy() bool { return d.turns.Current != nil || d.prompts.Typing != nil }

// Cancel presses Escape, or takes back a prompt that has not been typed.
func (d *Driver) Cancel(out *agent.Output) {
	switch t := d.prompts.Typing; {
	case t != nil && t.waiting():
		d.prompts.fail(out, "It was cancelled before it was typed.")
	case d.terminal.NoKeys != "":
		out.Notice(api.LevelWarning, "cancel_refused", "reins cannot type into this terminal. Press Escape there.")
	default:
		d.effects.add(Effect{Ref: interruptRef, Interrupt: true})
	}
}

// Configure refuses, as the terminal's own commands set these.
func (d *Driver) Configure(change api.Settings, out *agent.Output) {
	out.RefuseSettings(change, "it runs in a terminal. Change that there.")
}

// Halt interrupts the turn.
func (d *Driver) Halt(_ string, out *agent.Output) {
	if d.Busy() {
		d.Cancel(out)
	}
}

// Gone takes the end of the process. The hub settles what was waiting.
func (d *Driver) Gone(out *agent.Output) {
	if t := d.turns.Current; t != nil && t.Stopped {
		d.turns.finish(out)
	}
	d.turns.Facts.Background = 0
	d.turns.reportFacts(out)
	d.turns.reportTip(out)
}
