package run

import (
	"context"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/link"
)

// beginWithoutAgent has the run do a job first: the one that it was started for, or else its worktree's set-up. The caller commits.
func (w *Worker) beginWithoutAgent(start *link.Start) *api.Failure {
	spec, failure := w.Env.Launcher.Check(start.Agent, start.Cwd, start.Launch)
	if failure != nil {
		return failure
	}
	cp := w.State
	cp.Cwd, cp.Workspace, cp.Confinement = spec.Cwd, rules.WorkspaceOf(w.Env.Folders.Machine, spec.Cwd), spec.Launch.Confinement
	cp.NoAgent = true
	if start.OnlyJob != nil {
		w.Jobs.add(*start.OnlyJob)
	} else {
		w.Jobs.addOwn(api.JobSetup, nil)
	}
	return nil
}

// afterJob lets the agent start once its worktree is set up, and ends any other run that has none.
func (w *Worker) afterJob(j *Job) {
	switch cp := w.State; {
	case !cp.NoAgent:
	case j.Result.Kind != api.JobSetup:
		if len(cp.Jobs) == 0 {
			cp.End(nil)
		}
	case j.Result.Failure == nil:
		cp.NoAgent = false
	default:
		cp.End(j.Result.Failure)
	}
}

// awaitsLaunch reports whether the time for a run's agent has come, which the next worker then starts.
func (w *Worker) awaitsLaunch() bool {
	return !w.State.NoAgent && !w.Agent.started() && w.State.HasProcess()
}

// agentless is the [Process] of a run while it has no agent.
type agentless struct{ w *Worker }

func (agentless) Open(context.Context) error { return nil }

func (p agentless) Read(ctx context.Context, _ any) (more bool, err error) {
	if p.w.State.IsEnding() {
		return false, p.w.Finish(ctx, nil)
	}
	return false, nil
}

func (p agentless) Tick() {
	if p.w.Run.Disowned() {
		p.w.State.End(nil)
	}
}

func (agentless) Settle(bool)              {}
func (agentless) Stage(bool) (bool, error) { return true, nil }
func (agentless) Stored([][]byte)          {}
func (agentless) Close()                   {}

func (p agentless) Next(bool) (time.Time, <-chan struct{}) {
	if p.w.State.IsEnding() {
		return time.Now(), nil
	}
	return time.Time{}, p.w.Run.poke
}
