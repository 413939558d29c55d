package ledger

import (
	"cmp"
	"strings"
	"unicode"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/store"
)

// Update renames, marks or archives a session, or changes its settings. A live agent has to confirm those.
func (l Sessions) Update(c Caller, id string, req api.SessionUpdate) (string, error) {
	if err := checkSettings(req.Settings); err != nil {
		return "", err
	}
	return changeSession(l.Store, request{Caller: c, operation: "update", target: id, body: req}, func(e *Edit) error {
		// A stopped session would take a wrong mode at once, and the audit would show it as in force.
		if err := problem.Of(agent.Check(e.s.Capabilities, agent.Launch{Settings: req.Settings})); err != nil {
			return err
		}
		e.s.Title = cmp.Or(text.Line(req.Title, titleLength), e.s.Title)
		e.quiet = req.Settings == api.Settings{}
		if err := e.mark(c, req); err != nil || e.quiet {
			return err
		}
		if err := e.steeredBy(c); err != nil {
			return err
		}
		e.log(notice(api.LevelDetail, "settings_requested", c.Name()+" asked for "+describe(req.Settings)+"."))
		e.settings.wantMode(c, req.Mode)
		if e.run.Ended {
			e.settings.Settle(agent.SettingsChange{Settings: req.Settings})
		} else {
			e.dialect().Configure(e.commanded(), req.Settings)
		}
		return nil
	})
}

// settingChanges follows the changes of a session's model, mode, effort and thinking.
type settingChanges struct{ *rows }

// Settle records what became of a change of settings.
func (sc settingChanges) Settle(change agent.SettingsChange) {
	if pending := sc.s.Pending; pending != nil {
		for waiting, settled := range map[*string]string{
			&pending.Model: change.Settings.Model, &pending.Mode: change.Settings.Mode,
			&pending.Effort: change.Settings.Effort, &pending.Thinking: change.Settings.Thinking,
		} {
			if *waiting == settled {
				*waiting = ""
			}
		}
		if *pending == (api.Settings{}) {
			sc.s.Pending = nil
		}
	}
	if mode := change.Settings.Mode; mode != "" {
		if change.Refused == "" && mode != sc.s.Mode {
			sc.recordMode(sc.s.ModeAskers[mode], sc.s.Mode, mode)
		}
		delete(sc.s.ModeAskers, mode)
	}
	if change.Refused != "" {
		sc.log(notice(api.LevelError, api.NoticeSettingsRefused, "The agent refused "+describe(change.Settings)+": "+change.Refused))
	} else if merged := agent.Merge(sc.s.Settings, change.Settings); merged != sc.s.Settings {
		sc.s.Settings = merged
		sc.log(notice(api.LevelInfo, api.NoticeSettingsChanged, "Now using "+describe(change.Settings)+"."))
	} else {
		sc.log(notice(api.LevelDetail, api.NoticeSettingsChanged, "Still using "+describe(change.Settings)+"."))
	}
}

func describe(s api.Settings) string {
	var parts []string
	for _, member := range [][2]string{{"model", s.Model}, {"mode", s.Mode}, {"effort", s.Effort}, {"thinking", s.Thinking}} {
		if member[1] != "" {
			parts = append(parts, member[0]+" "+member[1])
		}
	}
	return strings.Join(parts, ", ")
}

// checkSettings refuses what no agent takes. The host knows what its agent does.
func checkSettings(s api.Settings) error {
	if strings.ContainsFunc(s.Model+s.Mode+s.Effort, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		return problem.New(api.CodeInvalid, "A model, mode or effort is one word. `reins models` lists models and efforts.")
	}
	switch s.Thinking {
	case "", "on", "off", "default":
		return nil
	}
	return problem.New(api.CodeInvalid, "Thinking is on, off or default, not %q.", text.Line(s.Thinking, 40))
}

// wantMode remembers who asked for a mode, for when the agent takes it on.
func (sc settingChanges) wantMode(c Caller, mode string) {
	if mode == "" {
		return
	}
	if sc.s.ModeAskers == nil {
		sc.s.ModeAskers = map[string]store.Actor{}
	}
	sc.s.ModeAskers[mode] = c.actor()
}
