package run

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/testkit"
)

// withTasks is an idle agent.
type withTasks struct {
	agent.Controls
	tasks []agent.Task
}

func (*withTasks) Busy() bool            { return false }
func (a *withTasks) Tasks() []agent.Task { return a.tasks }

func TestBackground_NeverCountsLessThanTheWorkThatGoesOn(t *testing.T) {
	driver, step := new(withTasks), new(Step)
	r := &Run{runs: &Registry{env: &Env{MayHaveStarted: func(*Run) {}}}}
	b := newBackground(r, new(Checkpoint), step, &Agent{Controls: driver})
	has := func(ids ...string) {
		driver.tasks = nil
		for _, id := range ids {
			driver.tasks = append(driver.tasks, agent.Task{ID: id})
		}
		step.Report(agent.Report{Facts: &agent.Facts{Conversation: "c", Background: len(ids)}})
	}
	counts := func() (told []int) {
		b.followReports()
		for _, report := range step.Reports {
			if report.Facts != nil {
				told = append(told, report.Facts.Background)
			}
		}
		*step = Step{}
		return told
	}

	has("server")
	testkit.Same(t, "before it is known to be a server", counts(), []int{1})
	has("server", "build")
	b.Found(api.Background{}, []string{"server"})
	testkit.Same(t, "when that is found as other work begins", counts(), []int{1})
	has("build")
	testkit.Same(t, "when it ends before the host has looked again", counts(), []int{1})
	b.Found(api.Background{}, []string{"build"})
	testkit.Same(t, "when only a server is left", counts(), []int{0})
	testkit.Same(t, "with no news", counts(), nil)
}
