package folders

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude/ondisk"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// Worktrees returns where reins keeps those that it makes.
func (f *Folders) Worktrees() workspace.Home {
	return workspace.Home(f.Machine.Resolve(string(f.Home)))
}

// Spot returns where a session runs that asks for cwd in the worktree key. cwd
// is in the repository or, as on a resume, in a worktree of it, which may be gone.
func (f *Folders) Spot(cwd, key string) (workspace.Spot, *api.Failure) {
	spot, ok := f.Worktrees().Find(f.Machine.Resolve(cwd))
	if !ok {
		real, failure := f.Check(cwd)
		if failure != nil {
			return spot, failure
		}
		top := rules.WorkspaceOf(f.Machine, real)
		if top != workspace.Locate(real).Worktree {
			return spot, &api.Failure{Code: api.CodeNoRepository, Message: cwd + " is not in a git repository, so it can have no worktree."}
		}
		spot = workspace.Spot{Provider: f.Worktrees().Provider(top), Below: strings.TrimPrefix(real, top)}
	}
	spot.Key = key
	if err := workspace.CheckKey(key); err != nil {
		return spot, workspace.FailureOf(err)
	}
	_, failure := f.Check(spot.Repository)
	return spot, failure
}

// CheckWorktree says whether a worktree could be had, and returns the folder to check in its place.
func (f *Folders) CheckWorktree(ctx context.Context, cwd, key string, wish link.Wish) (string, *api.Failure) {
	if key == "" {
		return cwd, nil
	}
	spot, failure := f.Spot(cwd, key)
	if failure != nil {
		return "", failure
	}
	spot.Approved = f.ApprovedFilters(ctx, spot.Repository)
	spot.Wish = workspace.Wish{Base: wish.WorktreeBase, Branch: wish.WorktreeBranch}
	return spot.Repository, workspace.FailureOf(spot.Check(ctx, key))
}

// Enter moves a start into its worktree, if it asks for one, and makes that if need be.
// It calls occupy first, so that no release of the folder slips in between. warn is told what a new worktree lacks.
func (f *Folders) Enter(ctx context.Context, start *link.Start, occupy func(dir string), warn func(message string)) *api.Failure {
	if start.Worktree == "" {
		// A conversation outlives the worktree that Claude made for it.
		if repo, top, ok := ondisk.Worktree(start.Cwd); ok && start.Launch.Resume != "" && workspace.Locate(top).Worktree != top {
			start.Cwd = repo
		}
		occupy(f.Machine.Resolve(start.Cwd))
		if spot, ok := f.Worktrees().Find(f.Machine.Resolve(start.Cwd)); ok {
			return workspace.FailureOf(errors.Join(f.markSandboxed(spot, start.Launch.Confinement), spot.OweTeardown(start.Session)))
		}
		return nil
	}
	spot, failure := f.Spot(start.Cwd, start.Worktree)
	if failure != nil {
		return failure
	}
	top := spot.Top()
	occupy(top)
	ctx, cancel := context.WithTimeout(ctx, ProvisionTime)
	defer cancel()
	spot.Approved, spot.Confine = f.ApprovedFilters(ctx, spot.Repository), f.Confine(start.Launch.Confinement)
	spot.Wish = workspace.Wish{Base: start.WorktreeBase, Branch: start.WorktreeBranch, Yields: start.Launch.Resume != ""}
	spot.Warn = warn
	err := f.Worktrees().Enrol(spot.Provider)
	if err == nil {
		err = f.markSandboxed(spot, start.Launch.Confinement)
	}
	if err == nil {
		err = errors.Join(markIfNew(spot), spot.OweTeardown(start.Session))
	}
	if err == nil {
		_, err = spot.Provision(ctx, spot.Key)
	}
	if err != nil {
		return workspace.FailureOf(fmt.Errorf("make the worktree %s: %w", spot.Key, err))
	}
	if workspace.Locate(top).Worktree != top {
		return &api.Failure{Code: api.CodeGitFailed, Message: top + " is no longer a git worktree. Move it away, or use another key."}
	}
	start.Cwd = f.cwdIn(spot)
	return nil
}

// ExpireTrash deletes what has had its time in the trash: now, and then every hour.
func (f *Folders) ExpireTrash(ctx context.Context) {
	for {
		if err := f.Worktrees().Trash().Expire(time.Now()); err != nil {
			f.Log.Warn("could not empty the trash", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}
