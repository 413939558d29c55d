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

// settings knows what the agent lets a client set, and makes changes one at a time.
type settings struct {
	Choices  map[string]*choice `json:"choices"`           // by category
	HomeMode string             `json:"home,omitempty"`    // the agent's mode under those that reins keeps
	Changes  []api.Settings     `json:"changes,omitempty"` // one member each; the first has been sent

	settingsDeps
}

type settingsDeps struct {
	core *rpc.Core
	peer *peer
}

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

// takeOffer takes what is on offer, and reports whether the capabilities have changed.
func (s *settings) takeOffer(o offer) bool {
	before := s.Choices
	s.Choices = map[string]*choice{}
	for category, c := range before {
		if c.Option == "" || o.Options == nil { // a list of options is always whole
			s.Choices[category] = c
		}
	}
	set := func(category, option, current string, entries []entry) {
		c := &choice{Option: option, Current: text.Head(current, maxName)}
		c.add(entries)
		c.Initial = c.Current
		if before[category] != nil && c.has(before[category].Initial) {
			c.Initial = before[category].Initial
		}
		s.Choices[category] = c
	}
	if o.Modes != nil {
		set(categoryMode, "", o.Modes.Current, o.Modes.List)
	}
	if o.Models != nil {
		set(categoryModel, "", o.Models.Current, o.Models.List)
	}
	for _, option := range slices.Backward(o.Options) { // the first of a category wins
		category := cmp.Or(option.Category, option.ID)
		if slices.Contains([]string{categoryMode, categoryModel, categoryEffort}, category) {
			set(category, option.ID, option.Current, option.Options)
		}
	}
	if model := s.Choices[categoryModel]; model != nil {
		s.core.Facts.Model = model.Current
	}
	if s.peer.preset() { // the preset says, and its other modes would not ask
		return false
	}
	modes := s.modes()
	changed := []bool{
		!slices.Equal(modes, s.peer.Caps.Modes),
		s.peer.setFeature(api.FeatureModel, s.Choices[categoryModel] != nil),
		s.peer.setFeature(api.FeatureEffort, s.Choices[categoryEffort] != nil),
	}
	s.peer.Caps.Modes = modes
	return slices.Contains(changed, true)
}

// modes returns those that reins keeps and then the agent's own, one of which it takes as the home mode.
func (s *settings) modes() []string {
	c := s.Choices[categoryMode]
	if c == nil {
		return keptModes
	}
	for _, mode := range slices.Concat([]string{api.ModeDefault, c.Current}, c.Values) {
		// A resumed conversation may be in any mode, and that of the launch is not the home.
		launched := s.peer.Resume != "" && mode == s.core.Settings.Mode
		special := mode != api.ModeDefault && (mode == api.ModePlan || slices.Contains(keptModes, mode) || launched)
		if s.HomeMode == "" && c.has(mode) && !special {
			s.HomeMode = mode
		}
	}
	own := slices.DeleteFunc(slices.Clone(c.Values), func(mode string) bool { return slices.Contains(keptModes, mode) })
	return slices.Concat(keptModes, own)
}

func (s *settings) models() []api.Model {
	models := []api.Model{}
	if c := s.Choices[categoryModel]; c != nil {
		for i, name := range c.names {
			model := api.Model{ID: c.Values[i], Name: name, Efforts: []string{}}
			if effort := s.Choices[categoryEffort]; effort != nil && model.ID == c.Current { // it tells of no other
				model.Efforts = effort.Values
			}
			models = append(models, model)
		}
	}
	return models
}

// change asks for the members of change that are set, one by one, as the efforts depend on the model.
func (s *settings) change(change api.Settings, out *agent.Output) {
	idle := len(s.Changes) == 0
	for _, one := range []api.Settings{{Mode: change.Mode}, {Model: change.Model}, {Effort: change.Effort}, {Thinking: change.Thinking}} {
		if one != (api.Settings{}) {
			s.Changes = append(s.Changes, one)
		}
	}
	if idle {
		s.nextChange(out)
	}
}

// nextChange settles changes until one needs the agent. The last of a launch ends the handshake.
func (s *settings) nextChange(out *agent.Output) {
	for len(s.Changes) > 0 {
		category, value, refusal := s.translate(s.Changes[0])
		c := s.Choices[category]
		if category == categoryMode && refusal == "" && !s.asksIn(value) && s.core.Hooks.Lax != nil {
			if failure := s.core.Hooks.Lax(value); failure != nil {
				refusal = failure.Message
				if !s.core.Ready() {
					out.End(failure.Code, refusal)
				}
			}
		}
		if refusal != "" || value == "" || value == c.Current {
			s.finishChange(refusal, out)
			continue
		}
		method, params := "session/set_config_option", rpc.Object{"sessionId": s.peer.Session, "configId": c.Option, "value": value}
		if c.Option == "" {
			method, params = "session/set_"+category, rpc.Object{"sessionId": s.peer.Session, category + "Id": value}
		}
		s.core.Request(out, rpc.Sent{Method: method, Settings: s.Changes[0]}, params)
		return
	}
	if !s.core.Ready() && out.Abort == nil {
		s.core.Move(out, api.StateReady, api.Cause{Kind: "sdk-message", Event: "system/init"})
	}
}

// translate returns the agent's value for a change, or none if the agent need not hear of it.
func (s *settings) translate(change api.Settings) (category, value, refusal string) {
	notOneOf := func(what string, values []string) string {
		return fmt.Sprintf("%q is not %s of %s. Use one of: %s.",
			value, what, s.peer.Caps.Title, text.Line(strings.Join(values, ", "), 500))
	}
	what := "a model"
	switch {
	case change.Mode != "":
		category, value, what = categoryMode, change.Mode, "a mode"
		if !slices.Contains(s.peer.Caps.Modes, value) {
			return category, "", notOneOf(what, s.peer.Caps.Modes)
		}
		if slices.Contains(keptModes, value) {
			value = s.HomeMode
		}
	case change.Model != "":
		category, value = categoryModel, change.Model
	case change.Effort != "":
		category, value, what = categoryEffort, change.Effort, "an effort"
	default:
		value, what = change.Thinking, "thinking"
	}
	switch c := s.Choices[category]; {
	case c.has(value), value == "":
		return category, value, ""
	case c == nil && !agent.Chosen(value):
		return category, "", ""
	case c == nil:
		return category, "", s.peer.Caps.Title + " offers no choice of " + what[strings.LastIndex(what, " ")+1:] + " here. Leave that out."
	case !agent.Chosen(value):
		return category, c.Initial, ""
	default:
		return category, "", notOneOf(what, c.Values)
	}
}

func (s *settings) onChanged(f *rpc.Frame, out *agent.Output) {
	if f.Error != nil {
		s.finishChange(s.peer.Caps.Title+" refused the setting: "+explain(f.Error)+".", out)
	} else {
		if category, value, _ := s.translate(s.Changes[0]); s.Choices[category] != nil {
			s.Choices[category].Current = value
		}
		var o offer
		rpc.Decode(f.Result, &o)
		if s.takeOffer(o) {
			s.peer.reportCaps(out)
		}
		s.finishChange("", out)
	}
	s.nextChange(out)
}

// finishChange ends the first change. A run does not start with other settings than it was given.
func (s *settings) finishChange(refusal string, out *agent.Output) {
	change := s.Changes[0]
	s.Changes = s.Changes[1:]
	switch {
	case !s.core.Ready() && refusal != "":
		s.Changes = nil
		out.End(api.CodeInvalid, refusal)
	case refusal != "":
		out.RefuseSettings(change, refusal)
	case s.core.Ready():
		s.core.Configured(out, change)
	}
}

// asksIn reports whether a mode of the agent's own is known to ask.
func (s *settings) asksIn(mode string) bool { return mode == s.HomeMode || mode == api.ModePlan }

// followMode reports a mode that the agent took by itself, as when it leaves its plan. From one that may not ask, it is sent home.
func (s *settings) followMode(out *agent.Output) {
	c := s.Choices[categoryMode]
	if c == nil || !s.core.Ready() || len(s.Changes) > 0 || c.Current == s.core.Settings.Mode && !slices.Contains(keptModes, c.Current) {
		return
	}
	home := api.Settings{Mode: api.ModeDefault}
	if slices.Contains(keptModes, s.core.Settings.Mode) {
		home.Mode = s.core.Settings.Mode
	}
	switch {
	case !s.asksIn(c.Current):
		out.Notice(api.LevelWarning, "mode_undone", s.peer.Caps.Title+" put itself in the mode "+text.Line(c.Current, 100)+
			", in which it may not ask. reins takes it out again.")
		s.change(home, out)
	case c.Current != s.HomeMode:
		s.core.Configured(out, api.Settings{Mode: c.Current})
	case home.Mode != s.core.Settings.Mode:
		s.core.Configured(out, home)
	}
}
