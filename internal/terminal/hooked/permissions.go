package hooked

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

const (
	// subagentHold is how long a background subagent's hook is held. Its dialog shows only afterwards.
	subagentHold = 8 * time.Second
	// returnTime is how long a hook has to connect again to a host that has restarted.
	returnTime = 5 * time.Second
	// logTime is how long a request waits for its call to reach the transcript.
	logTime = 400 * time.Millisecond
)

// request is a hook's request for permission.
type request struct {
	relay string
	again bool
	Event
	at time.Time
}

// takeRequests gives the transcript a moment, so that an ask follows its prompt and its call in the log.
func (d *Driver) takeRequests(out *agent.Output) {
	d.requests = slices.DeleteFunc(d.requests, func(r request) bool {
		seal := claude.Seal(r.Input)
		unlogged := slices.ContainsFunc(d.calls.Open, func(c call) bool { return c.Seal == seal && !c.Logged })
		if unlogged && r.Subagent == "" && out.Now.Sub(r.at) < logTime {
			return false
		}
		if reply := d.openHookAsk(r.relay, r.again, r.Event, out); reply != nil {
			d.effects.add(Effect{Ref: r.relay, Reply: reply})
		} else if !r.again {
			d.asks.heldBy(r.relay).Since = r.at
		}
		return true
	})
}

// openHookAsk opens the ask of a dialog, and returns nil while its hook is to wait.
func (d *Driver) openHookAsk(relay string, again bool, e Event, out *agent.Output) json.RawMessage {
	if h := d.asks.heldBy(relay); h != nil {
		h.AwaySince = time.Time{}
		if h.Answer != nil { // one process prints one reply, so this cannot land twice
			return decision(h, *h.Answer)
		}
		return nil
	}
	h := &held{Relay: relay, Seal: claude.Seal(e.Input), Subagent: e.Subagent != ""}
	// The request has no id of its own.
	var about call
	if i := slices.IndexFunc(d.calls.Open, func(c call) bool {
		return c.Name == e.Tool && c.Seal == h.Seal && c.Subagent == h.Subagent && !c.Done &&
			d.asks.find(func(h *held) bool { return h.Use == c.Use }) == nil
	}); i >= 0 {
		about = d.calls.Open[i]
	}
	c, ask := claude.AskAbout(about.Use, e.Tool, e.Input, d.terminal.Cwd)
	if again || ask.Kind == "" {
		return nothing
	}
	c.Cwd, h.Use, ask.Subagent = cmp.Or(e.Cwd, c.Cwd), about.Use, h.Subagent
	if t := d.turns.Current; t != nil && ask.Kind == api.AskPlan {
		ask.Plan = cmp.Or(ask.Plan, t.Reply)
	}
	if d.hooks.Inline != nil {
		ask.Tool = claude.ShowInline(ask.Tool, d.hooks.Inline(c))
	}
	switch {
	case ask.Kind != api.AskPermission:
		h.Input = e.Input
	case about.Verdict.Action == gate.Ask:
		h.Call, ask.Reason, ask.Rule = agent.Kept(c), about.Verdict.Reason, about.Verdict.Rule
	default:
		h.Call = agent.Kept(c)
		if d.terminal.Mode != api.ModePlan {
			ask.Similar = d.hooks.Offer(c)
		}
	}
	if seen := d.asks.find(func(h *held) bool { return h.Seal == "" && !h.Reserved }); seen != nil {
		d.asks.close(out, seen, api.AskWithdrawn, "The agent has now described this itself.")
	}
	d.asks.open(out, h, ask)
	return nil
}

// Left says that a hook went before it had a reply. Claude ends it when the person says no.
func (d *Driver) Left(relay string, out *agent.Output) {
	d.confirmMail(relay, false, out)
	d.requests = slices.DeleteFunc(d.requests, func(r request) bool { return r.relay == relay })
	if h := d.asks.heldBy(relay); h != nil && !h.Passed {
		h.Relay = ""
		d.asks.close(out, h, api.AskWithdrawn, answeredAtTerminal)
	}
}

// Passed says whether a hook has printed its reply. That it has is no proof that the reply won.
func (d *Driver) Passed(relay string, printed bool, out *agent.Output) {
	d.confirmMail(relay, printed, out)
	if h := d.asks.heldBy(relay); h != nil && printed {
		h.Relay, h.Passed, h.Since = "", true, out.Now
	} else if h != nil {
		h.AwaySince = out.Now
	}
}

// Answer passes on the one answer to an ask, through its hook if that waits, and else by keys.
func (d *Driver) Answer(ref string, answer api.Answer, out *agent.Output) bool {
	h := d.asks.find(func(h *held) bool { return h.Ref == ref })
	if h == nil || h.Answer != nil {
		return false
	}
	if answer.Decision == api.Allow && h.Call != nil {
		if verdict := d.hooks.Judge(*h.Call); verdict.Action == gate.Deny {
			out.Judged(*h.Call, verdict)
			if h.Relay != "" {
				d.effects.add(Effect{Ref: h.Relay, Reply: decision(h, api.Answer{Decision: api.Deny, Message: verdict.Reason})})
				h.Relay = ""
			}
			d.asks.close(out, h, api.AskWithdrawn, verdict.Reason)
			return false
		}
	}
	switch {
	case h.Relay != "":
		d.effects.add(Effect{Ref: h.Relay, Reply: decision(h, answer)})
	case h.Fingerprint == "" || h.Manual || d.terminal.NoKeys != "":
		d.asks.close(out, h, api.AskWithdrawn, "Only the terminal can answer it now, and nothing was typed.")
		return false
	default:
		h.Reserved = true
		d.effects.add(Effect{Ref: h.Ref, Answer: &Keys{h.Fingerprint, answer}})
	}
	h.Answer = &answer
	return true
}

// onCallRan takes a hook's word that a call was let through, by whichever side.
func (d *Driver) onCallRan(e Event, out *agent.Output) {
	d.calls.markRan(e.Use)
	h := d.asks.about(e.Use, func() string { return claude.Seal(e.Input) })
	if h == nil {
		return
	}
	ours := h.Answer != nil && h.Answer.Decision == api.Allow
	if ours && h.Kind == api.AskQuestion {
		var took struct {
			Answers map[string]any `json:"answers"`
		}
		given, _ := claude.WithAnswers(h.Input, *h.Answer)["answers"].(map[string]any)
		sameText := func(a, b any) bool {
			s, _ := b.(string)
			return a == s
		}
		ours = json.Unmarshal(e.Input, &took) == nil && maps.EqualFunc(given, took.Answers, sameText)
	}
	d.asks.closeAnswered(out, h, ours)
}

// onCallResult takes a call's result from the transcript, which alone tells of a no.
func (d *Driver) onCallResult(out *agent.Output, use string, failed bool, result string) (c call) {
	if i := d.calls.index(use); i >= 0 {
		c = d.calls.Open[i]
	}
	h := d.asks.about(use, func() string { return c.Seal })
	switch {
	case h == nil:
	case h.Answer == nil:
		d.asks.closeAnswered(out, h, false)
	case h.Answer.Decision != api.Allow:
		d.asks.closeAnswered(out, h, failed && strings.Contains(result, text.Head(strings.TrimSpace(claude.Denial(h.Kind, *h.Answer)), 200)))
	case failed && strings.Contains(result, "The user doesn't want to proceed"):
		d.asks.closeAnswered(out, h, false)
	case h.Kind != api.AskQuestion:
		d.asks.closeAnswered(out, h, true)
	}
	return c
}

// tickAsks closes those of hooks whose dialogs Claude no longer lists, and then looks at the screen.
func (d *Driver) tickAsks(out *agent.Output) {
	d.takeRequests(out)
	s := d.view.status
	for _, h := range slices.Clone(d.asks.Held) {
		waited := out.Now.Sub(h.Since)
		over := s.State != "" && !s.waitsForAnswer() && s.newerThan(h.Since, out.Now)
		hookLost := !h.AwaySince.IsZero() && out.Now.Sub(h.AwaySince) > returnTime
		switch {
		case h.Seal == "" || h.Reserved:
		case h.Relay != "" && (hookLost || h.Subagent && h.Answer == nil && waited > subagentHold):
			d.asks.releaseHook(h)
			if h.Answer != nil {
				d.asks.closeUnexplained(out, h)
			}
			h.Since = out.Now
		case h.Subagent && h.Passed: // the terminal had no dialog to race with
			d.asks.closeAnswered(out, h, true)
		case h.Subagent && h.Relay != "", !over && (!h.Passed || s.State != "busy"):
		case h.awaited() && d.mayShowDialog(): // on a busy machine, the list can miss a dialog that follows another
		case h.Answer == nil:
			d.asks.closeAnswered(out, h, false)
		case h.Passed && h.Answer.Decision == api.Allow && h.Kind == api.AskPermission && s.State == "busy" && waited > flushTime:
			d.asks.closeAnswered(out, h, true) // it runs, and may for long
		}
	}
	d.tickScreen(out)
}
