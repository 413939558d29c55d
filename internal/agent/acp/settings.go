package acp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
	"github.com/reins/reins/internal/base/text"
)

// The categories of config option that reins has a setting for.
const (
	categoryMode   = "mode"
	categoryModel  = "model"
	categoryEffort = "thought_level"
)

// keptModes are enforced by reins. An agent's own of the same name would stop it asking.
var keptModes = []string{api.ModeDefault, api.ModeAcceptEdits, api.ModeBypass}

// offer is what an agent says can be set. Modes and models are the older forms.
type offer struct {
	Options []struct {
		ID, Category string
		Current      string `json:"currentValue"`
		Options      []entry
	} `json:"configOptions"`
	Modes *struct {
		Current string  `json:"currentModeId"`
		List    []entry `json:"availableModes"`
	} `json:"modes"`
	Models *struct {
		Current string  `json:"currentModelId"`
		List    []entry `json:"availableModels"`
	} `json:"models"`
}

// entry is a value in any of those forms, or a group of them.
type entry struct {
	Value, ID, ModelID, Name string
	Options                  []entry
}

// choice is one thing that can be set.
type choice struct {
	Option  string   `json:"option,omitempty"` // its id; none in the older forms
	Current string   `json:"current"`
	Initial string   `json:"initial"`
	Values  []string `json:"values"`
	names   []string // only for [Driver.Models], which follows the handshake at once
}

func (c *choice) add(entries []entry) {
	for _, e := range entries {
		if value := cmp.Or(e.Value, e.ID, e.ModelID); value != "" && len(value) <= maxName {
			c.Values, c.names = append(c.Values, value), append(c.names, text.Line(cmp.Or(e.Name, value), 200))
		}
		c.add(e.Options)
	}
}

func (c *choice) has(value string) bool { return c != nil && slices.Contains(c.Values, value) }

// learn takes what is on offer, and reports whether the capabilities have changed.
func (d *Driver) learn(o offer) bool {
	before := d.Choices
	d.Choices = map[string]*choice{}
	for category, c := range before {
		if c.Option == "" || o.Options == nil { // a list of options is always whole
			d.Choices[category] = c
		}
	}
	set := func(category, option, current string, entries []entry) {
		c := &choice{Option: option, Current: text.Head(current, maxName)}
		c.add(entries)
		if c.Initial = c.Current; before[category] != nil && c.has(before[category].Initial) {
			c.Initial = before[category].Initial
		}
		d.Choices[category] = c
	}
	if o.Modes != nil {
		set(categoryMode, "", o.Modes.Current, o.Modes.List)
	}
	if o.Models != nil {
		set(categoryModel, "", o.Models.Current, o.Models.List)
	}
	for _, option := range slices.Backward(o.Options) { // the first of a category wins
		if category := cmp.Or(option.Category, option.ID); slices.Contains([]string{categoryMode, categoryModel, categoryEffort}, category) {
			set(category, option.ID, option.Current, option.Options)
		}
	}
	if model := d.Choices[categoryModel]; model != nil {
		d.Facts.Model = model.Current
	}
	if d.preset() { // the preset says, and its other modes would not ask
		return false
	}
	modes := d.modes()
	changed := []bool{
		!slices.Equal(modes, d.Caps.Modes),
		d.can(api.FeatureModel, d.Choices[categoryModel] != nil),
		d.can(api.FeatureEffort, d.Choices[categoryEffort] != nil),
	}
	d.Caps.Modes = modes
	return slices.Contains(changed, true)
}

// modes returns those that reins keeps and then the agent's own, one of which it takes as the home mode.
func (d *Driver) modes() []string {
	c := d.Choices[categoryMode]
	if c == nil {
		return keptModes
	}
	for _, mode := range slices.Concat([]string{api.ModeDefault, c.Current}, c.Values) {
		// A resumed conversation may be in any mode, and that of the launch is not the home.
		special := mode != api.ModeDefault && (mode == api.ModePlan || slices.Contains(keptModes, mode) || d.Resume != "" && mode == d.Settings.Mode)
		if d.HomeMode == "" && c.has(mode) && !special {
			d.HomeMode = mode
		}
	}
	own := slices.DeleteFunc(slices.Clone(c.Values), func(mode string) bool { return slices.Contains(keptModes, mode) })
	return slices.Concat(keptModes, own)
}

// Models returns the catalogue from the handshake.
func (d *Driver) Models() ([]api.Model, error) {
	models := []api.Model{}
	if c := d.Choices[categoryModel]; c != nil {
		for i, name := range c.names {
			model := api.Model{ID: c.Values[i], Name: name, Efforts: []string{}}
			if effort := d.Choices[categoryEffort]; effort != nil && model.ID == c.Current { // it tells of no other
				model.Efforts = effort.Values
			}
			models = append(models, model)
		}
	}
	return models, nil
}

// Configure asks for the members of change that are set, one by one, as the efforts depend on the model.
func (d *Driver) Configure(change api.Settings, out *agent.Output) {
	idle := len(d.Changes) == 0
	for _, one := range []api.Settings{{Mode: change.Mode}, {Model: change.Model}, {Effort: change.Effort}, {Thinking: change.Thinking}} {
		if one != (api.Settings{}) {
			d.Changes = append(d.Changes, one)
		}
	}
	if idle {
		d.nextChange(out)
	}
}

// nextChange settles changes until one needs the agent. The last of a launch ends the handshake.
func (d *Driver) nextChange(out *agent.Output) {
	for len(d.Changes) > 0 {
		category, value, refusal := d.translate(d.Changes[0])
		c := d.Choices[category]
		if category == categoryMode && refusal == "" && !d.asksIn(value) && d.Hooks.Lax != nil {
			if failure := d.Hooks.Lax(value); failure != nil {
				if refusal = failure.Message; !d.Ready() {
					out.End(failure.Code, refusal)
				}
			}
		}
		if refusal != "" || value == "" || value == c.Current {
			d.settle(refusal, out)
			continue
		}
		method, params := "session/set_config_option", rpc.Object{"sessionId": d.Session, "configId": c.Option, "value": value}
		if c.Option == "" {
			method, params = "session/set_"+category, rpc.Object{"sessionId": d.Session, category + "Id": value}
		}
		d.Request(out, rpc.Sent{Method: method, Settings: d.Changes[0]}, params)
		return
	}
	if !d.Ready() && out.Abort == nil {
		d.Move(out, api.StateReady, api.Cause{Kind: "sdk-message", Event: "system/init"})
	}
}

// translate returns the agent's value for a change, or none if the agent need not hear of it.
func (d *Driver) translate(change api.Settings) (category, value, refusal string) {
	notOneOf := func(what string, values []string) string {
		return fmt.Sprintf("%q is not %s of %s. Use one of: %s.", value, what, d.Caps.Title, text.Line(strings.Join(values, ", "), 500))
	}
	what := "a model"
	switch {
	case change.Mode != "":
		category, value, what = categoryMode, change.Mode, "a mode"
		if !slices.Contains(d.Caps.Modes, value) {
			return category, "", notOneOf(what, d.Caps.Modes)
		}
		if slices.Contains(keptModes, value) {
			value = d.HomeMode
		}
	case change.Model != "":
		category, value = categoryModel, change.Model
	case change.Effort != "":
		category, value, what = categoryEffort, change.Effort, "an effort"
	default:
		value, what = change.Thinking, "thinking"
	}
	switch c := d.Choices[category]; {
	case c.has(value), value == "":
		return category, value, ""
	case c == nil && !agent.Chosen(value):
		return category, "", ""
	case c == nil:
		return category, "", d.Caps.Title + " offers no choice of " + what[strings.LastIndex(what, " ")+1:] + " here. Leave that out."
	case !agent.Chosen(value):
		return category, c.Initial, ""
	default:
		return category, "", notOneOf(what, c.Values)
	}
}

func (d *Driver) changed(f *rpc.Frame, out *agent.Output) {
	if f.Error != nil {
		d.settle(d.Caps.Title+" refused the setting: "+explain(f.Error)+".", out)
	} else {
		if category, value, _ := d.translate(d.Changes[0]); d.Choices[category] != nil {
			d.Choices[category].Current = value
		}
		var o offer
		if rpc.Decode(f.Result, &o); d.learn(o) {
			d.reportCaps(out)
		}
		d.settle("", out)
	}
	d.nextChange(out)
}

// settle ends the first change. A run does not start with other settings than it was given.
func (d *Driver) settle(refusal string, out *agent.Output) {
	change := d.Changes[0]
	d.Changes = d.Changes[1:]
	switch {
	case !d.Ready() && refusal != "":
		d.Changes = nil
		out.End(api.CodeInvalid, refusal)
	case refusal != "":
		out.RefuseSettings(change, refusal)
	case d.Ready():
		d.Configured(out, change)
	}
}

// asksIn reports whether a mode of the agent's own is known to ask.
func (d *Driver) asksIn(mode string) bool { return mode == d.HomeMode || mode == api.ModePlan }

// followMode reports a mode that the agent took by itself, as when it leaves its plan. From one that may not ask, it is sent home.
func (d *Driver) followMode(out *agent.Output) {
	c := d.Choices[categoryMode]
	if c == nil || !d.Ready() || len(d.Changes) > 0 || c.Current == d.Settings.Mode && !slices.Contains(keptModes, c.Current) {
		return
	}
	home := api.Settings{Mode: api.ModeDefault}
	if slices.Contains(keptModes, d.Settings.Mode) {
		home.Mode = d.Settings.Mode
	}
	switch {
	case !d.asksIn(c.Current):
		out.Notice(api.LevelWarning, "mode_undone", d.Caps.Title+" put itself in the mode "+text.Line(c.Current, 100)+", in which it may not ask. reins takes it out again.")
		d.Configure(home, out)
	case c.Current != d.HomeMode:
		d.Configured(out, api.Settings{Mode: c.Current})
	case home.Mode != d.Settings.Mode:
		d.Configured(out, home)
	}
}
