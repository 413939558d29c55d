package teardown

import (
	"context"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/workspace"
)

// Perform implements [run.Performer]. It is also a landing's last command. Once it has succeeded, no release runs the teardown again.
func Perform(ctx context.Context, j *run.Job) *api.Failure {
	spot, ok := j.Env.Folders.Worktrees().Find(j.Workspace)
	if !ok {
		return &api.Failure{Code: api.CodeNoWorktree, Message: j.Workspace + " is no worktree of reins."}
	} else if _, due := spot.Teardown(); !due {
		return nil
	}
	plan, failure := Choose(j.Env.Folders, spot.Top(), j.Checkout.Sandboxed)
	if failure != nil || plan.Command == "" {
		return failure
	}
	j.Checkout.Sandboxed = plan.Sandboxed
	if _, failure := j.Permit(ctx, run.Permission{Tool: Name, Command: plan.Command}); failure != nil {
		return failure
	}
	outcome, failure := j.Run(ctx, run.JobCommand{Name: Name, Line: plan.Command, Env: j.RepositoryEnv()})
	if failure != nil {
		return failure
	} else if failure := plan.Outcome(outcome.Exit, outcome.Tail); failure != nil {
		return failure
	}
	return workspace.FailureOf(spot.NoteTornDown())
}
