package hooked

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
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

	logTime = 400 * time.Millisecond

	atTheDesk = "It was answered at the terminal."
)

// held is an open ask. It came from a hook if it has a seal, and else from the screen.
type held struct {
	Ref      string          `json:"ref"`
	Kind     api.AskKind     `json:"kind"`
	Since    time.Time       `json:"since"`
	Call     *gate.Call      `json:"call,omitempty"` // of a permission, which a rule may come to deny while it waits
	Answer   *api.Answer     `json:"answer,omitempty"`
	Subagent bool            `json:"subagent,omitempty"`
	Seal     string          `json:"seal,omitempty"`
	Use      string          `json:"use,omitempty"`
	Input    json.RawMessage `json:"input,omitempty"` // of questions and plans, which an answer must repeat

	Relay     string    `json:"relay,omitempty"`     // the hook process that waits, while one does
	AwaySince time.Time `json:"away_since,omitzero"` // it is not connected
	Passed    bool      `json:"passed,omitempty"`    // it has printed the answer

	Fingerprint string `json:"fingerprint,omitempty"` // of its dialog, if keys are the way to answer
	Manual      bool   `json:"manual,omitempty"`
	Reserved    bool   `json:"reserved,omitempty"` // keys may be on their way
}

// awaited reports whether its hook waits, and no answer has come from afar.
func (h *held) awaited() bool { return h.Relay != "" && h.Answer == nil }

func (d *Driver) find(fits func(*held) bool) *held {
	if i := slices.IndexFunc(d.s.Asks, fits); i >= 0 {
		return d.s.Asks[i]
	}
	return nil
}

func (d *Driver) open(out *agent.Output, h *held, ask api.Ask) {
	d.s.LastAsk++
	h.Ref, h.Kind, h.Since = "ask-"+strconv.Itoa(d.s.LastAsk), ask.Kind, out.Now
	ask.ID, ask.State, ask.Dialog = h.Ref, api.AskOpen, cmp.Or(ask.Dialog, new(api.Dialog))
	d.s.Asks = append(d.s.Asks, h)
	out.Event(api.Event{Kind: api.EventAsk, Ask: &ask})
}

func (d *Driver) close(out *agent.Output, h *held, state api.AskState, outcome string) {
	d.release(h)
	d.s.Asks = slices.DeleteFunc(d.s.Asks, func(other *held) bool { return other == h })
	d.sightAt = out.Now // what the screen shows may be this one still
	out.CloseAsk(h.Ref, state, outcome)
}

// release lets a hook go with no word. Claude does not end one that the person has beaten with a yes.
func (d *Driver) release(h *held) {
	if h.Relay != "" {
		d.effects = append(d.effects, Effect{Ref: h.Relay, Reply: nothing})
	}
	h.Relay, h.AwaySince = "", time.Time{}
}

// lapse closes an ask whose dialog has gone with no word of how.
func (d *Driver) lapse(out *agent.Output, h *held) {
	if h.Answer != nil {
		d.close(out, h, api.AskUncertain, "The dialog has closed, and the agent has not shown whose answer it took.")
	} else {
		d.close(out, h, api.AskWithdrawn, atTheDesk)
	}
}

// request is a hook's for leave.
type request struct {
	relay string
	again bool
	Event
	at time.Time
}

// takeRequests gives the transcript a moment, so that an ask follows its prompt and its call in the log.
func (d *Driver) takeRequests(out *agent.Output) {
	d.early = slices.DeleteFunc(d.early, func(r request) bool {
		seal := claude.Seal(r.Input)
		if r.Subagent == "" && out.Now.Sub(r.at) < logTime && slices.ContainsFunc(d.s.Calls, func(c call) bool { return c.Seal == seal && !c.Logged }) {
			return false
		}
		if reply := d.requested(r.relay, r.again, r.Event, out); reply != nil {
			d.effects = append(d.effects, Effect{Ref: r.relay, Reply: reply})
		} else if h := d.find(func(h *held) bool { return h.Relay == r.relay }); !r.again {
			h.Since = r.at
		}
		return true
	})
}

// requested opens the ask of a dialog, and returns nil while its hook is to wait.
func (d *Driver) requested(relay string, again bool, e Event, out *agent.Output) json.RawMessage {
	if h := d.find(func(h *held) bool { return h.Relay == relay }); h != nil {
		if h.AwaySince = (time.Time{}); h.Answer != nil { // one process prints one reply, so this cannot land twice
			return decision(h, *h.Answer)
		}
		return nil
	}
	h := &held{Relay: relay, Seal: claude.Seal(e.Input), Subagent: e.Subagent != ""}
	// The request has no id of its own.
	var about call
	if i := slices.IndexFunc(d.s.Calls, func(c call) bool {
		return c.Name == e.Tool && c.Seal == h.Seal && c.Subagent == h.Subagent && !c.Done && d.find(func(h *held) bool { return h.Use == c.Use }) == nil
	}); i >= 0 {
		about = d.s.Calls[i]
	}
	c, ask := claude.AskAbout(about.Use, e.Tool, e.Input, d.s.Cwd)
	if again || ask.Kind == "" {
		return nothing
	}
	c.Cwd, h.Use, ask.Subagent = cmp.Or(e.Cwd, c.Cwd), about.Use, h.Subagent
	if t := d.s.Turn; t != nil && ask.Kind == api.AskPlan {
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
		if h.Call = agent.Kept(c); d.s.Mode != api.ModePlan {
			ask.Similar = d.hooks.Offer(c)
		}
	}
	if seen := d.find(func(h *held) bool { return h.Seal == "" && !h.Reserved }); seen != nil {
		d.close(out, seen, api.AskWithdrawn, "The agent has now described this itself.")
	}
	d.open(out, h, ask)
	return nil
}

// Left says that a hook went before it had a reply. Claude ends it when the person says no.
func (d *Driver) Left(relay string, out *agent.Output) {
	d.carried(relay, false, out)
	d.early = slices.DeleteFunc(d.early, func(r request) bool { return r.relay == relay })
	if h := d.find(func(h *held) bool { return h.Relay == relay }); h != nil && !h.Passed {
		h.Relay = ""
		d.close(out, h, api.AskWithdrawn, atTheDesk)
	}
}

// Passed says whether a hook has printed its reply. That it has is no proof that the reply won.
func (d *Driver) Passed(relay string, printed bool, out *agent.Output) {
	d.carried(relay, printed, out)
	if h := d.find(func(h *held) bool { return h.Relay == relay }); h != nil && printed {
		h.Relay, h.Passed, h.Since = "", true, out.Now
	} else if h != nil {
		h.AwaySince = out.Now
	}
}

// Answer passes on the one answer to an ask, through its hook if that waits, and else by keys.
func (d *Driver) Answer(ref string, answer api.Answer, out *agent.Output) bool {
	h := d.find(func(h *held) bool { return h.Ref == ref })
	if h == nil || h.Answer != nil {
		return false
	}
	if answer.Decision == api.Allow && h.Call != nil {
		if verdict := d.hooks.Judge(*h.Call); verdict.Action == gate.Deny {
			out.Judged(*h.Call, verdict)
			if h.Relay != "" {
				d.effects, h.Relay = append(d.effects, Effect{Ref: h.Relay, Reply: decision(h, api.Answer{Decision: api.Deny, Message: verdict.Reason})}), ""
			}
			d.close(out, h, api.AskWithdrawn, verdict.Reason)
			return false
		}
	}
	switch {
	case h.Relay != "":
		d.effects = append(d.effects, Effect{Ref: h.Relay, Reply: decision(h, answer)})
	case h.Fingerprint == "" || h.Manual || d.s.NoKeys != "":
		d.close(out, h, api.AskWithdrawn, "Only the terminal can answer it now, and nothing was typed.")
		return false
	default:
		h.Reserved = true
		d.effects = append(d.effects, Effect{Ref: h.Ref, Answer: &Keys{h.Fingerprint, answer}})
	}
	h.Answer = &answer
	return true
}

// ran takes a hook's word that a call was let through, by whichever side.
func (d *Driver) ran(e Event, out *agent.Output) {
	if i := slices.IndexFunc(d.s.Calls, func(c call) bool { return c.Use == e.Use }); i >= 0 && d.s.Calls[i].Subagent {
		d.s.Calls = slices.Delete(d.s.Calls, i, i+1) // the transcript has nothing of it
	} else if i >= 0 {
		d.s.Calls[i].Done = true
	}
	h := d.find(func(h *held) bool {
		return h.Seal != "" && !h.Reserved && (h.Use == e.Use || h.Use == "" && h.Seal == claude.Seal(e.Input))
	})
	if h == nil {
		return
	}
	ours := h.Answer != nil && h.Answer.Decision == api.Allow
	if ours && h.Kind == api.AskQuestion {
		var took struct {
			Answers map[string]any `json:"answers"`
		}
		given, _ := claude.WithAnswers(h.Input, *h.Answer)["answers"].(map[string]any)
		ours = json.Unmarshal(e.Input, &took) == nil && maps.EqualFunc(given, took.Answers, func(a, b any) bool { s, _ := b.(string); return a == s })
	}
	d.settle(out, h, ours)
}

// returned takes a call's result from the transcript, which alone tells of a no.
func (d *Driver) returned(out *agent.Output, use string, failed bool, result string) (c call) {
	if i := slices.IndexFunc(d.s.Calls, func(c call) bool { return c.Use == use }); i >= 0 {
		c = d.s.Calls[i]
	}
	h := d.find(func(h *held) bool {
		return h.Seal != "" && !h.Reserved && (h.Use == use || h.Use == "" && h.Seal == c.Seal)
	})
	switch {
	case h == nil:
	case h.Answer == nil:
		d.settle(out, h, false)
	case h.Answer.Decision != api.Allow:
		d.settle(out, h, failed && strings.Contains(result, text.Head(strings.TrimSpace(claude.Denial(h.Kind, *h.Answer)), 200)))
	case failed && strings.Contains(result, "The user doesn't want to proceed"):
		d.settle(out, h, false)
	case h.Kind != api.AskQuestion:
		d.settle(out, h, true)
	}
	return c
}

func (d *Driver) settle(out *agent.Output, h *held, ours bool) {
	if ours {
		d.close(out, h, api.AskDelivered, "")
	} else {
		d.close(out, h, api.AskWithdrawn, atTheDesk)
	}
}

// tickAsks closes those of hooks whose dialogs Claude no longer lists, and then looks at the screen.
func (d *Driver) tickAsks(out *agent.Output) {
	d.takeRequests(out)
	s := d.status
	for _, h := range slices.Clone(d.s.Asks) {
		waited := out.Now.Sub(h.Since)
		over := s.State != "" && !s.waitsForAnswer() && s.newerThan(h.Since, out.Now)
		switch {
		case h.Seal == "" || h.Reserved:
		case h.Relay != "" && (!h.AwaySince.IsZero() && out.Now.Sub(h.AwaySince) > returnTime || h.Subagent && h.Answer == nil && waited > subagentHold):
			if d.release(h); h.Answer != nil {
				d.lapse(out, h)
			}
			h.Since = out.Now
		case h.Subagent && h.Passed: // the terminal had no dialog to race with
			d.settle(out, h, true)
		case h.Subagent && h.Relay != "", !over && (!h.Passed || s.State != "busy"):
		case h.awaited() && d.mayShowDialog(): // on a busy machine, the list can miss a dialog that follows another
		case h.Answer == nil:
			d.settle(out, h, false)
		case h.Passed && h.Answer.Decision == api.Allow && h.Kind == api.AskPermission && s.State == "busy" && waited > flushTime:
			d.settle(out, h, true) // it runs, and may for long
		}
	}
	d.tickScreen(out)
}
