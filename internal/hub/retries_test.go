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

func limited(resets *time.Time) []agent.Report {
	return []agent.Report{{Failure: agent.RateLimited("429", resets)}, moveTo(api.StateErrored)}
}

// retryAt does what the hub would at that time.
func (s sandboxStage) retryAt(at time.Time) {
	testkit.Must(ledger.Sessions{Store: s.store}.RetryDue(at))
}

func TestKeepGoing_WaitsOutLimitsABoundedNumberOfTimes(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 0)
	id := testkit.Must(s.submit(api.NewSession{Prompt: "task", KeepGoing: true}))
	resets := time.Now().Add(3 * time.Hour).Truncate(time.Second).UTC()
	s.works(id, limited(&resets)...)
	now := s.now(id)
	testkit.Same(t, "while it waits", []any{now.Status, now.Unread, now.CutOff, now.Retry.At}, []any{api.StatusWorking, false, false, resets.Add(5 * time.Second)})
	s.retryAt(resets)
	testkit.Same(t, "prompts just before its time", s.now(id).QueuedPrompts, 0)

	var waited time.Duration
	for try := 1; try <= api.MaxRetries; try++ {
		retry := s.now(id).Retry
		testkit.Same(t, "the try", retry.Try, try)
		waited += time.Until(retry.At)
		s.retryAt(retry.At)
		s.retryAt(retry.At)
		testkit.Same(t, "prompts that carry on", s.now(id).QueuedPrompts, 1)
		s.works(id, limited(nil)...)
	}
	now = s.now(id)
	testkit.Same(t, "in the end", []any{now.Status, now.Unread, now.CutOff, now.Retry == nil, waited > 7*time.Hour}, []any{api.StatusFailed, true, true, true, true})

	testkit.Must(s.client.Resume(s.ctx, id))
	s.works(id, limited(&resets)...)
	testkit.Same(t, "the try after a person's resume", s.now(id).Retry.Try, 1)
	cancelled := testkit.Must(s.client.Cancel(s.ctx, id))
	s.retryAt(resets.Add(time.Hour))
	testkit.Same(t, "after a cancel", []any{cancelled.Status, cancelled.CutOff, s.now(id).QueuedPrompts}, []any{api.StatusFailed, false, 0})
}

func TestKeepGoing_AfterARebootNamesTheCallThatWaited(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 0)
	id, other, stopped := testkit.Must(s.submit(api.NewSession{Prompt: "task", KeepGoing: true})),
		testkit.Must(s.submit(api.NewSession{Prompt: "other"})), testkit.Must(s.submit(api.NewSession{Prompt: "stopped", KeepGoing: true}))
	call := func(id string) *api.Tool { return &api.Tool{ID: id, Name: "Bash", Summary: id} }
	s.works(id, agent.Report{Event: &api.Event{Kind: api.EventToolCall, Tool: call("make")}}, agent.Report{Event: &api.Event{Kind: api.EventToolCall, Tool: call("deploy")}})
	s.ask(s.now(id), api.Ask{Kind: api.AskPermission, Tool: call("deploy")})
	s.works(other)
	s.works(stopped)
	testkit.Must(s.client.Stop(s.ctx, stopped))
	for _, session := range []string{id, other, stopped} {
		s.ends(session, &api.Failure{Code: agent.CodeKeeperLost})
	}
	testkit.Same(t, "which are cut off", []bool{s.now(id).CutOff, s.now(other).CutOff, s.now(stopped).CutOff}, []bool{false, true, false})
	s.retryAt(time.Now().Add(time.Hour))
	testkit.Same(t, "which go on", []api.Status{s.now(id).Status, s.now(other).Status, s.now(stopped).Status},
		[]api.Status{api.StatusStarting, api.StatusFailed, api.StatusFailed})
	for {
		if p := await[*link.Prompt](s.stage); p.CarriesOn {
			contains(t, p.Text, "before you repeat one:\n- Bash: make\n", "asked again:\n- Bash: deploy")
			return
		}
	}
}

func TestLimits_ThatCouldNotHoldAreRefused(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 0)
	for _, allow := range []string{" ", "make; rm x"} {
		refusedWith[string](t, api.CodeInvalid)(s.submit(api.NewSession{Allow: []string{allow}}))
	}
	unpriced := func() (ledger.Placement, error) {
		return ledger.Placement{Host: s.pairing.HostID, Capabilities: &api.Capabilities{Features: []api.Feature{api.FeatureTokens}}}, nil
	}
	sessions := ledger.Sessions{Store: s.store}
	refusedWith[string](t, api.CodeUnsupported)(sessions.Create(s.owner(), api.NewSession{Limits: api.Limits{BudgetUSD: 1}}, unpriced))
	testkit.Must(sessions.Create(s.owner(), api.NewSession{Limits: api.Limits{BudgetUSD: 1, BudgetTokens: 9}}, unpriced))
	s.features = nil
	s.describe(nil)
	contains(t, refusedWith[api.Session](t, api.CodeUnsupported)(s.client.CreateSession(s.ctx, api.NewSession{Limits: api.Limits{TimeLimitMS: 1000}})), "too old")
}

func TestKeepGoing_StopsAtALostPrompt(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 0)
	id := testkit.Must(s.submit(api.NewSession{Prompt: "one", KeepGoing: true}))
	two := testkit.Must(s.client.Send(s.ctx, id, api.NewPrompt{Text: "two"}))
	s.tell(s.started(id), moveTo(api.StateReady), agent.Report{End: &agent.End{Failure: &api.Failure{Code: agent.CodeKeeperLost}, Taken: 3, Unread: []string{two.ID}}})
	s.retryAt(time.Now().Add(time.Hour))
	now := s.now(id)
	testkit.Same(t, "the session", []any{now.Status, now.Failure.Code, now.HeldPrompts, now.Unread}, []any{api.StatusFailed, api.NoticePromptFailed, 1, true})
}

func TestKeepGoing_OwesTheCheckOfARunThatWasLost(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 0)
	id := testkit.Must(s.submit(api.NewSession{Prompt: "one", KeepGoing: true, AutoCheck: new(api.AutoCheck)}))
	testkit.Same(t, "owed at first", await[*link.Start](s.stage).AutoCheck.Owed, false)
	s.works(id, moveTo(api.StateIdle), agent.Report{Event: &api.Event{Kind: api.EventJob, Job: &api.Job{ID: "j", Kind: api.JobCheck, State: api.JobRunning}}})
	s.ends(id, &api.Failure{Code: agent.CodeHostLostRun})
	s.retryAt(time.Now().Add(time.Hour))
	testkit.Same(t, "owed then", await[*link.Start](s.stage).AutoCheck.Owed, true)
}
