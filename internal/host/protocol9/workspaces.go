package protocol9

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/host/run"
	"github.com/reins/reins/internal/host/settings"
	p9 "github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// The sizes of the protocol's pages.
const (
	workspacePage = 25
	folderPage    = 500
)

// Workspaces has the protocol's one repository and the workspaces made from it. Its exported methods answer requests.
type Workspaces struct {
	Settings *settings.Settings
	Folders  *folders.Folders
	Rules    *rules.Rules
	Runs     *run.Registry
}

func (ws Workspaces) provider(ctx context.Context) workspace.Provider {
	s := ws.Settings.Current()
	return workspace.Provider{
		Root: s.WorkspaceRoot, Repository: s.RepositoryRoot, Scheme: s.BranchScheme,
		Trash: ws.Folders.Worktrees().Trash(), Approved: ws.Folders.ApprovedFilters(ctx, s.RepositoryRoot),
		Confine: ws.Folders.Confine(api.Confinement{}),
		InUse:   func(path string) bool { return len(ws.Runs.In(path)) > 0 },
	}
}

// choose checks where a session is to run, and returns a function that provides the folder.
func (ws Workspaces) choose(ctx context.Context, r *run.Run, p *wire.SessionNew, resume bool) (func() (string, *wire.Refusal), *wire.Refusal) {
	provider, machine := ws.provider(ctx), ws.Folders.Machine
	key := *cmp.Or(p.WorkspaceKey, p9.Null(ws.Settings.Current().WorkspaceKey), &r.Key)
	asGiven := p.Cwd != nil && (provider.Root == "" || provider.Repository != "" && filepath.Clean(*p.Cwd) == filepath.Clean(provider.Repository))
	switch {
	case provider.Root == "" && p.WorkspaceKey != nil:
		return nil, p9.Refusal(workspace.ProvisionFailed, "this host has no workspace root")
	case provider.Root == "" && p.Cwd == nil:
		return nil, p9.Refusal("path-input-missing", "cwd is needed, as this host has no workspace root")
	case (!asGiven || p.WorkspaceKey != nil) && workspace.CheckKey(key) != nil:
		return nil, workspace.RefusalOf(workspace.CheckKey(key))
	case asGiven:
		r.Occupy(machine.Resolve(*p.Cwd))
		return func() (string, *wire.Refusal) { return *p.Cwd, nil }, nil
	case resume && p.Cwd != nil:
		return nil, p9.Refusal("resume-cwd-not-honoured", "the session would run in a workspace, and not in the cwd that holds its conversation")
	}
	return func() (string, *wire.Refusal) {
		r.Occupy(filepath.Join(machine.Resolve(provider.Root), key)) // first, so that no release slips in between
		ctx, cancel := context.WithTimeout(ctx, folders.ProvisionTime)
		defer cancel()
		path, err := provider.Provision(ctx, key)
		return path, workspace.RefusalOf(err)
	}, nil
}

func (ws Workspaces) List(ctx context.Context, request *wire.WorkspaceList) wire.Payload {
	entries, defaultBranch, err := ws.provider(ctx).List(ctx)
	from, total := request.FromIndex, int64(len(entries))
	result := &wire.WorkspaceListResult{
		Entries: []wire.WorkspaceEntry{}, TotalCount: total, DefaultBranch: defaultBranch, Refusal: workspace.RefusalOf(err),
	}
	for _, entry := range entries[min(from, total):min(from+workspacePage, total)] {
		result.Entries = append(result.Entries, entry.WorkspaceEntry)
	}
	if from+workspacePage < total {
		result.NextIndex = new(from + workspacePage)
	}
	return result
}

func (ws Workspaces) Release(ctx context.Context, p *wire.WorkspaceRelease) wire.Payload {
	asked := wire.Release{WorkspaceKey: p.WorkspaceKey, Path: p.Path, DeleteBranch: p.DeleteBranch, Force: p.Force}
	r, _ := ws.provider(ctx).Release(ctx, asked) // r has the error
	return &wire.WorkspaceReleaseResult{
		WorkspaceKey: r.WorkspaceKey, Path: r.Path, DirectoryRemoved: r.DirectoryRemoved, BranchDeleted: r.BranchDeleted, Refusal: r.Refusal,
	}
}

func (ws Workspaces) ReleaseMany(ctx context.Context, request *wire.WorkspaceReleaseBulk) wire.Payload {
	return &wire.WorkspaceReleaseBulkResult{Results: ws.provider(ctx).ReleaseAll(ctx, request.Releases)}
}

func (ws Workspaces) ListFolder(_ context.Context, request *wire.RepositoryList) wire.Payload {
	result, _ := ws.repository().List(request.Path, 0, folderPage) // the result has the error
	return &result
}

func (ws Workspaces) ReadFile(_ context.Context, request *wire.RepositoryRead) wire.Payload {
	result, _ := ws.repository().Read(request.Path, request.MaxBytes) // the result has the error
	return &result
}

func (ws Workspaces) repository() workspace.Repository {
	root := ws.Settings.Current().RepositoryRoot
	return ws.Rules.Files(root, root, "")
}
