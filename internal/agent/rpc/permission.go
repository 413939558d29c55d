package rpc

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/gate"
)

// Permission is an agent's request for permission to make a tool call.
type Permission struct {
	Request  json.RawMessage `json:"request"` // its id
	Tool     *api.Tool       `json:"tool"`    // for the card
	Call     gate.Call       `json:"call"`    // for the gate
	Reason   string          `json:"reason,omitempty"`
	Subagent bool            `json:"subagent,omitempty"`
	Personal bool            `json:"personal,omitempty"` // Call does not show all that a yes would grant, so only a person gives one
	Harmless bool            `json:"harmless,omitempty"` // the agent would not have asked, but for reins, so every mode allows it
	Lasting  bool            `json:"lasting,omitempty"`  // a yes covers later calls of any kind too
	Insisted bool            `json:"insisted,omitempty"` // a rule of the agent's own says to ask, which holds in a sandbox too
	Form     json.RawMessage `json:"form,omitempty"`     // the driver's own: what it needs to write the reply
}

// Reply is what became of a [Permission].
type Reply struct {
	Allow  bool
	Cancel bool   // the turn is being interrupted
	Why    string // of a refusal, for the model; empty if a person gave no reason
}

// Held is an open ask.
type Held struct {
	Request    json.RawMessage `json:"request,omitempty"` // the id of the request that waits; none for an async ask
	Permission *Permission     `json:"leave,omitempty"`
	Kind       api.AskKind     `json:"kind"`
	Questions  []api.Question  `json:"questions,omitempty"`
	Form       json.RawMessage `json:"form,omitempty"` // the driver's own
	Answered   bool            `json:"answered,omitempty"`
}

// Seek takes a permission request to the gate, unless the run is paused.
func (c *Core) Seek(p Permission, out *agent.Output) {
	// Even a call that would be denied waits, or a turn made of those would never end.
	if c.Hooks.Paused != nil && c.Hooks.Paused() {
		c.Waiting = append(c.Waiting, p)
		return
	}
	c.decide(p, out)
}

func (c *Core) decide(p Permission, out *agent.Output) {
	verdict := c.Hooks.Judge(p.Call)
	if p.Insisted && verdict.Rule == gate.RuleSandbox {
		verdict = gate.Verdict{Action: gate.Agent}
	}
	if p.Personal && c.wallsSuffice(p) {
		p.Personal = false
	}
	allowed := verdict.AllowedInMode(c.Settings.Mode, p.Harmless, func() gate.Reach { return c.Hooks.Reach(p.Call) })
	if allowed && verdict.Action == gate.Agent && !p.Personal {
		verdict.Reason = "No rule covers all of this, and the mode " + c.Settings.Mode + " allows it."
	}
	out.Judged(p.Call, verdict)
	switch {
	case verdict.Action == gate.Deny:
		c.deny(p, verdict, out)
	case allowed && !p.Personal:
		c.Reply(p, Reply{Allow: true}, out)
	default:
		ask := api.Ask{Tool: p.Tool, Reason: p.Reason, Subagent: p.Subagent}
		if verdict.Action == gate.Ask {
			ask.Reason, ask.Rule = verdict.Reason, verdict.Rule
		} else if c.Hooks.Offer != nil && c.Settings.Mode != api.ModePlan && !p.Personal {
			ask.Similar = c.Hooks.Offer(p.Call)
		}
		p.Call, p.Tool = *agent.Kept(p.Call), &api.Tool{ID: p.Tool.ID, Name: p.Tool.Name, Kind: p.Tool.Kind}
		c.Open(out, &Held{Request: p.Request, Permission: &p, Kind: api.AskPermission}, ask)
	}
}

// wallsSuffice reports whether a sandbox makes up for what a request does not show.
func (c *Core) wallsSuffice(p Permission) bool {
	if p.Lasting {
		return c.Settings.Mode != api.ModePlan && c.Hooks.WallsSuffice("")
	}
	return c.Settings.Mode != api.ModePlan && c.Hooks.WallsSuffice(p.Tool.Kind)
}

// Restrictions returns the policy's rules that ask or deny in this session.
func (c *Core) Restrictions() gate.Restrictions {
	if c.Hooks.Restrictions == nil {
		return nil
	}
	return c.Hooks.Restrictions()
}

func (c *Core) deny(p Permission, verdict gate.Verdict, out *agent.Output) {
	out.Denied(p.Tool, verdict)
	c.Reply(p, Reply{Why: verdict.Reason}, out)
}

// Open raises an ask, and returns its ref. That is ours, as an agent may use a request's id again.
func (c *Core) Open(out *agent.Output, h *Held, ask api.Ask) string {
	c.LastAsk++
	ask.ID, ask.Kind, ask.State = "ask-"+strconv.Itoa(c.LastAsk), h.Kind, api.AskOpen
	c.Asks[ask.ID] = h
	if c.Opening != nil {
		c.Opening(h, &ask, out)
	}
	out.Event(api.Event{Kind: api.EventAsk, Ask: &ask})
	c.updateActivity(out)
	return ask.ID
}

// Close gives an ask its last state.
func (c *Core) Close(out *agent.Output, ref string, state api.AskState, outcome string) {
	if c.Asks[ref] != nil {
		delete(c.Asks, ref)
		out.CloseAsk(ref, state, outcome)
		c.updateActivity(out)
	}
}

// Refs returns the refs of the asks that match, in a fixed order.
func (c *Core) Refs(match func(*Held) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Asks)), func(ref string) bool { return !match(c.Asks[ref]) })
}

// Permit passes on the answer to a permission, and reports whether it did. The
// driver closes the ask as delivered once the agent shows that it has it.
func (c *Core) Permit(ref string, answer api.Answer, out *agent.Output) bool {
	h := c.Asks[ref]
	if h == nil || h.Answered || h.Permission == nil {
		return false
	}
	// A held call is never judged again into a yes, but a yes does not beat a rule that denies it by now.
	if answer.Decision == api.Allow {
		if verdict := c.Hooks.Judge(h.Permission.Call); verdict.Action == gate.Deny {
			out.Judged(h.Permission.Call, verdict)
			c.deny(*h.Permission, verdict, out)
			c.Close(out, ref, api.AskWithdrawn, verdict.Reason)
			return false
		}
	}
	h.Answered = true
	c.Reply(*h.Permission, Reply{Allow: answer.Decision == api.Allow, Why: answer.Message}, out)
	return true
}

// Deferred reports whether tool calls wait because the run was paused. They have not been judged.
func (c *Core) Deferred() bool { return len(c.Waiting) > 0 }

// Proceed lets the calls that wait go on to the gate.
func (c *Core) Proceed(out *agent.Output) {
	waiting := c.Waiting
	c.Waiting = nil
	for _, p := range waiting {
		c.decide(p, out)
	}
}

// Abandon refuses every call that is deferred or waits for a person, as its turn is being interrupted.
func (c *Core) Abandon(out *agent.Output) {
	for _, p := range c.Waiting {
		c.Reply(p, Reply{Cancel: true}, out)
	}
	c.Waiting = nil
	for _, ref := range c.Refs(func(h *Held) bool { return h.Permission != nil && !h.Answered }) {
		c.Reply(*c.Asks[ref].Permission, Reply{Cancel: true}, out)
		c.Close(out, ref, api.AskWithdrawn, "The turn was cancelled.")
	}
}
