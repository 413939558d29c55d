package ledger_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/testkit"
	wire "github.com/reins/reins/wire/link"
)

// newJobWorld has a host that can check.
func newJobWorld(t *testing.T) *world {
	t.Parallel()
	w := newWorld(t)
	_, _, err := w.Receive(w.peer, []wire.Frame{{Payload: &link.Describe{Features: []string{link.FeatureOfJob(api.JobCheck), link.FeatureOfJob(api.JobUndo)}}}})
	testkit.Check(t, err)
	return w
}

func (w *world) check() (api.Job, error) {
	return w.StartJob(owner, w.session, ledger.NewJob{Kind: api.JobCheck, Args: api.NewCheck{}})
}

func codeOf(err error) string {
	if p, ok := errors.AsType[*api.Problem](err); ok {
		return p.Code
	}
	return fmt.Sprint(err)
}

func jobReport(id string, state api.JobState, result *api.CheckResult) agent.Report {
	return agent.Report{Event: &api.Event{Kind: api.EventJob, Job: &api.Job{ID: id, Kind: api.JobCheck, State: state, Check: result, By: "forged"}}}
}

func (w *world) endRun(end agent.End) {
	w.report(agent.Report{End: &end})
	w.seq = 0
}

func TestStartJob_IsRefusedByAnOlderHostAndInATurn(t *testing.T) {
	_, err := newWorld(t).check()
	testkit.Same(t, "an older host", codeOf(err), api.CodeUnsupported)
	w := newJobWorld(t)
	_, err = w.check()
	testkit.Same(t, "in a turn", codeOf(err), api.CodeSessionBusy)
	w.report(moveTo(api.StateIdle))
	keyed := owner
	keyed.Key = "once"
	first := testkit.Must(w.StartJob(keyed, w.session, ledger.NewJob{Kind: api.JobCheck}))
	testkit.Same(t, "a repeat", testkit.Must(w.StartJob(keyed, w.session, ledger.NewJob{Kind: api.JobCheck})), first)
	_, err = w.check()
	testkit.Same(t, "a second job", codeOf(err), api.CodeSessionBusy)
}

func TestJob_LeavesAnEndedSessionAsItWasAndItsPromptsToTheNextRun(t *testing.T) {
	w := newJobWorld(t)
	w.endRun(agent.End{Taken: 1, Failure: &api.Failure{Code: agent.CodeAgentExited}})
	job := testkit.Must(w.check())
	testkit.Same(t, "the run's job", w.commands()[0].(*link.Start).OnlyJob.ID, job.ID)
	testkit.Same(t, "meanwhile", w.now().Status, api.StatusWorking)
	w.report(jobReport(job.ID, api.JobSucceeded, &api.CheckResult{State: api.CheckPassed, Passed: true}))
	w.endRun(agent.End{Taken: 1})
	s := w.now()
	testkit.Same(t, "afterwards", []any{s.Status, s.Failure.Code, s.Check.State, s.Job.By}, []any{api.StatusFailed, agent.CodeAgentExited, api.CheckPassed, job.By})

	testkit.Must(w.check())
	w.queue("meanwhile")
	testkit.Same(t, "prompts sent to a run with no agent", w.sent(), nil)
	w.endRun(agent.End{Taken: 1, Failure: &api.Failure{Code: api.CodeFolderMissing}})
	testkit.Same(t, "the job, and the next run's prompts", []any{w.now().Job.Failure.Code, w.sent()}, []any{api.CodeFolderMissing, []string{"meanwhile 1"}})
}

func TestJob_WaitsForARunThatStopsAndFollowsOneThatWasParked(t *testing.T) {
	w := newJobWorld(t)
	w.report(moveTo(api.StateIdle), agent.Report{Facts: &agent.Facts{Parked: true}})
	job := testkit.Must(w.check())
	w.endRun(agent.End{Taken: 1, Parked: true})
	testkit.Same(t, "the woken run's job", w.commands()[1].(*link.Job).ID, job.ID)

	testkit.Must(w.Stop(owner, w.session))
	w.report(jobReport(job.ID, api.JobFailed, nil))
	job = testkit.Must(w.check())
	w.endRun(agent.End{Taken: 3})
	testkit.Same(t, "the next run's job", w.commands()[0].(*link.Start).OnlyJob.ID, job.ID)
}

func TestCheck_KeepsASessionWorkingUntilItsRepairAndGoesStaleWithATurn(t *testing.T) {
	w := newJobWorld(t)
	w.report(moveTo(api.StateIdle), jobReport("auto", api.JobRunning, nil))
	testkit.Same(t, "while it runs", []any{w.now().Status, w.now().Unread}, []any{api.StatusWorking, false})
	w.report(jobReport("auto", api.JobFailed, &api.CheckResult{State: api.CheckFailed, Tree: "a"}), agent.Report{Repair: "Mend it."})
	testkit.Same(t, "once it has failed", []any{w.now().Status, w.commands()[1].(*link.Prompt).CarriesOn}, []any{api.StatusWorking, true})

	before := w.now()
	w.report(moveTo(api.StateWorking))
	testkit.Must(w.NoteTree(before, link.Tree{ID: "b", Changes: &api.Changes{Files: 9}}))
	testkit.Same(t, "in the next turn", *w.now().Check, api.CheckResult{State: api.CheckStale, Tree: "a"})
	testkit.Must(w.NoteTree(w.now(), link.Tree{ID: "a"}))
	testkit.Same(t, "with the same files", w.now().Check.State, api.CheckFailed)
}

func TestUndo_LeavesAResumeNothingOfAFailedTurnToCarryOn(t *testing.T) {
	w := newJobWorld(t)
	held := w.queue("held")
	w.failTurn(agent.Held{Prompts: []string{held}, Taken: 2})
	job := testkit.Must(w.StartUndo(owner, w.session, ledger.NewJob{Kind: api.JobUndo, Args: api.Undo{}}, false))
	w.report(jobReport(job.ID, api.JobSucceeded, nil))
	testkit.Must(w.Resume(owner, w.session))
	testkit.Same(t, "the prompts sent", w.sent(), []string{"held 1", "held 2"})
}

func TestResume_DoesNotPassATurnWhoseCheckWasCutOff(t *testing.T) {
	w := newJobWorld(t)
	w.report(moveTo(api.StateIdle), jobReport("auto", api.JobRunning, nil))
	w.report(jobReport("auto", api.JobFailed, nil), agent.Report{Failure: &api.Failure{Code: api.CodeJobCutOff}})
	w.endRun(agent.End{Taken: 1, Failure: &api.Failure{Code: agent.CodeKeeperLost}})
	testkit.Must(w.Resume(owner, w.session))
	w.report(moveTo(api.StateReady))
	testkit.Same(t, "the status", w.now().Status, api.StatusFailed)
}
