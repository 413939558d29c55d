package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reins/reins/api"
)

// The limits of a diff. Even with every byte escaped, it fits a frame of the link.
const (
	MaxDiffedBytes = 8 << 20   // a larger file is only named
	MaxDiffFiles   = 3000      // in the list
	maxNameBytes   = 512 << 10 // of their paths together
	maxPatchBytes  = 128 << 10 // of one patch among others
	maxPatchesSum  = 1 << 20
	MaxPatchBytes  = 2 << 20 // of one that is asked for alone
)

// Diff compares the files under Root, as they are now, with the merge base of HEAD and base. The default base
// is the default branch. With only, it has just that file. It writes nothing to the repository.
func (r Repository) Diff(ctx context.Context, base, only string) (diff api.Diff, err error) {
	defer wrap(ReadFailed, &err)
	root := resolve(r.Root)
	where := Locate(root)
	if where.Worktree == "" {
		return diff, refuse(ReadFailed, api.CodeNoRepository, "%s is not in a git repository, so there is nothing to compare it with.", root)
	}
	g, err := openGit(ctx, where.Worktree)
	if err != nil {
		return diff, err
	}
	diff = api.Diff{Root: root, Branch: valid(where.Branch), Files: []api.ChangedFile{}}
	if diff.Base, diff.Commit, err = g.mergeBase(ctx, base, where.Branch); err != nil {
		return diff, err
	}
	c := comparison{git: g, from: diff.Commit}
	if root != where.Worktree {
		c.prefix = strings.TrimPrefix(root, where.Worktree+"/") + "/"
	}
	scratch, err := os.MkdirTemp("", "reins-diff-")
	if err != nil {
		return diff, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	files, err := c.changes(ctx, filepath.Join(scratch, "index"))
	if err != nil {
		return diff, err
	}

	each, sum, names := maxPatchBytes, maxPatchesSum, 0
	if only != "" {
		if files = slices.DeleteFunc(files, func(f api.ChangedFile) bool { return valid(f.Path) != only }); len(files) == 0 {
			return diff, refuse(ReadFailed, api.CodeNotFound, "%s is not among the changed files.", quoted(only))
		}
		each, sum = MaxPatchBytes, MaxPatchBytes
		c.paths = []string{c.prefix + files[0].Path, c.prefix + cmp.Or(files[0].OldPath, files[0].Path)}
	}
	for _, f := range files {
		if names += len(f.Path) + len(f.OldPath); names > maxNameBytes || len(diff.Files) == MaxDiffFiles {
			break
		}
		path := filepath.Join(root, f.Path)
		if r.protects(path) || f.OldPath != "" && r.protects(filepath.Join(root, f.OldPath)) {
			f.Omitted, f.Added, f.Removed = api.OmittedProtected, 0, 0
		} else if f.Omitted == api.OmittedBinary && tooLarge(path) {
			f.Omitted = api.OmittedTooLarge
		}
		diff.Files = append(diff.Files, f)
	}
	diff.More = len(files) - len(diff.Files)
	err = c.patches(ctx, diff.Files, each, sum)
	for i := range diff.Files {
		f := &diff.Files[i]
		f.Path, f.OldPath, f.Patch = valid(f.Path), valid(f.OldPath), valid(f.Patch)
	}
	return diff, err
}

func tooLarge(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Size() > MaxDiffedBytes
}

// mergeBase returns nothing in a repository with no commit.
func (g git) mergeBase(ctx context.Context, asked, branch string) (name, commit string, err error) {
	head := g.commit(ctx, "HEAD")
	if asked != "" && asked != "HEAD" {
		if other := g.commit(ctx, asked); other != "" && head != "" {
			if commit, err := g.run(ctx, "merge-base", head, other); err == nil {
				return asked, commit, nil
			}
		}
		return "", "", refuse(ReadFailed, api.CodeInvalid, "%s is no branch or commit that shares history with HEAD.", quoted(asked))
	}
	if head == "" {
		return "", "", ctx.Err()
	}
	if asked == "" {
		against := g.trunk(ctx)
		switch against.name {
		case "":
			against = trunk{"main-worktree/HEAD", []string{"main-worktree/HEAD"}}
		case branch: // then what is new is what origin lacks
			against = trunk{"origin/" + branch, []string{"refs/remotes/origin/" + branch}}
		}
		// Given several, git finds the nearest.
		if commit, err := g.run(ctx, append([]string{"merge-base", head}, against.refs...)...); err == nil {
			return against.name, commit, nil
		}
	}
	return "HEAD", head, ctx.Err()
}
