package host

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/reins/reins/internal/link/protocol9"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// The sizes of protocol 9's pages.
const (
	workspacePage = 25
	folderPage    = 500
)

// provider keeps the workspaces of protocol 9's one repository.
func (h *Host) provider(ctx context.Context) workspace.Provider {
	s := h.settings()
	return workspace.Provider{
		Root: s.WorkspaceRoot, Repository: s.RepositoryRoot, Scheme: s.BranchScheme,
		Trash: h.worktrees().Trash(), Approved: h.approvedFilters(ctx, s.RepositoryRoot),
		InUse: func(path string) bool { return len(h.runsIn(path)) > 0 },
	}
}

// placePlain checks where a session is to run, and returns a function that provides the folder.
func (r *run) placePlain(ctx context.Context, p *wire.SessionNew, resume bool) (func() (string, *wire.Refusal), *wire.Refusal) {
	h := r.host
	provider := h.provider(ctx)
	key := *cmp.Or(p.WorkspaceKey, protocol9.Null(h.settings().WorkspaceKey), &r.key)
	asGiven := p.Cwd != nil && (provider.Root == "" || provider.Repository != "" && filepath.Clean(*p.Cwd) == filepath.Clean(provider.Repository))
	switch {
	case provider.Root == "" && p.WorkspaceKey != nil:
		return nil, protocol9.Refusal(workspace.ProvisionFailed, "this host has no workspace root")
	case provider.Root == "" && p.Cwd == nil:
		return nil, protocol9.Refusal("path-input-missing", "cwd is needed, as this host has no workspace root")
	case (!asGiven || p.WorkspaceKey != nil) && workspace.CheckKey(key) != nil:
		return nil, workspace.RefusalOf(workspace.CheckKey(key))
	case asGiven:
		r.folder.Store(new(h.machine.Resolve(*p.Cwd)))
		return func() (string, *wire.Refusal) { return *p.Cwd, nil }, nil
	case resume && p.Cwd != nil:
		return nil, protocol9.Refusal("resume-cwd-not-honoured", "the session would run in a workspace, and not in the cwd that holds its conversation")
	}
	return func() (string, *wire.Refusal) {
		r.folder.Store(new(filepath.Join(h.machine.Resolve(provider.Root), key))) // first, so that no release slips in between
		ctx, cancel := context.WithTimeout(ctx, provisionTime)
		defer cancel()
		path, err := provider.Provision(ctx, key)
		return path, workspace.RefusalOf(err)
	}, nil
}

func (h *Host) listWorkspaces(ctx context.Context, from int64) wire.Payload {
	entries, defaultBranch, err := h.provider(ctx).List(ctx)
	total := int64(len(entries))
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

func (h *Host) releaseWorkspace(ctx context.Context, p *wire.WorkspaceRelease) wire.Payload {
	r, _ := h.provider(ctx).Release(ctx, wire.Release{WorkspaceKey: p.WorkspaceKey, Path: p.Path, DeleteBranch: p.DeleteBranch, Force: p.Force}) // r has the error
	return &wire.WorkspaceReleaseResult{WorkspaceKey: r.WorkspaceKey, Path: r.Path, DirectoryRemoved: r.DirectoryRemoved, BranchDeleted: r.BranchDeleted, Refusal: r.Refusal}
}

// repository is protocol 9's one.
func (h *Host) repository() workspace.Repository {
	root := h.settings().RepositoryRoot
	return h.filesUnder(root, root, "")
}

func checkScheme(scheme, repository, workspaces string) error {
	switch {
	case scheme == "":
		return nil
	case repository == "" || workspaces == "":
		return errors.New("a branch scheme needs both a repository root and a workspace root")
	case len(scheme) > 1000:
		return errors.New("the branch scheme is over 1000 bytes")
	}
	return workspace.CheckScheme(scheme, repository)
}
