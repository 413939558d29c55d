package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

const (
	listModels     = "model/list"
	updateSettings = "thread/settings/update"
)

// settings knows Codex's models, and puts the run's settings in Codex's terms.
type settings struct {
	Catalogue []api.Model  `json:"catalogue,omitempty"`
	Defaults  api.Settings `json:"defaults"` // the model and the effort of Codex's own settings

	settingsDeps
}

type settingsDeps struct {
	core    *rpc.Core
	threads *threads
	atDesk  bool
}

// threadSettings are those of a thread, as Codex reports them.
type threadSettings struct {
	Model, Effort, ApprovalPolicy, ApprovalsReviewer string
	CollaborationMode                                struct{ Mode string }
}

// addModels takes Codex's list of models, and returns the one that it calls the default.
func (s *settings) addModels(result json.RawMessage) (defaultModel string) {
	type entry struct {
		Model, DisplayName, Description string
		IsDefault                       bool
		SupportedReasoningEfforts       []struct{ ReasoningEffort string }
	}
	for _, e := range decode[struct{ Data []entry }](result).Data {
		m := api.Model{ID: e.Model, Name: e.DisplayName, Description: e.Description, Efforts: []string{}}
		for _, effort := range e.SupportedReasoningEfforts {
			m.Efforts = append(m.Efforts, effort.ReasoningEffort)
		}
		s.Catalogue = append(s.Catalogue, m)
		if e.IsDefault {
			defaultModel = e.Model
		}
	}
	return defaultModel
}

func chosenOr(value, otherwise string) string {
	if agent.Chosen(value) {
		return value
	}
	return otherwise
}

func (s *settings) model() string { return chosenOr(s.core.Settings.Model, s.Defaults.Model) }

// noteModel takes the model that the session's thread has.
func (s *settings) noteModel(model string) {
	s.core.Facts.Model, s.Defaults.Model = model, cmp.Or(s.Defaults.Model, model)
}

// wrongEffort says why an effort does not fit the model, as Codex would pass any word on. A model that it does not list may take any.
func (s *settings) wrongEffort(want api.Settings) string {
	for _, m := range s.Catalogue {
		if m.ID == chosenOr(want.Model, s.Defaults.Model) && agent.Chosen(want.Effort) && !slices.Contains(m.Efforts, want.Effort) {
			return fmt.Sprintf("%q is not an effort of %s. Use one of: %s, default.", want.Effort, m.ID, strings.Join(m.Efforts, ", "))
		}
	}
	return ""
}

// change takes on what a person asks for through reins.
func (s *settings) change(change api.Settings, out *agent.Output) {
	if why := s.wrongEffort(agent.Merge(s.core.Settings, change)); why != "" && change.Model+change.Effort != "" {
		out.RefuseSettings(api.Settings{Model: change.Model, Effort: change.Effort}, why)
		change.Model, change.Effort = "", ""
	}
	if change == (api.Settings{}) {
		return
	}
	s.core.Configured(out, change)
	if s.atDesk { // so that it shows them, and uses them
		s.core.Request(out, rpc.Sent{Method: updateSettings}, s.turnParams())
	}
}

// adopt takes on the settings that the session's thread has by now, whoever chose them.
func (s *settings) adopt(now threadSettings, out *agent.Output) {
	if !checkAlwaysAsks(now.ApprovalPolicy, now.ApprovalsReviewer, out) {
		return
	}
	s.noteModel(now.Model)
	var change api.Settings
	before := s.core.Settings
	if now.Model != s.model() || before.Model == "" {
		change.Model = now.Model
	}
	if now.Effort != chosenOr(before.Effort, "") {
		change.Effort = cmp.Or(now.Effort, "default")
	}
	switch planning, planned := now.CollaborationMode.Mode == "plan", before.Mode == api.ModePlan; {
	case planning && !planned:
		change.Mode = api.ModePlan
	case planned && !planning:
		change.Mode = api.ModeDefault
	}
	if change != (api.Settings{}) {
		s.core.Configured(out, change)
	}
}

// turnParams are those of turn/start, less the input.
func (s *settings) turnParams() rpc.Object {
	mode, ofMode := "default", rpc.Object{"model": s.model()}
	if s.core.Settings.Mode == api.ModePlan {
		mode = "plan"
	}
	if effort := chosenOr(s.core.Settings.Effort, s.Defaults.Effort); effort != "" {
		ofMode["reasoning_effort"] = effort
	}
	params := Asking()
	params["threadId"], params["collaborationMode"] = s.threads.Main, rpc.Object{"mode": mode, "settings": ofMode}
	if !s.atDesk { // else the sandbox is its person's choice
		// Codex tries an approved command in its sandbox first, and outside only if that fails at once.
		// A build that writes after a second would fail, whatever a person had allowed.
		params["sandboxPolicy"] = rpc.Object{"type": "dangerFullAccess"}
	}
	return params
}
