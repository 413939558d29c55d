package claude

import (
	"cmp"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// thinkingBudget turns thinking on. Only models from before adaptive thinking use the number.
const thinkingBudget = 31999

// NoticeThinkingIgnored is the code of a notice that the model passes over the setting for thinking.
const NoticeThinkingIgnored = "thinking_stays_on"

// Configure asks Claude to take on the members of change that are set. Each is reported apart.
func (d *Driver) Configure(change api.Settings, out *agent.Output) {
	if change.Model != "" {
		d.request(out, request{Subtype: "set_model", Settings: api.Settings{Model: change.Model}}, object{"model": change.Model})
	}
	if change.Mode != "" {
		d.request(out, request{Subtype: "set_permission_mode", Settings: api.Settings{Mode: change.Mode}}, object{"mode": change.Mode})
	}
	if change.Effort != "" {
		var level any
		if agent.Chosen(change.Effort) {
			level = change.Effort
		}
		d.request(out, request{Subtype: "apply_flag_settings", Settings: api.Settings{Effort: change.Effort}}, object{"settings": object{"effortLevel": level}})
	}
	if change.Thinking != "" {
		// Null would mean "as launched", which may be off; Claude's own choice is on.
		budget := cmp.Or(d.thinkingTokens(), thinkingBudget)
		if change.Thinking == "off" {
			budget = 0
		}
		d.request(out, request{Subtype: "set_max_thinking_tokens", Settings: api.Settings{Thinking: change.Thinking}}, object{"max_thinking_tokens": budget})
	}
}

func (d *Driver) configured(change api.Settings, r *response, out *agent.Output) {
	if r.Subtype != "success" {
		why := cmp.Or(r.Error, "Claude Code gave no reason.")
		if r.ErrorCode == "bypass_not_launched" {
			why = "Claude Code enters this mode only at start. Stop the session, set the mode, then resume it."
		}
		out.RefuseSettings(change, why)
		return
	}
	d.s.Settings = agent.Merge(d.s.Settings, change)
	out.TakeSettings(change)
	if change.Model != "" || change.Thinking != "" {
		d.checkThinking(out)
	}
}

// adopt reports a change that Claude made itself, as when a plan is approved.
func (d *Driver) adopt(change api.Settings, out *agent.Output) {
	if merged := agent.Merge(d.s.Settings, change); merged != d.s.Settings {
		d.s.Settings = merged
		out.TakeSettings(change)
	}
}

func (d *Driver) thinkingTokens() int64 {
	if d.hooks.ThinkingTokens == nil {
		return 0
	}
	return d.hooks.ThinkingTokens()
}

// checkThinking says when "off" or a budget has no effect, as Claude accepts either in silence.
func (d *Driver) checkThinking(out *agent.Output) {
	name := cmp.Or(d.s.Settings.Model, "default")
	i := slices.IndexFunc(d.s.Models, func(m model) bool { return m.Value == name || m.Resolved == name })
	if i < 0 {
		return
	}
	switch m, off := d.s.Models[i], d.s.Settings.Thinking == "off"; {
	case off && m.CanSkipThink != nil && !*m.CanSkipThink:
		out.Notice(api.LevelWarning, NoticeThinkingIgnored, m.Resolved+" always thinks, so turning thinking off has no effect. Lower the effort instead.")
	case !off && m.Adaptive && d.thinkingTokens() > 0:
		out.Notice(api.LevelWarning, NoticeThinkingIgnored, m.Resolved+" chooses how much to think, so a budget has no effect. Set the effort instead.")
	}
}
