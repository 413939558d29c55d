package rpc

import (
	"cmp"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// Core is the state that every such driver has. Later drivers must read its JSON, so only add members.
type Core struct {
	Conn

	// Set again after a restore.
	Hooks agent.Hooks `json:"-"`
	// Reply writes the response to a permission request, in the agent's own form.
	Reply func(Permission, Reply, *agent.Output) `json:"-"`
	// Opening, if set, may add to an ask that is about to be raised.
	Opening func(*Held, *api.Ask, *agent.Output) `json:"-"`

	Cwd      string        `json:"cwd"`
	Settings api.Settings  `json:"settings"`
	Phase    api.State     `json:"phase"`
	Activity *api.Activity `json:"activity,omitempty"`
	Facts    agent.Facts   `json:"facts"`
	Reported agent.Facts   `json:"reported"`
	Calls    []api.Tool    `json:"calls,omitempty"` // without results yet: their ids, names and kinds

	LastAsk int              `json:"last_ask"`
	Asks    map[string]*Held `json:"asks"`              // by ref
	Waiting []Permission     `json:"waiting,omitempty"` // unjudged, while the run is paused
}

// NewCore returns the state of a process that has just started.
func NewCore(cwd string, settings api.Settings) Core {
	settings.Mode = cmp.Or(settings.Mode, api.ModeDefault)
	conn := Conn{Sent: map[string]Sent{}}
	return Core{Conn: conn, Cwd: cwd, Settings: settings, Phase: api.StateSpawning, Asks: map[string]*Held{}}
}

// Ready reports whether the handshake is over.
func (c *Core) Ready() bool { return c.Phase != api.StateSpawning }

// Working reports whether a turn runs.
func (c *Core) Working() bool { return c.Phase == api.StateWorking }

// Settled reports whether there is a conversation, and nothing is under way in it.
func (c *Core) Settled() bool {
	pending := c.Facts.Background + len(c.Sent) + len(c.Asks) + len(c.Waiting)
	return c.Ready() && !c.Working() && c.Facts.Conversation != "" && !c.Facts.Winding && pending == 0
}

// Move reports a change of state, after the facts, so that a session never looks done too soon.
func (c *Core) Move(out *agent.Output, to api.State, cause api.Cause) {
	if to != api.StateWorking {
		c.Activity = nil
	}
	c.ReportFacts(out)
	out.Event(api.Event{Kind: api.EventState, Transition: &api.Transition{From: c.Phase, To: to, Activity: c.Activity, Cause: cause}})
	c.Phase = to
}

// ReportFacts passes on a change to Facts.
func (c *Core) ReportFacts(out *agent.Output) {
	if c.Facts != c.Reported {
		c.Reported = c.Facts
		out.Report(agent.Report{Facts: new(c.Facts)})
	}
}

// updateActivity reports what a turn is busy with.
func (c *Core) updateActivity(out *agent.Output) {
	var now *api.Activity
	if n := len(c.Calls); n > 0 {
		now = &api.Activity{Kind: "tool", Name: c.Calls[n-1].Name}
	}
	for _, h := range c.Asks {
		if h.Request != nil {
			now = &api.Activity{Kind: "permission"}
		}
	}
	if c.Working() && *cmp.Or(now, &api.Activity{}) != *cmp.Or(c.Activity, &api.Activity{}) {
		c.Activity = now
		c.Move(out, api.StateWorking, api.Cause{Kind: "sdk-message", Event: "assistant"})
	}
}

// Called logs a tool call. The event needs only its Tool.
func (c *Core) Called(out *agent.Output, ev api.Event) {
	ev.Kind = api.EventToolCall
	c.Calls = append(c.Calls, api.Tool{ID: ev.Tool.ID, Name: ev.Tool.Name, Kind: ev.Tool.Kind})
	out.Event(ev)
	c.updateActivity(out)
}

// InCall reports whether a call has been logged and its result has not.
func (c *Core) InCall(id string) bool {
	return slices.ContainsFunc(c.Calls, func(t api.Tool) bool { return t.ID == id })
}

// Returned logs the result of a call. The event needs only its text and images.
func (c *Core) Returned(out *agent.Output, id string, failed bool, ev api.Event) {
	ev.Kind, ev.Tool = api.EventToolResult, &api.Tool{ID: id}
	if i := slices.IndexFunc(c.Calls, func(t api.Tool) bool { return t.ID == id }); i >= 0 {
		ev.Tool = new(c.Calls[i])
		c.Calls = slices.Delete(c.Calls, i, i+1)
	}
	ev.Tool.Failed = failed
	out.Event(ev)
	c.updateActivity(out)
}

// Configured reports that the members of change that are set are in force.
func (c *Core) Configured(out *agent.Output, change api.Settings) {
	c.Settings = agent.Merge(c.Settings, change)
	out.TakeSettings(change)
}
