package hooked

import (
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
)

// task is what the Stop hook says of something that runs in the background.
type task struct {
	ID          string `json:"id"`
	Type        string `json:"type"`
	Description string `json:"description"`
}

func shellsOf(tasks []task) (shells []agent.Task) {
	for _, t := range tasks {
		if t.Type == "shell" {
			shells = append(shells, claude.ShellTask(t.ID, t.Description))
		}
	}
	return shells
}

// Tasks implements [agent.TaskLister].
func (d *Driver) Tasks() []agent.Task {
	if d.turns.Facts.Background == 0 {
		return nil
	}
	return d.turns.Shells
}
