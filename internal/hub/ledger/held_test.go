package ledger_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

func (w *world) queue(text string) string {
	return testkit.Must(w.Prompt(owner, w.session, api.NewPrompt{Text: text}))
}

// commands returns all that wait for the session's run.
func (w *world) commands() (all []wire.Payload) {
	for more := true; more; {
		frames, again, err := w.Store.Commands(w.now().Run, int64(len(all)))
		for _, f := range testkit.Must(frames, err) {
			all = append(all, testkit.Must(link.Decode(f.Frame)).Payload)
		}
		more = again
	}
	return all
}

// sent words the prompts among those, each by its first word and its round.
func (w *world) sent() (prompts []string) {
	for _, command := range w.commands() {
		if p, ok := command.(*link.Prompt); ok {
			prompts = append(prompts, fmt.Sprint(strings.Fields(p.Text)[0], " ", p.Round))
		}
	}
	return prompts
}

func (w *world) standing() string {
	s := w.now()
	return fmt.Sprintf("%s, %d queued, %d held", s.Status, s.QueuedPrompts, s.HeldPrompts)
}

func moveTo(state api.State) agent.Report {
	return agent.Report{Event: &api.Event{Kind: api.EventState, Transition: &api.Transition{To: state}}}
}

func (w *world) failTurn(held agent.Held) {
	w.report(agent.Report{Failure: &api.Failure{Code: agent.CodeTurnFailed}}, agent.Report{Held: &held}, moveTo(api.StateErrored))
}

func TestHold_TakesInThePromptsThatWereOnTheirWay(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	arrived := w.queue("arrived")
	w.queue("travelling")
	w.failTurn(agent.Held{Prompts: []string{arrived}, Taken: 2})
	testkit.Same(t, "after the failure", w.standing(), "failed, 2 queued, 2 held")

	for range 2 {
		testkit.Must(w.Resume(owner, w.session))
	}
	testkit.Same(t, "after a resume", w.standing(), "working, 3 queued, 0 held")
	testkit.Same(t, "the prompts", w.sent(), []string{"arrived 1", "travelling 1", "Your 2", "arrived 2", "travelling 2"})
}

func TestHold_ACancelDropsWhatIsLeft(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("behind")
	w.failTurn(agent.Held{Taken: 1})
	testkit.Must(w.Cancel(owner, w.session))
	testkit.Must(w.Resume(owner, w.session))
	testkit.Same(t, "the session", w.standing(), "failed, 0 queued, 0 held")
	testkit.Same(t, "the prompts", w.sent(), []string{"behind 1"})
	if advice := w.now().Failure.Message; !strings.Contains(advice, "Send a prompt") {
		t.Errorf("the failure says %q", advice)
	}
}

func TestEnd_SendsAgainOnlyWhatTheAgentNeverGot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.queue("handed")
	unread := w.queue("unread")
	w.report(agent.Report{End: &agent.End{Failure: &api.Failure{Code: agent.CodeKeeperLost}, Taken: 3, Unread: []string{unread}}})
	testkit.Same(t, "after the end", w.standing(), "failed, 1 queued, 1 held")
	testkit.Must(w.Resume(owner, w.session))
	testkit.Same(t, "the next run's prompts", w.sent(), []string{"Your 1", "unread 1"})
}

// After a reboot, a script's resume can reach the hub before the host has said that the run is gone.
func TestResume_BeforeTheEndIsKnown(t *testing.T) {
	t.Parallel()
	for taken, want := range map[int64][]string{1: {"Your 1"}, 2: nil} {
		w := newWorld(t)
		testkit.Must(w.Resume(owner, w.session))
		w.report(agent.Report{End: &agent.End{Failure: &api.Failure{Code: agent.CodeKeeperLost}, Taken: taken}})
		testkit.Same(t, fmt.Sprint("the prompts, with ", taken, " commands taken"), w.sent(), want)
	}
}

// A rate limit lasts for hours, so the agent is often parked, or its machine restarted, by the time of the resume.
func TestHold_KeepsItsOrderInTheNextRun(t *testing.T) {
	t.Parallel()
	resume := func(w *world) { testkit.Must(w.Resume(owner, w.session)) }
	interrupt := func(w *world) {
		testkit.Must(w.Prompt(owner, w.session, api.NewPrompt{Text: "urgent", Delivery: api.DeliveryInterrupt}))
	}
	ends := map[string]agent.End{"parked": {Parked: true, Taken: 3}, "rebooted": {Failure: &api.Failure{Code: agent.CodeKeeperLost}, Taken: 3}}
	for how, end := range ends {
		for first, act := range map[string]func(*world){"Your": resume, "urgent": interrupt} {
			w := newWorld(t)
			w.failTurn(agent.Held{Prompts: []string{w.queue("second"), w.queue("third")}, Taken: 3})
			act(w)
			w.report(agent.Report{End: &end})
			testkit.Same(t, "the prompts, "+how, w.sent(), []string{first + " 1", "second 1", "third 1"})
		}
	}
}

func TestHold_AnInterruptGoesAheadOfWhatTheEndHolds(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	unread := w.queue("unread")
	testkit.Must(w.Prompt(owner, w.session, api.NewPrompt{Text: "urgent", Delivery: api.DeliveryInterrupt}))
	w.report(agent.Report{End: &agent.End{Failure: &api.Failure{Code: agent.CodeKeeperLost}, Taken: 2, Unread: []string{unread}}})
	testkit.Same(t, "the prompts", w.sent(), []string{"urgent 1", "unread 1"})
}

func TestCancel_AfterAResumeDropsThePromptThatIsFirstInLine(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.failTurn(agent.Held{Prompts: []string{w.queue("behind")}, Taken: 2})
	testkit.Must(w.Resume(owner, w.session))
	testkit.Must(w.Cancel(owner, w.session))
	w.report(agent.Report{End: &agent.End{Parked: true, Taken: 2}})
	testkit.Same(t, "the prompts", w.sent(), []string{"behind 1"})
}

func TestResume_CarriesOnATurnThatABudgetEnded(t *testing.T) {
	t.Parallel()
	denied := agent.Report{Failure: &api.Failure{Code: agent.CodeBudgetReached}}
	for when, c := range map[string]struct {
		reports []agent.Report
		want    []string
	}{
		"in the turn": {[]agent.Report{denied, moveTo(api.StateInterrupted)}, []string{"Your 1"}},
		"after it":    {[]agent.Report{moveTo(api.StateIdle), denied}, nil},
	} {
		w := newWorld(t)
		w.report(c.reports...)
		testkit.Must(w.Resume(owner, w.session))
		testkit.Same(t, "the prompts after a denial "+when, w.sent(), c.want)
	}
}

func TestResume_CarriesOnWorkInTheBackground(t *testing.T) {
	t.Parallel()
	for how, failure := range map[string]*api.Failure{"down": nil, "a crash": {Code: agent.CodeAgentExited}} {
		for _, facts := range []agent.Facts{{Background: 1}, {Winding: true}} {
			w := newWorld(t)
			w.report(agent.Report{Facts: &facts}, moveTo(api.StateIdle))
			w.report(agent.Report{End: &agent.End{Failure: failure, Taken: 1}})
			what := fmt.Sprintf("after %s with %+v, ", how, facts)
			testkit.Same(t, what+"the session has failed", w.now().Failure != nil, true)
			testkit.Must(w.Resume(owner, w.session))
			testkit.Same(t, what+"the prompts", w.sent(), []string{"Your 1"})
		}
	}
}

func TestRestore_FailsASessionWhosePromptItDoubts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.report(moveTo(api.StateIdle))
	w.queue("waiting")
	testkit.Must(ledger.Restore(w.Store, nil, true))
	testkit.Same(t, "the session has failed", w.now().Failure != nil, true)
}

func TestHold_ACancelDropsWhatIsLeftBesideBackgroundWork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.report(agent.Report{Facts: &agent.Facts{Background: 1}})
	w.failTurn(agent.Held{Prompts: []string{w.queue("behind")}, Taken: 2})
	testkit.Must(w.Cancel(owner, w.session))
	testkit.Same(t, "the session", w.standing(), "working, 0 queued, 0 held")
}

func TestStop_ThatFailsAWaitingPromptLeavesNothingDone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.report(moveTo(api.StateIdle))
	testkit.Must(w.Stop(owner, w.session))
	w.queue("for the next run")
	testkit.Must(w.Stop(owner, w.session))
	testkit.Same(t, "before the run has ended", w.standing(), "failed, 0 queued, 0 held")
	w.report(moveTo(api.StateWorking), moveTo(api.StateIdle), agent.Report{End: &agent.End{Taken: 2}})
	testkit.Same(t, "wait exits 11", w.now().Failure != nil, true)
}
