package host

import (
	"testing"

	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

// A hub that holds no queue counts no hold either, so after its upgrade it starts with the first round.
func TestHold_IsCountedOnlyWithAHubThatCountsIt(t *testing.T) {
	for round, queued := range map[int]int{0: 1, 1: 0} {
		r := new(run)
		testkit.Check(t, r.enqueue(2, &link.Prompt{ID: "failing", Round: round}))
		r.cp.Queue = nil
		r.step.Fail(agent.CodeTurnFailed, "")
		r.holdQueue()
		testkit.Check(t, r.enqueue(3, &link.Prompt{ID: "next", Round: 1}))
		testkit.Same(t, "the prompts that the run has taken", len(r.cp.Queue), queued)
	}
}
