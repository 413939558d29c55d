package codex

import (
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/base/text"
)

// keptOfOutput is how much of a running command's output is kept. It is in every checkpoint.
const keptOfOutput = 16 << 10

// printed is the end of what a command has printed so far.
type printed struct {
	Output string `json:"output,omitempty"`
	Cut    bool   `json:"output_cut,omitempty"`
}

func (cs *calls) onOutput(id, delta string) {
	if c := cs.Open[id]; c != nil && c.Command {
		c.Cut = c.Cut || len(c.Output)+len(delta) > keptOfOutput
		c.Output = text.Tail(c.Output+delta, keptOfOutput)
	}
}

// Tasks implements [agent.TaskLister]. Codex says only after a turn which of its commands it has left running.
func (d *Driver) Tasks() (tasks []agent.Task) {
	for _, id := range sortedKeys(d.calls.Open) {
		if c := d.calls.Open[id]; c.Command {
			tasks = append(tasks, agent.Task{ID: id, Variable: "CODEX_TOOL_CALL_ID=" + id, Foreground: !c.Background})
		}
	}
	return tasks
}

// TaskOutput implements [agent.TaskReader].
func (d *Driver) TaskOutput(id string) (tail string, cut bool) {
	if c := d.calls.Open[id]; c != nil {
		return c.Output, c.Cut
	}
	return "", false
}
