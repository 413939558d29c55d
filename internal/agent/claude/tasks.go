package claude

import (
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

const stopTask = "stop_task"

// ShellTask describes a command in the background. Claude gives each a file for its output, which it names by the task's id.
func ShellTask(id, description string) agent.Task {
	return agent.Task{ID: id, Description: text.Head(description, agent.MaxDescriptionBytes), OutputFile: id + ".output"}
}

// Tasks implements [agent.TaskLister].
func (d *Driver) Tasks() []agent.Task { return d.turn.Shells }

// StopTask implements [agent.TaskStopper]. After a signal, Claude would start a turn to mend the command that has failed.
func (d *Driver) StopTask(id string, out *agent.Output) {
	d.control.send(out, request{Subtype: stopTask}, object{"task_id": id})
}
