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
	drawTime = 300 * time.Millisecond  // for a dialog to stand still, so that none is read half drawn
	hookTime = 1500 * time.Millisecond // for its hook to come first
	dueTime  = 20 * time.Second        // for that on a busy machine, when the call's first hook shows that it will
	oddTime  = 2 * time.Second         // for an unknown screen to pass by itself
	bootTime = 20 * time.Second        // for an agent to draw over what the shell has left

	interruptRef = "interrupt"
	refusalRef   = "refusal" // of a dialog that the gate denies, and that so is no ask
	unseen       = "unseen"  // the fingerprint of a dialog that only Claude's list tells of
)

// Sight is a reading of the screen. The zero value is none.
type Sight struct {
	Idle, Working bool
	Unknown       bool     // or a menu, or a dialog from before the first turn
	Startup       bool     // the last of those
	Ask           *api.Ask // of a dialog, or of an unknown screen
	Call          *gate.Call
	Fingerprint   string
}

// WantsScreen reports whether the screen has something to add to what the agent says itself.
func (d *Driver) WantsScreen() bool {
	s := d.status
	return s.State == "" || s.State == "waiting" && d.find(func(h *held) bool { return h.Relay != "" }) == nil ||
		d.s.Typing != nil || d.find(func(h *held) bool { return h.Seal == "" || h.awaited() && !s.waitsForAnswer() }) != nil
}

// mayShowDialog reports whether the screen has one, or has yet to be read.
func (d *Driver) mayShowDialog() bool {
	return d.s.NoKeys != NoPane && (d.sight == Sight{} || d.sight.Ask != nil && !d.sight.Unknown)
}

// Saw takes a reading.
func (d *Driver) Saw(s Sight, now time.Time) {
	if s.Ask == nil && d.s.NoKeys == NoPane && d.status.waitsForAnswer() {
		s.Fingerprint, s.Ask = unseen, &api.Ask{
			Kind: api.AskPermission, Reason: "It waits at its terminal, which is not in tmux.", Dialog: &api.Dialog{Manual: NoPane},
			Tool: &api.Tool{Name: "terminal", Kind: api.ToolOther, Summary: "Look at the terminal"},
		}
	}
	if s.Fingerprint != d.sight.Fingerprint {
		d.sightAt = now
	}
	if d.sight = s; s.Idle || s.Working || s.Ask != nil && !s.Unknown && s.Fingerprint != d.s.Spent {
		d.s.Spent = ""
	}
}

// tickScreen keeps an ask for the dialog on the screen, unless a hook has told of that.
func (d *Driver) tickScreen(out *agent.Output) {
	s := d.sight
	if d.find(func(h *held) bool { return h.Reserved }) != nil {
		return
	}
	if h := d.find(func(h *held) bool { return h.Seal == "" }); h != nil {
		if h.Fingerprint != s.Fingerprint && (s.Ask == nil || out.Now.Sub(d.sightAt) >= drawTime) {
			why := atTheDesk
			if s.Ask != nil && s.Ask.Dialog.Manual != "" || s.Fingerprint == "" && !s.Idle && !s.Working && h.Fingerprint != unseen {
				why = "The terminal's screen has changed."
			}
			d.close(out, h, api.AskWithdrawn, why)
		}
		return
	}
	// A hook that has been let go leaves its ask to the keys.
	for _, h := range d.s.Asks {
		if h.Fingerprint = ""; h.Relay == "" && h.Call != nil && s.Call != nil && s.Ask.Dialog.Manual == "" && sameCall(*h.Call, *s.Call) {
			h.Fingerprint = s.Fingerprint
		}
	}
	patience := drawTime
	switch {
	case s.Ask == nil || len(d.s.Asks) > 0:
		return
	case s.Unknown && d.status.State != "" && !d.status.waitsForAnswer() && d.s.Typing == nil: // a menu that the person has opened
		return
	case s.Unknown && !s.Startup && d.started && d.s.Phase == api.StateReady && !d.status.waitsForAnswer():
		patience = bootTime
	case s.Unknown:
		patience = oddTime
	case slices.ContainsFunc(d.s.Calls, func(c call) bool { return c.Verdict.Action != "" && !c.Done }):
		patience = dueTime
	case d.s.Hooked:
		patience = hookTime
	}
	if out.Now.Sub(d.sightAt) >= patience {
		d.raise(s, out)
	}
}

func sameCall(a, b gate.Call) bool { return a.Command != "" && a.Command == b.Command }

func (d *Driver) raise(s Sight, out *agent.Output) {
	ask, dialog, h := *s.Ask, *s.Ask.Dialog, &held{Fingerprint: s.Fingerprint}
	if dialog.Manual = cmp.Or(dialog.Manual, d.s.NoKeys); s.Fingerprint == d.s.Spent {
		dialog.Manual = uncertain
	}
	if s.Call != nil {
		c := *s.Call
		c.Cwd = cmp.Or(c.Cwd, d.s.Cwd)
		verdict := d.hooks.Judge(c)
		if verdict.Action == gate.Deny && dialog.Manual == "" {
			// With no message: that takes an Enter, and nobody has chosen this moment for one.
			out.Judged(c, verdict)
			h.Ref, h.Reserved, d.s.Asks = refusalRef, true, append(d.s.Asks, h)
			d.effects = append(d.effects, Effect{Ref: h.Ref, Answer: &Keys{h.Fingerprint, api.Answer{Decision: api.Deny}}})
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
		d.begin(out, "PermissionRequest")
	}
	d.open(out, h, ask)
}

// Typed takes the outcome of an effect that presses keys. A nil error says that the screen has moved on.
func (d *Driver) Typed(ref string, err error, out *agent.Output) {
	h := d.find(func(h *held) bool { return h.Ref == ref && h.Reserved })
	switch {
	case ref == postRef:
		d.waking.next = out.Now
	case ref == interruptRef && err == nil:
		cmp.Or(d.s.Turn, new(turn)).Interrupted = true
	case ref == interruptRef && d.s.Turn != nil:
		out.Notice(api.LevelWarning, "cancel_refused", "The turn was not interrupted: "+err.Error()+".")
	case h == nil:
		d.typedPrompt(ref, err, out)
	case ref == refusalRef:
		d.s.Asks, d.sight = slices.DeleteFunc(d.s.Asks, func(other *held) bool { return other == h }), Sight{}
		if err != nil {
			d.s.Spent = h.Fingerprint
		}
	case err == nil || errors.Is(err, typist.ErrUnsaid):
		if err != nil {
			out.Notice(api.LevelWarning, "message_not_typed", "Send the message again as a prompt: "+err.Error()+".")
		}
		d.close(out, h, api.AskDelivered, "")
		d.sight = Sight{}
	case errors.Is(err, typist.ErrNotTyped):
		d.close(out, h, api.AskWithdrawn, "The answer was not typed: "+err.Error()+".")
	default:
		d.s.Spent = h.Fingerprint
		d.close(out, h, api.AskUncertain, "The answer may have been typed, and will not be again: "+err.Error()+". Look at the terminal.")
	}
}
