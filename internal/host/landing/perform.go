// Package landing merges a session's worktree into its base, or opens a pull request for it.
//
// A landing is done once the base has moved, or the remote has taken the push. Until then it has changed only the worktree's
// own branch, and what follows cannot fail it. The base moves only to the files that were checked, and only from the commit
// that they were merged with. After a crash a landing goes on from the last step that it has saved.
package landing

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/checks"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/teardown"
	"github.com/reins/reins/internal/workspace"
)

// Perform implements [run.Performer]. The hub has stopped the session's agent.
func Perform(ctx context.Context, j *run.Job) *api.Failure {
	f := j.Env.Folders
	spot, ok := f.Worktrees().Find(j.Workspace)
	if !ok || spot.Below != "" {
		return &api.Failure{Code: api.CodeNoWorktree, Message: j.Workspace + " is no worktree of reins, so it has no base to land on."}
	}
	l := &lander{job: host{j, spot.Top()}, sandboxed: j.Checkout.Sandboxed}
	if failure := cmp.Or(j.Args(&l.request), j.Load(&l.state)); failure != nil {
		return failure
	}
	// What a sandboxed agent has written must not reach a filter outside, in the person's checkout either.
	l.confined = l.sandboxed || spot.WasSandboxed(spot.Key)
	spot.Approved, spot.Confine = f.ApprovedFilters(ctx, spot.Repository), f.Confine(api.Confinement{Sandboxed: l.confined})
	spot.InUse = func(top string) bool { return len(othersIn(j, top)) > 0 }
	spot.Warn = func(message string) { _ = j.Notice(ctx, api.LevelWarning, "worktree_incomplete", message) } // the next step fails too
	l.git = workspace.Landing{
		Spot: spot, Protected: j.Env.Rules.Files(spot.Top(), spot.Top(), j.Checkout.Agent).Protected,
		Exposed: j.Env.Launcher.Sandboxes.Reach, KeepOut: j.Env.Launcher.Sandboxes.KeepOut,
	}
	l.git.Changes = func(top string) { // or the undo of a turn there would take the landing back, whose branch is gone by then
		if err := f.Worktrees().Snapshots().Doubt(top, "session "+j.Session+" landed its work there meanwhile"); err != nil {
			j.Env.Log.Warn("could not note a landing in the turns under way", "folder", top, "error", err)
		}
	}
	failure := l.land(ctx)
	if l.Route.Base != "" {
		j.Result.Landing = &l.Result
	}
	j.Result.Check = cmp.Or(j.Result.Check, l.Passed)
	return failure
}

// job is what a landing needs of its host. A test's can crash between any two steps.
type job interface {
	Save(ctx context.Context, state any, also ...func(*run.Worker)) *api.Failure
	Run(context.Context, run.JobCommand) (run.CommandOutcome, *api.Failure)
	Permit(context.Context, run.Permission) (bool, *api.Failure)
	Notice(ctx context.Context, level api.Level, code, message string) *api.Failure
	Cancelled() *api.Failure
	WhenCancelled() <-chan struct{}

	// admit refuses what the host will not do, and returns the check, which may have no command.
	admit(pushes bool, ownCheck string) (checks.Plan, *api.Failure)
	// setUp returns nil if the repository names no set-up.
	setUp(ctx context.Context, name string) (*run.CommandOutcome, *api.Failure)
	check(ctx context.Context, name string, plan checks.Plan) (result *api.CheckResult, output string, _ *api.Failure)
	tearDown(context.Context) *api.Failure
}

type host struct {
	*run.Job
	top string
}

func (h host) admit(pushes bool, ownCheck string) (checks.Plan, *api.Failure) {
	if others := othersIn(h.Job, h.top); len(others) > 0 {
		return checks.Plan{}, &api.Failure{
			Code: api.CodeWorktreeInUse, Message: "The worktree is shared with " + strings.Join(others, " and ") + ". Stop that, and land again.",
		}
	}
	if pushes && !h.Env.Launcher.Sandboxes.HasWayOut() {
		return checks.Plan{}, &api.Failure{Code: api.CodeForbidden, Message: "The host " + h.Env.HostName +
			` runs nothing outside a sandbox, so it cannot push. Its owner can lift this with "outside" in allow under [host].`}
	}
	plan, failure := checks.Choose(h.Env.Folders, h.Checkout.Cwd, "", h.Checkout.Sandboxed)
	switch {
	case failure == nil || failure.Code != api.CodeNoCheck:
		return plan, failure
	case ownCheck != "":
		return checks.Choose(h.Env.Folders, h.Checkout.Cwd, ownCheck, h.Checkout.Sandboxed)
	}
	return checks.Plan{}, nil
}

func (h host) setUp(ctx context.Context, name string) (*run.CommandOutcome, *api.Failure) {
	commands, failure := h.Env.Folders.Commands(h.top)
	if failure != nil || commands.Setup == "" {
		return nil, failure
	}
	if failure := h.Env.Folders.MayRun(h.top, "setup", h.Checkout.Sandboxed); failure != nil {
		return nil, failure
	}
	if _, failure := h.Permit(ctx, run.Permission{Tool: "setup", Command: commands.Setup}); failure != nil {
		return nil, failure
	}
	outcome, failure := h.Run(ctx, run.JobCommand{Name: name, Line: commands.Setup, Env: h.RepositoryEnv()})
	return &outcome, failure
}

func (h host) check(ctx context.Context, name string, plan checks.Plan) (*api.CheckResult, string, *api.Failure) {
	failure := checks.Run(ctx, h.Job, name, plan)
	return h.Result.Check, h.Output, failure
}

func (h host) tearDown(ctx context.Context) *api.Failure { return teardown.Perform(ctx, h.Job) }

// othersIn returns the other sessions that run in a folder.
func othersIn(j *run.Job, top string) (sessions []string) {
	for _, r := range j.Runs.In(top) {
		if r != j.Own {
			sessions = append(sessions, r.Standing().Session)
		}
	}
	slices.Sort(sessions)
	return slices.Compact(sessions)
}
