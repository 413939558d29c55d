package checks

import (
	"context"
	"io"

	"golang.org/x/sync/singleflight"

	"github.com/reins/reins/api"
	"github.com/reins/reins/internal/host/folders"
	"github.com/reins/reins/internal/host/rules"
	"github.com/reins/reins/internal/link"
	"github.com/reins/reins/internal/workspace"
)

// TreeOf names a session's files as they are now. Outside a git repository it returns "".
func TreeOf(ctx context.Context, f *folders.Folders, policy *rules.Rules, checkout link.Checkout) (string, *api.Failure) {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	files, failure := f.Files(ctx, policy, checkout)
	if failure != nil || workspace.Locate(files.Root).Worktree == "" {
		return "", failure
	}
	id, err := f.Trees.Tree(ctx, files)
	return id, workspace.FailureOf(err)
}

// Look is [TreeOf] with the size of the session's diff. It leaves out what git cannot tell.
func Look(ctx context.Context, f *folders.Folders, policy *rules.Rules, checkout link.Checkout) (tree link.Tree) {
	if tree.ID, _ = TreeOf(ctx, f, policy, checkout); tree.ID != "" {
		tree.Changes = sizeOf(ctx, f, policy, checkout)
	}
	return tree
}

func sizeOf(ctx context.Context, f *folders.Folders, policy *rules.Rules, checkout link.Checkout) *api.Changes {
	ctx, cancel := context.WithTimeout(ctx, folders.GitTime)
	defer cancel()
	files, failure := f.Files(ctx, policy, checkout)
	if failure != nil {
		return nil
	}
	sum, err := files.Patch(ctx, io.Discard, "", "", false)
	if err != nil {
		return nil
	}
	return &api.Changes{Files: sum.Files, Added: sum.Added, Removed: sum.Removed}
}

// Trees answers the hub's question whether results have gone stale. Any viewer's list of sessions asks it.
type Trees struct {
	Folders *folders.Folders
	Rules   *rules.Rules

	looking singleflight.Group // by folder, so that many viewers cost no more than one
}

// Read returns the tree of a checkout, with the size of its diff unless the hub knows that tree.
func (t *Trees) Read(ctx context.Context, request link.ReadTree) (link.Tree, *api.Failure) {
	tree, _, _ := t.looking.Do(request.Cwd+"\x00"+request.Worktree+"\x00"+request.Known, func() (any, error) {
		var tree link.Tree
		if tree.ID, _ = TreeOf(ctx, t.Folders, t.Rules, request.Checkout); tree.ID != "" && tree.ID != request.Known {
			tree.Changes = sizeOf(ctx, t.Folders, t.Rules, request.Checkout)
		}
		return tree, nil
	})
	return tree.(link.Tree), nil
}
