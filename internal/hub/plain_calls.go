package hub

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
	"github.com/reins/reins/internal/hub/ledger"
	"github.com/reins/reins/internal/hub/problem"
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

// plainCall answers a [link.Call] for a plain host: by protocol 9's requests, or here on the hub.
type plainCall struct {
	*link.Call
	hub      *Hub
	host     *store.Host
	patience time.Duration
}

func (c plainCall) answer(ctx context.Context) (reply *link.Reply, err error) {
	reply = new(link.Reply)
	switch c.Method {
	case link.MethodCheck:
		err = c.check()
	case link.MethodJudge:
		if reply.Verdicts, err = c.judge(nil); err == nil && c.Draft != nil {
			reply.Drafted, err = c.judge(c.Draft)
		}
	case link.MethodWorktrees:
		reply.Workspace.Worktrees, err = c.worktrees(ctx)
	case link.MethodRelease:
		reply.Workspace.Released, err = c.release(ctx)
	case link.MethodFolder:
		reply.Workspace.Folder, err = c.folder(ctx)
	case link.MethodFile:
		reply.Workspace.File, err = c.file(ctx)
	default:
		err = ledger.Unsupported("has no request for its " + c.Method)
	}
	return reply, err
}

// check refuses what the host would pass over in silence.
func (c plainCall) check() error {
	s := c.host.Settings
	switch {
	case c.Agent != claude.Name:
		return problem.New(api.CodeAgentUnknown, "The host %s knows only protocol 9, and so runs only claude.", c.host.Name)
	case s.WorkspaceRoot == "" && c.Worktree != "":
		return problem.New(api.CodeNoRepository, "The host %s has no workspace root, so it can make no worktree.", c.host.Name)
	case s.WorkspaceRoot == "" && c.Cwd == "":
		return problem.New(api.CodeInvalid, "The host %s has no folder of its own. Name one with --cwd.", c.host.Name)
	case s.WorkspaceRoot != "" && c.Cwd != "" && c.Cwd != s.RepositoryRoot && !workspace.Within(s.WorkspaceRoot, c.Cwd):
		return problem.New(api.CodeOutsideRoots, "The host %s runs sessions only in %s. Leave --cwd out.", c.host.Name, cmp.Or(s.RepositoryRoot, s.WorkspaceRoot))
	case c.Worktree != "":
		return problem.Of(workspace.FailureOf(workspace.CheckKey(c.Worktree)))
	}
	return nil
}

func (c plainCall) judge(draft *string) (verdicts []api.Verdict, err error) {
	g, err := ledger.GateFor(c.hub.store.Reader, c.host.ID, draft)
	for _, call := range c.Calls {
		call.Cwd = cmp.Or(call.Cwd, c.host.Settings.RepositoryRoot, g.UserHome)
		verdicts = append(verdicts, api.Verdict(g.Judge(call)))
	}
	return verdicts, err
}

// sessionsIn returns those that are live in a workspace.
func (c plainCall) sessionsIn(dir string) (sessions []string, err error) {
	runs, err := c.hub.store.LiveRuns(c.host.ID)
	for _, run := range runs {
		if run.Plain != nil && run.Plain.Cwd == dir {
			sessions = append(sessions, run.Session)
		}
	}
	return sessions, err
}

func (c plainCall) worktrees(ctx context.Context) (all []link.Worktree, err error) {
	next := new(int64)
	for pages := 0; next != nil && c.host.Settings.WorkspaceRoot != ""; pages++ {
		page, err := ask[*wire.WorkspaceListResult](ctx, c.hub, c.host.ID, &wire.WorkspaceList{FromIndex: *next}, c.patience)
		if err != nil {
			return nil, err
		} else if page.Refusal != nil {
			return nil, refused(page.Refusal)
		} else if pages == maxWorktreePages {
			return nil, garbled(c.host)
		}
		for _, entry := range page.Entries {
			tree := link.Worktree{WorkspaceEntry: entry, Repository: c.host.Settings.RepositoryRoot, DefaultBranch: page.DefaultBranch, Dirty: !entry.Prunable}
			if tree.Sessions, err = c.sessionsIn(entry.Path); err != nil {
				return nil, err
			}
			all = append(all, tree)
		}
		next = page.NextIndex
	}
	return all, nil
}

// release needs force: a plain host removes uncommitted work without a word, and cannot be asked whether there is any.
func (c plainCall) release(ctx context.Context) (released []link.Released, err error) {
	var results []wire.ReleaseResult
	switch asks := c.Workspace.Releases; {
	case slices.ContainsFunc(asks, func(r wire.Release) bool { return !r.Force }):
		return slices.Repeat([]link.Released{{Failure: &api.Failure{
			Code: api.CodeWorktreeDirty, Message: "The host knows only protocol 9, which cannot tell of uncommitted work and would remove it.",
		}}}, len(asks)), nil
	case len(asks) == 1:
		request := &wire.WorkspaceRelease{Path: asks[0].Path, DeleteBranch: asks[0].DeleteBranch, Force: true}
		one, err := ask[*wire.WorkspaceReleaseResult](ctx, c.hub, c.host.ID, request, c.patience)
		if err != nil {
			return nil, err
		}
		results = append(results, wire.ReleaseResult{DirectoryRemoved: one.DirectoryRemoved, BranchDeleted: one.BranchDeleted, Refusal: one.Refusal})
	default:
		many, err := ask[*wire.WorkspaceReleaseBulkResult](ctx, c.hub, c.host.ID, &wire.WorkspaceReleaseBulk{Releases: asks}, c.patience)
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
func (c plainCall) path() (string, error) {
	root, top := c.host.Settings.RepositoryRoot, ""
	if root == "" || !workspace.Within(root, c.Cwd) {
		return "", ledger.Unsupported("reads only its one repository, and this session works elsewhere")
	}
	if c.Worktree != "" {
		top = strings.TrimPrefix(c.Cwd[len(root):], "/")
	}
	steps := strings.Split(strings.ToLower(c.Workspace.Path), "/")
	switch {
	case c.Workspace.Path != "" && !filepath.IsLocal(c.Workspace.Path):
		return "", problem.New(api.CodePathEscape, "That path leads out of the repository.")
	case slices.Contains(steps, ".git"):
		return "", problem.New(api.CodePathProtected, "Git's own folder is closed, as its remotes may hold a password.")
	}
	return path.Join(top, c.Workspace.Path), nil
}

func (c plainCall) folder(ctx context.Context) (*wire.RepositoryListResult, error) {
	path, err := c.path()
	if err != nil {
		return nil, err
	}
	list, err := ask[*wire.RepositoryListResult](ctx, c.hub, c.host.ID, &wire.RepositoryList{Path: path}, c.patience)
	if err != nil {
		return nil, err
	}
	// The host gives its first 500 and no more.
	rest := list.Entries[min(c.Workspace.Skip, len(list.Entries)):]
	list.Entries, list.Truncated = rest[:min(c.Workspace.Limit, len(rest))], len(rest) > c.Workspace.Limit
	return list, refused(list.Refusal)
}

func (c plainCall) file(ctx context.Context) (*wire.RepositoryReadResult, error) {
	path, err := c.path()
	if err != nil {
		return nil, err
	}
	// Half of what may be asked for: a plain host never sends an answer that its escapes have made too large.
	file, err := ask[*wire.RepositoryReadResult](ctx, c.hub, c.host.ID, &wire.RepositoryRead{Path: path, MaxBytes: maxReadBytes / 2}, c.patience)
	if err != nil {
		return nil, err
	}
	return file, refused(file.Refusal)
}
