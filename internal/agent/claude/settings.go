package claude

import (
	"cmp"
	"errors"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// thinkingBudget turns thinking on. Only models from before adaptive thinking use the number.
const thinkingBudget = 31999

// NoticeThinkingIgnored is the code of a notice that the model passes over the setting for thinking.
const NoticeThinkingIgnored = "thinking_stays_on"

// settings knows Claude's models, and changes its model, mode, effort and thinking.
type settings struct {
	Current   api.Settings `json:"settings"`
	Catalogue []model      `json:"models,omitempty"`
	NoLogin   bool         `json:"no_login,omitempty"`

	settingsDeps
}

type settingsDeps struct {
	control *control
	budget  func() int64 // as [agent.Hooks.ThinkingTokens]
}

// model is one entry of Claude's catalogue.
type model struct {
	Value        string   `json:"value"`
	Resolved     string   `json:"resolvedModel"`
	DisplayName  string   `json:"displayName"`
	Description  string   `json:"description"`
	Efforts      []string `json:"supportedEffortLevels"`
	Adaptive     bool     `json:"supportsAdaptiveThinking,omitempty"`
	CanSkipThink *bool    `json:"supportsThinkingOff,omitempty"`
}

func (s *settings) models() ([]api.Model, error) {
	if s.NoLogin { // its list would not be the user's
		return nil, errors.New("it is not logged in. " + loginAdvice)
	}
	models := []api.Model{}
	for _, m := range s.Catalogue {
		efforts := append([]string{}, m.Efforts...)
		models = append(models, api.Model{ID: m.Value, Name: m.DisplayName, Description: m.Description, Efforts: efforts})
	}
	return models, nil
}

func (s *settings) planning() bool { return s.Current.Mode == api.ModePlan }

// change makes one request for each member that is set.
func (s *settings) change(change api.Settings, out *agent.Output) {
	ask := func(subtype string, one api.Settings, members object) {
		s.control.send(out, request{Subtype: subtype, Settings: one}, members)
	}
	if change.Model != "" {
		ask("set_model", api.Settings{Model: change.Model}, object{"model": change.Model})
	}
	if change.Mode != "" {
		ask("set_permission_mode", api.Settings{Mode: change.Mode}, object{"mode": change.Mode})
	}
	if change.Effort != "" {
		var level any
		if agent.Chosen(change.Effort) {
			level = change.Effort
		}
		ask("apply_flag_settings", api.Settings{Effort: change.Effort}, object{"settings": object{"effortLevel": level}})
	}
	if change.Thinking != "" {
		// Null would mean "as launched", which may be off; Claude's own choice is on.
		budget := cmp.Or(s.thinkingTokens(), thinkingBudget)
		if change.Thinking == "off" {
			budget = 0
		}
		ask("set_max_thinking_tokens", api.Settings{Thinking: change.Thinking}, object{"max_thinking_tokens": budget})
	}
}

func (s *settings) onChanged(change api.Settings, r *response, out *agent.Output) {
	if r.Subtype != "success" {
		why := cmp.Or(r.Error, "Claude Code gave no reason.")
		if r.ErrorCode == "bypass_not_launched" {
			why = "Claude Code enters this mode only at start. Stop the session, set the mode, then resume it."
		}
		out.RefuseSettings(change, why)
		return
	}
	s.Current = agent.Merge(s.Current, change)
	out.TakeSettings(change)
	if change.Model != "" || change.Thinking != "" {
		s.checkThinking(out)
	}
}

// adopt reports a change that Claude made itself, as when a plan is approved.
func (s *settings) adopt(change api.Settings, out *agent.Output) {
	if merged := agent.Merge(s.Current, change); merged != s.Current {
		s.Current = merged
		out.TakeSettings(change)
	}
}

func (s *settings) thinkingTokens() int64 {
	if s.budget == nil {
		return 0
	}
	return s.budget()
}

// checkThinking says when "off" or a budget has no effect, as Claude accepts either in silence.
func (s *settings) checkThinking(out *agent.Output) {
	name := cmp.Or(s.Current.Model, "default")
	i := slices.IndexFunc(s.Catalogue, func(m model) bool { return m.Value == name || m.Resolved == name })
	if i < 0 {
		return
	}
	switch m, off := s.Catalogue[i], s.Current.Thinking == "off"; {
	case off && m.CanSkipThink != nil && !*m.CanSkipThink:
		out.Notice(api.LevelWarning, NoticeThinkingIgnored,
			m.Resolved+" always thinks, so turning thinking off has no effect. Lower the effort instead.")
	case !off && m.Adaptive && s.thinkingTokens() > 0:
		out.Notice(api.LevelWarning, NoticeThinkingIgnored,
			m.Resolved+" chooses how much to think, so a budget has no effect. Set the effort instead.")
	}
}
