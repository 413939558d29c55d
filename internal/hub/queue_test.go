package hub

import (
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
)

func (s sandboxStage) queue(prompt string) string {
	return testkit.Must(s.submit(api.NewSession{Prompt: prompt, Queue: true, Allow: []string{"make *"}}))
}

func (s sandboxStage) waiting() (titles []string) {
	for _, session := range testkit.Must(s.client.Queue(s.ctx, 100)).Sessions {
		titles = append(titles, session.Title)
	}
	return titles
}

func (s sandboxStage) parks(session string) {
	await[*link.Park](s.stage)
	s.tell(s.now(session).Run, agent.Report{Facts: &agent.Facts{Parked: true}})
}

func TestQueue_StartsInOrderAsDoneSessionsAreParked(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 1)
	first := testkit.Must(s.submit(api.NewSession{Prompt: "first"}))
	refusedWith[string](t, api.CodeHostFull)(s.submit(api.NewSession{}))
	a, b, c := s.queue("a"), s.queue("b"), s.queue("c")
	testkit.Same(t, "the queue", s.waiting(), []string{"a", "b", "c"})
	testkit.Same(t, "the inbox, and grants", []int{
		len(testkit.Must(s.client.Sessions(s.ctx, api.SessionQuery{View: api.ViewInbox}))), len(testkit.Must(s.store.GrantsOf(a))),
	}, []int{1, 0})

	cancelled := testkit.Must(s.client.Cancel(s.ctx, b))
	testkit.Same(t, "one that was cancelled", []any{cancelled.Status, cancelled.Failure.Code, cancelled.QueuedPrompts},
		[]any{api.StatusStopped, api.CodeQueueCancelled, 0})

	s.works(first, moveTo(api.StateIdle))
	await[*link.Park](s.stage)
	s.tell(s.now(first).Run, agent.Report{Stays: "it has left a process running"})
	testkit.Same(t, "the blockers", testkit.Must(s.client.Queue(s.ctx, 1)).Blockers,
		[]api.Blocker{{Host: "box", Session: first, Title: "first", Why: "it has left a process running"}})
	s.tell(s.now(first).Run, agent.Report{Facts: &agent.Facts{Parked: true}})
	testkit.Same(t, "the first prompt", await[*link.Prompt](s.stage).Text, "a")
	testkit.Same(t, "its grant", testkit.Must(s.store.GrantsOf(a))[0].Covers, []api.Match{{Tool: "shell", Command: "make *"}})

	// Waking the parked one queues, ahead of newer work, and its prompt is sent anew.
	testkit.Must(s.client.Send(s.ctx, first, api.NewPrompt{Text: "more"}))
	await[*link.Prompt](s.stage)
	s.tell(s.now(first).Run, agent.Report{End: &agent.End{Parked: true}})
	testkit.Same(t, "the queue then", s.waiting(), []string{"first", "c"})
	s.works(a, moveTo(api.StateIdle))
	s.parks(a)
	testkit.Same(t, "the prompt that woke it", await[*link.Prompt](s.stage).Text, "more")

	testkit.Must(s.client.RevokeHost(s.ctx, s.pairing.HostID))
	testkit.Eventually(t, "the last one to fail with its host", func() bool { return s.now(c).Status == api.StatusFailed })
	testkit.Same(t, "why, and what is left", []any{s.now(c).Failure.Code, len(s.waiting())}, []any{api.CodeHostRevoked, 0})
}

func TestQueue_AParkedSessionThatNeedsNoAgentDoesNotWait(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 1)
	first, next := s.queue("first"), s.queue("next")
	s.works(first, moveTo(api.StateIdle))
	s.parks(first)
	s.started(next)
	testkit.Must(s.client.UpdateSession(s.ctx, first, api.SessionUpdate{Settings: api.Settings{Mode: api.ModePlan}}))
	s.tell(s.now(first).Run, agent.Report{End: &agent.End{Parked: true}})
	now := s.now(first)
	testkit.Same(t, "it", []any{now.Status, now.Mode, now.Failure == nil}, []any{api.StatusStopped, api.ModePlan, true})
}

func TestQueue_WorkThatNeverRanIsNeverDone(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 1)
	first := s.queue("first")
	bob := api.NewSession{Prompt: "second", Queue: true, Mesh: &api.Join{Name: "bob"}}
	second := testkit.Must(s.submit(bob))
	refusedWith[string](t, api.CodeNameTaken)(s.submit(bob))
	testkit.Must(s.client.Cancel(s.ctx, second))
	testkit.Must(s.client.Resume(s.ctx, second))
	s.works(first, moveTo(api.StateIdle))
	s.parks(first)
	s.tell(s.started(second), moveTo(api.StateReady))
	testkit.Same(t, "after a cancel and a resume", s.now(second).Status, api.StatusFailed)
}

func TestQueue_StartsNothingOnAHostThatIsShuttingDown(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 1)
	first, _ := s.queue("first"), s.queue("next")
	s.works(first)
	s.ends(first, nil)
	again := testkit.Must(ledger.Queue{Store: s.store}.Advance(time.Now()))
	testkit.Same(t, "the queue, and whether it is looked at again", []any{s.waiting(), again.IsZero()}, []any{[]string{"next"}, false})
}
