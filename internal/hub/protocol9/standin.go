package protocol9

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/agent/claude"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/hub/hostlink"
	"github.com/reins/reins/internal/hub/problem"
	"github.com/reins/reins/internal/hub/protocol9/commands"
	"github.com/reins/reins/internal/hub/store"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

const (
	maxWorktreePages = 200
	maxReadBytes     = 49152
)

// standIn answers one of reins' own requests in the host's place: by protocol 9's requests, or here on the hub.
type standIn struct {
	store    store.Reader
	hosts    *hostlink.Hosts
	host     *store.Host
	patience time.Duration
}

func (c standIn) answer(ctx context.Context, request any, method string) (any, error) {
	switch r := request.(type) {
	case link.Check:
		return link.Done{}, c.check(r.Checkout)
	case link.Judge:
		var (
			v   link.Verdicts
			err error
		)
		if v.InForce, err = c.judge(r.Calls, nil); err == nil && r.Draft != nil {
			v.Drafted, err = c.judge(r.Calls, r.Draft)
		}
		return v, err
	case link.ListWorktrees:
		return c.worktrees(ctx)
	case link.Release:
		return c.release(ctx, r.Releases)
	case link.ListFolder:
		return c.folder(ctx, r)
	case link.ReadFile:
		return c.file(ctx, r)
	}
	return nil, commands.Unsupported("has no request for its " + method)
}

// check refuses what the host would pass over in silence.
func (c standIn) check(r link.Checkout) error {
	s := c.host.Settings
	switch {
	case r.Agent != claude.Name:
		return problem.New(api.CodeAgentUnknown, "The host %s knows only protocol 9, and so runs only claude.", c.host.Name)
	case s.WorkspaceRoot == "" && r.Worktree != "":
		return problem.New(api.CodeNoRepository, "The host %s has no workspace root, so it can make no worktree.", c.host.Name)
	case s.WorkspaceRoot == "" && r.Cwd == "":
		return problem.New(api.CodeInvalid, "The host %s has no folder of its own. Name one with --cwd.", c.host.Name)
	case s.WorkspaceRoot != "" && r.Cwd != "" && r.Cwd != s.RepositoryRoot && !workspace.Within(s.WorkspaceRoot, r.Cwd):
		return problem.New(api.CodeOutsideRoots,
			"The host %s runs sessions only in %s. Leave --cwd out.", c.host.Name, cmp.Or(s.RepositoryRoot, s.WorkspaceRoot))
	case r.Worktree != "":
		return problem.Of(workspace.FailureOf(workspace.CheckKey(r.Worktree)))
	}
	return nil
}

func (c standIn) judge(calls []gate.Call, draft *string) (verdicts []api.Verdict, err error) {
	g, err := gateFor(c.store, c.host.ID, draft)
	for _, call := range calls {
		call.Cwd = cmp.Or(call.Cwd, c.host.Settings.RepositoryRoot, g.UserHome)
		verdicts = append(verdicts, api.Verdict(g.Judge(call)))
	}
	return verdicts, err
}

// sessionsIn returns those that are live in a workspace.
func (c standIn) sessionsIn(dir string) (sessions []string, err error) {
	runs, err := c.store.LiveRuns(c.host.ID)
	for _, run := range runs {
		if !commands.Owns(run) {
			continue
		}
		f, err := commands.Follower(run)
		if err != nil {
			return nil, err
		}
		if f.Cwd == dir {
			sessions = append(sessions, run.Session)
		}
	}
	return sessions, err
}

func (c standIn) worktrees(ctx context.Context) (all []link.Worktree, err error) {
	next := new(int64)
	for pages := 0; next != nil && c.host.Settings.WorkspaceRoot != ""; pages++ {
		page, err := ask[*wire.WorkspaceListResult](ctx, c, &wire.WorkspaceList{FromIndex: *next})
		if err != nil {
			return nil, err
		} else if page.Refusal != nil {
			return nil, hostlink.Refusal(page.Refusal)
		} else if pages == maxWorktreePages {
			return nil, hostlink.Garbled(c.host)
		}
		for _, entry := range page.Entries {
			tree := link.Worktree{
				WorkspaceEntry: entry, Repository: c.host.Settings.RepositoryRoot, DefaultBranch: page.DefaultBranch,
				Dirty: !entry.Prunable,
			}
			if tree.Sessions, err = c.sessionsIn(entry.Path); err != nil {
				return nil, err
			}
			all = append(all, tree)
		}
		next = page.NextIndex
	}
	return all, nil
}

// release needs force: the host removes uncommitted work without a word, and cannot be asked whether there is any.
func (c standIn) release(ctx context.Context, asks []wire.Release) (released []link.Released, err error) {
	var results []wire.ReleaseResult
	switch {
	case slices.ContainsFunc(asks, func(r wire.Release) bool { return !r.Force }):
		return slices.Repeat([]link.Released{{Failure: &api.Failure{
			Code: api.CodeWorktreeDirty, Message: "The host knows only protocol 9, which cannot tell of uncommitted work and would remove it.",
		}}}, len(asks)), nil
	case len(asks) == 1:
		request := &wire.WorkspaceRelease{Path: asks[0].Path, DeleteBranch: asks[0].DeleteBranch, Force: true}
		one, err := ask[*wire.WorkspaceReleaseResult](ctx, c, request)
		if err != nil {
			return nil, err
		}
		results = append(results,
			wire.ReleaseResult{DirectoryRemoved: one.DirectoryRemoved, BranchDeleted: one.BranchDeleted, Refusal: one.Refusal})
	default:
		many, err := ask[*wire.WorkspaceReleaseBulkResult](ctx, c, &wire.WorkspaceReleaseBulk{Releases: asks})
		if err != nil {
			return nil, err
		}
		results = many.Results
	}
	for _, result := range results {
		released = append(released, link.Released{ReleaseResult: result, Failure: protocol9.Failure(result.Refusal)})
	}
	return released, nil
}

// path returns the call's, from the top of the host's one repository.
func (c standIn) path(r link.Checkout, asked string) (string, error) {
	root, top := c.host.Settings.RepositoryRoot, ""
	if root == "" || !workspace.Within(root, r.Cwd) {
		return "", commands.Unsupported("reads only its one repository, and this session works elsewhere")
	}
	if r.Worktree != "" {
		top = strings.TrimPrefix(r.Cwd[len(root):], "/")
	}
	steps := strings.Split(strings.ToLower(asked), "/")
	switch {
	case asked != "" && !filepath.IsLocal(asked):
		return "", problem.New(api.CodePathEscape, "That path leads out of the repository.")
	case slices.Contains(steps, ".git"):
		return "", problem.New(api.CodePathProtected, "Git's own folder is closed, as its remotes may hold a password.")
	}
	return path.Join(top, asked), nil
}

func (c standIn) folder(ctx context.Context, r link.ListFolder) (*wire.RepositoryListResult, error) {
	path, err := c.path(r.Checkout, r.Path)
	if err != nil {
		return nil, err
	}
	list, err := ask[*wire.RepositoryListResult](ctx, c, &wire.RepositoryList{Path: path})
	if err != nil {
		return nil, err
	}
	// The host gives its first 500 and no more.
	rest := list.Entries[min(r.Skip, len(list.Entries)):]
	list.Entries, list.Truncated = rest[:min(r.Limit, len(rest))], len(rest) > r.Limit
	return list, hostlink.Refusal(list.Refusal)
}

func (c standIn) file(ctx context.Context, r link.ReadFile) (*wire.RepositoryReadResult, error) {
	path, err := c.path(r.Checkout, r.Path)
	if err != nil {
		return nil, err
	}
	// Half of what may be asked for: the host never sends an answer that its escapes have made too large.
	file, err := ask[*wire.RepositoryReadResult](ctx, c, &wire.RepositoryRead{Path: path, MaxBytes: maxReadBytes / 2})
	if err != nil {
		return nil, err
	}
	return file, hostlink.Refusal(file.Refusal)
}

func ask[A wire.Payload](ctx context.Context, c standIn, request wire.Payload) (A, error) {
	return hostlink.Try(ctx, c.hosts, c.host.ID, link.Service[A](request), c.patience)
}
