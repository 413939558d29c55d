package claude

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

// Claude prints no messages for the subagents of a workflow. So their calls are taken from the gate's callback, and
// their results from their transcripts. A callback for results would make every turn depend on the host being up.

// Claude writes a transcript late, so results may still come for a while after their workflow has ended.
const (
	storeTime     = 5 * time.Second
	storeLookTime = 50 * time.Millisecond
)

// workflows tells those subagents from the others.
type workflows struct {
	Call      string   `json:"call,omitempty"`      // that started the latest; a callback does not say whose it is
	Running   []string `json:"running,omitempty"`   // by the id of their tasks, like the next
	Subagents []string `json:"subagents,omitempty"` // that run outside any, and whose messages are printed

	NextLook time.Time `json:"next_look,omitzero"` // for results that are still to be stored, if any are
	GiveUp   time.Time `json:"give_up,omitzero"`
}

func (w *workflows) awaitsResults() bool { return !w.NextLook.IsZero() }

// noteTask takes the start or the end of a task.
func (d *Driver) noteTask(f *frame, out *agent.Output) {
	switch w := &d.s.Workflows; {
	case f.Subtype != "task_started":
		ended := func(id string) bool { return id == f.TaskID }
		if w.Subagents, w.Running = slices.DeleteFunc(w.Subagents, ended), slices.DeleteFunc(w.Running, ended); len(w.Running) == 0 {
			w.GiveUp = out.Now.Add(storeTime)
			d.closeWorkflowCalls(out)
		}
	case f.TaskType == "local_workflow":
		w.Call, w.Running, w.NextLook = f.Use, append(w.Running, f.TaskID), time.Time{}
	case f.TaskType == "local_agent":
		w.Subagents = append(w.Subagents, f.TaskID)
	}
}

// workflowCall logs a subagent's call that no message will show.
func (d *Driver) workflowCall(subagent string, use toolUse, out *agent.Output) {
	w := d.s.Workflows
	if subagent == "" || len(w.Running) == 0 || slices.Contains(w.Subagents, subagent) || d.openCall(use.ID) >= 0 {
		return
	}
	tool := describe(use.ID, use.Name, use.Input, d.s.Cwd)
	d.s.Calls = append(d.s.Calls, call{ID: use.ID, Name: tool.Name, Nested: true, Workflow: w.Call, Subagent: subagent})
	out.Event(api.Event{Kind: api.EventToolCall, Parent: w.Call, Tool: tool})
}

// workflowResults logs the results that the transcript of such a subagent has by now.
func (d *Driver) workflowResults(subagent, transcript string, out *agent.Output) {
	var waits bool
	for i := range d.s.Calls {
		if c := &d.s.Calls[i]; c.Workflow != "" && c.Subagent == subagent {
			c.Transcript, waits = transcript, true
		}
	}
	if !waits || d.hooks.Transcript == nil {
		return
	}
	out.From(nil)
	d.hooks.Transcript(transcript, func(line []byte) {
		var entry struct{ Message message }
		_ = json.Unmarshal(line, &entry) // a member of another type is left unset
		for _, c := range entry.Message.Content {
			if i := d.openCall(c.ToolUseID); i >= 0 && d.s.Calls[i].Workflow != "" {
				d.user(&frame{Parent: d.s.Calls[i].Workflow, Message: message{Content: []content{c}}}, out)
			}
		}
	})
}

// closeWorkflowCalls takes the results that were stored late, and says which calls have none.
func (d *Driver) closeWorkflowCalls(out *agent.Output) {
	w := &d.s.Workflows
	w.NextLook = time.Time{}
	for _, c := range slices.Clone(d.s.Calls) {
		if c.Transcript != "" && d.openCall(c.ID) >= 0 {
			d.workflowResults(c.Subagent, c.Transcript, out)
		}
		switch {
		case c.Workflow == "" || d.openCall(c.ID) < 0:
		case c.Transcript != "" && out.Now.Before(w.GiveUp):
			w.NextLook = out.Now.Add(storeLookTime)
		default:
			unknown := content{Type: "tool_result", ToolUseID: c.ID, Content: "The workflow has ended, and Claude Code has stored no result for this call."}
			d.user(&frame{Parent: c.Workflow, Message: message{Content: []content{unknown}}}, out)
		}
	}
}

// openCall returns the place of a call that has no result yet, or -1.
func (d *Driver) openCall(id string) int {
	return slices.IndexFunc(d.s.Calls, func(c call) bool { return c.ID == id })
}
