package requests

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/teardown"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// leaveTime is how long stopped agents have to leave a worktree.
const leaveTime = 30 * time.Second

// Worktrees lists and releases those that reins has made.
type Worktrees struct {
	Folders  *folders.Folders
	Runs     *run.Registry
	Log      *slog.Logger
	Teardown *teardown.AtRelease
}

// List returns them all, with what a person needs in order to decide on each.
func (w Worktrees) List(ctx context.Context, _ link.ListWorktrees) (all []link.Worktree, _ *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	for _, p := range w.Folders.Worktrees().Providers() {
		entries, defaultBranch, err := p.List(ctx)
		// Folders that git has forgotten, or whose repository is gone, may still hold work.
		onDisk, _, _ := workspace.Provider{Root: p.Root}.List(ctx)
		for _, folder := range onDisk {
			if !slices.ContainsFunc(entries, func(e workspace.Entry) bool { return e.Key == folder.Key }) {
				folder.Prunable = repositoryGone(p)
				entries = append(entries, folder)
			}
		}
		if err != nil && !repositoryGone(p) && ctx.Err() == nil {
			w.Log.Warn("could not list worktrees", "repository", p.Repository, "error", err)
		}
		approved := w.Folders.ApprovedFilters(ctx, p.Repository)
		for _, entry := range entries {
			tree := link.Worktree{
				WorkspaceEntry: entry.WorkspaceEntry, Repository: p.Repository, DefaultBranch: defaultBranch,
				Base: entry.Base, NoCommits: entry.NoCommits, Sessions: w.sessionsIn(entry.Path),
			}
			if _, err := os.Lstat(entry.Path); err == nil {
				dirty, err := workspace.Dirty(ctx, entry.Path, approved, w.Folders.Confine(api.Confinement{}))
				tree.Dirty = dirty || err != nil
			}
			all = append(all, tree)
		}
	}
	return all, workspace.FailureOf(ctx.Err())
}

// Bases returns the branches that a new one could start from.
func (w Worktrees) Bases(ctx context.Context, request link.ListBases) ([]api.Base, *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	spot, failure := w.Folders.Spot(request.Cwd, "any")
	if failure != nil {
		return nil, failure
	}
	bases, err := spot.Starts(ctx)
	return bases, workspace.FailureOf(err)
}

// Release removes some, and never one that an agent works in.
func (w Worktrees) Release(ctx context.Context, request link.Release) (results []link.Released, _ *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	leaving, stopWaiting := context.WithTimeout(ctx, leaveTime)
	defer stopWaiting()
	for _, ask := range request.Releases {
		var path string
		if ask.Path != nil {
			path = filepath.Clean(*ask.Path)
		}
		if request.Stopping {
			for _, r := range w.Runs.In(path) {
				select {
				case <-r.Ended():
				case <-leaving.Done():
				}
			}
		}
		results = append(results, w.releaseOne(ctx, path, ask, request.ReleaseArgs))
	}
	return results, nil
}

func (w Worktrees) releaseOne(ctx context.Context, path string, ask wire.Release, args link.ReleaseArgs) (result link.Released) {
	spot, ok := w.Folders.Worktrees().Find(path)
	if !ok || spot.Below != "" {
		result.Failure = &api.Failure{Code: api.CodeNotFound, Message: fmt.Sprintf(
			"%.200q is no worktree of reins on %s. `reins worktrees` lists them.", path, w.Folders.HostName)}
		return result
	}
	spot.Approved, spot.Confine = w.Folders.ApprovedFilters(ctx, spot.Repository), w.Folders.Confine(api.Confinement{})
	spot.InUse = func(path string) bool {
		result.Sessions = w.sessionsIn(path)
		return len(result.Sessions) > 0
	}
	if repositoryGone(spot.Provider) {
		if !ask.Force {
			result.Failure = &api.Failure{
				Code: api.CodeWorktreeDirty, Message: "The repository " + spot.Repository + " is gone, so this folder may be the only copy.",
			}
			result.AtStake = []api.Loss{{Kind: api.LossUnknown, Names: []string{"everything in its folder"}}}
			return result
		}
		spot.Repository = ""
	}
	if session, due := spot.Teardown(); due && spot.Repository != "" && workspace.Locate(path).Worktree == path && w.Teardown.IsNamedFor(path) {
		// A refusal is left to the release itself, which says more.
		if _, refused := spot.MayRelease(ctx, ask); refused == nil && args.Defers && session != "" {
			result.Deferred = session
			return result
		} else if refused == nil {
			result.Teardown, result.Judged, result.Failure = w.Teardown.Run(ctx, path, args.Confined)
			if result.Failure != nil && !ask.Force {
				return result
			}
		}
	}
	released, err := spot.Release(ctx, ask)
	result.ReleaseResult, result.Failure = released.ReleaseResult, workspace.FailureOf(err)
	result.Trash, result.AtStake = released.Trash, released.AtStake
	return result
}

func (w Worktrees) sessionsIn(top string) (sessions []string) {
	for _, r := range w.Runs.In(top) {
		sessions = append(sessions, r.Standing().Session)
	}
	slices.Sort(sessions)
	return slices.Compact(sessions)
}

func repositoryGone(p workspace.Provider) bool {
	_, err := os.Lstat(filepath.Join(p.Repository, ".git"))
	return err != nil
}
