package claude

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/reins/reins/internal/agent"
)

// Claude prints no messages for the subagents of a workflow. So their calls are taken from the gate's callback, and
// their results from their transcripts. A callback for results would make every turn depend on the host being up.

// Claude writes a transcript late, so results may still come for a while after their workflow has ended.
const (
	storeTime     = 5 * time.Second
	storeLookTime = 50 * time.Millisecond
)

// workflows tells those subagents from the others, and logs their calls.
type workflows struct {
	workflowState `json:"workflows,omitzero"`
	workflowsDeps
}

type workflowsDeps struct {
	calls          *calls
	readTranscript func(path string, visit func(line []byte))
}

type workflowState struct {
	Call      string   `json:"call,omitempty"`      // that started the latest; a callback does not say whose it is
	Running   []string `json:"running,omitempty"`   // by the id of their tasks, like the next
	Subagents []string `json:"subagents,omitempty"` // that run outside any, and whose messages are printed

	NextLook time.Time `json:"next_look,omitzero"` // for results that are still to be stored, if any are
	GiveUp   time.Time `json:"give_up,omitzero"`
}

func (w *workflows) awaitsResults() bool { return !w.NextLook.IsZero() }

// onTask takes the start or the end of a task.
func (w *workflows) onTask(f *frame, out *agent.Output) {
	switch {
	case f.Subtype != "task_started":
		ended := func(id string) bool { return id == f.TaskID }
		w.Subagents, w.Running = slices.DeleteFunc(w.Subagents, ended), slices.DeleteFunc(w.Running, ended)
		if len(w.Running) == 0 {
			w.GiveUp = out.Now.Add(storeTime)
			w.closeCalls(out)
		}
	case f.TaskType == "local_workflow":
		w.Call, w.Running, w.NextLook = f.Use, append(w.Running, f.TaskID), time.Time{}
	case f.TaskType == "local_agent":
		w.Subagents = append(w.Subagents, f.TaskID)
	}
}

// logCall logs a subagent's call that no message will show.
func (w *workflows) logCall(subagent string, use toolUse, out *agent.Output) {
	if subagent == "" || len(w.Running) == 0 || slices.Contains(w.Subagents, subagent) || w.calls.index(use.ID) >= 0 {
		return
	}
	w.calls.begin(call{ID: use.ID, Name: use.Name, Nested: true, Workflow: w.Call, Subagent: subagent}, use.Input, w.Call, out)
}

// logResults logs the results that the transcript of such a subagent has by now.
func (w *workflows) logResults(subagent, transcript string, out *agent.Output) {
	var waits bool
	for i := range w.calls.Open {
		if c := &w.calls.Open[i]; c.Workflow != "" && c.Subagent == subagent {
			c.Transcript, waits = transcript, true
		}
	}
	if !waits || w.readTranscript == nil {
		return
	}
	out.From(nil)
	w.readTranscript(transcript, func(line []byte) {
		var entry struct{ Message message }
		_ = json.Unmarshal(line, &entry) // a member of another type is left unset
		for _, c := range entry.Message.Content {
			if workflow := w.calls.workflowOf(c.ToolUseID); workflow != "" {
				w.calls.end(c, workflow, out)
			}
		}
	})
}

// closeCalls takes the results that were stored late, and says which calls have none.
func (w *workflows) closeCalls(out *agent.Output) {
	w.NextLook = time.Time{}
	for _, c := range slices.Clone(w.calls.Open) {
		if c.Transcript != "" && w.calls.index(c.ID) >= 0 {
			w.logResults(c.Subagent, c.Transcript, out)
		}
		switch {
		case c.Workflow == "" || w.calls.index(c.ID) < 0:
		case c.Transcript != "" && out.Now.Before(w.GiveUp):
			w.NextLook = out.Now.Add(storeLookTime)
		default:
			const unknown = "The workflow has ended, and Claude Code has stored no result for this call."
			w.calls.end(content{Type: "tool_result", ToolUseID: c.ID, Content: unknown}, c.Workflow, out)
		}
	}
}
