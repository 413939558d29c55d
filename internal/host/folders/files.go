package folders

import (
	"context"
	"os"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// Files returns a session's workspace, as far as it is under the roots.
func (f *Folders) Files(ctx context.Context, policy *rules.Rules, checkout link.Checkout) (workspace.Repository, *api.Failure) {
	cwd := checkout.Cwd
	if checkout.Worktree != "" {
		spot, failure := f.Spot(cwd, checkout.Worktree)
		if failure != nil {
			return workspace.Repository{}, failure
		}
		cwd = spot.Top()
		if _, err := os.Lstat(cwd); err != nil {
			return workspace.Repository{}, &api.Failure{
				Code:    api.CodeFolderMissing,
				Message: "The worktree " + spot.Key + " has been released, or is not made yet. The session's next prompt makes it.",
			}
		}
	}
	root, failure := f.Check(cwd)
	if failure != nil {
		return workspace.Repository{}, failure
	}
	top := rules.WorkspaceOf(f.Machine, root)
	if _, outside := f.Check(top); outside == nil {
		root = top
	}
	files, repository := policy.Files(root, top, checkout.Agent), workspace.Locate(root).Worktree
	if spot, ok := f.Worktrees().Find(repository); ok && spot.Below == "" {
		files.Spot, repository = &spot, spot.Repository
	}
	files.Approved, files.Confine = f.ApprovedFilters(ctx, repository), f.Confine(checkout.Confinement)
	return files, nil
}
