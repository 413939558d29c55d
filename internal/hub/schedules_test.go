package hub

import (
	"sync"
	"testing"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/testkit"
)

// yearly is not due while a test runs, unless that says so.
func yearly(name string) api.NewSchedule {
	return api.NewSchedule{Name: name, Cron: "0 0 1 " + time.Now().AddDate(0, 3, 0).Format("Jan") + " *", Zone: "Europe/Berlin", Task: api.ScheduledTask{Prompt: "task"}}
}

func (s sandboxStage) schedule(name string) api.Schedule {
	return testkit.Must(s.store.Schedule(name)).Schedule
}

func (s sandboxStage) sessionCount() int {
	return len(testkit.Must(s.client.Sessions(s.ctx, api.SessionQuery{})))
}

func TestSchedule_FiresOnceCollapsesAndNeverOverlaps(t *testing.T) {
	t.Parallel()
	s := newCappedStage(t, 0)
	schedules := ledger.Schedules{Store: s.store}
	testkit.Must(schedules.Create(s.owner(), yearly("Deps"), s.here))
	refusedWith[string](t, api.CodeNameTaken)(schedules.Create(s.owner(), yearly("deps"), s.here))
	due := *s.schedule("deps").NextAt
	testkit.Same(t, "when to look again", testkit.Must(schedules.FireDue(due.Add(-time.Second), s.here)).UTC(), due)

	// Three replicas all think that they lead, and have all seen the occasion before any stores it.
	var replicas, seen sync.WaitGroup
	seen.Add(3)
	for range 3 {
		replicas.Go(func() {
			testkit.Must(schedules.FireDue(due, func(req api.NewSession, by ledger.Starter) (ledger.Placement, error) {
				seen.Done()
				seen.Wait()
				return s.here(req, by)
			}))
		})
	}
	replicas.Wait()
	first := s.now(s.schedule("deps").LastSession)
	testkit.Same(t, "sessions, and the one", []any{s.sessionCount(), first.Sandboxed, first.Worktree != "", first.Schedule}, []any{1, true, true, "deps"})

	late := due.AddDate(3, 1, 0)
	testkit.Must(schedules.FireDue(late, s.here))
	refusedWith[string](t, api.CodeSessionBusy)(schedules.Run(s.owner(), "deps", s.here))
	testkit.Same(t, "sessions while the first is at work", s.sessionCount(), 1)
	s.works(first.ID, limited(nil)...)
	testkit.Must(schedules.FireDue(late, s.here))
	testkit.Same(t, "resume --all would take the first beside the second", s.now(first.ID).CutOff, false)
	second := s.now(s.schedule("deps").LastSession)
	s.works(second.ID, moveTo(api.StateIdle))
	testkit.Must(schedules.FireDue(late, s.here))
	testkit.Same(t, "after three missed occasions", []any{s.sessionCount(), second.Worktree != first.Worktree}, []any{2, true})

	testkit.Must(schedules.FireDue(late.AddDate(1, 0, 0), func(api.NewSession, ledger.Starter) (ledger.Placement, error) {
		return ledger.Placement{}, problem.New(api.CodeFolderMissing, "It has gone.")
	}))
	failed := s.now(s.schedule("deps").LastSession)
	testkit.Same(t, "an occasion that cannot start", []any{failed.Status, failed.Unread, failed.Failure.Code, s.schedule("deps").Paused},
		[]any{api.StatusFailed, true, api.CodeFolderMissing, false})
	refusedWith[api.Session](t, api.CodeInvalid)(s.client.Resume(s.ctx, failed.ID))
	refusedWith[api.Prompt](t, api.CodeInvalid)(s.client.Send(s.ctx, failed.ID, api.NewPrompt{Text: "go"}))

	testkit.Must(s.client.UpdateSchedule(s.ctx, "deps", api.ScheduleUpdate{Paused: true}))
	testkit.Must(schedules.FireDue(late.AddDate(5, 0, 0), s.here))
	testkit.Same(t, "sessions after a pause", s.sessionCount(), 3)
}

func TestSchedule_HasItsMakersRightsAndEndsWithThem(t *testing.T) {
	t.Parallel()
	s := newSandboxStage(t, guardedHost)
	schedules := ledger.Schedules{Store: s.store}
	ann, token := person(s.stage, "ann", api.RoleOperator)
	open := func(name string) api.NewSchedule {
		req := yearly(name)
		req.NoSandbox = true
		return req
	}
	testkit.Must(schedules.Create(ledger.Caller{Token: token}, open("anns"), s.here))
	testkit.Must(schedules.Create(s.owner(), open("owners"), s.here))
	lesser := holding(s.stage, testkit.Must(s.client.CreateToken(s.ctx, api.NewToken{Name: "wall", Role: api.RoleOperator})).Secret)
	for _, c := range []*api.Client{ann, lesser} {
		refusedWith[api.Session](t, api.CodeForbidden)(c.RunSchedule(s.ctx, "owners"))
		refusedWith[any](t, api.CodeForbidden)(nil, c.RemoveSchedule(s.ctx, "owners"))
	}
	testkit.Must(s.client.UpdateUser(s.ctx, "ann", api.UserUpdate{Role: api.RoleAdmin})) // it gains nothing from that
	anns, owners := testkit.Must(schedules.Run(s.owner(), "anns", s.here)), testkit.Must(schedules.Run(s.owner(), "owners", s.here))
	testkit.Same(t, "which is sandboxed", []bool{s.now(anns).Sandboxed, s.now(owners).Sandboxed}, []bool{true, false})

	s.works(anns, moveTo(api.StateIdle))
	testkit.Check(t, s.client.RemoveUser(s.ctx, "ann"))
	person(s.stage, "ann", api.RoleOperator) // somebody else of that name
	script := testkit.Must(s.client.CreateToken(s.ctx, api.NewToken{Name: "leaked"}))
	testkit.Must(schedules.Create(ledger.Caller{Token: script}, open("planted"), s.here))
	testkit.Check(t, s.client.RevokeToken(s.ctx, script.ID))
	testkit.Same(t, "which are paused", []bool{s.schedule("anns").Paused, s.schedule("planted").Paused, s.schedule("owners").Paused}, []bool{true, true, false})
	refusedWith[api.Schedule](t, api.CodeForbidden)(s.client.UpdateSchedule(s.ctx, "anns", api.ScheduleUpdate{}))

	s.describe(&api.HostSandbox{Why: "No bubblewrap."})
	refusedWith[api.Schedule](t, api.CodeSandboxUnavailable)(s.client.CreateSchedule(s.ctx, yearly("boxed")))
	s.host.Close()
	testkit.Eventually(t, "the host to go", func() bool { return !testkit.Must(s.store.Host(s.pairing.HostID)).Online })
	unchecked := open("unchecked")
	unchecked.Task.Host = "box"
	refusedWith[api.Schedule](t, api.CodeHostOffline)(s.client.CreateSchedule(s.ctx, unchecked))
}
