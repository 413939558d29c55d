package codex

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/rpc"
)

// Models returns the catalogue that Codex gave in the handshake.
func (d *Driver) Models() ([]api.Model, error) { return append([]api.Model{}, d.Catalogue...), nil }

func (d *Driver) listed(result json.RawMessage) {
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
		if d.Catalogue = append(d.Catalogue, m); e.IsDefault {
			d.Defaults.Model = e.Model
		}
	}
}

func chosen(value, otherwise string) string {
	if agent.Chosen(value) {
		return value
	}
	return otherwise
}

func (d *Driver) model() string { return chosen(d.Settings.Model, d.Defaults.Model) }

// wrongEffort says why settings do not fit, as Codex would pass any word on. A model that it does not list may take any.
func (d *Driver) wrongEffort(s api.Settings) string {
	for _, m := range d.Catalogue {
		if m.ID == chosen(s.Model, d.Defaults.Model) && agent.Chosen(s.Effort) && !slices.Contains(m.Efforts, s.Effort) {
			return fmt.Sprintf("%q is not an effort of %s. Use one of: %s, default.", s.Effort, m.ID, strings.Join(m.Efforts, ", "))
		}
	}
	return ""
}

// Configure takes on a change. The gate follows a mode at once; Codex hears of it, and of the rest, with the next turn.
func (d *Driver) Configure(change api.Settings, out *agent.Output) {
	if why := d.wrongEffort(agent.Merge(d.Settings, change)); why != "" && change.Model+change.Effort != "" {
		out.RefuseSettings(api.Settings{Model: change.Model, Effort: change.Effort}, why)
		change.Model, change.Effort = "", ""
	}
	if change != (api.Settings{}) {
		if d.Configured(out, change); d.Desk != nil { // so that the terminal shows them, and uses them
			d.Request(out, rpc.Sent{Method: updateSettings}, d.turnParams())
		}
	}
}

const updateSettings = "thread/settings/update"

// turnParams are those of turn/start, less the input.
func (d *Driver) turnParams() rpc.Object {
	mode, settings := "default", rpc.Object{"model": d.model()}
	if d.Settings.Mode == api.ModePlan {
		mode = "plan"
	}
	if effort := chosen(d.Settings.Effort, d.Defaults.Effort); effort != "" {
		settings["reasoning_effort"] = effort
	}
	params := Asking()
	params["threadId"], params["collaborationMode"] = d.Main, rpc.Object{"mode": mode, "settings": settings}
	if d.Desk == nil { // else the sandbox is its person's choice
		// Codex tries an approved command in its sandbox first, and outside only if that fails at once.
		// A build that writes after a second would fail, whatever a person had allowed.
		params["sandboxPolicy"] = rpc.Object{"type": "dangerFullAccess"}
	}
	return params
}
