package host

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

const (
	provisionTime = 10 * time.Minute
	leaveTime     = 30 * time.Second // for stopped agents to leave a worktree
)

func (h *Host) worktrees() workspace.Home { return workspace.Home(h.machine.Resolve(string(h.Home))) }

// original returns the folder of a repository that a folder in one of its worktrees stands for, and any other as it is.
func (h *Host) original(dir string) string {
	if spot, ok := h.worktrees().Find(dir); ok && workspace.Locate(dir).Worktree == spot.Top() {
		return filepath.Join(spot.Repository, spot.Below)
	}
	if repo, top, ok := claudeWorktree(dir); ok && h.machine.RepoOf(top) == repo {
		return repo + strings.TrimPrefix(dir, top)
	}
	return dir
}

// rooted returns what has to be under the roots for a session to run in dir.
func (h *Host) rooted(dir string) string {
	if spot, ok := h.worktrees().Find(dir); ok {
		return spot.Repository
	}
	return dir
}

// spotFor returns where a session runs that asks for cwd in the worktree key. cwd
// is in the repository or, as on a resume, in a worktree of it, which may be gone.
func (h *Host) spotFor(cwd, key string) (workspace.Spot, *api.Failure) {
	spot, ok := h.worktrees().Find(h.machine.Resolve(cwd))
	if !ok {
		real, failure := h.checkFolder(cwd)
		if failure != nil {
			return spot, failure
		}
		top := WorkspaceOf(h.machine, real)
		if top != workspace.Locate(real).Worktree {
			return spot, &api.Failure{Code: api.CodeNoRepository, Message: cwd + " is not in a git repository, so it can have no worktree."}
		}
		spot = workspace.Spot{Provider: h.worktrees().Provider(top), Below: strings.TrimPrefix(real, top)}
	}
	spot.Key = key
	if err := workspace.CheckKey(key); err != nil {
		return spot, workspace.FailureOf(err)
	}
	_, failure := h.checkFolder(spot.Repository)
	return spot, failure
}

// checkWorktree says whether a worktree could be had, and returns the folder to check in its place.
func (h *Host) checkWorktree(ctx context.Context, cwd, key string) (string, *api.Failure) {
	if key == "" {
		return cwd, nil
	}
	spot, failure := h.spotFor(cwd, key)
	if failure != nil {
		return "", failure
	}
	spot.Approved = h.approvedFilters(ctx, spot.Repository)
	return spot.Repository, workspace.FailureOf(spot.Check(ctx, key))
}

// enterWorktree moves a start into its worktree, if it asks for one, and makes that if need be.
func (r *run) enterWorktree(ctx context.Context, start *link.Start) *api.Failure {
	h := r.host
	if start.Worktree == "" {
		// A conversation outlives the worktree that Claude made for it.
		if repo, top, ok := claudeWorktree(start.Cwd); ok && start.Launch.Resume != "" && workspace.Locate(top).Worktree != top {
			start.Cwd = repo
		}
		r.folder.Store(new(h.machine.Resolve(start.Cwd)))
		return nil
	}
	spot, failure := h.spotFor(start.Cwd, start.Worktree)
	if failure != nil {
		return failure
	}
	top := spot.Top()
	r.folder.Store(&top) // first, so that no release slips in between
	ctx, cancel := context.WithTimeout(ctx, provisionTime)
	defer cancel()
	spot.Approved = h.approvedFilters(ctx, spot.Repository)
	err := h.worktrees().Enrol(spot.Provider)
	if err == nil {
		_, err = spot.Provision(ctx, spot.Key)
	}
	if err != nil {
		return workspace.FailureOf(fmt.Errorf("make the worktree %s: %w", spot.Key, err))
	}
	if workspace.Locate(top).Worktree != top {
		return &api.Failure{Code: api.CodeGitFailed, Message: top + " is no longer a git worktree. Move it away, or use another key."}
	}
	// The folder may be one that git does not track.
	start.Cwd = h.machine.Resolve(filepath.Join(top, spot.Below))
	if info, err := os.Stat(start.Cwd); err != nil || !info.IsDir() || !workspace.Within(top, start.Cwd) {
		start.Cwd = top
	}
	return nil
}

// runsIn returns the runs that work in a folder, or are about to.
func (h *Host) runsIn(top string) []*run {
	return slices.DeleteFunc(h.allRuns(), func(r *run) bool { return r.hasEnded() || !workspace.Within(top, *r.folder.Load()) })
}

func (h *Host) sessionsIn(top string) (sessions []string) {
	for _, r := range h.runsIn(top) {
		sessions = append(sessions, r.session())
	}
	slices.Sort(sessions)
	return slices.Compact(sessions)
}

func (h *Host) listWorktrees(ctx context.Context) (all []link.Worktree) {
	for _, p := range h.worktrees().Providers() {
		entries, defaultBranch, err := p.List(ctx)
		// Folders that git has forgotten, or whose repository is gone, may still hold work.
		folders, _, _ := workspace.Provider{Root: p.Root}.List(ctx)
		for _, folder := range folders {
			if !slices.ContainsFunc(entries, func(e workspace.Entry) bool { return e.Key == folder.Key }) {
				folder.Prunable = repositoryGone(p)
				entries = append(entries, folder)
			}
		}
		if err != nil && !repositoryGone(p) && ctx.Err() == nil {
			h.Log.Warn("could not list worktrees", "repository", p.Repository, "error", err)
		}
		approved := h.approvedFilters(ctx, p.Repository)
		for _, entry := range entries {
			tree := link.Worktree{
				WorkspaceEntry: entry.WorkspaceEntry, Repository: p.Repository, DefaultBranch: defaultBranch,
				Base: entry.Base, NoCommits: entry.NoCommits, Sessions: h.sessionsIn(entry.Path),
			}
			if _, err := os.Lstat(entry.Path); err == nil {
				dirty, err := workspace.Dirty(ctx, entry.Path, approved)
				tree.Dirty = dirty || err != nil
			}
			all = append(all, tree)
		}
	}
	return all
}

func repositoryGone(p workspace.Provider) bool {
	_, err := os.Lstat(filepath.Join(p.Repository, ".git"))
	return err != nil
}

func (h *Host) releaseWorktrees(ctx context.Context, call link.ReleaseArgs) (results []link.Released) {
	leaving, cancel := context.WithTimeout(ctx, leaveTime)
	defer cancel()
	for _, ask := range call.Releases {
		var path string
		if ask.Path != nil {
			path = filepath.Clean(*ask.Path)
		}
		for _, r := range h.runsIn(path) {
			if call.Stopping {
				select {
				case <-r.ended:
				case <-leaving.Done():
				}
			}
		}
		results = append(results, h.releaseWorktree(ctx, path, ask))
	}
	return results
}

func (h *Host) releaseWorktree(ctx context.Context, path string, ask wire.Release) (result link.Released) {
	spot, ok := h.worktrees().Find(path)
	if !ok || spot.Below != "" {
		result.Failure = &api.Failure{Code: api.CodeNotFound, Message: fmt.Sprintf("%.200q is no worktree of reins on %s. `reins worktrees` lists them.", path, h.Name)}
		return result
	}
	spot.Approved = h.approvedFilters(ctx, spot.Repository)
	spot.InUse = func(path string) bool {
		result.Sessions = h.sessionsIn(path)
		return len(result.Sessions) > 0
	}
	if repositoryGone(spot.Provider) {
		if !ask.Force {
			result.Failure = &api.Failure{Code: api.CodeWorktreeDirty, Message: "The repository " + spot.Repository + " is gone, so this folder may be the only copy."}
			result.AtStake = []api.Loss{{Kind: api.LossUnknown, Names: []string{"everything in its folder"}}}
			return result
		}
		spot.Repository = ""
	}
	released, err := spot.Release(ctx, ask)
	result.ReleaseResult, result.Failure = released.ReleaseResult, workspace.FailureOf(err)
	result.Trash, result.AtStake = released.Trash, released.AtStake
	return result
}

// expireTrash deletes what has had its time in the trash: now, and then every hour.
func (h *Host) expireTrash(ctx context.Context) {
	for {
		if err := h.worktrees().Trash().Expire(time.Now()); err != nil {
			h.Log.Warn("could not empty the trash", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Hour):
		}
	}
}
