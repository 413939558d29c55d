package claude

import (
	"encoding/json"
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// calls logs tool calls and their results.
type calls struct {
	Open []call `json:"calls,omitempty"` // those without a result, oldest first

	callsDeps
}

type callsDeps struct {
	folders *folders
	status  *status
	guards  *guards
	asks    *asks
}

type call struct {
	ID     string `json:"id"`
	Name   string `json:"name"`
	Nested bool   `json:"nested,omitempty"` // a subagent made it

	Workflow   string `json:"workflow,omitempty"`   // the call that started the workflow that it is a step of
	Subagent   string `json:"subagent,omitempty"`   // that made such a step
	Transcript string `json:"transcript,omitempty"` // of that subagent, once it has stopped
}

// index returns the place of an open call, or -1.
func (cs *calls) index(id string) int {
	return slices.IndexFunc(cs.Open, func(c call) bool { return c.ID == id })
}

// workflowOf returns the workflow that an open call is a step of, or "".
func (cs *calls) workflowOf(id string) string {
	if i := cs.index(id); i >= 0 {
		return cs.Open[i].Workflow
	}
	return ""
}

// begin logs a call, under the one that started its subagent or workflow if it has a parent.
func (cs *calls) begin(c call, input json.RawMessage, parent string, out *agent.Output) {
	tool := describe(c.ID, c.Name, input, cs.folders.Cwd)
	c.Name = tool.Name
	cs.Open = append(cs.Open, c)
	out.Event(api.Event{Kind: api.EventToolCall, Parent: parent, Tool: tool})
}

// end logs a call's result. It passes over a block of any other type.
func (cs *calls) end(result content, parent string, out *agent.Output) {
	if result.Type != "tool_result" {
		return
	}
	delete(cs.asks.Approved, result.ToolUseID)
	cs.guards.loaded(result.ToolUseID, out)
	tool := &api.Tool{ID: result.ToolUseID, Failed: result.IsError}
	if i := cs.index(result.ToolUseID); i >= 0 {
		tool.Name, tool.Kind = cs.Open[i].Name, KindOf(cs.Open[i].Name)
		cs.Open = slices.Delete(cs.Open, i, i+1)
	}
	ev := api.Event{Kind: api.EventToolResult, Parent: parent, Tool: tool}
	ev.Text, ev.Images = flatten(result.Content, out)
	out.Event(ev)
	cs.status.updateActivity(out, api.Cause{Kind: "hook", Event: "PostToolUse"}, "")
}

// afterTurn forgets the calls of a turn that has ended. Those of a workflow or a background subagent outlive it.
func (cs *calls) afterTurn(hasBackground bool) {
	cs.Open = slices.DeleteFunc(cs.Open, func(c call) bool { return c.Workflow == "" && (!c.Nested || !hasBackground) })
}

// activity returns what the turn is busy with: an open ask, else the newest call, else nothing.
func (cs *calls) activity() api.Activity {
	if len(cs.asks.Held) > 0 {
		return api.Activity{Kind: "permission"}
	}
	if len(cs.Open) == 0 {
		return api.Activity{}
	}
	name := cs.Open[len(cs.Open)-1].Name
	if KindOf(name) == api.ToolAgent {
		return api.Activity{Kind: "subagent", Name: name}
	}
	return api.Activity{Kind: "tool", Name: name}
}
