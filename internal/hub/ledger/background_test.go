package ledger_test

import (
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/testkit"
)

func TestBackground_NoneOutlastsAParkedAgent(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.report(moveTo(api.StateIdle), agent.Report{Background: &api.Background{Commands: 1, Ports: []int{5173}}})
	w.report(agent.Report{Facts: &agent.Facts{Parked: true}}, agent.Report{Background: &api.Background{Commands: 1}})
	w.endRun(agent.End{Taken: 1, Parked: true})
	testkit.Same(t, "what the next run starts with", w.now().Background, nil)
}
