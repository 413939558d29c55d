package hooked

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/terminal/typist"
)

const (
	drawTime     = 300 * time.Millisecond  // for a dialog to stand still, so that none is read half drawn
	hookTime     = 1500 * time.Millisecond // for its hook to come first
	slowHookTime = 20 * time.Second        // for that on a busy machine, when the call's first hook shows that it will
	unknownTime  = 2 * time.Second         // for an unknown screen to pass by itself
	bootTime     = 20 * time.Second        // for an agent to draw over what the shell has left

	interruptRef = "interrupt"
	refusalRef   = "refusal" // of a dialog that the gate denies, and that so is no ask
	unseen       = "unseen"  // the fingerprint of a dialog that only Claude's list tells of
)

// WantsScreen reports whether the screen has something to add to what the agent says itself.
func (d *Driver) WantsScreen() bool {
	s := d.view.status
	return s.State == "" || s.State == "waiting" && d.asks.find(func(h *held) bool { return h.Relay != "" }) == nil ||
		d.prompts.Typing != nil || d.asks.find(func(h *held) bool { return h.Seal == "" || h.awaited() && !s.waitsForAnswer() }) != nil
}

// mayShowDialog reports whether the screen has one, or has yet to be read.
func (d *Driver) mayShowDialog() bool {
	return d.terminal.NoKeys != NoPane && (d.view.sight == Sight{} || d.view.sight.Ask != nil && !d.view.sight.Unknown)
}

// tickScreen keeps an ask for the dialog on the screen, unless a hook has told of that.
func (d *Driver) tickScreen(out *agent.Output) {
	s := d.view.sight
	if d.asks.find(func(h *held) bool { return h.Reserved }) != nil {
		return
	}
	if h := d.asks.find(func(h *held) bool { return h.Seal == "" }); h != nil {
		if h.Fingerprint != s.Fingerprint && (s.Ask == nil || out.Now.Sub(d.view.sightAt) >= drawTime) {
			why := answeredAtTerminal
			if s.Ask != nil && s.Ask.Dialog.Manual != "" || s.Fingerprint == "" && !s.Idle && !s.Working && h.Fingerprint != unseen {
				why = "The terminal's screen has changed."
			}
			d.asks.close(out, h, api.AskWithdrawn, why)
		}
		return
	}
	// A hook that has been let go leaves its ask to the keys.
	for _, h := range d.asks.Held {
		h.Fingerprint = ""
		if h.Relay == "" && h.Call != nil && s.Call != nil && s.Ask.Dialog.Manual == "" && sameCall(*h.Call, *s.Call) {
			h.Fingerprint = s.Fingerprint
		}
	}
	patience := drawTime
	switch {
	case s.Ask == nil || len(d.asks.Held) > 0:
		return
	case s.Unknown && d.view.status.State != "" && !d.view.status.waitsForAnswer() && d.prompts.Typing == nil:
		return // a menu that the person has opened
	case s.Unknown && !s.Startup && d.terminal.started && d.turns.Phase == api.StateReady && !d.view.status.waitsForAnswer():
		patience = bootTime
	case s.Unknown:
		patience = unknownTime
	case slices.ContainsFunc(d.calls.Open, func(c call) bool { return c.Verdict.Action != "" && !c.Done }):
		patience = slowHookTime
	case d.terminal.Hooked:
		patience = hookTime
	}
	if out.Now.Sub(d.view.sightAt) >= patience {
		d.openScreenAsk(s, out)
	}
}

func sameCall(a, b gate.Call) bool { return a.Command != "" && a.Command == b.Command }

func (d *Driver) openScreenAsk(s Sight, out *agent.Output) {
	ask, dialog, h := *s.Ask, *s.Ask.Dialog, &held{Fingerprint: s.Fingerprint}
	dialog.Manual = cmp.Or(dialog.Manual, d.terminal.NoKeys)
	if s.Fingerprint == d.view.Typed {
		dialog.Manual = uncertain
	}
	if s.Call != nil {
		c := *s.Call
		c.Cwd = cmp.Or(c.Cwd, d.terminal.Cwd)
		verdict := d.hooks.Judge(c)
		if verdict.Action == gate.Deny && dialog.Manual == "" {
			// With no message: that takes an Enter, and nobody has chosen this moment for one.
			out.Judged(c, verdict)
			h.Ref, h.Reserved, d.asks.Held = refusalRef, true, append(d.asks.Held, h)
			d.effects.add(Effect{Ref: h.Ref, Answer: &Keys{h.Fingerprint, api.Answer{Decision: api.Deny}}})
			out.Notice(api.LevelWarning, "call_refused", "reins presses Escape at the terminal, which ends the turn. "+verdict.Reason)
			return
		}
		if verdict.Action == gate.Ask || verdict.Action == gate.Deny {
			ask.Reason, ask.Rule = verdict.Reason, verdict.Rule
		}
		h.Call = agent.Kept(c)
	}
	ask.Dialog, h.Manual = &dialog, dialog.Manual != ""
	if !s.Unknown && s.Fingerprint != unseen {
		d.turns.begin(out, "PermissionRequest")
	}
	d.asks.open(out, h, ask)
}

// Typed takes the outcome of an effect that presses keys. A nil error says that the screen has moved on.
func (d *Driver) Typed(ref string, err error, out *agent.Output) {
	h := d.asks.find(func(h *held) bool { return h.Ref == ref && h.Reserved })
	switch {
	case ref == postRef:
		d.waking.next = out.Now
	case ref == interruptRef && err == nil:
		cmp.Or(d.turns.Current, new(turn)).Interrupted = true
	case ref == interruptRef && d.turns.Current != nil:
		out.Notice(api.LevelWarning, "cancel_refused", "The turn was not interrupted: "+err.Error()+".")
	case h == nil:
		d.prompts.onTyped(ref, err, out)
	case ref == refusalRef:
		d.asks.Held, d.view.sight = slices.DeleteFunc(d.asks.Held, func(other *held) bool { return other == h }), Sight{}
		if err != nil {
			d.view.Typed = h.Fingerprint
		}
	case err == nil || errors.Is(err, typist.ErrUnsaid):
		if err != nil {
			out.Notice(api.LevelWarning, "message_not_typed", "Send the message again as a prompt: "+err.Error()+".")
		}
		d.asks.close(out, h, api.AskDelivered, "")
		d.view.sight = Sight{}
	case errors.Is(err, typist.ErrNotTyped):
		d.asks.close(out, h, api.AskWithdrawn, "The answer was not typed: "+err.Error()+".")
	default:
		d.view.Typed = h.Fingerprint
		d.asks.close(out, h, api.AskUncertain, "The answer may have been typed, and will not be again: "+err.Error()+". Look at the terminal.")
	}
}
