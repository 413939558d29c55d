package workspace

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/reins/reins/api"
	wire "github.com/reins/reins/wire/link"
)

// finishTime is for git to forget a worktree whose folder is gone, however long the folder took.
const finishTime = 8 * time.Second

// ReleaseAll releases in the order asked, and refuses a workspace that is named a second time.
func (p Provider) ReleaseAll(ctx context.Context, asks []wire.Release) []wire.ReleaseResult {
	results, seen := make([]wire.ReleaseResult, len(asks)), map[string]bool{}
	for i, ask := range asks {
		if path, err := p.target(ask); err == nil && seen[path] {
			results[i] = wire.ReleaseResult{WorkspaceKey: new(filepath.Base(path)), Path: &path}
			results[i].Refusal = RefusalOf(refuse(ReleaseFailed, api.CodeInvalid, "%s is named twice.", path))
		} else {
			seen[path] = true
			released, _ := p.Release(ctx, ask) // the result has the refusal
			results[i] = released.ReleaseResult
		}
	}
	return results
}

// Released is protocol 9's result, with what reins adds.
type Released struct {
	wire.ReleaseResult
	Trash   string     // where what git does not hold was put, if there was any
	AtStake []api.Loss // with a refusal: what force would delete
}

// Release removes a workspace. Without Force it loses no work: it removes nothing if there is uncommitted work, a
// lock, or a commit that would be left on no branch or is not merged from a branch to delete, and it moves
// whatever else git does not hold to the trash. The default branch is never deleted. An error is in the result too.
func (p Provider) Release(ctx context.Context, ask wire.Release) (result Released, err error) {
	key, path := ask.WorkspaceKey, ask.Path
	defer func() {
		wrap(ReleaseFailed, &err)
		result.WorkspaceKey, result.Path, result.Refusal = key, path, RefusalOf(err)
	}()
	top, err := p.target(ask)
	if err != nil {
		return result, err
	}
	key, path = new(filepath.Base(top)), &top
	done, err := takeTurn(ctx, filepath.Dir(top))
	if err != nil {
		return result, err
	}
	defer done()
	there := exists(top)
	switch {
	case p.InUse != nil && p.InUse(top):
		return result, refuse(ReleaseFailed, api.CodeWorktreeInUse, "A session is running in %s.", quoted(*key))
	case p.onlyAsking && (ask.Force || p.Repository == ""):
		return result, nil
	case p.Repository != "":
		return p.releaseWorktree(ctx, ask, top, there)
	case ask.Force:
		err = removeAll(top)
	default:
		result.Trash, err = p.Trash.take(ctx, top, "", nil)
	}
	result.DirectoryRemoved = there && err == nil
	return result, err
}

// MayRelease returns the refusal that a release of a worktree would meet now, and removes nothing.
func (p Provider) MayRelease(ctx context.Context, ask wire.Release) (Released, error) {
	p.onlyAsking = true
	return p.Release(ctx, ask)
}

func (p Provider) target(ask wire.Release) (string, error) {
	root, err := p.root(ReleaseFailed)
	if err != nil {
		return "", err
	}
	if (ask.WorkspaceKey == nil) == (ask.Path == nil) {
		return "", refuse(ReleaseFailed, api.CodeInvalid, "Name a workspace by its key or by its path, and not by both.")
	}
	key := ask.WorkspaceKey
	if ask.Path != nil {
		path := filepath.Clean(*ask.Path)
		key = new(filepath.Base(path))
		if !filepath.IsAbs(path) || resolve(filepath.Dir(path)) != root {
			return "", refuse(ReleaseFailed, api.CodePathEscape, "%s is not a folder directly in %s.", quoted(path), root)
		}
	}
	if err := CheckKey(*key); err != nil {
		return "", refuse(ReleaseFailed, api.CodeInvalid, "%v", err)
	}
	path := filepath.Join(root, *key)
	if p.Repository != "" && Within(path, resolve(p.Repository)) {
		return "", refuse(ReleaseFailed, api.CodeInvalid, "%s holds the repository itself.", path)
	}
	return path, nil
}

func (p Provider) releaseWorktree(ctx context.Context, ask wire.Release, path string, there bool) (result Released, err error) {
	key := filepath.Base(path)
	g, err := openGit(ctx, p.Repository)
	if err != nil {
		return result, err
	}
	trees, err := g.worktrees(ctx, filepath.Dir(path))
	if err != nil {
		return result, err
	}
	tree, known := trees[key]
	branch, trunk := tree.branch, g.trunk(ctx)
	if branch == "" || p.OwnBranch {
		branch, _ = p.Branch(key) // a key that gives no legal branch has none
	}
	tip := g.commit(ctx, "refs/heads/"+branch)
	recorded, _ := p.recordedBase(key)
	if !ask.DeleteBranch || branch == trunk.name || tip == "" || recorded.Borrowed {
		branch = ""
	}

	if ask.Force {
		err = removeAll(path) // not by git, which gives up on a tree whose .git is damaged
	} else {
		s := stakes{key: key}
		s.weighCommits(ctx, g, tree, branch, g.targetOf(ctx, p.baseOf(ctx, g, key, trunk), trunk), trunk)
		record := g.recordOf(ctx, path)
		switch {
		case there && !known:
			s.unknown(path + " is not a worktree of " + p.Repository)
		case tree.lock != unfinished:
			s.weighState(tree, record)
			if there {
				_ = p.adopt(ctx, g, key, path) // what it cannot mend counts as changed
				s.weighFiles(ctx, path, p.Approved, p.Confine)
			}
		}
		if s.refusal != nil {
			return Released{AtStake: s.losses}, s.refusal
		} else if p.onlyAsking {
			return result, nil
		}
		result.Trash, err = p.Trash.take(ctx, path, record, s.inGit)
		result.Trash = dropCopies(ctx, g, result.Trash)
	}
	if err != nil {
		return result, err
	}
	result.DirectoryRemoved = there
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), finishTime)
	defer cancel()
	if known {
		if _, err := g.run(ctx, "worktree", "remove", "--force", "--force", path); err != nil {
			return result, err
		}
	}
	if recorded.Borrowed && ask.DeleteBranch {
		p.forgetRecord(key)
	}
	if branch == "" {
		return result, nil
	}
	if !ask.Force && g.commit(ctx, "refs/heads/"+branch) != tip {
		return result, refuse(BranchNotMerged, api.CodeBranchNotMerged, "The branch %s got a commit during the release, so it was kept.", quoted(branch))
	}
	// -d would measure against the repository's HEAD, which may be on any branch.
	if _, err := g.run(ctx, "branch", "-D", "--", branch); err != nil {
		return result, err
	}
	result.BranchDeleted = true
	p.forgetBase(key)
	return result, nil
}

// recordOf returns the folder in which the repository keeps the state of the worktree at top, or "". The worktree may be gone.
func (g git) recordOf(ctx context.Context, top string) string {
	all, err := g.path(ctx, "worktrees")
	if err != nil {
		return ""
	}
	entries, _ := os.ReadDir(all) // no folder, no worktrees
	for _, entry := range entries {
		record := filepath.Join(all, entry.Name())
		link := firstLine(filepath.Join(record, "gitdir"))
		if !filepath.IsAbs(link) {
			link = filepath.Join(record, link)
		}
		if filepath.Dir(link) == top {
			return record
		}
	}
	return ""
}
