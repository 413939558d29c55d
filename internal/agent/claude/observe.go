package claude

import (
	"encoding/json"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
	"github.com/reins/reins/internal/gate"
)

// Observer returns a driver for the messages of a Claude Code that another
// program drives. It must be given no control request, and its writes go nowhere.
func Observer(cwd string) *Driver {
	d := newDriver(newState(cwd), agent.Hooks{})
	d.status.Phase, d.gate.CalledBack = api.StateReady, true
	return d
}

// AskAbout returns a call for the gate, and the ask that a person would get. That has no kind if it cannot be shown.
func AskAbout(id, tool string, input json.RawMessage, cwd string) (gate.Call, api.Ask) {
	ask := api.Ask{Kind: api.AskPermission, State: api.AskOpen, Tool: describe(id, tool, input, cwd)}
	switch tool {
	case "AskUserQuestion":
		ask.Kind = ""
		if len(input) <= agent.MaxQuestionBytes {
			ask.Questions = questions(input)
		}
		if len(ask.Questions) > 0 {
			ask.Kind = api.AskQuestion
		}
	case "ExitPlanMode":
		ask.Kind, ask.Plan = api.AskPlan, agent.ArgsOf(input).Text("plan")
	}
	return gateCall(tool, input, cwd), ask
}

// KeptOfPlan returns as much of a reply as a card shows. Where Claude has written no plan file, its plan is its last reply.
func KeptOfPlan(reply string) string { return text.Head(reply, 256<<10) }

// NeedsNoPermission reports whether a tool only arranges the agent's own work, so that Claude never asks about it.
func NeedsNoPermission(tool string) bool {
	switch tool {
	case "Agent", "Task", "TodoWrite", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "TaskOutput", "ToolSearch", "EnterPlanMode":
		return true
	}
	return false
}

// Unshown is what the model hears of questions that [AskAbout] cannot show.
const Unshown = "These questions could not be shown: there are none, or they are too long."
