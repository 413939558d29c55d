package e2e_test

import (
	"syscall"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/keeper"
	"github.com/reins/reins/internal/testkit"
	"github.com/reins/reins/internal/testkit/rig"
)

func TestCancel_OfAPromptThatWouldStartTheNextRun(t *testing.T) {
	t.Parallel()
	for _, run := range []string{"stopping", "dead"} {
		t.Run(run, func(t *testing.T) {
			m := startSplit(rig.WithStandIn(t))
			id := m.Run("first")
			m.Wait(id, 0)
			restart := m.kill("host")
			if run == "stopping" {
				m.Must("stop", id)
			} else {
				testkit.Eventually(t, "the run to be gone", func() bool {
					rig.SignalRun(m.Session(id).Run, syscall.SIGKILL)
					return !keeper.Alive(m.Home + "/.reins/runs/" + m.Session(id).Run)
				})
			}
			m.Must("send", id, "regretted")
			m.Must("cancel", id)
			restart()
			testkit.Eventually(t, "the prompt to be settled", func() bool { return m.Session(id).QueuedPrompts == 0 })
			testkit.Same(t, "prompts", desk{m.Machine}.promptStates(id), []api.PromptState{api.PromptDelivered, api.PromptFailed})
		})
	}
}
