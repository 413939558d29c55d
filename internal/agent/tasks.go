package agent

// Task is a shell command that an agent runs in the background, and counts in [Facts.Background].
// No agent says which processes those are, so the host knows them by one of two marks.
type Task struct {
	ID          string `json:"id"`
	Description string `json:"description,omitempty"`

	OutputFile string `json:"output_file,omitempty"` // the base name of their stdout
	Variable   string `json:"variable,omitempty"`    // NAME=value in their environment

	// Foreground says that the agent may yet be waiting for it, and so does not count it.
	Foreground bool `json:"foreground,omitempty"`
}

// MaxDescriptionBytes bounds [Task.Description].
const MaxDescriptionBytes = 4 << 10

// TaskLister is a driver that knows its agent's tasks.
type TaskLister interface {
	Tasks() []Task
}

// TaskReader is a driver whose agent passes on what its tasks print.
type TaskReader interface {
	// TaskOutput returns the end of that, and whether there was more before it.
	TaskOutput(id string) (tail string, cut bool)
}

// TaskStopper is a driver whose agent would take a signal to a task for that task's failure.
type TaskStopper interface {
	// StopTask asks the agent to end it.
	StopTask(id string, out *Output)
}
