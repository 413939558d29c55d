package run

import (
	"slices"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
)

type backgroundState struct {
	AgentFacts agent.Facts    `json:"agent_facts,omitzero"` // as the driver last gave them
	Servers    []string       `json:"servers,omitempty"`    // the tasks that listen on a port
	Summary    api.Background `json:"background,omitzero"`  // as last reported
}

// Background tells the hub what runs in the background, and takes servers out of the agent's count of its tasks.
// A server never finishes, so it would keep its session working for ever.
//
// It looks at no process. The host does that whenever it is told that there may be something new, and calls [Background.Found].
type Background struct {
	*backgroundState
	run   *Run
	step  *Step
	agent *Agent

	recount bool // the servers have changed in this step
}

// Activity is what other goroutines may know of a run's tasks.
type Activity struct {
	Tasks   []agent.Task
	InTurn  bool
	Servers []string
	summary api.Background
}

// Knows reports whether [Background.Found] would have nothing to do.
func (a Activity) Knows(summary api.Background, servers []string) bool {
	return sameSummary(a.summary, summary) && slices.Equal(a.Servers, servers)
}

func sameSummary(a, b api.Background) bool {
	return a.Commands == b.Commands && slices.Equal(a.Ports, b.Ports)
}

// Activity returns that as of the run's last step.
func (r *Run) Activity() Activity {
	if a := r.activity.Load(); a != nil {
		return *a
	}
	return Activity{}
}

func newBackground(r *Run, cp *Checkpoint, step *Step, driver *Agent) *Background {
	r.activity.Store(nil) // the worker before may have published what it never committed
	return &Background{backgroundState: &cp.backgroundState, run: r, step: step, agent: driver}
}

// Found takes what the host has seen. Servers are the ids of tasks.
func (b *Background) Found(summary api.Background, servers []string) {
	if !sameSummary(summary, b.Summary) {
		b.Summary = summary
		b.step.Report(agent.Report{Background: &summary})
	}
	if !slices.Equal(servers, b.Servers) {
		b.Servers, b.recount = servers, true
	}
}

// Output returns the end of a task's output, if the driver has that.
func (b *Background) Output(task string) (tail string, cut, ok bool) {
	reader, ok := b.agent.Controls.(agent.TaskReader)
	if ok {
		tail, cut = reader.TaskOutput(task)
	}
	return tail, cut, ok
}

// Stop asks the agent to end a task, and reports false if it cannot be asked.
func (b *Background) Stop(task string) bool {
	stopper, ok := b.agent.Controls.(agent.TaskStopper)
	if ok {
		stopper.StopTask(task, &b.step.Output)
	}
	return ok
}

// followReports comes once before each commit. The count is put right in the very report that changes it,
// or a session would look done for a moment when its server ends and other work goes on.
func (b *Background) followReports() {
	if !b.run.ForHub() || !b.agent.started() {
		return
	}
	now := Activity{Tasks: b.tasks(), InTurn: b.agent.Busy(), Servers: b.Servers, summary: b.Summary}
	servers := b.countServers()
	was := b.run.activity.Swap(&now)
	changed := was == nil || was.InTurn && !now.InTurn || !slices.Equal(was.Tasks, now.Tasks)
	// The checkpoint of an earlier release has no facts to repeat, so the driver's next ones are awaited.
	if b.recount && b.AgentFacts != (agent.Facts{}) && !slices.ContainsFunc(b.step.Reports, hasFacts) {
		b.step.Report(agent.Report{Facts: new(b.AgentFacts)})
	}
	b.recount, b.step.counted = false, true
	for i, report := range b.step.Reports {
		if facts := report.Facts; facts != nil && !facts.Parked {
			b.AgentFacts = *facts
			b.step.Reports[i].Facts = new(*facts)
			b.step.Reports[i].Facts.Background = max(0, facts.Background-servers)
		} else if report.Event != nil && report.Event.Kind == api.EventToolResult {
			changed = true
		}
	}
	if changed {
		b.run.runs.env.MayHaveStarted(b.run)
	}
}

func (b *Background) tasks() []agent.Task {
	if lister, ok := b.agent.Controls.(agent.TaskLister); ok {
		return lister.Tasks()
	}
	return nil
}

func (b *Background) countServers() (n int) {
	for _, task := range b.tasks() {
		if !task.Foreground && slices.Contains(b.Servers, task.ID) {
			n++
		}
	}
	return n
}

// work reports whether the agent has tasks that are no servers, and whether it may start a turn by itself. It holds at any point of a step.
func (b *Background) work() (goesOn, winding bool) {
	facts := b.AgentFacts
	for _, report := range b.step.Reports {
		if report.Facts != nil && !b.step.counted {
			facts = *report.Facts
		}
	}
	return facts.Background > b.countServers(), facts.Winding
}

// agentWorks reports whether the agent is busy, or has tasks that are no servers.
func (b *Background) agentWorks() bool {
	goesOn, _ := b.work()
	return goesOn || b.agent.started() && b.agent.Busy()
}

func hasFacts(r agent.Report) bool { return r.Facts != nil }
