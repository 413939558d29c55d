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
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
)

// Protocol names this driver in a checkpoint.
const Protocol = "terminal"

const stateVersion = 1

// Driver is the state of one agent in a terminal. It is not safe for concurrent use.
type Driver struct {
	hooks    agent.Hooks
	s        state
	reported agent.Facts
	effects  []Effect

	started bool // by reins, a moment before the agent was
	holding bool // no prompt is typed for now
	waking  waking
	turns   claude.Turns // of the conversation, which the host reads again after a restart
	early   []request    // for leave, that have come before their calls are in the log
	status  Status       // as last read
	sight   Sight        // likewise
	sightAt time.Time    // since when the screen has read so
}

// state is the checkpoint. A later driver must read what an earlier one wrote.
type state struct {
	Version int    `json:"version"`
	Agent   string `json:"agent"`
	Cwd     string `json:"cwd"`
	NoKeys  string `json:"no_keys,omitempty"` // why nothing can be typed: a reason of [api.Dialog]
	Hooked  bool   `json:"hooked,omitempty"`  // a hook has spoken

	Phase api.State   `json:"phase"`
	Facts agent.Facts `json:"facts"`
	Mode  string      `json:"mode,omitempty"`
	Turn  *turn       `json:"turn,omitempty"`
	Calls []call      `json:"calls,omitempty"`

	Asks    []*held  `json:"asks,omitempty"`
	LastAsk int      `json:"last_ask,omitempty"`
	Spent   string   `json:"spent,omitempty"` // the fingerprint of a dialog that keys may have reached
	Typing  *typing  `json:"typing,omitempty"`
	Echoes  []string `json:"echoes,omitempty"` // prompts of ours that the transcript has yet to repeat

	Resumed time.Time `json:"resumed,omitzero"` // a fork writes its copy of what came before only with its first prompt
	Logged  string    `json:"logged,omitempty"` // the conversation that the log ends with
	Tip     string    `json:"tip,omitempty"`    // the last entry of that, until it is reported
	Barred  string    `json:"barred,omitempty"` // why no prompt may reach the conversation that is open
	Reply   string    `json:"reply,omitempty"`  // the id of the model's last, and what has been counted of it
	Billed  api.Usage `json:"billed,omitzero"`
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
	d := &Driver{hooks: hooks, s: state{Version: stateVersion, Agent: name, Cwd: cwd, Phase: api.StateSpawning, Mode: api.ModeDefault}}
	d.move(out, api.StateReady, api.Cause{Kind: "process", Event: "process_started"})
	return d
}

// Restore returns the driver that a checkpoint was made of. The caller then calls [Driver.Restarted].
func Restore(checkpoint []byte, hooks agent.Hooks) (*Driver, error) {
	d := &Driver{hooks: hooks}
	if err := json.Unmarshal(checkpoint, &d.s); err != nil {
		return nil, fmt.Errorf("restore terminal driver: %w", err)
	}
	if d.s.Version != stateVersion {
		return nil, fmt.Errorf("restore terminal driver: checkpoint version %d is from a newer reins", d.s.Version)
	}
	d.reported = d.s.Facts
	return d, nil
}

// Restarted says that the effects of the driver before may or may not have happened, and that no hook is connected.
func (d *Driver) Restarted(out *agent.Output) {
	for _, h := range slices.Clone(d.s.Asks) {
		if h.Reserved {
			d.Typed(h.Ref, errors.New("the host stopped while it was typing"), out)
		} else if h.Relay != "" {
			h.AwaySince = out.Now
		}
	}
	if t := d.s.Turn; t != nil {
		t.Prompted = false // its Stop may have found no host
	}
	if t := d.s.Typing; t != nil && t.Reserved {
		t.Reserved, t.Due, t.Doubt = false, out.Now.Add(receiptTime), "the host stopped while it was typing"
	}
}

// Checkpoint returns all that [Restore] needs.
func (d *Driver) Checkpoint() ([]byte, error) { return json.Marshal(d.s) }

// Effects returns those that have come up, and forgets them.
func (d *Driver) Effects() []Effect {
	effects := d.effects
	d.effects = nil
	return effects
}

// WillType reports whether any of those presses keys.
func (d *Driver) WillType() bool {
	return slices.ContainsFunc(d.effects, func(e Effect) bool { return e.Reply == nil && e.Hint == "" })
}

// Hooked reports whether a hook has spoken.
func (d *Driver) Hooked() bool { return d.s.Hooked }

// Describe takes what the host knows of the terminal, and returns what can be done with it.
func (d *Driver) Describe(t api.Terminal, title string) api.Capabilities {
	d.started = t.Origin == api.OriginStarted
	switch d.s.NoKeys = ""; {
	case t.NotifyOnly:
		d.s.NoKeys = NotifyOnly
	case t.Pane == "":
		d.s.NoKeys = NoPane
	}
	c := api.Capabilities{Title: title, Gate: api.GatePartial, Features: []api.Feature{api.FeatureQuestions}, Modes: []string{}}
	if d.s.Agent == "claude" {
		c.Features = append(c.Features, api.FeatureResume, api.FeatureFork, api.FeatureTokens)
	}
	switch {
	case d.started && d.s.Hooked: // a wrapper or managed settings may have taken the hooks away
		c.GateMisses = "what you run with ! or name with @ at the terminal, and what a workflow or the folder's CLAUDE.md loads by itself. While the host is down it asks there about every call"
	case d.s.Hooked:
		c.GateMisses = "what you run with ! or name with @ at the terminal, what a workflow or the folder's CLAUDE.md loads by itself, the skills of --add-dir and --plugin-dir, " +
			"and every call while the host is down"
	default:
		c.GateMisses = "every call that the agent runs without asking, and every answer given at the terminal"
	}
	return c
}

// Active reports whether something is under way that is worth looking at often.
func (d *Driver) Active() bool {
	return d.s.Turn != nil || d.s.Typing != nil || len(d.s.Asks)+len(d.early) > 0
}

// Tick lets time pass. The host calls it each time that it has looked.
func (d *Driver) Tick(out *agent.Output) {
	d.tickAsks(out)
	d.tickTyping(out)
	d.tickTurn(out)
	d.reportFacts(out)
}

func (d *Driver) reportFacts(out *agent.Output) {
	if facts := d.s.Facts; facts != d.reported {
		d.reported = facts
		out.Report(agent.Report{Facts: &facts})
	}
}

// Busy reports whether a prompt must wait.
func (d *Driver) Busy() bool { return d.s.Turn != nil || d.s.Typing != nil }

// Cancel presses Escape, or takes back a prompt that has not been typed.
func (d *Driver) Cancel(out *agent.Output) {
	switch t := d.s.Typing; {
	case t != nil && t.waiting():
		d.failPrompt(out, "It was cancelled before it was typed.")
	case d.s.NoKeys != "":
		out.Notice(api.LevelWarning, "cancel_refused", "reins cannot type into this terminal. Press Escape there.")
	default:
		d.effects = append(d.effects, Effect{Ref: interruptRef, Interrupt: true})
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
	if t := d.s.Turn; t != nil && t.Stopped {
		d.finish(out)
	}
	d.s.Facts.Background = 0
	d.reportFacts(out)
	d.reportTip(out)
}
