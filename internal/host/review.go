package host

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/gate"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
	wire "github.com/reins/reins/wire/link"
)

// gitTime is less than the hub waits, so that it hears why.
const gitTime = 70 * time.Second

func (h *Host) answerWorktrees(ctx context.Context, _ link.ListWorktrees) ([]link.Worktree, *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, gitTime)
	defer cancel()
	trees := h.listWorktrees(ctx)
	return trees, workspace.FailureOf(ctx.Err())
}

func (h *Host) answerRelease(ctx context.Context, r link.Release) ([]link.Released, *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, gitTime)
	defer cancel()
	return h.releaseWorktrees(ctx, r.ReleaseArgs), nil
}

func inCheckout[A any](ctx context.Context, h *Host, c link.Checkout, read func(context.Context, workspace.Repository) (A, error)) (*A, *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, gitTime)
	defer cancel()
	repository, failure := h.repositoryOf(ctx, c)
	if failure != nil {
		return nil, failure
	}
	answer, err := read(ctx, repository)
	return &answer, workspace.FailureOf(err)
}

func (h *Host) answerFolder(ctx context.Context, r link.ListFolder) (*wire.RepositoryListResult, *api.Failure) {
	return inCheckout(ctx, h, r.Checkout, func(_ context.Context, files workspace.Repository) (wire.RepositoryListResult, error) {
		return files.List(r.Path, max(r.Skip, 0), min(max(r.Limit, 1), 1000))
	})
}

func (h *Host) answerFile(ctx context.Context, r link.ReadFile) (*wire.RepositoryReadResult, *api.Failure) {
	return inCheckout(ctx, h, r.Checkout, func(_ context.Context, files workspace.Repository) (wire.RepositoryReadResult, error) {
		return files.Read(r.Path, link.MaxFileBytes)
	})
}

func (h *Host) answerDiff(ctx context.Context, r link.Diff) (*api.Diff, *api.Failure) {
	return inCheckout(ctx, h, r.Checkout, func(ctx context.Context, files workspace.Repository) (api.Diff, error) {
		return files.Diff(ctx, r.Base, r.Path)
	})
}

func (h *Host) answerPatch(ctx context.Context, r link.Patch) (*api.PatchPart, *api.Failure) {
	if r.After != "" {
		return h.patches.more(r.After)
	}
	part, failure := inCheckout(ctx, h, r.Checkout, func(ctx context.Context, files workspace.Repository) (*api.PatchPart, error) {
		return h.patches.start(func(w io.Writer) (api.PatchSummary, error) { return files.Patch(ctx, w, r.Base, r.Path, r.Binary) })
	})
	if failure != nil {
		return nil, failure
	}
	return *part, nil
}

// repositoryOf returns a session's workspace, as far as it is under the roots. What the
// gate would deny its agent is closed, and so is .git, whose remotes may hold a password.
func (h *Host) repositoryOf(ctx context.Context, call link.Checkout) (workspace.Repository, *api.Failure) {
	cwd := call.Cwd
	if call.Worktree != "" {
		spot, failure := h.spotFor(cwd, call.Worktree)
		if failure != nil {
			return workspace.Repository{}, failure
		}
		cwd = spot.Top()
		if _, err := os.Lstat(cwd); err != nil {
			return workspace.Repository{}, &api.Failure{
				Code: api.CodeFolderMissing, Message: "The worktree " + spot.Key + " has been released, or is not made yet. The session's next prompt makes it.",
			}
		}
	}
	root, failure := h.checkFolder(cwd)
	if failure != nil {
		return workspace.Repository{}, failure
	}
	top := WorkspaceOf(h.machine, root)
	if _, outside := h.checkFolder(top); outside == nil {
		root = top
	}
	files, repository := h.filesUnder(root, top, call.Agent), workspace.Locate(root).Worktree
	if spot, ok := h.worktrees().Find(repository); ok && spot.Below == "" {
		files.Spot, repository = &spot, spot.Repository
	}
	files.Approved = h.approvedFilters(ctx, repository)
	return files, nil
}

func (h *Host) filesUnder(root, top, agent string) workspace.Repository {
	rules := h.rules.current()
	return workspace.Repository{Root: root, Protected: func(path string) bool {
		read := gate.Call{Tool: "Read", Kind: string(api.ToolRead), Paths: []string{path}, Cwd: root, Workspace: top, Agent: agent}
		return slices.Contains(strings.Split(strings.ToLower(path), string(filepath.Separator)), ".git") || rules.Judge(read).Action == gate.Deny
	}}
}
