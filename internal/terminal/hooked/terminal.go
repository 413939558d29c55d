package hooked

import (
	"github.com/reins/reins/api"
)

// terminal is what is known of the agent and of the terminal that it runs in.
type terminal struct {
	Agent  string `json:"agent"`
	Cwd    string `json:"cwd"`
	Mode   string `json:"mode,omitempty"`
	NoKeys string `json:"no_keys,omitempty"` // why nothing can be typed: a reason of [api.Dialog]
	Hooked bool   `json:"hooked,omitempty"`  // a hook has spoken

	started bool // by reins, a moment before the agent was
}

// Describe takes what the host knows of the terminal, and returns what can be done with it.
func (d *Driver) Describe(t api.Terminal, title string) api.Capabilities {
	d.terminal.started = t.Origin == api.OriginStarted
	d.terminal.NoKeys = ""
	switch {
	case t.NotifyOnly:
		d.terminal.NoKeys = NotifyOnly
	case t.Pane == "":
		d.terminal.NoKeys = NoPane
	}
	c := api.Capabilities{Title: title, Gate: api.GatePartial, Features: []api.Feature{api.FeatureQuestions}, Modes: []string{}}
	if d.terminal.Agent == "claude" {
		c.Features = append(c.Features, api.FeatureResume, api.FeatureFork, api.FeatureTokens)
	}
	switch {
	case d.terminal.started && d.terminal.Hooked: // a wrapper or managed settings may have taken the hooks away
		c.GateMisses = "what you run with ! or name with @ at the terminal, and what a workflow or the folder's CLAUDE.md loads by itself. " +
			"While the host is down it asks there about every call"
	case d.terminal.Hooked:
		c.GateMisses = "what you run with ! or name with @ at the terminal, what a workflow or the folder's CLAUDE.md loads by itself, " +
			"the skills of --add-dir and --plugin-dir, and every call while the host is down"
	default:
		c.GateMisses = "every call that the agent runs without asking, and every answer given at the terminal"
	}
	return c
}
