// Package undo takes a session's turns back, and answers the hub's questions about them.
//
// The snapshots themselves are [workspace.History]'s, and each run takes its own.
package undo

import (
	"context"
	"slices"
	"strings"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/sandbox"
	"github.com/reins/reins/internal/workspace"
)

// Undo is the [run.Performer] of that job.
func Undo(ctx context.Context, j *run.Job) *api.Failure {
	var req api.Undo
	if failure := j.Args(&req); failure != nil {
		return failure
	}
	return restore(ctx, j, req.Force, func(ctx context.Context, h *workspace.History, r workspace.Restore) (api.Restored, error) {
		return h.Undo(ctx, req.To, r)
	})
}

// Redo is the [run.Performer] of that job.
func Redo(ctx context.Context, j *run.Job) *api.Failure {
	var req api.Redo
	if failure := j.Args(&req); failure != nil {
		return failure
	}
	return restore(ctx, j, req.Force, func(ctx context.Context, h *workspace.History, r workspace.Restore) (api.Restored, error) {
		return h.Redo(ctx, r)
	})
}

type restorer func(context.Context, *workspace.History, workspace.Restore) (api.Restored, error)

// restore goes on to its end once it has begun to change files, even if it is cancelled.
func restore(ctx context.Context, j *run.Job, force bool, do restorer) *api.Failure {
	if why := whyNone(j.Workspace); why != "" {
		return &api.Failure{Code: api.CodeNoRepository, Message: why}
	}
	r := workspace.Restore{Key: j.Result.ID, Force: force, Cwd: j.Checkout.Cwd, Fixed: fixed(j), Running: func(session string) bool {
		return isRunning(j.Runs, session)
	}}
	if failure := j.Do(ctx, func(w *run.Worker) { r.At, r.Rewinds = w.History.Restoring() }); failure != nil {
		return failure
	}
	history, done, err := j.Env.Folders.Worktrees().Snapshots().Edit(j.Session)
	if err != nil {
		return workspace.FailureOf(err)
	}
	defer done()
	if failure := j.Cancelled(); failure != nil && !history.Began(r.Key) {
		return failure
	}
	ctx, cancel := context.WithTimeout(ctx, folders.ProvisionTime)
	defer cancel()
	result, err := do(ctx, history, r)
	if err == nil {
		j.Result.Restored = &result
	}
	return workspace.FailureOf(err)
}

// whyNone says why a folder has no snapshots, or is "".
func whyNone(top string) string {
	if workspace.Locate(top).Worktree == top {
		return ""
	}
	return top + " is not in a git repository, so it has no undo. After `git init` there, later turns have."
}

// fixed names what a sandbox keeps from its agent. Whoever changed such a file in a turn, it was not the agent, and
// replacing one would take its mask or its protection away.
func fixed(j *run.Job) func(path string) bool {
	if !j.Checkout.Sandboxed {
		return nil
	}
	hidden := j.Env.Folders.Sandboxes.Hides(j.Workspace)
	return func(path string) bool {
		return sandbox.IsSettings(strings.TrimPrefix(path, j.Workspace)) || hidden(path)
	}
}

func isRunning(runs *run.Registry, session string) bool {
	return slices.ContainsFunc(runs.Unended(), func(r *run.Run) bool { return r.Standing().Session == session })
}
