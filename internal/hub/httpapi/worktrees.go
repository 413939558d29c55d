package httpapi

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/hub/fleet"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	wire "github.com/reins/reins/wire/link"
)

// worktreeRoutes list and release the worktrees that reins has made on a host.
type worktreeRoutes struct {
	store    store.Reader
	hosts    ledger.Hosts
	sessions ledger.Sessions
	fleet    *fleet.Fleet
	links    *hostlink.Hosts
}

const workspaceTime = 80 * time.Second

func (g worktreeRoutes) register(r *router) {
	handle(r, operation(Operator, "listWorktrees", "GET /worktrees", "Ask a host for its worktrees"),
		func(ctx context.Context, in *struct {
			Paged
			Host string `query:"host" doc:"May be left out when only one host is online."`
		},
		) (api.Page[api.Worktree], error) {
			host, err := g.fleet.Choose(ctx, in.Host)
			if err != nil {
				return api.Page[api.Worktree]{}, err
			}
			trees, err := hostlink.Ask(ctx, g.links, host.ID, link.ListWorktrees{}, workspaceTime)
			at := min(in.After, int64(len(trees)))
			return page(trees[at:], in.Limit, func(tree link.Worktree) (api.Worktree, int64) {
				at++
				return worktreeOf(host, tree), at
			}), err
		})

	handle(r, operation(Operator, "listBases", "GET /worktrees/bases", "Ask a host for up to 100 branches that a worktree could start from"),
		func(ctx context.Context, in *struct {
			Host string `query:"host" doc:"May be left out when only one host is online."`
			Cwd  string `query:"cwd" required:"true" maxLength:"4096" doc:"A folder in the repository."`
		},
		) (api.Page[api.Base], error) {
			host, err := g.fleet.Choose(ctx, in.Host)
			if err != nil {
				return api.Page[api.Base]{}, err
			}
			bases, err := hostlink.Ask(ctx, g.links, host.ID, link.ListBases{Cwd: in.Cwd}, workspaceTime)
			return api.Page[api.Base]{Items: append([]api.Base{}, bases...)}, err
		})

	handle(r, operation(Operator, "releaseWorktrees", "POST /worktrees/release", "Remove worktrees and their branches"),
		func(ctx context.Context, in *withBody[api.ReleaseWorktrees]) (api.Page[api.Release], error) {
			host, err := g.fleet.Choose(ctx, in.Body.Host)
			if err != nil {
				return api.Page[api.Release]{}, err
			}
			// What the host has begun belongs in the audit, even if the caller leaves.
			results, err := g.release(context.WithoutCancel(ctx), ledger.Caller{Token: in.caller(ctx).Token}, host, in.Body)
			return api.Page[api.Release]{Items: results}, err
		})
}

func worktreeOf(host *store.Host, tree link.Worktree) api.Worktree {
	none := new(string)
	w := api.Worktree{
		Host: host.ID, HostName: host.Name, Repository: tree.Repository, Key: tree.Key, Path: tree.Path,
		Branch: *cmp.Or(tree.Branch, none), Base: cmp.Or(tree.Base, *cmp.Or(tree.DefaultBranch, none)),
		Ahead: tree.AheadCount, Merged: tree.Merged, NoCommits: tree.NoCommits,
		Dirty: tree.Dirty, Locked: tree.Locked, Missing: tree.Prunable, Sessions: append([]string{}, tree.Sessions...),
	}
	if at, err := time.Parse(time.RFC3339, *cmp.Or(tree.LastCommitAt, none)); err == nil {
		w.LastCommitAt = new(at.UTC())
	}
	return w
}

// release removes worktrees, after their teardowns. It asks the host again for those that had one to run.
func (g worktreeRoutes) release(ctx context.Context, c ledger.Caller, host *store.Host, req api.ReleaseWorktrees) ([]api.Release, error) {
	results := make([]api.Release, len(req.Paths))
	var all, tornDown []*api.Release
	for i, path := range req.Paths {
		results[i].Path, all = path, append(all, &results[i])
	}
	deferred, err := g.askToRelease(ctx, c, host, req, all, link.ReleaseArgs{Defers: !req.Force})
	if err != nil {
		return nil, err
	}
	jobs, runner := map[*api.Release]*api.Job{}, teardowns{g.sessions}
	for result, session := range deferred {
		jobs[result] = runner.start(c, host, session, result.Path)
	}
	patience, cancel := context.WithTimeout(ctx, teardownTime)
	defer cancel()
	for result, job := range jobs {
		if job != nil {
			result.Teardown = "Its teardown's output is in the log of session " + job.Session + "."
			if result.Failure, err = runner.await(patience, job); err != nil {
				return nil, err
			}
		}
		if result.Failure == nil {
			tornDown = append(tornDown, result)
		}
	}
	_, err = g.askToRelease(ctx, c, host, req, tornDown, link.ReleaseArgs{Stopping: true}) // their jobs' runs are on their way out
	return results, err
}

// askToRelease never has a folder removed under a running agent. If those that the host names are stopping,
// as stop and force make them, it asks again. It returns the sessions that are to run a teardown first.
func (g worktreeRoutes) askToRelease(
	ctx context.Context, c ledger.Caller, host *store.Host, req api.ReleaseWorktrees, open []*api.Release, call link.ReleaseArgs,
) (deferred map[*api.Release]string, _ error) {
	deferred, call.Confined = map[*api.Release]string{}, ledger.Confines(c, host)
	for ; len(open) > 0; call.Stopping = true {
		call.Releases = nil
		for _, result := range open {
			call.Releases = append(call.Releases, wire.Release{Path: &result.Path, DeleteBranch: !req.KeepBranch, Force: req.Force})
		}
		released, err := hostlink.Ask(ctx, g.links, host.ID, link.Release{ReleaseArgs: call}, workspaceTime)
		if err != nil {
			return nil, err
		} else if len(released) != len(open) {
			return nil, hostlink.Garbled(host)
		}
		var again []*api.Release
		for k, got := range released {
			result := open[k]
			result.Removed, result.BranchDeleted, result.Failure = got.DirectoryRemoved, got.BranchDeleted, got.Failure
			result.Trash, result.AtStake, result.Teardown = got.Trash, got.AtStake, cmp.Or(got.Teardown, result.Teardown)
			if got.Deferred != "" {
				deferred[result] = got.Deferred
			}
			if err := cmp.Or(g.hosts.RecordTeardown(host.ID, got.Judged), g.hosts.RecordRelease(c, host.ID, *result, req.Force)); err != nil {
				return nil, err
			}
			if call.Stopping || len(got.Sessions) == 0 {
				continue
			}
			result.Sessions = got.Sessions
			staying, err := g.staying(host, got.Sessions)
			if err != nil {
				return nil, err
			} else if len(staying) > 0 && !req.Force && !req.Stop {
				continue
			}
			for _, run := range staying {
				if _, err := g.sessions.Stop(c, run.Session); err != nil {
					return nil, err
				}
			}
			again = append(again, result)
		}
		open = again
	}
	return deferred, nil
}

// staying returns the runs of some sessions that nobody has told to stop. It passes over those that are not the host's own.
func (g worktreeRoutes) staying(host *store.Host, sessions []string) ([]*store.Run, error) {
	runs, err := g.store.LiveRuns(host.ID)
	return slices.DeleteFunc(runs, func(run *store.Run) bool { return !slices.Contains(sessions, run.Session) || g.leaving(run) }), err
}

// leaving reports whether a run is on its way out. One with no agent is, once its job has ended.
func (g worktreeRoutes) leaving(run *store.Run) bool {
	if run.Stopping || !run.OnlyJob {
		return run.Stopping
	}
	s, err := g.store.Session(run.Session)
	return err == nil && len(s.Jobs) == 0
}
