package run

import (
	"cmp"
	"slices"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// newTurns returns those of a run that has no host.
func newTurns(cp *Checkpoint) *Turns {
	step := new(Step)
	turns := &Turns{queueState: &cp.queueState, cp: cp, step: step, agent: new(Agent), budget: &Budget{budgetState: &cp.budgetState}}
	turns.Watch(queueHold{cp, step})
	return turns
}

func TestCancel_InTheStepThatTheAgentComesUp(t *testing.T) {
	turns := newTurns(&Checkpoint{queueState: queueState{Queue: []queued{{Seq: 2, ID: "first"}}}})
	turns.agent.SetPiped(claude.Start(agent.Place{Cwd: "/work"}, agent.Launch{}, agent.Hooks{}, new(agent.Output)))
	for _, id := range []string{"reins-1", "reins-2"} {
		turns.agent.Piped.Line([]byte(`{"type":"control_response","response":{"subtype":"success","request_id":"`+id+
			`","response":{"hooks_applied":true,"hook_on_failure_supported":true}}}`), false, &turns.step.Output)
	}
	testkit.Same(t, "the agent is ready", turns.agent.ready(), true)
	turns.Cancel()
	failed := slices.ContainsFunc(turns.step.Reports, func(report agent.Report) bool {
		return report.Prompt != nil && report.Prompt.State == api.PromptFailed
	})
	if !failed || len(turns.Queue) > 0 {
		t.Errorf("the cancelled prompt would still run: queue %v", turns.Queue)
	}
}

// A hub that holds no queue counts no hold either, so after its upgrade it starts with the first round.
func TestHold_IsCountedOnlyWithAHubThatCountsIt(t *testing.T) {
	for round, queued := range map[int]int{0: 1, 1: 0} {
		turns := newTurns(new(Checkpoint))
		testkit.Check(t, turns.Enqueue(2, &link.Prompt{ID: "failing", Round: round}))
		turns.Queue = nil
		turns.step.Fail(agent.CodeTurnFailed, "")
		turns.tellWatchers()
		testkit.Check(t, turns.Enqueue(3, &link.Prompt{ID: "next", Round: 1}))
		testkit.Same(t, "the prompts that the run has taken", len(turns.Queue), queued)
	}
}

// A loss of power must not take back a command that the hub has let go of, nor make a prompt look unread.
func TestStep_IsSyncedForACommandAndForAHandOver(t *testing.T) {
	cp := new(Checkpoint)
	turns := newTurns(cp)
	none := func() string { return "" }
	turns.promptGoes = func(link.Prompt) {}
	turns.kept.step, turns.mail = turns.step, &Mailbox{notes: none, undone: none, mailState: &cp.mailState, agent: turns.agent}
	turns.agent.SetPiped(claude.Start(agent.Place{Cwd: "/work"}, agent.Launch{}, agent.Hooks{}, new(agent.Output)))
	w := &Worker{State: cp, Step: turns.step, Turns: turns}
	w.Upstream = &hub{w: w}

	testkit.Check(t, w.take(&command{frame: wire.Frame{Seq: 1, Payload: &link.Prompt{ID: "one"}}}))
	testkit.Same(t, "a command's step is synced", w.Step.synced, true)
	w.Step.synced = false
	testkit.Check(t, turns.handOverAll())
	testkit.Same(t, "prompts written, and their step is synced", []any{len(w.Step.Writes), w.Step.synced}, []any{1, true})
}

type turnLog []string

func (l *turnLog) TurnEnded(failure *api.Failure) {
	*l = append(*l, cmp.Or(failure, &api.Failure{Code: "done"}).Code)
}

func TestWatchers_HearOfAnEndOnceAndOfAFailureOnce(t *testing.T) {
	var heard turnLog
	turns := newTurns(new(Checkpoint))
	turns.Watch(&heard)
	change := func(from, to api.State) func() {
		return func() { turns.step.Event(api.Event{Transition: &api.Transition{From: from, To: to}}) }
	}
	for _, c := range []struct {
		happens func()
		want    turnLog
	}{
		{change(api.StateSpawning, api.StateReady), nil},
		{change(api.StateReady, api.StateWorking), nil},
		{change(api.StateWorking, api.StateWorking), nil},
		{change(api.StateWorking, api.StateIdle), turnLog{"done"}},
		{func() {}, turnLog{"done"}},
		{func() { turns.step.Fail("first", "") }, turnLog{"done", "first"}},
		{func() { turns.step.Fail("second", "") }, turnLog{"done", "first"}},
	} {
		c.happens()
		turns.tellWatchers()
		testkit.Same(t, "what the watcher has heard", heard, c.want)
	}
}
